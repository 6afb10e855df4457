//! One view of all ops that touch global memory through pointers.

use hashbrown::HashSet;
use smalti_ir::{Ir, Op, Type, Value};
use smalti_triton::layout::Distributed;
use smalti_triton::tt;

use super::axes::Axes;
use super::links;
use crate::tensors::{bytes, int_attr, operand};

/// The most that a thread moves with one instruction.
pub const WIDEST_BYTES: u32 = 16;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Load,
    Store,
    Atomic,
    /// From global memory straight to shared memory.
    Copy,
}

#[derive(Clone, Copy)]
pub struct Access {
    pub op: Op,
    pub kind: Kind,
    /// The pointers, or the one pointer that `offsets` count from.
    pub pointer: Value,
    pub offsets: Option<Value>,
    pub mask: Option<Value>,
    /// What is loaded where the mask is off.
    pub other: Option<Value>,
}

impl Access {
    pub fn of(ir: &Ir, op: Op) -> Option<Self> {
        let kind = match op.name(ir) {
            "tt.load" | "amdg.buffer_load" => Kind::Load,
            "tt.store" | "amdg.buffer_store" => Kind::Store,
            "tt.atomic_rmw" | "tt.atomic_cas" | "tt.atomic_load" | "tt.atomic_store" => Kind::Atomic,
            "amdg.buffer_atomic_rmw" | "amdg.buffer_atomic_cas" => Kind::Atomic,
            "ttg.async_copy_global_to_local" | "amdg.buffer_load_to_local" => Kind::Copy,
            _ => return None,
        };
        let named = |name| operand(ir, op, name);
        let pointer = named("ptr").or_else(|| named("src"))?;
        Some(Self { op, kind, pointer, offsets: named("offsets"), mask: named("mask"), other: named("other") })
    }

    pub fn inside(ir: &Ir, root: Op) -> Vec<Self> {
        root.walk(ir).filter_map(|op| Self::of(ir, op)).collect()
    }

    /// The operand that has the shape and the layout of the access.
    pub fn addresses(self) -> Value {
        self.offsets.unwrap_or(self.pointer)
    }

    pub fn element(self, ir: &Ir) -> Type {
        tt::pointee(ir, self.pointer.ty(ir)).unwrap_or(Type::I8)
    }

    /// What is written, or combined with what is there.
    pub fn written(self, ir: &Ir) -> Option<Value> {
        operand(ir, self.op, "value").or_else(|| operand(ir, self.op, "val"))
    }

    /// The buffer that a copy fills.
    pub fn destination(self, ir: &Ir) -> Option<Value> {
        operand(ir, self.op, "dest").or_else(|| operand(ir, self.op, "result"))
    }

    pub fn is_volatile(self, ir: &Ir) -> bool {
        self.op.attr(ir, "isVolatile").and_then(|flag| flag.as_bool()) == Some(true)
    }

    /// How many neighbours along `axis` one aligned instruction can reach, whatever the mask says.
    pub fn aligned_run(self, ir: &Ir, axes: &Axes, axis: usize) -> u32 {
        let size = bytes(ir, self.element(ir));
        let facts = axes.of(ir, self.addresses()).along(axis);
        let aligned = match self.offsets {
            Some(_) => facts.divisor.min(axes.of(ir, self.pointer).along(0).divisor / size),
            None => facts.divisor / size,
        };
        facts.run.min(aligned).clamp(1, (WIDEST_BYTES / size).max(1))
    }

    /// How many neighbours along `axis` one instruction can move.
    pub fn width(self, ir: &Ir, axes: &Axes, axis: usize) -> u32 {
        let alike = self.mask.map_or(u32::MAX, |mask| axes.of(ir, mask).along(axis).repeat);
        self.aligned_run(ir, axes, axis).min(alike)
    }

    /// The axis along which a thread of `layout` moves the most elements at once, and their number.
    pub fn vector(self, ir: &Ir, axes: &Axes, layout: &Distributed) -> (usize, u32) {
        let widths = (0..layout.extents.sizes().len())
            .map(|axis| (axis, self.width(ir, axes, axis).min(layout.run_length(axis))));
        widths.max_by_key(|&(_, width)| width).unwrap_or((0, 1))
    }
}

/// The arguments of the kernel that `pointer` may point into; `None` if it may point elsewhere.
pub fn roots(ir: &Ir, pointer: Value) -> Option<Vec<Value>> {
    let (mut found, mut pending, mut seen) = (Vec::new(), vec![pointer], HashSet::new());
    while let Some(value) = pending.pop() {
        if !seen.insert(value) {
            continue;
        }
        match (links::behind(ir, value), value.defining_op(ir)) {
            (Some(link), _) => pending.extend(link.sources(ir)),
            (None, None) => found.push(value),
            (None, Some(op)) if op.name(ir) == "tt.int_to_ptr" || Access::of(ir, op).is_some() => return None,
            (None, Some(op)) => {
                pending.extend(op.operands(ir).iter().filter(|operand| tt::pointee(ir, operand.ty(ir)).is_some()))
            }
        }
    }
    Some(found)
}

/// Whether `op`, or an op in it, may write what `pointer` points to, or orders this thread's accesses with another's.
/// Different arguments of the kernel count as different memory, so callers must see to those that overlap.
pub fn may_change(ir: &Ir, op: Op, pointer: Value) -> bool {
    let read = roots(ir, pointer);
    op.walk(ir).any(|inner| match Access::of(ir, inner) {
        Some(Access { kind: Kind::Load | Kind::Copy, .. }) => false,
        Some(access) => {
            let is_ordered = int_attr(ir, inner, "sem").is_some_and(|sem| sem != tt::MemSemantic::Relaxed.value());
            let overlaps = |(read, written): (&Vec<Value>, Vec<Value>)| written.iter().any(|root| read.contains(root));
            is_ordered || read.as_ref().zip(roots(ir, access.pointer)).is_none_or(overlaps)
        }
        None => match inner.name(ir) {
            "gpu.barrier" | "tt.atomic_poll" | "tt.call" => true,
            "ttg.barrier" => int_attr(ir, inner, "addrSpace") != Some(1),
            _ => inner.attr(ir, "pure").and_then(|flag| flag.as_bool()) == Some(false),
        },
    })
}
