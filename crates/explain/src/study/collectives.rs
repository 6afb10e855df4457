//! The collectives of a run: those that Shardy inserted, and those that the user wrote.

use std::cmp::Reverse;

use smalti_ir::{Ir, Op, Value};
use smalti_shardy::{self as sdy, AxisRefAttr, MeshAttr, OpKind as Sdy, TensorShardingAttr};
use smalti_stablehlo::stablehlo::{OpKind as Hlo, ReplicaGroupMeshAxesAttr};

use super::run::{Run, Step};
use super::{group, short_name, signature, source};
use crate::{Collective, bytes};

/// Whether `op` is an sdy collective that moves data.
fn is_inserted(ir: &Ir, op: Op) -> bool {
    is_reshuffle(ir, op) || matches!(Sdy::of(ir, op), Some(Sdy::AllReduce | Sdy::ReduceScatter))
}

/// Whether `op` moves data only because a tensor changes its sharding.
pub fn is_reshuffle(ir: &Ir, op: Op) -> bool {
    matches!(Sdy::of(ir, op), Some(Sdy::AllGather | Sdy::AllToAll | Sdy::CollectivePermute))
}

/// Whether `op` is an sdy collective, be it only a slice.
pub fn is_collective(ir: &Ir, op: Op) -> bool {
    is_inserted(ir, op) || op.is::<sdy::AllSliceOp>(ir)
}

pub fn before_collectives(ir: &Ir, mut value: Value) -> Value {
    while let Some(op) = value.defining_op(ir).filter(|&op| is_collective(ir, op)) {
        value = op.operands(ir)[0];
    }
    value
}

fn is_manual(ir: &Ir, op: Op) -> bool {
    use Hlo::{AllGather, AllReduce, AllToAll, CollectiveBroadcast, CollectivePermute, ReduceScatter};
    let moves = |kind| {
        matches!(kind, AllGather | AllReduce | AllToAll | CollectiveBroadcast | CollectivePermute | ReduceScatter)
    };
    Hlo::of(ir, op).is_some_and(moves)
}

/// Each device's share of `value`, which is used in or at `op`.
fn local_bytes(ir: &Ir, op: Op, value: Value) -> u64 {
    let local = sdy::local_type(ir, op, value.ty(ir), sdy::sharding_of(ir, value));
    local.ok().and_then(|ty| bytes::size_of(ir, ty)).unwrap_or(0)
}

pub fn moved_bytes(ir: &Ir, op: Op) -> u64 {
    let side = |values: &[Value]| bytes::sum(values.iter().map(|&value| local_bytes(ir, op, value)));
    side(op.operands(ir)).max(side(op.results(ir)))
}

pub fn list(ir: &Ir, run: &Run) -> Vec<Collective> {
    let keyed = run.steps.iter().filter_map(|&step| {
        let collective = describe(ir, run, step).filter(|it| it.count > 0)?;
        Some((Collective { count: 0, ..collective.clone() }, collective))
    });
    let merged = group(keyed).into_iter().map(|alike| {
        let count = bytes::sum(alike.iter().map(|it| it.count));
        (alike[0].location.clone(), Collective { count, ..alike[0].clone() })
    });
    let mut lines = group(merged);
    lines.iter_mut().for_each(|line| line.sort_by_key(|it| Reverse(it.total())));
    lines.sort_by_key(|line| Reverse(bytes::sum(line.iter().map(Collective::total))));
    lines.concat()
}

fn describe(ir: &Ir, run: &Run, step: Step) -> Option<Collective> {
    let (op, scope) = (step.op, run.scopes[step.scope]);
    let manual = is_manual(ir, op);
    let input = *op.operands(ir).first().filter(|_| manual || is_inserted(ir, op))?;
    let axes = if manual { manual_axes(ir, op, scope.manual) } else { inserted_axes(ir, op, input) };
    let source = before_collectives(ir, input);
    let is_at_argument = source.defining_op(ir).is_none() && source.loc(ir) == op.loc(ir);
    Some(Collective {
        kind: short_name(op.name(ir)).to_owned(),
        axes: axes.unwrap_or_default(),
        bytes: moved_bytes(ir, op),
        count: scope.count,
        count_is_exact: scope.is_exact,
        location: run.line(ir, step),
        manual,
        op: source::primitive(ir, op.loc(ir)).filter(|_| !is_at_argument).map(str::to_owned),
        backward: run.locs(ir, step).any(|loc| source::is_backward(ir, loc)),
        shape: signature::shape_text(ir, input.ty(ir)),
    })
}

fn axis_names(ir: &Ir, mesh: MeshAttr, is_used: impl Fn(usize, &str) -> bool) -> Vec<String> {
    let names = mesh.axes(ir).iter().map(|axis| axis.name(ir).as_str(ir)).enumerate();
    names.filter(|&(index, name)| is_used(index, name)).map(|(_, name)| name.to_owned()).collect()
}

/// The axes of either sharding that do not keep their place in the other.
pub fn moved_axes(ir: &Ir, shardings: [Option<TensorShardingAttr>; 2]) -> Vec<AxisRefAttr> {
    let [from, to] = shardings.map(|sharding| {
        let dims = sharding.iter().flat_map(|sharding| sharding.dim_shardings(ir));
        dims.map(|dim| dim.axes(ir).iter().collect()).collect::<Vec<Vec<_>>>()
    });
    let moved = (0..from.len().max(to.len())).flat_map(|dim| {
        let [from, to] = [&from, &to].map(|dims| dims.get(dim).map_or(&[][..], Vec::as_slice));
        let kept = from.iter().zip(to).take_while(|(from, to)| from == to).count();
        from[kept..].iter().chain(&to[kept..]).copied()
    });
    moved.collect()
}

fn inserted_axes(ir: &Ir, op: Op, input: Value) -> Option<Vec<String>> {
    let output = sdy::sharding_of(ir, op.results(ir)[0])?;
    let axes = match op.cast::<sdy::AllReduceOp>(ir) {
        Some(sum) => sum.reduction_axes(ir).axes(ir).iter().collect(),
        None => moved_axes(ir, [sdy::sharding_of(ir, input), Some(output)]),
    };
    let is_used = |_, name: &str| axes.iter().any(|axis| axis.name(ir).as_str(ir) == name);
    Some(axis_names(ir, sdy::mesh_of(ir, op, output)?, is_used))
}

fn manual_axes(ir: &Ir, op: Op, computation: Option<Op>) -> Option<Vec<String>> {
    let computation = computation?.cast::<sdy::ManualComputationOp>(ir)?;
    let mut specs =
        [computation.in_shardings(ir), computation.out_shardings(ir)].into_iter().flat_map(|it| it.shardings(ir));
    let mesh = sdy::mesh_of(ir, op, specs.next()?)?;
    let groups = op.attr(ir, "replica_groups").or_else(|| op.attr(ir, "source_target_pairs"))?;
    if let Some(groups) = ReplicaGroupMeshAxesAttr::cast(ir, groups) {
        let listed = groups.axes(ir);
        let is_named = |axis: smalti_ir::Attr, name: &str| {
            smalti_stablehlo::stablehlo::AxisRefAttr::cast(ir, axis)
                .is_some_and(|axis| axis.name(ir).as_str(ir) == name)
        };
        return Some(axis_names(ir, mesh, |_, name| listed.iter().any(|&axis| is_named(axis, name))));
    }
    let width = usize::try_from(*groups.ty(ir)?.shape(ir)?.last()?).ok().filter(|&width| width > 0)?;
    let ids: Vec<i64> = groups.as_dense(ir).filter(|dense| !dense.is_splat())?.ints()?.collect();
    let sizes: Vec<i64> = mesh.axes(ir).iter().map(|axis| axis.size(ir)).collect();
    let differs = |index: usize, _: &str| {
        let place = |id: i64| id / sizes[index + 1..].iter().product::<i64>() % sizes[index];
        ids.chunks(width).any(|group| group.iter().any(|&id| id >= 0 && place(id) != place(group[0])))
    };
    Some(axis_names(ir, mesh, differs))
}
