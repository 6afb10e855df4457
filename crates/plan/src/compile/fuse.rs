//! Which values are computed inside the kernels that use them, and so get no buffer.
//!
//! The pass goes from the last value to the first, so the kernels that use a value are known when it is decided. A
//! value is fused if all of them can take it, and if computing it again in each reads no more than writing it once and
//! reading it back would.
//!
//! In `reduce(exp(x))`, the reduction is stored and so is a kernel. It is the one reader of `exp`, which is fused, and
//! so passes that reader on to `x`. A [`Reader`] is therefore always a stored value, however many fused ones lie
//! between.

use smallvec::SmallVec;

use crate::ids;
use crate::partition::{Action, DeviceProgram, Instruction, InstructionId};
use crate::problem::Problem;
use crate::program::{Kind, Operation, Program};

/// XLA stops copying a value into kernels at about this many.
const MAX_COPIES: usize = 8;

/// Such values are not worth fusing: that would only pass their users on to their operands.
const TINY: u64 = 16;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Class {
    /// Each element comes from the same place in its operands.
    Elementwise,
    /// It picks, repeats or rearranges elements.
    Movement,
    Reduction,
    /// It overwrites a part of its first operand.
    Update,
    /// A product of matrices, which Triton compiles.
    Matmul,
    /// It takes its operands from buffers.
    Opaque,
    /// No kernel: an argument, a constant, or an end of a loop.
    Free,
}

/// A kernel that reads a value.
#[derive(Clone, Copy, Debug)]
pub struct Reader {
    pub kernel: InstructionId,
    /// Whether each element of the kernel's result needs only that element of the value.
    pub is_elementwise: bool,
    /// The most bytes that it reads, if it takes only a part of the value.
    pub part: u64,
}

pub struct Fusion {
    pub classes: Vec<Class>,
    /// Whether a value is in a buffer. The others are fused or dead.
    pub is_stored: Vec<bool>,
    pub readers: Vec<SmallVec<[Reader; 2]>>,
}

fn class(problem: &Problem, instruction: &Instruction) -> Class {
    let kind = match instruction.action {
        Action::Compute { .. } => problem.program.kind(instruction.node),
        Action::Slice | Action::Join => return Class::Movement,
        Action::Collective(_) | Action::Dead => return Class::Opaque,
    };
    match kind {
        Kind::Argument { .. } | Kind::Constant(_) | Kind::Carried | Kind::Exit | Kind::Project(_) => Class::Free,
        _ if problem.is_on_host[instruction.node] && *kind != Kind::DynamicUpdateSlice => Class::Opaque,
        Kind::Elementwise(_) => Class::Elementwise,
        Kind::Iota(_) | Kind::Broadcast(_) | Kind::Transpose(_) | Kind::Reverse(_) | Kind::Rotate { .. } => {
            Class::Movement
        }
        Kind::Slice { .. } | Kind::DynamicSlice | Kind::Pad { .. } | Kind::Concatenate(_) => Class::Movement,
        Kind::Reduce { .. } => Class::Reduction,
        Kind::DynamicUpdateSlice => Class::Update,
        Kind::Dot(_) => Class::Matmul,
        _ => match kind.operation() {
            Some(Operation::Gather(_)) => Class::Movement,
            Some(Operation::Window(_) | Operation::RandomBits) => Class::Reduction,
            Some(Operation::Scatter(_)) => Class::Update,
            _ => Class::Opaque,
        },
    }
}

/// Also drops the collectives that nothing needs.
pub fn fuse(problem: &Problem, device: &mut DeviceProgram) -> Fusion {
    let program = &problem.program;
    let count = device.instructions.len();
    let classes: Vec<Class> = device.instructions.iter().map(|instruction| class(problem, instruction)).collect();
    let mut fuser = Fuser {
        program,
        instructions: &device.instructions,
        read_bytes: read_bytes(&device.instructions, &classes),
        fusion: Fusion { classes, is_stored: vec![false; count], readers: vec![SmallVec::new(); count] },
    };
    for control in program.scopes.iter().filter_map(|scope| scope.control) {
        fuser.fusion.is_stored[device.values[control]] = true;
    }
    for id in ids::all::<InstructionId>(count).rev() {
        let must_be_stored = fuser.fusion.is_stored[id] || fuser.is_root(id);
        if must_be_stored || !fuser.fusion.readers[id].is_empty() {
            fuser.fusion.is_stored[id] = must_be_stored || !fuser.is_fused(id);
            fuser.add_readers_to_operands(id);
        } else if let Action::Collective(dead) = device.instructions[id].action {
            device.collectives[dead].runs.count = 0;
        }
    }
    fuser.fusion
}

struct Fuser<'a> {
    program: &'a Program,
    instructions: &'a [Instruction],
    read_bytes: Vec<u64>,
    fusion: Fusion,
}

impl Fuser<'_> {
    /// The kind of the node that `id` computes. A reshard only serves its node, and has none.
    fn own_kind(&self, id: InstructionId) -> Option<&Kind> {
        let instruction = &self.instructions[id];
        let kind = self.program.kind(instruction.node);
        let is_own = matches!(instruction.action, Action::Compute { .. })
            || matches!(kind.operation(), Some(Operation::Collective { .. }));
        is_own.then_some(kind)
    }

    /// Whether `id` is kept with no reader. An exit is, because the next iteration may need what it carries.
    fn is_root(&self, id: InstructionId) -> bool {
        let Some(kind) = self.own_kind(id) else { return false };
        matches!(kind, Kind::Exit | Kind::Project(_)) || self.program.is_root(self.instructions[id].node)
    }

    fn is_fused(&self, id: InstructionId) -> bool {
        let bytes = self.instructions[id].bytes;
        if !matches!(self.fusion.classes[id], Class::Elementwise | Class::Movement) || bytes <= TINY {
            return false;
        }
        // Fused, its inputs are read by each of the kernels. Stored, they are read once, and the value is written once
        // and read by each.
        let readers = &self.fusion.readers[id];
        let copies = readers.len() as u64;
        let is_cheaper = self.read_bytes[id].saturating_mul(copies - 1) <= bytes.saturating_mul(copies + 1);
        let has_too_many_copies = readers.len() > MAX_COPIES && self.read_bytes[id] > bytes / 2;
        is_cheaper && !has_too_many_copies && readers.iter().all(|reader| self.can_take(reader.kernel, id))
    }

    /// Whether `kernel` can compute the value `id` itself.
    fn can_take(&self, kernel: InstructionId, id: InstructionId) -> bool {
        if self.instructions[kernel].scope != self.instructions[id].scope {
            return false;
        }
        match self.fusion.classes[kernel] {
            Class::Elementwise | Class::Movement | Class::Reduction => true,
            // What it overwrites must be in a buffer.
            Class::Update => self.instructions[kernel].operands[0] != id,
            Class::Matmul => {
                !is_interleaving(self.program.kind(self.instructions[id].node))
                    && suits_matmul(self.instructions, &self.fusion.classes, id)
            }
            Class::Opaque | Class::Free => false,
        }
    }

    /// If `id` is the exit of a loop, the value that the loop carries into its next iteration.
    fn back_edge(&self, id: InstructionId) -> Option<InstructionId> {
        if self.own_kind(id) != Some(&Kind::Exit) {
            return None;
        }
        let exit = &self.instructions[id];
        let carried = &self.instructions[*exit.operands.first()?];
        let is_of_this_loop =
            carried.scope == self.program.nodes[exit.node].inner && *self.program.kind(carried.node) == Kind::Carried;
        if is_of_this_loop { carried.operands.get(1).copied() } else { None }
    }

    fn add_readers_to_operands(&mut self, id: InstructionId) {
        let instructions = self.instructions;
        let instruction = &instructions[id];
        // A back edge leads to a later value, which would be decided too early. The exit reads it in its place.
        let is_carried = self.own_kind(id) == Some(&Kind::Carried);
        let operands = if is_carried { &instruction.operands[..1] } else { &instruction.operands[..] };
        let back_edge = self.back_edge(id);

        let Fusion { classes, is_stored, readers } = &mut self.fusion;
        let is_elementwise = classes[id] == Class::Elementwise;
        let own = [Reader { kernel: id, is_elementwise, part: u64::MAX }];
        let inherited = std::mem::take(&mut readers[id]);
        let kernels = if is_stored[id] { &own[..] } else { &inherited[..] };
        for operand in operands.iter().copied().chain(back_edge) {
            let is_tiny_leaf = classes[operand] == Class::Free
                && instructions[operand].bytes <= TINY
                && instructions[operand].operands.is_empty();
            if is_tiny_leaf {
                continue;
            }
            let is_first = operand == instruction.operands[0];
            let part =
                if is_first { part_of_first(self.program.kind(instruction.node), instruction) } else { u64::MAX };
            for reader in kernels {
                let is_elementwise = reader.is_elementwise && is_elementwise;
                add_reader(&mut readers[operand], Reader { is_elementwise, part: reader.part.min(part), ..*reader });
            }
        }
        readers[id] = inherited;
    }
}

/// The most bytes that `instruction`, whose node is of `kind`, reads of its first operand.
fn part_of_first(kind: &Kind, instruction: &Instruction) -> u64 {
    match (instruction.action, kind, kind.operation()) {
        (Action::Slice, ..) => instruction.bytes,
        (Action::Compute { .. }, Kind::Slice { .. } | Kind::DynamicSlice, _) => instruction.bytes,
        (Action::Compute { .. }, _, Some(Operation::Gather(_))) => instruction.bytes,
        (Action::Compute { .. }, Kind::DynamicUpdateSlice, _) => 0,
        (Action::Compute { .. }, _, Some(Operation::Scatter(_))) => 0,
        _ => u64::MAX,
    }
}

/// The same kernel twice in a long list does no harm, so only the latest few are looked at.
fn add_reader(readers: &mut SmallVec<[Reader; 2]>, new: Reader) {
    match readers.iter_mut().rev().take(MAX_COPIES).find(|known| known.kernel == new.kernel) {
        Some(known) => {
            known.is_elementwise &= new.is_elementwise;
            known.part = known.part.saturating_add(new.part);
        }
        None => readers.push(new),
    }
}

/// Whether it is a transpose that changes the minor dimension of more than a batch of matrices. A product can read a
/// matrix in either order, but cannot put its rows together from several dimensions that lie apart.
fn is_interleaving(kind: &Kind) -> bool {
    let Kind::Transpose(order) = kind else { return false };
    order.len() > 3 && order.last().is_some_and(|&minor| minor + 2 < order.len() as i64)
}

/// A product takes in what does not make it read more.
fn suits_matmul(instructions: &[Instruction], classes: &[Class], id: InstructionId) -> bool {
    let source_bytes = |&operand: &InstructionId| match (classes[operand], &instructions[operand].operands[..]) {
        (Class::Movement, &[source]) => instructions[operand].bytes.min(instructions[source].bytes),
        _ => instructions[operand].bytes,
    };
    let read = instructions[id].operands.iter().map(source_bytes).fold(0, u64::saturating_add);
    classes[id] == Class::Movement || read <= instructions[id].bytes.saturating_add(instructions[id].bytes / 16)
}

/// What a kernel for each value would read, with the values fused that only it uses, and with broadcasts.
fn read_bytes(instructions: &[Instruction], classes: &[Class]) -> Vec<u64> {
    let mut uses = vec![0u32; instructions.len()];
    for &operand in instructions.iter().flat_map(|instruction| &instruction.operands) {
        uses[operand] += 1;
    }
    let mut read: Vec<u64> = Vec::with_capacity(instructions.len());
    for (instruction, &class) in instructions.iter().zip(classes) {
        let of_operand = |&operand: &InstructionId| match classes[operand] {
            Class::Elementwise | Class::Movement if uses[operand] == 1 => read[operand],
            Class::Elementwise | Class::Movement => read[operand].min(instructions[operand].bytes),
            _ => instructions[operand].bytes,
        };
        let total = match class {
            Class::Elementwise | Class::Movement => {
                instruction.operands.iter().map(of_operand).fold(0, u64::saturating_add)
            }
            _ => 0,
        };
        // A slice reads only what it gives.
        let whole =
            instruction.operands.iter().map(|&operand| instructions[operand].bytes).fold(0, u64::saturating_add);
        let is_part = class == Class::Movement && whole > instruction.bytes;
        read.push(if is_part { (total as f64 * instruction.bytes as f64 / whole as f64) as u64 } else { total });
    }
    read
}
