//! What makes each attribute valid by itself.

use hashbrown::HashSet;
use smalti_ir::{Attr, Context, Result, Type, ensure};

use super::{
    AxisRefAttr, DimensionShardingAttr, ManualAxesAttr, MeshAttr, MeshAxisAttr, OpShardingRuleAttr,
    PropagationEdgesAttr, Reduction, SubAxisInfoAttr, TensorShardingAttr,
};
use crate::model::{MeshRef, Rule, TensorSharding};

/// Axes are compared in pairs, in a mesh and in a sharding.
const MAX_AXES: usize = 1024;

pub(super) fn verify_mesh_axis(cx: &Context, axis: MeshAxisAttr) -> Result<()> {
    ensure!(axis.size(cx) >= 1, "the size of a mesh axis must be positive, not {}", axis.size(cx));
    Ok(())
}

/// A mesh whose devices are in their natural order lists none.
pub(super) fn drop_natural_order(cx: &Context, params: &mut [Option<Attr>]) {
    let [Some(axes), Some(ids)] = params else { return };
    let axes = axes.as_array(cx).unwrap_or_default().iter().filter_map(|&axis| MeshAxisAttr::cast(cx, axis));
    let unordered = MeshAttr::new_unchecked(cx, &axes.collect::<Vec<_>>(), &[]);
    if ids.as_int_array(cx, Type::I64).is_some_and(|ids| unordered.is_natural_order(cx, ids)) {
        *ids = cx.int_array(Type::I64, &[]);
    }
}

pub(super) fn verify_mesh(cx: &Context, mesh: MeshAttr) -> Result<()> {
    ensure!(mesh.axes(cx).len() <= MAX_AXES, "a mesh has at most {MAX_AXES} axes");
    let exact_count = mesh.axes(cx).iter().try_fold(1i64, |count, axis| count.checked_mul(axis.size(cx)));
    ensure!(exact_count.is_some(), "the number of devices in this mesh overflows");
    let mut names = HashSet::new();
    for axis in mesh.axes(cx) {
        ensure!(names.insert(axis.name(cx)), "the mesh has two axes named \"{}\"", axis.name(cx).as_str(cx));
    }
    let ids = mesh.device_ids(cx);
    ensure!(ids.iter().all(|&id| id >= 0), "a device id cannot be negative");
    if names.is_empty() || ids.is_empty() {
        ensure!(ids.len() <= 1, "a mesh without axes has at most one device, not {}", ids.len());
        return Ok(());
    }
    let count = mesh.device_count(cx);
    ensure!(ids.len() as i64 == count, "the axes span {count} devices, but there are {} device ids", ids.len());
    let distinct: HashSet<i64> = ids.iter().copied().filter(|&id| id < count).collect();
    ensure!(distinct.len() == ids.len(), "the device ids must be 0 to {} in some order", count - 1);
    ensure!(!ids.is_sorted(), "device ids in their natural order must be left out");
    Ok(())
}

pub(super) fn validate_sub_axis(cx: &Context, part: SubAxisInfoAttr) -> Result<()> {
    let pre_size = part.pre_size(cx);
    let size = part.size(cx);
    ensure!(pre_size >= 1, "the pre-size of a sub-axis must be positive, not {pre_size}");
    ensure!(size > 1, "the size of a sub-axis must be more than 1, not {size}");
    ensure!(pre_size.checked_mul(size).is_some(), "no axis is large enough for the sub-axis ({pre_size}){size}");
    Ok(())
}

pub(super) fn validate_dimension(cx: &Context, dim: DimensionShardingAttr) -> Result<()> {
    if let Some(priority) = dim.priority(cx) {
        ensure!(priority >= 0, "a priority cannot be negative");
        ensure!(!dim.is_closed(cx) || !dim.axes(cx).is_empty(), "a closed dimension with no axes takes no priority");
    }
    check_disjoint(cx, dim.axes(cx))
}

pub(super) fn verify_sharding(cx: &Context, sharding: TensorShardingAttr) -> Result<()> {
    let reference = sharding.mesh_or_ref(cx);
    let is_mesh = reference.as_flat_symbol(cx).is_some() || MeshAttr::cast(cx, reference).is_some();
    ensure!(is_mesh, "a sharding needs a mesh or the name of one");
    Ok(())
}

pub(super) fn validate_sharding(cx: &Context, sharding: TensorShardingAttr) -> Result<()> {
    verify_sharding(cx, sharding)?;
    let sums = sharding.reduction_op(cx) == Reduction::Sum;
    ensure!(sums || !sharding.unreduced_axes(cx).is_empty(), "a sharding without unreduced axes has no reduction");
    let reference = sharding.mesh_or_ref(cx);
    if let Some(mesh) = MeshAttr::cast(cx, reference) {
        return TensorSharding::decode(cx, sharding, MeshRef::inline(mesh))?.check(cx);
    }
    check_disjoint(cx, sharding.axis_refs(cx))
}

pub(super) fn validate_manual_axes(cx: &Context, manual: ManualAxesAttr) -> Result<()> {
    check_disjoint(cx, manual.axes(cx))
}

pub(super) fn validate_rule(cx: &Context, rule: OpShardingRuleAttr) -> Result<()> {
    ensure!(rule.factor_sizes(cx).iter().all(|&size| size >= 0), "the size of a factor cannot be negative");
    Rule::decode(cx, rule).map(drop)
}

/// As much as can be checked without the mesh.
fn check_disjoint(cx: &Context, axes: impl IntoIterator<Item = AxisRefAttr>) -> Result<()> {
    let axes: Vec<_> = axes.into_iter().collect();
    ensure!(axes.len() <= MAX_AXES, "a sharding has at most {MAX_AXES} axes");
    for (position, axis) in axes.iter().enumerate() {
        for earlier in &axes[..position] {
            ensure!(!axis.overlaps(cx, *earlier), "the axes {} and {} overlap", earlier.text(cx), axis.text(cx));
        }
    }
    Ok(())
}

pub(super) fn verify_propagation_edges(cx: &Context, edges: PropagationEdgesAttr) -> Result<()> {
    let mut indices = HashSet::new();
    for step in edges.steps(cx) {
        let index = step.step_index(cx);
        ensure!(index >= 0, "the index of a step cannot be negative");
        ensure!(indices.insert(index), "step {index} is listed twice");
        for copy in step.axis_entries(cx) {
            let mut ends: HashSet<_> = HashSet::from([copy.source(cx)]);
            let distinct = copy.targets(cx).iter().all(|target| ends.insert(target));
            ensure!(distinct, "step {index} names a tensor twice for axis {}", copy.axis(cx).text(cx));
        }
    }
    Ok(())
}
