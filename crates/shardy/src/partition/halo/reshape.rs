//! Reshapes whose two sides do not put the same elements on each device.
//!
//! That is so where axes do not divide a dimension, and the padding falls in different places, and where the rule of a
//! reshape has let an axis cut the two sides at different distances. For
//! 6 elements that become 3 x 2, with rows on 2 devices:
//!
//! ```text
//! operand    a b c   | d e f
//! result     a b c d | e f _ _
//! ```
//!
//! The dimensions fall into [`Group`]s, each of which is judged by itself. If all that need it are a [`Split`], a halo
//! exchange does the job. Otherwise those groups are gathered.

use std::ops::Range;

use smalti_ir::{Ir, Place, Result, Value, ensure};
use smalti_stablehlo::stablehlo::{self as hlo, ReshapeOp};

use super::MAX_PIECES;
use super::exchange::{HaloExchange, Start};
use super::manual_region::ManualRegion;
use super::window::Sides;
use crate::edit;
use crate::model::axis::{self, Axes, Axis};
use crate::model::{MeshRef, TensorSharding};
use crate::partition::emit::{self, ceil_div};
use crate::partition::runtime::Runtime;
use crate::shardings::{resolved_sharding, set_sharding};

/// A dimension and the number of its pieces.
#[derive(Clone, Copy, PartialEq)]
struct Cut {
    size: i64,
    pieces: i64,
}

impl Cut {
    fn is_even(self) -> bool {
        self.size % self.pieces == 0
    }

    fn piece_size(self) -> i64 {
        ceil_div(self.size, self.pieces)
    }
}

/// Some consecutive dimensions of the operand or the result.
#[derive(Clone)]
struct Side<'a> {
    shape: &'a [i64],
    sharding: &'a TensorSharding,
    dims: Range<usize>,
}

impl Side<'_> {
    fn axes(&self) -> Axes {
        self.dims.clone().flat_map(|dim| &self.sharding.dims[dim].axes).copied().collect()
    }

    fn cuts(&self) -> impl DoubleEndedIterator<Item = Cut> {
        self.dims.clone().map(|dim| Cut { size: self.shape[dim], pieces: self.sharding.dims[dim].piece_count() })
    }

    fn element_count(&self) -> i64 {
        self.cuts().fold(1, |count, cut| count.saturating_mul(cut.size))
    }

    fn can_grow(&self) -> bool {
        self.dims.end < self.shape.len()
    }

    /// How many elements a piece has, if they are contiguous in row-major order.
    fn contiguous_length(&self) -> Option<i64> {
        // Leading dimensions of which a piece has one element do not count. After the next, none may be sharded.
        let mut cuts = self.cuts().skip_while(|cut| cut.size <= cut.pieces);
        let mut length = cuts.next().map_or(1, Cut::piece_size);
        for cut in cuts {
            if cut.pieces > 1 {
                return None;
            }
            length = length.checked_mul(cut.size)?;
        }
        Some(length)
    }

    /// For each axis, how many elements apart the pieces of two neighbours along it begin. The sizes must be even.
    fn strides(&self) -> Vec<(i64, Axis)> {
        let dims = self.dims.clone().map(|dim| (self.shape[dim], &self.sharding.dims[dim].axes[..]));
        axis::strides(dims).unwrap_or_default()
    }

    /// Where `piece` begins among all elements.
    fn start(&self, mut piece: i64) -> i64 {
        let mut start = 0i64;
        let mut stride = 1i64;
        for cut in self.cuts().rev() {
            start = start.saturating_add((piece % cut.pieces * cut.piece_size()).saturating_mul(stride));
            piece /= cut.pieces;
            stride = stride.saturating_mul(cut.size);
        }
        start
    }
}

/// Dimensions of the operand and of the result that hold the same elements.
#[derive(Clone)]
struct Group<'a> {
    from: Side<'a>,
    to: Side<'a>,
}

impl Group<'_> {
    /// Given the empty group at the start, splits both shapes into the shortest groups.
    fn all_from(mut self) -> Vec<Self> {
        let mut groups = Vec::new();
        while self.from.can_grow() || self.to.can_grow() {
            let lags = |side: &Side<'_>, other: &Side<'_>| {
                side.can_grow() && (side.dims.is_empty() || side.element_count() < other.element_count())
            };
            loop {
                if lags(&self.from, &self.to) {
                    self.from.dims.end += 1;
                } else if lags(&self.to, &self.from) {
                    self.to.dims.end += 1;
                } else {
                    break;
                }
            }
            groups.push(self.clone());
            self.from.dims.start = self.from.dims.end;
            self.to.dims.start = self.to.dims.end;
        }
        groups
    }

    fn is_padded(&self) -> bool {
        !self.from.cuts().chain(self.to.cuts()).all(Cut::is_even)
    }

    /// Whether both sides number their pieces by the same axes, however those are split between dimensions.
    fn has_same_axes(&self) -> bool {
        axis::joined(self.from.axes()) == axis::joined(self.to.axes())
    }

    /// Whether each device has the same elements on both sides.
    fn is_local(&self) -> bool {
        if !self.is_padded() {
            return self.from.strides() == self.to.strides();
        }
        if !self.has_same_axes() {
            return false;
        }
        let nontrivial =
            |side: &Side<'_>| side.cuts().filter(|cut| cut.size != 1 || cut.pieces != 1).collect::<Vec<_>>();
        let from = nontrivial(&self.from);
        let to = nontrivial(&self.to);
        // Padding in any but the first dimension would lie between the real elements.
        let is_padded_at_end = |cuts: &[Cut]| cuts.iter().skip(1).all(|cut| cut.is_even());
        let length = self.from.contiguous_length();
        let has_same_length = length.is_some() && length == self.to.contiguous_length();
        from == to || (has_same_length && is_padded_at_end(&from) && is_padded_at_end(&to))
    }

    fn as_split(&self) -> Option<Split> {
        let [operand] = self.from.cuts().collect::<Vec<_>>()[..] else { return None };
        let piece_size = operand.piece_size();
        let fits = self.is_padded()
            && self.has_same_axes()
            && operand.pieces <= MAX_PIECES
            && self.to.cuts().all(|cut| cut.size > 1)
            && self.to.contiguous_length() == Some(piece_size);
        if !fits {
            return None;
        }
        // A piece that is all padding may take anything.
        let offset = |piece| match self.to.start(piece) {
            start if start < operand.size => start - piece * piece_size,
            _ => 0,
        };
        let offsets: Vec<i64> = (0..operand.pieces).map(offset).collect();
        let needs_only_neighbours = offsets.iter().all(|offset| offset.abs() <= piece_size);
        needs_only_neighbours.then(|| Split { dim: self.from.dims.start, axes: self.to.axes(), piece_size, offsets })
    }
}

/// One dimension that becomes several, so that each piece of the result is a window of it as long as its own pieces.
struct Split {
    dim: usize,
    axes: Axes,
    piece_size: i64,
    /// How far each window begins from the device's own piece.
    offsets: Vec<i64>,
}

pub(super) fn resolve(ir: &mut Ir, runtime: &mut Runtime, op: ReshapeOp, mesh: MeshRef, exchange: bool) -> Result<()> {
    let from_shape = emit::shape(ir, op.operand(ir));
    let to_shape = emit::shape(ir, op.result(ir));
    let sharding_of = |value: Value, rank| -> Result<TensorSharding> {
        Ok(resolved_sharding(ir, *op, value)?.unwrap_or_else(|| TensorSharding::fully_replicated(mesh, rank)))
    };
    let from = &sharding_of(op.operand(ir), from_shape.len())?;
    let to = &sharding_of(op.result(ir), to_shape.len())?;
    let empty = Group {
        from: Side { shape: &from_shape, sharding: from, dims: 0..0 },
        to: Side { shape: &to_shape, sharding: to, dims: 0..0 },
    };
    let groups = empty.all_from();
    let moving: Vec<&Group<'_>> = groups.iter().filter(|group| !group.is_local()).collect();
    if moving.is_empty() {
        return Ok(());
    }
    let are_meshes_alike = from.is_unsharded() || to.is_unsharded() || from.mesh.has_axes_of(ir, to.mesh);
    ensure!(are_meshes_alike, "a reshape that moves elements between meshes with other axes is not supported");

    if exchange && let Some(splits) = moving.iter().map(|group| group.as_split()).collect::<Option<Vec<_>>>() {
        // The reshape in the body works on pieces, so it must not see any padded dimension whole.
        let manual_axes = groups.iter().filter(|group| group.is_padded()).flat_map(|group| group.from.axes()).collect();
        return exchange_halos(ir, runtime, op, from, to, manual_axes, &splits);
    }
    let mut gathered = from.clone();
    let mut reshaped = to.clone();
    for group in moving {
        for dim in gathered.dims[group.from.dims.clone()].iter_mut().chain(&mut reshaped.dims[group.to.dims.clone()]) {
            dim.axes.clear();
        }
    }
    edit::reshard_operand(ir, *op, 0, gathered.encode(ir))?;
    set_sharding(ir, op.result(ir), reshaped.encode(ir))?;
    edit::reshard_uses(ir, Place::After(*op), op.result(ir), to.encode(ir))?;
    Ok(())
}

fn exchange_halos(
    ir: &mut Ir,
    runtime: &mut Runtime,
    op: ReshapeOp,
    from: &TensorSharding,
    to: &TensorSharding,
    manual_axes: Axes,
    splits: &[Split],
) -> Result<()> {
    let input = op.operand(ir);
    let shape = emit::shape(ir, op.result(ir));
    let b = &mut emit::before(ir, *op);
    let region = &ManualRegion::new(b, from, manual_axes)?;
    let fill = emit::zero_like(b, input)?;
    let input = region.padded(b, input, None)?;
    let result = region.run(b, input, &[(fill, None)], to, &shape, |b, pieces| {
        let mut value = pieces[0];
        for &Split { dim, ref axes, piece_size, ref offsets } in splits {
            let mut exchange = HaloExchange { region, runtime, dim, axes, fill: pieces[1] };
            let own_piece = exchange.own_piece(b, piece_size * 4)?;
            let hops = Sides {
                left: i64::from(offsets.iter().any(|&offset| offset < 0)),
                right: i64::from(offsets.iter().any(|&offset| offset > 0)),
            };
            let fetched = exchange.fetch_pieces(b, value, hops, Some(own_piece))?;
            let buffer = exchange.pad(b, fetched, Sides::both(piece_size), 1)?;
            let starts: Vec<i64> = offsets.iter().map(|offset| (1 + hops.left) * piece_size + offset).collect();
            let ty = own_piece.ty(b).element(b);
            let start = Start { along: emit::look_up(b, ty, &starts, own_piece)?, zero: emit::scalar(b, ty, 0)? };
            value = exchange.cut(b, buffer, start, piece_size)?;
        }
        let reshaped = hlo::reshape(b, value, &region.local_shape(to, &shape))?;
        Ok(region.make_piece_of(b, reshaped, to, &shape))
    })?;
    let result = emit::trim(b, result, &shape, Some(to.encode(b)))?;
    ir.replace(op, &[result])
}
