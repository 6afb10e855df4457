//! Axes that cut nothing, or not evenly, and large tensors that no axis cuts.

use hashbrown::{HashMap, HashSet};
use smalti_shardy::pure::axis::{self, Axes};

use super::{Finding, FindingKind, Review};
use crate::collective::Purpose;
use crate::compile::Role;
use crate::mesh::{AxisId, axis_id};
use crate::program::{Kind, ManualId, NodeId, PortId};
use crate::sharding::Sharding;

/// A smaller tensor is not worth sharding.
const LARGE: u64 = 1 << 20;

impl Review<'_> {
    /// The cost is what the peak would fall by if the axis cut everything.
    pub(super) fn unused_axes(&self) -> Vec<Finding> {
        let Some(any_node) = self.problem.nodes().next() else { return Vec::new() };
        let used = self.used_axes();
        let peak = self.plan.memory.peak;
        let mut findings = Vec::new();
        for axis in self.axes_of_used_meshes(&used).filter(|axis| !used.contains(axis)) {
            let bytes = peak - peak / self.plan.size(axis).unsigned_abs();
            findings.push(Finding {
                kind: FindingKind::UnusedAxis(axis),
                tensor: any_node,
                node: any_node,
                bytes,
                count: 1,
            });
        }
        findings
    }

    fn used_axes(&self) -> HashSet<AxisId> {
        // XLA's own reshards may borrow any axis, which is no use of it.
        let shardings: HashSet<_> = self.plan.sharding_of.iter().copied().collect();
        let shardings = shardings.into_iter().map(|id| self.plan.sharding_by_id(id));
        let cutting = shardings.flat_map(|sharding| sharding.axes().chain(sharding.unreduced.iter().copied()));
        let manual = self.plan.collectives().filter(|collective| collective.purpose == Purpose::Manual);
        let exchanging = manual.flat_map(|collective| collective.axes.iter().copied());
        cutting.chain(exchanging).map(axis_id).collect()
    }

    /// Those with more than one device. A mesh of which no axis is used may only be another view of the devices.
    fn axes_of_used_meshes(&self, used: &HashSet<AxisId>) -> impl Iterator<Item = AxisId> {
        let meshes = &self.problem.meshes().meshes;
        let mut kept: Vec<_> = meshes.iter().filter(|mesh| mesh.axes().any(|axis| used.contains(&axis))).collect();
        if kept.is_empty() {
            kept.extend(meshes.first());
        }
        kept.into_iter().flat_map(|mesh| mesh.axes()).filter(|&axis| self.plan.size(axis) > 1)
    }

    pub(super) fn uneven_tensors(&self) -> Vec<Finding> {
        let program = &self.problem.program;
        let mut seen = HashSet::new();
        let ports = self.problem.ports().filter(|(_, port)| seen.insert(port.node));
        let mut findings: Vec<Finding> = ports.filter_map(|(id, port)| self.uneven(port.node, Some(id))).collect();
        // A constraint that an argument or result suffers from is not named twice.
        let named = |finding: &Finding| match finding.kind {
            FindingKind::Uneven { annotation, .. } => annotation,
            _ => finding.tensor,
        };
        let named: HashSet<NodeId> = findings.iter().map(named).collect();
        let is_constraint =
            |&id: &NodeId| matches!(program.kind(id), Kind::Constraint | Kind::Reshard) && !named.contains(&id);
        let padded = program.ids().filter(is_constraint).filter_map(|id| self.uneven(id, None));
        // One that only passes another's axes on is not named at all.
        findings.extend(padded.filter(|finding| finding.node == finding.tensor));
        findings
    }

    /// The cost is what a piece has beyond an even share.
    fn uneven(&self, id: NodeId, port: Option<PortId>) -> Option<Finding> {
        let propagation = &self.plan.propagation;
        let wanted = Sharding::of(&propagation.shardings[propagation.current[self.problem.ties.holders[id]]?]);
        let shape = self.plan.shape(self.problem, id);
        let (dim, axes) =
            wanted.dims.iter().enumerate().find(|&(dim, axes)| shape.dims[dim] % axis::piece_count(axes) != 0)?;
        let annotation = axes.iter().rev().find_map(|&axis| self.history.cause(id, axis)).unwrap_or(id);
        let kind = FindingKind::Uneven { dim, pieces: axis::piece_count(axes), port, annotation };
        let excess = self.piece_bytes(id).saturating_sub(shape.bytes() / wanted.piece_count().unsigned_abs());
        Some(Finding { node: annotation, ..self.about(id, kind, excess) })
    }

    /// The tensors in `uneven` are whole for a reason that is named already.
    pub(super) fn replicated_tensors(&self, uneven: &[Finding]) -> Vec<Finding> {
        let problem = self.problem;
        let used = self.used_axes();
        let axes: Axes = self.axes_of_used_meshes(&used).map(|axis| self.plan.whole_axis(axis)).collect();
        if axes.is_empty() {
            return Vec::new();
        }
        let explained: HashSet<_> = uneven.iter().map(|finding| &problem.shape(finding.tensor).dims).collect();
        let updates: HashSet<NodeId> =
            problem.weights.updates.iter().flatten().map(|&result| problem.port(result).node).collect();
        let ports: HashMap<NodeId, PortId> = problem.ports().map(|(id, port)| (port.node, id)).collect();
        let mut findings = Vec::new();
        for buffer in self.plan.memory.buffers.iter().filter(|buffer| buffer.bytes >= LARGE && !buffer.is_on_host) {
            let id = buffer.tensor;
            let dims = &problem.shape(id).dims;
            let sharding = self.plan.sharding(id);
            let is_manual = problem.program.nodes[id].manual != ManualId::default();
            if !sharding.is_whole()
                || !sharding.unreduced.is_empty()
                || self.piece_bytes(id) != buffer.bytes
                || is_manual
            {
                continue;
            }
            let is_port = matches!(buffer.role, Role::Parameter | Role::OtherArgument | Role::Result);
            // The copies, gradients and updates of a weight are whole because the weight is, or because FSDP gathers
            // it.
            let is_derived = problem.relation(id).is_some() || problem.weights.viewed[id].is_some();
            if updates.contains(&id) || (is_derived && !is_port) || explained.contains(dims) {
                continue;
            }
            let better = axes.iter().find_map(|&axis| sharding.with_axes_where_they_fit(&[axis], dims));
            let kind = FindingKind::Replicated { port: if is_port { ports.get(&id).copied() } else { None }, better };
            findings.push(Finding { kind, tensor: id, node: id, bytes: buffer.total(), count: buffer.copies });
        }
        findings
    }
}
