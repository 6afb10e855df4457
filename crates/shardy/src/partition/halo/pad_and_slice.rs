//! Pads and slices along sharded dimensions. A halo exchange does the op's work along each of those, and the op itself
//! stays for the others.

use smalti_ir::{Builder, Ir, Op, Result, Value};
use smalti_stablehlo::stablehlo::{self as hlo, PadOp, SliceOp};

use super::Outcome;
use super::exchange::HaloExchange;
use super::manual_region::ManualRegion;
use super::window::Window;
use crate::model::TensorSharding;
use crate::model::axis::Axis;
use crate::partition::emit::{self, annotate};
use crate::partition::runtime::Runtime;

/// Each dimension that is sharded, with its window. `None` if one has none.
fn windows(
    sharding: &TensorSharding,
    window_of: impl Fn(usize, &[Axis]) -> Option<Window>,
) -> Option<Vec<(usize, Window)>> {
    let sharded = sharding.dims.iter().enumerate().filter(|(_, dim)| dim.piece_count() > 1);
    sharded.map(|(index, dim)| Some((index, window_of(index, &dim.axes)?))).collect()
}

fn replace_by_trimmed(b: &mut Builder<'_>, op: Op, result: Value, sharding: &TensorSharding) -> Result<Outcome> {
    let shape = emit::shape(b, op.results(b)[0]);
    let result = emit::trim(b, result, &shape, Some(sharding.encode(b)))?;
    b.replace(op, &[result])?;
    Ok(Outcome::Resolved)
}

pub(super) fn pad(ir: &mut Ir, runtime: &mut Runtime, op: PadOp, sharding: &TensorSharding) -> Result<Outcome> {
    let Some(windows) = windows(sharding, |dim, axes| Window::of_pad(ir, op, dim, axes)) else {
        return Ok(Outcome::Declined);
    };
    if windows.iter().all(|(_, window)| window.is_local()) {
        return Ok(Outcome::Resolved);
    }
    if !windows.iter().all(|(_, window)| window.beats_gather()) {
        return Ok(Outcome::Declined);
    }
    let shape = emit::shape(ir, op.result(ir));
    let fill = op.padding_value(ir);
    let is_fill_zero = emit::is_zero(ir, fill);
    let mut low = op.edge_padding_low(ir).to_vec();
    let mut high = op.edge_padding_high(ir).to_vec();
    let mut interior = op.interior_padding(ir).to_vec();

    let b = &mut emit::before(ir, *op);
    let region = &ManualRegion::new(b, sharding, sharding.sharded_axes())?;
    let input = region.padded(b, op.operand(b), Some(fill))?;
    let result = region.run(b, input, &[(fill, None)], sharding, &shape, |b, pieces| {
        let mut value = pieces[0];
        let fill = pieces[1];
        for (dim, window) in windows {
            low[dim] = 0;
            high[dim] = 0;
            interior[dim] = 0;
            if window.is_aligned() && window.dilation == 1 {
                continue;
            }
            let mut exchange = HaloExchange { region, runtime, dim, axes: &sharding.dims[dim].axes, fill };
            let hops = window.hops();
            value = if hops.left <= 1 && hops.right <= 1 {
                exchange.with_exact_halos(b, &window, value, true)?
            } else {
                exchange.with_whole_pieces(b, &window, value, is_fill_zero)?
            };
        }
        if low.iter().chain(&high).chain(&interior).all(|&amount| amount == 0) {
            return Ok(value);
        }
        let padded = hlo::pad(b, value, fill, &low, &high, &interior)?;
        Ok(annotate(b, padded, region.inner))
    })?;
    replace_by_trimmed(b, *op, result, sharding)
}

pub(super) fn slice(ir: &mut Ir, runtime: &mut Runtime, op: SliceOp, sharding: &TensorSharding) -> Result<Outcome> {
    let Some(windows) = windows(sharding, |dim, axes| Window::of_slice(ir, op, dim, axes)) else {
        return Ok(Outcome::Declined);
    };
    let shape = emit::shape(ir, op.result(ir));
    if windows.iter().all(|(_, window)| window.is_aligned()) {
        return Ok(Outcome::Resolved);
    }
    if !windows.iter().all(|(dim, window)| shape[*dim] == 1 || window.beats_gather()) {
        return Ok(Outcome::Declined);
    }
    let mut starts = op.start_indices(ir).to_vec();
    let mut limits = op.limit_indices(ir).to_vec();
    let strides = op.strides(ir).to_vec();

    let b = &mut emit::before(ir, *op);
    let region = &ManualRegion::new(b, sharding, sharding.sharded_axes())?;
    let input = region.padded(b, op.operand(b), None)?;
    let fill = emit::zero_like(b, input)?;
    let result = region.run(b, input, &[(fill, None)], sharding, &shape, |b, pieces| {
        let mut value = pieces[0];
        for (dim, window) in windows {
            // The stride is applied afterwards, to the window.
            starts[dim] = 0;
            limits[dim] = window.span;
            if window.is_aligned() {
                continue;
            }
            let mut exchange = HaloExchange { region, runtime, dim, axes: &sharding.dims[dim].axes, fill: pieces[1] };
            let is_far = window.piece_size == 1 || window.first >= 2 * window.piece_size;
            value = if shape[dim] == 1 && strides[dim] == 1 && is_far {
                exchange.single_element(b, &window, value)?
            } else {
                exchange.with_exact_halos(b, &window, value, strides[dim] > 1)?
            };
        }
        let takes_all = starts.iter().all(|&start| start == 0) && strides.iter().all(|&stride| stride == 1);
        if takes_all && limits == emit::shape(b, value) {
            return Ok(value);
        }
        let sliced = hlo::slice(b, value, &starts, &limits, &strides)?;
        Ok(annotate(b, sliced, region.inner))
    })?;
    replace_by_trimmed(b, *op, result, sharding)
}
