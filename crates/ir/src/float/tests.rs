use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert};

use super::FloatClass;
use super::FloatFormat::{self, *};

fn printed(format: FloatFormat, bits: u128) -> String {
    let mut out = Vec::new();
    format.print(bits, &mut out);
    String::from_utf8(out).unwrap()
}

#[test]
fn names_and_discriminants_line_up() {
    for (index, &format) in FloatFormat::ALL.iter().enumerate() {
        assert_eq!(format as usize, index);
        assert!(format.name().eq_ignore_ascii_case(&format!("{format:?}")));
        assert_eq!(FloatFormat::from_name(format.name().as_bytes()), Some(format));
    }
    assert_eq!([F4E2M1FN, F8E8M0FNU, TF32, F80, F128].map(FloatFormat::width), [4, 8, 19, 80, 128]);
}

#[test]
fn every_small_value_survives_f64_and_text() {
    for &format in FloatFormat::ALL.iter().filter(|format| format.width() <= 16) {
        for bits in (0..1 << format.width()).filter(|&bits| format.classify(bits) != FloatClass::Nan) {
            assert_eq!(format.from_f64(format.to_f64(bits)), bits, "{format}");
            if format.classify(bits) != FloatClass::Infinite {
                assert_eq!(format.parse_decimal(&printed(format, bits)), Some(bits), "{format}");
            }
        }
    }
}

#[test]
fn overflow_follows_what_the_format_has() {
    let formats = [F4E2M1FN, F8E4M3FN, F8E5M2FNUZ, F8E5M2, F8E8M0FNU];
    assert_eq!(formats.map(|format| format.from_f64(-1e300)), [0xF, 0xFF, 0x80, 0xFC, 0xFF]);
    assert_eq!(formats.map(|format| format.from_f64(-1e-300)), [0x8, 0x80, 0, 0x80, 0]);
}

#[test]
fn a_literal_is_rounded_once() {
    assert_eq!(BF16.parse_decimal("1.00390625"), Some(0x3F80));
    assert_eq!(BF16.parse_decimal("1.0039062500000000000000001"), Some(0x3F81));
    assert_eq!(BF16.parse_decimal(&format!("1.00390625{}1", "0".repeat(20_000))), Some(0x3F81));
    assert_eq!(F128.parse_decimal("1.0e99999999999999999999"), Some(0x7FFF << 112));
    assert_eq!(F128.parse_decimal("1.0e-99999999999999999999"), Some(0));
    assert_eq!(F16.parse_decimal("inf"), None);
}

fn agrees_with_apfloat<F: Float + FloatConvert<Double>>(format: FloatFormat, rounds: usize)
where
    Quad: FloatConvert<F>,
{
    let mut rng = fastrand::Rng::with_seed(7);
    for round in 0..rounds {
        let everyday = format.from_f64(f64::from(rng.i32(..)) / 10f64.powi(rng.i32(0..14)));
        let bits = if round % 2 == 0 { everyday } else { rng.u128(..) >> (128 - format.width()) };
        let value = F::from_bits(bits);
        if !value.is_finite() || value.to_bits() != bits {
            continue;
        }
        let short = format!("{value:#width$.6}", width = 0);
        let long = value.to_string();
        let expected = match short.parse::<F>().unwrap() {
            read_back if read_back.bitwise_eq(value) => short,
            _ if long.contains('.') => long,
            _ => format!("0x{bits:X}"),
        };
        assert_eq!(printed(format, bits), expected, "{format} {bits:#x}");

        let double: Double = value.convert(&mut false).value;
        assert_eq!(format.convert(bits, F64), double.to_bits());
        let finer = format.convert(bits, F128) ^ rng.u128(..) >> rng.u32(16..128);
        let nearest: F = Quad::from_bits(finer).convert(&mut false).value;
        assert_eq!(F128.convert(finer, format), nearest.to_bits());
    }
}

#[test]
fn printing_and_rounding_agree_with_apfloat() {
    agrees_with_apfloat::<BFloat>(BF16, 3000);
    agrees_with_apfloat::<Half>(F16, 3000);
    agrees_with_apfloat::<Single>(F32, 5000);
    agrees_with_apfloat::<Double>(F64, 2000);
    agrees_with_apfloat::<X87DoubleExtended>(F80, 40);
    agrees_with_apfloat::<Quad>(F128, 40);
}
