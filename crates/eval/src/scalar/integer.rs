//! Functions of integers and booleans. Where the specification leaves a result open, it is XLA's.

use smalti_stablehlo::stablehlo::OpKind;

use super::Kernel;
use crate::element::{Bits, Element, sign_extend};

pub(super) fn kernel(kind: OpKind, element: Element) -> Option<Kernel> {
    let mask = element.mask();
    let width = element.width();
    if let Some(function) = on_bits(kind) {
        return Some(Box::new(move |[a, b, _]| function(a, b, width) & mask));
    }
    let function = match (kind, element) {
        (OpKind::Add, Element::Bool) => i128::max,
        _ => on_numbers(kind)?,
    };
    Some(Box::new(move |[a, b, _]| function(element.decode_int(a), element.decode_int(b)) as Bits & mask))
}

/// The functions for which signedness does not matter. The third argument is the width.
fn on_bits(kind: OpKind) -> Option<fn(Bits, Bits, u32) -> Bits> {
    Some(match kind {
        OpKind::And => |a, b, _| a & b,
        OpKind::Or => |a, b, _| a | b,
        OpKind::Xor => |a, b, _| a ^ b,
        OpKind::Not => |a, _, _| !a,
        OpKind::PopulationCount => |a, _, _| a.count_ones().into(),
        OpKind::Clz => |a, _, width| (a.leading_zeros() - (Bits::BITS - width)).into(),
        // A shift by the width or more, or by a negative count, moves all bits out.
        OpKind::ShiftLeft => |a, count, width| a << count.min(width.into()),
        OpKind::ShiftRightLogical => |a, count, width| a >> count.min(width.into()),
        OpKind::ShiftRightArithmetic => |a, count, width| (sign_extend(a, width) >> count.min(width.into())) as Bits,
        _ => return None,
    })
}

/// The functions of numbers. The caller wraps the result to the element's width.
fn on_numbers(kind: OpKind) -> Option<fn(i128, i128) -> i128> {
    Some(match kind {
        OpKind::Abs => |a, _| a.abs(),
        OpKind::Neg => |a, _| -a,
        OpKind::Sign => |a, _| a.signum(),
        OpKind::Add => |a, b| a + b,
        OpKind::Subtract => |a, b| a - b,
        OpKind::Mul => i128::wrapping_mul,
        OpKind::Div => |a, b| a.checked_div(b).unwrap_or(-1),
        OpKind::Rem => |a, b| a.checked_rem(b).unwrap_or(a),
        OpKind::Max => i128::max,
        OpKind::Min => i128::min,
        OpKind::Pow => power,
        _ => return None,
    })
}

fn power(mut base: i128, exponent: i128) -> i128 {
    // Only 1 and -1 have a whole number as their reciprocal.
    if exponent < 0 && base.abs() != 1 {
        return 0;
    }
    let mut result = 1i128;
    let mut remaining = exponent.unsigned_abs();
    while remaining > 0 {
        if remaining & 1 == 1 {
            result = result.wrapping_mul(base);
        }
        base = base.wrapping_mul(base);
        remaining >>= 1;
    }
    result
}
