//! When each value is needed, and which values take over the buffer of another.

use super::Assigner;
use crate::collective::CollectiveKind;
use crate::ids::{self, Id};
use crate::partition::{Action, InstructionId};
use crate::program::{Kind, Operation, ScopeId, ScopeKind};
use std::ops::Range;

/// Until when a value is needed for one reader.
struct Use {
    step: u32,
    /// The kernel that is then done with it. A loop reads it again and again, and has none.
    kernel: Option<InstructionId>,
}

impl Assigner<'_> {
    /// Goes from the last value to the first, because the live range of a barrier decides that of its operand.
    pub(super) fn find_live_ranges(&mut self) {
        for id in ids::all::<InstructionId>(self.lives.len()).rev().filter(|&id| self.fusion.is_stored[id]) {
            let scope = self.device.instructions[id].scope;
            let [first, own_end] = self.schedule.spans[id];
            let mut last = Use { step: own_end, kernel: None };
            for reader in &self.fusion.readers[id] {
                let used = self.use_by(reader.kernel, scope);
                if used.step > last.step && !self.is_overwritten_before_exit(id, reader.kernel) {
                    last = used;
                }
            }
            self.lives[id] = first..last.step + 1;
            self.last_readers[id] = last.kernel;
        }
    }

    /// How `kernel` uses a value of `scope`.
    fn use_by(&self, kernel: InstructionId, scope: ScopeId) -> Use {
        let program = &self.problem.program;
        let own_scope = self.device.instructions[kernel].scope;
        // A loop takes the first value of what it carries before it starts.
        let is_carried = self.kind(kernel) == Some(&Kind::Carried);
        let used_in = if is_carried { program.scopes[own_scope].parent } else { own_scope };
        match program.child_toward(scope, used_in) {
            Some(entered) => Use { step: self.schedule.scope_spans[entered][1], kernel: None },
            // A barrier only passes a buffer on, so its operand lives as long as its result is needed.
            None if self.is_barrier(kernel) => {
                Use { step: self.lives[kernel].end - 1, kernel: self.last_readers[kernel] }
            }
            None => Use { step: self.schedule.spans[kernel][1], kernel: Some(kernel) },
        }
    }

    /// What a loop carries has its exit as a reader, but is needed only until its next value is made.
    fn is_overwritten_before_exit(&self, id: InstructionId, reader: InstructionId) -> bool {
        self.kind(id) == Some(&Kind::Carried)
            && self.kind(reader) == Some(&Kind::Exit)
            && self.device.instructions[reader].operands[0] == id
            && !self.is_barrier(reader)
            && self.is_made_in_loop(id)
    }

    fn is_barrier(&self, id: InstructionId) -> bool {
        let program = &self.problem.program;
        self.kind(id) == Some(&Kind::Exit)
            && program.scopes[program.nodes[self.device.instructions[id].node].inner].kind == ScopeKind::Barrier
    }

    /// Whether a kernel of the loop writes the next value of `carried`.
    fn is_made_in_loop(&self, carried: InstructionId) -> bool {
        let carried = &self.device.instructions[carried];
        carried.operands.get(1).is_some_and(|&next| {
            self.device.instructions[next].scope == carried.scope && self.kind(next) != Some(&Kind::Carried)
        })
    }

    fn without_barriers(&self, mut id: InstructionId) -> InstructionId {
        while self.is_barrier(id) {
            id = self.device.instructions[id].operands[0];
        }
        id
    }

    /// The operand that `id` must overwrite, with the kernel that does so.
    fn overwritten(&self, id: InstructionId) -> Option<(InstructionId, InstructionId)> {
        let instructions = &self.device.instructions;
        let program = &self.problem.program;
        let (kernel, result) = match self.kind(id) {
            Some(&Kind::Project(index)) => (instructions[id].operands[0], index),
            _ => (id, 0),
        };
        let operands = &instructions[kernel].operands;
        let kind = program.kind(instructions[kernel].node);
        let index = match (self.kind(kernel), kind.operation()) {
            (Some(Kind::DynamicUpdateSlice | Kind::Carried | Kind::Result { .. }), _) => 0,
            (Some(Kind::Exit), _) => {
                let yielded = operands[0];
                let is_loop =
                    matches!(program.scopes[program.nodes[instructions[id].node].inner].kind, ScopeKind::Loop { .. });
                let last =
                    if is_loop && self.is_made_in_loop(yielded) { instructions[yielded].operands[1] } else { yielded };
                return Some((last, id));
            }
            (Some(_), Some(Operation::Scatter(_) | Operation::Sort(_))) => result,
            (Some(_), Some(Operation::CustomCall(call))) => {
                let &(_, operand) = call.aliases.iter().find(|&&(output, _)| output == result)?;
                operand
            }
            (None, Some(Operation::Collective { is_ragged: true, .. })) => 1,
            _ => return None,
        };
        Some((*operands.get(index)?, kernel))
    }

    /// Ends the life of each buffer where another value takes it over.
    pub(super) fn hand_over(&mut self) {
        // XLA writes to a donated argument only if a result takes its place.
        let mut is_replaced = vec![false; self.problem.program.nodes.len()];
        for donation in &self.memory.donations {
            is_replaced[donation.argument] = donation.result.is_some();
        }
        // First come the values that must overwrite an operand, or else copy it. Only one can take each buffer.
        let mut is_spent = vec![false; self.lives.len()];
        for id in ids::all::<InstructionId>(self.lives.len()).filter(|&id| self.fusion.is_stored[id]) {
            if self.is_barrier(id) {
                self.is_placed[id] = true;
                continue;
            }
            let Some((operand, kernel)) = self.overwritten(id) else { continue };
            let operand = self.without_barriers(operand);
            let is_result = matches!(self.kind(id), Some(Kind::Result { .. }));
            let is_free = match self.kind(operand) {
                Some(Kind::Constant(_)) => false,
                Some(Kind::Argument { .. }) if !is_replaced[self.device.instructions[operand].node] => false,
                _ => is_result || self.last_readers[operand] == Some(kernel),
            };
            let [old, new] =
                [operand, id].map(|it| (self.device.instructions[it].bytes, self.problem.is_on_host[self.tensor(it)]));
            if is_free && old == new && !is_spent[operand] {
                is_spent[operand] = true;
                self.predecessors[id] = Some(operand);
                self.lives[operand].end = self.lives[id].start.max(self.lives[operand].start);
            }
        }
        // Then come the kernels that can work in place, each on one operand.
        let mut has_overwritten = vec![false; self.lives.len()];
        for id in ids::all::<InstructionId>(self.lives.len()) {
            if !self.fusion.is_stored[id] || is_spent[id] || self.is_placed[id] {
                continue;
            }
            let Some(kernel) = self.last_readers[id] else { continue };
            let is_in_place = match self.device.instructions[kernel].action {
                Action::Collective(collective) => self.device.collectives[collective].kind == CollectiveKind::AllReduce,
                _ => self.fusion.readers[id].iter().any(|reader| reader.kernel == kernel && reader.is_elementwise),
            };
            let fits = self.device.instructions[id].bytes == self.device.instructions[kernel].bytes;
            let is_argument = matches!(self.kind(id), Some(Kind::Argument { .. }));
            if is_in_place && fits && !is_argument && !has_overwritten[kernel] {
                has_overwritten[kernel] = true;
                self.lives[id].end = self.lives[kernel].start.max(self.lives[id].start);
            }
        }
    }

    /// When the buffers of the layers that were folded away are all alive.
    ///
    /// They pile up if one neighbour's is still there when the other's is made. The pile is whole from then on, until
    /// the first of them is freed. If the last to come goes first, as in a backward pass, that is with the layer's own.
    pub(super) fn stacked_life(&self, id: InstructionId) -> Option<Range<u32>> {
        let instructions = &self.device.instructions;
        let node = instructions[id].node;
        let neighbours = self.problem.program.nodes[node].folded?.neighbours;
        // The instructions of a node lie together, in the same order in every layer.
        let offset = id.index().wrapping_sub(self.device.values[node].index());
        let [before, after] = neighbours.map(|neighbour| {
            let counterpart = self.device.values[neighbour].index().wrapping_add(offset);
            let is_alike = instructions
                .get(counterpart)
                .is_some_and(|it| it.node == neighbour && self.fusion.is_stored[counterpart]);
            is_alike.then(|| self.lives[counterpart].clone())
        });
        let before = before?;
        let after = after?;
        let (earlier, later) = if before.start <= after.start { (before, after) } else { (after, before) };
        let life = later.start..earlier.end.min(self.lives[id].end);
        (earlier.end > later.start && !life.is_empty()).then_some(life)
    }
}
