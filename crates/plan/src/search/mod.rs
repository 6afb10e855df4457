//! Searches the mesh and the shardings for the fastest step that fits.
//!
//! 1. [`sites`] finds the expressions that a user could wrap in a constraint, and [`rewrite`] makes a draft of the
//!    program with no annotations but a placeholder at each.
//! 2. [`classes`] joins the dimensions of the draft, [`roles`] finds what an axis can do with them, and [`knobs`] what
//!    has a sharding of its own.
//! 3. [`explore`] walks through the [`space`] of meshes and shardings that follow from those.
//!    For a small program, [`free`] also tries shardings that follow from no role.
//! 4. The best are written into the program for real and solved once more, so that the answer is what a user will get.
//!
//! A program that has annotations is also tried with those, on meshes of other sizes.

mod classes;
mod explore;
mod family;
mod free;
mod knobs;
mod rewrite;
mod roles;
mod sites;
mod space;

use explore::{Aim, Entry, Explorer};
use family::Family;
use hashbrown::HashSet;
use rewrite::Kept;
pub use roles::Parallelism;
use smalti_ir::{Ir, Op, Result, ensure, error};
pub use space::Storage;
use space::Strategy;

use crate::source::Call;
use crate::time::{Clock, Cost, Hardware, Machine};
use crate::{Choice, Plan, Problem};

/// How many values all the candidates of a search may have together. A few million are solved in a second.
const WORK: usize = 1_000_000;

/// However large the program, and however small, about so many candidates are tried.
const CANDIDATES: std::ops::RangeInclusive<usize> = 400..=6000;

/// A program of at most this many values is small.
const SMALL: usize = 200;

/// How many meshes an outcome has, and how many of them are refined.
const FINALISTS: usize = 5;
const REFINED: usize = 3;

/// How many values the programs of the finalists may have together, which are read once more.
const REREAD: usize = 40_000;

/// New annotations must gain this share of the time over the program's own.
const MIN_GAIN: f64 = 0.005;

/// XLA warns where it gathers a whole tensor only to cut it again. A plan that makes it do so must gain this share.
const DETOUR: f64 = 0.02;

/// Placeholders keep XLA from some rewrites, so a draft may need one part in this many more memory than its program.
const NEAR_MISS: u64 = 50;

/// If nothing fits, up to this many times the devices are tried.
const MAX_GROWTH: i64 = 64;

/// What to search for.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Goal {
    /// The chips.
    pub hardware: Hardware,
    /// The devices of the mesh.
    pub devices: i64,
    /// The most that the estimated peak of a device may be.
    pub max_memory: u64,
    /// The work of kernels, by their names.
    pub costs: Vec<(String, Cost)>,
    /// The arguments and results whose annotations stay, by their positions.
    pub kept_ports: Vec<usize>,
    /// The files and lines whose constraints stay.
    pub kept_lines: Vec<(String, u32)>,
    /// The axes whose sizes stay.
    pub kept_axes: Vec<String>,
    /// Whether those of `shard_map`s do, as far as the devices allow. Only then can the answer be written as a program.
    pub keeps_shard_maps: bool,
}

impl Goal {
    /// One that keeps nothing.
    pub fn new(hardware: Hardware, devices: i64, max_memory: u64) -> Self {
        Self {
            hardware,
            devices,
            max_memory,
            costs: Vec::new(),
            kept_ports: Vec::new(),
            kept_lines: Vec::new(),
            kept_axes: Vec::new(),
            keeps_shard_maps: false,
        }
    }
}

/// How far a search has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// The candidates of this part of it so far.
    pub tried: usize,
    /// The seconds of the fastest that fits.
    pub best: Option<f64>,
}

/// What a candidate costs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Score {
    /// The time of a step.
    pub seconds: f64,
    /// The most memory of a device.
    pub peak: u64,
    /// The time by which it is ranked.
    weighed: f64,
}

impl Score {
    fn of(problem: &Problem, plan: &Plan, clock: &Clock<'_>) -> Self {
        let seconds = clock.time(plan).step;
        let has_detour = problem.nodes().count() > SMALL && plan.collectives().any(|collective| collective.is_detour);
        Self { seconds, peak: plan.memory.peak, weighed: if has_detour { seconds * (1.0 + DETOUR) } else { seconds } }
    }
}

/// An axis of a mesh that a search has found.
#[derive(Clone, Debug, PartialEq)]
pub struct AxisUse {
    /// Its name.
    pub name: String,
    /// Its size.
    pub size: i64,
    /// What it does, unless the program's own annotations say that.
    pub purpose: Option<(Parallelism, Storage)>,
}

/// A mesh, with the best shardings that were found for it.
#[derive(Clone, Debug)]
pub struct Finalist {
    /// Its axes.
    pub axes: Vec<AxisUse>,
    /// Whether the shardings are the program's own.
    pub keeps_annotations: bool,
    /// What they cost.
    pub score: Score,
}

/// A constraint to put into the source.
#[derive(Clone, Debug)]
pub struct Constraint {
    /// The expression to wrap, and the calls that lead to it.
    pub calls: Vec<Call>,
    /// The shape of its value.
    pub shape: Vec<i64>,
    /// The names of the axes that cut each dimension.
    pub dims: Vec<Vec<String>>,
}

/// The best finalist, worked out.
pub struct Answer {
    /// A copy of the program with its annotations, which the caller must erase. The axes do not have their sizes yet.
    pub module: Op,
    /// The constraints among those.
    pub constraints: Vec<Constraint>,
    /// That copy, and its plan for the sizes of the finalist.
    pub problem: Problem,
    /// See `problem`.
    pub plan: Plan,
}

/// What a search has found.
pub struct Outcome {
    /// The machine that the times are for.
    pub machine: Machine,
    /// The best first. If none fits, there is only the one that needs the least memory.
    pub finalists: Vec<Finalist>,
    /// The first of them.
    pub answer: Answer,
    /// The program as it is, if it has annotations for as many devices.
    pub as_annotated: Option<Finalist>,
    /// The lines of the program's own constraints that the answer does not have.
    pub dropped: Vec<Call>,
    /// If none fits, how many devices would do.
    pub enough_devices: Option<i64>,
    /// How many candidates were solved.
    pub tried: usize,
}

struct Search<'a> {
    goal: &'a Goal,
    machine: Machine,
    families: Vec<Family>,
    progress: &'a dyn Fn(Progress),
    tried: usize,
}

/// A candidate of a family.
struct Member {
    family: usize,
    entry: Entry,
    /// Once it has been written into the program, which gives it its real score.
    answer: Option<Answer>,
}

/// `module` stays as it is.
pub fn search(ir: &mut Ir, module: Op, goal: &Goal, progress: &dyn Fn(Progress)) -> Result<Outcome> {
    let machine = goal.hardware.machine(goal.devices)?;
    let survey = sites::survey(ir, module)?;
    let kept = kept(goal, &survey)?;
    let is_annotated = module.children(ir).any(|op| op.is::<smalti_shardy::MeshOp>(ir));
    let own = is_annotated.then(|| Problem::new(ir, module)).transpose()?;
    let as_annotated = own.as_ref().map(|problem| as_annotated(problem, &machine, goal)).transpose()?.flatten();
    let fresh = Family::fresh(ir, module, &survey.sites, &kept)?;
    let mut families: Vec<Family> = own.and_then(Family::resizing).into_iter().chain(fresh).collect();
    for family in families.iter_mut() {
        family.fix_axes(goal);
    }

    let mut search = Search { goal, machine, families, progress, tried: 0 };
    let mut members = search.finalists()?;
    ensure!(
        !members.is_empty(),
        "no mesh of {} devices divides the program's tensors as its annotations demand",
        goal.devices
    );
    search.settle(&mut members, REREAD / survey.size.max(1), &mut |family, entry| {
        let (annotated, constraints) = family.write(ir, module, &survey.sites, &kept, entry)?;
        Ok(Written { module: annotated, constraints, problem: Problem::new(ir, annotated)? })
    })?;
    let mut answers = members.iter_mut().filter_map(|member| member.answer.take());
    let answer = answers.next().ok_or_else(|| error!("no finalist was settled"))?;
    for other in answers {
        ir.erase(other.module)?;
    }

    let fits = members[0].entry.score.peak <= goal.max_memory;
    let mut meshes = HashSet::new();
    members.retain(|Member { family, entry, .. }| {
        (entry.score.peak <= goal.max_memory || !fits) && meshes.insert((*family, entry.candidate.sizes.clone()))
    });
    members.truncate(if fits { FINALISTS } else { 1 });
    let finalists: Vec<Finalist> = members.iter().map(|member| search.finalist(member)).collect();
    let is_dropped =
        |(position, _): &(usize, _)| !finalists[0].keeps_annotations && !kept.constraints.contains(position);
    Ok(Outcome {
        dropped: survey
            .constraints
            .into_iter()
            .filter(is_dropped)
            .filter_map(|(_, calls)| calls.into_iter().next())
            .collect(),
        enough_devices: if fits { None } else { search.enough_devices()? },
        machine: search.machine,
        tried: search.tried,
        finalists,
        answer,
        as_annotated,
    })
}

fn kept(goal: &Goal, survey: &sites::Survey) -> Result<Kept> {
    let mut kept = Kept {
        ports: goal.kept_ports.iter().copied().collect(),
        has_axes: !goal.kept_axes.is_empty(),
        ..Kept::default()
    };
    for (file, line) in &goal.kept_lines {
        let here =
            survey.constraints.iter().filter(|(_, calls)| calls.iter().any(|call| call.frame.is_at(file, *line)));
        let positions: Vec<usize> = here.map(|&(position, _)| position).collect();
        ensure!(!positions.is_empty(), "the program has no constraint at {file}:{line}");
        kept.constraints.extend(positions);
    }
    Ok(kept)
}

fn as_annotated(problem: &Problem, machine: &Machine, goal: &Goal) -> Result<Option<Finalist>> {
    let meshes = problem.meshes();
    let axes = meshes.meshes.iter().take(1).flat_map(|mesh| mesh.axes()).map(|axis| &meshes.axes[axis]);
    if meshes.meshes.is_empty() || axes.clone().map(|axis| axis.size).product::<i64>() != machine.devices {
        return Ok(None);
    }
    let plan = problem.solve(&Choice::as_traced(problem))?;
    Ok(Some(Finalist {
        axes: axes.map(|axis| AxisUse { name: axis.name.clone(), size: axis.size, purpose: None }).collect(),
        keeps_annotations: true,
        score: Score::of(problem, &plan, &Clock::new(problem, machine, &goal.costs)?),
    }))
}

/// A candidate that has been written into a copy of the program.
struct Written {
    module: Op,
    constraints: Vec<Constraint>,
    problem: Problem,
}

impl Search<'_> {
    fn budget(family: &Family) -> usize {
        (WORK / family.problem.nodes().count().max(1)).clamp(*CANDIDATES.start(), *CANDIDATES.end())
    }

    /// The ways to share the devices between two axes, and the mesh as it was traced if that has as many.
    fn starts(family: &Family, devices: i64) -> Vec<Strategy> {
        let mut starts = family.space.starts(devices);
        let traced = family.problem.meshes().axes.iter().map(|axis| space::Setting {
            size: axis.size,
            storage: 0,
            activation_class: 0,
        });
        if traced.clone().map(|setting| setting.size).product::<i64>() == devices {
            starts.insert(0, traced.collect());
        }
        starts
    }

    /// The best candidate for each of a few meshes of each family, the best first.
    fn finalists(&mut self) -> Result<Vec<Member>> {
        let limit = self.goal.max_memory;
        let mut members = Vec::new();
        for (position, family) in self.families.iter().enumerate() {
            let clock = Clock::new(&family.problem, &self.machine, &self.goal.costs)?;
            let mut explorer = Explorer::new(&family.problem, &family.space, &clock, limit, self.progress);
            let budget = Self::budget(family);
            let mut entries = explorer.walk(Self::starts(family, self.goal.devices), Aim::Speed, budget / 2)?;
            if entries.iter().all(|entry| entry.score.peak > limit) {
                entries =
                    explorer.walk(entries.into_iter().map(|entry| entry.strategy).collect(), Aim::Fit, budget / 4)?;
            }

            // The draft may overstate the memory, so the fastest that nearly fits is kept for the real program to
            // decide.
            let fastest = entries
                .iter()
                .filter(|it| it.score.peak <= self.near_limit())
                .min_by(|a, b| a.score.weighed.total_cmp(&b.score.weighed));
            let near_miss = fastest.filter(|entry| entry.score.peak > limit).cloned();

            // What nearly fits may come to fit by refining, but the best that fits already must not be lost.
            if let Some(first_fit) = entries.iter().position(|entry| entry.score.peak <= limit) {
                entries[..=first_fit].rotate_right(1);
            }
            // Keep the best for each mesh.
            let mut distinct: Vec<Entry> = Vec::new();
            for entry in entries {
                let is_new = distinct.iter().all(|known| known.candidate.sizes != entry.candidate.sizes);
                if is_new && distinct.len() < FINALISTS && (distinct.len() < REFINED || entry.score.peak <= limit) {
                    distinct.push(entry);
                }
            }
            for (rank, entry) in distinct.iter_mut().enumerate() {
                if rank < REFINED {
                    let left = budget.saturating_sub(explorer.tried());
                    explorer.refine(entry, explorer.tried() + left / (REFINED - rank).min(2))?;
                }
                explorer.prune(entry)?;
            }
            if family.problem.nodes().count() <= SMALL {
                distinct.extend(free::better_than(&distinct, &mut explorer, family, self.goal.devices)?);
            }
            if let Some(mut entry) = near_miss {
                explorer.limit = entry.score.peak;
                explorer.prune(&mut entry)?;
                distinct.push(entry);
            }
            self.tried += explorer.tried();
            members.extend(distinct.into_iter().map(|entry| Member { family: position, entry, answer: None }));
        }
        self.rank(&mut members);
        Ok(members)
    }

    /// What fits comes first, by its time, and then the rest by its memory.
    fn rank(&self, members: &mut [Member]) {
        let key = |member: &Member| {
            let Score { weighed, peak, .. } = member.entry.score;
            let handicap = if self.families[member.family].keeps_annotations { 1.0 } else { 1.0 + MIN_GAIN };
            let is_over = peak > if member.answer.is_some() { self.goal.max_memory } else { self.near_limit() };
            (is_over, if is_over { peak as f64 } else { weighed * handicap })
        };
        members.sort_by(|a, b| key(a).partial_cmp(&key(b)).unwrap_or(std::cmp::Ordering::Equal));
    }

    /// The peak up to which a draft may fit as a real program.
    fn near_limit(&self) -> u64 {
        self.goal.max_memory.saturating_add(self.goal.max_memory / NEAR_MISS)
    }

    /// Gives the members the scores that they have as real programs, and ranks them by those. That is done for
    /// `affordable` of them, and for more until the first is one.
    fn settle(
        &self,
        members: &mut [Member],
        affordable: usize,
        write: &mut dyn FnMut(&Family, &Entry) -> Result<Written>,
    ) -> Result<()> {
        for settled in 0.. {
            let wanted = if settled < affordable { FINALISTS } else { 1 };
            let Some(member) = members.iter_mut().take(wanted).find(|member| member.answer.is_none()) else { break };
            let family = &self.families[member.family];
            let Written { module, constraints, problem } = write(family, &member.entry)?;
            let sizes = family.axes(&member.entry).iter().map(|(_, axis)| axis.size).collect();
            let plan = problem.solve(&Choice::with_sizes(sizes))?;
            member.entry.score = Score::of(&problem, &plan, &Clock::new(&problem, &self.machine, &self.goal.costs)?);
            member.answer = Some(Answer { module, constraints, problem, plan });
            self.rank(members);
        }
        Ok(())
    }

    fn finalist(&self, Member { family, entry, .. }: &Member) -> Finalist {
        let family = &self.families[*family];
        let axes = family.axes(entry).into_iter().map(|(_, axis)| axis).collect();
        Finalist { axes, keeps_annotations: family.keeps_annotations, score: entry.score }
    }

    /// The fewest devices, of twice as many and so on, for which something fits.
    fn enough_devices(&mut self) -> Result<Option<i64>> {
        let hardware = Hardware::new(self.machine.chip.clone());
        for devices in (1..=MAX_GROWTH.ilog2()).map(|doublings| self.goal.devices << doublings) {
            let Ok(machine) = hardware.machine(devices) else { break };
            for family in &self.families {
                let clock = Clock::new(&family.problem, &machine, &self.goal.costs)?;
                let mut explorer =
                    Explorer::new(&family.problem, &family.space, &clock, self.goal.max_memory, self.progress);
                let entries = explorer.walk(Self::starts(family, devices), Aim::Fit, Self::budget(family) / 8)?;
                self.tried += explorer.tried();
                if entries.first().is_some_and(|entry| entry.score.peak <= self.goal.max_memory) {
                    return Ok(Some(devices));
                }
            }
        }
        Ok(None)
    }
}
