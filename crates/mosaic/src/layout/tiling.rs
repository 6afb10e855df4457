//! Cutting the last dimensions of an array into tiles, again and again.

use smalti_ir::{Result, ensure, error};

/// An array's shape after some tilings: each splits its dimensions into the tiles' count and, at the end, their size.
#[derive(Clone, Debug)]
pub(super) struct Tiling {
    pub tiles: Vec<Vec<i64>>,
    pub shape: Vec<i64>,
    pub tiled_shape: Vec<i64>,
    pub elements: i64,
}

/// `64x16`
pub(crate) fn shape_text(shape: &[i64]) -> String {
    shape.iter().map(i64::to_string).collect::<Vec<_>>().join("x")
}

/// The number of elements of a shape whose sizes are all positive.
pub(super) fn element_count(shape: &[i64]) -> Result<i64> {
    ensure!(shape.iter().all(|&size| size > 0), "every size of the shape {} must be at least 1", shape_text(shape));
    shape
        .iter()
        .try_fold(1i64, |count, &size| count.checked_mul(size))
        .ok_or_else(|| error!("the shape {} is too large", shape_text(shape)))
}

/// The position in row-major order of the index whose parts and sizes are given.
pub(super) fn linear(parts: impl IntoIterator<Item = (i64, i64)>) -> i64 {
    parts.into_iter().fold(0, |position, (index, size)| position * size + index)
}

impl Tiling {
    pub fn new(shape: &[i64], tiles: &[Vec<i64>]) -> Result<Self> {
        let elements = element_count(shape)?;
        let mut tiled_shape = shape.to_vec();
        for (level, tile) in tiles.iter().enumerate() {
            element_count(tile)?;
            let subject = if level == 0 {
                format!("the shape {}", shape_text(shape))
            } else {
                format!("the tile {}", shape_text(&tiles[level - 1]))
            };
            let rank = if level == 0 { shape.len() } else { tiles[level - 1].len() };
            ensure!(tile.len() <= rank, "{subject} has fewer dimensions than the tile {}", shape_text(tile));
            let first = tiled_shape.len() - tile.len();
            for (offset, (size, &part)) in tiled_shape[first..].iter_mut().zip(tile).enumerate() {
                let dimension = rank - tile.len() + offset;
                let below = (*size / part).max(1) * part;
                ensure!(
                    *size % part == 0,
                    "dimension {dimension} of {subject} is {size}, but must be a multiple of {part}, such as {below} or {}: \
                     the shapes that fit end in multiples of {}",
                    below.saturating_add(part),
                    shape_text(tile)
                );
                *size /= part;
            }
            tiled_shape.extend(tile);
        }
        Ok(Self { tiles: tiles.to_vec(), shape: shape.to_vec(), tiled_shape, elements })
    }

    /// The index in `tiled_shape` of the element at `index`.
    pub fn apply(&self, index: &[i64]) -> Result<Vec<i64>> {
        let is_inside = index.len() == self.shape.len()
            && index.iter().zip(&self.shape).all(|(index, &size)| (0..size).contains(index));
        ensure!(is_inside, "the shape {} has no element {index:?}", shape_text(&self.shape));
        let mut tiled = index.to_vec();
        for tile in &self.tiles {
            for (dimension, &size) in (tiled.len() - tile.len()..).zip(tile) {
                tiled.push(tiled[dimension] % size);
                tiled[dimension] /= size;
            }
        }
        Ok(tiled)
    }

    /// Every index of `shape`, in row-major order.
    pub fn indices(&self) -> impl Iterator<Item = Vec<i64>> {
        (0..self.elements).map(|mut position| {
            let mut index = vec![0; self.shape.len()];
            for (part, size) in index.iter_mut().zip(&self.shape).rev() {
                *part = position % size;
                position /= size;
            }
            index
        })
    }
}
