//! Functions of floats. Each is computed in `f64` and rounded to the element's format.
//!
//! For sums, products, quotients and square roots that is the correctly rounded result, since `f64` has more than twice
//! the digits of every narrower format.

use smalti_ir::FloatFormat;
use smalti_stablehlo::stablehlo::OpKind;

use super::Kernel;
use crate::element::{decode_float, encode_float};

pub(super) fn kernel(kind: OpKind, format: FloatFormat) -> Option<Kernel> {
    let decode = move |bits| decode_float(format, bits);
    Some(match kind {
        // These leave the payload of a NaN alone.
        OpKind::Real => Box::new(|[x, ..]| x),
        OpKind::Complex => Box::new(move |[real, imaginary, _]| real | imaginary << format.width()),
        OpKind::IsFinite => Box::new(move |[x, ..]| decode(x).is_finite().into()),
        OpKind::Fma if format == FloatFormat::F64 => {
            Box::new(move |[a, b, c]| encode_float(format, decode(a).mul_add(decode(b), decode(c))))
        }
        // The product of two narrower floats is exact.
        OpKind::Fma => Box::new(move |[a, b, c]| encode_float(format, sum_to_odd(decode(a) * decode(b), decode(c)))),
        _ => match unary(kind) {
            Some(function) => Box::new(move |[x, ..]| encode_float(format, function(decode(x)))),
            None => {
                let function = binary(kind)?;
                Box::new(move |[a, b, _]| encode_float(format, function(decode(a), decode(b))))
            }
        },
    })
}

fn unary(kind: OpKind) -> Option<fn(f64) -> f64> {
    Some(match kind {
        OpKind::Abs => f64::abs,
        OpKind::Cbrt => f64::cbrt,
        OpKind::Ceil => f64::ceil,
        OpKind::Cosine => f64::cos,
        OpKind::Exp => f64::exp,
        OpKind::Exp2 => f64::exp2,
        OpKind::Expm1 => f64::exp_m1,
        OpKind::Floor => f64::floor,
        OpKind::Imag => |_| 0.0,
        OpKind::Log => f64::ln,
        OpKind::Log1p => f64::ln_1p,
        OpKind::Log2 => f64::log2,
        OpKind::Logistic => |x| 1.0 / (1.0 + (-x).exp()),
        OpKind::Neg => |x| -x,
        OpKind::Round => f64::round,
        OpKind::RoundNearestEven => f64::round_ties_even,
        OpKind::Rsqrt => |x| 1.0 / x.sqrt(),
        OpKind::Sign => |x| if x == 0.0 { x } else { x.signum() },
        OpKind::Sine => f64::sin,
        OpKind::Sqrt => f64::sqrt,
        OpKind::Tan => f64::tan,
        OpKind::Tanh => f64::tanh,
        _ => return None,
    })
}

fn binary(kind: OpKind) -> Option<fn(f64, f64) -> f64> {
    Some(match kind {
        OpKind::Add => |a, b| a + b,
        OpKind::Subtract => |a, b| a - b,
        OpKind::Mul => |a, b| a * b,
        OpKind::Div => |a, b| a / b,
        OpKind::Rem => |a, b| a % b,
        OpKind::Pow => f64::powf,
        OpKind::Atan2 => f64::atan2,
        // IEEE 754's `maximum` and `minimum`: a NaN wins, and -0 is less than 0.
        OpKind::Max => |a, b| if a.is_nan() || (!b.is_nan() && a.total_cmp(&b).is_ge()) { a } else { b },
        OpKind::Min => |a, b| if a.is_nan() || (!b.is_nan() && a.total_cmp(&b).is_le()) { a } else { b },
        _ => return None,
    })
}

/// `a + b`, whose last bit is set if the sum is not exact. Rounding that to a narrower format rounds the exact sum.
fn sum_to_odd(a: f64, b: f64) -> f64 {
    let sum = a + b;
    // Knuth's two-sum gives what the rounding lost.
    let b_part = sum - a;
    let lost = (a - (sum - b_part)) + (b - b_part);
    match sum.to_bits() & 1 {
        0 if lost > 0.0 => sum.next_up(),
        0 if lost < 0.0 => sum.next_down(),
        _ => sum,
    }
}

/// The format that `reduce_precision` rounds to.
#[derive(Clone, Copy)]
pub(super) struct Precision {
    /// The bits after the point.
    mantissa_bits: i32,
    /// The exponent of the operand's least normal number. Below it, the last place stays where it is.
    least_exponent: i32,
    /// The greatest exponent, if the range is narrower than the operand's.
    greatest_exponent: Option<i32>,
}

impl Precision {
    pub fn new(operand: FloatFormat, exponent_bits: i64, mantissa_bits: i64) -> Self {
        let stored_bits = operand.precision() - 1;
        let least_normal = decode_float(operand, 1 << stored_bits);
        let is_narrower = exponent_bits < operand.exponent_bits().into();
        Self {
            mantissa_bits: mantissa_bits.min(stored_bits.into()) as i32,
            least_exponent: libm::ilogb(least_normal),
            greatest_exponent: is_narrower.then(|| (1 << (exponent_bits - 1)) - 1),
        }
    }

    pub fn reduce(self, value: f64) -> f64 {
        if !value.is_finite() || value == 0.0 {
            return value;
        }
        let exponent = libm::ilogb(value).max(self.least_exponent);
        let last_place = exponent - self.mantissa_bits;
        let mut units = libm::scalbn(value, -last_place);
        // With no mantissa, a tie goes to the even exponent field.
        if self.mantissa_bits == 0 && units.abs() == 1.5 && (exponent - self.least_exponent) % 2 == 1 {
            units = units.trunc();
        }
        let rounded = libm::scalbn(units.round_ties_even(), last_place);
        match self.greatest_exponent {
            Some(greatest) if libm::ilogb(rounded) > greatest => f64::INFINITY.copysign(value),
            // The narrower format has no subnormal numbers.
            Some(greatest) if libm::ilogb(rounded) < 1 - greatest => 0f64.copysign(value),
            _ => rounded,
        }
    }
}
