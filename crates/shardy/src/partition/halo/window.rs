//! Pads and slices. Along a dimension, each piece of the result is a window of the input, which the device cuts out of
//! its own piece with the ends of its neighbours' pieces around it.

use std::ops::Range;

use smalti_ir::{Builder, Ir, Op, Result, Value};
use smalti_stablehlo::stablehlo::{self as hlo, ComparisonDirection as Is, PadOp, SliceOp};

use super::MAX_EXTENT;
use super::manual_region::ManualRegion;
use crate::model::TensorSharding;
use crate::model::axis::{Axis, piece_count};
use crate::partition::emit::{self, Runtime, annotate, ceil_div, with};

/// How the pieces of a result lie over those of the input, along one dimension.
pub(super) struct Window {
    pieces: i64,
    /// The size of the input, and of a piece of it.
    size: i64,
    own: i64,
    /// Piece `n` of the result begins at `first + n * step` in the input, once that is spread out by `dilation`.
    first: i64,
    step: i64,
    dilation: i64,
    /// How many elements it covers.
    span: i64,
}

impl Window {
    fn of_pad(ir: &Ir, op: PadOp, dim: usize, axes: &[Axis]) -> Option<Self> {
        let (low, dilation) = (op.edge_padding_low(ir)[dim], op.interior_padding(ir)[dim].checked_add(1)?);
        let window = Self::new(ir, *op, dim, axes, low.checked_neg()?, 1)?;
        let fits = dilation.checked_mul(window.own * window.pieces)?.unsigned_abs() <= MAX_EXTENT;
        fits.then_some(Self { dilation, ..window })
    }

    fn of_slice(ir: &Ir, op: SliceOp, dim: usize, axes: &[Axis]) -> Option<Self> {
        Self::new(ir, *op, dim, axes, op.start_indices(ir)[dim], op.strides(ir)[dim])
    }

    fn new(ir: &Ir, op: Op, dim: usize, axes: &[Axis], first: i64, stride: i64) -> Option<Self> {
        let [size, result] = [op.operands(ir)[0], op.results(ir)[0]].map(|value| emit::shape(ir, value)[dim]);
        let pieces = piece_count(axes);
        let step = ceil_div(result, pieces).checked_mul(stride)?;
        let modest = [size, result, first, step].iter().all(|n| n.unsigned_abs() <= MAX_EXTENT) && pieces <= 1 << 20;
        let own = ceil_div(size, pieces);
        (modest && own > 0).then(|| Self { pieces, size, own, first, step, dilation: 1, span: step - stride + 1 })
    }

    fn start(&self, piece: i64) -> i64 {
        (self.first + piece * self.step).div_euclid(self.dilation)
    }

    /// The elements below `size` that each piece needs, if it needs any.
    fn needs(&self, size: i64) -> impl Iterator<Item = (i64, Range<i64>)> {
        let range = move |piece| (piece, self.start(piece).max(0)..size.min(self.start(piece) + self.span));
        (0..self.pieces).map(range).filter(|(_, range)| !range.is_empty())
    }

    /// How far before and after its own piece any device must reach. Less than 0 means that none needs that end.
    fn reach(&self, size: i64) -> [i64; 2] {
        let sides =
            self.needs(size).map(|(piece, range)| [piece * self.own - range.start, range.end - (piece + 1) * self.own]);
        sides.reduce(|[a, b], [c, d]| [a.max(c), b.max(d)]).unwrap_or_default()
    }

    fn hops(&self) -> [i64; 2] {
        self.reach(self.size).map(|reach| ceil_div(reach.max(0), self.own))
    }

    /// Whether each device can pad its own piece.
    fn is_local(&self) -> bool {
        self.hops() == [0, 0]
    }

    /// Whether each device keeps the front of its own piece.
    fn is_aligned(&self) -> bool {
        self.first == 0 && self.step == self.own
    }

    /// From several hops on, a gather is as cheap once about all pieces are needed.
    fn is_worth_it(&self) -> bool {
        let [left, right] = self.hops();
        left.max(right) <= 1 || left + right + 1 < self.pieces
    }

    /// How far the windows stick out before and after the evened input.
    fn overhang(&self) -> [i64; 2] {
        [-self.start(0), self.start(self.pieces - 1) + self.span - self.own * self.pieces].map(|out| out.max(0))
    }
}

/// Whether `op` is a pad or slice that needs no exchange along `dim`.
pub(super) fn stays_in_place(ir: &Ir, op: Op, dim: usize, shardings: &[Option<&TensorSharding>]) -> bool {
    let axes = |sharding: Option<&Option<&TensorSharding>>| Some(sharding.copied()??.dims.get(dim)?.axes.clone());
    let Some(axes) = axes(shardings.first()).filter(|own| Some(own) == axes(shardings.last()).as_ref()) else {
        return false;
    };
    match (op.cast(ir), op.cast::<SliceOp>(ir)) {
        (Some(pad), _) => Window::of_pad(ir, pad, dim, &axes).is_some_and(|it| it.dilation == 1 && it.is_local()),
        (_, Some(slice)) => Window::of_slice(ir, slice, dim, &axes).is_some_and(|it| it.is_aligned()),
        _ => false,
    }
}

/// The exchange along one dimension, inside a [`ManualRegion`].
pub(super) struct Exchange<'a> {
    pub region: &'a ManualRegion<'a>,
    pub runtime: &'a mut Runtime,
    pub dim: usize,
    pub axes: &'a [Axis],
    /// What lies beyond the ends of the input.
    pub fill: Value,
}

impl Exchange<'_> {
    pub fn own_piece(&self, b: &mut Builder<'_>, bound: i64) -> Result<Value> {
        self.runtime.own_piece(b, &self.region.devices, self.axes, emit::index_type(bound))
    }

    /// Marks what is sharded along free axes. Without any, jaxlib leaves these ops unmarked.
    fn mark_if_sharded(&self, b: &mut Builder<'_>, value: Value) -> Value {
        let inner = Some(self.region.inner).filter(|inner| inner.sharded_axes(b).next().is_some());
        annotate(b, value, inner)
    }

    fn part(&self, b: &mut Builder<'_>, value: Value, range: Range<i64>) -> Result<Value> {
        let part = emit::slice_dim(b, value, self.dim, range.start, range.end)?;
        Ok(annotate(b, part, self.region.inner))
    }

    /// `value` as the device `hops` pieces further on has it. Given `own_piece`, one without such a neighbour gets the
    /// fill and not zeros.
    pub fn fetch(&mut self, b: &mut Builder<'_>, value: Value, hops: i64, own_piece: Option<Value>) -> Result<Value> {
        let pairs = self.region.devices.pairs(self.axes, |piece| Some(piece - hops));
        let received = self.runtime.send(b, value, &pairs)?;
        self.mark_if_sharded(b, received);
        let Some(own_piece) = own_piece else { return Ok(received) };
        let (how, bound) = if hops < 0 { (Is::Ge, -hops) } else { (Is::Lt, piece_count(self.axes) - hops) };
        let has_neighbour = emit::compare_to(b, own_piece, how, bound)?;
        let shape = emit::shape(b, value);
        let [fill, chosen] =
            [self.fill, has_neighbour].map(|it| emit::splat(b, it, &shape).map(|it| self.mark_if_sharded(b, it)));
        let selected = hlo::select(b, chosen?, received, fill?)?;
        Ok(self.mark_if_sharded(b, selected))
    }

    /// Joins `parts`, spreads them out by `dilation`, and adds `edges` of fill.
    pub fn join(&self, b: &mut Builder<'_>, parts: &[Value], edges: Option<[i64; 2]>, dilation: i64) -> Result<Value> {
        let mut buffer = parts[0];
        if parts.len() > 1 {
            buffer = hlo::concatenate(b, parts, self.dim as i64)?;
            annotate(b, buffer, self.region.inner);
        }
        let Some([low, high]) = edges else { return Ok(buffer) };
        let along = |amount| with(&vec![0; self.region.sharding.dims.len()], self.dim, amount);
        let padded = hlo::pad(b, buffer, self.fill, &along(low), &along(high), &along(dilation - 1))?;
        Ok(annotate(b, padded, self.region.inner))
    }

    pub fn cut(&self, b: &mut Builder<'_>, buffer: Value, [start, zero]: [Value; 2], span: i64) -> Result<Value> {
        let shape = with(&emit::shape(b, buffer), self.dim, span);
        let window = hlo::dynamic_slice(b, buffer, &with(&vec![zero; shape.len()], self.dim, start), &shape)?;
        Ok(annotate(b, window, self.region.inner))
    }

    /// Where the window begins in a buffer that has `margin` before the device's own piece, and a zero of that type.
    fn start(&self, b: &mut Builder<'_>, window: &Window, piece: Value, margin: i64) -> Result<[Value; 2]> {
        let (ty, drift) = (piece.ty(b), window.step - window.own * window.dilation);
        let start = if drift == 0 {
            emit::filled(b, ty, window.first + margin)?
        } else {
            let (drift, base) = (emit::filled(b, ty, drift)?, emit::filled(b, ty, window.first + margin)?);
            let drifted = hlo::multiply(b, piece, drift)?;
            hlo::add(b, drifted, base)?
        };
        Ok([start, emit::filled(b, ty, 0)?])
    }

    fn bound(window: &Window) -> i64 {
        2 * (window.pieces * (window.step + window.own * window.dilation) + window.first.abs())
    }

    /// Fetches just the elements that some device needs. A pad must see the fill wherever the input has ended.
    fn with_exact_halos(&mut self, b: &mut Builder<'_>, window: &Window, value: Value, pads: bool) -> Result<Value> {
        let (own, dilation) = (window.own, window.dilation);
        let [left, right] = window.reach(own * window.pieces).map(|reach| if pads { reach.max(0) } else { reach });
        // A device drops no more of its own piece than it gets from a neighbour, and never all of it.
        let left = if right >= own { left.max(0) } else { left.max(-right.max(0)) };
        let [before, beyond] = window.overhang();
        let piece = self.own_piece(b, Self::bound(window))?;
        let mut parts = Vec::new();
        for hops in -ceil_div(left, own)..=ceil_div(right, own) {
            let range = (-left - hops * own).max(0)..(own + right - hops * own).min(own);
            let is_whole = range == (0..own) && (hops == 0 || !pads);
            let part = if is_whole { value } else { self.part(b, value, range)? };
            let masks = pads || (hops > 0 && beyond > 0);
            parts.push(if hops == 0 { part } else { self.fetch(b, part, hops, masks.then_some(piece))? });
        }
        let edges = [before * dilation, (beyond + 1) * dilation - 1];
        let buffer = self.join(b, &parts, Some(edges).filter(|&edges| pads && edges != [0, 0]), dilation)?;
        let start = self.start(b, window, piece, (left + before) * dilation)?;
        self.cut(b, buffer, start, window.span)
    }

    /// Fetches whole pieces from several hops away.
    fn with_whole_pieces(&mut self, b: &mut Builder<'_>, window: &Window, value: Value, masks: bool) -> Result<Value> {
        let [left, right] = window.hops();
        let piece = self.own_piece(b, Self::bound(window))?;
        let fetch = |hops| if hops == 0 { Ok(value) } else { self.fetch(b, value, hops, masks.then_some(piece)) };
        let parts = (-left..=right).map(fetch).collect::<Result<Vec<_>>>()?;
        let edge = window.span * window.dilation;
        let buffer = self.join(b, &parts, Some([edge; 2]), window.dilation)?;
        let [start, zero] = self.start(b, window, piece, left * window.own * window.dilation + edge)?;
        let start = hlo::maximum(b, start, zero)?;
        self.cut(b, buffer, [start, zero], window.span)
    }

    /// A single element goes straight from the device that has it to the first one.
    fn single_element(&mut self, b: &mut Builder<'_>, window: &Window, value: Value) -> Result<Value> {
        let (source, index) = (window.first / window.own, window.first % window.own);
        let element = if window.own == 1 { value } else { self.part(b, value, index..index + 1)? };
        if source == 0 {
            return Ok(element);
        }
        let (piece, shape) = (self.own_piece(b, window.pieces)?, emit::shape(b, element));
        let fill = emit::splat(b, self.fill, &shape)?;
        let pairs = self.region.devices.pairs(self.axes, |piece| (piece == source).then_some(0));
        let received = self.runtime.send(b, element, &pairs)?;
        let is_first = emit::compare_to(b, piece, Is::Eq, 0)?;
        let is_first = emit::splat(b, is_first, &shape)?;
        hlo::select(b, is_first, received, fill)
    }
}

/// The windows of the dimensions that are sharded, or `None` if one is out of reach.
fn windows(sharding: &TensorSharding, of: impl Fn(usize, &[Axis]) -> Option<Window>) -> Option<Vec<(usize, Window)>> {
    let sharded = sharding.dims.iter().enumerate().filter(|(_, dim)| dim.piece_count() > 1);
    sharded.map(|(index, dim)| Some((index, of(index, &dim.axes)?))).collect()
}

fn finish(b: &mut Builder<'_>, op: Op, result: Value, sharding: &TensorSharding) -> Result<bool> {
    let (shape, attr) = (emit::shape(b, op.results(b)[0]), sharding.encode(b));
    let result = emit::trim(b, result, &shape, Some(attr))?;
    b.replace(op, &[result]).map(|()| true)
}

/// Tells whether `op` needs nothing more.
pub(super) fn pad(ir: &mut Ir, runtime: &mut Runtime, op: PadOp, sharding: &TensorSharding) -> Result<bool> {
    let Some(mut windows) = windows(sharding, |dim, axes| Window::of_pad(ir, op, dim, axes)) else { return Ok(false) };
    windows.retain(|(_, window)| !window.is_local());
    if windows.is_empty() || !windows.iter().all(|(_, window)| window.is_worth_it()) {
        return Ok(windows.is_empty());
    }
    let (input, fill, shape) = (op.operand(ir), op.padding_value(ir), emit::shape(ir, op.result(ir)));
    let masks = !crate::partition::padding::is_zero(ir, fill);
    let mut amounts = [op.edge_padding_low(ir), op.edge_padding_high(ir), op.interior_padding(ir)].map(<[i64]>::to_vec);
    let all = self::windows(sharding, |dim, axes| Window::of_pad(ir, op, dim, axes)).unwrap_or_default();
    let b = &mut emit::before(ir, *op);
    let region = &ManualRegion::new(b, sharding, sharding.sharded_axes())?;
    let input = region.padded(b, input, Some(fill))?;
    let result = region.run(b, input, &[(fill, None)], (sharding, &shape), |b, pieces| {
        let (mut value, fill) = (pieces[0], pieces[1]);
        for (dim, window) in all {
            let mut exchange = Exchange { region, runtime, dim, axes: &sharding.dims[dim].axes, fill };
            amounts.iter_mut().for_each(|list| list[dim] = 0);
            value = match window.hops() {
                _ if window.is_aligned() && window.dilation == 1 => value,
                [0..=1, 0..=1] => exchange.with_exact_halos(b, &window, value, true)?,
                _ => exchange.with_whole_pieces(b, &window, value, masks)?,
            };
        }
        if amounts.iter().flatten().all(|&amount| amount == 0) {
            return Ok(value);
        }
        let padded = hlo::pad(b, value, fill, &amounts[0], &amounts[1], &amounts[2])?;
        Ok(annotate(b, padded, region.inner))
    })?;
    finish(b, *op, result, sharding)
}

/// Tells whether `op` needs nothing more.
pub(super) fn slice(ir: &mut Ir, runtime: &mut Runtime, op: SliceOp, sharding: &TensorSharding) -> Result<bool> {
    let Some(windows) = windows(sharding, |dim, axes| Window::of_slice(ir, op, dim, axes)) else { return Ok(false) };
    let (input, shape) = (op.operand(ir), emit::shape(ir, op.result(ir)));
    if windows.iter().all(|(_, window)| window.is_aligned()) {
        return Ok(true);
    } else if !windows.iter().all(|(dim, window)| shape[*dim] == 1 || window.is_worth_it()) {
        return Ok(false);
    }
    let [mut starts, mut limits, strides] =
        [op.start_indices(ir), op.limit_indices(ir), op.strides(ir)].map(<[i64]>::to_vec);
    let b = &mut emit::before(ir, *op);
    let region = &ManualRegion::new(b, sharding, sharding.sharded_axes())?;
    let (input, fill) = (region.padded(b, input, None)?, emit::zero_like(b, input)?);
    let result = region.run(b, input, &[(fill, None)], (sharding, &shape), |b, pieces| {
        let mut value = pieces[0];
        for (dim, window) in windows {
            let mut exchange = Exchange { region, runtime, dim, axes: &sharding.dims[dim].axes, fill: pieces[1] };
            value = match shape[dim] {
                _ if window.is_aligned() => value,
                1 if strides[dim] == 1 && (window.own == 1 || window.first >= 2 * window.own) => {
                    exchange.single_element(b, &window, value)?
                }
                _ => exchange.with_exact_halos(b, &window, value, strides[dim] > 1)?,
            };
            (starts[dim], limits[dim]) = (0, window.span);
        }
        if starts.iter().all(|&start| start == 0)
            && limits == emit::shape(b, value)
            && strides.iter().all(|&it| it == 1)
        {
            return Ok(value);
        }
        let sliced = hlo::slice(b, value, &starts, &limits, &strides)?;
        Ok(annotate(b, sliced, region.inner))
    })?;
    finish(b, *op, result, sharding)
}
