//! Converting between StableHLO and any version of VHLO: "freezing" and "thawing".
//!
//! A VHLO op has the attributes of its StableHLO op by the same names, with structures taken apart and defaults
//! spelled out. A newer version of an op only adds attributes, operands or regions. So one rule, with a table of
//! defaults, covers every op in every version, and no step from one version to the next is needed.

mod casts;
mod defaults;
mod freeze_op;
mod freezer;
mod thaw_op;
mod thawer;

pub use freeze_op::to_vhlo;
pub(crate) use freezer::Freezer;
use smallvec::SmallVec;
use smalti_ir::def::{AttrSlot, Form, OpDef};
use smalti_ir::{Attr, Dict, Ir, NamedAttr, Op, Result, Type, Value};
pub use thaw_op::from_vhlo;
pub(crate) use thawer::Thawer;

use crate::vhlo;

/// The attributes of an op under VHLO's names, but with the values of StableHLO.
#[derive(Default)]
struct Fields(SmallVec<[(&'static str, Attr); 16]>);

impl Fields {
    fn get(&self, name: &str) -> Option<Attr> {
        self.0.iter().find(|field| field.0 == name).map(|field| field.1)
    }
}

/// If VHLO takes this attribute of StableHLO apart, the name of each part.
fn part_names(slot: &AttrSlot) -> Option<impl Iterator<Item = &'static str>> {
    const TAKEN_APART: [&str; 6] = ["channel_handle", "conv", "dot", "dot_algorithm", "gather", "scatter"];
    let Form::Attr(def) = slot.rule.form else { return None };
    TAKEN_APART.contains(&def.mnemonic).then(|| {
        def.params.iter().map(|param| match param.name {
            "handle" => "channel_id",
            "type" => "channel_type",
            name => name,
        })
    })
}

fn is_vhlo(def: &OpDef) -> bool {
    def.dialect == &vhlo::DIALECT
}

/// `add` for `vhlo.add_v1` and for `stablehlo.add`.
fn base_name(def: &OpDef) -> &'static str {
    let name = def.name.split_once('.').map_or(def.name, |parts| parts.1);
    if is_vhlo(def) { name.rsplit_once("_v").map_or(name, |parts| parts.0) } else { name }
}

/// Makes `op` one of the kind `def`, in place.
fn recast(ir: &mut Ir, op: Op, def: &'static OpDef, properties: &[Option<Attr>], discardable: Dict) {
    for slot in 0..op.properties(ir).len() {
        ir.set_property(op, slot, None);
    }
    ir.set_discardable_attrs(op, discardable);
    ir.rename_op(op, def);
    for (slot, &value) in properties.iter().enumerate().filter(|(_, value)| value.is_some()) {
        ir.set_property(op, slot, value);
    }
}

/// The discardable attributes of `op`, with each value converted.
fn map_discardable(ir: &Ir, op: Op, mut convert: impl FnMut(Attr) -> Result<Attr>) -> Result<Dict> {
    let entries = op.discardable_attrs(ir).entries(ir).iter();
    let entries = entries.map(|entry| Ok(NamedAttr { value: convert(entry.value)?, ..*entry }));
    Ok(ir.dict(&entries.collect::<Result<SmallVec<[_; 4]>>>()?))
}

/// The results of `op`, and the arguments of its blocks.
fn defined_values(ir: &Ir, op: Op) -> SmallVec<[Value; 4]> {
    let blocks = op.regions(ir).iter().flat_map(|region| region.blocks(ir));
    op.results(ir).iter().chain(blocks.flat_map(|block| block.arguments(ir))).copied().collect()
}

fn map_types(items: &[Type], convert: impl FnMut(Type) -> Result<Type>) -> Result<smalti_ir::Types> {
    items.iter().copied().map(convert).collect()
}
