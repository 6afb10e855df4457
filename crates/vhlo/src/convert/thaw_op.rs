//! Ops, from any version of VHLO to StableHLO.

use hashbrown::HashMap;
use smalti_bytecode::Params;
use smalti_ir::def::{AttrSlot, Form, OpDef};
use smalti_ir::{Attr, Context, Ir, Op, OpView, Result, error};
use smalti_stablehlo::stablehlo;
use smalti_std::func;

use super::defaults::{Absent, is_default};
use super::thawer::reshape;
use super::{Fields, Thawer, base_name, casts, defined_values, is_vhlo, map_discardable, part_names, recast};

/// Rewrites the VHLO ops in `root`, of whatever version, as StableHLO and function ops, and removes the casts
/// between them and ops of other dialects. The result is not verified.
///
/// An error leaves `root` partly rewritten.
pub fn from_vhlo(ir: &mut Ir, root: impl Into<Op>) -> Result<()> {
    let cx = ir.context().clone();
    let root = root.into();
    let ops: Vec<Op> = root.walk(ir).collect();
    let mut thawer = Thawer::new(&cx);
    let mut counterparts = HashMap::new();
    for &op in &ops {
        let def = op.def(ir);
        let counterpart = is_vhlo(def).then(|| *counterparts.entry(def).or_insert_with(|| counterpart(def)));
        thaw(ir, op, counterpart, &mut thawer).map_err(|error| op.blame(ir, error))?;
    }
    casts::remove(ir, &ops)
}

fn counterpart(def: &OpDef) -> &'static OpDef {
    match base_name(def) {
        "func" => func::FuncOp::def(),
        "call" => func::CallOp::def(),
        name => {
            stablehlo::DIALECT.op(&format!("stablehlo.{name}")).expect("every other VHLO op has a StableHLO namesake")
        }
    }
}

fn thaw(ir: &mut Ir, op: Op, counterpart: Option<&'static OpDef>, thawer: &mut Thawer<'_>) -> Result<()> {
    for value in defined_values(ir, op) {
        ir.set_type(value, thawer.ty(value.ty(ir))?);
    }
    let Some(mut def) = counterpart else { return Ok(()) };
    if def == stablehlo::ReturnOp::def() && op.parent_op(ir).is_some_and(|parent| parent.is::<func::FuncOp>(ir)) {
        def = func::ReturnOp::def();
    }
    let mut fields = Fields::default();
    for (slot, value) in op.def(ir).attrs.iter().zip(op.properties(ir)) {
        let value = value.ok_or_else(|| error!("'{}' is missing", slot.name))?;
        fields.0.push((slot.name, thawer.attr(value)?));
    }
    let properties: Params = def.attrs.iter().map(|slot| property(ir, slot, &fields)).collect::<Result<_>>()?;
    let discardable = map_discardable(ir, op, |attr| thawer.attr(attr))?;
    recast(ir, op, def, &properties, discardable);
    Ok(())
}

/// The value for a slot of the StableHLO op; none where that says the same.
fn property(cx: &Context, slot: &AttrSlot, fields: &Fields) -> Result<Option<Attr>> {
    let says_nothing = |name| fields.get(name).is_none_or(|value| is_default(cx, name, value));
    let is_needless = match slot.name {
        _ if !slot.optional && slot.default.is_none() => false,
        // StableHLO wants both layouts or neither.
        "operand_layouts" | "result_layouts" => says_nothing("operand_layouts") && says_nothing("result_layouts"),
        name => part_names(slot).map_or_else(|| says_nothing(name), |mut names| names.all(says_nothing)),
    };
    if is_needless {
        return Ok(None);
    }
    let (Some(names), Form::Attr(def)) = (part_names(slot), slot.rule.form) else {
        return fields.get(slot.name).map(|value| reshape(cx, value, slot.rule.form)).transpose();
    };
    let parts = names.zip(def.params).map(|(name, part)| match fields.get(name) {
        Some(value) => reshape(cx, value, part.rule.form).map(Some),
        None => Absent::of(name).map(|absent| absent.value(cx, fields)).transpose(),
    });
    def.make_attr(cx, &mut parts.collect::<Result<Params>>()?).map(Some)
}
