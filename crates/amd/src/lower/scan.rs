//! Scans: first within each thread's neighbours, and then over ever longer segments of the axis.
//!
//! A *run* is a thread's neighbours along the axis. Each run knows the total of the segment that it is part of so far,
//! and the total of what comes before it in that segment. Each further bit of the axis, be it of a register, a lane or
//! a warp, joins two segments. The runs of the second get the total of the first as a prefix:
//!
//! ```text
//! segments of 1    before: -  -  -   -      total: a    b    c    d
//! segments of 2    before: -  a  -   c      total: ab   ab   cd   cd
//! segment  of 4    before: -  a  ab  abc    total: abcd abcd abcd abcd
//! ```
//!
//! The earlier operand is always on the left, so the combiner need only be associative.

use hashbrown::HashMap;
use smalti_gpu::llvm::{IntPredicate, OpKind as Llvm};
use smalti_ir::{Op, Result, Value};
use smalti_triton::layout::{Distributed, Span};
use smalti_triton::tt;

use super::Lowering;
use super::exchange::{extract_bits, narrowed};
use super::fences::Memory;
use super::reduce::{Tuple, lists, tuples};
use super::threads::lane_value;
use super::tiles::register_groups;
use crate::lds::{AxisBit, Level, axis_bits};

/// The neighbours that one thread holds.
struct Run {
    /// The index of its first element, apart from the thread's.
    index: u32,
    /// The total of the segment that it is part of so far.
    total: Tuple,
    /// What comes before it in that segment.
    before: Option<Prefix>,
}

struct Prefix {
    total: Tuple,
    /// Whether anything comes before the run in this thread. Otherwise `total` means nothing.
    exists: Value,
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
            None => Prefix { total: earlier, exists: condition },
            Some(old) => {
                let longer = self.combine_if(condition, &earlier, &old.total)?;
                let total = self.select(old.exists, &longer, &earlier);
                Prefix { total, exists: self.lowering.e.binary(Llvm::Or, old.exists, condition) }
            }
        });
        Ok(())
    }

    /// Joins the segments whose indices differ in `bit`, which lie in one thread.
    fn join_registers(&mut self, runs: &mut [Run], bit: u32) -> Result<()> {
        let always = self.lowering.e.bool(true);
        let totals: HashMap<u32, Tuple> = runs.iter().map(|run| (run.index, run.total.clone())).collect();
        for run in runs {
            let other = totals[&(run.index ^ bit)].clone();
            let is_second = (run.index & bit == 0) == self.is_reversed;
            if is_second {
                run.total = self.lowering.combine(self.op, &other, &run.total)?;
                self.prepend(run, other, always)?;
            } else {
                run.total = self.lowering.combine(self.op, &run.total, &other)?;
            }
        }
        Ok(())
    }

    /// The thread's place among `1 << bits.len()` segments, whose bits are these of its number.
    fn place(&mut self, bits: impl Iterator<Item = usize>) -> Value {
        let mut bases = vec![0; 16];
        let mut count = 0;
        for bit in bits {
            bases[bit] = 1 << count;
            count += 1;
        }
        let place = self.lowering.per_thread(&bases).value;
        self.lowering.e.with(Llvm::Xor, place, if self.is_reversed { (1 << count) - 1 } else { 0 })
    }

    /// Joins over `count` neighbouring bits of the lane's number, from `first` on, in that many doubling steps.
    fn join_lanes(&mut self, runs: &mut [Run], first: usize, count: usize) -> Result<()> {
        let place = self.place(first..first + count);
        let lane = self.lowering.lane();
        let direction: i64 = if self.is_reversed { -1 } else { 1 };
        let stride = direction << first;
        let from_lane = |scan: &mut Self, tuple: &[Value], lane: Value| -> Tuple {
            tuple.iter().map(|&value| lane_value(&mut scan.lowering.e, value, lane)).collect()
        };
        // What the lane `distance` places earlier has, and whether there is such a lane in the segment.
        let earlier = |scan: &mut Self, tuple: &[Value], distance: i64| {
            let e = &mut scan.lowering.e;
            let exists = e.compare(IntPredicate::Uge, place, distance);
            let back = e.with(Llvm::Add, lane, -distance * stride);
            (from_lane(scan, tuple, back), exists)
        };
        let field = ((1i64 << count) - 1) << first;
        let last = if self.is_reversed {
            self.lowering.e.with(Llvm::And, lane, !field)
        } else {
            self.lowering.e.with(Llvm::Or, lane, field)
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
    fn join_warps(&mut self, runs: &mut [Run], layout: &Distributed, open: u32, bits: &[AxisBit]) -> Result<()> {
        let from = narrowed(layout, open)?;
        let mut to = from.clone();
        for &AxisBit { position, .. } in bits {
            to.register.push(std::mem::take(&mut to.warp[position]));
        }
        let span = Span::of(&from.register);
        let register = |run: &Run| span.solve(extract_bits(run.index, open)).unwrap_or(0) as usize;
        let mut totals = vec![Tuple::new(); from.register_count() as usize];
        for run in runs.iter() {
            totals[register(run)].clone_from(&run.total);
        }
        // Other warps may still be reading the last exchange.
        if std::mem::replace(&mut self.has_used_scratch, true) {
            self.lowering.barrier(Memory::Lds);
        }
        let always = self.lowering.e.bool(true);
        let all = tuples(&self.lowering.exchange(self.op, &lists(&totals), always, &from, &to)?);
        let place = self.place(bits.iter().map(|bit| layout.lane.len() + bit.position));
        // Each thread now has the totals of all segments. It scans them, and keeps the prefix for its own place.
        for run in runs {
            let mut segments: Vec<&Tuple> = all.iter().skip(register(run)).step_by(totals.len()).collect();
            if self.is_reversed {
                segments.reverse();
            }
            let mut so_far = segments[0].clone();
            let mut before = segments[0].clone();
            for (count, segment) in (1..).zip(&segments[1..]) {
                let is_next = self.lowering.e.compare(IntPredicate::Eq, place, count);
                before = self.select(is_next, &so_far, &before);
                so_far = self.lowering.combine(self.op, &so_far, segment)?;
            }
            let exists = self.lowering.e.compare(IntPredicate::Ne, place, 0);
            self.prepend(run, before, exists)?;
            run.total = so_far;
        }
        Ok(())
    }
}

impl Lowering<'_> {
    pub fn scan(&mut self, scan_op: tt::ScanOp) -> Result<Vec<Vec<Value>>> {
        let op = *scan_op;
        let layout = self.layout(op.operands(self.ir())[0])?;
        let axis = scan_op.axis(self.ir()) as usize;
        let is_reversed = scan_op.reverse(self.ir());
        let bits = axis_bits(&layout, axis)?;
        let mut elements = tuples(&self.operands(op));
        let own: Vec<u32> = bits.iter().take_while(|bit| bit.level == Level::Register).map(|bit| bit.basis).collect();
        let mut groups = register_groups(&layout, &own);
        let mut runs = Vec::new();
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

        let mut scan = Scan { lowering: self, op, is_reversed, has_used_scratch: false };
        let mut open = !own.iter().sum::<u32>();
        // Bits of the warp are joined in one exchange, and neighbouring bits of the lane in one scan.
        let go_together = |a: &AxisBit, b: &AxisBit| match (a.level, b.level) {
            (Level::Warp, Level::Warp) => true,
            (Level::Lane, Level::Lane) => a.position + 1 == b.position,
            _ => false,
        };
        for group in bits[own.len()..].chunk_by(go_together) {
            match group[0].level {
                Level::Register => scan.join_registers(&mut runs, group[0].basis)?,
                Level::Lane => scan.join_lanes(&mut runs, group[0].position, group.len())?,
                Level::Warp => scan.join_warps(&mut runs, &layout, open, group)?,
            }
            open &= !group.iter().map(|bit| bit.basis).sum::<u32>();
        }
        debug_assert_eq!(open & layout.extents.mask(axis), 0, "one segment spans the axis");

        for (registers, run) in groups.iter().zip(runs) {
            let Some(Prefix { total: before, exists }) = run.before else { continue };
            for &register in registers {
                elements[register as usize] = scan.combine_if(exists, &before, &elements[register as usize])?;
            }
        }
        Ok(tuples(&elements))
    }
}
