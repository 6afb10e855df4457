//! The order of kernels and collectives, as XLA's latency-hiding scheduler would choose it.
//!
//! This is list scheduling, bottom-up: each scope is scheduled from its end to its beginning, and an item is ready once
//! all its users are scheduled. One collective is in flight at a time. It is finished as late
//! as possible, and kernels that are ready fill the time that it takes, so those run later than the program has them
//! and keep their inputs alive. Among kernels, the one behind the longest chain of collectives goes last.
//!
//! ```text
//! the program:   a = f(x)   b = g(y)   c = all_gather(w)   h(a, b, c)
//! the schedule:  start c    a = f(x)   b = g(y)   wait c   h(a, b, c)
//! ```
//!
//! Left alone, that would gather the weights of all layers long before they are needed, or scatter all gradients at the
//! very end. Limits on the collectives that may wait keep those piles as small as they are in XLA's schedules.

use std::collections::BinaryHeap;

use super::combine::combine;
use super::fuse::{Class, Fusion};
use super::graph::{Graph, Item};
use super::siblings::join_siblings;
use crate::collective::{Collective, CollectiveKind};
use crate::ids::{self, Id, Lists};
use crate::partition::{Action, DeviceProgram, InstructionId};
use crate::problem::{Problem, Runs};
use crate::program::{Kind, NodeId, ScopeId};

/// Rough rates of an H100, per nanosecond. They only decide how many kernels overlap a collective.
const MEMORY_BYTES: u64 = 3_000;
const LINK_BYTES: u64 = 150;
const FLOPS: u64 = 600_000;
const KERNEL_NANOSECONDS: u64 = 1_000;
const COLLECTIVE_NANOSECONDS: u64 = 20_000;

/// Once more collectives than this wait for their turn, the one in flight is no longer hidden.
const MAX_WAITING: usize = 8;

/// How many reduce-scatters may hold on to their operands, which are larger than their results.
const MAX_POSTPONED: usize = 2;

/// If all those operands need more than this, each is scattered at once. XLA too orders for memory as a GPU fills up.
const SPARE_MEMORY: u64 = 8 << 30;

/// One thing that a device does.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    /// The op that it computes, or that needs it. For a kernel of several ops, the last. A border has none.
    pub node: Option<NodeId>,
    /// What it does.
    pub kind: StepKind,
    /// How often it runs.
    pub runs: Runs,
    pub(crate) instruction: Option<InstructionId>,
}

/// The kinds of [`Step`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StepKind {
    /// Computes a value.
    Kernel {
        /// The multiplications and additions of a product.
        flops: u64,
        /// What it reads and writes.
        bytes: u64,
    },
    /// Starts a collective.
    Start,
    /// Waits for the one that was started last.
    Wait,
    /// Enters or leaves the program, a loop or a branch.
    Border,
}

pub struct Schedule {
    pub steps: Vec<Step>,
    /// The first and the last step of each instruction that is stored, and of each scope.
    pub spans: Vec<[u32; 2]>,
    pub scope_spans: Vec<[u32; 2]>,
    /// For each collective that has a step, all that run as one with it.
    pub combined: Lists<InstructionId>,
}

#[derive(Clone, Copy)]
pub struct Event {
    pub item: Item,
    /// A kernel has only a start.
    pub is_end: bool,
}

pub fn schedule(problem: &Problem, device: &DeviceProgram, fusion: &Fusion) -> Schedule {
    let graph = Graph::new(problem, device, fusion);
    let leaders = combine(problem, device, &graph);
    let mut scheduler = Scheduler::new(problem, device, &graph, &leaders);
    scheduler.scope(ScopeId::default());
    scheduler.events.reverse();
    let events = join_siblings(device, fusion, &graph, &leaders, scheduler.events);

    let instructions = &device.instructions;
    let mut spans = vec![[0; 2]; graph.len()];
    let mut steps: Vec<Step> = Vec::with_capacity(events.len());
    for (time, Event { item, is_end }) in (0..).zip(events) {
        // An item with only a start ends there too.
        if !is_end {
            spans[item][0] = time;
        }
        spans[item][1] = time;
        let Some(instruction) = instructions.get(item.index()) else {
            let runs = Runs { count: 1, is_exact: true };
            steps.push(Step { node: None, kind: StepKind::Border, runs, instruction: None });
            continue;
        };
        let kind = match instruction.action {
            Action::Collective(_) if is_end => StepKind::Wait,
            Action::Collective(_) => StepKind::Start,
            Action::Compute { flops } => StepKind::Kernel { flops, bytes: graph.moved_bytes[item] },
            _ => StepKind::Kernel { flops: 0, bytes: graph.moved_bytes[item] },
        };
        steps.push(Step {
            node: Some(instruction.node),
            kind,
            runs: problem.runs(instruction.node, instruction.scope),
            instruction: Some(InstructionId::new(item.index())),
        });
    }
    // A value that no kernel makes is there when its op or scope is.
    // Combined collectives share the span of their leader.
    let scope_spans = spans.split_off(instructions.len());
    for id in ids::all::<InstructionId>(instructions.len()).filter(|&id| fusion.is_stored[id]) {
        let instruction = &instructions[id];
        spans[id] = match (fusion.classes[id], problem.program.kind(instruction.node)) {
            (Class::Free, Kind::Exit) => [scope_spans[problem.program.nodes[instruction.node].inner][1]; 2],
            (Class::Free, Kind::Project(_)) => spans[instruction.operands[0]],
            (Class::Free, _) => [scope_spans[instruction.scope][0]; 2],
            _ => spans[leaders[id]],
        };
    }
    let is_collective = |&id: &InstructionId| matches!(instructions[id].action, Action::Collective(_));
    let members = ids::all(instructions.len()).filter(is_collective).map(|id| (leaders[id], id));
    Schedule { steps, spans, scope_spans, combined: Lists::new(instructions.len(), members) }
}

/// Of the items that are ready, that with the highest priority is scheduled next, and so runs last.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Priority {
    /// The time of the collectives on the longest path that leads to the item.
    depth: u64,
    /// Its position in the program, which breaks ties.
    position: u32,
}

struct Scheduler<'a> {
    graph: &'a Graph,
    /// The items of each scope, with one for each group of collectives.
    members: Lists<Item>,
    inputs: Lists<Item>,
    /// In nanoseconds.
    costs: Vec<u64>,
    priorities: Vec<Priority>,
    /// How many users of each item are not scheduled yet.
    unscheduled_users: Vec<u32>,
    is_scheduled: Vec<bool>,
    is_scatter: Vec<bool>,
    /// The operands of all reduce-scatters of each scope.
    scattered_bytes: Vec<u64>,
    /// From the last to the first.
    events: Vec<Event>,
}

/// The items whose users are all scheduled.
#[derive(Default)]
struct Ready {
    kernels: BinaryHeap<(Priority, Item)>,
    collectives: BinaryHeap<(Priority, Item)>,
    /// The reduce-scatters, apart from the other collectives.
    scatters: BinaryHeap<(Priority, Item)>,
    /// The reduce-scatters that are scheduled, and of whose operands one is not.
    postponed: Vec<Item>,
    /// The loops and branches that have collectives. They overlap nothing, and all that can run after them does.
    loops: BinaryHeap<(Priority, Item)>,
}

impl<'a> Scheduler<'a> {
    fn new(problem: &Problem, device: &DeviceProgram, graph: &'a Graph, leaders: &[Item]) -> Self {
        let edges = graph
            .order
            .iter()
            .flat_map(|&(_, item)| graph.inputs[item].iter().map(move |&input| (leaders[item], leaders[input])));
        let mut unscheduled_users = vec![0; graph.len()];
        for (_, input) in edges.clone() {
            unscheduled_users[input] += 1;
        }
        let scope_count = problem.program.scopes.len();
        let mut scattered_bytes = vec![0u64; scope_count];
        let mut is_scatter = vec![false; graph.len()];
        let mut costs = vec![0u64; graph.len()];
        let mut priorities = vec![Priority::default(); graph.len()];
        for (position, &(scope, item)) in (0..).zip(&graph.order) {
            let leader = leaders[item];
            let memory_time = graph.moved_bytes[item] / MEMORY_BYTES;
            let action = device.instructions.get(item.index()).map(|instruction| instruction.action);
            costs[leader] = match action {
                Some(Action::Collective(id)) => {
                    costs[leader].max(COLLECTIVE_NANOSECONDS) + device.collectives[id].bytes / LINK_BYTES
                }
                Some(Action::Compute { flops }) => KERNEL_NANOSECONDS + memory_time.max(flops / FLOPS),
                _ => KERNEL_NANOSECONDS + memory_time,
            };
            if let Some(Action::Collective(id)) = action
                && let collective @ Collective { kind: CollectiveKind::ReduceScatter, .. } = &device.collectives[id]
            {
                is_scatter[item] = true;
                let all_layers = collective.bytes.saturating_mul(problem.copies(collective.node));
                scattered_bytes[scope] = scattered_bytes[scope].saturating_add(all_layers);
            }
            let behind = |&input: &Item| {
                let input = leaders[input];
                priorities[input].depth.saturating_add(if graph.is_collective(input) { costs[input] } else { 0 })
            };
            let depth = graph.inputs[item].iter().map(behind).fold(priorities[leader].depth, u64::max);
            priorities[leader] = Priority { depth, position };
        }
        let members = Lists::new(scope_count, graph.order.iter().copied().filter(|&(_, item)| leaders[item] == item));
        Self {
            graph,
            members,
            inputs: Lists::new(graph.len(), edges),
            costs,
            priorities,
            unscheduled_users,
            is_scheduled: vec![false; graph.len()],
            is_scatter,
            scattered_bytes,
            events: Vec::new(),
        }
    }

    fn scope(&mut self, scope: ScopeId) {
        self.events.push(Event { item: self.graph.of_scope(scope), is_end: true });
        let mut ready = Ready::default();
        let max_postponed = if self.scattered_bytes[scope] > SPARE_MEMORY { 1 } else { MAX_POSTPONED };
        for &item in &self.members[scope] {
            if self.unscheduled_users[item] == 0 {
                self.make_ready(item, &mut ready);
            }
        }
        loop {
            ready.postponed.retain(|&scatter| self.inputs[scatter].iter().any(|&input| !self.is_scheduled[input]));
            let is_all_that_is_left = ready.kernels.is_empty() && ready.collectives.is_empty();
            let may_scatter = ready.postponed.len() < max_postponed || is_all_that_is_left;
            if may_scatter
                && ready.scatters.peek() > ready.collectives.peek()
                && let Some((_, scatter)) = ready.scatters.pop()
            {
                self.overlap(scatter, &mut ready);
                ready.postponed.push(scatter);
            } else if let Some((_, collective)) = ready.collectives.pop() {
                self.overlap(collective, &mut ready);
            } else if let Some((_, kernel)) = ready.kernels.pop().or_else(|| ready.loops.pop()) {
                self.run(kernel, &mut ready);
            } else {
                break;
            }
        }
        self.events.push(Event { item: self.graph.of_scope(scope), is_end: false });
    }

    /// Schedules the end of `collective`, the kernels that run meanwhile, and its start.
    fn overlap(&mut self, collective: Item, ready: &mut Ready) {
        self.events.push(Event { item: collective, is_end: true });
        let mut exposed = self.costs[collective];
        while let Some(&(priority, kernel)) = ready.kernels.peek() {
            // Once the collective is hidden, it goes on only while nothing else has a better claim to run later.
            let is_due =
                !ready.collectives.is_empty() || !ready.scatters.is_empty() || self.priorities[collective] > priority;
            if (exposed == 0 && is_due) || ready.collectives.len() > MAX_WAITING {
                break;
            }
            ready.kernels.pop();
            exposed = exposed.saturating_sub(self.costs[kernel]);
            self.run(kernel, ready);
        }
        self.run(collective, ready);
    }

    fn run(&mut self, item: Item, ready: &mut Ready) {
        debug_assert!(
            self.unscheduled_users[item] == 0 && !self.is_scheduled[item],
            "an item is scheduled before its users"
        );
        self.is_scheduled[item] = true;
        match self.graph.scope(item) {
            Some(inner) => smalti_ir::limits::with_stack(|| self.scope(inner)),
            None => self.events.push(Event { item, is_end: false }),
        }
        for index in 0..self.inputs[item].len() {
            let input = self.inputs[item][index];
            self.unscheduled_users[input] -= 1;
            if self.unscheduled_users[input] > 0 {
                continue;
            }
            // What needs nothing, such as a tensor of zeros, is made just before its first use.
            if self.inputs[input].is_empty() && self.graph.is_fill[input] && !self.graph.is_collective(item) {
                self.events.push(Event { item: input, is_end: false });
            } else {
                self.make_ready(input, ready);
            }
        }
    }

    fn make_ready(&self, item: Item, ready: &mut Ready) {
        let queue = if !self.graph.communicates[item] {
            &mut ready.kernels
        } else if self.is_scatter[item] {
            &mut ready.scatters
        } else if self.graph.is_collective(item) {
            &mut ready.collectives
        } else {
            &mut ready.loops
        };
        queue.push((self.priorities[item], item));
    }
}
