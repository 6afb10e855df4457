//! Atomic accesses. Each element is changed by the first thread that holds it, which tells the others what it found.

use smalti_gpu::emit::Emitter;
use smalti_gpu::llir::marks::IN_DEVICE_MEMORY;
use smalti_gpu::llvm::{self, AtomicBinOp, AtomicOrdering, OpKind as Llvm};
use smalti_ir::{Attr, Op, Result, Type, Value, bail, error};
use smalti_triton::layout::Distributed;
use smalti_triton::tt::{MemSemantic, RmwKind};

use super::exchange::row_major;
use super::fences::{Memory, scope_name};
use super::tiles::Tile;
use super::{Lowering, register_type};
use crate::analysis::access::{Access, order_of, scope_of};
use crate::lds::scratch_sizes;
use crate::tensors::{int_attr, operand};

/// An operation as the llvm dialect has it, and as the end of the name of a buffer intrinsic.
struct Operation {
    in_llvm: AtomicBinOp,
    in_buffer: &'static str,
}

fn operation(kind: RmwKind) -> Operation {
    let (in_llvm, in_buffer) = match kind {
        RmwKind::And => (AtomicBinOp::And, "atomic.and"),
        RmwKind::Or => (AtomicBinOp::Or, "atomic.or"),
        RmwKind::Xor => (AtomicBinOp::Xor, "atomic.xor"),
        RmwKind::Add => (AtomicBinOp::Add, "atomic.add"),
        RmwKind::Fadd => (AtomicBinOp::Fadd, "atomic.fadd"),
        RmwKind::Max => (AtomicBinOp::Max, "atomic.smax"),
        RmwKind::Min => (AtomicBinOp::Min, "atomic.smin"),
        RmwKind::Umax => (AtomicBinOp::Umax, "atomic.umax"),
        RmwKind::Umin => (AtomicBinOp::Umin, "atomic.umin"),
        _ => (AtomicBinOp::Xchg, "atomic.swap"),
    };
    Operation { in_llvm, in_buffer }
}

/// One atomic instruction on `address`, without an order of its own.
struct Instruction {
    kind: Option<RmwKind>,
    scope: &'static str,
    ty: Type,
}

impl Instruction {
    /// A read-modify-write if it has a kind, a compare-and-swap with `expected`, a store with only `value`, or else a
    /// load.
    fn emit(&self, e: &mut Emitter<'_>, address: Value, expected: Option<Value>, value: Option<Value>) -> Value {
        let ordering = if expected.is_some() { "success_ordering" } else { "ordering" };
        let mut attrs = e.ordered(ordering, AtomicOrdering::Monotonic, self.scope);
        match (self.kind, expected, value) {
            (Some(kind), _, Some(value)) => {
                attrs.push(("bin_op", e.ir.i64_attr(operation(kind).in_llvm.value())));
                if !self.scope.is_empty() {
                    attrs.push((IN_DEVICE_MEMORY, Attr::UNIT));
                }
                e.effect_value(Llvm::Atomicrmw, &[address, value], &attrs, self.ty)
            }
            (_, Some(expected), Some(value)) => {
                let bits = e.ir.int_type(e.bits_of(self.ty));
                attrs.push(("failure_ordering", e.ir.i64_attr(AtomicOrdering::Monotonic.value())));
                let operands = [address, e.bitcast(expected, bits), e.bitcast(value, bits)];
                let pair = llvm::struct_of(e.ir, &[bits, Type::I1]).expect("a struct can hold two integers");
                let outcome = e.effect_value(Llvm::Cmpxchg, &operands, &attrs, pair);
                let found = e.extract_value(outcome, &[0]);
                e.bitcast(found, self.ty)
            }
            (.., Some(value)) => {
                e.store(address, value, &attrs);
                value
            }
            _ => e.load(address, self.ty, &attrs),
        }
    }
}

impl Lowering<'_> {
    pub fn atomic(&mut self, access: Access) -> Result<Vec<Vec<Value>>> {
        let op = access.op;
        let layout = self.layout(access.addresses())?;
        let order = order_of(self.ir(), op);
        let scope = scope_of(self.ir(), op);
        // The order is that of the whole program: all of its threads have written before, and read after.
        if matches!(order, MemSemantic::Release | MemSemantic::AcqRel) {
            self.release_program(scope);
        }
        let mut found = self.change_elements(access, &layout, scope_name(scope))?;
        if matches!(order, MemSemantic::Acquire | MemSemantic::AcqRel) {
            self.acquire(scope);
            if self.group.warps > 1 {
                self.barrier(Memory::All);
            }
        }
        // The op has scratch if other threads hold copies of its result.
        if !scratch_sizes(self.ir(), op)?.is_empty() {
            let tile = Tile {
                base: self.own_memory(op, 0)?,
                shared: row_major(&layout.extents)?,
                offset_xor: 0,
                element: self.e.ty(found[0]),
            };
            let is_first = self.is_first_holder(&layout);
            self.write_tile_if(is_first, &tile, &layout, &found);
            self.barrier(Memory::Lds);
            found = self.read_tile(&tile, &layout);
        }
        // An atomic store has no result.
        Ok(vec![found; op.results(self.ir()).len()])
    }

    /// Each thread waits until it has seen the expected value at each of its addresses.
    pub fn poll(&mut self, op: Op) -> Result<Vec<Value>> {
        let [addresses, expected] = &self.operands(op)[..] else { bail!("a timeout is not supported") };
        let scope = scope_of(self.ir(), op);
        for (&address, &expected) in addresses.iter().zip(expected.iter()) {
            let waiting = self.e.new_block(&[]);
            let after = self.e.new_block(&[]);
            self.e.jump(waiting, &[]);
            self.e.enter(waiting);
            let load = Instruction { kind: None, scope: scope_name(scope), ty: self.e.ty(expected) };
            let found = load.emit(&mut self.e, address, None, None);
            let has_come = self.e.compare_by(Llvm::Icmp, llvm::IntPredicate::Eq.value(), found, expected);
            self.e.branch(has_come, (after, &[]), (waiting, &[]));
            self.e.enter(after);
        }
        if order_of(self.ir(), op) != MemSemantic::Relaxed {
            self.acquire(scope);
        }
        self.barrier(Memory::All);
        Ok(vec![self.e.bool(true); addresses.len()])
    }

    /// Gives what each element was before, in the thread that has changed it.
    fn change_elements(&mut self, access: Access, layout: &Distributed, scope: &'static str) -> Result<Vec<Value>> {
        let op = access.op;
        let element = register_type(self.ir(), access.element(self.ir()))?;
        let kind = int_attr(self.ir(), op, "atomic_rmw_op").and_then(RmwKind::from_value);
        let is_float = element.as_float(self.ir()).is_some();
        let suits_type = kind.is_none_or(|kind| kind == RmwKind::Exch || (kind == RmwKind::Fadd) == is_float);
        if element == Type::I1 || !suits_type {
            bail!("is not supported for {}", access.element(self.ir()).brief(self.ir()));
        }
        let expected = operand(self.ir(), op, "cmp").map(|value| self.get(value));
        let values = access.written(self.ir()).map(|value| self.get(value));
        // Only sums of two 16-bit floats have an instruction that takes a vector.
        let groups = self.access_groups(access, layout, if kind == Some(RmwKind::Fadd) { 4 } else { 1 });
        let is_first = self.is_first_holder(layout);
        let instruction = Instruction { kind, scope, ty: self.e.vector_type(groups[0].len(), element) };
        let buffer = access.offsets.is_some().then(|| self.buffer(access, layout, is_first));
        let conditions = self.conditions(access.mask, is_first, layout);
        let addresses = self.get(access.addresses());
        let mut found = addresses.to_vec();
        for group in groups {
            let first = group[0] as usize;
            let mut vector = |elements: &[Value]| {
                let own: Vec<Value> = group.iter().map(|&register| elements[register as usize]).collect();
                self.e.vector(&own)
            };
            let expected = expected.as_deref().map(&mut vector);
            let value = values.as_deref().map(&mut vector);
            let old = match (&buffer, kind) {
                (Some(buffer), Some(kind)) => {
                    self.buffer_op(operation(kind).in_buffer, buffer, value, group[0], Some(instruction.ty))
                }
                (Some(_), None) => None,
                (None, _) => {
                    let zero = self.e.zero(instruction.ty);
                    let emit = |e: &mut Emitter<'_>| vec![instruction.emit(e, addresses[first], expected, value)];
                    self.e.when(conditions[first], &[zero], emit).pop()
                }
            };
            let old = old.ok_or_else(|| error!("is not supported: use 'tt.atomic_cas'"))?;
            for (register, value) in group.into_iter().zip(self.e.elements(old)) {
                found[register as usize] = value;
            }
        }
        Ok(found)
    }
}
