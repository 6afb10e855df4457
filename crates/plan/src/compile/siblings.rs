//! XLA makes one kernel of those that read the same large buffer. Here they stay apart, but each moves up to the first
//! of them, as far as its inputs allow.
//!
//! Each event gets a [`Time`], which for most is its own position. A stable sort by that then moves the others.

use super::fuse::{Class, Fusion};
use super::graph::{Graph, Item};
use super::schedule::Event;
use crate::ids::{self, Lists};
use crate::partition::{DeviceProgram, InstructionId};

/// When an event happens.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Time {
    /// The position of the event that it follows at once, which may be itself.
    after: u32,
    turn: Turn,
}

/// Reductions come before their siblings, so that one of those can overwrite the buffer.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Turn {
    #[default]
    Unmoved,
    Reduction,
    Other,
}

pub fn join_siblings(
    device: &DeviceProgram,
    fusion: &Fusion,
    graph: &Graph,
    leaders: &[Item],
    events: Vec<Event>,
) -> Vec<Event> {
    let shared = shared_buffers(device, fusion);
    let mut times = Vec::with_capacity(events.len());
    let mut ends = vec![Time::default(); graph.len()];
    let mut first_reads: Vec<Option<u32>> = vec![None; device.instructions.len()];
    let mut scope_starts = vec![Time::default()];
    for (position, event) in (0..).zip(&events) {
        let mut time = Time { after: position, turn: Turn::Unmoved };
        match graph.instruction(event.item) {
            None if event.is_end => _ = scope_starts.pop(),
            None => scope_starts.push(time),
            Some(id) if !shared[id].is_empty() => {
                let inputs = graph.inputs[event.item].iter().map(|&input| ends[leaders[input]]);
                let ready = inputs.chain(scope_starts.last().copied()).max().unwrap_or_default();
                let sibling = shared[id].iter().filter_map(|&buffer| first_reads[buffer]).min();
                if fusion.classes[id] == Class::Reduction {
                    // It gives little, so it runs as soon as it can.
                    time = Time { turn: ready.turn.max(Turn::Reduction), ..ready };
                } else if let Some(after) = sibling.filter(|&sibling| sibling >= ready.after) {
                    time = Time { after, turn: Turn::Other };
                }
                for &buffer in &shared[id] {
                    first_reads[buffer] = Some(time.after);
                }
            }
            Some(_) => {}
        }
        ends[event.item] = time;
        times.push(time);
    }
    let mut timed: Vec<(Time, Event)> = times.into_iter().zip(events).collect();
    timed.sort_by_key(|&(time, _)| time);
    timed.into_iter().map(|(_, event)| event).collect()
}

/// For each kernel that could join another, the large buffers that others read too.
fn shared_buffers(device: &DeviceProgram, fusion: &Fusion) -> Lists<InstructionId> {
    let instructions = &device.instructions;
    let is_shared = |&id: &InstructionId| fusion.is_stored[id] && fusion.readers[id].len() > 1;
    let buffers = ids::all::<InstructionId>(instructions.len()).filter(is_shared);
    let reads = buffers.flat_map(|id| fusion.readers[id].iter().map(move |reader| (reader.kernel, id)));
    let is_large = |&(kernel, buffer): &(InstructionId, InstructionId)| {
        let can_join = matches!(fusion.classes[kernel], Class::Elementwise | Class::Movement | Class::Reduction);
        can_join && instructions[buffer].bytes.saturating_mul(2) >= instructions[kernel].bytes
    };
    Lists::new(instructions.len(), reads.filter(is_large))
}
