//! Where the axes of a mesh lie on a machine.
//!
//! The most major positions of the mesh cross slices or nodes. Within a slice, the axes are placed as `jax.make_mesh`
//! places them: from the last axis to the first, each takes whole sides of the torus if some multiply to its size, and
//! else as many whole sides as it can and parts of others.

use std::cmp::Reverse;

use smallvec::SmallVec;
use smalti_shardy::pure::axis::{Axis, gcd};

use super::Machine;
use super::machine::divisors;
use crate::mesh::{Meshes, axis_id};

/// Along what devices differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Way {
    Network,
    /// A side of a slice. A node has one.
    Side(usize),
    /// The devices of one chip.
    Chip,
}

/// `count` devices along one way, which are `stride` apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Run {
    pub way: Way,
    pub count: i64,
    pub stride: i64,
}

pub type Runs = SmallVec<[Run; 4]>;

/// The runs of each axis, from major to minor.
pub struct Placement(Vec<Runs>);

impl Placement {
    pub fn new(machine: &Machine, meshes: &Meshes, sizes: &[i64]) -> Self {
        let mut all = vec![Runs::new(); sizes.len()];
        let mut ways: Vec<Way> = (0..machine.topology.len()).map(Way::Side).collect();
        ways.push(Way::Chip);
        let lengths = [&machine.topology[..], &[machine.chip.devices.into()]].concat();
        for mesh in &meshes.meshes {
            let mut slices = machine.slices;
            let mut within = Vec::new();
            for (axis, count) in mesh.axes().zip(machine.slices_along(mesh.axes().map(|axis| sizes[axis]))) {
                slices /= count;
                all[axis].push(Run { way: Way::Network, count, stride: slices });
                within.push((axis, sizes[axis] / count));
            }
            let mut left = lengths.clone();
            for &(axis, size) in within.iter().rev() {
                for (position, count) in share_of_sides(size, &left, &lengths).into_iter().enumerate() {
                    all[axis].push(Run { way: ways[position], count, stride: lengths[position] / left[position] });
                    left[position] /= count;
                }
                all[axis].retain(|run| run.count > 1);
            }
        }
        Self(all)
    }

    /// The devices that differ along `axes`, with one run for each way.
    pub fn group(&self, axes: &[Axis]) -> Runs {
        let mut group = Runs::new();
        for &axis in axes {
            // A sub-axis skips the `pre_size` most major positions of its axis, and takes the next `size`.
            let mut skipped = axis.pre_size();
            let mut wanted = axis.size();
            for run in &self.0[axis_id(axis)] {
                let before = gcd(skipped, run.count);
                let count = gcd(wanted, run.count / before);
                skipped /= before;
                wanted /= count;
                let stride = run.stride * (run.count / before / count);
                match group.iter_mut().find(|known| known.way == run.way) {
                    _ if count == 1 => {}
                    Some(known) => {
                        *known = Run { way: run.way, count: known.count * count, stride: known.stride.min(stride) }
                    }
                    None => group.push(Run { way: run.way, count, stride }),
                }
            }
        }
        group
    }
}

/// How many positions of each side an axis of `size` takes, of those that are `left`. The last side is the chip.
fn share_of_sides(size: i64, left: &[i64], lengths: &[i64]) -> Vec<i64> {
    // Every way to share it out among the sides so far, each with the factor of `size` that is still to be placed.
    let mut shares = vec![(Vec::new(), size)];
    for &room in left {
        let extend = |(share, rest): (Vec<i64>, i64)| {
            divisors(gcd(rest, room)).into_iter().map(move |count| ([&share[..], &[count]].concat(), rest / count))
        };
        shares = shares.into_iter().flat_map(extend).collect();
    }
    // In this order: all of it placed, the most within a chip, the most on whole sides, and the most sides used.
    let merit = |(share, rest): &(Vec<i64>, i64)| {
        let whole = share.iter().zip(lengths).filter(|&(count, length)| count == length && *count > 1);
        let whole: Vec<i64> = whole.map(|(&count, _)| count).collect();
        let used = share.iter().filter(|&&count| count > 1).count();
        (Reverse(*rest), share.last().copied(), whole.iter().product::<i64>(), whole.len(), used)
    };
    shares.into_iter().max_by_key(merit).map(|(share, _)| share).unwrap_or_default()
}
