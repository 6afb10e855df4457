//! What XLA does to the collectives that its partitioner has made.

use hashbrown::HashMap;
use smalti_shardy::pure::axis::Axes;

use super::{Action, CollectiveId, DeviceProgram, InstructionId};
use crate::collective::CollectiveKind;
use crate::ids;
use crate::problem::Problem;
use crate::program::{Backend, Function, Kind};

/// An all-reduce of which each device keeps only its own part becomes a reduce-scatter, and two sums that are only
/// added become one.
pub fn merge_collectives(problem: &Problem, device: &mut DeviceProgram, sliced_axes: &HashMap<InstructionId, Axes>) {
    let mut uses = vec![0u32; device.instructions.len()];
    for &operand in device.instructions.iter().flat_map(|instruction| &instruction.operands) {
        uses[operand] += 1;
    }
    let mut merger = Merger { problem, device, uses };
    for id in ids::all::<InstructionId>(merger.uses.len()) {
        let instruction = &merger.device.instructions[id];
        match (instruction.action, problem.program.kind(instruction.node)) {
            (Action::Slice, _) => {
                if let Some(axes) = sliced_axes.get(&id) {
                    merger.make_reduce_scatter(id, axes);
                }
            }
            (Action::Compute { .. }, Kind::Elementwise(Function::Add)) if problem.backend() == Backend::Gpu => {
                merger.reassociate(id)
            }
            _ => {}
        }
    }
}

struct Merger<'a> {
    problem: &'a Problem,
    device: &'a mut DeviceProgram,
    uses: Vec<u32>,
}

impl Merger<'_> {
    /// The sum that gives `value`, if that has one use.
    fn sum(&self, value: InstructionId) -> Option<CollectiveId> {
        let Action::Collective(id) = self.device.instructions[value].action else { return None };
        let is_sum =
            matches!(self.device.collectives[id].kind, CollectiveKind::AllReduce | CollectiveKind::ReduceScatter);
        (is_sum && self.uses[value] == 1 && self.device.instructions[value].operands.len() == 1).then_some(id)
    }

    /// Takes the instruction `old` out of the program, and gives its operand.
    fn remove(&mut self, old: InstructionId) -> InstructionId {
        self.device.instructions[old].action = Action::Dead;
        self.device.instructions[old].operands.remove(0)
    }

    /// `slice(all_reduce(x))` becomes `reduce_scatter(x)`, if both are along `axes`.
    fn make_reduce_scatter(&mut self, slice: InstructionId, axes: &Axes) {
        let summed = self.device.instructions[slice].operands[0];
        let Some(id) = self.sum(summed) else { return };
        let collective = &mut self.device.collectives[id];
        let is_near = self.device.instructions[summed].scope == self.device.instructions[slice].scope;
        if collective.kind != CollectiveKind::AllReduce || collective.axes != *axes || !is_near {
            return;
        }
        collective.kind = CollectiveKind::ReduceScatter;
        self.device.instructions[slice].operands[0] = self.remove(summed);
        self.device.instructions[slice].action = Action::Collective(id);
    }

    /// `sum(a) + sum(b)` becomes `sum(a + b)`.
    ///
    /// To keep operands before their users, the second sum's instruction becomes the addition, and the addition's the
    /// sum.
    fn reassociate(&mut self, addition: InstructionId) {
        let &[left, right] = &self.device.instructions[addition].operands[..] else { return };
        let first = left.min(right);
        let second = left.max(right);
        let (Some(kept), Some(dropped)) = (self.sum(first), self.sum(second)) else { return };
        let [a, b] = [kept, dropped].map(|id| &self.device.collectives[id]);
        let is_plain_sum = |node| match self.problem.program.kind(node) {
            Kind::Reduce { combiner, .. } => combiner.is_some_and(|name| name.def().name == "stablehlo.add"),
            kind => kind.is_product(),
        };
        let scope = self.device.instructions[addition].scope;
        let are_near = [first, second].iter().all(|&it| self.device.instructions[it].scope == scope);
        if (a.kind, &a.axes, a.bytes, a.runs) != (b.kind, &b.axes, b.bytes, b.runs)
            || !are_near
            || !is_plain_sum(a.node)
            || !is_plain_sum(b.node)
        {
            return;
        }
        let partial = self.remove(first);
        let instructions = &mut self.device.instructions;
        instructions[second].operands.push(partial);
        instructions[second].bytes = instructions[partial].bytes;
        instructions[second].sharding = instructions[partial].sharding;
        instructions[second].node = instructions[addition].node;
        instructions[second].action = instructions[addition].action;
        instructions[addition].operands = smallvec::smallvec![second];
        instructions[addition].action = Action::Collective(kept);
        self.device.collectives[dropped].runs.count = 0;
    }
}
