//! A tiled layout as digits of the indices of an array, and the layout that is left when dimensions are reduced.
//!
//! Tiling writes each index in a mixed radix. Under the tiles 64x8 and 16x8, a row has three digits: which tile of 64,
//! which of its four tiles of 16, and which row in that. Each dimension of the tiled shape is one such digit, and the
//! layout gives some of them to warps, some to lanes and one to the vector in a register.

use super::registers::from_end;
use super::{ThreadDim, TiledLayout};

/// One digit of an index.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) struct Digit {
    /// The dimension of the array, where 0 is the last.
    pub axis: usize,
    /// By how much the index grows when the digit grows by one.
    pub weight: i64,
    pub size: i64,
}

/// The digits of `shape` under `tiles`, in the order of the tiled shape. The tiles must fit.
pub(super) fn digits_of(shape: &[i64], tiles: &[Vec<i64>]) -> Vec<Digit> {
    let levels: Vec<&[i64]> = std::iter::once(shape).chain(tiles.iter().map(Vec::as_slice)).collect();
    let mut digits = Vec::new();
    for (level, sizes) in levels.iter().enumerate() {
        let inner = levels.get(level + 1).copied().unwrap_or_default();
        for (dim, &size) in sizes.iter().enumerate() {
            let axis = sizes.len() - 1 - dim;
            let weight = inner.iter().rev().nth(axis).copied().unwrap_or(1);
            digits.push(Digit { axis, weight, size: size / weight });
        }
    }
    digits
}

impl TiledLayout {
    /// The outermost tile. The layout fits the shapes that end in multiples of it.
    pub fn tile(&self) -> &[i64] {
        self.tiling.first().map_or(&[], Vec::as_slice)
    }

    /// The digits within the outermost tile.
    fn digits(&self) -> Vec<Digit> {
        digits_of(self.tile(), self.tiling.get(1..).unwrap_or_default())
    }

    pub(super) fn digit(&self, index: i64) -> Digit {
        let digits = self.digits();
        digits[from_end(&digits, index)]
    }

    /// How many elements one register holds.
    pub fn vector_length(&self) -> i64 {
        self.digit(self.vector_dim).size
    }

    /// The layout of what is left when the dimensions `axes` of an array of this `rank` are summed away. The threads
    /// that differed along them then hold copies.
    pub fn reduce(&self, rank: usize, axes: &[usize]) -> Self {
        let is_gone = |axis: usize| axes.iter().any(|&dim| dim + axis + 1 == rank);
        let kept = |tile: &Vec<i64>| -> Vec<i64> {
            (0..tile.len()).filter(|dim| !is_gone(tile.len() - 1 - dim)).map(|dim| tile[dim]).collect()
        };
        let mut tiles: Vec<Vec<i64>> = self.tiling.iter().map(kept).filter(|tile| !tile.is_empty()).collect();
        if is_gone(self.digit(self.vector_dim).axis) {
            tiles.push(vec![1]);
        }
        self.on_tiles(tiles, |digit| {
            let gone_after = (0..digit.axis).filter(|&axis| is_gone(axis)).count();
            (!is_gone(digit.axis)).then_some(Digit { axis: digit.axis - gone_after, ..digit })
        })
    }

    /// The one way in which JAX writes this layout: no tile repeats the one before or starts with a 1, and no digit of
    /// a thread has the size 1.
    pub fn canonical(&self) -> Self {
        self.on_tiles(self.tiling.clone(), Some)
    }

    /// The canonical layout with these `tiles`, in which each digit is the one that `image` gives, or is replicated.
    fn on_tiles(&self, tiles: Vec<Vec<i64>>, image: impl Fn(Digit) -> Option<Digit>) -> Self {
        let mut tiling: Vec<Vec<i64>> = tiles[..1].to_vec();
        for tile in &tiles[1..] {
            let start = tile.iter().position(|&size| size != 1).unwrap_or(tile.len() - 1);
            if !tiling[tiling.len() - 1].ends_with(&tile[start..]) {
                tiling.push(tile[start..].to_vec());
            }
        }
        let digits = digits_of(&tiling[0], &tiling[1..]);
        let index_of = |is_it: &dyn Fn(&Digit) -> bool| {
            let position = digits.iter().rposition(is_it).expect("a digit survives with its weight and size");
            position as i64 - digits.len() as i64
        };
        let thread_dim = |dim: &ThreadDim| {
            let ThreadDim::Dim(index) = *dim else { return Some(*dim) };
            let digit = self.digit(index);
            match image(digit) {
                None => Some(ThreadDim::Replicated(digit.size)),
                Some(_) if digit.size == 1 => None,
                Some(moved) => Some(ThreadDim::Dim(index_of(&|&other| other == moved))),
            }
        };
        let vector_dim = match image(self.digit(self.vector_dim)) {
            Some(moved) if moved.size > 1 => index_of(&|&other| other == moved),
            _ => digits
                .iter()
                .rposition(|other| other.size == 1)
                .map_or(-1, |position| position as i64 - digits.len() as i64),
        };
        let [warp_dims, lane_dims] =
            [&self.warp_dims, &self.lane_dims].map(|dims| dims.iter().filter_map(thread_dim).collect());
        Self { tiling, warp_dims, lane_dims, vector_dim }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_has_a_digit_for_each_tile_that_cuts_it() {
        let rows = digits_of(&[128, 8], &[vec![64, 8], vec![16, 8]]).into_iter().filter(|digit| digit.axis == 1);
        let weights_and_sizes: Vec<_> = rows.map(|digit| (digit.weight, digit.size)).collect();
        assert_eq!(weights_and_sizes, [(64, 2), (16, 4), (1, 16)]);
    }

    #[test]
    fn after_a_reduction_a_row_is_with_the_threads_that_held_it() {
        use crate::layout::RegisterLayout::Tiled;
        let whole = Tiled(TiledLayout::wgmma()).on(&[64, 8]).unwrap();
        let reduced = Tiled(TiledLayout::wgmma().reduce(2, &[1])).on(&[64]).unwrap();
        for row in 0..64 {
            let first = reduced.holder(&[row]).unwrap();
            let offsets = reduced.replica_offsets().into_iter();
            let after: Vec<_> = offsets.map(|(warp, lane)| (first.warp + warp, first.lane + lane)).collect();
            let holders = (0..8).map(|column| whole.holder(&[row, column]).unwrap());
            let mut before: Vec<_> = holders.map(|holder| (holder.warp, holder.lane)).collect();
            before.dedup();
            assert_eq!(after, before, "row {row}");
        }
    }
}
