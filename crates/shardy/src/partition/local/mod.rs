//! Writes the program that each device runs: tensors become pieces, and collectives become StableHLO's.
//!
//! The earlier passes have seen to it that all axes divide their dimensions, and that each op can be computed piece by
//! piece. So all types are changed at once, and most ops are then right as they are. What differs from device to
//! device, such as where its piece begins, is looked up in a constant table by the device's id.

mod collectives;
mod indexing;
mod ops;
mod stacking;

pub(super) use indexing::clamp_indices;
use smalti_ir::{Builder, Ir, Op, Place, Result, Type, Value, bail, ensure};
use smalti_stablehlo::stablehlo::{self as hlo, OpKind as Hlo};

use super::devices::Devices;
use super::emit;
use super::originals::Originals;
use super::runtime::Runtime;
use crate::dialect::{ManualComputationOp, OpKind};
use crate::model::axis::{Axes, Axis, piece_count};
use crate::model::{MeshRef, TensorSharding};
use crate::{dataflow, edit};

#[derive(Clone, Copy)]
pub(crate) struct Options {
    pub replicas: bool,
    /// Name the mesh axes of a collective, and not each device.
    pub groups_by_axes: bool,
    pub gather_per_dim: bool,
    /// Reduce-scatter several dimensions at once, and not by an all-reduce and a slice.
    pub scatter_at_once: bool,
}

pub(crate) fn convert_to_local(ir: &mut Ir, module: Op, options: Options) -> Result<()> {
    super::meshes::note_signature(ir, module)?;
    super::opaque::check_none_is_cut(ir, module)?;
    let ops: Vec<Op> = module.walk(ir).collect();
    let originals = Originals::retype(ir, module, |size, axes| {
        let pieces = piece_count(axes);
        ensure!(
            size < 0 || size % pieces == 0,
            "{pieces} pieces do not divide {size}; run sdy-pad-for-divisibility first"
        );
        Ok(if size < 0 { size } else { size / pieces })
    })?;
    let mut localizer = Localizer { options, originals, runtime: Runtime::new(ir, module, options.replicas) };
    for op in ops {
        if ir.contains(op) && op != module {
            localizer.convert(&mut emit::before(ir, op), op).map_err(|error| op.blame(ir, error))?;
        }
    }
    for op in edit::all::<ManualComputationOp>(ir, module) {
        dataflow::inline_body(ir, *op)?;
    }
    Ok(())
}

/// The devices that differ from the running one only along `axes`.
#[derive(Clone, Copy)]
struct Group<'a> {
    mesh: MeshRef,
    axes: &'a [Axis],
}

impl Group<'_> {
    fn size(self) -> i64 {
        piece_count(self.axes)
    }
}

/// A scalar condition that tells the first device of a group, its *leader*, from the others.
#[derive(Clone, Copy)]
struct LeaderTest {
    condition: Value,
    holds_on_leader: bool,
}

impl LeaderTest {
    fn select(self, b: &mut Builder<'_>, on_leader: Value, on_others: Value) -> Result<Value> {
        if self.holds_on_leader {
            hlo::select(b, self.condition, on_leader, on_others)
        } else {
            hlo::select(b, self.condition, on_others, on_leader)
        }
    }
}

struct Localizer {
    options: Options,
    originals: Originals,
    runtime: Runtime,
}

impl Localizer {
    fn convert(&mut self, b: &mut Builder<'_>, op: Op) -> Result<()> {
        let replacement = match (OpKind::of(b, op), Hlo::of(b, op)) {
            (Some(OpKind::Constant), _) => self.constant(b, op)?,
            (Some(OpKind::Reshard | OpKind::ShardingConstraint), _) => self.idle_reshard(b, op)?,
            (Some(OpKind::PropagationBarrier), _) => op.operands(b)[0],
            (Some(kind), _) if kind.is_collective() => self.collective(b, op)?,
            (_, Some(kind)) if self.originals.is_any_changed(b, op) => match self.computation(b, op, kind)? {
                Some(value) => value,
                None => return Ok(()),
            },
            _ => return Ok(()),
        };
        // An op that is still unused was made just now. Any other value has its own record.
        if replacement.defining_op(b).is_some_and(|made| made.is_unused(b)) {
            self.originals.inherit(op.results(b)[0], replacement);
        }
        b.replace(op, &[replacement])
    }

    fn idle_reshard(&self, ir: &Ir, op: Op) -> Result<Value> {
        let from = self.originals.sharding(ir, op, op.operands(ir)[0])?;
        let to = self.originals.sharding(ir, op, op.results(ir)[0])?;
        if !TensorSharding::equivalent(from.as_ref(), to.as_ref()) {
            bail!("this reshard moves data, and no collectives have taken its place");
        }
        Ok(op.operands(ir)[0])
    }

    /// What `entry` makes of the piece along `axes` that the running device has.
    fn per_device(
        &self,
        b: &mut Builder<'_>,
        Group { mesh, axes }: Group<'_>,
        element: Option<Type>,
        entry: impl Fn(i64) -> i64,
    ) -> Result<Value> {
        let table: Vec<i64> = Devices::of(b, mesh.attr)?.pieces(axes).into_iter().map(entry).collect();
        let element = element.unwrap_or_else(|| emit::index_type(table.iter().copied().fold(0, i64::max)));
        let id = self.runtime.device_id(b)?;
        emit::look_up(b, element, &table, id)
    }

    /// Where the device's piece of `size` begins in a dimension that `axes` cut.
    fn offset(&self, b: &mut Builder<'_>, mesh: MeshRef, axes: &[Axis], size: i64) -> Result<Value> {
        ensure!(size >= 0, "a dimension of unknown size cannot be cut into pieces");
        self.per_device(b, Group { mesh, axes }, None, |piece| piece * size)
    }

    fn offsets(&self, b: &mut Builder<'_>, mesh: MeshRef, lists: &[Axes], shape: &[i64]) -> Result<Vec<Value>> {
        ensure!(shape.iter().all(|&size| size >= 0), "a tensor of unknown size cannot be cut into pieces");
        let whole: Vec<i64> = lists.iter().zip(shape).map(|(axes, size)| piece_count(axes) * size).collect();
        let ty = emit::index_type_for(&whole);
        let mut offsets = Vec::new();
        for (axes, &size) in lists.iter().zip(shape) {
            offsets.push(if axes.is_empty() {
                emit::scalar(b, ty, 0)?
            } else {
                self.per_device(b, Group { mesh, axes }, Some(ty), |piece| piece * size)?
            });
        }
        Ok(offsets)
    }

    /// The device's piece, of `shape`, of a value that `lists` are to cut.
    fn own_part(
        &self,
        b: &mut Builder<'_>,
        value: Value,
        mesh: MeshRef,
        lists: &[Axes],
        shape: &[i64],
    ) -> Result<Value> {
        let starts = self.offsets(b, mesh, lists, shape)?;
        hlo::dynamic_slice(b, value, &starts, shape)
    }

    /// `id` is the id of the running device, if the program has asked for it already.
    fn leader_test(&self, b: &mut Builder<'_>, group: Group<'_>, id: Option<Value>) -> Result<LeaderTest> {
        let pieces = Devices::of(b, group.mesh.attr)?.pieces(group.axes);
        let id = id.map_or_else(|| self.runtime.device_id(b), Ok)?;
        // If device 0 is the only leader, no table is needed.
        if pieces.iter().enumerate().all(|(id, &piece)| (id == 0) == (piece == 0)) {
            return Ok(LeaderTest { condition: hlo::convert(b, id, Type::I1)?, holds_on_leader: false });
        }
        let table: Vec<i64> = pieces.iter().map(|&piece| i64::from(piece == 0)).collect();
        Ok(LeaderTest { condition: emit::look_up(b, Type::I1, &table, id)?, holds_on_leader: true })
    }
}

/// A builder for what follows `op`.
fn behind<'a>(b: &'a mut Builder<'_>, op: Op) -> Builder<'a> {
    b.elsewhere(Place::After(op))
}
