//! Ops, from StableHLO to VHLO.

use hashbrown::HashMap;
use smallvec::SmallVec;
use smalti_ir::def::{Arity, Form, OpDef};
use smalti_ir::{Attr, AttrKind, Ir, Op, Result, SideTable, Type, Value, error};
use smalti_stablehlo::stablehlo;
use smalti_std::func;

use super::defaults::{Absent, is_default, is_typed_call};
use super::{
    Fields, Freezer, base_name, casts, defined_values, from_vhlo, is_vhlo, map_discardable, part_names, recast,
};
use crate::{Version, vhlo};

/// Rewrites the StableHLO, function and VHLO ops in `root`, which must be valid, as ops of version `target` of VHLO.
/// Where they meet ops of other dialects, a cast keeps the types of those as they were.
///
/// An error leaves `root` partly rewritten.
pub fn to_vhlo(ir: &mut Ir, root: impl Into<Op>, target: Version) -> Result<()> {
    let cx = ir.context().clone();
    let root = root.into();
    target.check_supported()?;
    if root.walk(ir).any(|op| is_vhlo(op.def(ir))) {
        from_vhlo(ir, root)?;
    }
    let ops: Vec<Op> = root.walk(ir).collect();
    let mut freezer = Freezer::new(&cx, target);
    let mut lineages = HashMap::new();
    let mut new_types: Vec<(Value, Type)> = Vec::with_capacity(ops.len());
    for &op in &ops {
        let def = op.def(ir);
        if def.dialect == &stablehlo::DIALECT || def.dialect == &func::DIALECT {
            let lineage = lineages.entry(def).or_insert_with(|| lineage(def));
            freeze(ir, op, lineage, &mut freezer, &mut new_types).map_err(|error| op.blame(ir, error))?;
        }
    }
    let mut old_types = SideTable::new(None);
    for (value, ty) in new_types {
        old_types[value] = Some(value.ty(ir));
        ir.set_type(value, ty);
    }
    casts::insert(ir, &ops, &old_types, &mut freezer)
}

/// Each VHLO op that stands for `def`, after the version that brought it, the oldest first.
fn lineage(def: &OpDef) -> Vec<(Version, &'static OpDef)> {
    let has_counterpart = def.dialect != &func::DIALECT || matches!(base_name(def), "func" | "call" | "return");
    let namesakes = vhlo::DIALECT.ops.iter().filter(|frozen| has_counterpart && base_name(frozen) == base_name(def));
    namesakes.map(|frozen| (Version::since(frozen.note("since")), frozen)).collect()
}

/// Leaves types as they are, since later ops are checked against them, and adds their replacements to `new_types`.
fn freeze(
    ir: &mut Ir,
    op: Op,
    lineage: &[(Version, &'static OpDef)],
    freezer: &mut Freezer<'_>,
    new_types: &mut Vec<(Value, Type)>,
) -> Result<()> {
    let fields = take_apart(ir, op);
    let target = freezer.target;
    let def = choose_version(ir, op, &fields, lineage, target)?;
    check_later_uses(ir, op, def, &fields, target)?;
    let properties = def.attrs.iter().map(|slot| {
        let value = match fields.get(slot.name) {
            Some(value) => value,
            None => Absent::of(slot.name)
                .ok_or_else(|| error!("needs '{}' to be portable", slot.name))?
                .value(ir, &fields)?,
        };
        match slot.name {
            "api_version" => vhlo::ApiVersionAttr::def().make_attr(ir, &mut [Some(value)]).map(Some),
            _ => freezer.attr(value).map(Some),
        }
    });
    let properties: SmallVec<[_; 16]> = properties.collect::<Result<_>>()?;
    let discardable = map_discardable(ir, op, |attr| freezer.attr(attr))?;
    for value in defined_values(ir, op) {
        new_types.push((value, freezer.ty(value.ty(ir))?));
    }
    recast(ir, op, def, &properties, discardable);
    Ok(())
}

fn take_apart(ir: &Ir, op: Op) -> Fields {
    let mut fields = Fields::default();
    for (slot, value) in
        op.def(ir).attrs.iter().zip(op.properties(ir)).filter_map(|(slot, &value)| Some((slot, value?)))
    {
        match (part_names(slot), value.kind(ir)) {
            (Some(names), AttrKind::Dialect { params, .. }) => {
                fields.0.extend(names.zip(params).filter_map(|(name, &param)| Some((name, param?))));
            }
            _ => fields.0.push((slot.name, if slot.rule.form == Form::Unit { Attr::TRUE } else { value })),
        }
    }
    fields
}

/// The op that `target` has, if it can say all that `op` does.
fn choose_version(
    ir: &Ir,
    op: Op,
    fields: &Fields,
    lineage: &[(Version, &'static OpDef)],
    target: Version,
) -> Result<&'static OpDef> {
    let &(first, _) =
        lineage.first().ok_or_else(|| error!("has no portable form, in StableHLO {target} or any other version"))?;
    target.require(first, "this op")?;
    let (known, later) = lineage.split_at(lineage.partition_point(|&(since, _)| since <= target));
    let def = known[known.len() - 1].1;
    for &(since, newer) in later {
        for &(name, value) in
            fields.0.iter().filter(|field| def.slot(field.0).is_none() && newer.slot(field.0).is_some())
        {
            if !is_default(ir, name, value) {
                target.require(since, format_args!("'{name}'"))?;
            }
        }
        let takes_any_number = def.operands.iter().any(|group| group.arity == Arity::Many);
        if !takes_any_number && op.operands(ir).len() != def.operands.len() {
            target.require(since, format_args!("taking {} operands", op.operands(ir).len()))?;
        }
        if def.regions.is_empty() && !op.regions(ir).is_empty() {
            target.require(since, "having regions")?;
        }
    }
    Ok(def)
}

/// Refuses what an op has always been able to hold, but older versions do not accept.
fn check_later_uses(ir: &Ir, op: Op, def: &OpDef, fields: &Fields, target: Version) -> Result<()> {
    let mut pairs = op.operand_types(ir).zip(op.result_types(ir));
    if def.is_in("Promoting") && pairs.any(|(operand, result)| operand.element(ir) != result.element(ir)) {
        target.require(Version::new(0, 17, 0), "a result that is wider than its operand")?;
    }
    if def.is_in("CustomCall") {
        let has_dict = fields.get("backend_config").is_some_and(|config| config.as_dict(ir).is_some());
        if has_dict || is_typed_call(ir, fields) {
            target.require(Version::new(1, 3, 0), "a typed custom call")?;
        }
        if op.operand_types(ir).any(|ty| stablehlo::FutureType::cast(ir, ty).is_some()) {
            target.require(Version::new(1, 17, 0), "passing a future")?;
        }
    }
    Ok(())
}
