//! How long a plan takes on a machine.
//!
//! A device runs its kernels one after another, and communicates meanwhile. What that adds is the *exposed* time:
//!
//! ```text
//! step = compute + exposed
//! ```
//!
//! A gather of a weight can start long before it is needed, and nothing waits for the sum of a gradient until the end.
//! So such collectives hide behind the compute of their *region*, which is one pass of one loop, for as long as that
//! lasts. The fabric, the network and the way to the host each have that time for themselves. Collectives of
//! activations stand between two kernels, and hide only as far as XLA interleaves them with a product.

mod chip;
mod kernels;
mod links;
mod machine;
mod placement;

pub use chip::{Chip, Efficiency, Fabric, Latency, Overlap};
use hashbrown::HashMap;
pub use kernels::{Bound, Cost};
pub(crate) use machine::divisors;
pub use machine::{Hardware, Machine};
use placement::Placement;
use smalti_ir::{Result, ensure};

use crate::partition::{Action, InstructionId};
use crate::program::{Kind, NodeId, ScopeId};
use crate::{Phase, Plan, Problem, StepKind};

/// What a device does during a [`Span`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    /// It runs a kernel.
    Compute(Bound),
    /// It takes part in the collective of this position in [`Plan::collectives`].
    Collective(usize),
    /// It copies to or from its host.
    Host,
}

/// All runs of one kernel, collective or copy.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    /// The op that it computes, or that needs it.
    pub node: NodeId,
    /// What it is.
    pub activity: Activity,
    /// How long they take.
    pub seconds: f64,
    /// How much of that makes the step longer. For a kernel, all.
    pub exposed: f64,
}

/// The time of one run of a program, in seconds.
#[derive(Clone, Debug, Default)]
pub struct Timing {
    /// The sum of `compute` and `exposed`.
    pub step: f64,
    /// That of the kernels.
    pub compute: f64,
    /// That of the collectives and of the copies to and from the host.
    pub communication: f64,
    /// The part of that which does not hide behind compute.
    pub exposed: f64,
    /// What the products would take at the chip's peak.
    pub at_peak: f64,
    /// In the order of the plan's steps.
    pub spans: Vec<Span>,
}

/// What a collective or a copy needs, by its position in a list of seconds.
const FABRIC: usize = 0;
const NETWORK: usize = 1;
const TO_HOST: usize = 2;
const FROM_HOST: usize = 3;

/// A collective, or a copy to or from the host.
struct Communication {
    activity: Activity,
    /// The seconds of one run.
    once: f64,
    /// The seconds for which one run occupies each resource.
    needs: [f64; 4],
    runs: f64,
    /// Whether no kernel waits for it at once, as with a weight or its gradient.
    can_wait: bool,
}

/// The forward or the backward pass of one loop, or of what is outside all loops.
#[derive(Default)]
struct Region {
    compute: f64,
    /// What the parts of exchanges that can hide need of each resource.
    needs: [f64; 4],
    /// The positions of their spans.
    hiding: Vec<usize>,
    /// The longest single run among them. It stays exposed, since the first to start has nothing to hide behind.
    longest: f64,
}

/// Times the plans of one problem on one machine.
pub struct Clock<'a> {
    problem: &'a Problem,
    machine: &'a Machine,
    costs: HashMap<NodeId, Cost>,
}

impl<'a> Clock<'a> {
    /// `costs` has the work of kernels, by the names of [`Problem::kernel_names`].
    pub fn new(problem: &'a Problem, machine: &'a Machine, costs: &[(String, Cost)]) -> Result<Self> {
        let mut by_node = HashMap::new();
        for (name, cost) in costs {
            let calls: Vec<NodeId> =
                problem.nodes().filter(|&id| problem.kernel_names(id).any(|own| own == name)).collect();
            ensure!(!calls.is_empty(), "the program has no kernel named {name:?}");
            by_node.extend(calls.into_iter().map(|id| (id, *cost)));
        }
        Ok(Self { problem, machine, costs: by_node })
    }

    /// The kernels of which nothing is known but their operands and results.
    pub fn unknown_kernels(&self) -> impl Iterator<Item = NodeId> {
        self.problem.unknown_kernels().filter(|id| !self.costs.contains_key(id))
    }

    /// The attention kernels whose mask is not known, and is taken to be causal.
    pub fn attention_taken_for_causal(&self) -> impl Iterator<Item = NodeId> {
        self.problem.attention_taken_for_causal().filter(|id| !self.costs.contains_key(id))
    }

    /// `plan` must be one of the problem, for the machine's number of devices.
    pub fn time(&self, plan: &Plan) -> Timing {
        let mut run = Run {
            clock: self,
            plan,
            placement: Placement::new(self.machine, self.problem.meshes(), &plan.sizes),
            timing: Timing::default(),
            regions: Vec::new(),
        };
        let mut positions = vec![None; plan.device.collectives.len()];
        let running = plan.device.collectives.iter().enumerate().filter(|(_, it)| it.is_running());
        for (position, (id, _)) in running.enumerate() {
            positions[id] = Some(position);
        }
        for step in &plan.steps {
            match (step.instruction, step.kind) {
                (Some(id), StepKind::Kernel { bytes, .. }) => run.kernel(id, bytes, step.runs.count as f64),
                (Some(leader), StepKind::Start) => {
                    for &id in &plan.combined[leader] {
                        run.collective(id, id == leader, &positions);
                    }
                }
                _ => {}
            }
        }
        run.finish()
    }
}

struct Run<'a> {
    clock: &'a Clock<'a>,
    plan: &'a Plan,
    placement: Placement,
    timing: Timing,
    /// Two for each scope.
    regions: Vec<Region>,
}

impl Run<'_> {
    fn region(&mut self, scope: ScopeId, node: NodeId) -> &mut Region {
        let problem = self.clock.problem;
        let index = 2 * crate::ids::Id::index(scope) + usize::from(problem.sources.phase(node) != Phase::Forward);
        self.regions.resize_with(self.regions.len().max(index + 1), Region::default);
        &mut self.regions[index]
    }

    fn kernel(&mut self, id: InstructionId, bytes: u64, runs: f64) {
        let Clock { problem, machine, costs } = self.clock;
        let chip = &machine.chip;
        let instruction = &self.plan.device.instructions[id];
        let node = instruction.node;
        if let (&Kind::Transfer { to_host }, Action::Compute { .. }) = (problem.program.kind(node), instruction.action)
        {
            let once = instruction.bytes as f64 / (chip.for_device(chip.host_bandwidth) * chip.efficiency.links);
            let mut needs = [0.0; 4];
            needs[if to_host { TO_HOST } else { FROM_HOST }] = once;
            return self.communicate(id, Communication { activity: Activity::Host, once, needs, runs, can_wait: true });
        }
        // What picks or rearranges elements on the host is a part of those copies.
        if problem.is_on_host(node) {
            return;
        }
        // The kernel that makes a result writes it to its place.
        if matches!(problem.program.kind(node), Kind::Result { .. }) {
            return;
        }
        let time = kernels::kernel_time(chip, instruction.work.as_deref(), costs.get(&node), bytes as f64);
        let seconds = time.seconds * runs;
        self.timing.at_peak += time.at_peak * runs;
        self.timing.spans.push(Span { node, activity: Activity::Compute(time.bound), seconds, exposed: seconds });
        self.region(instruction.scope, node).compute += seconds;
    }

    /// Of collectives that are combined, only the one that `leads` has a latency.
    fn collective(&mut self, id: InstructionId, leads: bool, positions: &[Option<usize>]) {
        let Clock { problem, machine, .. } = self.clock;
        let instruction = &self.plan.device.instructions[id];
        let Action::Collective(collective) = instruction.action else { return };
        let Some(position) = positions[collective] else { return };
        let collective = &self.plan.device.collectives[collective];
        let bytes = collective.bytes as f64 * instruction.work.as_ref().map_or(1.0, |work| work.filled);
        let mut exchange = links::exchange(machine, collective.kind, &self.placement.group(&collective.axes), bytes);
        if !leads {
            exchange.latency = 0.0;
        }
        let mut needs = [0.0; 4];
        needs[FABRIC] = exchange.latency + exchange.fabric;
        needs[NETWORK] = exchange.network;
        let can_wait = problem.relation(collective.tensor).is_some();
        let runs = collective.runs.count as f64;
        let activity = Activity::Collective(position);
        self.communicate(id, Communication { activity, once: exchange.seconds(machine), needs, runs, can_wait });
    }

    fn communicate(&mut self, id: InstructionId, communication: Communication) {
        let Communication { activity, once, needs, runs, can_wait } = communication;
        let instruction = &self.plan.device.instructions[id];
        let overlap = self.clock.machine.chip.overlap;
        // The share of it that can hide behind compute.
        let hides = if !can_wait {
            overlap.activations
        } else if needs[NETWORK] > 0.0 {
            overlap.network
        } else {
            overlap.weights
        };
        let seconds = once * runs;
        let position = self.timing.spans.len();
        self.timing.spans.push(Span { node: instruction.node, activity, seconds, exposed: seconds * (1.0 - hides) });
        let region = self.region(instruction.scope, instruction.node);
        region.hiding.push(position);
        region.longest = region.longest.max(once * hides);
        for (total, need) in region.needs.iter_mut().zip(needs) {
            *total += need * runs * hides;
        }
    }

    /// Gives back to the spans of each region what its compute is too short to hide, in proportion to their lengths.
    fn finish(self) -> Timing {
        let Self { mut timing, regions, .. } = self;
        for Region { compute, needs, hiding, longest } in regions {
            let hidden = |span: &Span| span.seconds - span.exposed;
            let total: f64 = hiding.iter().map(|&span| hidden(&timing.spans[span])).sum();
            let busiest = needs.into_iter().fold(0.0, f64::max);
            let left_over = longest.max(busiest - compute);
            let share = if total > 0.0 { (left_over / total).min(1.0) } else { 0.0 };
            for span in hiding {
                timing.spans[span].exposed += hidden(&timing.spans[span]) * share;
            }
        }
        for span in &timing.spans {
            if matches!(span.activity, Activity::Compute(_)) {
                timing.compute += span.seconds;
            } else {
                timing.communication += span.seconds;
                timing.exposed += span.exposed;
            }
        }
        timing.step = timing.compute + timing.exposed;
        timing
    }
}
