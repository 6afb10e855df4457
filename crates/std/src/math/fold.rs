//! The folders of the math ops.

use num_bigint::BigInt;
use num_traits::{One, Signed, Zero};
use rustc_apfloat::ieee::Quad;
use rustc_apfloat::{Float, Round};
use smallvec::smallvec;
use smalti_ir::FloatFormat;
use smalti_passes::rewrite::{Fold, FoldResult, Folded};

use super::OpKind::{self, *};
use crate::arith::RoundingMode;
use crate::arith::float::{is_subnormal, narrow, to_f64, widen};
use crate::arith::fold::Folding;
use crate::arith::int::{Int, map_constants};

pub(super) static ON_INTS: Fold = Fold(|ir, op, constants| {
    let Some(kind) = OpKind::of(ir, op) else { return Folded::No };
    Folding { ir, op, constants }.map(&|x| on_ints(kind, x)).into()
});

fn on_ints(kind: OpKind, x: &[Int]) -> Option<BigInt> {
    let bits = x[0].unsigned();
    let width = u64::from(x[0].width());
    Some(match kind {
        Absi => x[0].signed().abs(),
        Ctlz => (width - bits.bits()).into(),
        Cttz => bits.trailing_zeros().unwrap_or(width).into(),
        Ctpop => bits.magnitude().count_ones().into(),
        _ => {
            let exponent = x[1].signed();
            match exponent.is_negative() {
                true if bits.is_zero() => return None,
                true if !x[0].signed().abs().is_one() => BigInt::ZERO,
                // The time that this takes grows with the cube of the width.
                _ if width == 1 || width > 1024 => return None,
                _ => bits.modpow(&exponent.abs(), &(BigInt::one() << width)),
            }
        }
    })
}

pub(super) static ON_FLOATS: Fold = Fold(|ir, op, constants| on_floats(Folding { ir, op, constants }).into());

fn on_floats(f: Folding<'_>) -> Option<Folded> {
    let kind = OpKind::of(f.ir, f.op)?;
    let format = f.format()?;
    let exactly = |compute: &dyn Fn(Quad, &[Int]) -> Quad| {
        f.map(&|x| narrow(format, compute(widen(format, &x[0]), x), RoundingMode::ToNearestEven))
    };
    let whole = |round| exactly(&|value, _| value.round_to_integral(round).value);
    let with_sign = |number: &Int, is_negative| {
        let bits = number.float_bits();
        Some(if format.is_negative(bits) == is_negative { bits } else { format.negate(bits) }.into())
    };
    let test = |holds: &dyn Fn(Quad, &Int) -> bool| f.number(0).and_then(|x| f.splat(holds(widen(format, &x), &x)));
    match kind {
        Absf => f.map(&|x| with_sign(&x[0], false)),
        Copysign => f.map(&|x| with_sign(&x[0], format.is_negative(x[1].float_bits()))),
        Ceil => whole(Round::TowardPositive),
        Floor => whole(Round::TowardNegative),
        Trunc | OpKind::Round if !matches!(format, FloatFormat::F32 | FloatFormat::F64) => f.map(&|_| None),
        Trunc => whole(Round::TowardZero),
        OpKind::Round => whole(Round::NearestTiesToAway),
        Roundeven => whole(Round::NearestTiesToEven),
        Isfinite => test(&|value, _| value.is_finite()),
        Isinf => test(&|value, _| value.is_infinite()),
        Isnan => test(&|value, _| value.is_nan()),
        Isnormal => test(&|value, number| value.is_finite_non_zero() && !is_subnormal(format, number)),
        Sincos => {
            let part = |kind| map_constants(f.ir, f.ty(), f.constants, &|x| approximate(kind, format, x));
            Some(Folded::Into(smallvec![FoldResult::Attr(part(Sin)?), FoldResult::Attr(part(Cos)?)]))
        }
        _ => f.map(&|x| approximate(kind, format, x)),
    }
}

/// Functions that are not exact are folded for `f32` and `f64` only, as the platform computes them.
fn approximate(kind: OpKind, format: FloatFormat, operands: &[Int]) -> Option<BigInt> {
    let x = to_f64(format, &operands[0]);
    let y = match operands.get(1) {
        Some(exponent) if kind == Fpowi => i32::try_from(exponent.signed()).ok()?.into(),
        other => other.map_or(0.0, |number| to_f64(format, number)),
    };
    match kind {
        Log | Log2 | Log10 | Sqrt | Rsqrt if x.is_sign_negative() => return None,
        Log1p if x < -1.0 => return None,
        Atan2 if x == 0.0 && y == 0.0 => return Some(format.from_f64(f64::NAN).into()),
        _ => {}
    }
    macro_rules! in_type {
        ($float:ty) => {{
            let x = x as $float;
            let y = y as $float;
            match kind {
                Sin => x.sin(),
                Cos => x.cos(),
                Tan => x.tan(),
                Asin => x.asin(),
                Acos => x.acos(),
                Atan => x.atan(),
                Atan2 => x.atan2(y),
                Sinh => x.sinh(),
                Cosh => x.cosh(),
                Tanh => x.tanh(),
                Atanh if x.abs() > 1.0 => -<$float>::NAN,
                Asinh => libm::asinh(x.into()) as $float,
                Acosh => libm::acosh(x.into()) as $float,
                Atanh => libm::atanh(x.into()) as $float,
                Erf => libm::erf(x.into()) as $float,
                Erfc => libm::erfc(x.into()) as $float,
                Exp => x.exp(),
                Exp2 => x.exp2(),
                Expm1 => x.exp_m1(),
                Log => x.ln(),
                Log2 => x.log2(),
                Log10 => x.log10(),
                Log1p => x.ln_1p(),
                Sqrt => x.sqrt(),
                Rsqrt => x.sqrt().recip(),
                Cbrt => x.cbrt(),
                Powf | Fpowi => x.powf(y),
                _ => return None,
            }
            .to_bits()
            .into()
        }};
    }
    match format {
        FloatFormat::F32 => Some(in_type!(f32)),
        FloatFormat::F64 => Some(in_type!(f64)),
        _ => None,
    }
}
