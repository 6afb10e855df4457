//! Follows a program in the order of its ops, into calls and once through each loop, and notes when buffers live.
//!
//! It expects of the compiler what XLA mostly does: views and cheap ops get no buffer, but are computed by their users,
//! and an op that works element by element overwrites an operand that nothing needs afterwards.

use hashbrown::HashMap;
use smallvec::SmallVec;
use smalti_ir::{Function, Ir, Loc, Op, Region, Result, Traits, Type, Value, limits, symbols};
use smalti_shardy::{self as sdy, OpKind as Sdy, TensorShardingAttr};
use smalti_stablehlo::stablehlo::{OpKind as Hlo, WhileOp};
use smalti_std::func::CallOp;

use super::source;
use super::trips::{Integers, yielded};
use crate::bytes;

/// An op that runs.
#[derive(Clone, Copy)]
pub struct Step {
    pub op: Op,
    pub scope: usize,
    overwrites: bool,
}

/// One entry into a function, loop, branch or computation.
#[derive(Clone, Copy)]
pub struct Scope {
    /// The op that enters it.
    pub op: Op,
    parent: Option<usize>,
    /// How often it runs in all.
    pub count: u64,
    pub is_exact: bool,
    /// The innermost `shard_map` around it.
    pub manual: Option<Op>,
}

pub struct Buffer {
    pub value: Value,
    pub local_type: Type,
    pub bytes: u64,
    /// The step that makes it, and the last that needs it.
    pub first: usize,
    last: usize,
    /// Whether the last step may take it over.
    is_spent: bool,
}

pub struct Run {
    pub steps: Vec<Step>,
    pub scopes: Vec<Scope>,
    pub buffers: Vec<Buffer>,
    pub has_unknown_sizes: bool,
}

impl Run {
    pub fn of(ir: &Ir, entries: &[Function]) -> Result<Self> {
        let run = Self { steps: Vec::new(), scopes: Vec::new(), buffers: Vec::new(), has_unknown_sizes: false };
        let mut runner = Runner { ir, run, held: HashMap::new(), local: HashMap::new(), integers: Integers::default() };
        entries.iter().try_for_each(|&function| runner.entry(function))?;
        let Runner { mut run, .. } = runner;
        // The compiler drops what nothing reads.
        run.buffers.retain(|buffer| buffer.first < buffer.last || buffer.value.defining_op(ir).is_none());
        Ok(run)
    }

    /// The steps during which `buffer` takes room.
    pub fn life(&self, buffer: &Buffer) -> std::ops::Range<usize> {
        let is_taken_over = buffer.is_spent && buffer.first < buffer.last && self.steps[buffer.last].overwrites;
        buffer.first..buffer.last + usize::from(!is_taken_over)
    }

    /// The location of a step, and then those of the ops around it.
    pub fn locs(&self, ir: &Ir, step: Step) -> impl Iterator<Item = Loc> + Clone {
        let scopes = std::iter::successors(Some(step.scope), |&scope| self.scopes[scope].parent);
        std::iter::once(step.op).chain(scopes.map(|scope| self.scopes[scope].op)).map(|op| op.loc(ir))
    }

    /// The line of a step. If it has none of its own, an op that it feeds or that feeds it may.
    pub fn line(&self, ir: &Ir, step: Step) -> Option<String> {
        let makers = step.op.operands(ir).iter().filter_map(|value| value.defining_op(ir));
        let near = || makers.chain(step.op.users(ir)).take(8).find_map(|op| source::line_of(ir, op.loc(ir)));
        source::line(ir, self.locs(ir, step)).or_else(near)
    }
}

/// The buffers that a value is in, or is computed from.
type Held = SmallVec<[usize; 2]>;

/// A value that needs more buffers than this gets one of its own.
const MAX_FUSED: usize = 16;

struct Runner<'a> {
    ir: &'a Ir,
    run: Run,
    held: HashMap<Value, Held>,
    local: HashMap<(Type, Option<TensorShardingAttr>), (Type, u64)>,
    integers: Integers,
}

impl Runner<'_> {
    fn entry(&mut self, function: Function) -> Result<()> {
        let (ir, op) = (self.ir, Op::from(function));
        self.run.scopes.push(Scope { op, parent: None, count: 1, is_exact: true, manual: None });
        let scope = self.run.scopes.len() - 1;
        self.step(op, scope, &[], false);
        self.allocate(op, function.arguments(ir))?;
        self.region(function.body(ir), scope)?;
        let is_kept = |&(index, _): &(usize, &Value)| {
            let attrs = function.argument_attrs(ir, index);
            ["jax.buffer_donor", "tf.aliasing_output"].iter().all(|key| attrs.get(ir, key).is_none())
        };
        let results = yielded(ir, function.body(ir));
        let kept = function.arguments(ir).iter().enumerate().filter(is_kept).map(|(_, &value)| value);
        let needed: Vec<Value> = kept.chain(results.iter().copied()).collect();
        self.step(function.body(ir).ops(ir).next_back().unwrap_or(op), scope, &needed, false);
        Ok(())
    }

    fn step(&mut self, op: Op, scope: usize, needed: &[Value], overwrites: bool) {
        for &buffer in needed.iter().filter_map(|value| self.held.get(value)).flatten() {
            let buffer = &mut self.run.buffers[buffer];
            (buffer.last, buffer.is_spent) = (self.run.steps.len(), true);
        }
        self.run.steps.push(Step { op, scope, overwrites });
    }

    /// Gives each of `values` a buffer, from the latest step on.
    fn allocate(&mut self, op: Op, values: &[Value]) -> Result<()> {
        let (ir, now) = (self.ir, self.run.steps.len() - 1);
        for &value in values {
            let key @ (ty, sharding) = (value.ty(ir), sdy::sharding_of(ir, value));
            if !self.local.contains_key(&key) {
                let local = sdy::local_type(ir, op, ty, sharding)?;
                let size = bytes::size_of(ir, local);
                let is_known = ty.has_static_shape(ir) && ty.element(ir).bit_width(ir).is_some();
                if is_known && bytes::size_of(ir, ty).is_none() {
                    return Err(op.error(ir, format!("the size of {} overflows", ty.brief(ir))));
                }
                self.run.has_unknown_sizes |= size.is_none() && ty.is_shaped(ir);
                self.local.insert(key, (local, size.unwrap_or(0)));
            }
            let (local_type, bytes) = self.local[&key];
            self.held.insert(value, Held::from_slice(&[self.run.buffers.len()]));
            self.run.buffers.push(Buffer { value, local_type, bytes, first: now, last: now, is_spent: true });
        }
        Ok(())
    }

    fn pass(&mut self, from: &[Value], to: &[Value]) {
        for (&from, &to) in from.iter().zip(to) {
            self.held.insert(to, self.held.get(&from).cloned().unwrap_or_default());
            self.integers.pass(self.ir, from, to);
        }
    }

    fn enter(&mut self, op: Op, parent: usize, times: Option<u64>) -> usize {
        let outer = self.run.scopes[parent];
        self.run.scopes.push(Scope {
            op,
            parent: Some(parent),
            count: outer.count.saturating_mul(times.unwrap_or(1)),
            is_exact: outer.is_exact && times.is_some(),
            manual: Some(op).filter(|op| op.is::<sdy::ManualComputationOp>(self.ir)).or(outer.manual),
        });
        self.run.scopes.len() - 1
    }

    fn region(&mut self, region: Region, scope: usize) -> Result<()> {
        let ir = self.ir;
        let ops = region.ops(ir).filter(|op| !op.has(ir, Traits::TERMINATOR));
        limits::with_stack(|| ops.into_iter().try_for_each(|op| self.op(op, scope)))
    }

    fn op(&mut self, op: Op, scope: usize) -> Result<()> {
        smalti_ir::interrupt::check()?;
        let ir = self.ir;
        let (operands, results) = (op.operands(ir), op.results(ir));
        if let Some(body) = body_of(ir, op) {
            let inner = self.enter(op, scope, Some(1));
            self.pass(operands, body.arguments(ir));
            self.region(body, inner)?;
            self.pass(yielded(ir, body), results);
            return Ok(());
        }
        match Hlo::of(ir, op) {
            Some(Hlo::While) => return self.repeat(op, scope),
            Some(Hlo::Case | Hlo::If) => {
                for &branch in op.regions(ir) {
                    let inner = self.enter(op, scope, None);
                    self.region(branch, inner)?;
                    self.step(op, scope, yielded(ir, branch), false);
                }
            }
            Some(Hlo::OptimizationBarrier) => {
                self.step(op, scope, operands, false);
                self.pass(operands, results);
                return Ok(());
            }
            _ if is_fused(ir, op) => {
                let mut held: Held = operands.iter().filter_map(|it| self.held.get(it)).flatten().copied().collect();
                held.sort_unstable();
                held.dedup();
                if held.len() <= MAX_FUSED {
                    self.held.insert(results[0], held);
                    return Ok(());
                }
            }
            _ => {}
        }
        self.step(op, scope, operands, overwrites(ir, op));
        self.allocate(op, results)
    }

    fn repeat(&mut self, op: Op, scope: usize) -> Result<()> {
        let ir = self.ir;
        let (&[cond, body], start) = (op.regions(ir), self.run.steps.len()) else { return Ok(()) };
        let (inputs, carried, next) = (op.operands(ir), body.arguments(ir), yielded(ir, body));
        self.step(op, scope, inputs, true);
        for (index, &argument) in carried.iter().enumerate() {
            if next[index] == argument {
                self.pass(&inputs[index..=index], &[argument]);
            } else {
                self.allocate(op, &[argument])?;
            }
        }
        self.pass(carried, cond.arguments(ir));
        let trips = op.cast::<WhileOp>(ir).and_then(|op| self.integers.trips(ir, op));
        let inner = self.enter(op, scope, trips);
        self.region(cond, inner)?;
        self.region(body, inner)?;
        // The next trip needs again what this one took from outside.
        let end = self.run.steps.len();
        for buffer in self.run.buffers.iter_mut().take_while(|it| it.first < start).filter(|it| it.last > start) {
            (buffer.last, buffer.is_spent) = (end, false);
        }
        self.step(op, scope, next, true);
        for (index, &result) in op.results(ir).iter().enumerate() {
            if next[index] == carried[index] {
                self.pass(&next[index..=index], &[result]);
            } else {
                self.allocate(op, &[result])?;
            }
        }
        Ok(())
    }
}

/// The region that `op` runs once on its operands.
fn body_of(ir: &Ir, op: Op) -> Option<Region> {
    match op.cast::<CallOp>(ir) {
        Some(_) => {
            let callee = Function::of(ir, symbols::lookup_ref(ir, op, op.attr(ir, "callee")?)?)?;
            (!callee.is_declaration(ir)).then(|| callee.body(ir))
        }
        None => {
            matches!(Sdy::of(ir, op), Some(Sdy::ManualComputation | Sdy::NamedComputation)).then(|| op.regions(ir)[0])
        }
    }
}

fn is_cheap(ir: &Ir, op: Op) -> bool {
    use Hlo::{BroadcastInDim, Concatenate, DynamicSlice, Iota, Pad, Reshape, Reverse, Slice, Transpose};
    let moves = |kind| {
        matches!(kind, BroadcastInDim | Iota | Reshape | Transpose | Reverse | Slice | DynamicSlice | Pad | Concatenate)
    };
    op.has(ir, Traits::ELEMENTWISE) || Hlo::of(ir, op).is_some_and(moves) || op.is::<sdy::AllSliceOp>(ir)
}

/// Whether the result of `op` needs no buffer.
fn is_fused(ir: &Ir, op: Op) -> bool {
    let &[result] = op.results(ir) else { return false };
    let takes_in = |user: Op| {
        is_cheap(ir, user)
            || user.is::<CallOp>(ir)
            || matches!(Hlo::of(ir, user), Some(Hlo::Reduce | Hlo::DynamicUpdateSlice))
    };
    match Hlo::of(ir, op) {
        _ if super::short_name(op.name(ir)) == "constant" => true,
        Some(Hlo::BroadcastInDim | Hlo::Iota) => result.users(ir).all(takes_in),
        Some(Hlo::Reshape) => true,
        Some(Hlo::Transpose) => {
            result.users(ir).all(|user| takes_in(user) || Hlo::of(ir, user) == Some(Hlo::DotGeneral))
        }
        _ => {
            is_cheap(ir, op)
                && result
                    .users(ir)
                    .next()
                    .is_some_and(|first| takes_in(first) && result.users(ir).all(|it| it == first))
        }
    }
}

fn overwrites(ir: &Ir, op: Op) -> bool {
    use Hlo::{Case, DynamicUpdateSlice, If, Scatter};
    op.has(ir, Traits::ELEMENTWISE) || matches!(Hlo::of(ir, op), Some(DynamicUpdateSlice | Scatter | Case | If))
}
