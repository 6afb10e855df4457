//! Carries out a [`Schedule`] in a manual computation.
//!
//! All devices run the same ops, so each looks up in a table where its message begins and where the one that it gets
//! belongs. A window starts as all fill, and each round writes one message into it.

use smalti_ir::{Builder, Ir, Result, Type, Value};
use smalti_stablehlo::stablehlo as hlo;

use super::overlay::{Placement, overlay};
use super::schedule::{Round, Run, Schedule};
use crate::model::TensorSharding;
use crate::model::axis::{Axis, piece_count};
use crate::partition::emit::{self, ceil_div, with};
use crate::partition::halo::MAX_EXTENT;
use crate::partition::halo::manual_region::ManualRegion;
use crate::partition::runtime::Runtime;

/// An exchange along one dimension.
pub(super) struct Exchange {
    pub dim: usize,
    /// How far the elements of the sources are spread out before they are sent, with fill in between.
    pub dilation: i64,
    pub schedule: Schedule,
}

/// All of `dim` of `value`, spread out by `dilation`, as the only source of a line. `None` if the numbers are too
/// large.
pub(super) fn whole_run(ir: &Ir, value: Value, dim: usize, pieces: i64, position: i64, dilation: i64) -> Option<Run> {
    let size = emit::shape(ir, value)[dim];
    let piece_size = ceil_div(size, pieces).checked_mul(dilation)?;
    if piece_size.unsigned_abs() > MAX_EXTENT || position.unsigned_abs() > MAX_EXTENT {
        return None;
    }
    Some(Run { source: 0, piece_size, start: 0, position, length: (size - 1) * dilation + 1 })
}

impl Exchange {
    /// The windows of all devices one after another, so that each is the piece of its device. The sources and the
    /// result have `sharding`.
    pub fn windows(
        &self,
        b: &mut Builder<'_>,
        runtime: &mut Runtime,
        sharding: &TensorSharding,
        sources: &[Value],
        fill: Value,
    ) -> Result<Value> {
        let region = &ManualRegion::new(b, sharding, sharding.sharded_axes())?;
        let axes = &sharding.dims[self.dim].axes;
        let shape = with(&emit::shape(b, sources[0]), self.dim, piece_count(axes) * self.schedule.windows.span);
        let first = region.padded(b, sources[0], None)?;
        let mut others = Vec::new();
        for &source in &sources[1..] {
            others.push((region.padded(b, source, None)?, Some(sharding)));
        }
        others.push((fill, None));
        let windows = region.run(b, first, &others, sharding, &shape, |b, arguments| {
            self.own_window(b, runtime, region, &arguments[..sources.len()], arguments[sources.len()])
        })?;
        emit::trim(b, windows, &shape, Some(sharding.encode(b)))
    }

    fn own_window(
        &self,
        b: &mut Builder<'_>,
        runtime: &mut Runtime,
        region: &ManualRegion<'_>,
        pieces: &[Value],
        fill: Value,
    ) -> Result<Value> {
        let pieces = pieces.iter().map(|&piece| self.dilate(b, piece, fill)).collect::<Result<Vec<_>>>()?;
        let span = self.schedule.windows.span;
        let longest = pieces.iter().map(|&piece| emit::shape(b, piece)[self.dim]).fold(span, i64::max);
        let axes = &region.sharding.dims[self.dim].axes;
        let ty = emit::index_type(4 * longest);
        let index = runtime.own_piece(b, &region.devices, axes, ty)?;
        let mut device = Device { region, runtime, dim: self.dim, axes, index, ty };

        let mut window = emit::splat(b, fill, &with(&emit::shape(b, pieces[0]), self.dim, span))?;
        for round in &self.schedule.rounds {
            window = device.run(b, round, pieces[round.source], window)?;
        }
        Ok(window)
    }

    fn dilate(&self, b: &mut Builder<'_>, piece: Value, fill: Value) -> Result<Value> {
        if self.dilation == 1 {
            return Ok(piece);
        }
        let none = vec![0; emit::shape(b, piece).len()];
        let gaps = with(&none, self.dim, self.dilation - 1);
        hlo::pad(b, piece, fill, &none, &gaps, &gaps)
    }
}

/// The device that runs the program.
struct Device<'a> {
    region: &'a ManualRegion<'a>,
    runtime: &'a mut Runtime,
    dim: usize,
    axes: &'a [Axis],
    /// Which piece along `axes` it has.
    index: Value,
    /// The type of offsets.
    ty: Type,
}

impl Device<'_> {
    /// Sends a part of `piece`, and writes what arrives into `window`.
    fn run(&mut self, b: &mut Builder<'_>, round: &Round, piece: Value, window: Value) -> Result<Value> {
        let shape = emit::shape(b, piece);
        let count = piece_count(self.axes) as usize;
        let mut receivers = vec![None; count];
        let [mut starts, mut origins, mut begins, mut ends] = [(); 4].map(|()| vec![0; count]);
        for transfer in &round.transfers {
            // A message that is longer than the transfer must still lie within the piece.
            let start = transfer.from.min(shape[self.dim] - round.length);
            receivers[transfer.sender as usize] = Some(transfer.receiver);
            starts[transfer.sender as usize] = start;
            origins[transfer.receiver as usize] = transfer.to - (transfer.from - start);
            begins[transfer.receiver as usize] = transfer.to;
            ends[transfer.receiver as usize] = transfer.to + transfer.length;
        }

        let zeros = vec![emit::scalar(b, self.ty, 0)?; shape.len()];
        let mut message = piece;
        if round.length < shape[self.dim] {
            let start = self.entry(b, &starts)?;
            message =
                hlo::dynamic_slice(b, piece, &with(&zeros, self.dim, start), &with(&shape, self.dim, round.length))?;
        }
        if !round.is_local {
            let pairs = self.region.devices.pairs(self.axes, |sender| receivers[sender as usize]);
            message = self.runtime.send(b, message, &pairs)?;
        }
        let origin = self.entry(b, &origins)?;
        let is_all_used = begins.iter().zip(&ends).all(|(begin, end)| end - begin == round.length);
        if is_all_used {
            return hlo::dynamic_update_slice(b, window, message, &with(&zeros, self.dim, origin));
        }
        let placement = Placement { dim: self.dim, origin, begin: self.entry(b, &begins)?, end: self.entry(b, &ends)? };
        overlay(b, window, message, &zeros, &[placement])
    }

    /// What `table`, which has an entry for each piece, says for this device.
    fn entry(&self, b: &mut Builder<'_>, table: &[i64]) -> Result<Value> {
        if table.iter().all(|&entry| entry == table[0]) {
            emit::scalar(b, self.ty, table[0])
        } else {
            emit::look_up(b, self.ty, table, self.index)
        }
    }
}
