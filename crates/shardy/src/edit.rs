//! The edits that many passes make.

use smalti_ir::{Attr, Dict, Ir, Loc, Op, OpState, OpView, Place, Result, Traits, Type, Value};

use crate::dialect::{ReshardOp, TensorShardingAttr};
use crate::model::Layout;
use crate::model::axis::Axis;
use crate::shardings::List;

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

/// The attributes of an all-reduce along `axes` whose result has `layout`, by the reduction that it names.
pub(crate) fn all_reduce_attrs(ir: &Ir, axes: &[Axis], layout: &Layout) -> [(&'static str, Attr); 3] {
    [
        ("reduction_axes", layout.mesh.list_attr(ir, axes).into()),
        ("reduction_op", ir.wrapping_int(Type::I32, layout.reduction.value())),
        ("out_sharding", layout.encode(ir).into()),
    ]
}

/// Erases an op that gives back its first operand.
pub(crate) fn bypass(ir: &mut Ir, op: Op) -> Result<()> {
    ir.replace(op, &[op.operands(ir)[0]])
}

/// The ops of kind `V` in `root`, in the order of the text.
pub(crate) fn all<V: OpView>(ir: &Ir, root: Op) -> Vec<V> {
    if ir.may_contain(V::def()) { root.walk(ir).filter_map(|op| op.cast(ir)).collect() } else { Vec::new() }
}

/// Removes attributes from all ops in `root`, and from the arguments and results of its functions.
pub(crate) fn remove_everywhere(ir: &mut Ir, root: Op, names: &[&str]) -> Result<()> {
    let without = |ir: &Ir, dict: Dict| names.iter().fold(dict, |dict, name| dict.with(ir, name, None));
    let mut known = hashbrown::HashMap::new();
    for op in root.walk(ir).collect::<Vec<_>>() {
        let old = op.discardable_attrs(ir);
        let new = *known.entry(old).or_insert_with(|| without(ir, old));
        if new != old {
            ir.set_discardable_attrs(op, new);
        }
        for list in
            if op.has(ir, Traits::FUNCTION) { vec![List::Arguments(op), List::FunctionResults(op)] } else { vec![] }
        {
            list.edit_dicts(ir, |ir, _, dict| Ok(without(ir, dict)))?;
        }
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
