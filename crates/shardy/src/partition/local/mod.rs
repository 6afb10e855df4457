//! Writes the program that each device runs: tensors become pieces, and collectives become StableHLO's.

mod collectives;
mod indexing;
mod ops;

pub(super) use indexing::clamp_indices;
use smalti_ir::{Builder, Ir, Op, Place, Result, Type, Value, bail, ensure};
use smalti_stablehlo::stablehlo::{self as hlo, OpKind as Hlo};

use super::devices::Devices;
use super::emit::{self, Runtime};
use super::originals::Originals;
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
    edit::all::<ManualComputationOp>(ir, module).into_iter().try_for_each(|op| dataflow::inline_body(ir, *op))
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
            (Some(_), _) if op.def(b).is_in("Collective") => self.collective(b, op)?,
            (_, Some(kind))
                if op.operands(b).iter().chain(op.results(b)).any(|&it| self.originals.is_changed(b, it)) =>
            {
                match self.computation(b, op, kind)? {
                    Some(value) => value,
                    None => return Ok(()),
                }
            }
            _ => return Ok(()),
        };
        if replacement.defining_op(b).is_some_and(|made| made.is_unused(b)) {
            self.originals.inherit(op.results(b)[0], replacement);
        }
        b.replace(op, &[replacement])
    }

    fn idle_reshard(&self, ir: &Ir, op: Op) -> Result<Value> {
        let [from, to] = [op.operands(ir)[0], op.results(ir)[0]].map(|value| self.originals.sharding(ir, op, value));
        if !TensorSharding::equivalent(from?.as_ref(), to?.as_ref()) {
            bail!("this reshard moves data, and no collectives have taken its place");
        }
        Ok(op.operands(ir)[0])
    }

    /// What `entry` makes of the piece along `axes` that the running device has.
    fn per_device(
        &self,
        b: &mut Builder<'_>,
        (mesh, axes): (MeshRef, &[Axis]),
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
        self.per_device(b, (mesh, axes), None, |piece| piece * size)
    }

    fn offsets(&self, b: &mut Builder<'_>, mesh: MeshRef, lists: &[Axes], shape: &[i64]) -> Result<Vec<Value>> {
        let is_known = lists.iter().zip(shape).all(|(_, &size)| size >= 0);
        ensure!(is_known, "a tensor of unknown size cannot be cut into pieces");
        let ty =
            emit::index_type(lists.iter().zip(shape).map(|(axes, size)| piece_count(axes) * size).fold(0, i64::max));
        let offset = |(axes, &size): (&Axes, &i64)| match axes.is_empty() {
            true => emit::scalar(b, ty, 0),
            false => self.per_device(b, (mesh, axes), Some(ty), |piece| piece * size),
        };
        lists.iter().zip(shape).map(offset).collect()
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

    /// A condition that tells the first device along `axes` from the others, and whether it holds on the first.
    fn leader_test(
        &self,
        b: &mut Builder<'_>,
        mesh: MeshRef,
        axes: &[Axis],
        id: Option<Value>,
    ) -> Result<(Value, bool)> {
        let pieces = Devices::of(b, mesh.attr)?.pieces(axes);
        let id = id.map_or_else(|| self.runtime.device_id(b), Ok)?;
        if pieces.iter().enumerate().all(|(id, &piece)| (id == 0) == (piece == 0)) {
            return Ok((hlo::convert(b, id, Type::I1)?, false));
        }
        let table: Vec<i64> = pieces.iter().map(|&piece| i64::from(piece == 0)).collect();
        Ok((emit::look_up(b, Type::I1, &table, id)?, true))
    }
}

/// `value` on the first device of a [`Localizer::leader_test`], and `other` on the rest.
fn on_leader(b: &mut Builder<'_>, (test, holds): (Value, bool), value: Value, other: Value) -> Result<Value> {
    if holds { hlo::select(b, test, value, other) } else { hlo::select(b, test, other, value) }
}

/// A builder for what follows `op`.
fn behind<'a>(b: &'a mut Builder<'_>, op: Op) -> Builder<'a> {
    b.elsewhere(Place::After(op))
}
