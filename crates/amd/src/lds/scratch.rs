//! The shared memory that an op needs while it runs, to pass elements between threads.

use smalti_ir::{Ir, Op, Result, Value, ensure};
use smalti_triton::layout::Distributed;
use smalti_triton::tt;

use super::{Shuffle, rounds_of};
use crate::analysis::access::{Access, AccessKind};
use crate::kind::Kind;
use crate::target::Workgroup;
use crate::tensors::{bytes, count, element, int_attr, is_tensor, result};

/// The bytes of an element of `value` in shared memory.
pub fn stored_bytes(ir: &Ir, value: Value) -> u32 {
    bytes(ir, element(ir, value))
}

/// An op that gives its operand's elements in other places: in other registers, in other lanes, or in other warps.
pub struct Move {
    /// The layout of the operand, in the indices of the result.
    pub from: Distributed,
    pub to: Distributed,
}

impl Move {
    pub fn of(ir: &Ir, op: Op) -> Result<Option<Self>> {
        if !matches!(
            Kind::of(ir, op),
            Kind::ConvertLayout | Kind::InThreadTranspose | Kind::Reshape | Kind::ExpandDims | Kind::Trans
        ) {
            return Ok(None);
        }
        let from = Distributed::of_type(ir, op.operands(ir)[0].ty(ir))?;
        let to = Distributed::of_type(ir, result(ir, op).ty(ir))?;
        let from = match op.cast::<tt::TransOp>(ir) {
            Some(trans) => from.transposed(trans.order(ir)),
            None => from.mapped(to.extents.clone(), |index| index),
        };
        Ok(Some(Self { from, to }))
    }

    /// Whether the elements can pass in so many `rounds`. Each register of the operand must belong to one of them.
    pub fn can_work_in(&self, rounds: i64) -> bool {
        let bits = self.round_bits();
        let Some(used) = bits.get(..rounds.ilog2() as usize) else { return false };
        let mask: u32 = used.iter().sum();
        self.from.register.iter().all(|basis| basis & mask == 0 || basis & !mask == 0)
    }

    /// The bits of an index that can tell rounds apart, the best first: those that no thread has to test.
    pub fn round_bits(&self) -> Vec<u32> {
        let appearances = |bit: u32| self.to.levels().concat().iter().filter(|&basis| basis & bit != 0).count();
        let mut bits: Vec<u32> = self
            .to
            .register
            .iter()
            .rev()
            .copied()
            .filter(|&basis| basis.is_power_of_two() && appearances(basis) == 1)
            .collect();
        bits.sort_by_key(|bit| !self.from.register.contains(bit));
        bits
    }
}

/// What tells the holders of elements apart, in the order of [`Distributed::levels`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Level {
    Register,
    Lane,
    Warp,
}

/// One bit of the coordinate along an axis.
#[derive(Clone, Copy)]
pub struct AxisBit {
    /// Its value in the index of an element.
    pub basis: u32,
    /// It is the bit at `position` of the number of a register, a lane or a warp.
    pub level: Level,
    pub position: usize,
}

/// The bits along `axis`, from the lowest.
pub fn axis_bits(layout: &Distributed, axis: usize) -> Result<Vec<AxisBit>> {
    let mask = layout.extents.mask(axis);
    let mut bits = Vec::new();
    for (level, bases) in [Level::Register, Level::Lane, Level::Warp].into_iter().zip(layout.levels()) {
        for (position, &basis) in bases.iter().enumerate() {
            if basis & mask != 0 {
                bits.push(AxisBit { basis, level, position });
            }
        }
    }
    bits.sort_by_key(|bit| bit.basis);
    let is_plain = bits.iter().map(|bit| bit.basis).eq(layout.extents.steps(axis));
    ensure!(is_plain, "a layout that swizzles or repeats axis {axis} is not supported here");
    Ok(bits)
}

/// The bytes of each array that `op` needs.
pub fn scratch_sizes(ir: &Ir, op: Op) -> Result<Vec<u64>> {
    let array = |value: Value, count: i64| (count as u64 * u64::from(stored_bytes(ir, value))).next_multiple_of(16);
    let checked_count = |value: Value| Distributed::of_type(ir, value.ty(ir)).map(|_| count(ir, value));
    if let Some(moved) = Move::of(ir, op)? {
        let value = result(ir, op);
        let rounds = rounds_of(ir, op);
        let stays_in_warp =
            moved.to.registers_in(&moved.from).is_some() || Shuffle::of(&moved, stored_bytes(ir, value)).is_some();
        return Ok(if stays_in_warp { Vec::new() } else { vec![array(value, count(ir, value) / rounds)] });
    }
    Ok(match Kind::of(ir, op) {
        Kind::Reduce | Kind::Scan => {
            let layout = Distributed::of_type(ir, op.operands(ir)[0].ty(ir))?;
            let bits = axis_bits(&layout, int_attr(ir, op, "axis").unwrap_or(0) as usize)?;
            let Some(first) = bits.iter().position(|bit| bit.level == Level::Warp) else { return Ok(Vec::new()) };
            // The bits that are combined before warps meet: all others in a reduction, but only the lower ones in a
            // scan.
            let within_warp = bits.iter().filter(|bit| bit.level != Level::Warp).count();
            let merged = if Kind::of(ir, op) == Kind::Scan { first } else { within_warp };
            op.operands(ir).iter().map(|&value| array(value, count(ir, value) >> merged)).collect()
        }
        Kind::Gather => vec![array(op.operands(ir)[0], checked_count(op.operands(ir)[0])?)],
        Kind::Histogram => vec![(4 * checked_count(result(ir, op))? as u64).next_multiple_of(16)],
        _ if Access::of(ir, op).is_some_and(|access| access.kind == AccessKind::Atomic) && !op.is_unused(ir) => {
            let value = result(ir, op);
            // One thread changes each element, and tells the others that hold it what it has found.
            let has_replicas = if is_tensor(ir, value) {
                Distributed::of_type(ir, value.ty(ir))?.replica_bits() != 0
            } else {
                Workgroup::around(ir, op)?.threads() > 1
            };
            if has_replicas { vec![array(value, count(ir, value))] } else { Vec::new() }
        }
        _ => Vec::new(),
    })
}
