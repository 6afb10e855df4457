//! The backward slice of some loads in a loop: all of its body that they depend on, which can run ahead of the rest.
//!
//! The slice is copied once for each iteration of the prologue, and once into the body for a later iteration. A value
//! that the loop carries and the slice needs, such as a pointer that moves on, gets a second link that runs ahead with
//! it:
//!
//! ```text
//!                                                  a = load(p0)
//! for … p = p0 { load(p); yield p + 64 }    =>     for … p = p0, q = p0 + 64 { …; load(q); yield p + 64, q + 64 }
//! ```
//!
//! The copies also run for iterations past the end of the loop. So a slice has only loads, which are masked off there,
//! and ops that are safe with any operands.

use hashbrown::HashSet;
use smalti_ir::{Builder, Ir, Mapping, Op, Place, Result, Type, Use, Value, effects};
use smalti_std::{arith, scf};

use super::iteration::Iteration;
use crate::analysis::access::{Access, AccessKind};
use crate::analysis::links::{self, Link};
use crate::analysis::writes::{Provenance, Writes};
use crate::edit::{before, splat_like};
use crate::tensors::{is_dot, is_inside, operand_group};

pub struct Slice {
    pub for_op: scf::ForOp,
    /// Whether the addresses and masks of the loads may come from other loads, which then run ahead too.
    pub takes_indirect_loads: bool,
    pub has_non_negative_counter: bool,
    ops: HashSet<Op>,
    /// The values that it needs of those that the loop carries.
    carried: Vec<Link>,
    writes: Writes,
    provenance: Provenance,
}

/// The copies of a slice before its loop.
pub struct Prologue {
    /// For each iteration, from the values of the body to those of its copy.
    pub iterations: Vec<Mapping>,
    /// What the loop would carry after them.
    state: Vec<Value>,
}

/// The copy of a slice in its loop.
pub struct Ahead {
    pub values: Mapping,
    /// Whether the loop runs the iteration that it is for.
    pub happens: Value,
}

/// A value that the loop has been made to carry.
#[derive(Clone, Copy)]
pub struct Carried {
    /// Its name in the body.
    pub current: Value,
    next: Use,
}

impl Carried {
    pub fn set_next(self, ir: &mut Ir, next: Value) {
        links::set_input(ir, self.next, next);
    }
}

impl Slice {
    pub fn new(ir: &Ir, for_op: scf::ForOp) -> Self {
        let mut provenance = Provenance::new();
        Self {
            for_op,
            takes_indirect_loads: false,
            has_non_negative_counter: false,
            ops: HashSet::new(),
            carried: Vec::new(),
            writes: Writes::of(ir, *for_op, &mut provenance),
            provenance,
        }
    }

    /// The first op of the loop's body.
    pub fn first_op(&self, ir: &Ir) -> Op {
        self.for_op.children(ir).next().expect("the body of a loop has a terminator")
    }

    pub fn terminator(&self, ir: &Ir) -> Op {
        self.for_op.children(ir).next_back().expect("the body of a loop has a terminator")
    }

    /// Makes the loop carry a value that starts as `first`. The caller must set the next.
    pub fn carry(&self, ir: &mut Ir, first: Value) -> Carried {
        let link = links::carry(ir, *self.for_op, first);
        Carried { current: link.outputs[0], next: link.inputs[1] }
    }

    /// Adds `load` with all that it depends on. If some of that cannot run ahead, changes nothing and gives false.
    pub fn add(&mut self, ir: &Ir, load: Op) -> bool {
        let mut new_ops = HashSet::new();
        let mut new_carried: Vec<Link> = Vec::new();
        let mut pending = load.results(ir).to_vec();
        while let Some(value) = pending.pop() {
            if !is_inside(ir, value, *self.for_op) {
                continue;
            }
            if let Some(op) = value.defining_op(ir) {
                let is_indirect = op != load && Access::of(ir, op).is_some();
                if is_indirect && !self.takes_indirect_loads || !self.may_run_ahead(ir, op) {
                    return false;
                }
                if !self.ops.contains(&op) && new_ops.insert(op) {
                    pending.extend(op.operands(ir));
                }
            } else if let Some(link) = links::behind(ir, value)
                && self.carried.iter().chain(&new_carried).all(|known| known.outputs[0] != value)
            {
                pending.extend(link.sources(ir));
                new_carried.push(link);
            }
        }
        self.ops.extend(new_ops);
        self.carried.extend(new_carried);
        true
    }

    /// Whether the slice goes on to compute something from what `load` gives.
    pub fn needs_result_of(&self, ir: &Ir, load: Op) -> bool {
        let is_needed =
            |used: Use| self.ops.contains(&used.op) || self.carried.iter().any(|link| link.inputs.contains(&used));
        load.results(ir).iter().flat_map(|value| value.uses(ir)).any(is_needed)
    }

    fn may_run_ahead(&mut self, ir: &Ir, op: Op) -> bool {
        if let Some(access) = Access::of(ir, op) {
            return access.kind == AccessKind::Load
                && !access.is_volatile(ir)
                && !self.writes.may_change(ir, access.pointer, &mut self.provenance);
        }
        // A division by a value from before the loop is as safe in one iteration as in another.
        let has_fixed_divisor = op.operands(ir).get(1).is_some_and(|&divisor| !is_inside(ir, divisor, *self.for_op));
        let is_safe = effects::is_pure(ir, op) || effects::is_effect_free(ir, op) && has_fixed_divisor;
        is_safe && op.regions(ir).is_empty() && !is_dot(ir, op)
    }

    /// Runs the slice for the first `count` iterations before the loop.
    pub fn emit_prologue(&self, ir: &mut Ir, count: i64) -> Result<Prologue> {
        let mut state: Vec<Value> = self.carried.iter().filter_map(|link| link.sources(ir).next()).collect();
        let b = &mut before(ir, self.for_op);
        let first = Iteration::first(b, self.for_op)?;
        let mut iterations = Vec::new();
        for index in 0..count {
            let iteration = first.later(b, self.for_op, index)?;
            iterations.push(self.emit(b, iteration, &mut state, |_| *self.for_op)?);
        }
        Ok(Prologue { iterations, state })
    }

    /// Runs the slice in the loop, as far ahead as the `prologue` is long: before the op `user`, or else where each op
    /// stands.
    pub fn emit_ahead(&self, ir: &mut Ir, prologue: &Prologue, user: Option<Op>) -> Result<Ahead> {
        let carried: Vec<Carried> = prologue.state.iter().map(|&first| self.carry(ir, first)).collect();
        let mut state: Vec<Value> = carried.iter().map(|it| it.current).collect();
        let counter = self.for_op.induction_variable(ir);
        let first_op = self.first_op(ir);
        let b = &mut before(ir, first_op);
        let distance = prologue.iterations.len() as i64;
        let mut iteration = Iteration { counter, happens: None }.later(b, self.for_op, distance)?;
        if self.has_non_negative_counter {
            // Only past the end of the loop does this change anything, and LLVM then divides more cheaply.
            let ty = counter.ty(b);
            let bits = ty.bit_width(b).unwrap_or(64).clamp(1, 64);
            let all_but_sign = arith::constant_of(b, i64::MAX >> (64 - bits), ty)?;
            iteration.counter = arith::andi(b, iteration.counter, all_but_sign)?;
        }
        let values = self.emit(b, iteration, &mut state, |original| user.unwrap_or(original))?;
        for (carried, next) in carried.into_iter().zip(state) {
            carried.set_next(ir, next);
        }
        Ok(Ahead { values, happens: iteration.happens.expect("a later iteration may lie past the end") })
    }

    /// Copies the ops for `iteration`, in which the carried values are `state`, and moves `state` on to the next.
    /// For each op, `successor` gives the one before which its copy goes.
    fn emit(
        &self,
        b: &mut Builder<'_>,
        iteration: Iteration,
        state: &mut [Value],
        successor: impl Fn(Op) -> Op,
    ) -> Result<Mapping> {
        let mut mapping = Mapping::new();
        mapping.map(self.for_op.induction_variable(b), iteration.counter);
        for (link, &value) in self.carried.iter().zip(&*state) {
            mapping.map(link.outputs[0], value);
        }
        let ops: Vec<Op> = self.for_op.children(b).filter(|op| self.ops.contains(op)).collect();
        for op in ops {
            b.move_to(Place::Before(successor(op)));
            let copy = b.clone_op_with(op, &mut mapping);
            if let Some(load) = Access::of(b, copy)
                && let Some(happens) = iteration.happens
            {
                mask_with(b, load, happens)?;
            }
            b.push(copy)?;
        }
        for (value, link) in state.iter_mut().zip(&self.carried) {
            if let Some(next) = link.sources(b).last() {
                *value = mapping.value(next);
            }
        }
        Ok(mapping)
    }
}

/// Turns `load` off unless the scalar `condition` holds.
fn mask_with(b: &mut Builder<'_>, load: Access, condition: Value) -> Result<()> {
    let mut mask = splat_like(b, condition, load.addresses().ty(b).with_element(b, Type::I1))?;
    if let Some(own) = load.mask {
        mask = arith::andi(b, own, mask)?;
    }
    let group = operand_group(b, load.op, "mask").expect("every kind of load can have a mask");
    b.set_group(load.op, group, &[mask])
}
