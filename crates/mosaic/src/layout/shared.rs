//! How an array lies in shared memory.

use smalti_ir::{Attr, Context, Result, bail, ensure, error};

use super::tiling::{Tiling, linear};
use crate::{SwizzleTransformAttr, SwizzlingMode, TileTransformAttr};

/// Swizzling moves pieces of this many bytes.
pub(super) const PIECE: i64 = 16;
/// The bytes across all banks, after which the swizzle moves on to its next permutation.
pub(super) const LINE: i64 = 128;

/// Where a swizzle puts `byte`: the number of its piece is XORed with that of its line, as far as a row has pieces.
pub(super) fn swizzled(byte: i64, pieces_per_row: i64) -> i64 {
    let line = byte / LINE;
    byte ^ (line % pieces_per_row * PIECE)
}

/// A row-major array, after some tilings and a swizzle.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct SharedLayout {
    /// The tiles, each cutting the one before.
    pub tiling: Vec<Vec<i64>>,
    /// The swizzle.
    pub swizzle: SwizzlingMode,
}

impl SharedLayout {
    /// The layout that a list of `#mosaic_gpu.tile` and `#mosaic_gpu.swizzle` transforms gives.
    pub fn from_transforms(cx: &Context, transforms: &[Attr]) -> Result<Self> {
        let mut layout = Self { tiling: Vec::new(), swizzle: SwizzlingMode::None };
        for (index, &transform) in transforms.iter().enumerate() {
            if let Some(tile) = TileTransformAttr::cast(cx, transform) {
                layout.tiling.push(tile.tiling(cx).to_vec());
            } else if let Some(swizzle) = SwizzleTransformAttr::cast(cx, transform) {
                ensure!(index + 1 == transforms.len(), "a swizzle must be the last transform");
                layout.swizzle = swizzle.swizzle(cx);
            } else {
                bail!("{} is neither a tile nor a swizzle", transform.brief(cx));
            }
        }
        Ok(layout)
    }

    /// This layout on an array of `shape` whose elements have `element_bits` bits.
    pub fn on(&self, shape: &[i64], element_bits: u32) -> Result<SharedMap> {
        ensure!(element_bits.is_power_of_two(), "the bits of an element must be a power of two, not {element_bits}");
        let tiling = Tiling::new(shape, &self.tiling)?;
        let element_bits = i64::from(element_bits);
        let row = self.swizzle.value();
        let bits = tiling.elements.checked_mul(element_bits).ok_or_else(|| error!("the array is too large"))?;
        let is_whole = self.swizzle == SwizzlingMode::None || bits % (8 * row) == 0;
        ensure!(
            is_whole,
            "the array has {} bytes, but this swizzle needs a multiple of {row}",
            (bits as u64).div_ceil(8)
        );
        Ok(SharedMap { tiling, element_bits, pieces_per_row: row / PIECE })
    }
}

/// A [`SharedLayout`] on an array of one shape and element size.
#[derive(Clone, Debug)]
pub struct SharedMap {
    pub(super) tiling: Tiling,
    pub(super) element_bits: i64,
    pub(super) pieces_per_row: i64,
}

impl SharedMap {
    /// The shape of the array.
    pub fn shape(&self) -> &[i64] {
        &self.tiling.shape
    }

    /// The first byte of the element at `index`, from the start of the buffer. Elements of fewer than 8 bits share one.
    pub fn byte_offset(&self, index: &[i64]) -> Result<i64> {
        let position = linear(self.tiling.apply(index)?.into_iter().zip(self.tiling.tiled_shape.iter().copied()));
        let byte = position * self.element_bits / 8;
        Ok(swizzled(byte, self.pieces_per_row))
    }

    /// The offset of each element, in row-major order.
    pub fn byte_offsets(&self) -> impl Iterator<Item = i64> {
        self.tiling.indices().filter_map(|index| self.byte_offset(&index).ok())
    }
}
