//! Building a layout from the inside out, before the shape is known.

use smalti_ir::{Result, ensure};

use super::{Distributed, Extents, Span};

#[derive(Clone, Copy)]
pub(super) enum Level {
    Register,
    Lane,
    Warp,
}

/// Bases as coordinates, and how far they reach along each axis.
pub(super) struct Tile {
    bases: [Vec<Vec<i64>>; 3],
    covered: Vec<i64>,
}

impl Tile {
    pub fn new(rank: usize) -> Self {
        Self { bases: Default::default(), covered: vec![1; rank] }
    }

    /// Makes the tile `count` times as long along `axis`, with more registers, lanes or warps.
    pub fn grow(&mut self, level: Level, axis: usize, count: i64) -> &mut Self {
        for _ in 0..count.max(1).ilog2() {
            let mut basis = vec![0; self.covered.len()];
            basis[axis] = self.covered[axis];
            // Far beyond any shape, a step is as good as none.
            self.covered[axis] = (self.covered[axis] * 2).min(1 << 40);
            self.push(level, basis);
        }
        self
    }

    /// Adds registers until the tile is `size` long along `axis`.
    pub fn fill(&mut self, axis: usize, size: i64) -> &mut Self {
        self.grow(Level::Register, axis, size / self.covered[axis])
    }

    /// Makes `count` times as many lanes or warps hold the same.
    pub fn repeat(&mut self, level: Level, count: i64) -> &mut Self {
        for _ in 0..count.max(1).ilog2() {
            self.push(level, vec![0; self.covered.len()]);
        }
        self
    }

    pub fn push(&mut self, level: Level, basis: Vec<i64>) {
        self.bases[level as usize].push(basis);
    }

    /// Wraps the tile around a smaller shape, and repeats it in registers over a larger one, along the axes in `order`.
    pub fn fit(&self, extents: Extents, order: impl IntoIterator<Item = usize>) -> Result<Distributed> {
        let [mut register, lane, warp] =
            self.bases.each_ref().map(|bases| bases.iter().map(|basis| extents.index(basis)).collect::<Vec<_>>());
        ensure!(lane.len() + warp.len() <= 12, "the layout has more than 4096 threads");
        let mut own = Span::default();
        register.retain(|&basis| own.insert(basis));
        let mut span = Span::of(register.iter().chain(&lane).chain(&warp));
        register.extend(order.into_iter().flat_map(|axis| extents.steps(axis)).filter(|&step| span.insert(step)));
        Ok(Distributed { extents, register, lane, warp })
    }
}
