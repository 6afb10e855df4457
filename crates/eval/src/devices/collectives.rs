//! StableHLO's collectives.

use smalti_ir::{Attr, Ir, Op, Result, bail, ensure, error};
use smalti_stablehlo::stablehlo::{AxisRefAttr, ChannelHandleAttr, OpKind, ReplicaGroupMeshAxesAttr};

use super::Grid;
use super::mesh::Mesh;
use super::placement::combine;
use crate::machine::{Computation, Device, Machine, PerDevice, data, tensors};
use crate::ops::shapes::{concatenate, split};
use crate::quantized::{cast, zeros};
use crate::tensor::{Tensor, require_same_shape};

/// What the numbers in an op's groups or pairs stand for.
#[derive(Clone, Copy)]
pub(super) enum Numbering {
    /// Replicas. Each partition has such groups.
    Replicas,
    /// Partitions. Each replica has such groups.
    Partitions,
    /// Replicas, with all their partitions in one group.
    ReplicasWithPartitions,
    /// Devices of the whole grid.
    Devices,
}

impl Numbering {
    pub fn of(ir: &Ir, op: Op, kind: OpKind) -> Self {
        let channel = op.attr(ir, "channel_handle").and_then(|attr| ChannelHandleAttr::cast(ir, attr));
        if op.attr(ir, "use_global_device_ids").is_some() {
            Self::Devices
        } else if channel.is_none_or(|channel| channel.handle(ir) <= 0) {
            Self::Replicas
        } else if matches!(kind, OpKind::AllGather | OpKind::AllReduce | OpKind::ReduceScatter) {
            Self::ReplicasWithPartitions
        } else {
            Self::Partitions
        }
    }

    /// How many there are of what is numbered, and what they are called.
    fn extent(self, grid: Grid) -> (usize, &'static str) {
        match self {
            Self::Replicas | Self::ReplicasWithPartitions => (grid.replicas, "replica"),
            Self::Partitions => (grid.partitions, "partition"),
            Self::Devices => (grid.len(), "device"),
        }
    }

    /// The lists of device ids that `rows` stand for.
    pub fn expand(self, grid: Grid, rows: &[Vec<usize>]) -> Result<Vec<Vec<usize>>> {
        super::check_device_count(grid.len())?;
        let (count, noun) = self.extent(grid);
        if let Some(beyond) = rows.iter().flatten().find(|&&number| number >= count) {
            bail!("names {noun} {beyond}, but the number of {noun}s is {count}");
        }
        let mut lists = Vec::new();
        for row in rows {
            let in_partition = |partition| row.iter().map(move |&replica| grid.id(replica, partition));
            let in_replica = |replica| row.iter().map(|&partition| grid.id(replica, partition)).collect();
            match self {
                Self::Replicas => lists.extend((0..grid.partitions).map(|partition| in_partition(partition).collect())),
                Self::Partitions => lists.extend((0..grid.replicas).map(in_replica)),
                Self::ReplicasWithPartitions => lists.push((0..grid.partitions).flat_map(in_partition).collect()),
                Self::Devices => lists.push(row.clone()),
            }
        }
        Ok(lists)
    }
}

/// The rows of a table of groups or pairs, or the groups along axes of a mesh.
pub(super) fn rows(ir: &Ir, op: Op, attr: Attr) -> Result<Vec<Vec<usize>>> {
    let Some(by_axes) = ReplicaGroupMeshAxesAttr::cast(ir, attr) else {
        let table = Tensor::from_attr(ir, attr)?;
        let columns = table.shape().last().copied().unwrap_or(1).max(1);
        // A short group is filled up with -1.
        let row = |row: &[i128]| row.iter().filter_map(|&number| number.try_into().ok()).collect();
        return Ok(table.ints().chunks(columns).map(row).collect());
    };
    let mesh = Mesh::resolve(ir, op, by_axes.mesh(ir))?;
    let resolve = |&attr: &Attr| {
        let axis = AxisRefAttr::cast(ir, attr).ok_or_else(|| error!("{} is no axis", attr.brief(ir)))?;
        mesh.axis(axis.name(ir), axis.sub_axis_info(ir).map(|part| [part.pre_size(ir), part.size(ir)]))
    };
    let axes = by_axes.axes(ir).iter().map(resolve).collect::<Result<Vec<_>>>()?;
    let devices = |group: Vec<usize>| group.into_iter().map(|position| mesh.devices[position]).collect();
    Ok(mesh.groups(&axes)?.into_iter().map(devices).collect())
}

pub(crate) fn run(
    machine: &mut Machine<'_>,
    op: Op,
    kind: OpKind,
    devices: &mut [&mut Device],
    operands: &PerDevice,
) -> Result<PerDevice> {
    let ir = machine.ir;
    let grid = machine.grid;
    let numbering = Numbering::of(ir, op, kind);
    let table = op.attr(ir, "replica_groups").or(op.attr(ir, "source_target_pairs"));
    let mut rows = rows(ir, op, table.ok_or_else(|| error!("has no groups"))?)?;
    if rows.is_empty() && kind != OpKind::CollectivePermute {
        super::check_device_count(grid.len())?;
        rows.push((0..numbering.extent(grid).0).collect());
    }

    let operands = operands.iter().map(|operands| tensors(operands)).collect::<Result<Vec<_>>>()?;
    let mut results: Vec<Option<Vec<Tensor>>> = vec![None; devices.len()];
    for group in numbering.expand(grid, &rows)? {
        let Some(members) = members(machine, devices, &group)? else { continue };
        let inputs: Vec<&[Tensor]> = members.iter().map(|&member| &operands[member][..]).collect();
        if kind == OpKind::CollectivePermute {
            results[members[1]] = Some(inputs[0].to_vec());
            continue;
        }
        let mut exchange = Exchange { machine, device: devices[members[0]], op, kind, inputs };
        let mut outputs = vec![Vec::new(); members.len()];
        for index in 0..op.results(ir).len() {
            for (outputs, output) in outputs.iter_mut().zip(exchange.result(index)?) {
                outputs.push(output);
            }
        }
        for (member, outputs) in members.into_iter().zip(outputs) {
            results[member] = Some(outputs);
        }
    }

    let finish = |(index, results): (usize, Option<Vec<Tensor>>)| match (results, kind) {
        (Some(results), _) => Ok(data(results)),
        (None, OpKind::CollectivePermute | OpKind::CollectiveBroadcast | OpKind::CollectiveReduce) => {
            let zeros = op.result_types(ir).zip(&operands[index]).map(|(ty, like)| zeros(ir, ty, like.shape()));
            zeros.collect::<Result<_>>().map(data)
        }
        (None, _) => bail!("device {} is in none of the groups", devices[index].id),
    };
    results.into_iter().enumerate().map(finish).collect()
}

/// The index in `devices` of each device of `group`; `None` if none of them runs the op.
fn members(machine: &Machine<'_>, devices: &[&mut Device], group: &[usize]) -> Result<Option<Vec<usize>>> {
    let find = |id: &usize| devices.binary_search_by_key(id, |device| device.id).ok();
    let Some(present) = group.iter().find(|id| find(id).is_some()) else { return Ok(None) };
    match group.iter().find(|id| find(id).is_none()) {
        None => Ok(group.iter().map(find).collect()),
        Some(absent) if machine.is_partitioned => {
            bail!("device {present} would wait forever for device {absent}, which does not reach this op")
        }
        Some(_) => bail!("stands outside a manual computation, in a module that has no sdy.parameters_shardings"),
    }
}

/// A collective within one group.
struct Exchange<'m, 'a> {
    machine: &'m mut Machine<'a>,
    /// The device on which the op's region runs.
    device: &'m mut Device,
    op: Op,
    kind: OpKind,
    /// The operands of each member.
    inputs: Vec<&'m [Tensor]>,
}

impl Exchange<'_, '_> {
    fn dimension(&self, name: &str) -> usize {
        let ir = self.machine.ir;
        self.op.attr(ir, name).and_then(|attr| attr.as_int(ir)).unwrap_or(0) as usize
    }

    /// The result at `index` of each member.
    fn result(&mut self, index: usize) -> Result<Vec<Tensor>> {
        let ir = self.machine.ir;
        let count = self.inputs.len();
        let inputs: Vec<Tensor> = self.inputs.iter().map(|operands| operands[index].clone()).collect();
        require_same_shape(&inputs)?;
        match self.kind {
            OpKind::AllGather => Ok(vec![concatenate(&inputs, self.dimension("all_gather_dim"))?; count]),
            OpKind::AllReduce => Ok(vec![self.reduce(&inputs, index)?; count]),
            OpKind::ReduceScatter => split(&self.reduce(&inputs, index)?, self.dimension("scatter_dimension"), count),
            OpKind::CrossReplicaSum => {
                let sum =
                    inputs[1..].iter().try_fold(inputs[0].clone(), |sum, next| combine(OpKind::Add, &sum, next))?;
                Ok(vec![sum; count])
            }
            OpKind::AllToAll => {
                let parts = inputs.iter().map(|input| split(input, self.dimension("split_dimension"), count));
                let parts = parts.collect::<Result<Vec<_>>>()?;
                let received = |receiver: usize| parts.iter().map(|sent| sent[receiver].clone()).collect::<Vec<_>>();
                (0..count)
                    .map(|receiver| concatenate(&received(receiver), self.dimension("concat_dimension")))
                    .collect()
            }
            OpKind::CollectiveBroadcast => Ok(vec![inputs[self.root(index)?].clone(); count]),
            OpKind::CollectiveReduce => {
                let mut results = vec![zeros(ir, self.op.results(ir)[index].ty(ir), inputs[0].shape())?; count];
                results[self.root(index)?] = self.reduce(&inputs, index)?;
                Ok(results)
            }
            _ => bail!("is no collective of groups"),
        }
    }

    /// The member that sends or receives the result at `index`: the first, unless a last operand names another.
    fn root(&self, index: usize) -> Result<usize> {
        let Some(roots) = self.inputs[0].get(self.op.results(self.machine.ir).len()) else { return Ok(0) };
        ensure!(index < roots.len(), "{} does not have a root for each result", roots.type_name());
        let root = roots.int(index);
        ensure!(
            (0..self.inputs.len() as i128).contains(&root),
            "the root {root} is not in a group of {}",
            self.inputs.len()
        );
        Ok(root as usize)
    }

    /// Combines `inputs`, which are the operand at `index` of each member, with the op's region.
    fn reduce(&mut self, inputs: &[Tensor], index: usize) -> Result<Tensor> {
        let ir = self.machine.ir;
        let region = self.op.regions(ir)[0];
        // One region serves all operands, and may compute in a wider type than theirs.
        let operand_type = self.op.operands(ir)[index].ty(ir);
        let scalar_type = region.arguments(ir)[0].ty(ir);
        let mut body = Computation::new(self.machine, self.device, region)?;
        let mut total = cast(ir, &inputs[0], operand_type, scalar_type)?;
        for input in &inputs[1..] {
            for (offset, bits) in cast(ir, input, operand_type, scalar_type)?.all_bits().enumerate() {
                total.set_bits(offset, body.apply([total.bits(offset), bits])?[0]);
            }
        }
        cast(ir, &total, scalar_type, self.op.results(ir)[index].ty(ir))
    }
}
