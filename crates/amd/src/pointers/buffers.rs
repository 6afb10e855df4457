//! Turning accesses into buffer instructions, which take one base and 32-bit offsets, and need no branch for a mask.

use smalti_ir::{Ir, Op, Result, Type, Value};
use smalti_std::arith;
use smalti_triton::amdg;
use smalti_triton::layout::Distributed;
use smalti_triton::tt::{self, MemScope, RmwKind};

use super::is_small_argument;
use super::uniform::{Separator, Terms};
use crate::Arch;
use crate::analysis::access::{Access, Kind};
use crate::analysis::axes::Axes;
use crate::analysis::ranges::Ranges;
use crate::prepare::prune;
use crate::target::Generation;
use crate::tensors::{before, bytes, element, resize, splat_like};

/// The base and the offsets of `access`, if its offsets in bytes are known to lie in the first 2 GiB.
fn base_and_offsets(ir: &Ir, ranges: &Ranges, access: Access) -> Option<(Value, Value)> {
    let sum = access.pointer.producer::<tt::AddPtrOp>(ir)?;
    let (base, offsets) = (sum.ptr(ir).producer::<tt::SplatOp>(ir)?.src(ir), sum.offset(ir));
    let (range, size) = (ranges.at(ir, offsets, access.op), i128::from(bytes(ir, access.element(ir))));
    let fits = is_small_argument(ir, base) || range.low >= 0 && (range.high + 1) * size < i32::MAX.into();
    let narrow = offsets.producer::<arith::ExtsiOp>(ir).map(|wide| wide.operands(ir)[0]);
    fits.then(|| (base, narrow.filter(|&narrow| element(ir, narrow) == Type::I32).unwrap_or(offsets)))
}

fn has_instruction(ir: &Ir, access: Access, arch: Arch) -> bool {
    if let Some(atomic) = access.op.cast::<tt::AtomicRmwOp>(ir) {
        let wanted = if atomic.atomic_rmw_op(ir) == RmwKind::Fadd { Type::F32 } else { Type::I32 };
        let is_early = matches!(arch.generation(), Generation::Cdna1 | Generation::Cdna2);
        let can_return = !is_early || wanted == Type::I32 || atomic.is_unused(ir);
        return access.element(ir) == wanted
            && atomic.scope(ir) != MemScope::Sys
            && can_return
            && arch.generation() != Generation::Rdna4;
    }
    access.kind != Kind::Atomic && !access.is_volatile(ir)
}

/// The base and the offsets of 32 bits that a buffer instruction gets. In a loop, what all offsets share is added last, or
/// to the base.
fn separated(
    ir: &mut Ir,
    separator: &mut Separator<'_>,
    access: Access,
    base: Value,
    offsets: Value,
) -> Result<(Value, Value)> {
    let is_in_loop = access.op.ancestors(ir).any(|op| matches!(op.name(ir), "scf.for" | "scf.while"));
    let terms =
        if is_in_loop && element(ir, offsets) == Type::I32 { Some(separator.terms(ir, offsets)?) } else { None };
    let size = i128::from(bytes(ir, access.element(ir)));
    let b = &mut before(ir, access.op);
    let Some(Terms { shared: Some(shared), own: Some(own), low, high }) = terms else {
        return Ok((base, resize(b, offsets, Type::I32)?));
    };
    // The sum lies in 2 GiB. If the own part lies in the first, the shared one is less than 2 GiB from 0 and cannot
    // have wrapped around.
    if low >= 0 && high * size < 1 << 30 {
        return Ok((tt::addptr(b, base, shared)?, own));
    }
    let ty = own.ty(b);
    let shared = splat_like(b, shared, ty)?;
    Ok((base, arith::addi(b, own, shared)?))
}

pub fn convert_to_buffer_ops(ir: &mut Ir, root: Op, arch: Arch) -> Result<()> {
    let (ranges, axes) = (Ranges::new(ir, root), Axes::new(ir, root));
    let accesses = Access::inside(ir, root).into_iter().filter(|&access| has_instruction(ir, access, arch));
    let accesses: Vec<_> =
        accesses.filter_map(|access| Some((access, base_and_offsets(ir, &ranges, access)?))).collect();
    let widths = accesses.iter().map(|(access, _)| {
        Distributed::of_type(ir, access.pointer.ty(ir)).map_or(1, |layout| access.vector(ir, &axes, &layout).1)
    });
    let widths: Vec<u32> = widths.collect();
    let mut separator = Separator::new(&ranges);
    // From the last, since a load may give the offsets or the mask of a later access.
    for ((access, (base, offsets)), width) in accesses.into_iter().zip(widths).rev() {
        let Access { op, mask, other, .. } = access;
        let types: Vec<Type> = op.result_types(ir).collect();
        let (base, offsets) = separated(ir, &mut separator, access, base, offsets)?;
        let b = &mut before(ir, op);
        let new: Op = match (op.cast::<tt::AtomicRmwOp>(b), access.written(b), access.destination(b)) {
            (Some(old), Some(value), _) => {
                let (kind, order, scope) = (old.atomic_rmw_op(b), old.sem(b), old.scope(b));
                amdg::BufferAtomicRmwOp::builder(b, kind, base, offsets, value, None, order, scope, mask)
                    .result_types(&types)
                    .build()?
                    .into()
            }
            (_, Some(value), _) => amdg::BufferStoreOp::builder(b, value, base, offsets, None, mask).build()?.into(),
            (.., Some(buffer)) => amdg::BufferLoadToLocalOp::builder(b, buffer, base, offsets, mask, other, None)
                .result_types(&types)
                .build()?
                .into(),
            _ => amdg::BufferLoadOp::builder(b, base, offsets, None, mask, other).result_types(&types).build()?.into(),
        };
        ir.set_discardable_attrs(new, op.discardable_attrs(ir));
        if access.kind != Kind::Atomic {
            ir.set_attr(new, "contiguity", ir.wrapping_int(Type::I32, width.into()));
            op.attr(ir, "cachePolicy").inspect(|&policy| ir.set_attr(new, "cachePolicy", policy));
        }
        let results = new.results(ir).to_vec();
        ir.replace(op, &results)?;
    }
    prune(ir, root)
}
