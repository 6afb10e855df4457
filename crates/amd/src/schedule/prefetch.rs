//! The part of a loop that computes addresses and loads, which can run some trips ahead of the rest.

use hashbrown::HashSet;
use smalti_ir::{Builder, Ir, Mapping, Op, Result, Type, Value, effects};
use smalti_std::arith::{self, IntPredicate};
use smalti_std::scf;

use crate::analysis::access::{Access, Kind, may_change};
use crate::analysis::links::{self, Link};
use crate::tensors::{constant_int, is_inside, operand_group, splat_like};

/// A trip of a loop, which may lie past its end.
#[derive(Clone, Copy)]
pub struct Trip {
    pub counter: Value,
    /// Whether the loop makes it; `None` if that is certain.
    pub happens: Option<Value>,
}

impl Trip {
    pub fn first(b: &mut Builder<'_>, for_op: scf::ForOp) -> Result<Self> {
        let (counter, end) = (for_op.lower_bound(b), for_op.upper_bound(b));
        let less = if for_op.unsigned_cmp(b) { IntPredicate::Ult } else { IntPredicate::Slt };
        Ok(Self { counter, happens: Some(arith::cmpi(b, less, counter, end)?) })
    }

    /// The trip that comes `count` later.
    pub fn later(self, b: &mut Builder<'_>, for_op: scf::ForOp, count: i64) -> Result<Self> {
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
    for_op: scf::ForOp,
    ops: HashSet<Op>,
    /// Whether the addresses and masks of the loads may come from other loads, which then run ahead too.
    takes_indirect_loads: bool,
    /// The values among it that the loop carries.
    pub carried: Vec<Link>,
}

impl Prefetch {
    pub fn new(for_op: scf::ForOp, takes_indirect_loads: bool) -> Self {
        Self { for_op, ops: HashSet::new(), takes_indirect_loads, carried: Vec::new() }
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
        is_harmless && op.regions(ir).is_empty() && op.name(ir) != "tt.dot"
    }

    /// Copies the ops for `trip`, in which the carried values are `state`, and moves `state` on to the next trip.
    /// `place` may move the builder before each op.
    pub fn run(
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
