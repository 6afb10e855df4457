//! The candidates of a search, and the steps from one to the next.
//!
//! A [`Strategy`] says for each axis how large it is and how it is used. That gives a sharding for every knob, which
//! makes a [`Candidate`]. The search first walks among strategies, and then changes single knobs of the best
//! candidates.

use hashbrown::HashMap;

use super::classes::{ClassId, Classes};
use super::knobs::{Cuts, Knob, Tier};
use super::roles::{Parallelism, Role};
use crate::ids::{self, Id};
use crate::mesh::AxisId;
use crate::time::divisors;

/// A weight that is this many times smaller than the largest is not worth storing in pieces.
const SMALL: u64 = 1000;

/// Between two products, an activation may be cut along one of at most this many classes.
const MAX_STREAMS: usize = 3;

/// What an axis does to the weights and their state, where its role does not cut them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Storage {
    /// Each device has a copy.
    Replicated,
    /// Each has a piece of the optimizer's state, as in ZeRO-1.
    State,
    /// Each has a piece of the weights too, as in FSDP.
    Everything,
}

/// An axis that a search may use.
pub struct Dial {
    pub role: Role,
    /// The first is the default.
    pub storages: Vec<Storage>,
    /// The classes that it may cut in activations that have none of its role.
    pub streams: Vec<ClassId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Setting {
    pub size: i64,
    /// Positions in the lists of the [`Dial`]. A stream beyond its list is none.
    pub storage: usize,
    pub stream: usize,
}

const UNUSED: Setting = Setting { size: 1, storage: 0, stream: 0 };

/// A setting for each axis of the mesh.
pub type Strategy = Vec<Setting>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Candidate {
    pub sizes: Vec<i64>,
    /// For each knob. `None` leaves a site to propagation.
    pub cuts: Vec<Option<Cuts>>,
}

pub struct Space {
    /// For each axis of the mesh. One that has none keeps the size 1.
    pub dials: Vec<Option<Dial>>,
    /// The size of each axis that must keep it.
    pub fixed: Vec<Option<i64>>,
    pub knobs: Vec<Knob>,
    /// The classes along which weights are stored in pieces, the best first.
    storage_order: Vec<ClassId>,
}

impl Dial {
    pub fn new(role: Role, storages: &[Storage], knobs: &[Knob]) -> Self {
        let is_missed = |knob: &&Knob| {
            matches!(knob.tier, Tier::Site(_)) && role.classes.iter().all(|&it| knob.position_of(it).is_none())
        };
        let largest = knobs.iter().filter(is_missed).max_by_key(|knob| knob.bytes);
        // The first is mostly the batch, which other axes cut already.
        let mut streams: Vec<ClassId> =
            largest.into_iter().flat_map(|knob| knob.classes.clone()).take(MAX_STREAMS).collect();
        let first = streams.len().min(1);
        streams.rotate_left(first);
        streams.retain(|_| !role.classes.is_empty());
        Self { role, storages: storages.to_vec(), streams }
    }
}

impl Space {
    pub fn new(dials: Vec<Option<Dial>>, knobs: Vec<Knob>, classes: &Classes) -> Self {
        // Weights that all are stored along one class need the same collectives.
        let mut bytes: HashMap<ClassId, u64> = HashMap::new();
        for knob in knobs.iter().filter(|knob| knob.tier == Tier::Weight) {
            for &class in knob.classes.iter().filter(|&&class| !classes.is_stacked(class)) {
                *bytes.entry(class).or_default() += knob.bytes / 16 * knob.ports.len() as u64;
            }
        }
        let mut storage_order: Vec<ClassId> = bytes.keys().copied().collect();
        storage_order.sort_by_key(|class| (std::cmp::Reverse(bytes[class]), *class));
        Self { fixed: vec![None; dials.len()], dials, knobs, storage_order }
    }

    fn dials(&self) -> impl Iterator<Item = (AxisId, &Dial)> + Clone {
        ids::all(self.dials.len()).zip(&self.dials).filter_map(|(axis, dial)| Some((axis, dial.as_ref()?)))
    }

    fn resizable(&self) -> impl Iterator<Item = (AxisId, &Dial)> + Clone {
        self.dials().filter(|&(axis, _)| self.fixed[axis].is_none())
    }

    /// Each way to share the `devices` that the fixed axes leave between two axes, of which one cuts the batch if any
    /// does.
    pub fn starts(&self, devices: i64) -> Vec<Strategy> {
        let base: Strategy = self.fixed.iter().map(|size| Setting { size: size.unwrap_or(1), ..UNUSED }).collect();
        let taken: i64 = self.fixed.iter().flatten().product();
        if devices % taken != 0 {
            return Vec::new();
        }
        let left = devices / taken;
        let is_data = |dial: &Dial| dial.role.parallelism == Parallelism::Data;
        let storing = self.resizable().find(|(_, dial)| is_data(dial) && dial.storages[0] == Storage::Everything);
        let mut starts = Vec::from_iter((left == 1).then(|| base.clone()));
        for (main, _) in self.resizable().filter(|&(axis, _)| storing.is_none_or(|(storing, _)| storing == axis)) {
            for ((other, _), size) in
                self.resizable().flat_map(|dial| divisors(left).into_iter().map(move |size| (dial, size)))
            {
                let mut strategy = base.clone();
                strategy[main].size = left / size;
                strategy[other].size *= size;
                starts.push(strategy);
            }
        }
        starts
    }

    /// The strategies in which one axis gives some devices to another, or is used in another way.
    pub fn neighbours(&self, strategy: &Strategy) -> Vec<Strategy> {
        let mut all = Vec::new();
        for (axis, dial) in self.dials().filter(|&(axis, _)| strategy[axis].size > 1) {
            let own = strategy[axis];
            let mut with = |setting: Setting, taker: Option<(AxisId, i64)>| {
                let mut next = strategy.clone();
                next[axis] = if setting.size == 1 { UNUSED } else { setting };
                taker.into_iter().for_each(|(taker, factor)| next[taker].size *= factor);
                all.push(next);
            };
            (0..dial.storages.len()).for_each(|storage| with(Setting { storage, ..own }, None));
            (0..=dial.streams.len()).for_each(|stream| with(Setting { stream, ..own }, None));
            let factors = divisors(own.size).into_iter().filter(|&it| divisors(it).len() == 2 || it == own.size);
            for (factor, (taker, _)) in factors.flat_map(|factor| self.resizable().map(move |taker| (factor, taker))) {
                if taker != axis && self.fixed[axis].is_none() {
                    with(Setting { size: own.size / factor, ..own }, Some((taker, factor)));
                }
            }
        }
        all
    }

    /// `None` if an axis is too large for everything that its role would have it cut.
    pub fn candidate(&self, strategy: &Strategy) -> Option<Candidate> {
        let sizes: Vec<i64> = strategy.iter().map(|setting| setting.size).collect();
        let used = self.dials().filter(|&(axis, _)| sizes[axis] > 1);
        let largest =
            self.knobs.iter().filter(|knob| knob.tier == Tier::Weight).map(|knob| knob.bytes).max().unwrap_or(0);
        let mut is_working = vec![self.knobs.is_empty(); sizes.len()];
        let mut all = Vec::new();
        for knob in &self.knobs {
            let mut cuts: Cuts = vec![Default::default(); knob.dims.len()];
            let mut missed = Vec::new();
            for (axis, dial) in used.clone() {
                match cut_first(knob, &mut cuts, axis, &sizes, &dial.role.classes) {
                    true => is_working[axis] = true,
                    false => missed.push((axis, dial)),
                }
            }
            // The axes that store weights too come first, so that the state of a weight is a finer cut of it.
            missed.sort_by_key(|&(axis, dial)| std::cmp::Reverse(dial.storages[strategy[axis].storage]));
            for (axis, dial) in missed {
                let Setting { storage, stream, .. } = strategy[axis];
                let classes = match (knob.tier, dial.storages[storage]) {
                    (Tier::Site(_), _) => dial.streams.get(stream..=stream).unwrap_or_default(),
                    _ if knob.bytes < largest / SMALL => &[],
                    (Tier::Weight, Storage::Everything) | (Tier::State, Storage::Everything | Storage::State) => {
                        &self.storage_order[..]
                    }
                    _ => &[],
                };
                cut_first(knob, &mut cuts, axis, &sizes, classes);
            }
            all.push(Some(cuts));
        }
        let is_sound = used.clone().all(|(axis, dial)| is_working[axis] || dial.role.classes.is_empty());
        is_sound.then_some(Candidate { sizes, cuts: all })
    }

    /// The candidates in which one axis moves within the knob `index`, or leaves or joins it. With `has_kin`, it does
    /// the same in the knobs that are its kin.
    pub fn variations(&self, candidate: &Candidate, index: usize, has_kin: bool) -> Vec<Candidate> {
        let knob = &self.knobs[index];
        let moved = |&other: &usize| other == index || has_kin && self.knobs[other].is_kin_of(knob);
        let mut all = Vec::new();
        for axis in ids::all::<AxisId>(candidate.sizes.len()).filter(|axis| candidate.sizes[axis.index()] > 1) {
            for target in (0..knob.dims.len()).map(Some).chain([None]) {
                let mut next = candidate.clone();
                let is_valid = (0..self.knobs.len()).filter(moved).all(|other| {
                    let cuts = next.cuts[other].get_or_insert_with(|| vec![Default::default(); knob.dims.len()]);
                    cuts.iter_mut().for_each(|axes| axes.retain(|it| *it != axis));
                    target.is_none_or(|dim| cut(knob, cuts, axis, &candidate.sizes, dim))
                });
                all.extend(is_valid.then_some(next));
            }
        }
        if matches!(knob.tier, Tier::Site(_)) {
            all.push(candidate.without(index));
        }
        all
    }
}

impl Candidate {
    /// The same with no constraint at the site whose knob is `index`.
    pub fn without(&self, index: usize) -> Self {
        let mut next = self.clone();
        next.cuts[index] = None;
        next
    }
}

/// Adds `axis` to the dimension `dim`, if it divides what is left of that.
fn cut(knob: &Knob, cuts: &mut Cuts, axis: AxisId, sizes: &[i64], dim: usize) -> bool {
    let pieces: i64 = cuts[dim].iter().chain([&axis]).map(|&axis| sizes[axis]).product();
    let divides = knob.dims[dim] % pieces == 0;
    cuts[dim].extend(divides.then_some(axis));
    divides
}

/// Adds `axis` to the first of `classes` that has room for it.
fn cut_first(knob: &Knob, cuts: &mut Cuts, axis: AxisId, sizes: &[i64], classes: &[ClassId]) -> bool {
    classes.iter().filter_map(|&class| knob.position_of(class)).any(|dim| cut(knob, cuts, axis, sizes, dim))
}
