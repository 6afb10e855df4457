//! One view of all ops that touch global memory through pointers.

use smalti_ir::{Ir, Op, Type, Value};
use smalti_triton::layout::Distributed;
use smalti_triton::tt;

use super::alignment::Alignment;
use crate::kind::Kind;
use crate::tensors::{bytes, int_attr, operand};

/// The most that a thread moves with one instruction.
pub const WIDEST_BYTES: u32 = 16;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum AccessKind {
    Load,
    Store,
    Atomic,
    /// From global memory straight to shared memory.
    Copy,
}

/// The neighbours that a thread moves with one instruction.
pub struct Vector {
    pub axis: usize,
    pub width: u32,
}

#[derive(Clone, Copy)]
pub struct Access {
    pub op: Op,
    pub kind: AccessKind,
    /// The pointers, or the one pointer that `offsets` count from.
    pub pointer: Value,
    pub offsets: Option<Value>,
    pub mask: Option<Value>,
    /// What is loaded where the mask is off.
    pub other: Option<Value>,
}

impl Access {
    pub fn of(ir: &Ir, op: Op) -> Option<Self> {
        let kind = match Kind::of(ir, op) {
            Kind::Load | Kind::BufferLoad => AccessKind::Load,
            Kind::Store | Kind::BufferStore => AccessKind::Store,
            Kind::AtomicRmw | Kind::AtomicCas | Kind::AtomicLoad | Kind::AtomicStore => AccessKind::Atomic,
            Kind::BufferAtomicRmw | Kind::BufferAtomicCas => AccessKind::Atomic,
            Kind::AsyncCopyGlobalToLocal | Kind::BufferLoadToLocal => AccessKind::Copy,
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

    pub fn is_write(self) -> bool {
        matches!(self.kind, AccessKind::Store | AccessKind::Atomic)
    }

    pub fn is_volatile(self, ir: &Ir) -> bool {
        self.op.attr(ir, "isVolatile").and_then(|flag| flag.as_bool()) == Some(true)
    }

    /// How many neighbours along `axis` one aligned instruction can reach, whatever the mask says.
    pub fn aligned_width(self, ir: &Ir, alignment: &Alignment, axis: usize) -> u32 {
        let size = bytes(ir, self.element(ir));
        let facts = alignment.of(ir, self.addresses()).along(axis);
        // The divisibility of pointers is in bytes, and that of offsets in elements.
        let aligned = match self.offsets {
            Some(_) => facts.divisibility.min(alignment.of(ir, self.pointer).along(0).divisibility / size),
            None => facts.divisibility / size,
        };
        facts.contiguity.min(aligned).clamp(1, (WIDEST_BYTES / size).max(1))
    }

    /// How many neighbours along `axis` one instruction can move.
    pub fn width(self, ir: &Ir, alignment: &Alignment, axis: usize) -> u32 {
        let same_mask = self.mask.map_or(u32::MAX, |mask| alignment.of(ir, mask).along(axis).constancy);
        self.aligned_width(ir, alignment, axis).min(same_mask)
    }

    /// The widest vector that a thread of `layout` can move.
    pub fn vector(self, ir: &Ir, alignment: &Alignment, layout: &Distributed) -> Vector {
        let along = |axis: usize| Vector { axis, width: self.width(ir, alignment, axis).min(layout.run_length(axis)) };
        let vectors = (0..layout.extents.sizes().len()).map(along);
        vectors.max_by_key(|vector| vector.width).unwrap_or(Vector { axis: 0, width: 1 })
    }
}

/// Whether `op`, or an op in it, writes global memory.
pub fn has_write(ir: &Ir, op: Op) -> bool {
    op.walk(ir).any(|op| Access::of(ir, op).is_some_and(Access::is_write))
}

/// The scope of an atomic op.
pub fn scope_of(ir: &Ir, op: Op) -> tt::MemScope {
    int_attr(ir, op, "scope").and_then(tt::MemScope::from_value).unwrap_or(tt::MemScope::Sys)
}

/// The memory order of an atomic op.
pub fn order_of(ir: &Ir, op: Op) -> tt::MemSemantic {
    int_attr(ir, op, "sem").and_then(tt::MemSemantic::from_value).unwrap_or(tt::MemSemantic::AcqRel)
}
