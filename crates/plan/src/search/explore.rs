//! Walks through a [`Space`]. Every candidate is judged by solving the problem for it and timing the plan.
//!
//! The walk is a best-first search: it takes the best strategy whose neighbours it has not tried, and tries them all,
//! on all cores. Then the best few are refined knob by knob, and lose the constraints that they can do without. What
//! ends each stage is a count of candidates and never a clock, so the answer is the same every time.

use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};

use hashbrown::{HashMap, HashSet};
use smalti_ir::{Result, interrupt};

use super::knobs;
use super::space::{Candidate, Space, Strategy};
use super::{Progress, Score};
use crate::problem::Problem;
use crate::time::Clock;

/// A strategy that is this much worse than the best is not followed further.
const MAX_RATIO_TO_BEST: f64 = 1.1;

/// How many strategies in a row may bring nothing better.
const MAX_IDLE_ROUNDS: usize = 12;

/// A change must gain this share of the time to be worth a sharding that is harder to read.
pub const MIN_GAIN: f64 = 2e-4;

/// What a weight must gain by being cut otherwise than its state.
const MIN_UNTIED_GAIN: f64 = 3e-3;

/// What a constraint must gain to stay.
const MIN_CONSTRAINT_GAIN: f64 = 2e-5;

/// What a walk looks for.
#[derive(Clone, Copy, PartialEq)]
pub enum Aim {
    Speed,
    /// The least memory, but only until something fits.
    Fit,
}

pub struct Explorer<'a> {
    problem: &'a Problem,
    space: &'a Space,
    clock: &'a Clock<'a>,
    /// The most memory that fits.
    pub limit: u64,
    progress: &'a dyn Fn(Progress),
    /// `None` for a candidate that JAX would refuse.
    scores: HashMap<Candidate, Option<Score>>,
    best: Option<f64>,
}

/// A candidate with the strategy that it has come from.
#[derive(Clone)]
pub struct Entry {
    pub strategy: Strategy,
    pub candidate: Candidate,
    pub score: Score,
}

/// Applies `work` to all `items` on all cores, and gives the results in their order.
fn in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    /// That of a main thread on Linux.
    const STACK_BYTES: usize = 8 << 20;
    let next = AtomicUsize::new(0);
    let work_off = || {
        let indices = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        indices.map_while(|index| Some((index, work(items.get(index)?)))).collect::<Vec<_>>()
    };
    let watched = interrupt::watched().unwrap_or_default();
    let helpers = std::thread::available_parallelism().map_or(1, NonZero::get).min(items.len()).saturating_sub(1);
    let mut done = std::thread::scope(|scope| {
        // If no thread can be started, this one does all the work.
        let spawn = |_| {
            std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, || watched.watch(work_off)).ok()
        };
        let threads: Vec<_> = (0..helpers).filter_map(spawn).collect();
        let mut done = work_off();
        for thread in threads {
            done.extend(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        done
    });
    done.sort_by_key(|&(index, _)| index);
    done.into_iter().map(|(_, result)| result).collect()
}

impl<'a> Explorer<'a> {
    pub fn new(
        problem: &'a Problem,
        space: &'a Space,
        clock: &'a Clock<'a>,
        limit: u64,
        progress: &'a dyn Fn(Progress),
    ) -> Self {
        Self { problem, space, clock, limit, progress, scores: HashMap::new(), best: None }
    }

    /// How many candidates have been solved.
    pub fn tried(&self) -> usize {
        self.scores.len()
    }

    /// Less is better. What does not fit counts as slower, so that the walk can pass through it to what does.
    fn objective(&self, score: Score, aim: Aim) -> f64 {
        let excess = score.peak as f64 / self.limit.max(1) as f64;
        match aim {
            Aim::Fit => score.peak as f64,
            Aim::Speed if excess <= 1.0 => score.weighed,
            Aim::Speed => score.weighed * (1.02 + 2.0 * excess.ln()),
        }
    }

    /// Whether `new` is better than `old` by the share `gain`. What fits is better than what does not.
    pub fn beats(&self, new: Score, old: Score, gain: f64) -> bool {
        match (new.peak <= self.limit, old.peak <= self.limit) {
            (true, true) => new.weighed < old.weighed * (1.0 - gain),
            (false, false) => (new.peak as f64) < old.peak as f64 * (1.0 - gain),
            (fits, _) => fits,
        }
    }

    /// The score of each candidate. Those that are new are solved in parallel.
    fn evaluate(&mut self, candidates: &[Candidate]) -> Result<Vec<Option<Score>>> {
        let mut seen = HashSet::new();
        let new: Vec<&Candidate> =
            candidates.iter().filter(|&it| !self.scores.contains_key(it) && seen.insert(it)).collect();
        let Self { problem, space, clock, .. } = *self;
        let scores = in_parallel(&new, |candidate| {
            let plan = problem.solve(&knobs::choice(problem, &space.knobs, &candidate.sizes, &candidate.cuts)).ok()?;
            problem.divides_ports(&plan).then(|| Score::of(problem, &plan, clock))
        });
        interrupt::check()?;
        let fitting = scores.iter().flatten().filter(|score| score.peak <= self.limit).map(|score| score.seconds);
        self.best = fitting.chain(self.best).min_by(f64::total_cmp);
        self.scores.extend(new.into_iter().cloned().zip(scores));
        (self.progress)(Progress { tried: self.tried(), best: self.best });
        Ok(candidates.iter().map(|candidate| self.scores[candidate]).collect())
    }

    /// Those of `candidates` that JAX would take, the best first.
    pub fn rank(&mut self, strategy: &Strategy, candidates: Vec<Candidate>) -> Result<Vec<Entry>> {
        let scores = self.evaluate(&candidates)?;
        let entry = |(candidate, score): (Candidate, Option<Score>)| {
            Some(Entry { strategy: strategy.clone(), candidate, score: score? })
        };
        let mut entries: Vec<Entry> = candidates.into_iter().zip(scores).filter_map(entry).collect();
        let excess = |entry: &Entry| entry.score.peak.saturating_sub(self.limit);
        entries.sort_by(|a, b| excess(a).cmp(&excess(b)).then(a.score.weighed.total_cmp(&b.score.weighed)));
        Ok(entries)
    }

    /// Tries about `budget` strategies at most, from `starts` on. Gives them, the best first.
    pub fn walk(&mut self, starts: Vec<Strategy>, aim: Aim, budget: usize) -> Result<Vec<Entry>> {
        let end = self.tried() + budget;
        let mut seen = HashSet::new();
        let mut all: Vec<Entry> = Vec::new();
        // The indices in `all` of those whose neighbours have not been tried, the best last.
        let mut open: Vec<usize> = Vec::new();
        let mut next = starts;
        let mut best = f64::INFINITY;
        let mut idle_rounds = 0;
        loop {
            let with_candidate = |strategy: Strategy| Some((self.space.candidate(&strategy)?, strategy));
            let fresh =
                next.into_iter().filter_map(with_candidate).filter(|(candidate, _)| seen.insert(candidate.clone()));
            let (candidates, strategies): (Vec<_>, Vec<_>) = fresh.unzip();
            let scores = self.evaluate(&candidates)?;
            idle_rounds += 1;
            for ((candidate, strategy), score) in candidates.into_iter().zip(strategies).zip(scores) {
                let Some(score) = score else { continue };
                if self.objective(score, aim) < best * (1.0 - MIN_GAIN) {
                    idle_rounds = 0;
                }
                best = best.min(self.objective(score, aim));
                open.push(all.len());
                all.push(Entry { strategy, candidate, score });
            }

            let objective = |&index: &usize| self.objective(all[index].score, aim);
            open.sort_by(|a, b| objective(b).total_cmp(&objective(a)).then(b.cmp(a)));
            let fits = all.iter().any(|entry| entry.score.peak <= self.limit);
            let is_done = self.tried() >= end || (fits && aim == Aim::Fit) || (fits && idle_rounds > MAX_IDLE_ROUNDS);
            let Some(index) = open.pop() else { break };
            // Until something fits, even a poor strategy may be the way there.
            let is_promising = !fits || objective(&index) <= MAX_RATIO_TO_BEST * best;
            if is_done || !is_promising {
                break;
            }
            next = self.space.neighbours(&all[index].strategy);
        }
        all.sort_by(|a, b| self.objective(a.score, aim).total_cmp(&self.objective(b.score, aim)));
        Ok(all)
    }

    /// Hill climbing: changes one knob after another for as long as that helps, and until `end` candidates have been
    /// tried.
    pub fn refine(&mut self, entry: &mut Entry, end: usize) -> Result<()> {
        // Sites come first, and within each kind the largest tensors.
        let knobs = &self.space.knobs;
        let mut order: Vec<usize> = (0..knobs.len()).collect();
        order.sort_by_key(|&index| (!knobs[index].is_site(), std::cmp::Reverse(knobs[index].bytes)));

        // At first a weight and its state move together, and then each by itself.
        for (moves_tied, min_gain) in [(true, MIN_GAIN), (false, MIN_UNTIED_GAIN)] {
            let mut has_improved = true;
            while has_improved {
                has_improved = false;
                for &index in &order {
                    if self.tried() >= end {
                        return Ok(());
                    }
                    let variations = self.space.variations(&entry.candidate, index, moves_tied);
                    let scores = self.evaluate(&variations)?;
                    for (candidate, score) in variations.into_iter().zip(scores) {
                        if let Some(score) = score
                            && self.beats(score, entry.score, min_gain)
                        {
                            entry.candidate = candidate;
                            entry.score = score;
                            has_improved = true;
                        }
                    }
                }
            }
        }
        Ok(())
    }

    /// Leaves to propagation each site at which that does as well.
    pub fn prune(&mut self, entry: &mut Entry) -> Result<()> {
        let knobs = &self.space.knobs;
        let sites = (0..knobs.len()).filter(|&index| knobs[index].is_site());
        let without_any = sites.clone().fold(entry.candidate.clone(), |candidate, index| candidate.without(index));
        self.take_unless_worse(entry, without_any)?;
        // The last constraint of the program goes first, since shardings mostly spread forward.
        for index in sites.clone().rev().chain(sites) {
            let candidate = entry.candidate.without(index);
            self.take_unless_worse(entry, candidate)?;
        }
        Ok(())
    }

    fn take_unless_worse(&mut self, entry: &mut Entry, candidate: Candidate) -> Result<()> {
        if let Some(score) = self.evaluate(std::slice::from_ref(&candidate))?[0]
            && !self.beats(entry.score, score, MIN_CONSTRAINT_GAIN)
        {
            entry.candidate = candidate;
            entry.score = score;
        }
        Ok(())
    }
}
