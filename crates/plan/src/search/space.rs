//! The candidates of a search, and the steps from one to the next.
//!
//! A [`Strategy`] says for each axis how large it is and how it is used. That gives a sharding for every knob, which
//! makes a [`Candidate`]. The search first walks among strategies, and then changes single knobs of the best
//! candidates.
//!
//! On 8 devices, a strategy might give 4 to the batch with the weights stored in pieces, and 2 to the heads and the
//! hidden width. One of its neighbours moves a factor of 2 from the first axis to the second.

use hashbrown::HashMap;

use super::classes::{ClassId, Classes};
use super::knobs::{Cuts, Knob, KnobKind};
use super::roles::{Parallelism, Role};
use crate::ids::{self, Id};
use crate::mesh::AxisId;
use crate::time::divisors;

/// A weight that is this many times smaller than the largest is not worth storing in pieces.
const SMALL: u64 = 1000;

/// Between two products, an activation may be cut along one of at most this many classes.
const MAX_ACTIVATION_CLASSES: usize = 3;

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
pub struct AxisOptions {
    pub role: Role,
    /// The first is the default.
    pub storages: Vec<Storage>,
    /// The classes that it may cut in activations that have none of its role.
    pub activation_classes: Vec<ClassId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Setting {
    pub size: i64,
    /// Positions in the lists of the [`AxisOptions`]. An activation class beyond its list is none.
    pub storage: usize,
    pub activation_class: usize,
}

const UNUSED: Setting = Setting { size: 1, storage: 0, activation_class: 0 };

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
    pub axis_options: Vec<Option<AxisOptions>>,
    /// The size of each axis that must keep it.
    pub fixed: Vec<Option<i64>>,
    pub knobs: Vec<Knob>,
    /// The classes along which weights are stored in pieces, the best first.
    storage_order: Vec<ClassId>,
}

impl AxisOptions {
    pub fn new(role: Role, storages: &[Storage], knobs: &[Knob]) -> Self {
        let is_missed = |knob: &&Knob| knob.is_site() && role.classes.iter().all(|&it| knob.position_of(it).is_none());
        let mut activation_classes = Vec::new();
        if !role.classes.is_empty()
            && let Some(largest) = knobs.iter().filter(is_missed).max_by_key(|knob| knob.bytes)
        {
            activation_classes.extend(largest.classes.iter().take(MAX_ACTIVATION_CLASSES));
            // The first is mostly the batch, which other axes cut already, so it is tried last.
            let first = activation_classes.len().min(1);
            activation_classes.rotate_left(first);
        }
        Self { role, storages: storages.to_vec(), activation_classes }
    }
}

impl Space {
    pub fn new(axis_options: Vec<Option<AxisOptions>>, knobs: Vec<Knob>, classes: &Classes) -> Self {
        // Weights that all are stored along one class need the same collectives.
        let mut bytes: HashMap<ClassId, u64> = HashMap::new();
        for knob in knobs.iter().filter(|knob| knob.kind == KnobKind::Weight) {
            for &class in knob.classes.iter().filter(|&&class| !classes.is_stacked(class)) {
                *bytes.entry(class).or_default() += knob.bytes / 16 * knob.ports.len() as u64;
            }
        }
        let mut storage_order: Vec<ClassId> = bytes.keys().copied().collect();
        storage_order.sort_by_key(|class| (std::cmp::Reverse(bytes[class]), *class));
        Self { fixed: vec![None; axis_options.len()], axis_options, knobs, storage_order }
    }

    fn axis_options(&self) -> impl Iterator<Item = (AxisId, &AxisOptions)> + Clone {
        ids::all(self.axis_options.len())
            .zip(&self.axis_options)
            .filter_map(|(axis, options)| Some((axis, options.as_ref()?)))
    }

    fn resizable(&self) -> impl Iterator<Item = (AxisId, &AxisOptions)> + Clone {
        self.axis_options().filter(|&(axis, _)| self.fixed[axis].is_none())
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
        let is_data = |options: &AxisOptions| options.role.parallelism == Parallelism::Data;
        let storing =
            self.resizable().find(|(_, options)| is_data(options) && options.storages[0] == Storage::Everything);
        let mut starts = if left == 1 { vec![base.clone()] } else { Vec::new() };
        let sizes = divisors(left);
        for (main, _) in self.resizable().filter(|&(axis, _)| storing.is_none_or(|(storing, _)| storing == axis)) {
            for (other, _) in self.resizable() {
                for &size in &sizes {
                    let mut strategy = base.clone();
                    strategy[main].size = left / size;
                    strategy[other].size *= size;
                    starts.push(strategy);
                }
            }
        }
        starts
    }

    /// The strategies in which one axis gives some devices to another, or is used in another way.
    pub fn neighbours(&self, strategy: &Strategy) -> Vec<Strategy> {
        let mut all = Vec::new();
        for (axis, options) in self.axis_options().filter(|&(axis, _)| strategy[axis].size > 1) {
            let own = strategy[axis];
            let with = |setting: Setting| {
                let mut next = strategy.clone();
                next[axis] = if setting.size == 1 { UNUSED } else { setting };
                next
            };
            for storage in 0..options.storages.len() {
                all.push(with(Setting { storage, ..own }));
            }
            for activation_class in 0..=options.activation_classes.len() {
                all.push(with(Setting { activation_class, ..own }));
            }
            if self.fixed[axis].is_some() {
                continue;
            }
            // It gives away one prime factor, or all that it has.
            for factor in divisors(own.size).into_iter().filter(|&it| divisors(it).len() == 2 || it == own.size) {
                for (taker, _) in self.resizable().filter(|&(taker, _)| taker != axis) {
                    let mut next = with(Setting { size: own.size / factor, ..own });
                    next[taker].size *= factor;
                    all.push(next);
                }
            }
        }
        all
    }

    /// `None` if an axis is too large for everything that its role would have it cut.
    pub fn candidate(&self, strategy: &Strategy) -> Option<Candidate> {
        let sizes: Vec<i64> = strategy.iter().map(|setting| setting.size).collect();
        let used = self.axis_options().filter(|&(axis, _)| sizes[axis] > 1);
        let largest =
            self.knobs.iter().filter(|knob| knob.kind == KnobKind::Weight).map(|knob| knob.bytes).max().unwrap_or(0);
        // Whether each axis cuts some knob along a class of its role.
        let mut is_working = vec![self.knobs.is_empty(); sizes.len()];
        let mut all = Vec::new();
        for knob in &self.knobs {
            let mut cuts: Cuts = vec![Default::default(); knob.dims.len()];
            let mut missed = Vec::new();
            for (axis, options) in used.clone() {
                if cut_first(knob, &mut cuts, axis, &sizes, &options.role.classes) {
                    is_working[axis] = true;
                } else {
                    missed.push((axis, options));
                }
            }
            // The axes that store weights too come first, so that the state of a weight is a finer cut of it.
            missed.sort_by_key(|&(axis, options)| std::cmp::Reverse(options.storages[strategy[axis].storage]));
            for (axis, options) in missed {
                let Setting { storage, activation_class, .. } = strategy[axis];
                let classes = match (knob.kind, options.storages[storage]) {
                    (KnobKind::Site(_), _) => {
                        options.activation_classes.get(activation_class..=activation_class).unwrap_or_default()
                    }
                    _ if knob.bytes < largest / SMALL => &[],
                    (KnobKind::Weight, Storage::Everything)
                    | (KnobKind::State, Storage::Everything | Storage::State) => &self.storage_order[..],
                    _ => &[],
                };
                cut_first(knob, &mut cuts, axis, &sizes, classes);
            }
            all.push(Some(cuts));
        }
        let is_sound = used.clone().all(|(axis, options)| is_working[axis] || options.role.classes.is_empty());
        is_sound.then_some(Candidate { sizes, cuts: all })
    }

    /// The candidates in which one axis moves within the knob `index`, or leaves or joins it. With `moves_tied`, it
    /// does the same in the knobs that are tied to it.
    pub fn variations(&self, candidate: &Candidate, index: usize, moves_tied: bool) -> Vec<Candidate> {
        let knob = &self.knobs[index];
        let moved = |&other: &usize| other == index || moves_tied && self.knobs[other].is_tied_to(knob);
        let mut all = Vec::new();
        for axis in ids::all::<AxisId>(candidate.sizes.len()).filter(|axis| candidate.sizes[axis.index()] > 1) {
            for target in (0..knob.dims.len()).map(Some).chain([None]) {
                let mut next = candidate.clone();
                let is_valid = (0..self.knobs.len()).filter(moved).all(|other| {
                    let cuts = next.cuts[other].get_or_insert_with(|| vec![Default::default(); knob.dims.len()]);
                    for axes in cuts.iter_mut() {
                        axes.retain(|it| *it != axis);
                    }
                    target.is_none_or(|dim| cut(knob, cuts, axis, &candidate.sizes, dim))
                });
                if is_valid {
                    all.push(next);
                }
            }
        }
        if knob.is_site() {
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
    if divides {
        cuts[dim].push(axis);
    }
    divides
}

/// Adds `axis` to the first of `classes` that has room for it.
fn cut_first(knob: &Knob, cuts: &mut Cuts, axis: AxisId, sizes: &[i64], classes: &[ClassId]) -> bool {
    classes.iter().filter_map(|&class| knob.position_of(class)).any(|dim| cut(knob, cuts, axis, sizes, dim))
}
