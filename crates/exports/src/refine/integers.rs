//! Folding the arithmetic on sizes: small tensors of signed integers and booleans.

use smalti_ir::{Builder, Ir, Op, Place, Result, Signedness, Traits, Type, Value};
use smalti_stablehlo::stablehlo::{self as hlo, CompareOp, ComparisonDirection, OpKind as Hlo, SliceOp};

/// Enough for two paddings in each dimension.
const MAX_ELEMENTS: i64 = 128;

/// The number of elements of `ty`, if its values are followed.
fn element_count(ir: &Ir, ty: Type) -> Option<usize> {
    let (width, signedness) = ty.element(ir).as_integer(ir)?;
    let count = ty.element_count(ir)?;
    let is_followed = ty.is_tensor(ir) && width <= 64 && signedness != Signedness::Unsigned && count <= MAX_ELEMENTS;
    is_followed.then_some(count as usize)
}

/// The elements of `value`, if it is such a constant. True is 1.
pub fn known(ir: &Ir, value: Value) -> Option<Vec<i64>> {
    let ty = value.ty(ir);
    element_count(ir, ty)?;
    let constant = value.defining_op(ir).filter(|op| op.has(ir, Traits::CONSTANT_LIKE))?;
    let elements = constant.attr(ir, "value")?.as_dense(ir)?.ints()?;
    let mask = if ty.element(ir) == Type::I1 { 1 } else { -1 };
    Some(elements.map(|element| element & mask).collect())
}

/// Like [`known`], for a tensor of rank 0.
pub fn scalar(ir: &Ir, value: Value) -> Option<i64> {
    if value.ty(ir).rank(ir) != Some(0) {
        return None;
    }
    known(ir, value)?.pop()
}

/// Makes the users of `value` use a new constant at `place`. Elements that do not fit its type wrap.
pub fn substitute(ir: &mut Ir, place: Place, value: Value, elements: &[i64]) -> Result<()> {
    let elements = ir.dense_ints(value.ty(ir), elements)?;
    let loc = value.loc(ir);
    let constant = hlo::constant_from_attr(&mut Builder::at(ir, place).with_loc(loc), elements)?;
    ir.replace_all_uses(value, constant);
    Ok(())
}

/// Replaces `op` by a constant, if its result is known.
pub fn fold(ir: &mut Ir, op: Op) -> Result<()> {
    let &[result] = op.results(ir) else { return Ok(()) };
    let Some(count) = element_count(ir, result.ty(ir)) else { return Ok(()) };
    let Some(elements) = evaluate(ir, op, count).filter(|elements| elements.len() == count) else { return Ok(()) };
    substitute(ir, Place::Before(op), result, &elements)?;
    ir.erase(op)
}

/// The `count` elements of the result of `op`.
fn evaluate(ir: &Ir, op: Op, count: usize) -> Option<Vec<i64>> {
    let kind = Hlo::of(ir, op)?;
    let dimension = || usize::try_from(op.attr(ir, "dimension")?.as_int(ir)?).ok();
    if kind == Hlo::GetDimensionSize {
        let size = *op.operands(ir)[0].ty(ir).shape(ir)?.get(dimension()?)?;
        return (0..=i32::MAX.into()).contains(&size).then(|| vec![size]);
    }

    let operands: Vec<Vec<i64>> = op.operands(ir).iter().map(|&operand| known(ir, operand)).collect::<Option<_>>()?;
    let ty = op.results(ir)[0].ty(ir);
    match (kind, &operands[..]) {
        (Hlo::Reshape, [elements]) => Some(elements.clone()),
        (Hlo::BroadcastInDim, [elements]) if elements.len() == 1 => Some(elements.repeat(count)),
        (Hlo::Concatenate, _) if dimension()? == 0 => Some(operands.concat()),
        (Hlo::Slice, [elements]) => {
            let slice = op.cast::<SliceOp>(ir)?;
            let (&[start], &[stride]) = (slice.start_indices(ir), slice.strides(ir)) else { return None };
            Some(elements.iter().copied().skip(start as usize).step_by(stride as usize).take(count).collect())
        }
        _ => {
            // A scalar operand, such as the predicate of a select, stands for all elements.
            let arguments = |index: usize| -> Option<Vec<i64>> {
                operands.iter().map(|elements| elements.get(index).or(elements.first()).copied()).collect()
            };
            let element = |index| elementwise(ir, op, kind, &arguments(index)?);
            let is_boolean = ty.element(ir) == Type::I1;
            (0..count).map(|index| element(index).map(|it| if is_boolean { i64::from(it != 0) } else { it })).collect()
        }
    }
}

fn elementwise(ir: &Ir, op: Op, kind: Hlo, arguments: &[i64]) -> Option<i64> {
    let is_boolean = op.results(ir)[0].ty(ir).element(ir) == Type::I1;
    Some(match (kind, arguments) {
        (Hlo::Convert, &[a]) => a,
        (Hlo::Abs, &[a]) => a.wrapping_abs(),
        (Hlo::Neg, &[a]) => a.wrapping_neg(),
        (Hlo::Sign, &[a]) => a.signum(),
        (Hlo::Not, &[a]) if is_boolean => a ^ 1,
        (Hlo::Add, &[a, b]) => a.wrapping_add(b),
        (Hlo::Subtract, &[a, b]) => a.wrapping_sub(b),
        (Hlo::Mul, &[a, b]) => a.wrapping_mul(b),
        (Hlo::Div, &[a, b]) => a.checked_div(b)?,
        (Hlo::Rem, &[a, b]) => a.checked_rem(b)?,
        (Hlo::Max, &[a, b]) => a.max(b),
        (Hlo::Min, &[a, b]) => a.min(b),
        (Hlo::And, &[a, b]) => a & b,
        (Hlo::Or, &[a, b]) => a | b,
        (Hlo::Xor, &[a, b]) => a ^ b,
        (Hlo::Compare, &[a, b]) => i64::from(match op.cast::<CompareOp>(ir)?.comparison_direction(ir) {
            ComparisonDirection::Eq => a == b,
            ComparisonDirection::Ne => a != b,
            ComparisonDirection::Ge => a >= b,
            ComparisonDirection::Gt => a > b,
            ComparisonDirection::Le => a <= b,
            ComparisonDirection::Lt => a < b,
            _ => return None,
        }),
        (Hlo::Select, &[0, _, on_false]) => on_false,
        (Hlo::Select, &[_, on_true, _]) => on_true,
        (Hlo::Clamp, &[least, a, most]) => a.max(least).min(most),
        _ => return None,
    })
}
