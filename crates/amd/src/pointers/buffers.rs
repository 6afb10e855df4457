//! Turning accesses into buffer instructions, which take one base and 32-bit offsets, and need no branch for a mask.
//!
//! The hardware drops an access whose offset lies outside the buffer's 2 GiB. So an access is converted only if its
//! offsets are promised, or proved by their ranges, to lie inside.

use smalti_ir::{Ir, Op, Result, Type, Value};
use smalti_std::arith;
use smalti_triton::amdg;
use smalti_triton::layout::Distributed;
use smalti_triton::tt::{self, MemScope, RmwKind};

use super::is_small_argument;
use super::terms::{Separator, Terms};
use crate::Arch;
use crate::analysis::access::{Access, AccessKind};
use crate::analysis::alignment::Alignment;
use crate::analysis::ranges::Ranges;
use crate::edit::{before, resize, splat_like};
use crate::kind::Kind;
use crate::prepare::prune;
use crate::target::Generation;
use crate::tensors::{bytes, element};

/// The pointers `base + offsets`, for a scalar `base`.
#[derive(Clone, Copy)]
struct Address {
    base: Value,
    offsets: Value,
}

/// An access that is to be converted, with what the analyses know about it before anything changes.
struct Conversion {
    access: Access,
    address: Address,
    /// The elements that one instruction can move. The lowering may no longer see that from the new operands.
    width: u32,
}

pub fn convert_to_buffer_ops(ir: &mut Ir, root: Op, arch: Arch) -> Result<()> {
    let ranges = Ranges::new(ir, root);
    let alignment = Alignment::of_addresses(ir, root);
    let mut conversions = Vec::new();
    for access in Access::inside(ir, root).into_iter().filter(|&access| has_instruction(ir, access, arch)) {
        let Some(address) = address_in_buffer(ir, &ranges, access) else { continue };
        let layout = Distributed::of_type(ir, access.pointer.ty(ir));
        let width = layout.map_or(1, |layout| access.vector(ir, &alignment, &layout).width);
        conversions.push(Conversion { access, address, width });
    }

    let mut separator = Separator::new(&ranges);
    // From the last, since a load may give the offsets or the mask of a later access.
    for Conversion { access, address, width } in conversions.into_iter().rev() {
        let address = with_narrow_offsets(ir, &mut separator, access, address)?;
        replace(ir, access, address, width)?;
    }
    prune(ir, root)
}

fn has_instruction(ir: &Ir, access: Access, arch: Arch) -> bool {
    let Some(atomic) = access.op.cast::<tt::AtomicRmwOp>(ir) else {
        return access.kind != AccessKind::Atomic && !access.is_volatile(ir);
    };
    let is_float = atomic.atomic_rmw_op(ir) == RmwKind::Fadd;
    let is_supported = match arch.generation() {
        // Their sums of floats return nothing.
        Generation::Cdna1 | Generation::Cdna2 => !is_float || atomic.is_unused(ir),
        Generation::Rdna4 => false,
        _ => true,
    };
    let element = if is_float { Type::F32 } else { Type::I32 };
    is_supported && access.element(ir) == element && atomic.scope(ir) != MemScope::Sys
}

/// The address of `access`, if its offsets in bytes are known to lie in the first 2 GiB.
fn address_in_buffer(ir: &Ir, ranges: &Ranges, access: Access) -> Option<Address> {
    let sum = access.pointer.producer::<tt::AddPtrOp>(ir)?;
    let base = sum.ptr(ir).producer::<tt::SplatOp>(ir)?.src(ir);
    let mut offsets = sum.offset(ir);
    let range = ranges.at(ir, offsets, access.op);
    let size = i128::from(bytes(ir, access.element(ir)));
    let is_proved = range.low >= 0 && (range.high + 1) * size < i32::MAX.into();
    if !is_proved && !is_small_argument(ir, base) {
        return None;
    }
    if let Some(widening) = offsets.producer::<arith::ExtsiOp>(ir)
        && element(ir, widening.operands(ir)[0]) == Type::I32
    {
        offsets = widening.operands(ir)[0];
    }
    Some(Address { base, offsets })
}

/// `address` with offsets of 32 bits. In a loop, their uniform term is added last, or to the base.
fn with_narrow_offsets(
    ir: &mut Ir,
    separator: &mut Separator<'_>,
    access: Access,
    Address { base, offsets }: Address,
) -> Result<Address> {
    let is_in_loop = access.op.ancestors(ir).any(|op| Kind::of(ir, op).is_loop());
    if is_in_loop
        && element(ir, offsets) == Type::I32
        && let Terms { uniform: Some(uniform), varying: Some(varying), range } = separator.terms(ir, offsets)?
    {
        let size = i128::from(bytes(ir, access.element(ir)));
        let ty = varying.ty(ir);
        let b = &mut before(ir, access.op);
        // The sum lies in 2 GiB. If the varying term lies in the first, the uniform one is less than 2 GiB from 0 and
        // cannot have wrapped around.
        if range.low >= 0 && range.high * size < 1 << 30 {
            return Ok(Address { base: tt::addptr(b, base, uniform)?, offsets: varying });
        }
        let uniform = splat_like(b, uniform, ty)?;
        return Ok(Address { base, offsets: arith::addi(b, varying, uniform)? });
    }
    Ok(Address { base, offsets: resize(&mut before(ir, access.op), offsets, Type::I32)? })
}

fn replace(ir: &mut Ir, access: Access, Address { base, offsets }: Address, width: u32) -> Result<()> {
    let Access { op, mask, other, .. } = access;
    let types: Vec<Type> = op.result_types(ir).collect();
    let b = &mut before(ir, op);
    let new: Op = if let Some(old) = op.cast::<tt::AtomicRmwOp>(b) {
        let kind = old.atomic_rmw_op(b);
        let value = old.val(b);
        let order = old.sem(b);
        let scope = old.scope(b);
        let atomic = amdg::BufferAtomicRmwOp::builder(b, kind, base, offsets, value, None, order, scope, mask);
        atomic.result_types(&types).build()?.into()
    } else if let Some(value) = access.written(b) {
        amdg::BufferStoreOp::builder(b, value, base, offsets, None, mask).build()?.into()
    } else if let Some(buffer) = access.destination(b) {
        let copy = amdg::BufferLoadToLocalOp::builder(b, buffer, base, offsets, mask, other, None);
        copy.result_types(&types).build()?.into()
    } else {
        amdg::BufferLoadOp::builder(b, base, offsets, None, mask, other).result_types(&types).build()?.into()
    };

    ir.set_discardable_attrs(new, op.discardable_attrs(ir));
    if access.kind != AccessKind::Atomic {
        ir.set_attr(new, "contiguity", ir.wrapping_int(Type::I32, width.into()));
        if let Some(policy) = op.attr(ir, "cachePolicy") {
            ir.set_attr(new, "cachePolicy", policy);
        }
    }
    let results = new.results(ir).to_vec();
    ir.replace(op, &results)
}
