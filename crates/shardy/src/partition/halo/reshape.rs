//! Reshapes of dimensions that their axes do not divide, where the padding of the two sides falls in different places.

use std::ops::Range;

use smalti_ir::{Ir, Place, Result};
use smalti_stablehlo::stablehlo::{self as hlo, ReshapeOp};

use super::frame::Frame;
use super::window::Exchange;
use crate::dialect::ReshardOp;
use crate::edit;
use crate::model::axis::{self, Axes, piece_count};
use crate::model::{Layout, MeshRef};
use crate::partition::emit::{self, Runtime, ceil_div, mark};
use crate::shardings::{layout_of, set_sharding};

/// The operand or the result, or some of its dimensions.
#[derive(Clone)]
struct Side<'a> {
    shape: &'a [i64],
    layout: &'a Layout,
    dims: Range<usize>,
}

impl Side<'_> {
    fn axes(&self) -> Axes {
        self.dims.clone().flat_map(|dim| self.layout.dims[dim].axes.iter().copied()).collect()
    }

    /// The size of each dimension, and its number of pieces.
    fn cuts(&self) -> impl DoubleEndedIterator<Item = (i64, i64)> {
        self.dims.clone().map(|dim| (self.shape[dim], piece_count(&self.layout.dims[dim].axes)))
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
        let is_near = fits && pieces == piece_count(&axes) && offsets.iter().all(|offset| offset.abs() <= own);
        is_near.then_some(Self { dim: from.dims.start, axes, own, offsets })
    }
}

pub(super) fn resolve(ir: &mut Ir, runtime: &mut Runtime, op: ReshapeOp, mesh: MeshRef, exchange: bool) -> Result<()> {
    let values = [op.operand(ir), op.result(ir)];
    let shapes = values.map(|value| emit::shape(ir, value));
    let layout = |side: usize| -> Result<Layout> {
        Ok(layout_of(ir, *op, values[side])?.unwrap_or_else(|| Layout::unsharded(mesh, shapes[side].len(), true)))
    };
    let layouts = [layout(0)?, layout(1)?];
    let mut uneven = groups([0, 1].map(|side| Side { shape: &shapes[side], layout: &layouts[side], dims: 0..0 }));
    uneven.retain(|group| !group.iter().all(Side::is_even));
    let manual: Axes = uneven.iter().flat_map(|[from, _]| from.axes()).collect();
    uneven.retain(|group| !is_free(group));
    if uneven.is_empty() {
        return Ok(());
    }
    let [from, to] = layouts.each_ref().map(|layout| layout.mesh.attr.axes(ir));
    smalti_ir::ensure!(from.iter().eq(to.iter()), "an uneven reshape between meshes with other axes is not supported");
    match uneven.iter().map(Split::of).collect::<Option<Vec<_>>>().filter(|_| exchange) {
        Some(splits) => split(ir, runtime, op, &layouts, manual, &splits),
        None => compute_whole(ir, op, &layouts, &uneven.iter().flatten().flat_map(Side::axes).collect()),
    }
}

fn compute_whole(ir: &mut Ir, op: ReshapeOp, [from, to]: &[Layout; 2], axes: &Axes) -> Result<()> {
    let whole = |ir: &Ir, layout: &Layout| {
        let mut layout = layout.clone();
        layout.dims.iter_mut().for_each(|dim| dim.axes = axis::difference(&dim.axes, axes));
        layout.encode(ir)
    };
    let (loc, result, attrs) = (op.loc(ir), op.result(ir), [("sharding", whole(ir, from).into())]);
    let gathered = edit::unary::<ReshardOp>(ir, Place::Before(*op), loc, op.operand(ir), &attrs)?;
    ir.set_operand(op, 0, gathered.results(ir)[0]);
    set_sharding(ir, result, whole(ir, to))?;
    edit::reshard_uses(ir, Place::After(*op), result, to.encode(ir)).map(drop)
}

fn split(
    ir: &mut Ir,
    runtime: &mut Runtime,
    op: ReshapeOp,
    [from, to]: &[Layout; 2],
    manual: Axes,
    splits: &[Split],
) -> Result<()> {
    let (input, shape) = (op.operand(ir), emit::shape(ir, op.result(ir)));
    let b = &mut emit::before(ir, *op);
    let frame = &Frame::new(b, from, manual)?;
    let (fill, input) = (emit::zero_like(b, input)?, frame.evened(b, input, None)?);
    let result = frame.run(b, input, &[(fill, None)], (to, &shape), |b, pieces| {
        let mut value = pieces[0];
        for Split { dim, axes, own, offsets } in splits {
            let mut exchange = Exchange { frame, runtime, dim: *dim, axes, fill: pieces[1] };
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
        let reshaped = hlo::reshape(b, value, &frame.local_shape(to, &shape))?;
        let sharding = frame.inside(to).encode(b);
        Ok(mark(b, reshaped, sharding))
    })?;
    let result = emit::trim(b, result, &shape, Some(to.encode(b)))?;
    ir.replace(op, &[result])
}
