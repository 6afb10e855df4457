//! The part of a loop that computes addresses and loads, which can run some trips ahead of the rest.

use hashbrown::HashSet;
use smalti_ir::{Builder, Ir, Mapping, Op, Place, Result, Type, Use, Value, effects};
use smalti_std::arith::{self, IntPredicate};
use smalti_std::scf;

use crate::analysis::access::{Access, Kind, may_change};
use crate::analysis::links::{self, Link};
use crate::tensors::{before, constant_int, is_dot, is_inside, operand_group, splat_like};

/// A trip of a loop, which may lie past its end.
#[derive(Clone, Copy)]
struct Trip {
    counter: Value,
    /// Whether the loop makes it; `None` if that is certain.
    happens: Option<Value>,
}

impl Trip {
    fn first(b: &mut Builder<'_>, for_op: scf::ForOp) -> Result<Self> {
        let (counter, end) = (for_op.lower_bound(b), for_op.upper_bound(b));
        let less = if for_op.unsigned_cmp(b) { IntPredicate::Ult } else { IntPredicate::Slt };
        Ok(Self { counter, happens: Some(arith::cmpi(b, less, counter, end)?) })
    }

    /// The trip that comes `count` later.
    fn later(self, b: &mut Builder<'_>, for_op: scf::ForOp, count: i64) -> Result<Self> {
        let (step, end) = (for_op.step(b), for_op.upper_bound(b));
        let is_wide = step.ty(b).bit_width(b).is_none_or(|bits| bits >= 32);
        match constant_int(b, step).filter(|step| is_wide && (1..1 << 20).contains(step)) {
            _ if count == 0 => Ok(self),
            Some(size) => {
                arith::constant_of(b, size * count, step.ty(b)).and_then(|distance| self.advanced(b, distance, end))
            }
            None => (0..count).try_fold(self, |trip, _| trip.advanced(b, step, end)),
        }
    }

    fn advanced(self, b: &mut Builder<'_>, distance: Value, end: Value) -> Result<Self> {
        // The counter itself may overflow past the end; what is left of the loop cannot.
        let left = arith::subi(b, end, self.counter)?;
        let fits = arith::cmpi(b, IntPredicate::Ugt, left, distance)?;
        let happens = self.happens.map_or(Ok(fits), |happens| arith::andi(b, happens, fits))?;
        Ok(Self { counter: arith::addi(b, self.counter, distance)?, happens: Some(happens) })
    }
}

/// All in the body of a loop that some loads depend on.
pub struct Prefetch {
    pub for_op: scf::ForOp,
    ops: HashSet<Op>,
    /// Whether the addresses and masks of the loads may come from other loads, which then run ahead too.
    takes_indirect_loads: bool,
    /// The values among it that the loop carries.
    carried: Vec<Link>,
    /// Whether the counter is never negative.
    counts_from_zero_up: bool,
}

impl Prefetch {
    pub fn new(for_op: scf::ForOp, takes_indirect_loads: bool, counts_from_zero_up: bool) -> Self {
        Self { for_op, ops: HashSet::new(), takes_indirect_loads, carried: Vec::new(), counts_from_zero_up }
    }

    /// The first op of the loop's body.
    pub fn start(&self, ir: &Ir) -> Op {
        self.for_op.children(ir).next().expect("the body of a loop has a terminator")
    }

    /// Its last.
    pub fn end(&self, ir: &Ir) -> Op {
        self.for_op.children(ir).next_back().expect("the body of a loop has a terminator")
    }

    /// Makes the loop carry a value that starts as `first`. Gives its name in the body, and the way to set the next.
    pub fn carry(&self, ir: &mut Ir, first: Value) -> (Value, Use) {
        let link = links::carry(ir, *self.for_op, first);
        (link.outputs[0], link.inputs[1])
    }

    /// Runs the first `trips` before the loop. Gives the values of each, and the carried values after the last.
    pub fn before_loop(&self, ir: &mut Ir, trips: i64) -> Result<(Vec<Mapping>, Vec<Value>)> {
        let mut state: Vec<Value> = self.carried.iter().filter_map(|link| link.sources(ir).next()).collect();
        let b = &mut before(ir, self.for_op);
        let first = Trip::first(b, self.for_op)?;
        let mut fetched = Vec::new();
        for index in 0..trips {
            let trip = first.later(b, self.for_op, index)?;
            fetched.push(self.run(b, trip, &mut state, |_, _| {})?);
        }
        Ok((fetched, state))
    }

    /// Runs the trip that is `distance` ahead in the loop, before the op `spot` or else where each op stands. The
    /// carried values start as `state`. Gives its values, and whether the loop makes it.
    pub fn in_loop(&self, ir: &mut Ir, state: Vec<Value>, distance: i64, spot: Option<Op>) -> Result<(Mapping, Value)> {
        let (mut state, next_inputs): (Vec<_>, Vec<_>) = state.into_iter().map(|first| self.carry(ir, first)).unzip();
        let (start, counter) = (self.start(ir), self.for_op.induction_variable(ir));
        let b = &mut before(ir, start);
        let mut trip = Trip { counter, happens: None }.later(b, self.for_op, distance)?;
        if self.counts_from_zero_up {
            // Only past the end of the loop does this change anything, and LLVM then divides more cheaply.
            let ty = counter.ty(b);
            let no_sign = arith::constant_of(b, i64::MAX >> (64 - ty.bit_width(b).unwrap_or(64).clamp(1, 64)), ty)?;
            trip.counter = arith::andi(b, trip.counter, no_sign)?;
        }
        let place = |b: &mut Builder<'_>, op: Op| b.move_to(Place::Before(spot.unwrap_or(op)));
        let fetched = self.run(b, trip, &mut state, place)?;
        next_inputs.into_iter().zip(state).for_each(|(input, next)| links::set_input(ir, input, next));
        Ok((fetched, trip.happens.expect("a later trip may lie past the end")))
    }

    /// Adds `load` with all that it depends on, unless some of that cannot run early.
    pub fn add(&mut self, ir: &Ir, load: Op) -> bool {
        let (mut ops, mut carried, mut pending) = (self.ops.clone(), self.carried.clone(), load.results(ir).to_vec());
        while let Some(value) = pending.pop() {
            if !is_inside(ir, value, *self.for_op) {
                continue;
            }
            match (value.defining_op(ir), links::behind(ir, value)) {
                (Some(op), _) if !self.may_run_early(ir, op) => return false,
                (Some(op), _) if op != load && !self.takes_indirect_loads && Access::of(ir, op).is_some() => {
                    return false;
                }
                (Some(op), _) if ops.insert(op) => pending.extend(op.operands(ir)),
                (None, Some(link)) if carried.iter().all(|known| known.outputs[0] != value) => {
                    pending.extend(link.sources(ir));
                    carried.push(link);
                }
                _ => {}
            }
        }
        (self.ops, self.carried) = (ops, carried);
        true
    }

    fn may_run_early(&self, ir: &Ir, op: Op) -> bool {
        if let Some(access) = Access::of(ir, op) {
            return access.kind == Kind::Load
                && !access.is_volatile(ir)
                && !may_change(ir, *self.for_op, access.pointer);
        }
        // A division by a value from before the loop is as safe on one trip as on another.
        let has_fixed_divisor = op.operands(ir).get(1).is_some_and(|&divisor| !is_inside(ir, divisor, *self.for_op));
        let is_harmless = effects::is_pure(ir, op) || effects::is_effect_free(ir, op) && has_fixed_divisor;
        is_harmless && op.regions(ir).is_empty() && !is_dot(ir, op)
    }

    /// Copies the ops for `trip`, in which the carried values are `state`, and moves `state` on to the next trip.
    /// `place` may move the builder before each op.
    fn run(
        &self,
        b: &mut Builder<'_>,
        trip: Trip,
        state: &mut [Value],
        place: impl Fn(&mut Builder<'_>, Op),
    ) -> Result<Mapping> {
        let mut mapping = Mapping::new();
        mapping.map(self.for_op.induction_variable(b), trip.counter);
        self.carried.iter().zip(&*state).for_each(|(link, &value)| mapping.map(link.outputs[0], value));
        let ops: Vec<Op> = self.for_op.children(b).filter(|op| self.ops.contains(op)).collect();
        for op in ops {
            place(b, op);
            let copy = b.clone_op_with(op, &mut mapping);
            if let Some((access, happens)) = Access::of(b, copy).zip(trip.happens) {
                let guard = splat_like(b, happens, access.addresses().ty(b).with_element(b, Type::I1))?;
                let mask = access.mask.map_or(Ok(guard), |mask| arith::andi(b, mask, guard))?;
                let group = operand_group(b, copy, "mask").unwrap_or_default();
                b.set_group(copy, group, &[mask])?;
            }
            b.push(copy)?;
        }
        for (value, link) in state.iter_mut().zip(&self.carried) {
            *value = link.sources(b).last().map_or(*value, |next| mapping.value(next));
        }
        Ok(mapping)
    }
}
