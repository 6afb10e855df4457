//! Rewrites the LLVM IR that Triton 3.9.0 prints, which is that of LLVM 24, for LLVM 22. Lines keep their numbers.
//!
//! Three things differ: the triple, the attributes for denormal numbers, and the literals of floats. LLVM 22 takes
//! those only as bits, so `float -inf` becomes `float 0xFFF0000000000000`.

use crate::TARGET_TRIPLE;

/// A float type, by the bits of its fields.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Format {
    exponent: u32,
    fraction: u32,
}

const HALF: Format = Format { exponent: 5, fraction: 10 };
const BFLOAT: Format = Format { exponent: 8, fraction: 7 };
const FLOAT: Format = Format { exponent: 8, fraction: 23 };
const DOUBLE: Format = Format { exponent: 11, fraction: 52 };

/// `text` in the older spellings. Text that does not have a triple of the newer kind is left as it is.
pub fn downgrade(text: &str) -> String {
    let is_new_triple = |line: &str| line.starts_with("target triple = \"amdgpu");
    if !text.lines().take_while(|line| !line.starts_with("define")).any(is_new_triple) {
        return text.to_owned();
    }
    let rewrite = |line: &str| match line {
        _ if is_new_triple(line) => format!("target triple = \"{TARGET_TRIPLE}\"\n"),
        _ if line.starts_with("attributes ") => attributes(line) + "\n",
        _ => literals(line) + "\n",
    };
    text.lines().map(rewrite).collect()
}

fn attributes(line: &str) -> String {
    let line = line.replace("\"uniform-work-group-size\" ", "\"uniform-work-group-size\"=\"true\" ");
    let parts = line.split_once("denormal_fpenv(").and_then(|(before, rest)| Some((before, rest.split_once(')')?)));
    let Some((before, (modes, after))) = parts else { return line };
    let old = |mode: &str| {
        let (suffix, mode) = mode.trim().strip_prefix("float:").map_or(("", mode), |mode| ("-f32", mode));
        let mode = mode
            .trim()
            .replace('|', ",")
            .replace("preservesign", "preserve-sign")
            .replace("positivezero", "positive-zero");
        format!("\"denormal-fp-math{suffix}\"=\"{mode}\"")
    };
    format!("{before}{}{after}", modes.split(',').map(old).collect::<Vec<_>>().join(" "))
}

/// A literal has the type that was last named on its line.
fn literals(line: &str) -> String {
    let is_in_word = |c: char| c.is_ascii_alphanumeric() || "%@!#$._+-".contains(c);
    let mut result = String::new();
    let mut rest = line;
    let mut format = DOUBLE;
    while let Some(first) = rest.chars().next() {
        let mut length = match first {
            '"' => rest[1..].find('"').map_or(rest.len(), |end| end + 2),
            _ if is_in_word(first) => rest.find(|c| !is_in_word(c)).unwrap_or(rest.len()),
            _ => first.len_utf8(),
        };
        if matches!(&rest[..length], "+nan" | "-nan" | "+snan" | "-snan") {
            length = rest.find(')').map_or(length, |end| end + 1);
        }
        let word;
        (word, rest) = rest.split_at(length);
        format = match word {
            "half" => HALF,
            "bfloat" => BFLOAT,
            "float" => FLOAT,
            "double" => DOUBLE,
            _ => format,
        };
        result += format.old_literal(word).as_deref().unwrap_or(word);
    }
    result
}

impl Format {
    fn old_literal(self, word: &str) -> Option<String> {
        let bits = self.bits(word)?;
        Some(match self {
            // A `float` is written as the `double` of the same value. A conversion would make a signalling NaN quiet.
            FLOAT if f32::from_bits(bits as u32).is_nan() => {
                format!("0x{:016X}", (bits >> 31) << 63 | 0x7FF << 52 | (bits & 0x7F_FFFF) << 29)
            }
            FLOAT => format!("0x{:016X}", f64::from(f32::from_bits(bits as u32)).to_bits()),
            HALF => format!("0xH{bits:04X}"),
            BFLOAT => format!("0xR{bits:04X}"),
            _ => format!("0x{bits:016X}"),
        })
    }

    /// The bits that `word` stands for, if it is a literal of the newer kind.
    fn bits(self, word: &str) -> Option<u64> {
        if let Some(digits) = word.strip_prefix("f0x") {
            return u64::from_str_radix(digits, 16).ok();
        }
        let Self { exponent, fraction } = self;
        let sign = u64::from(word.starts_with('-')) << (exponent + fraction);
        let infinity = sign | ((1 << exponent) - 1) << fraction;
        let quiet = 1 << (fraction - 1);
        let payload =
            |name: &str, rest: &str| u64::from_str_radix(rest.strip_prefix(name)?.strip_suffix(')')?, 16).ok();
        match word.strip_prefix(['+', '-']) {
            Some("inf") => Some(infinity),
            Some("qnan") => Some(infinity | quiet),
            Some(rest) if rest.starts_with("nan") => Some(infinity | quiet | payload("nan(0x", rest)?),
            Some(rest) if rest.starts_with("snan") => Some(infinity | payload("snan(0x", rest)?),
            _ if word.contains('.') => Some(sign | self.nearest(word.parse::<f64>().ok()?.abs())),
            _ => None,
        }
    }

    /// The bits of the number that is nearest to `value`, which is not negative.
    fn nearest(self, value: f64) -> u64 {
        let Self { exponent, fraction } = self;
        if self == DOUBLE {
            return value.to_bits();
        }
        let bias = (1 << (exponent - 1)) - 1;
        let power = ((value.to_bits() >> 52) as i32 - 1023).clamp(1 - bias, bias + 1);
        let units = (value * 2f64.powi(fraction as i32 - power)).round_ties_even().min(4e9) as u64;
        // The leading 1 of a normal number is among its units, and carries into the exponent.
        let bits = (((power + bias - 1) as u64) << fraction) + units;
        let infinity = ((1 << exponent) - 1) << fraction;
        bits.min(infinity)
    }
}
