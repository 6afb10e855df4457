//! Scans. Each thread scans its runs of neighbours; then the bits of the axis join these into ever longer stretches.

use super::threads::lane_value;
use smalti_gpu::llvm::IntPredicate;
use smalti_ir::{Op, Result, Value};
use smalti_triton::layout::{Distributed, Span};

use super::Lowering;
use super::exchange::{extract_bits, narrowed};
use super::fences::Memory;
use super::reduce::{Tuple, lists, tuples};
use super::tiles::register_groups;
use crate::lds::axis_bits;
use crate::tensors::int_attr;

const REGISTER: usize = 0;
const LANE: usize = 1;

/// The neighbours that one thread holds.
struct Run {
    /// The index of its first element, apart from the thread's.
    index: u32,
    /// The total of the stretch that it is part of so far.
    total: Tuple,
    /// The total of what comes before it in that stretch, and whether anything does.
    before: Option<(Tuple, Value)>,
}

struct Scan<'s, 'a> {
    lowering: &'s mut Lowering<'a>,
    op: Op,
    is_reversed: bool,
    has_used_scratch: bool,
}

impl Scan<'_, '_> {
    fn select(&mut self, condition: Value, taken: &[Value], otherwise: &[Value]) -> Tuple {
        taken
            .iter()
            .zip(otherwise)
            .map(|(&taken, &otherwise)| self.lowering.e.select(condition, taken, otherwise))
            .collect()
    }

    /// `earlier` combined with `later` where `condition` holds, and else `later`.
    fn combine_if(&mut self, condition: Value, earlier: &[Value], later: &[Value]) -> Result<Tuple> {
        let both = self.lowering.combine(self.op, earlier, later)?;
        Ok(self.select(condition, &both, later))
    }

    /// Notes that `earlier` comes before `run` where `condition` holds.
    fn prepend(&mut self, run: &mut Run, earlier: Tuple, condition: Value) -> Result<()> {
        run.before = Some(match run.before.take() {
            None => (earlier, condition),
            Some((before, has_before)) => {
                let longer = self.combine_if(condition, &earlier, &before)?;
                (self.select(has_before, &longer, &earlier), self.lowering.e.binary("llvm.or", has_before, condition))
            }
        });
        Ok(())
    }

    fn join_registers(&mut self, runs: &mut [Run], bit: u32) -> Result<()> {
        let always = self.lowering.e.bool(true);
        let totals: Vec<(u32, Tuple)> = runs.iter().map(|run| (run.index, run.total.clone())).collect();
        for run in runs {
            let other =
                totals.iter().find(|other| other.0 == run.index ^ bit).map(|other| other.1.clone()).unwrap_or_default();
            if (run.index & bit == 0) == self.is_reversed {
                run.total = self.lowering.combine(self.op, &other, &run.total)?;
                self.prepend(run, other, always)?;
            } else {
                run.total = self.lowering.combine(self.op, &run.total, &other)?;
            }
        }
        Ok(())
    }

    /// The thread's place among `1 << bits.len()` stretches, whose bits are these of its number.
    fn place(&mut self, bits: impl Iterator<Item = usize>) -> Value {
        let mut bases = vec![0; 16];
        let count = (0..).zip(bits).map(|(place, bit)| bases[bit] = 1 << place).count();
        let place = self.lowering.per_thread(&bases).value;
        self.lowering.e.with("llvm.xor", place, if self.is_reversed { (1 << count) - 1 } else { 0 })
    }

    /// Joins over `count` neighbouring bits of the lane's number, from `first` on.
    fn join_lanes(&mut self, runs: &mut [Run], first: usize, count: usize) -> Result<()> {
        let (place, lane, stride) =
            (self.place(first..first + count), self.lowering.lane(), if self.is_reversed { -1 } else { 1i64 } << first);
        let from_lane = |scan: &mut Self, tuple: &[Value], lane: Value| -> Tuple {
            tuple.iter().map(|&value| lane_value(&mut scan.lowering.e, value, lane)).collect()
        };
        let earlier = |scan: &mut Self, tuple: &[Value], distance: i64| {
            let e = &mut scan.lowering.e;
            let (exists, back) =
                (e.compare(IntPredicate::Uge, place, distance), e.with("llvm.add", lane, -distance * stride));
            (from_lane(scan, tuple, back), exists)
        };
        let field = ((1i64 << count) - 1) << first;
        let last = if self.is_reversed {
            self.lowering.e.with("llvm.and", lane, !field)
        } else {
            self.lowering.e.with("llvm.or", lane, field)
        };
        for run in runs {
            let mut so_far = run.total.clone();
            for distance in (0..count).map(|bit| 1 << bit) {
                let (other, exists) = earlier(self, &so_far, distance);
                so_far = self.combine_if(exists, &other, &so_far)?;
            }
            let (before, exists) = earlier(self, &so_far, 1);
            self.prepend(run, before, exists)?;
            run.total = from_lane(self, &so_far, last);
        }
        Ok(())
    }

    /// Joins over `bits`, which are bits of the warp's number. `open` has the bits of an index that are not joined yet.
    fn join_warps(
        &mut self,
        runs: &mut [Run],
        layout: &Distributed,
        open: u32,
        bits: &[(u32, usize, usize)],
    ) -> Result<()> {
        let from = narrowed(layout, open)?;
        let mut to = from.clone();
        bits.iter().for_each(|&(.., position)| to.register.push(std::mem::take(&mut to.warp[position])));
        let span = Span::of(&from.register);
        let register = |run: &Run| span.solve(extract_bits(run.index, open)).unwrap_or(0) as usize;
        let mut totals = vec![Tuple::new(); from.register_count() as usize];
        runs.iter().for_each(|run| totals[register(run)].clone_from(&run.total));
        if std::mem::replace(&mut self.has_used_scratch, true) {
            self.lowering.barrier(Memory::Lds);
        }
        let always = self.lowering.e.bool(true);
        let all = tuples(&self.lowering.exchange(self.op, &lists(&totals), always, &from, &to)?);
        let place = self.place(bits.iter().map(|bit| layout.lane.len() + bit.2));
        for run in runs {
            let mut stretches: Vec<&Tuple> = all.iter().skip(register(run)).step_by(totals.len()).collect();
            if self.is_reversed {
                stretches.reverse();
            }
            let (mut so_far, mut before) = (stretches[0].clone(), stretches[0].clone());
            for (count, stretch) in (1..).zip(&stretches[1..]) {
                let is_next = self.lowering.e.compare(IntPredicate::Eq, place, count);
                before = self.select(is_next, &so_far, &before);
                so_far = self.lowering.combine(self.op, &so_far, stretch)?;
            }
            let exists = self.lowering.e.compare(IntPredicate::Ne, place, 0);
            self.prepend(run, before, exists)?;
            run.total = so_far;
        }
        Ok(())
    }
}

impl Lowering<'_> {
    pub fn scan(&mut self, op: Op) -> Result<Vec<Vec<Value>>> {
        let (layout, axis) =
            (self.layout(op.operands(self.ir())[0])?, int_attr(self.ir(), op, "axis").unwrap_or(0) as usize);
        let is_reversed = op.attr(self.ir(), "reverse").and_then(|flag| flag.as_bool()) == Some(true);
        let (bits, mut elements) = (axis_bits(&layout, axis)?, tuples(&self.operands(op)));
        let own: Vec<u32> = bits.iter().take_while(|bit| bit.1 == REGISTER).map(|bit| bit.0).collect();
        let (mut groups, mut runs) = (register_groups(&layout, &own), Vec::new());
        for registers in &mut groups {
            let index = layout.element(registers[0]);
            if is_reversed {
                registers.reverse();
            }
            for pair in registers.windows(2) {
                elements[pair[1] as usize] =
                    self.combine(op, &elements[pair[0] as usize], &elements[pair[1] as usize])?;
            }
            runs.push(Run { index, total: elements[registers[registers.len() - 1] as usize].clone(), before: None });
        }

        let (mut scan, mut open) =
            (Scan { lowering: self, op, is_reversed, has_used_scratch: false }, !own.iter().sum::<u32>());
        let go_together = |a: &(u32, usize, usize), b: &(u32, usize, usize)| {
            a.1 == b.1 && a.1 != REGISTER && (a.1 != LANE || a.2 + 1 == b.2)
        };
        for group in bits[own.len()..].chunk_by(go_together) {
            match group[0] {
                (bit, REGISTER, _) => scan.join_registers(&mut runs, bit)?,
                (_, LANE, first) => scan.join_lanes(&mut runs, first, group.len())?,
                _ => scan.join_warps(&mut runs, &layout, open, group)?,
            }
            open &= !group.iter().map(|bit| bit.0).sum::<u32>();
        }
        for (registers, (before, exists)) in
            groups.iter().zip(runs).filter_map(|(registers, run)| Some((registers, run.before?)))
        {
            for &register in registers {
                elements[register as usize] = scan.combine_if(exists, &before, &elements[register as usize])?;
            }
        }
        Ok(tuples(&elements))
    }
}
