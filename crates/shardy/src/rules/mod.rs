//! The sharding rule of each op that has one.

mod cache;
mod chlo;
mod custom_calls;
mod indexing;
mod linalg;
mod reshape;
mod shapes;
mod windows;

pub(crate) use cache::depends_on_neighbours;
pub use cache::{RuleId, Rules};
pub(crate) use chlo::attach_chlo_rules;
pub use chlo::chlo_rule;
pub(crate) use indexing::{accumulates, combining_op};
pub use indexing::{padding, update_slice};
pub use linalg::contraction;
pub use reshape::reshape;
pub use shapes::Shapes;
use shapes::{indices, size_of};
use smalti_ir::{Ir, Op, Traits, Type, Value};
use smalti_stablehlo::stablehlo::{self as hlo, OpKind};

use crate::dialect::OpShardingRuleAttr;
use crate::model::{Factor, Rule};

/// The attribute in which an op carries its rule.
pub const RULE: &str = "sdy.sharding_rule";

/// The rule that `op` carries.
pub(crate) fn stored_rule(ir: &Ir, op: Op) -> Option<OpShardingRuleAttr> {
    OpShardingRuleAttr::cast(ir, op.discardable_attrs(ir).get(ir, RULE)?)
}

pub(crate) fn static_shape(ir: &Ir, ty: Type) -> Option<&[i64]> {
    if ty.has_static_shape(ir) { ty.shape(ir) } else { None }
}

/// Whether all operands and results of `op` have static shapes.
pub(crate) fn has_static_shapes(ir: &Ir, op: Op) -> bool {
    op.operand_types(ir).chain(op.result_types(ir)).all(|ty| ty.has_static_shape(ir))
}

/// Works out the rule of an op of StableHLO. A `conservative` rule keeps shardings out of dimensions that need halos or
/// padding.
fn derive(ir: &Ir, op: Op, conservative: bool) -> Option<Rule> {
    let cx = ir.context();
    let shape = |value: &Value| match value.ty(ir) {
        ty if ty.is_shaped(cx) => static_shape(ir, ty),
        _ => Some(&[][..]),
    };
    let all = op.operands(ir).iter().chain(op.results(ir)).map(shape).collect::<Option<_>>()?;
    let shapes = Shapes { all, operand_count: op.operands(ir).len() };
    if shapes.operand_count == 0 || op.results(ir).is_empty() {
        return None;
    }
    stablehlo_rule(ir, op, OpKind::of(ir, op)?, &shapes, conservative).map(Rule::completed)
}

fn stablehlo_rule(ir: &Ir, op: Op, kind: OpKind, shapes: &Shapes<'_>, conservative: bool) -> Option<Rule> {
    Some(match kind {
        OpKind::UniformQuantize | OpKind::UniformDequantize => return None,
        _ if is_elementwise_by_definition(ir, op) => shapes.elementwise(),
        OpKind::AllReduce | OpKind::CollectiveBroadcast | OpKind::CollectivePermute => shapes.elementwise(),
        OpKind::CrossReplicaSum | OpKind::Map => shapes.elementwise(),
        OpKind::AllGather => exchange(shapes, &[op.cast::<hlo::AllGatherOp>(ir)?.all_gather_dim(ir)]),
        OpKind::ReduceScatter => exchange(shapes, &[op.cast::<hlo::ReduceScatterOp>(ir)?.scatter_dimension(ir)]),
        OpKind::AllToAll => {
            let op = op.cast::<hlo::AllToAllOp>(ir)?;
            let mut dims = vec![op.split_dimension(ir), op.concat_dimension(ir)];
            dims.dedup();
            exchange(shapes, &dims)
        }
        OpKind::BitcastConvert => bitcast(shapes),
        OpKind::BroadcastInDim => broadcast(shapes, op.cast::<hlo::BroadcastInDimOp>(ir)?.broadcast_dimensions(ir)),
        OpKind::Transpose => transpose(shapes, op.cast::<hlo::TransposeOp>(ir)?.permutation(ir)),
        OpKind::Reshape => reshape::reshape(shapes)?,
        OpKind::Reverse => reverse(shapes, op.cast::<hlo::ReverseOp>(ir)?.dimensions(ir)),
        OpKind::Reduce => reduce(shapes, op.cast::<hlo::ReduceOp>(ir)?.dimensions(ir)),
        OpKind::Sort => sort(shapes, op.cast::<hlo::SortOp>(ir)?.dimension(ir)),
        OpKind::RngBitGenerator => random_bits(shapes),
        OpKind::Concatenate => indexing::concatenate(ir, op.cast(ir)?, shapes, conservative),
        OpKind::Slice => shapes.resizing(|size| Factor::permutation(size).blocked_if(conservative)),
        OpKind::Pad => indexing::pad(ir, op.cast(ir)?, shapes, conservative),
        OpKind::DynamicSlice => shapes.resizing(|size| Factor::replicated(size).blocked_if(true)),
        OpKind::DynamicUpdateSlice => indexing::update_slice(shapes),
        OpKind::Gather => indexing::gather(ir, op.cast(ir)?, shapes),
        OpKind::Scatter => indexing::scatter(ir, op.cast(ir)?, shapes),
        OpKind::Dot => linalg::dot(shapes),
        OpKind::DotGeneral => linalg::dot_general(ir, op.cast(ir)?, shapes),
        OpKind::Cholesky => shapes.batched(2),
        OpKind::TriangularSolve => linalg::triangular_solve(ir, op.cast(ir)?, shapes)?,
        OpKind::Fft => linalg::fft(shapes, op.cast::<hlo::FftOp>(ir)?.fft_length(ir).len()),
        OpKind::BatchNormInference => batch_norm(shapes, op.cast::<hlo::BatchNormInferenceOp>(ir)?.feature_index(ir)),
        OpKind::Convolution => windows::convolution(ir, op.cast(ir)?, shapes, conservative),
        OpKind::ReduceWindow => windows::reduce_window(ir, op.cast(ir)?, shapes, conservative),
        OpKind::SelectAndScatter => windows::select_and_scatter(ir, op.cast(ir)?, shapes, conservative),
        OpKind::CustomCall => custom_calls::rule(custom_call_target(ir, op)?, shapes)?,
        _ => return None,
    })
}

pub(crate) fn custom_call_target(ir: &Ir, op: Op) -> Option<&str> {
    Some(op.cast::<hlo::CustomCallOp>(ir)?.call_target_name(ir).as_str(ir.context()))
}

fn is_elementwise_by_definition(ir: &Ir, op: Op) -> bool {
    op.has(ir, Traits::ELEMENTWISE) || op.def(ir).is_in("BroadcastingElementwise")
}

/// Whether each element of the result depends only on the elements at its own position.
pub(crate) fn is_elementwise(ir: &Ir, op: Op) -> bool {
    use crate::dialect::OpKind::{PropagationBarrier, Reshard, ShardingConstraint};
    let rank = |values: &[Value]| values[0].ty(ir).rank(ir.context());
    is_elementwise_by_definition(ir, op)
        || matches!(crate::dialect::OpKind::of(ir, op), Some(PropagationBarrier | Reshard | ShardingConstraint))
        || (op.is::<hlo::BitcastConvertOp>(ir) && rank(op.operands(ir)) == rank(op.results(ir)))
}

/// A StableHLO collective, which already moves data along `dims` and needs them whole on both sides.
fn exchange(shapes: &Shapes<'_>, dims: &[i64]) -> Rule {
    let mut rule = shapes.rule();
    for dim in shapes::other_dims(shapes.operand(0).len(), [dims]) {
        rule.add_everywhere(Factor::new(shapes.operand(0)[dim]), dim);
    }
    for dim in indices(dims) {
        rule.add_across(Factor::replicated(size_of(shapes.operand(0), dim)), rule.operands(), dim);
        rule.add_across(Factor::replicated(size_of(shapes.result(0), dim)), rule.results(), dim);
    }
    rule
}

/// The side with the narrower elements has one more dimension, which spans a single wide element.
fn bitcast(shapes: &Shapes<'_>) -> Rule {
    let from = shapes.operand(0);
    let to = shapes.result(0);
    let longer = if from.len() < to.len() { to } else { from };
    let shared = from.len().min(to.len());
    shapes.aligned(longer, |dim, size| if dim < shared { Factor::new(size) } else { Factor::replicated(size) })
}

pub fn broadcast(shapes: &Shapes<'_>, kept_dims: &[i64]) -> Rule {
    let mut rule = shapes.rule();
    for (dim, &size) in shapes.result(0).iter().enumerate() {
        match indices(kept_dims).position(|kept| kept == dim) {
            Some(source) if size_of(shapes.operand(0), source) == size => {
                rule.add(Factor::new(size), [(0, source), (1, dim)]);
            }
            // A dimension of size 1 that is stretched has nothing to do with the one that it becomes.
            Some(source) => {
                rule.add(Factor::new(1), [(0, source)]);
                rule.add(Factor::new(size), [(1, dim)]);
            }
            None => rule.add(Factor::new(size), [(1, dim)]),
        }
    }
    rule
}

pub fn transpose(shapes: &Shapes<'_>, permutation: &[i64]) -> Rule {
    let mut rule = shapes.rule();
    for (dim, source) in indices(permutation).enumerate() {
        rule.add(Factor::new(size_of(shapes.result(0), dim)), [(0, source), (1, dim)]);
    }
    rule
}

pub fn reverse(shapes: &Shapes<'_>, dims: &[i64]) -> Rule {
    let reversed = |dim| dims.contains(&(dim as i64));
    shapes.aligned(
        shapes.result(0),
        |dim, size| if reversed(dim) { Factor::permutation(size) } else { Factor::new(size) },
    )
}

pub fn reduce(shapes: &Shapes<'_>, dims: &[i64]) -> Rule {
    let mut rule = shapes.rule();
    // The other half of the operands are the initial values, which are scalars.
    let inputs = 0..rule.operand_count / 2;
    let mut kept = 0;
    for (dim, &size) in shapes.operand(0).iter().enumerate() {
        if dims.contains(&(dim as i64)) {
            rule.add_across(Factor::reduction(size), inputs.clone(), dim);
        } else {
            let results = rule.results().map(|result| (result, kept));
            rule.add(Factor::new(size), inputs.clone().map(|input| (input, dim)).chain(results));
            kept += 1;
        }
    }
    rule
}

/// Axes on the sorted dimension are worth propagating only if another dimension can take them over for the sort.
fn sort(shapes: &Shapes<'_>, sorted: i64) -> Rule {
    let shape = shapes.operand(0);
    let sorted = if sorted < 0 { sorted + shape.len() as i64 } else { sorted };
    let alone = shapes::other_dims(shape.len(), [&[sorted]]).all(|dim| shape[dim] == 1);
    shapes.aligned(shape, |dim, size| {
        if dim as i64 == sorted { Factor::replicated(size).blocked_if(alone) } else { Factor::new(size) }
    })
}

fn random_bits(shapes: &Shapes<'_>) -> Rule {
    const OLD_STATE: usize = 0;
    const NEW_STATE: usize = 1;
    const BITS: usize = 2;
    let mut rule = shapes.rule();
    for (dim, &size) in shapes.operand(0).iter().enumerate() {
        rule.add_across(Factor::replicated(size).blocked_if(true), [OLD_STATE, NEW_STATE], dim);
    }
    for (dim, &size) in shapes.result(1).iter().enumerate() {
        rule.add(Factor::new(size), [(BITS, dim)]);
    }
    rule
}

fn batch_norm(shapes: &Shapes<'_>, feature: i64) -> Rule {
    let mut rule = shapes.rule();
    for (dim, &size) in shapes.operand(0).iter().enumerate() {
        let mut places = vec![(0, dim), (rule.operand_count, dim)];
        if dim as i64 == feature {
            // The scale, the offset and the statistics have an element for each feature.
            places.extend((1..rule.operand_count).map(|operand| (operand, 0)));
        }
        rule.add(Factor::new(size), places);
    }
    rule
}
