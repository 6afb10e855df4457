//! Reductions: first in each thread, then between the lanes of a warp, then between warps.
//!
//! Each bit of the axis belongs to a register's number, a lane's or a warp's. Between lanes the reduction is a
//! butterfly: for each such bit, a lane combines its total with that of the lane that differs in the bit.
//!
//! ```text
//! a b c d    =>    ab ab cd cd    =>    abcd abcd abcd abcd
//! ```
//!
//! Warps write their totals to shared memory, and each thread reads all that it needs as further registers. In the end
//! all threads that hold an element of the result have the same bits, since the lowering takes them for copies.

use smalti_gpu::llvm::OpKind as Llvm;
use smalti_ir::{Op, Result, Traits, Value};
use smalti_triton::layout::Distributed;
use smalti_triton::tt;

use super::exchange::{extract_bits, narrowed};
use super::shapes::pick;
use super::threads::{FROM_FIRST_HALF, FROM_LAST_ROW, broadcast_lane, dpp, lane_value};
use super::tiles::register_groups;
use super::{Elements, Lowering};
use crate::Arch;
use crate::kind::Kind;
use crate::lds::axis_bits;
use crate::tensors::{is_tensor, result};

/// All bits of a lane's number on CDNA.
const WHOLE_WAVE: u32 = 63;

/// One element of each operand.
pub type Tuple = Vec<Value>;

/// From a list for each operand to a tuple for each register, or back.
pub fn tuples(lists: &[impl AsRef<[Value]>]) -> Vec<Tuple> {
    (0..lists[0].as_ref().len()).map(|index| lists.iter().map(|list| list.as_ref()[index]).collect()).collect()
}

pub fn lists(tuples: &[Tuple]) -> Vec<Elements> {
    self::tuples(tuples).into_iter().map(Elements::from).collect()
}

impl Lowering<'_> {
    /// Applies the region of a reduction or a scan.
    pub fn combine(&mut self, op: Op, earlier: &[Value], later: &[Value]) -> Result<Tuple> {
        let arguments: Vec<Elements> = earlier.iter().chain(later).map(|&value| [value].into()).collect();
        let body = op.regions(self.ir())[0].entry(self.ir()).ok_or_else(|| op.error(self.ir(), "has no body"))?;
        Ok(self.block(body, &arguments)?.iter().map(|elements| elements[0]).collect())
    }

    fn is_float_sum(&self, op: Op) -> bool {
        let ir = self.ir();
        let region = op.regions(self.ir())[0];
        let &[add, end] = &region.ops(ir).collect::<Vec<_>>()[..] else { return false };
        Kind::of(ir, add) == Kind::Addf
            && add.operands(ir) == region.arguments(ir)
            && end.operands(ir) == add.results(ir)
    }

    /// Combines the elements that a thread holds along the axis whose bits are `mask`.
    fn reduce_registers(&mut self, op: Op, layout: &Distributed, elements: &[Tuple], mask: u32) -> Result<Vec<Tuple>> {
        let mut along: Vec<u32> = layout.register.iter().copied().filter(|basis| basis & mask != 0).collect();
        along.sort_unstable();
        let reduce = |registers: Vec<u32>| {
            let mut group = registers.iter().map(|&register| elements[register as usize].clone());
            if !self.is_float_sum(op) {
                let first = group.next().unwrap_or_default();
                return group.try_fold(first, |total, next| self.combine(op, &total, &next));
            }
            // By halves, two sums fit one instruction.
            let mut terms: Vec<Value> = group.flatten().collect();
            while terms.len() > 1 {
                let (low, high) = terms.split_at(terms.len() / 2);
                terms = self.float_arithmetic(Llvm::Fadd, &[low, high]);
            }
            Ok(terms)
        };
        register_groups(layout, &along).into_iter().map(reduce).collect()
    }

    /// Whether the combiner gives the same for its operands in either order.
    fn is_commutative(&self, op: Op) -> bool {
        let ir = self.ir();
        let region = op.regions(ir)[0];
        let Some(&[a, b]) = region.entry(ir).map(|body| body.arguments(ir)) else { return false };
        let &[only, _] = &region.ops(ir).collect::<Vec<_>>()[..] else { return false };
        let takes_both = only.operands(ir) == [a, b] || only.operands(ir) == [b, a];
        let is_returned = region.ops(ir).last().is_some_and(|end| end.operands(ir) == only.results(ir));
        takes_both && is_returned && only.has(ir, Traits::COMMUTATIVE)
    }

    /// Each lane has combined its own part with its partner's, so the two have used opposite orders, and may have
    /// rounded otherwise. All take the result of the first.
    fn make_copies_agree(&mut self, op: Op, total: Tuple, lane_bits: u32) -> Tuple {
        if lane_bits == 0 || lane_bits == WHOLE_WAVE || self.is_commutative(op) {
            return total;
        }
        if i64::from(lane_bits) == self.group.lanes - 1 {
            let first = self.e.i32(0);
            return total.iter().map(|&value| broadcast_lane(&mut self.e, value, first)).collect();
        }
        let lane = self.lane();
        let first = self.e.with(Llvm::And, lane, !i64::from(lane_bits));
        total.iter().map(|&value| lane_value(&mut self.e, value, first)).collect()
    }

    /// [`Self::swap_with_lane`] for values of any type.
    fn swap_values(&mut self, values: [Value; 2], bit: usize) -> (Value, Value) {
        let ty = self.e.ty(values[0]);
        let stored = values.map(|value| self.e.storable(value));
        let [low, high] = self.swap_with_lane(stored, bit).map(|part| self.e.restore(part, ty));
        (low, high)
    }

    /// Reduces over the lanes that differ in `lane_bits`.
    fn reduce_lanes(&mut self, op: Op, mut total: Tuple, lane_bits: u32) -> Result<Tuple> {
        const ROW_BITS: usize = 4;
        let is_whole_wave = lane_bits == WHOLE_WAVE;
        let butterfly_bits = if is_whole_wave { ROW_BITS } else { WHOLE_WAVE.count_ones() as usize };
        for bit in (0..butterfly_bits).filter(|bit| lane_bits >> bit & 1 == 1) {
            if self.options.arch == Arch::Gfx950 && bit >= ROW_BITS {
                // One swap gives both lanes both parts.
                let (low, high): (Tuple, Tuple) = total.iter().map(|&value| self.swap_values([value; 2], bit)).unzip();
                total = self.combine(op, &low, &high)?;
                continue;
            }
            let other: Tuple = total.iter().map(|&value| self.across(value, bit, lane_bits)).collect();
            total = self.combine(op, &total, &other)?;
        }
        if !is_whole_wave {
            return Ok(total);
        }
        // The last lane collects the four rows without a round trip through the LDS crossbar.
        for (control, rows) in [(FROM_LAST_ROW, 0xA), (FROM_FIRST_HALF, 0xF)] {
            let other: Tuple = total.iter().map(|&value| dpp(&mut self.e, value, control, rows)).collect();
            total = self.combine(op, &other, &total)?;
        }
        let last = self.e.i32(63);
        Ok(total.iter().map(|&value| broadcast_lane(&mut self.e, value, last)).collect())
    }

    /// Reduces the `totals` of each thread over the lanes that differ in `lane_bits`, and then over the warps whose
    /// indices in `layout` differ in `between_warps`.
    ///
    /// Between warps, one lane's copy of each total is enough. So two lanes first share their totals out: each takes
    /// half of them from both, and all further steps have half the work.
    fn reduce_warps(
        &mut self,
        op: Op,
        mut totals: Vec<Tuple>,
        layout: &Distributed,
        mut lane_bits: u32,
        between_warps: u32,
    ) -> Result<Vec<Tuple>> {
        let mut from = layout.clone();
        let is_worth_sharing = totals.len() >= 4 && (!self.is_commutative(op) || lane_bits.count_ones() > 4);
        while is_worth_sharing
            && lane_bits != 0
            && let Some(basis) = from.register.pop()
        {
            let bit = lane_bits.trailing_zeros() as usize;
            let second_half = totals.split_off(totals.len() / 2);
            for (own, other) in totals.iter_mut().zip(second_half) {
                let (low, high): (Tuple, Tuple) =
                    own.iter().zip(other).map(|(&own, other)| self.swap_values([own, other], bit)).unzip();
                *own = self.combine(op, &low, &high)?;
            }
            from.lane[bit] = basis;
            lane_bits &= !(1 << bit);
        }
        let totals = totals.into_iter().map(|it| self.reduce_lanes(op, it, lane_bits)).collect::<Result<Vec<_>>>()?;

        // The totals of the other warps arrive as further registers.
        let mut to = layout.clone();
        for basis in to.warp.iter_mut().filter(|basis| **basis & between_warps != 0) {
            to.register.push(std::mem::take(basis));
        }
        // Even a sum gives copies that differ, in which of two NaNs they keep. Those of a whole wave are one value.
        let is_writer = self.lacks_bits(if lane_bits == WHOLE_WAVE { 0 } else { lane_bits });
        let partial = tuples(&self.exchange(op, &lists(&totals), is_writer, &from, &to)?);
        self.reduce_registers(op, &to, &partial, between_warps)
    }

    pub fn reduce(&mut self, reduce: tt::ReduceOp) -> Result<Vec<Vec<Value>>> {
        let op = *reduce;
        let layout = self.layout(op.operands(self.ir())[0])?;
        let axis = reduce.axis(self.ir()) as usize;
        // This refuses a layout in which a bit of the axis is no bit of a register, a lane or a warp.
        axis_bits(&layout, axis)?;
        let mask = layout.extents.mask(axis);
        let lane_bits: u32 =
            (0..).zip(&layout.lane).filter(|(_, basis)| *basis & mask != 0).map(|(bit, _)| 1 << bit).sum();
        let totals = self.reduce_registers(op, &layout, &tuples(&self.operands(op)), mask)?;
        // If a lane fused its own product into the sum with its partner's, the two would round differently.
        let fp_fusion = std::mem::replace(&mut self.options.fp_fusion, false);
        let warp_mask = layout.warp.iter().fold(0, |all, basis| all | basis & mask);
        let totals = if warp_mask == 0 {
            let reduce = |total: Tuple| {
                let total = self.reduce_lanes(op, total, lane_bits)?;
                Ok(self.make_copies_agree(op, total, lane_bits))
            };
            totals.into_iter().map(reduce).collect::<Result<Vec<_>>>()?
        } else {
            let kept = !mask | warp_mask;
            self.reduce_warps(op, totals, &narrowed(&layout, kept)?, lane_bits, extract_bits(warp_mask, kept))?
        };
        self.options.fp_fusion = fp_fusion;
        let from = narrowed(&layout, !mask)?;
        let first = result(self.ir(), op);
        if !is_tensor(self.ir(), first) {
            return Ok(tuples(&totals));
        }
        let to = self.layout(first)?;
        lists(&totals).iter().map(|elements| pick(elements, &from, &to, |index| index, 0)).collect()
    }
}
