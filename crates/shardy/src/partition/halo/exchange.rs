//! The halo exchange along one dimension, which gives each device its [`Window`].
//!
//! All devices run the same ops. So each fetches from its neighbours as much as any device needs, joins that with its
//! own piece into a buffer, and cuts its window out of the buffer at an offset that it computes from its position:
//!
//! ```text
//! fill | left halo | own piece | right halo | fill
//! ```

use std::ops::Range;

use smalti_ir::{Builder, Result, Value};
use smalti_stablehlo::stablehlo::{self as hlo, ComparisonDirection as Is};

use super::manual_region::ManualRegion;
use super::window::{Sides, Window};
use crate::model::axis::{Axis, piece_count};
use crate::partition::emit::{self, annotate, ceil_div, with};
use crate::partition::runtime::Runtime;

pub(super) struct HaloExchange<'a> {
    pub region: &'a ManualRegion<'a>,
    pub runtime: &'a mut Runtime,
    pub dim: usize,
    pub axes: &'a [Axis],
    /// What lies beyond the ends of the input.
    pub fill: Value,
}

/// The indices of a dynamic slice: `along` for the dimension of the exchange, and `zero` for all others.
pub(super) struct Start {
    pub along: Value,
    pub zero: Value,
}

impl HaloExchange<'_> {
    /// Which piece the running device has, in a type that holds numbers up to `bound`.
    pub fn own_piece(&self, b: &mut Builder<'_>, bound: i64) -> Result<Value> {
        self.runtime.own_piece(b, &self.region.devices, self.axes, emit::index_type(bound))
    }

    /// Annotates what is sharded along free axes. Without any, jaxlib leaves these ops without a sharding.
    fn annotate_if_sharded(&self, b: &mut Builder<'_>, value: Value) -> Value {
        let inner = self.region.inner;
        if inner.sharded_axes(b).next().is_some() { annotate(b, value, inner) } else { value }
    }

    fn part(&self, b: &mut Builder<'_>, value: Value, range: Range<i64>) -> Result<Value> {
        let part = emit::slice_dim(b, value, self.dim, range.start, range.end)?;
        Ok(annotate(b, part, self.region.inner))
    }

    /// `value` as the device `hops` pieces further on has it. A device without such a neighbour gets zeros, or the fill
    /// if `own_piece` is given.
    fn fetch(&mut self, b: &mut Builder<'_>, value: Value, hops: i64, own_piece: Option<Value>) -> Result<Value> {
        if hops == 0 {
            return Ok(value);
        }
        let pairs = self.region.devices.pairs(self.axes, |piece| Some(piece - hops));
        let received = self.runtime.send(b, value, &pairs)?;
        self.annotate_if_sharded(b, received);
        let Some(own_piece) = own_piece else { return Ok(received) };

        let has_neighbour = if hops < 0 {
            emit::compare_to(b, own_piece, Is::Ge, -hops)?
        } else {
            emit::compare_to(b, own_piece, Is::Lt, piece_count(self.axes) - hops)?
        };
        let shape = emit::shape(b, value);
        let fill = emit::splat(b, self.fill, &shape)?;
        let has_neighbour = emit::splat(b, has_neighbour, &shape)?;
        let selected = hlo::select(b, has_neighbour, received, fill)?;
        for value in [fill, has_neighbour, selected] {
            self.annotate_if_sharded(b, value);
        }
        Ok(selected)
    }

    /// The whole pieces of the neighbours within `hops`, with the device's own among them. See [`Self::fetch`].
    pub fn fetch_pieces(
        &mut self,
        b: &mut Builder<'_>,
        value: Value,
        hops: Sides,
        own_piece: Option<Value>,
    ) -> Result<Value> {
        let parts = (-hops.left..=hops.right).map(|hops| self.fetch(b, value, hops, own_piece));
        let parts = parts.collect::<Result<Vec<_>>>()?;
        self.concatenate(b, &parts)
    }

    fn concatenate(&self, b: &mut Builder<'_>, parts: &[Value]) -> Result<Value> {
        if let [only] = *parts {
            return Ok(only);
        }
        let joined = hlo::concatenate(b, parts, self.dim as i64)?;
        Ok(annotate(b, joined, self.region.inner))
    }

    /// Spreads `buffer` out by `dilation`, and adds `edges` of fill.
    pub fn pad(&self, b: &mut Builder<'_>, buffer: Value, edges: Sides, dilation: i64) -> Result<Value> {
        let along = |amount| with(&vec![0; self.region.sharding.dims.len()], self.dim, amount);
        let padded = hlo::pad(b, buffer, self.fill, &along(edges.left), &along(edges.right), &along(dilation - 1))?;
        Ok(annotate(b, padded, self.region.inner))
    }

    /// The `span` elements of `buffer` from `start` on.
    pub fn cut(&self, b: &mut Builder<'_>, buffer: Value, start: Start, span: i64) -> Result<Value> {
        let shape = with(&emit::shape(b, buffer), self.dim, span);
        let starts = with(&vec![start.zero; shape.len()], self.dim, start.along);
        let window = hlo::dynamic_slice(b, buffer, &starts, &shape)?;
        Ok(annotate(b, window, self.region.inner))
    }

    /// Fetches just the elements that some device needs. With `sees_fill`, the window has the fill wherever the input
    /// has ended or is dilated; else it may have anything there.
    pub fn with_exact_halos(
        &mut self,
        b: &mut Builder<'_>,
        window: &Window,
        value: Value,
        sees_fill: bool,
    ) -> Result<Value> {
        let Window { piece_size, dilation, .. } = *window;
        let mut halo = window.reach(window.padded_size());
        if sees_fill {
            halo = halo.map(|reach| reach.max(0));
        }
        // A device drops no more of its own piece than it gets from a neighbour, and never all of it.
        halo.left = if halo.right >= piece_size { halo.left.max(0) } else { halo.left.max(-halo.right.max(0)) };
        let overhang = window.overhang();

        let own_piece = self.own_piece(b, window.offset_bound())?;
        let mut parts = Vec::new();
        for hops in -ceil_div(halo.left, piece_size)..=ceil_div(halo.right, piece_size) {
            // What the buffer has of the piece that is `hops` further on.
            let start = (-halo.left - hops * piece_size).max(0);
            let end = (piece_size + halo.right - hops * piece_size).min(piece_size);
            let needs_no_slice = start == 0 && end == piece_size && (hops == 0 || !sees_fill);
            let part = if needs_no_slice { value } else { self.part(b, value, start..end)? };
            let needs_fill = sees_fill || (hops > 0 && overhang.right > 0);
            parts.push(self.fetch(b, part, hops, needs_fill.then_some(own_piece))?);
        }
        let mut buffer = self.concatenate(b, &parts)?;
        let edges = Sides { left: overhang.left * dilation, right: (overhang.right + 1) * dilation - 1 };
        if sees_fill && edges != Sides::NONE {
            buffer = self.pad(b, buffer, edges, dilation)?;
        }
        let start = window_start(b, window, own_piece, (halo.left + overhang.left) * dilation)?;
        self.cut(b, buffer, start, window.span)
    }

    /// Fetches whole pieces from several hops away. A permute leaves zeros, so a fill of zeros needs no mask.
    pub fn with_whole_pieces(
        &mut self,
        b: &mut Builder<'_>,
        window: &Window,
        value: Value,
        is_fill_zero: bool,
    ) -> Result<Value> {
        let hops = window.hops();
        let own_piece = self.own_piece(b, window.offset_bound())?;
        let pieces = self.fetch_pieces(b, value, hops, (!is_fill_zero).then_some(own_piece))?;
        // A window that lies outside the buffer is pushed into an edge, where it finds only fill.
        let edge = window.span * window.dilation;
        let buffer = self.pad(b, pieces, Sides::both(edge), window.dilation)?;
        let mut start = window_start(b, window, own_piece, hops.left * window.piece_size * window.dilation + edge)?;
        start.along = hlo::maximum(b, start.along, start.zero)?;
        self.cut(b, buffer, start, window.span)
    }

    /// A single element goes straight from the device that has it to the first one.
    pub fn single_element(&mut self, b: &mut Builder<'_>, window: &Window, value: Value) -> Result<Value> {
        let sender = window.first / window.piece_size;
        let index = window.first % window.piece_size;
        let element = if window.piece_size == 1 { value } else { self.part(b, value, index..index + 1)? };
        if sender == 0 {
            return Ok(element);
        }
        let own_piece = self.own_piece(b, window.pieces)?;
        let shape = emit::shape(b, element);
        let fill = emit::splat(b, self.fill, &shape)?;
        let pairs = self.region.devices.pairs(self.axes, |piece| (piece == sender).then_some(0));
        let received = self.runtime.send(b, element, &pairs)?;
        let is_first = emit::compare_to(b, own_piece, Is::Eq, 0)?;
        let is_first = emit::splat(b, is_first, &shape)?;
        hlo::select(b, is_first, received, fill)
    }
}

/// Where the window begins in a buffer that has `margin` elements before the device's own piece.
fn window_start(b: &mut Builder<'_>, window: &Window, own_piece: Value, margin: i64) -> Result<Start> {
    let ty = own_piece.ty(b);
    // By this much each window lies further on in its buffer than the one before.
    let drift = window.step - window.piece_size * window.dilation;
    let along = if drift == 0 {
        emit::filled(b, ty, window.first + margin)?
    } else {
        let drift = emit::filled(b, ty, drift)?;
        let base = emit::filled(b, ty, window.first + margin)?;
        let drifted = hlo::multiply(b, own_piece, drift)?;
        hlo::add(b, drifted, base)?
    };
    Ok(Start { along, zero: emit::filled(b, ty, 0)? })
}
