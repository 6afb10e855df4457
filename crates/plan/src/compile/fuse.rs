//! Which values are computed inside the kernels that use them, and so get no buffer.
//!
//! The pass goes from the last value to the first, so the kernels that use a value are known when it is decided. A
//! value is fused if all of them can take it, and if computing it again in each reads no more than writing it once and
//! reading it back would.

use smallvec::SmallVec;

use crate::ids;
use crate::partition::{Action, DeviceProgram, Instruction, InstructionId};
use crate::problem::Problem;
use crate::program::{Kind, Operation};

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
    let instructions = &device.instructions;
    let classes: Vec<Class> = instructions.iter().map(|instruction| class(problem, instruction)).collect();
    let read_bytes = read_bytes(instructions, &classes);
    let mut readers = vec![SmallVec::<[Reader; 2]>::new(); instructions.len()];
    let mut is_stored = vec![false; instructions.len()];
    for control in program.scopes.iter().filter_map(|scope| scope.control) {
        is_stored[device.values[control]] = true;
    }
    for id in ids::all::<InstructionId>(instructions.len()).rev() {
        let instruction = &instructions[id];
        let kind = program.kind(instruction.node);
        let is_own = matches!(instruction.action, Action::Compute { .. })
            || kind.operation().is_some_and(|it| matches!(it, Operation::Collective { .. }));
        // What a loop carries may be needed only by the next iteration.
        let is_root = is_own && (program.is_root(instruction.node) || matches!(kind, Kind::Exit | Kind::Project(_)));
        is_stored[id] |= is_root;
        if readers[id].is_empty() && !is_stored[id] {
            if let Action::Collective(collective) = instruction.action {
                device.collectives[collective].runs.count = 0;
            }
            continue;
        }
        let can_take = |reader: &Reader| {
            let kernel = &instructions[reader.kernel];
            kernel.scope == instruction.scope
                && match classes[reader.kernel] {
                    Class::Elementwise | Class::Movement | Class::Reduction => true,
                    Class::Update => kernel.operands[0] != id,
                    Class::Matmul => !is_interleaving(kind) && suits_matmul(instructions, &classes, id),
                    Class::Opaque | Class::Free => false,
                }
        };
        let copies = readers[id].len() as u64;
        let is_cheaper =
            read_bytes[id].saturating_mul(copies.saturating_sub(1)) <= instruction.bytes.saturating_mul(copies + 1);
        is_stored[id] |= !matches!(classes[id], Class::Elementwise | Class::Movement)
            || instruction.bytes <= TINY
            || !is_cheaper
            || (readers[id].len() > MAX_COPIES && read_bytes[id] * 2 > instruction.bytes)
            || !readers[id].iter().all(can_take);

        let is_elementwise = classes[id] == Class::Elementwise;
        let own = [Reader { kernel: id, is_elementwise, part: u64::MAX }];
        let passed = std::mem::take(&mut readers[id]);
        let is_carried = is_own && *kind == Kind::Carried;
        let operands = if is_carried { &instruction.operands[..1] } else { &instruction.operands[..] };
        let carried = operands.first().filter(|_| is_own && *kind == Kind::Exit).map(|&carried| &instructions[carried]);
        let next = carried
            .filter(|it| it.scope == program.nodes[instruction.node].inner && *program.kind(it.node) == Kind::Carried);
        for &operand in operands.iter().chain(next.and_then(|it| it.operands.get(1))) {
            if classes[operand] == Class::Free
                && instructions[operand].bytes <= TINY
                && instructions[operand].operands.is_empty()
            {
                continue;
            }
            let part = if operand == instruction.operands[0] { part_of_first(kind, instruction) } else { u64::MAX };
            for reader in if is_stored[id] { &own[..] } else { &passed[..] } {
                let is_elementwise = reader.is_elementwise && is_elementwise;
                add_reader(&mut readers[operand], Reader { is_elementwise, part: reader.part.min(part), ..*reader });
            }
        }
        readers[id] = passed;
    }
    Fusion { classes, is_stored, readers }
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
