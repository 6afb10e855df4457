//! When each buffer lives, and how much a device holds at once.
//!
//! As in XLA's own count, the peak is the arguments, the results that take no donated argument's place, and the most
//! that the other buffers need at once. Three things keep that down:
//!
//! - An update, a loop and a kernel that declares it take over the buffer of an operand that nothing needs afterwards.
//!   Such a chain of values is one buffer, which may be that of a donated argument or of a result.
//! - An elementwise kernel may overwrite such an operand.
//! - Until a result is computed, other buffers can lie in its place.
//!
//! Gaps between buffers are left out. They are a few percent at most on large models.

mod lives;
mod places;

use std::ops::Range;

use super::donation;
use super::fuse::{Fusion, Reader};
use super::memory::{Buffer, Memory, Role};
use super::schedule::Schedule;
use crate::collective::CollectiveKind;
use crate::ids;
use crate::partition::{Action, DeviceProgram, Instruction, InstructionId};
use crate::problem::Problem;
use crate::problem::weights::Relation;
use crate::program::{Kind, NodeId};
use crate::source::Phase;

pub fn assign(problem: &Problem, device: &DeviceProgram, fusion: &Fusion, schedule: &Schedule) -> Memory {
    let count = device.instructions.len();
    let mut assigner = Assigner {
        problem,
        device,
        fusion,
        schedule,
        end: schedule.steps.len() as u32,
        lives: vec![0..0; count],
        last_readers: vec![None; count],
        predecessors: vec![None; count],
        is_placed: vec![false; count],
        memory: Memory { donations: donation::pair(problem, device), ..Memory::default() },
    };
    assigner.find_live_ranges();
    assigner.hand_over();
    let places = assigner.place_ports();
    assigner.lend(places);
    assigner.add_temporaries();

    let Assigner { mut memory, end, .. } = assigner;
    let levels = |is_on_host: bool| levels(memory.buffers.iter().filter(|buffer| buffer.is_on_host == is_on_host), end);
    let host_peak = levels(true).into_iter().max().unwrap_or(0);
    memory.levels = levels(false);
    memory.host_peak = host_peak;
    memory.peak = memory.levels.iter().copied().max().unwrap_or(0);
    memory.peak_step = memory.levels.iter().position(|&level| level == memory.peak).unwrap_or(0) as u32;
    memory
}

/// The bytes that `buffers` take at each step before `end`.
fn levels<'a>(buffers: impl Iterator<Item = &'a Buffer>, end: u32) -> Vec<u64> {
    let mut changes = vec![0i128; end as usize + 1];
    for buffer in buffers {
        changes[buffer.life.start as usize] += i128::from(buffer.total());
        changes[buffer.life.end as usize] -= i128::from(buffer.total());
    }
    let level = |level: &mut i128, change: &i128| {
        *level += change;
        Some(u64::try_from(*level).unwrap_or(u64::MAX))
    };
    changes[..end as usize].iter().scan(0, level).collect()
}

struct Assigner<'a> {
    problem: &'a Problem,
    device: &'a DeviceProgram,
    fusion: &'a Fusion,
    schedule: &'a Schedule,
    end: u32,
    /// The live range of each value, in steps.
    lives: Vec<Range<u32>>,
    /// The kernel after which a value is no longer needed, if that does not repeat in a loop.
    last_readers: Vec<Option<InstructionId>>,
    /// The value whose buffer a value takes over.
    predecessors: Vec<Option<InstructionId>>,
    /// Whether a value lies in the place of an argument or result.
    is_placed: Vec<bool>,
    memory: Memory,
}

impl Assigner<'_> {
    fn stored(&self) -> impl DoubleEndedIterator<Item = InstructionId> + use<'_> {
        ids::all(self.lives.len()).filter(|&id| self.fusion.is_stored[id])
    }

    /// What `id` computes, unless it only serves that node.
    fn kind(&self, id: InstructionId) -> Option<&Kind> {
        let instruction = &self.device.instructions[id];
        matches!(instruction.action, Action::Compute { .. }).then(|| self.problem.program.kind(instruction.node))
    }

    /// The value that `id` holds a piece of.
    fn tensor(&self, id: InstructionId) -> NodeId {
        self.device.instructions[id].tensor
    }

    fn add(&mut self, id: InstructionId, role: Role, life: Range<u32>, copies: u64) {
        let Instruction { node, tensor, sharding, bytes, .. } = self.device.instructions[id];
        if bytes > 0 && !life.is_empty() {
            self.memory.buffers.push(Buffer {
                tensor,
                node,
                sharding,
                bytes,
                copies,
                life,
                role,
                is_on_host: self.problem.is_on_host[tensor],
            });
        }
    }

    /// Whether `id` is a part of a tensor on the host, which is copied straight from there or to there.
    fn is_in_transit(&self, id: InstructionId) -> bool {
        let is_update = |reader: &Reader| self.kind(reader.kernel) == Some(&Kind::DynamicUpdateSlice);
        self.problem.is_on_host[self.tensor(id)]
            && match self.kind(id) {
                None | Some(Kind::Slice { .. } | Kind::DynamicSlice) => true,
                Some(Kind::Transfer { .. }) => self.fusion.readers[id].iter().all(is_update),
                Some(_) => false,
            }
    }

    /// Whether each value is the all-gather of a weight, or a copy or cast of one.
    fn gathered_weights(&self) -> Vec<bool> {
        let mut is_gathered = vec![false; self.lives.len()];
        for (index, instruction) in self.device.instructions.iter().enumerate() {
            if let Some(Relation::Weight(_)) = self.problem.relation(instruction.tensor) {
                is_gathered[index] = match instruction.action {
                    Action::Collective(id) => self.device.collectives[id].kind == CollectiveKind::AllGather,
                    _ => instruction.operands.iter().any(|&operand| is_gathered[operand]),
                };
            }
        }
        is_gathered
    }

    fn add_temporaries(&mut self) {
        let problem = self.problem;
        let is_gathered = self.gathered_weights();
        let mut is_saved = vec![false; self.lives.len()];
        for id in ids::all::<InstructionId>(self.lives.len()).rev().filter(|&id| self.fusion.is_stored[id]) {
            let phase = |id: InstructionId| problem.sources.phase(self.device.instructions[id].node);
            is_saved[id] |= phase(id) == Phase::Forward
                && self.fusion.readers[id].iter().any(|it| phase(it.kernel) != Phase::Forward);
            if let Some(before) = self.predecessors[id] {
                is_saved[before] |= is_saved[id];
            }
            if self.is_placed[id] || matches!(self.kind(id), Some(Kind::Constant(_))) || self.is_in_transit(id) {
                continue;
            }
            let role = match problem.relation(self.tensor(id)) {
                Some(Relation::Weight(_)) if is_gathered[id] => Role::GatheredWeight,
                None if is_saved[id] => Role::Saved,
                _ => Role::Temporary,
            };
            self.add(id, role, self.lives[id].clone(), 1);
            if let Some(life) = self.stacked_life(id) {
                self.add(id, role, life, problem.copies(self.device.instructions[id].node) - 1);
            }
        }
    }
}
