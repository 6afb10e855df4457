//! The shared memory that an op needs while it runs, to pass elements between threads.

use smalti_ir::{Ir, Op, Result, Value};
use smalti_triton::layout::Distributed;
use smalti_triton::tt;

use super::Shuffle;
use crate::analysis::access::{Access, Kind};
use crate::target::Workgroup;
use crate::tensors::{bytes, count, element, int_attr, is_tensor, result};

/// The attribute that makes a conversion pass its elements in so many equal parts, with that much less scratch.
pub const ROUNDS: &str = "allocation.rounds";

/// The bytes of an element of `value` in shared memory.
pub fn stored_bytes(ir: &Ir, value: Value) -> u32 {
    bytes(ir, element(ir, value))
}

/// An op that gives its operand's elements in other places.
pub struct Move {
    /// The layout of the operand, in the indices of the result.
    pub from: Distributed,
    pub to: Distributed,
}

impl Move {
    pub fn of(ir: &Ir, op: Op) -> Result<Option<Self>> {
        if !matches!(
            op.name(ir),
            "ttg.convert_layout" | "amdg.in_thread_transpose" | "tt.reshape" | "tt.expand_dims" | "tt.trans"
        ) {
            return Ok(None);
        }
        let (from, to) =
            (Distributed::of_type(ir, op.operands(ir)[0].ty(ir))?, Distributed::of_type(ir, result(ir, op).ty(ir))?);
        let from = match op.cast::<tt::TransOp>(ir) {
            Some(trans) => from.transposed(trans.order(ir)),
            None => from.mapped(to.extents.clone(), |index| index),
        };
        Ok(Some(Self { from, to }))
    }

    /// Whether the elements can pass in so many `rounds`.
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

/// For each bit along `axis`, from the lowest: its index, and the level and the position of the basis that it is.
pub fn axis_bits(layout: &Distributed, axis: usize) -> Result<Vec<(u32, usize, usize)>> {
    let mask = layout.extents.mask(axis);
    let mut bits = Vec::new();
    for (level, bases) in layout.levels().into_iter().enumerate() {
        bits.extend(
            bases
                .iter()
                .enumerate()
                .filter(|(_, basis)| *basis & mask != 0)
                .map(|(position, &basis)| (basis, level, position)),
        );
    }
    bits.sort_unstable();
    let is_plain = bits.iter().map(|bit| bit.0).eq(layout.extents.steps(axis));
    smalti_ir::ensure!(is_plain, "a layout that swizzles or repeats axis {axis} is not supported here");
    Ok(bits)
}

/// The bytes of each array that `op` needs.
pub fn scratch_sizes(ir: &Ir, op: Op) -> Result<Vec<u64>> {
    const WARP: usize = 2;
    let array = |value: Value, count: i64| (count as u64 * u64::from(stored_bytes(ir, value))).next_multiple_of(16);
    let checked_count = |value: Value| Distributed::of_type(ir, value.ty(ir)).map(|_| count(ir, value));
    if let Some(moved) = Move::of(ir, op)? {
        let (value, rounds) = (result(ir, op), int_attr(ir, op, ROUNDS).unwrap_or(1).max(1));
        let stays_in_warp =
            moved.to.registers_in(&moved.from).is_some() || Shuffle::of(&moved, stored_bytes(ir, value)).is_some();
        return Ok(if stays_in_warp { Vec::new() } else { vec![array(value, count(ir, value) / rounds)] });
    }
    Ok(match op.name(ir) {
        "tt.reduce" | "tt.scan" => {
            let layout = Distributed::of_type(ir, op.operands(ir)[0].ty(ir))?;
            let bits = axis_bits(&layout, int_attr(ir, op, "axis").unwrap_or(0) as usize)?;
            let Some(first) = bits.iter().position(|bit| bit.1 == WARP) else { return Ok(Vec::new()) };
            let merged = if op.name(ir) == "tt.scan" { first } else { bits.iter().filter(|bit| bit.1 != WARP).count() };
            op.operands(ir).iter().map(|&value| array(value, count(ir, value) >> merged)).collect()
        }
        "tt.gather" => vec![array(op.operands(ir)[0], checked_count(op.operands(ir)[0])?)],
        "tt.histogram" => vec![(4 * checked_count(result(ir, op))? as u64).next_multiple_of(16)],
        _ if Access::of(ir, op).is_some_and(|access| access.kind == Kind::Atomic) && !op.is_unused(ir) => {
            let value = result(ir, op);
            let has_replicas = match is_tensor(ir, value) {
                true => Distributed::of_type(ir, value.ty(ir))?.replica_bits() != 0,
                false => Workgroup::around(ir, op)?.threads() > 1,
            };
            has_replicas.then(|| array(value, count(ir, value))).into_iter().collect()
        }
        _ => Vec::new(),
    })
}
