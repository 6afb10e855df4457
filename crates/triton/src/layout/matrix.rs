//! The layouts of AMD's matrix instructions: MFMA on CDNA and WMMA on RDNA.

use smalti_ir::{Context, Result, ensure};

use super::distributed::listed_bases;
use super::tile::Level::{Lane, Register, Warp};
use super::tile::Tile;
use super::{Distributed, Extents};
use crate::ttg::{DotOperandAttr, MfmaAttr, WmmaAttr};

/// The left or the right operand of a product.
#[derive(Clone, Copy)]
pub(super) struct Operand {
    /// The axis that is summed over.
    pub k_axis: usize,
    /// The axis that it shares with the result.
    outer_axis: usize,
    k_width: i64,
}

impl Operand {
    pub fn new(cx: &Context, layout: DotOperandAttr, rank: usize) -> Self {
        let rows = rank.saturating_sub(2);
        let columns = rank.saturating_sub(1);
        let (k_axis, outer_axis) = if layout.op_idx(cx) == 0 { (columns, rows) } else { (rows, columns) };
        Self { k_axis, outer_axis, k_width: layout.k_width(cx) }
    }
}

/// The axis along which the lanes of a result go first, and the other one.
fn result_axes(rank: usize, is_transposed: bool) -> (usize, usize) {
    if is_transposed { (rank - 2, rank - 1) } else { (rank - 1, rank - 2) }
}

pub(super) fn mfma(cx: &Context, layout: MfmaAttr, operand: Option<Operand>, extents: Extents) -> Result<Distributed> {
    let rank = extents.sizes().len();
    let shape = layout.instr_shape(cx);
    ensure!(matches!(shape, [32, 32, ..] | [16, 16, ..]), "MFMA instructions of the shape {shape:?} are not supported");
    let side = shape[0];
    let mut tile = Tile::new(rank);
    match operand {
        Some(Operand { k_axis, outer_axis, k_width }) => {
            tile.grow(Register, k_axis, k_width).grow(Lane, outer_axis, side).grow(Lane, k_axis, 64 / side);
            tile.fill(k_axis, extents.sizes()[k_axis]);
        }
        None => {
            let (across, down) = result_axes(rank, layout.is_transposed(cx));
            tile.grow(Register, down, if layout.element_bit_width(cx) == 64 { 1 } else { 4 });
            tile.grow(Lane, across, side).grow(Lane, down, 64 / side).fill(down, side);
        }
    }
    for axis in (0..rank).rev() {
        let warps = layout.warps_per_cta(cx)[axis];
        if operand.is_some_and(|operand| operand.k_axis == axis) {
            tile.repeat(Warp, warps);
        } else {
            tile.grow(Register, axis, layout.tiles_per_warp(cx).map_or(1, |tiles| tiles[axis]));
            tile.grow(Warp, axis, warps).fill(axis, extents.sizes()[axis]);
        }
    }
    tile.fit(extents, (0..rank).rev())
}

pub(super) fn wmma(cx: &Context, layout: WmmaAttr, operand: Option<Operand>, extents: Extents) -> Result<Distributed> {
    const SIDE: i64 = 16;
    let rank = extents.sizes().len();
    let is_first_version = layout.version(cx) == 1;
    ensure!(rank >= 2, "a WMMA layout needs a matrix");
    ensure!(layout.instr_shape(cx)[..2] == [SIDE; 2], "only WMMA instructions of 16 by 16 are supported");
    let mut tile = Tile::new(rank);
    let (across, down) = result_axes(rank, layout.is_transpose(cx));
    match operand {
        Some(Operand { k_axis, outer_axis, k_width }) => {
            tile.grow(Register, k_axis, k_width).grow(Lane, outer_axis, SIDE);
            if is_first_version {
                tile.repeat(Lane, 2)
            } else {
                tile.grow(Lane, k_axis, 2)
            };
            tile.fill(k_axis, extents.sizes()[k_axis])
        }
        None if is_first_version => tile.grow(Lane, across, SIDE).grow(Lane, down, 2).grow(Register, down, 8),
        None => tile.grow(Register, down, 8).grow(Lane, across, SIDE).grow(Lane, down, 2),
    };
    // The attribute counts in whole instructions.
    let scale = |axis: usize| match operand {
        Some(operand) if operand.k_axis == axis => 0,
        _ if axis + 2 < rank => 1,
        _ => SIDE,
    };
    for (level, name) in [(Register, "register"), (Warp, "warp")] {
        for basis in listed_bases(cx, *layout, name) {
            tile.push(level, basis.iter().enumerate().map(|(axis, step)| step * scale(axis)).collect());
        }
    }
    tile.fit(extents, (0..rank).rev())
}
