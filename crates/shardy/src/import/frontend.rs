//! HLO has no place for sdy's attributes, so XLA carries them through it as text in `mhlo.frontend_attributes`.

use smalti_ir::{Attr, Dict, Ir, Op, OpState, Place, Result, Traits, error, symbols};
use smalti_stablehlo::stablehlo::OpKind as Hlo;
use smalti_std::func::ReturnOp;

use crate::dialect::{MeshAttr, MeshOp, ShardingPerValueAttr};
use crate::rules::{RULE, custom_call_target};
use crate::shardings::{SHARDING, ShardingList};
use crate::{edit, set_result_sharding};

pub(super) const FRONTEND: &str = "mhlo.frontend_attributes";

/// Takes the attribute that is written out under `key` from the frontend attributes in `attrs`.
pub(super) fn take(ir: &Ir, attrs: &mut Dict, key: &str) -> Result<Option<Attr>> {
    let Some(frontend) = attrs.get(ir, FRONTEND).and_then(|attr| attr.as_dict(ir)) else { return Ok(None) };
    let Some(text) = frontend.get(ir, key).and_then(|attr| attr.as_name(ir)) else { return Ok(None) };
    *attrs =
        attrs.with(ir, FRONTEND, Some(frontend.with(ir, key, None)).filter(|rest| !rest.is_empty()).map(Attr::from));
    ir.parse_attr(text.bytes(ir)).map(Some).map_err(|error| error!("{key} is not an attribute: {}", error.message()))
}

/// Replaces the older annotation by the sharding in the frontend attributes, or just removes both.
fn restore(ir: &Ir, mut attrs: Dict, keeps_sharding: bool) -> Result<Dict> {
    let sharding = take(ir, &mut attrs, "xla.sdy.sharding")?;
    let rule = take(ir, &mut attrs, "xla.sdy.sharding_rule")?;
    if keeps_sharding && sharding.is_some() {
        attrs = attrs.with(ir, SHARDING, sharding);
    }
    if rule.is_some() {
        attrs = attrs.with(ir, RULE, rule);
    }
    Ok(attrs.with(ir, "mhlo.sharding", None))
}

pub(crate) fn restore_from_frontend_attrs(ir: &mut Ir, module: Op) -> Result<()> {
    let mut attrs = module.discardable_attrs(ir);
    let meshes = take(ir, &mut attrs, "xla.sdy.meshes").map_err(|error| module.blame(ir, error))?;
    ir.set_discardable_attrs(module, attrs);
    let mut table = symbols::SymbolTable::new(ir, module);
    let first = module.children(ir).next().map(Place::Before);
    for entry in meshes.and_then(|meshes| meshes.as_dict(ir)).unwrap_or_default().entries(ir).to_vec() {
        let mesh =
            MeshAttr::cast(ir, entry.value).ok_or_else(|| module.error(ir, "xla.sdy.meshes must hold meshes"))?;
        let mut state = OpState::of::<MeshOp>(module.loc(ir));
        state.set_attr(ir, "sym_name", entry.name);
        state.set_attr(ir, "mesh", mesh);
        let op = ir.create_op(state)?;
        table.insert(ir, op, first)?;
    }
    for op in module.walk(ir).skip(1).collect::<Vec<_>>() {
        restore_op(ir, op).map_err(|error| op.blame(ir, error))?;
    }
    Ok(())
}

fn restore_op(ir: &mut Ir, op: Op) -> Result<()> {
    if op.has(ir, Traits::FUNCTION) {
        for list in ShardingList::signature(op) {
            list.edit_dicts(ir, |ir, _, attrs| restore(ir, attrs, true))?;
        }
        return Ok(());
    }
    // On other ops, XLA's own passes may have left the text stale.
    let target = custom_call_target(ir, op).unwrap_or_default().trim_start_matches("local_");
    let keeps_sharding = matches!(Hlo::of(ir, op), Some(Hlo::Send | Hlo::Recv | Hlo::AfterAll))
        || target == "Sharding"
        || target.starts_with("xla.sdy.")
        || (target.starts_with("xla_") && target.contains("python"));
    let marks_result =
        target == "xla.sdy.FuncResultSharding" && op.operands(ir).len() == 1 && op.results(ir).len() == 1;
    let attrs = restore(ir, op.discardable_attrs(ir), keeps_sharding)?;
    if !marks_result {
        ir.set_discardable_attrs(op, attrs);
        return Ok(());
    }
    let sharding = attrs.get(ir, SHARDING).and_then(|list| ShardingPerValueAttr::cast(ir, list)?.shardings(ir).get(0));
    let returns: Vec<_> = op.results(ir)[0].uses(ir).filter(|source| source.op.is::<ReturnOp>(ir)).collect();
    for source in returns {
        if let Some((function, sharding)) = source.op.parent_op(ir).zip(sharding) {
            set_result_sharding(ir, function, source.index, sharding)?;
        }
    }
    edit::bypass(ir, op)
}
