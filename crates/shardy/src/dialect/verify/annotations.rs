//! Checks shardings and rules against the values that they describe.

use smalti_ir::{Attr, Function, Ir, NamedAttr, Op, Result, Type, Value, Verifier, bail, ensure, error};

use crate::dialect::{
    EdgeNodeType, EdgeValueRefAttr, FuncDataFlowEdgeOp, MeshAttr, MeshOp, OpShardingRuleAttr, PropagationEdgesAttr,
    ShardingPerValueAttr, TensorShardingAttr,
};
use crate::model::{MeshRef, Rule, TensorSharding};
use crate::propagation::debug::{ARGUMENT_EDGES, EDGES, RESULT_EDGES};
use crate::rules::RULE;
use crate::shardings::{SHARDING, mesh_ref, sharding_of};

pub fn op_attr(v: &Verifier<'_>, op: Op, attr: NamedAttr) -> Result<()> {
    let name = attr.name.as_str(v);
    let value = attr.value;
    let not_a = |kind: &str| error!("'{name}' must be {kind}");
    match name {
        SHARDING => {
            let shardings = ShardingPerValueAttr::cast(v, value).ok_or_else(|| not_a("a #sdy.sharding_per_value"))?;
            check_shardings(v, op, shardings, op.results(v), "result")
        }
        RULE => check_rule(v, op, OpShardingRuleAttr::cast(v, value).ok_or_else(|| not_a("a #sdy.op_sharding_rule"))?),
        EDGES => {
            check_edges(v, op, PropagationEdgesAttr::cast(v, value).ok_or_else(|| not_a("a #sdy.propagation_edges"))?)
        }
        ARGUMENT_EDGES | RESULT_EDGES => {
            let all_edges = |items: &&[Attr]| items.iter().all(|&item| PropagationEdgesAttr::cast(v, item).is_some());
            value.as_array(v).filter(all_edges).map(drop).ok_or_else(|| not_a("an array of #sdy.propagation_edges"))
        }
        _ => Ok(()),
    }
}

pub fn argument_attr(v: &Verifier<'_>, op: Op, index: usize, attr: NamedAttr) -> Result<()> {
    let ty = Function::of(v, op).and_then(|function| function.inputs(v).get(index).copied());
    signature_attr(v, op, attr, ty).map_err(|error| error.about(format_args!("argument {index}")))
}

pub fn result_attr(v: &Verifier<'_>, op: Op, index: usize, attr: NamedAttr) -> Result<()> {
    let ty = Function::of(v, op).and_then(|function| function.outputs(v).get(index).copied());
    signature_attr(v, op, attr, ty).map_err(|error| error.about(format_args!("result {index}")))
}

fn signature_attr(v: &Verifier<'_>, op: Op, attr: NamedAttr, ty: Option<Type>) -> Result<()> {
    match TensorShardingAttr::cast(v, attr.value) {
        _ if attr.name.as_str(v) != SHARDING || ty.is_none() => Ok(()),
        Some(sharding) => check_sharding(v, op, sharding, ty),
        None => bail!("'{SHARDING}' must be a #sdy.sharding"),
    }
}

/// An op without results may still have one sharding, to say where it runs.
pub fn check_shardings(
    v: &Verifier<'_>,
    op: Op,
    list: ShardingPerValueAttr,
    values: &[Value],
    what: &str,
) -> Result<()> {
    let shardings = list.shardings(v);
    if values.is_empty()
        && shardings.len() == 1
        && let Some(only) = shardings.get(0)
    {
        return check_sharding(v, op, only, None);
    }
    ensure!(shardings.len() == values.len(), "there are {} shardings for {} {what}s", shardings.len(), values.len());
    for (index, (sharding, value)) in shardings.iter().zip(values).enumerate() {
        check_sharding(v, op, sharding, Some(value.ty(v)))
            .map_err(|error| error.about(format_args!("{what} {index}")))?;
    }
    Ok(())
}

pub fn check_sharding(v: &Verifier<'_>, op: Op, sharding: TensorShardingAttr, ty: Option<Type>) -> Result<()> {
    // The verdict is the same for all ops of a block.
    let scope = op.parent_block(v).map_or(usize::MAX, |block| block.index());
    if !v.first_time([Attr::from(sharding).index(), ty.map_or(0, Type::index), scope]) {
        return Ok(());
    }
    let reference = sharding.mesh_or_ref(v);
    let named = |name| v.lookup(op, name).filter(|symbol| symbol.is::<MeshOp>(v))?.attr(v, "mesh");
    let mesh = sharding.mesh_name(v).map_or(Some(reference), named).and_then(|mesh| MeshAttr::cast(v, mesh));
    let mesh = MeshRef { reference, attr: mesh.ok_or_else(|| error!("there is no mesh {}", reference.display(v)))? };

    let described = if mesh.attr.single_device_id(v).is_some() { None } else { shaped_type(v, ty)? };
    let Some(ty) = described else {
        let blank = sharding.rank(v) == 0 && sharding.axis_refs(v).next().is_none();
        ensure!(
            blank,
            "on a single device, or for something without a shape, a sharding has no dimensions and no axes"
        );
        return Ok(());
    };
    let rank = ty.rank(v).ok_or_else(|| error!("a sharding needs a known rank, which {} lacks", ty.display(v)))?;
    ensure!(
        sharding.rank(v) == rank,
        "the sharding has {} dimensions, but {} has {rank}",
        sharding.rank(v),
        ty.display(v)
    );
    TensorSharding::decode(v, sharding, mesh)?.check(v)?;
    super::computations::check_free(v, op, sharding.axis_refs(v))
}

/// The type that a sharding describes: a tuple stands for its only member.
fn shaped_type(ir: &Ir, ty: Option<Type>) -> Result<Option<Type>> {
    let ty = match ty.map(|ty| (ty, ty.as_tuple(ir))) {
        Some((_, Some(&[member]))) => Some(member),
        Some((tuple, Some(_))) => bail!("only a tuple of one member can have a sharding, not {}", tuple.display(ir)),
        _ => ty,
    };
    Ok(ty.filter(|ty| ty.is_shaped(ir)))
}

fn check_rule(v: &Verifier<'_>, op: Op, rule: OpShardingRuleAttr) -> Result<()> {
    let sides =
        [("operand", rule.operand_mappings(v), op.operands(v)), ("result", rule.result_mappings(v), op.results(v))];
    for (what, mappings, values) in sides {
        ensure!(
            mappings.len() == values.len(),
            "the rule maps {} {what}s, but there are {}",
            mappings.len(),
            values.len()
        );
        for (index, (mapping, ty)) in mappings.iter().zip(v.types_of(values)).enumerate() {
            ensure!(ty.has_static_shape(v), "{what} {index}: a rule needs a static shape, not {}", ty.display(v));
            let rank = mapping.dim_mappings(v).len();
            ensure!(ty.rank(v) == Some(rank), "{what} {index}: the rule maps {rank} dimensions of {}", ty.display(v));
        }
    }
    if v.first_time([Attr::from(rule).index(), 0, 0]) { Rule::decode(v, rule).map(drop) } else { Ok(()) }
}

fn check_edges(ir: &Ir, op: Op, edges: PropagationEdgesAttr) -> Result<()> {
    let copies = || edges.steps(ir).iter().flat_map(|step| step.axis_entries(ir));
    let ends = || copies().flat_map(|copy| copy.targets(ir).iter().chain([copy.source(ir)]));
    let value = |end: EdgeValueRefAttr| {
        let values = if end.side(ir) == EdgeNodeType::Operand { op.operands(ir) } else { op.results(ir) };
        values.get(usize::try_from(end.index(ir)).ok()?).copied()
    };
    let shardings = ends().filter_map(|end| sharding_of(ir, value(end)?));
    let meshes = shardings.map(|sharding| mesh_ref(ir, op, sharding)).collect::<Result<Vec<_>>>()?;
    ensure!(!meshes.is_empty(), "none of the tensors in '{EDGES}' has a sharding");
    let mesh = MeshRef::common(ir, meshes).ok_or_else(|| error!("the tensors in '{EDGES}' lie on different meshes"))?;
    for name in copies().map(|copy| copy.axis(ir).name(ir).as_str(ir)) {
        ensure!(
            mesh.attr.axis_size(ir, name).is_some(),
            "'{EDGES}' names axis \"{name}\", which the mesh does not have"
        );
    }
    // The operands of a function's edge are at its calls.
    match ends().find(|&end| value(end).is_none() && !op.is::<FuncDataFlowEdgeOp>(ir)) {
        Some(end) => bail!("'{EDGES}' names {} {}, which does not exist", end.side(ir).keyword(), end.index(ir)),
        None => Ok(()),
    }
}
