//! Meshes, shapes, shardings and annotations, by their names.

use smalti_plan::{self as plan, AxisRef, NodeId, Port, Sharding, Spec, axis_id};

use super::Solved;
use crate::partition_spec::{AxisName, Entry, PartitionSpec};
use crate::show::shape;
use crate::{Axis, Mesh, Tensor};

/// A sharding with the names of its axes.
struct Named {
    dims: Vec<Vec<Axis>>,
    unreduced: Vec<Axis>,
}

impl Named {
    fn spec(&self) -> PartitionSpec {
        let names = |axes: &Vec<Axis>| axes.iter().map(AxisName::from).collect();
        let entries = self.dims.iter().map(|axes| Entry { axes: names(axes), is_open: false });
        PartitionSpec { entries: entries.collect(), unreduced: names(&self.unreduced) }
    }

    /// `[{"data"}, {}]`
    fn sdy_text(&self) -> String {
        let set = |axes: &Vec<Axis>| format!("{{{}}}", axes.iter().map(Axis::to_string).collect::<Vec<_>>().join(", "));
        let dims = format!("[{}]", self.dims.iter().map(set).collect::<Vec<_>>().join(", "));
        if self.unreduced.is_empty() { dims } else { format!("{dims}, unreduced={}", set(&self.unreduced)) }
    }
}

impl From<&Axis> for AxisName {
    fn from(axis: &Axis) -> Self {
        Self { name: axis.name.clone(), part: axis.pre_size.map(|pre_size| (pre_size, axis.size)) }
    }
}

impl<'a> Solved<'a> {
    pub(super) fn meshes(&self) -> Vec<Mesh> {
        let describe = |mesh: &plan::Mesh| {
            let axes: Vec<Axis> = mesh.axes().map(|axis| self.stated_axis(AxisRef { axis, part: None })).collect();
            Mesh { name: mesh.name.clone(), devices: axes.iter().map(|axis| axis.size).product(), axes }
        };
        self.problem.meshes().meshes.iter().map(describe).collect()
    }

    /// The results, or else the arguments.
    pub(super) fn ports(&self, is_result: bool) -> Vec<Tensor> {
        let ports = self.problem.ports().filter(|(_, port)| port.is_result == is_result);
        ports.map(|(_, port)| self.port(port)).collect()
    }

    pub(super) fn port(&self, port: &Port) -> Tensor {
        Tensor { memory_kind: port.memory_kind.clone(), ..self.tensor(&port.name, port.node) }
    }

    pub(super) fn tensor(&self, name: &str, id: NodeId) -> Tensor {
        let meshes = self.problem.meshes();
        let shape = self.plan.shape(self.problem, id);
        let sharding = self.plan.sharding(id);
        let spec = self.problem.spec(id);

        // The plan has no axes of size 1, and may be on a finer mesh. An annotation that holds is shown as it was written.
        let pieces = |axes: &Vec<Axis>| axes.iter().map(|axis| axis.size).product::<i64>();
        let stated = spec.filter(|spec| spec.is_closed()).map(|spec| self.stated(spec));
        let stated = stated.filter(|stated| stated.dims.iter().map(pieces).eq(sharding.pieces()));
        let first_axis = sharding.axes().chain(sharding.unreduced.iter().copied()).next();
        let mesh = match first_axis {
            Some(axis) if stated.is_none() => Some(meshes.axes[axis_id(axis)].mesh),
            _ => spec.map(|spec| spec.mesh),
        };
        let named = stated.unwrap_or_else(|| self.named(sharding));

        let is_known = shape.element.bits > 0;
        Tensor {
            name: name.to_owned(),
            dtype: self.problem.element_name(shape.element).to_owned(),
            shape: shape.dims.iter().copied().map(Some).collect(),
            local_shape: sharding.local_dims(&shape.dims).into_iter().map(Some).collect(),
            mesh: mesh.map(|mesh| meshes.meshes[mesh].name.clone()),
            spec: named.spec().to_string(),
            sharding: named.sdy_text(),
            dims: named.dims,
            unreduced: named.unreduced,
            memory_kind: None,
            bytes: is_known.then(|| shape.bytes()),
            bytes_per_device: is_known.then(|| sharding.local_bytes(shape)),
        }
    }

    pub(super) fn axis(&self, axis: plan::Axis) -> Axis {
        let part = (!axis.is_whole()).then(|| (axis.pre_size(), axis.size()));
        self.stated_axis(AxisRef { axis: axis_id(axis), part })
    }

    fn stated_axis(&self, AxisRef { axis, part }: AxisRef) -> Axis {
        Axis {
            name: self.problem.meshes().axes[axis].name.clone(),
            size: part.map_or(self.plan.size(axis), |(_, size)| size),
            pre_size: part.map(|(pre_size, _)| pre_size),
        }
    }

    fn named(&self, sharding: &Sharding) -> Named {
        let axes = |axes: &plan::Axes| axes.iter().map(|&axis| self.axis(axis)).collect();
        Named { dims: sharding.dims.iter().map(axes).collect(), unreduced: axes(&sharding.unreduced) }
    }

    fn stated(&self, spec: &Spec) -> Named {
        let axes = |axes: &[AxisRef]| axes.iter().map(|&axis| self.stated_axis(axis)).collect();
        Named { dims: spec.dims.iter().map(|dim| axes(&dim.axes)).collect(), unreduced: axes(&spec.unreduced) }
    }

    /// `P('data')`
    pub(super) fn spec_text(&self, sharding: &Sharding) -> String {
        self.named(sharding).spec().to_string()
    }

    /// `f32[16,32]`
    pub(super) fn shape_text(&self, id: NodeId) -> String {
        self.piece_text(id, &self.plan.shape(self.problem, id).dims)
    }

    /// A tensor with the elements of `id`, but `sizes`.
    pub(super) fn piece_text(&self, id: NodeId, sizes: &[i64]) -> String {
        let sizes: Vec<Option<i64>> = sizes.iter().copied().map(Some).collect();
        shape(self.problem.element_name(self.problem.shape(id).element), &sizes)
    }

    /// `argument x: P('data')`, or `the constraint at model.py:7: P('data')`.
    pub(super) fn annotation_text(&self, id: NodeId) -> String {
        let what = match self.problem.source(id).op() {
            "sharding_constraint" => "constraint",
            "manual_computation" => "shard_map",
            "reshard" => "reshard",
            _ => "sharding",
        };
        let subject = match (self.ports.get(&id), self.line(id)) {
            (Some(port), _) if port.is_result => format!("the output {}", self.port_name(port)),
            (Some(port), _) => format!("argument {}", self.port_name(port)),
            (None, Some(line)) => format!("the {what} at {line}"),
            (None, None) => format!("a {what}"),
        };
        let Some(stated) = self.problem.spec(id) else { return subject };
        let mut spec = self.stated(stated).spec();
        for (entry, dim) in spec.entries.iter_mut().zip(&stated.dims) {
            entry.is_open = dim.is_open;
        }
        format!("{subject}: {spec}")
    }

    /// The line of an annotation. Arguments and results have none.
    pub(super) fn annotation_line(&self, id: NodeId) -> Option<String> {
        if self.ports.contains_key(&id) { None } else { self.line(id) }
    }
}
