//! Which elements of its input each piece of a pad or slice needs, along one dimension.
//!
//! Each piece of the result is a window of the input. The windows are evenly spaced, but not by the size of the input's
//! pieces, so they drift. For `x[1:7]` of 8 elements on 2 devices:
//!
//! ```text
//! input pieces    0 1 2 3 | 4 5 6 7
//! windows           1 2 3 | 4 5 6
//! ```
//!
//! Here no window leaves its device's piece. For `x[2:8]`, the first would need element 4 from its neighbour.

use std::ops::Range;

use smalti_ir::{Ir, Op};
use smalti_stablehlo::stablehlo::{PadOp, SliceOp};

use super::{MAX_EXTENT, MAX_PIECES};
use crate::model::TensorSharding;
use crate::model::axis::{Axis, piece_count};
use crate::partition::emit::{self, ceil_div};

/// An amount before the start of something, and one after its end.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Sides {
    pub left: i64,
    pub right: i64,
}

impl Sides {
    pub const NONE: Self = Self::both(0);

    pub const fn both(amount: i64) -> Self {
        Self { left: amount, right: amount }
    }

    pub fn map(self, change: impl Fn(i64) -> i64) -> Self {
        Self { left: change(self.left), right: change(self.right) }
    }
}

/// How the pieces of a result lie over those of the input.
#[derive(Clone, Copy)]
pub(super) struct Window {
    pub pieces: i64,
    /// The size of the input, without padding.
    size: i64,
    /// The size of a piece of the input.
    pub piece_size: i64,
    /// Piece `n` of the result begins at `first + n * step` in the input, once that is spread out by `dilation`.
    pub first: i64,
    pub step: i64,
    pub dilation: i64,
    /// How many elements it covers.
    pub span: i64,
}

impl Window {
    /// `None` if the numbers are too large, as for the next one.
    pub fn of_pad(ir: &Ir, op: PadOp, dim: usize, axes: &[Axis]) -> Option<Self> {
        let first = op.edge_padding_low(ir)[dim].checked_neg()?;
        let dilation = op.interior_padding(ir)[dim].checked_add(1)?;
        let window = Self::new(ir, *op, dim, axes, first, 1)?;
        let extent = dilation.checked_mul(window.padded_size())?;
        (extent.unsigned_abs() <= MAX_EXTENT).then_some(Self { dilation, ..window })
    }

    pub fn of_slice(ir: &Ir, op: SliceOp, dim: usize, axes: &[Axis]) -> Option<Self> {
        Self::new(ir, *op, dim, axes, op.start_indices(ir)[dim], op.strides(ir)[dim])
    }

    fn new(ir: &Ir, op: Op, dim: usize, axes: &[Axis], first: i64, stride: i64) -> Option<Self> {
        let size = emit::shape(ir, op.operands(ir)[0])[dim];
        let result_size = emit::shape(ir, op.results(ir)[0])[dim];
        let pieces = piece_count(axes);
        let piece_size = ceil_div(size, pieces);
        let step = ceil_div(result_size, pieces).checked_mul(stride)?;
        let is_too_large = [size, result_size, first, step].iter().any(|number| number.unsigned_abs() > MAX_EXTENT);
        if is_too_large || pieces > MAX_PIECES || piece_size <= 0 {
            return None;
        }
        Some(Self { pieces, size, piece_size, first, step, dilation: 1, span: step - stride + 1 })
    }

    pub fn padded_size(&self) -> i64 {
        self.piece_size * self.pieces
    }

    /// The element of the input at which the window of `piece` begins.
    fn start(&self, piece: i64) -> i64 {
        (self.first + piece * self.step).div_euclid(self.dilation)
    }

    /// The elements below `size` that `piece` needs.
    fn needed(&self, piece: i64, size: i64) -> Range<i64> {
        self.start(piece).max(0)..size.min(self.start(piece) + self.span)
    }

    /// How far before and after its own piece any device must reach, for the elements below `size`. Less than 0 means
    /// that none needs that end of its piece.
    pub fn reach(&self, size: i64) -> Sides {
        let mut widest: Option<Sides> = None;
        for piece in 0..self.pieces {
            let needed = self.needed(piece, size);
            if needed.is_empty() {
                continue;
            }
            let left = piece * self.piece_size - needed.start;
            let right = needed.end - (piece + 1) * self.piece_size;
            let so_far = widest.unwrap_or(Sides { left, right });
            widest = Some(Sides { left: so_far.left.max(left), right: so_far.right.max(right) });
        }
        widest.unwrap_or_default()
    }

    /// From how many neighbours on each side any device needs elements.
    pub fn hops(&self) -> Sides {
        self.reach(self.size).map(|reach| ceil_div(reach.max(0), self.piece_size))
    }

    /// Whether each device has all that it needs.
    pub fn is_local(&self) -> bool {
        self.hops() == Sides::NONE
    }

    /// Whether each window begins where its device's piece does.
    pub fn is_aligned(&self) -> bool {
        self.first == 0 && self.step == self.piece_size
    }

    /// From several hops on, a gather is as cheap once about all pieces are needed.
    pub fn beats_gather(&self) -> bool {
        let Sides { left, right } = self.hops();
        left.max(right) <= 1 || left + right + 1 < self.pieces
    }

    /// How far the windows stick out before and after the padded input.
    pub fn overhang(&self) -> Sides {
        let right = self.start(self.pieces - 1) + self.span - self.padded_size();
        Sides { left: -self.start(0), right }.map(|amount| amount.max(0))
    }

    /// A bound on all offsets that an exchange computes at run time.
    pub fn offset_bound(&self) -> i64 {
        2 * (self.pieces * (self.step + self.piece_size * self.dilation) + self.first.abs())
    }
}

/// Whether `op` is a pad or slice that needs no exchange along `dim`. `shardings` are those of all its tensors.
pub(super) fn stays_in_place(ir: &Ir, op: Op, dim: usize, shardings: &[Option<&TensorSharding>]) -> bool {
    let [Some(input), .., Some(result)] = shardings else { return false };
    let (Some(input), Some(result)) = (input.dims.get(dim), result.dims.get(dim)) else { return false };
    if input.axes != result.axes {
        false
    } else if let Some(pad) = op.cast(ir) {
        Window::of_pad(ir, pad, dim, &input.axes).is_some_and(|window| window.dilation == 1 && window.is_local())
    } else if let Some(slice) = op.cast(ir) {
        Window::of_slice(ir, slice, dim, &input.axes).is_some_and(|window| window.is_aligned())
    } else {
        false
    }
}
