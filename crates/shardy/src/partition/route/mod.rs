//! Finds the collectives that reshard a tensor.
//!
//! Four collectives change which axes shard which dimension:
//!
//! | Collective | Changes | The piece of a device |
//! |---|---|---|
//! | [All-slice](all_slice) | Appends unused axes to dimensions | Shrinks, and nothing is sent |
//! | [Collective permute](permute) | Anything but the number of pieces of each dimension | Keeps its size |
//! | [All-to-all](all_to_all) | Moves the last axes of a dimension to the end of another | Keeps its size |
//! | [All-gather](all_gather) | Removes the last axes of dimensions | Grows |
//!
//! A *round* tries them in this order, in which all data is sent while the pieces are at their smallest. Each
//! collective does what it can towards the target, and is left out if that is nothing. With three axes of one size:
//!
//! ```text
//! source               [{x, y}, {},     {}]
//! all-slice            [{x, y}, {},     {z}]
//! all-to-all           [{x},    {y},    {z}]
//! all-gather, target   [{},     {y},    {z}]
//! ```
//!
//! The search is greedy. Its [`state`] divides the axes of each dimension into a *settled* prefix, which is that of the
//! target and never changes again, the *current* axes after it, and the *wanted* axes that are to replace those. The
//! route is complete when only settled axes are left.
//!
//! One round is enough if all sizes are powers of two and nothing is padded. Other sizes can take more, and whatever is
//! left after the last round is gathered and sliced anew, which always works.
//!
//! Padding rules out some steps, since a collective splits or joins whole pieces, padding included. A dimension may go
//! from one number of pieces to another only if both pad it to the same size: its pieces must
//! [*nest*](axis::pieces_nest).

mod all_gather;
mod all_slice;
mod all_to_all;
mod capacity;
mod permute;
mod state;
#[cfg(test)]
mod tests;

use self::state::Router;
use crate::model::axis::{self, Axes};

const MAX_ROUNDS: usize = 3;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Collective {
    /// With the axes that each dimension gains.
    AllSlice(Vec<Axes>),
    Permute,
    AllToAll {
        axes: Axes,
        from: usize,
        to: usize,
    },
    /// With the axes that each dimension loses.
    AllGather(Vec<Axes>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Step {
    pub collective: Collective,
    /// The axes of each dimension afterwards.
    pub result: Vec<Axes>,
}

/// How the meshes of the two shardings, which have the same axes, number their devices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DeviceOrder {
    Same,
    /// The route must have a collective permute, and the first one moves the tensor to the target's mesh.
    Different,
}

/// The steps that take a tensor of `shape` from the axes `source` to the axes `target`.
pub(crate) fn find(shape: &[i64], source: &[Axes], target: &[Axes], order: DeviceOrder) -> Vec<Step> {
    let start = Router::new(shape, source, target, order);
    let mut router = start.clone();
    for _ in 0..MAX_ROUNDS {
        if router.has_arrived() {
            break;
        }
        router.all_slice();
        router.collective_permute();
        router.all_to_alls();
        router.all_gather();
    }
    // The two sides may split an axis in ways that do not align, as 2 x 3 and 3 x 2. No tensor can have parts of both,
    // so if the rounds have mixed them, the route must lead through the gathered tensor.
    if !router.steps.iter().all(|step| is_valid_sharding(&step.result)) {
        router = start;
        router.change_device_order();
    }
    if !router.has_arrived() {
        router.gather_unsettled();
        router.slice_wanted();
    }
    debug_assert!(router.has_arrived());
    let mut steps = router.steps;
    drop_undone_slice(source, &mut steps);
    debug_assert_eq!(steps.last().map_or(source, |step| &step.result), target);
    steps
}

fn is_valid_sharding(dims: &[Axes]) -> bool {
    let axes: Axes = dims.iter().flatten().copied().collect();
    (0..axes.len()).all(|index| axis::can_coexist(&axes[..index], &[axes[index]]))
}

/// Padding can rule out the all-to-alls that the first slice was meant for. Then the gather only takes it back.
fn drop_undone_slice(source: &[Axes], steps: &mut Vec<Step>) {
    let [first, second, ..] = &mut steps[..] else { return };
    let (Collective::AllSlice(_), Collective::AllGather(gathered)) = (&first.collective, &mut second.collective) else {
        return;
    };
    // To gather all of a dimension or none of it is possible whatever its padding.
    let pairs = || source.iter().zip(&second.result);
    if !pairs().all(|(before, after)| after.is_empty() || after == before) {
        return;
    }
    *gathered = pairs().map(|(before, after)| axis::remainder(before, after)).collect();
    let is_gather_needed = gathered.iter().any(|axes| !axes.is_empty());
    let dropped = if is_gather_needed { 1 } else { 2 };
    steps.drain(..dropped);
}
