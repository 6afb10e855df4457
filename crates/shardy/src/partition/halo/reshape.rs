//! Reshapes whose two sides do not put the same elements on each device.
//!
//! That is so where axes do not divide a dimension, and the padding falls in different places, and where the rule of a
//! reshape has let an axis cut the two sides at different distances.

use std::ops::Range;

use smalti_ir::{Ir, Place, Result, ensure};
use smalti_stablehlo::stablehlo::{self as hlo, ReshapeOp};

use super::manual_region::ManualRegion;
use super::window::Exchange;
use crate::dialect::ReshardOp;
use crate::edit;
use crate::model::axis::{self, Axes, Axis};
use crate::model::{MeshRef, TensorSharding};
use crate::partition::emit::{self, Runtime, annotate, ceil_div};
use crate::shardings::{resolved_sharding, set_sharding};

/// The operand or the result, or some of its dimensions.
#[derive(Clone)]
struct Side<'a> {
    shape: &'a [i64],
    sharding: &'a TensorSharding,
    dims: Range<usize>,
}

impl Side<'_> {
    fn axes(&self) -> Axes {
        self.dims.clone().flat_map(|dim| self.sharding.dims[dim].axes.iter().copied()).collect()
    }

    /// Whether both sides number their pieces by the same axes, however those are split between dimensions.
    fn has_axes_of(&self, other: &Self) -> bool {
        let [own, others] = [self, other].map(|side| {
            let mut joined = Axes::new();
            axis::append(&mut joined, side.axes());
            joined
        });
        own == others
    }

    /// The size of each dimension, and its number of pieces.
    fn cuts(&self) -> impl DoubleEndedIterator<Item = (i64, i64)> {
        self.dims.clone().map(|dim| (self.shape[dim], self.sharding.dims[dim].piece_count()))
    }

    fn is_even(&self) -> bool {
        self.cuts().all(|(size, pieces)| size % pieces == 0)
    }

    /// How many elements a piece has, if they follow each other.
    fn run_length(&self) -> Option<i64> {
        let mut rest = self.cuts().skip_while(|&(size, pieces)| size <= pieces);
        let first = rest.next().map_or(1, |(size, pieces)| ceil_div(size, pieces));
        rest.try_fold(first, |length, (size, pieces)| length.checked_mul(size).filter(|_| pieces == 1))
    }

    /// For each axis, how many elements apart the pieces of two neighbours along it begin. The sizes must be even.
    fn strides(&self) -> Vec<(i64, Axis)> {
        let dims = self.dims.clone().map(|dim| (self.shape[dim], &self.sharding.dims[dim].axes[..]));
        axis::strides(dims).unwrap_or_default()
    }

    /// Where `piece` begins among all elements.
    fn start(&self, mut piece: i64) -> i64 {
        let (mut start, mut stride) = (0i64, 1i64);
        for (size, pieces) in self.cuts().rev() {
            start = start.saturating_add((piece % pieces * ceil_div(size, pieces)).saturating_mul(stride));
            (piece, stride) = (piece / pieces, stride.saturating_mul(size));
        }
        start
    }
}

/// Splits both sides into the shortest runs of dimensions that hold the same elements.
fn groups<'a>([from, to]: [Side<'a>; 2]) -> Vec<[Side<'a>; 2]> {
    let (mut groups, mut ends) = (Vec::new(), [0, 0]);
    let sides = [&from, &to];
    while ends != sides.map(|side| side.shape.len()) {
        let (starts, mut sizes) = (ends, [1i64, 1]);
        let is_due = |side: usize, ends: [usize; 2], sizes: [i64; 2]| {
            ends[side] < sides[side].shape.len() && (ends[side] == starts[side] || sizes[side] < sizes[1 - side])
        };
        while let Some(side) = (0..2).find(|&side| is_due(side, ends, sizes)) {
            sizes[side] = sizes[side].saturating_mul(sides[side].shape[ends[side]]);
            ends[side] += 1;
        }
        groups.push([0, 1].map(|side| Side { dims: starts[side]..ends[side], ..sides[side].clone() }));
    }
    groups
}

/// Whether each device has the same elements on both sides.
fn is_free([from, to]: &[Side<'_>; 2]) -> bool {
    if from.is_even() && to.is_even() {
        return from.strides() == to.strides();
    }
    if !from.has_axes_of(to) {
        return false;
    }
    let cuts = |side: &Side<'_>| side.cuts().filter(|&cut| cut != (1, 1)).collect::<Vec<_>>();
    let pads_at_end = |side: &Side<'_>| cuts(side).iter().skip(1).all(|(size, pieces)| size % pieces == 0);
    let same_runs = from.run_length().is_some() && from.run_length() == to.run_length();
    cuts(from) == cuts(to) || (same_runs && pads_at_end(from) && pads_at_end(to))
}

/// One dimension that becomes several: each piece of the result is a window of it.
struct Split {
    dim: usize,
    axes: Axes,
    own: i64,
    /// How far each window begins from the device's own piece.
    offsets: Vec<i64>,
}

impl Split {
    fn of([from, to]: &[Side<'_>; 2]) -> Option<Self> {
        let (size, pieces) = from.cuts().next().filter(|_| from.dims.len() == 1)?;
        let (own, axes) = (ceil_div(size, pieces), to.axes());
        let fits = to.cuts().all(|(size, _)| size > 1) && to.run_length() == Some(own) && pieces <= 1 << 20;
        let offset = |piece| if to.start(piece) < size { to.start(piece) - piece * own } else { 0 };
        let offsets: Vec<i64> = (0..if fits { pieces } else { 0 }).map(offset).collect();
        let is_near = fits && from.has_axes_of(to) && offsets.iter().all(|offset| offset.abs() <= own);
        is_near.then_some(Self { dim: from.dims.start, axes, own, offsets })
    }
}

pub(super) fn resolve(ir: &mut Ir, runtime: &mut Runtime, op: ReshapeOp, mesh: MeshRef, exchange: bool) -> Result<()> {
    let values = [op.operand(ir), op.result(ir)];
    let shapes = values.map(|value| emit::shape(ir, value));
    let sharding = |side: usize| -> Result<TensorSharding> {
        Ok(resolved_sharding(ir, *op, values[side])?
            .unwrap_or_else(|| TensorSharding::fully_replicated(mesh, shapes[side].len())))
    };
    let shardings = [sharding(0)?, sharding(1)?];
    let groups = groups([0, 1].map(|side| Side { shape: &shapes[side], sharding: &shardings[side], dims: 0..0 }));
    let moving: Vec<&[Side<'_>; 2]> = groups.iter().filter(|group| !is_free(group)).collect();
    if moving.is_empty() {
        return Ok(());
    }
    let are_alike =
        shardings.iter().any(TensorSharding::is_unsharded) || shardings[0].mesh.has_axes_of(ir, shardings[1].mesh);
    ensure!(are_alike, "a reshape that moves elements between meshes with other axes is not supported");
    let is_uneven = |group: &[Side<'_>; 2]| !group.iter().all(Side::is_even);
    match moving.iter().map(|group| Split::of(group)).collect::<Option<Vec<_>>>() {
        Some(splits) if exchange && moving.iter().all(|group| is_uneven(group)) => {
            let manual = groups.iter().filter(|group| is_uneven(group)).flat_map(|[from, _]| from.axes()).collect();
            split(ir, runtime, op, &shardings, manual, &splits)
        }
        _ => compute_whole(ir, op, &shardings, &moving),
    }
}

/// Gathers the dimensions of `groups` for the reshape, and cuts them afterwards.
fn compute_whole(ir: &mut Ir, op: ReshapeOp, shardings: &[TensorSharding; 2], groups: &[&[Side<'_>; 2]]) -> Result<()> {
    let [gathered, reshaped] = [0, 1].map(|side| {
        let mut sharding = shardings[side].clone();
        for dim in groups.iter().flat_map(|group| group[side].dims.clone()) {
            sharding.dims[dim].axes.clear();
        }
        sharding.encode(ir)
    });
    let attrs = [("sharding", gathered.into())];
    let gather = edit::unary::<ReshardOp>(ir, Place::Before(*op), op.loc(ir), op.operand(ir), &attrs)?;
    ir.set_operand(op, 0, gather.results(ir)[0]);
    set_sharding(ir, op.result(ir), reshaped)?;
    edit::reshard_uses(ir, Place::After(*op), op.result(ir), shardings[1].encode(ir)).map(drop)
}

fn split(
    ir: &mut Ir,
    runtime: &mut Runtime,
    op: ReshapeOp,
    [from, to]: &[TensorSharding; 2],
    manual: Axes,
    splits: &[Split],
) -> Result<()> {
    let (input, shape) = (op.operand(ir), emit::shape(ir, op.result(ir)));
    let b = &mut emit::before(ir, *op);
    let region = &ManualRegion::new(b, from, manual)?;
    let (fill, input) = (emit::zero_like(b, input)?, region.padded(b, input, None)?);
    let result = region.run(b, input, &[(fill, None)], (to, &shape), |b, pieces| {
        let mut value = pieces[0];
        for Split { dim, axes, own, offsets } in splits {
            let mut exchange = Exchange { region, runtime, dim: *dim, axes, fill: pieces[1] };
            let piece = exchange.own_piece(b, own * 4)?;
            let [left, right] = [-1, 1].map(|side| i64::from(offsets.iter().any(|offset| offset.signum() == side)));
            let fetch = |hops| if hops == 0 { Ok(value) } else { exchange.fetch(b, value, hops, Some(piece)) };
            let parts = (-left..=right).map(fetch).collect::<Result<Vec<_>>>()?;
            let buffer = exchange.join(b, &parts, Some([*own; 2]), 1)?;
            let starts: Vec<i64> = offsets.iter().map(|offset| (1 + left) * own + offset).collect();
            let ty = piece.ty(b).element(b);
            let start = [emit::look_up(b, ty, &starts, piece)?, emit::scalar(b, ty, 0)?];
            value = exchange.cut(b, buffer, start, *own)?;
        }
        let reshaped = hlo::reshape(b, value, &region.local_shape(to, &shape))?;
        let sharding = region.inside(to).encode(b);
        Ok(annotate(b, reshaped, sharding))
    })?;
    let result = emit::trim(b, result, &shape, Some(to.encode(b)))?;
    ir.replace(op, &[result])
}
