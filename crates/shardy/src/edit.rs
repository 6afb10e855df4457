//! The edits that many passes make.

use hashbrown::HashMap;
use smalti_ir::{Attr, Dict, Ir, Loc, Op, OpState, OpView, Place, Result, Traits, Type, Value};

use crate::dialect::{AllReduceOp, ReshardOp, TensorShardingAttr};
use crate::model::TensorSharding;
use crate::model::axis::Axis;
use crate::shardings::ShardingList;

/// Makes a `V` that takes `input` and gives a value of its type.
pub(crate) fn unary<V: OpView>(
    ir: &mut Ir,
    place: Place,
    loc: Loc,
    input: Value,
    attrs: &[(&str, Attr)],
) -> Result<Op> {
    let mut state = OpState::of::<V>(loc);
    state.operands.push(input);
    state.result_types.push(input.ty(ir));
    for &(name, value) in attrs {
        state.set_attr(ir, name, value);
    }
    let op = ir.create_op(state)?;
    ir.insert(op, place)?;
    Ok(op)
}

/// Like [`unary`], and all other users of `input` use the new op instead.
pub(crate) fn interpose<V: OpView>(
    ir: &mut Ir,
    place: Place,
    loc: Loc,
    input: Value,
    attrs: &[(&str, Attr)],
) -> Result<Op> {
    let op = unary::<V>(ir, place, loc, input, attrs)?;
    ir.replace_all_uses_except(input, op.results(ir)[0], op);
    Ok(op)
}

/// Like [`unary`], in place of `old`.
pub(crate) fn replace_with<V: OpView>(ir: &mut Ir, old: Op, input: Value, attrs: &[(&str, Attr)]) -> Result<Op> {
    let op = unary::<V>(ir, Place::Before(old), old.loc(ir), input, attrs)?;
    ir.replace(old, &[op.results(ir)[0]])?;
    Ok(op)
}

/// Reshards `value` for all its users.
pub(crate) fn reshard_uses(ir: &mut Ir, place: Place, value: Value, sharding: TensorShardingAttr) -> Result<Op> {
    interpose::<ReshardOp>(ir, place, value.loc(ir), value, &[("sharding", sharding.into())])
}

/// Reshards one operand of `op`, just before it and at its location.
pub(crate) fn reshard_operand(ir: &mut Ir, op: Op, index: usize, sharding: TensorShardingAttr) -> Result<()> {
    let operand = op.operands(ir)[index];
    let reshard = unary::<ReshardOp>(ir, Place::Before(op), op.loc(ir), operand, &[("sharding", sharding.into())])?;
    ir.set_operand(op, index, reshard.results(ir)[0]);
    Ok(())
}

/// The attributes of an all-reduce along `axes` whose result has `sharding`, by the reduction that this names.
pub(crate) fn all_reduce_attrs(ir: &Ir, axes: &[Axis], sharding: &TensorSharding) -> [(&'static str, Attr); 3] {
    [
        ("reduction_axes", sharding.mesh.list_attr(ir, axes).into()),
        ("reduction_op", ir.wrapping_int(Type::I32, sharding.reduction.value())),
        ("out_sharding", sharding.encode(ir).into()),
    ]
}

/// Such an all-reduce of `input`, just before `op` and at its location.
pub(crate) fn all_reduce_before(
    ir: &mut Ir,
    op: Op,
    input: Value,
    axes: &[Axis],
    sharding: &TensorSharding,
) -> Result<Value> {
    let attrs = all_reduce_attrs(ir, axes, sharding);
    Ok(unary::<AllReduceOp>(ir, Place::Before(op), op.loc(ir), input, &attrs)?.results(ir)[0])
}

/// Erases an op that gives back its first operand.
pub(crate) fn bypass(ir: &mut Ir, op: Op) -> Result<()> {
    ir.replace(op, &[op.operands(ir)[0]])
}

/// The ops of kind `V` in `root`, in the order of the text.
pub(crate) fn all<V: OpView>(ir: &Ir, root: Op) -> Vec<V> {
    if !ir.may_contain(V::def()) {
        return Vec::new();
    }
    root.walk(ir).filter_map(|op| op.cast(ir)).collect()
}

/// Replaces the discardable attributes of all ops in `root`. `change` sees each distinct dictionary once.
pub(crate) fn map_discardable_attrs(ir: &mut Ir, root: Op, change: impl Fn(&Ir, Dict) -> Dict) {
    let mut known = HashMap::new();
    let mut changes = Vec::new();
    for op in root.walk(ir) {
        let old = op.discardable_attrs(ir);
        let new = *known.entry(old).or_insert_with(|| change(ir, old));
        if new != old {
            changes.push((op, new));
        }
    }
    for (op, new) in changes {
        ir.set_discardable_attrs(op, new);
    }
}

/// Removes attributes from all ops in `root`, and from the arguments and results of its functions.
pub(crate) fn remove_everywhere(ir: &mut Ir, root: Op, names: &[&str]) -> Result<()> {
    let without_names = |ir: &Ir, dict: Dict| names.iter().fold(dict, |dict, name| dict.with(ir, name, None));
    map_discardable_attrs(ir, root, without_names);
    let functions: Vec<Op> = root.walk(ir).filter(|op| op.has(ir, Traits::FUNCTION)).collect();
    for list in functions.into_iter().flat_map(ShardingList::signature) {
        list.edit_dicts(ir, |ir, _, dict| Ok(without_names(ir, dict)))?;
    }
    Ok(())
}

/// Writes out the flags of a gather or scatter that are left at their default, as jaxlib does when it changes one.
pub(crate) fn spell_out_flags(ir: &mut Ir, op: Op) {
    for name in ["indices_are_sorted", "unique_indices"] {
        if op.def(ir).slot(name).is_some() && op.attr(ir, name).is_none() {
            ir.set_attr(op, name, false);
        }
    }
}
