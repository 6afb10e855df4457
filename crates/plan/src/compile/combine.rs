//! Small collectives of one kind and the same axes run as one, so all their operands must be there at once.
//!
//! They are taken in the order of the program. Each joins the latest group of its kind, unless that is full or the
//! collective depends on it. Dependences are kept as vector clocks: for each kind, the latest group that an item needs.
//! A group needs all that its members do, and all that the group before it does. That errs on the safe side, so that no
//! two groups can wait for each other.

use smalti_shardy::pure::axis::Axes;

use super::graph::{Graph, Item};
use crate::collective::CollectiveKind;
use crate::ids::{self, Id};
use crate::partition::{Action, DeviceProgram};
use crate::problem::Problem;
use crate::program::{Element, ScopeId};

/// What the results of a group may add up to.
const MAX_BYTES: u64 = 30 << 20;
const MAX_MEMBERS: usize = 256;

/// Collectives of further kinds in one scope are left as they are.
const MAX_KINDS: usize = 8;

/// For each kind, how many of its groups are needed.
type Clock = [u32; MAX_KINDS];

struct Group {
    leader: Item,
    members: usize,
    bytes: u64,
    clock: Clock,
    /// Whether it has a collective of a folded layer, but no room for all the copies of that.
    ends_in_fold: bool,
}

/// The groups of the collectives in one scope that can be combined with each other.
struct Kind<'a> {
    key: (CollectiveKind, &'a Axes, Element),
    groups: Vec<Group>,
}

/// The first member of the group of each item.
pub fn combine(problem: &Problem, device: &DeviceProgram, graph: &Graph) -> Vec<Item> {
    let mut leaders: Vec<Item> = ids::all(graph.len()).collect();
    let mut clocks = vec![Clock::default(); graph.len()];
    let mut scopes: Vec<Vec<Kind<'_>>> =
        ids::all::<ScopeId>(problem.program.scopes.len()).map(|_| Vec::new()).collect();
    for &(scope, item) in &graph.order {
        let mut clock = graph.inputs[item].iter().fold(Clock::default(), |clock, &input| join(clock, clocks[input]));
        clocks[item] = clock;
        let Some(instruction) = device.instructions.get(item.index()) else { continue };
        let Action::Collective(id) = instruction.action else { continue };
        let collective = &device.collectives[id];
        if !matches!(
            collective.kind,
            CollectiveKind::AllGather | CollectiveKind::AllReduce | CollectiveKind::ReduceScatter
        ) {
            continue;
        }
        let kinds = &mut scopes[scope];
        let key = (collective.kind, &collective.axes, problem.shape(collective.tensor).element);
        let kind = kinds.iter().position(|known| known.key == key).unwrap_or(kinds.len());
        if kind == MAX_KINDS || instruction.bytes > MAX_BYTES {
            continue;
        }
        if kind == kinds.len() {
            kinds.push(Kind { key, groups: Vec::new() });
        }
        clock = closure(clock, kinds);
        let groups = &mut kinds[kind].groups;
        let copies = problem.copies(instruction.node);
        // It can join the latest group only if it needs no more than those before that one.
        let is_independent = (clock[kind] as usize) < groups.len();
        let has_room = |group: &Group| {
            group.bytes + instruction.bytes <= MAX_BYTES
                && group.members < MAX_MEMBERS
                && (copies > 1 || !group.ends_in_fold)
        };
        if !is_independent || !groups.last().is_some_and(has_room) {
            let clock = groups.last().map_or(clock, |before| join(clock, before.clock));
            groups.push(Group { leader: item, members: 0, bytes: 0, clock, ends_in_fold: false });
        }
        clocks[item][kind] = groups.len() as u32;
        let group = groups.last_mut().expect("there should be a group with room by now");
        let all_copies = instruction.bytes.saturating_mul(copies);
        group.ends_in_fold |= copies > 1 && group.bytes.saturating_add(all_copies) > MAX_BYTES;
        group.bytes += if group.ends_in_fold { instruction.bytes } else { all_copies };
        group.members += 1;
        group.clock = join(group.clock, clock);
        leaders[item] = group.leader;
    }
    leaders
}

fn join(first: Clock, second: Clock) -> Clock {
    std::array::from_fn(|kind| first[kind].max(second[kind]))
}

/// `clock` with all that the groups in it have come to need.
fn closure(mut clock: Clock, kinds: &[Kind<'_>]) -> Clock {
    loop {
        let needed = kinds.iter().zip(clock).filter_map(|(kind, count)| kind.groups[..count as usize].last());
        let grown = needed.fold(clock, |clock, group| join(clock, group.clock));
        if grown == clock {
            return clock;
        }
        clock = grown;
    }
}
