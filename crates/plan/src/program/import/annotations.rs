//! Reads meshes, shardings and the ops of the sdy dialect.

use smalti_ir::{Attr, Op, Result, Value};
use smalti_shardy::pure::{Direction, MeshRef};
use smalti_shardy::{self as sdy, AxisRefAttr, ManualComputationOp, MeshAttr, MeshOp, TensorShardingAttr};
use smalti_shardy::{OpKind as Sdy, PropagationDirection};
use smalti_stablehlo::stablehlo::{self as hlo, ReplicaGroupMeshAxesAttr};

use super::{Importer, SITE_NUMBER};
use crate::collective::CollectiveKind;
use crate::ids;
use crate::mesh::{AxisId, AxisRef, DimSpec, Mesh, MeshAxis, MeshId, Spec};
use crate::program::{Kind, NodeId, Operands, Operation, SpecId};

impl Importer<'_> {
    pub(super) fn declare_meshes(&mut self, module: Op) {
        let ir = self.ir;
        for op in module.children(ir).filter_map(|op| op.cast::<MeshOp>(ir)) {
            self.mesh(op.mesh(ir), op.sym_name(ir).as_str(ir));
        }
    }

    /// A mesh without axes has no id. `name` is used if the mesh is new.
    fn mesh(&mut self, attr: MeshAttr, name: &str) -> Option<MeshId> {
        let ir = self.ir;
        if attr.axes(ir).is_empty() {
            return None;
        }
        let meshes = &mut self.program.meshes;
        Some(*self.meshes.entry(attr).or_insert_with(|| {
            let first = meshes.axes.len();
            let mesh = Mesh {
                name: name.to_owned(),
                axes: first..first + attr.axes(ir).len(),
                device_ids: attr.device_ids(ir).to_vec(),
                reference: MeshRef::inline(attr),
            };
            let mesh = ids::push(&mut meshes.meshes, mesh);
            for axis in attr.axes(ir) {
                meshes.axes.push(MeshAxis { name: axis.name(ir).as_str(ir).to_owned(), size: axis.size(ir), mesh });
            }
            mesh
        }))
    }

    fn mesh_of(&mut self, op: Op, sharding: TensorShardingAttr) -> Result<Option<MeshId>> {
        let ir = self.ir;
        let missing = || op.error(ir, format!("there is no mesh {}", sharding.mesh_or_ref(ir).display(ir)));
        let attr = sdy::mesh_of(ir, op, sharding).ok_or_else(missing)?;
        let name = match self.program.meshes.meshes.len() {
            0 => "mesh".to_owned(),
            count => format!("mesh_{}", count - 1),
        };
        Ok(self.mesh(attr, &name))
    }

    fn axis_named(&self, mesh: MeshId, name: &str) -> Option<AxisId> {
        let meshes = &self.program.meshes;
        meshes.meshes[mesh].axes().find(|&axis| meshes.axes[axis].name == name)
    }

    fn axis_refs<C: FromIterator<AxisRef>>(&self, mesh: MeshId, refs: impl IntoIterator<Item = AxisRefAttr>) -> C {
        let ir = self.ir;
        let read = |attr: AxisRefAttr| {
            let part = attr.sub_axis_info(ir).map(|part| (part.pre_size(ir), part.size(ir)));
            Some(AxisRef { axis: self.axis_named(mesh, attr.name(ir).as_str(ir))?, part })
        };
        refs.into_iter().filter_map(read).collect()
    }

    /// A sharding on a mesh without axes cuts nothing, so it means the same on the first mesh that has some.
    pub(super) fn spec(&mut self, op: Op, sharding: Option<TensorShardingAttr>) -> Result<Option<SpecId>> {
        let ir = self.ir;
        let Some(sharding) = sharding else { return Ok(None) };
        if let Some(&known) = self.specs.get(&sharding) {
            return Ok(known);
        }
        let mesh = self.mesh_of(op, sharding)?.unwrap_or_default();
        let is_single_device = sdy::mesh_of(ir, op, sharding).is_some_and(|it| it.single_device_id(ir).is_some());
        if self.program.meshes.meshes.is_empty() || is_single_device {
            return Ok(None);
        }
        let dims = sharding.dim_shardings(ir).iter().map(|dim| DimSpec {
            axes: self.axis_refs(mesh, dim.axes(ir)),
            is_open: !dim.is_closed(ir),
            priority: dim.priority(ir),
        });
        let spec = Spec {
            mesh,
            dims: dims.collect(),
            replicated: self.axis_refs(mesh, sharding.replicated_axes(ir)),
            unreduced: self.axis_refs(mesh, sharding.unreduced_axes(ir)),
            site: None,
        };
        let id = Some(self.program.specs.intern(spec));
        self.specs.insert(sharding, id);
        Ok(id)
    }

    /// `node` with the sharding that `op` states for its result `value`.
    pub(super) fn annotated(&mut self, op: Op, value: Value, node: NodeId) -> Result<NodeId> {
        let is_stated = !op.discardable_attrs(self.ir).is_empty() && op.attr(self.ir, sdy::SHARDING).is_some();
        if is_stated { self.constrained(op, sdy::sharding_of(self.ir, value), node) } else { Ok(node) }
    }

    pub(super) fn constrained(&mut self, op: Op, sharding: Option<TensorShardingAttr>, node: NodeId) -> Result<NodeId> {
        let spec = self.spec(op, sharding)?;
        Ok(self.with_spec(Kind::Constraint, node, spec))
    }

    fn placeholder(&mut self, op: Op, sharding: Option<TensorShardingAttr>, node: NodeId) -> Result<NodeId> {
        let site = op.attr(self.ir, SITE_NUMBER).and_then(|number| number.as_int(self.ir)?.try_into().ok());
        let open = self.spec(op, sharding)?.map(|spec| self.program.specs[spec].clone());
        let spec = open.map(|open| self.program.specs.intern(Spec { site, ..open }));
        Ok(self.with_spec(Kind::Constraint, node, spec))
    }

    fn with_spec(&mut self, kind: Kind, operand: NodeId, spec: Option<SpecId>) -> NodeId {
        if spec.is_none() {
            return operand;
        }
        let node = self.add_like(kind, operand);
        self.program.nodes[node].spec = spec;
        node
    }

    pub(super) fn sdy_op(&mut self, op: Op, kind: Sdy) -> Result<Operands> {
        let ir = self.ir;
        let operands = self.operands(op);
        let stated = op.results(ir).first().and_then(|&result| sdy::sharding_of(ir, result));
        let node = match kind {
            Sdy::Constant => return self.constant(op),
            Sdy::ManualComputation => return self.shard_map(op),
            Sdy::NamedComputation => return self.named_computation(op),
            Sdy::ShardingGroup => {
                let id = op.attr(ir, "group_id").and_then(|id| id.as_int(ir)).unwrap_or_default();
                let groups = &mut self.program.groups;
                let index = *self.groups.entry(id).or_insert(groups.len());
                groups.resize_with(groups.len().max(index + 1), Vec::new);
                groups[index].push(operands[0]);
                return Ok(Operands::new());
            }
            Sdy::ShardingConstraint if op.attr(ir, SITE_NUMBER).is_some() => {
                self.placeholder(op, stated, operands[0])?
            }
            Sdy::ShardingConstraint | Sdy::DataFlowEdge => self.constrained(op, stated, operands[0])?,
            Sdy::FuncDataFlowEdge => operands[0],
            Sdy::PropagationBarrier => {
                let flow = match op.cast::<sdy::PropagationBarrierOp>(ir).map(|op| op.allowed_direction(ir)) {
                    Some(PropagationDirection::Forward) => Direction::Forward,
                    Some(PropagationDirection::Backward) => Direction::Backward,
                    _ => Direction::None,
                };
                self.add_like(Kind::PropagationBarrier(flow), operands[0])
            }
            _ if operands.len() == 1 => {
                let summed = self.summed(op, operands[0], stated)?;
                let spec = self.spec(op, stated)?;
                self.with_spec(Kind::Reshard, summed, spec)
            }
            _ => return self.ruled(op),
        };
        Ok(smallvec::smallvec![node])
    }

    /// The sum in an `sdy.all_reduce` or `sdy.reduce_scatter` whose operand does not say that it is unreduced.
    fn summed(&mut self, op: Op, operand: NodeId, stated: Option<TensorShardingAttr>) -> Result<NodeId> {
        let ir = self.ir;
        let refs: Vec<AxisRefAttr> = if let Some(sum) = op.cast::<sdy::AllReduceOp>(ir) {
            sum.reduction_axes(ir).axes(ir).iter().collect()
        } else if let Some(sum) = op.cast::<sdy::ReduceScatterOp>(ir) {
            sum.reduce_scatter_axes(ir).lists(ir).iter().flat_map(|list| list.axes(ir)).collect()
        } else {
            return Ok(operand);
        };
        let Some(mesh) = stated.map(|sharding| self.mesh_of(op, sharding)).transpose()?.flatten() else {
            return Ok(operand);
        };
        let Some(before) = self.spec(op, sdy::sharding_of(ir, op.operands(ir)[0]))? else { return Ok(operand) };
        let mut partial = self.program.specs[before].clone();
        partial.unreduced.extend(self.axis_refs::<Vec<_>>(mesh, refs));
        partial.unreduced.sort_by_key(|it| (it.axis, it.part));
        partial.unreduced.dedup();
        let spec = self.program.specs.intern(partial);
        Ok(self.with_spec(Kind::Reshard, operand, Some(spec)))
    }

    fn named_computation(&mut self, op: Op) -> Result<Operands> {
        let ir = self.ir;
        let body = op.regions(ir)[0];
        for (&argument, operand) in body.arguments(ir).iter().zip(self.operands(op)) {
            self.nodes[argument] = self.constrained(op, sdy::sharding_of(ir, argument), operand)?;
        }
        let yielded = self.region(body)?;
        let results = op.results(ir).iter().zip(yielded);
        results.map(|(&result, node)| self.constrained(op, sdy::sharding_of(ir, result), node)).collect()
    }

    fn shard_map(&mut self, op: Op) -> Result<Operands> {
        let ir = self.ir;
        let Some(manual) = op.cast::<ManualComputationOp>(ir) else { return self.ruled(op) };
        let body = op.regions(ir)[0];
        let in_specs = manual.in_shardings(ir).shardings(ir);
        let out_specs = manual.out_shardings(ir).shardings(ir);
        let mut mesh = None;
        for sharding in in_specs.iter().chain(out_specs) {
            mesh = mesh.or(self.mesh_of(op, sharding)?);
        }
        let own_axes: Vec<AxisRef> =
            mesh.map_or_else(Vec::new, |it| self.axis_refs(it, manual.manual_axes(ir).axes(ir)));
        let outside = self.place;
        let outer_mesh = self.manual_mesh;
        let mut all_axes = self.program.manuals[outside.manual].clone();
        all_axes.extend(own_axes.iter().map(|it| it.axis));
        let inside = self.program.manuals.intern(all_axes);

        for ((&argument, operand), sharding) in body.arguments(ir).iter().zip(self.operands(op)).zip(in_specs) {
            self.place.manual = outside.manual;
            let spec = self.border_spec(op, sharding, &own_axes)?;
            let whole = self.with_spec(Kind::Constraint, operand, spec);
            self.place.manual = inside;
            let shape = self.shape(op, argument.ty(ir))?;
            self.nodes[argument] = self.add(Kind::EnterManual, [whole], shape);
        }
        self.place.manual = inside;
        self.manual_mesh = mesh;
        let yielded = self.region(body)?;
        let mut results = Operands::new();
        for ((&result, piece), sharding) in op.results(ir).iter().zip(yielded).zip(out_specs) {
            let shape = self.shape(op, result.ty(ir))?;
            let whole = self.add(Kind::LeaveManual, [piece], shape);
            self.program.nodes[whole].spec = self.border_spec(op, sharding, &own_axes)?;
            results.push(whole);
        }
        self.place = outside;
        self.manual_mesh = outer_mesh;
        Ok(results)
    }

    /// A manual axis that a spec of a `shard_map` does not name stays out of its open dimensions.
    fn border_spec(&mut self, op: Op, sharding: TensorShardingAttr, manual: &[AxisRef]) -> Result<Option<SpecId>> {
        let Some(id) = self.spec(op, Some(sharding))? else { return Ok(None) };
        let mut spec = self.program.specs[id].clone();
        if !spec.is_closed() {
            let named = spec.dims.iter().flat_map(|dim| &dim.axes).chain(&spec.replicated).chain(&spec.unreduced);
            let named: Vec<AxisId> = named.map(|it| it.axis).collect();
            spec.replicated.extend(manual.iter().filter(|it| !named.contains(&it.axis)));
        }
        Ok(Some(self.program.specs.intern(spec)))
    }

    /// A collective among the devices in `groups`.
    pub(super) fn collective(&self, kind: CollectiveKind, groups: Option<Attr>, is_ragged: bool) -> Operation {
        let axes = groups.and_then(|groups| self.axes_of_groups(groups)).unwrap_or_default();
        Operation::Collective { kind, axes, is_ragged }
    }

    fn axes_of_groups(&self, groups: Attr) -> Option<Vec<AxisRef>> {
        let ir = self.ir;
        let meshes = &self.program.meshes;
        let id = self.manual_mesh.or((meshes.meshes.len() == 1).then(MeshId::default))?;
        if let Some(groups) = ReplicaGroupMeshAxesAttr::cast(ir, groups) {
            let read = |&attr: &Attr| {
                let attr = hlo::AxisRefAttr::cast(ir, attr)?;
                let part = attr.sub_axis_info(ir).map(|part| (part.pre_size(ir), part.size(ir)));
                Some(AxisRef { axis: self.axis_named(id, attr.name(ir).as_str(ir))?, part })
            };
            return groups.axes(ir).iter().map(read).collect();
        }
        // The groups list devices. Data moves along each axis in which two members of a group differ.
        let mesh = &meshes.meshes[id];
        let width = usize::try_from(*groups.ty(ir)?.shape(ir)?.last()?).ok().filter(|&width| width > 0)?;
        let devices: Vec<i64> = groups.as_dense(ir).filter(|dense| !dense.is_splat())?.ints()?.collect();
        let mut stride = 1;
        let mut axes = Vec::new();
        for axis in mesh.axes().rev() {
            let size = meshes.axes[axis].size;
            let position = |device: i64| device / stride % size;
            let differs = |group: &[i64]| group.iter().any(|&it| it >= 0 && position(it) != position(group[0]));
            if devices.chunks(width).any(differs) {
                axes.insert(0, AxisRef { axis, part: None });
            }
            stride *= size;
        }
        Some(axes)
    }
}
