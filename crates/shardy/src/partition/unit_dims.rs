//! Replicates a sharded dimension of size 1 by an all-reduce.
//!
//! Only the first device has an element of such a dimension, so a gather would mostly carry padding: for one layer out
//! of a stack with a layer on each device, as much as the whole stack. A sum over the dimension gives the same element.

use smalti_ir::{Builder, Ir, Op, Result, Type, Value};
use smalti_stablehlo::stablehlo as hlo;

use super::emit::{self, annotate};
use crate::dialect::{Reduction, ReshardOp};
use crate::edit;
use crate::model::TensorSharding;
use crate::model::axis::{self, Axes};
use crate::shardings::{decode, resolved_sharding};

pub(crate) fn reduce_unit_dims(ir: &mut Ir, function: Op) -> Result<()> {
    for reshard in edit::all::<ReshardOp>(ir, function) {
        let input = reshard.input(ir);
        let Some(from) = resolved_sharding(ir, *reshard, input)? else { continue };
        let ty = input.ty(ir);
        if from.is_unsharded() || !from.unreduced.is_empty() || !ty.has_static_shape(ir) || !sums_exactly(ir, ty) {
            continue;
        }
        let kept: Axes = decode(ir, *reshard, reshard.sharding(ir))?.sharded_axes().collect();
        let shape = emit::shape(ir, input);
        if shape.contains(&0) {
            // No device has an element, so the gather carries nothing.
            continue;
        }
        let is_gathered = |axes: &Axes| !axes.is_empty() && axis::can_coexist(axes, &kept);
        let dims: Vec<usize> =
            (0..shape.len()).filter(|&dim| shape[dim] == 1 && is_gathered(&from.dims[dim].axes)).collect();
        if !dims.is_empty() {
            let replicated = sum_along(ir, *reshard, input, from, &dims)?;
            ir.set_operand(reshard, 0, replicated);
        }
    }
    Ok(())
}

/// Whether the elements of `ty` have a [`neutral`] one.
fn sums_exactly(ir: &Ir, ty: Type) -> bool {
    let element = ty.element(ir);
    element.as_integer(ir).is_some() || [Type::BF16, Type::F16, Type::F32, Type::F64].contains(&element)
}

/// The scalar whose addition changes no element of `value`. Adding a positive zero would turn a negative one over.
fn neutral(b: &mut Builder<'_>, value: Value) -> Result<Value> {
    hlo::full(b, value.ty(b).with_shape(b, &[]), -0.0)
}

/// `value`, which has `sharding`, without the axes of `dims`.
fn sum_along(ir: &mut Ir, user: Op, value: Value, mut sharding: TensorSharding, dims: &[usize]) -> Result<Value> {
    let mut axes = Axes::new();
    let mut total = TensorSharding { reduction: Reduction::Sum, ..sharding.clone() };
    for &dim in dims.iter().rev() {
        axes.extend(sharding.dims[dim].axes.drain(..));
        total.dims.remove(dim);
    }
    let axes = axis::canonical_set(axes);
    let dims: Vec<i64> = dims.iter().map(|&dim| dim as i64).collect();

    let b = &mut emit::before(ir, user);
    let zero = neutral(b, value)?;
    let partial = hlo::reduce(b, value, zero, &dims, hlo::add)?;
    annotate(ir, partial, TensorSharding { unreduced: axes.clone(), ..total.clone() }.encode(ir));
    let sum = edit::all_reduce_before(ir, user, partial, &axes, &total)?;
    let shape = emit::shape(ir, value);
    let restored = hlo::reshape(&mut emit::before(ir, user), sum, &shape)?;
    Ok(annotate(ir, restored, sharding.encode(ir)))
}
