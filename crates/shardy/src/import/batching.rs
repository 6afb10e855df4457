//! Gathers and scatters in which one index merely counts the lookups. As a batching dimension it can be sharded.
//!
//! `x[arange(n), j]` takes row `i` in lookup `i`, so a device that has some of the lookups needs only those rows.

use smalti_ir::{Builder, Dict, Ir, Op, Result, Value};
use smalti_passes::pattern;
use smalti_passes::rewrite::{self, Outcome, Rewriter};
use smalti_stablehlo::stablehlo::{self as hlo, ConcatenateOp, GatherOp, IotaOp, OpKind as Hlo, ScatterOp};

pub(crate) fn make_batching_explicit(ir: &mut Ir, function: Op) -> Result<()> {
    rewrite::greedily(ir, function, &[pattern!(gather_in_order), pattern!(batch_gather), pattern!(batch_scatter)])
        .map(drop)
}

fn shape(ir: &Ir, value: Value) -> &[i64] {
    value.ty(ir).shape(ir).unwrap_or_default()
}

/// The dimension along which `value` counts up from 0, if it does so along one and is constant along the others.
fn counted_dim(ir: &Ir, mut value: Value) -> Option<usize> {
    let mut views = Vec::new();
    while !value.defining_op(ir)?.is::<IotaOp>(ir) && views.len() < ir.op_count() {
        let op = value.defining_op(ir)?;
        value = match Hlo::of(ir, op)? {
            Hlo::Reshape | Hlo::BroadcastInDim => op.operands(ir)[0],
            // JAX wraps negative indices around with `select(index < 0, index + size, index)`.
            Hlo::Select => {
                Some(op.operands(ir)[2]).filter(|&index| is_test_for_negative(ir, op.operands(ir)[0], index))?
            }
            _ => return None,
        };
        views.push(op);
    }
    let dim = value.producer::<IotaOp>(ir)?.iota_dimension(ir) as usize;
    views.into_iter().rev().try_fold(dim, |dim, view| {
        let from = shape(ir, view.operands(ir)[0]);
        let to = shape(ir, view.results(ir)[0]);
        let before =
            |shape: &[i64], dim: usize| shape[..dim].iter().fold(1i64, |count, &size| count.saturating_mul(size));
        match view.cast::<hlo::BroadcastInDimOp>(ir) {
            Some(broadcast) => {
                Some(broadcast.broadcast_dimensions(ir)[dim] as usize).filter(|&new| to[new] == from[dim])
            }
            None if view.is::<hlo::SelectOp>(ir) => Some(dim),
            None => (0..to.len()).find(|&new| to[new] == from[dim] && before(to, new) == before(from, dim)),
        }
    })
}

fn is_test_for_negative(ir: &Ir, test: Value, index: Value) -> bool {
    let is_zero = |value: Value| {
        let scalar = value.producer::<hlo::BroadcastInDimOp>(ir).map_or(value, |broadcast| broadcast.operand(ir));
        crate::partition::is_zero(ir, scalar)
    };
    test.producer::<hlo::CompareOp>(ir).is_some_and(|compare| {
        compare.comparison_direction(ir) == hlo::ComparisonDirection::Lt
            && compare.lhs(ir) == index
            && is_zero(compare.rhs(ir))
    })
}

/// How the indices of a lookup change when the first dimension of the table becomes a batching dimension.
struct Batching {
    dropped: Vec<i64>,
    indexed: Vec<i64>,
    vector_dim: i64,
    components: Vec<Value>,
}

impl Batching {
    fn of(
        ir: &Ir,
        [table, indices]: [Value; 2],
        [batching, dropped, indexed]: [&[i64]; 3],
        vector_dim: i64,
    ) -> Option<Self> {
        let joined =
            indices.producer::<ConcatenateOp>(ir).filter(|it| it.dimension(ir) == vector_dim && vector_dim > 0)?;
        let mut components = joined.inputs(ir).to_vec();
        let position = indexed.iter().position(|&dim| dim == 0)?;
        let is_one_per_input = components.len() == indexed.len()
            && components.iter().all(|&component| shape(ir, component)[vector_dim as usize] == 1);
        let fits = batching.is_empty()
            && indexed.len() > 1
            && dropped.contains(&0)
            && shape(ir, table)[0] == shape(ir, indices)[0];
        if !is_one_per_input || !fits {
            return None;
        }
        let row_index = components.remove(position);
        if counted_dim(ir, row_index) != Some(0) {
            return None;
        }
        let others = |dims: &[i64]| dims.iter().copied().filter(|&dim| dim != 0).collect();
        Some(Self { dropped: others(dropped), indexed: others(indexed), vector_dim, components })
    }

    fn indices(&self, b: &mut Builder<'_>) -> Result<Value> {
        if let [only] = self.components[..] { Ok(only) } else { hlo::concatenate(b, &self.components, self.vector_dim) }
    }
}

fn batch_gather(rw: &mut Rewriter<'_>, op: GatherOp) -> Result<Outcome> {
    let old = op.dimension_numbers(rw);
    let dims = [old.operand_batching_dims(rw), old.collapsed_slice_dims(rw), old.start_index_map(rw)];
    let Some(new) = Batching::of(rw, [op.operand(rw), op.start_indices(rw)], dims, old.index_vector_dim(rw)) else {
        return Ok(Outcome::Unchanged);
    };
    let numbers = hlo::GatherDimensionNumbersAttr::new(
        rw,
        old.offset_dims(rw),
        &new.dropped,
        &[0],
        &[0],
        &new.indexed,
        new.vector_dim,
    )?;
    let indices = new.indices(&mut rw.before(op))?;
    rw.set_operand(op, 1, indices);
    rw.set_attr(op, "dimension_numbers", numbers);
    crate::edit::spell_out_flags(rw, *op);
    Ok(Outcome::Changed)
}

fn batch_scatter(rw: &mut Rewriter<'_>, op: ScatterOp) -> Result<Outcome> {
    let old = op.scatter_dimension_numbers(rw);
    let count = op.inputs(rw).len();
    let dims = [old.input_batching_dims(rw), old.inserted_window_dims(rw), old.scatter_dims_to_operand_dims(rw)];
    let Some(new) = Batching::of(rw, [op.inputs(rw)[0], op.scatter_indices(rw)], dims, old.index_vector_dim(rw)) else {
        return Ok(Outcome::Unchanged);
    };
    let windows = old.update_window_dims(rw);
    let numbers =
        hlo::ScatterDimensionNumbersAttr::new(rw, windows, &new.dropped, &[0], &[0], &new.indexed, new.vector_dim)?;
    let indices = new.indices(&mut rw.before(op))?;
    rw.set_operand(op, count, indices);
    rw.set_attr(op, "scatter_dimension_numbers", numbers);
    crate::edit::spell_out_flags(rw, *op);
    Ok(Outcome::Changed)
}

/// A gather of all rows in their order is a broadcast.
fn gather_in_order(rw: &mut Rewriter<'_>, op: GatherOp) -> Result<Outcome> {
    let numbers = op.dimension_numbers(rw);
    let table = op.operand(rw);
    let indices = op.start_indices(rw);
    let (&[row], Some(counted)) = (numbers.start_index_map(rw), counted_dim(rw, indices)) else {
        return Ok(Outcome::Unchanged);
    };
    let result = shape(rw, op.result(rw)).to_vec();
    let mut sizes = shape(rw, table).to_vec();
    let row_count = std::mem::replace(&mut sizes[row as usize], 1);
    let takes_all = row_count == shape(rw, indices)[counted] && sizes == op.slice_sizes(rw);
    let vector_dim = numbers.index_vector_dim(rw) as usize;
    let is_plain = numbers.collapsed_slice_dims(rw) == [row]
        && numbers.operand_batching_dims(rw).is_empty()
        && counted != vector_dim;
    if !takes_all || !is_plain || !op.result(rw).ty(rw).has_static_shape(rw) {
        return Ok(Outcome::Unchanged);
    }
    // The rows go to the dimension of the result that comes from the counted one of the indices.
    let mut dims = numbers.offset_dims(rw).to_vec();
    let mut batch_dims = (0..result.len() as i64).filter(|dim| !dims.contains(dim));
    let Some(batch) = batch_dims.nth(counted - usize::from(counted > vector_dim)) else {
        return Ok(Outcome::Unchanged);
    };
    dims.insert(row as usize, batch);
    let broadcast = hlo::broadcast_in_dim(&mut rw.before(op), table, &result, &dims)?;
    let attrs = op.discardable_attrs(rw);
    let sharding = Dict::default().with(rw, crate::SHARDING, attrs.get(rw, crate::SHARDING));
    if let Some(new) = broadcast.defining_op(rw) {
        rw.set_discardable_attrs(new, sharding);
    }
    rw.replace(op, &[broadcast]).map(|()| Outcome::Changed)
}
