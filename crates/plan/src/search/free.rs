//! Two axes that have no role, and may cut any dimension of any argument.
//!
//! Roles find what works for large models. The best sharding of a small program can be an odd one, and such a program
//! is solved quickly. So all shardings of its arguments are tried if they are few, and else many that are far apart are
//! refined.

use smallvec::SmallVec;
use smalti_ir::Result;

use super::explore::{Entry, Explorer, MIN_GAIN};
use super::family::Family;
use super::knobs::{Cuts, Knob, KnobKind};
use super::space::{Candidate, Setting, Space};
use crate::mesh::AxisId;
use crate::time::divisors;

/// Multiples of this prime, taken modulo the number of candidates, lie far apart in every digit.
const SCATTER: u128 = 2_654_435_761_000_000_007;

/// How many values the candidates may have together, if they are all that there are, and if they are only some.
const WORK_FOR_ALL: usize = 1_000_000;
const WORK_FOR_SOME: usize = 250_000;

/// Solving a program takes as long as if it had this many more values.
const OVERHEAD: usize = 10;

/// Of very many odd shardings, one gains a little through an error of the model. It must gain this share.
const MIN_ODD_GAIN: f64 = 0.02;

/// All candidates on one mesh.
struct MeshCandidates {
    sizes: Vec<i64>,
    /// The ways to cut each knob.
    options: Vec<Vec<Option<Cuts>>>,
}

impl MeshCandidates {
    fn new(space: &Space, axes: [AxisId; 2], own_sizes: [i64; 2]) -> Self {
        let mut sizes = vec![1; space.axis_options.len()];
        sizes[axes[0]] = own_sizes[0];
        sizes[axes[1]] = own_sizes[1];
        let options = |knob: &Knob| match knob.kind {
            KnobKind::Site(_) => vec![None],
            _ => all_cuts(knob, axes, &sizes).into_iter().map(Some).collect(),
        };
        Self { options: space.knobs.iter().map(options).collect(), sizes }
    }

    fn len(&self) -> u64 {
        self.options.iter().fold(1, |count, options| count.saturating_mul(options.len() as u64))
    }

    /// `number` has a digit for each knob.
    fn candidate(&self, mut number: u128) -> Candidate {
        let digit = |options: &Vec<Option<Cuts>>| {
            let chosen = options[(number % options.len() as u128) as usize].clone();
            number /= options.len() as u128;
            chosen
        };
        Candidate { sizes: self.sizes.clone(), cuts: self.options.iter().map(digit).collect() }
    }
}

fn all_cuts(knob: &Knob, axes: [AxisId; 2], sizes: &[i64]) -> Vec<Cuts> {
    let mut all: Vec<Cuts> = vec![vec![SmallVec::new(); knob.dims.len()]];
    for axis in axes.into_iter().filter(|&axis| sizes[axis] > 1) {
        for cuts in all.clone() {
            let places =
                cuts.iter().enumerate().flat_map(|(dim, axes)| (0..=axes.len()).map(move |place| (dim, place)));
            for (dim, place) in places {
                let mut with_axis = cuts.clone();
                with_axis[dim].insert(place, axis);
                let pieces: i64 = with_axis[dim].iter().map(|&axis| sizes[axis]).product();
                if knob.dims[dim] % pieces == 0 {
                    all.push(with_axis);
                }
            }
        }
    }
    all
}

/// A candidate with `devices` on the free axes of `family` that beats the `usual` ones, if one is found.
pub fn better_than(
    usual: &[Entry],
    explorer: &mut Explorer<'_>,
    family: &Family,
    devices: i64,
) -> Result<Option<Entry>> {
    let Some(axes) = family.free_axes else { return Ok(None) };
    let meshes = divisors(devices).into_iter().skip(1).map(|size| [size, devices / size]);
    let grids: Vec<MeshCandidates> = meshes.map(|sizes| MeshCandidates::new(&family.space, axes, sizes)).collect();
    let cost = family.problem.nodes().count() + OVERHEAD;
    let is_exhaustive =
        grids.iter().map(MeshCandidates::len).fold(0, u64::saturating_add) <= (WORK_FOR_ALL / cost) as u64;
    let share = WORK_FOR_SOME / cost / grids.len().max(1);

    let mut best: Option<Entry> = None;
    for grid in &grids {
        let end = explorer.tried() + share;
        let candidates: Vec<Candidate> = if is_exhaustive {
            (0..grid.len()).map(|number| grid.candidate(number.into())).collect()
        } else {
            // A quarter of the share goes to starting points, and the rest to refining them.
            (0..share as u128 / 4).map(|number| grid.candidate(number * SCATTER)).collect()
        };
        let strategy = grid.sizes.iter().map(|&size| Setting { size, storage: 0, activation_class: 0 }).collect();
        let mut entries = explorer.rank(&strategy, candidates)?;
        if is_exhaustive {
            entries.truncate(1);
        }
        for mut entry in entries {
            explorer.refine(&mut entry, if is_exhaustive { usize::MAX } else { end })?;
            if best.as_ref().is_none_or(|best| explorer.beats(entry.score, best.score, 0.0)) {
                best = Some(entry);
            }
        }
    }
    let gain = if is_exhaustive { MIN_GAIN } else { MIN_ODD_GAIN };
    let Some(mut best) = best else { return Ok(None) };
    if !usual.iter().all(|usual| explorer.beats(best.score, usual.score, gain)) {
        return Ok(None);
    }
    explorer.prune(&mut best)?;
    Ok(Some(best))
}
