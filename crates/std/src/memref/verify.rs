//! The checks of the ops that make buffers and use their elements.

use smalti_ir::{Attr, Context, Ir, Op, Result, Traits, Type, Value, Verifier, bail, effects, ensure};

use super::memory::accessed;
use super::views::{buffer, like_ends};
use super::{AllocaOp, AtomicRmwKind, AtomicRmwOp, DmaWaitOp, GenericAtomicRmwOp, GetGlobalOp, GlobalOp, ReallocOp};
use crate::slices::check_list;

/// Whether `attr` is one of 1, 2, 4 and so on.
#[doc(hidden)]
pub fn is_power_of_two(cx: &Context, attr: Attr) -> bool {
    attr.as_int(cx).is_some_and(|value| value > 0 && value.count_ones() == 1)
}

/// Checks that there are `count` indices for `memref`.
#[doc(hidden)]
pub fn check_indices(ir: &Ir, memref: Value, count: usize) -> Result<()> {
    let rank = buffer(ir, memref).shape.len();
    ensure!(count == rank, "the number of indices must be {rank} for {}, but is {count}", memref.ty(ir).display(ir));
    Ok(())
}

/// Checks that the operands of an allocation give all that the type of `memref` leaves open.
#[doc(hidden)]
pub fn check_allocation(ir: &Ir, memref: Value, sizes: &[Value], symbol_count: usize) -> Result<()> {
    let buffer = buffer(ir, memref);
    check_list("size", buffer.shape.len(), buffer.shape, sizes)?;
    let wanted = buffer.symbol_count();
    ensure!(symbol_count == wanted, "the number of symbols must be {wanted} for this layout, but is {symbol_count}");
    Ok(())
}

/// The operands of an `alloc` or `alloca` that are sizes.
pub fn allocated_sizes(ir: &Ir, op: Op) -> &[Value] {
    let on_heap = op.cast::<super::AllocOp>(ir).map(|op| op.dynamic_sizes(ir));
    on_heap.or_else(|| op.cast::<AllocaOp>(ir).map(|op| op.dynamic_sizes(ir))).unwrap_or_default()
}

pub fn allocation(ir: &Ir, op: Op) -> Result<()> {
    let sizes = allocated_sizes(ir, op);
    check_allocation(ir, op.results(ir)[0], sizes, op.operands(ir).len() - sizes.len())
}

pub fn alloca(ir: &Ir, op: AllocaOp) -> Result<()> {
    let is_global = op.parent_op(ir).is_some_and(|parent| parent.has(ir, Traits::SYMBOL_TABLE));
    ensure!(!is_global, "a buffer on the stack must be in a function or an alloca_scope");
    Ok(())
}

pub fn realloc(ir: &Ir, op: ReallocOp) -> Result<()> {
    let (source, result) = like_ends(ir, *op)?;
    ensure!(source.has_identity_layout() && result.has_identity_layout(), "both buffers must have the default layout");
    check_list("size", 1, result.shape, op.dynamic_result_size(ir).as_slice())
}

pub fn scope_return(ir: &Ir, op: Op) -> Result<()> {
    let fits = op.parent_op(ir).is_none_or(|parent| parent.result_types(ir).eq(op.operand_types(ir)));
    ensure!(fits, "the operands must have the types of the enclosing op's results");
    Ok(())
}

pub fn global(ir: &Ir, op: GlobalOp) -> Result<()> {
    let ty = op.type_(ir);
    ensure!(ty.has_static_shape(ir), "a global must have a static shape");
    let Some(value) = op.initial_value(ir).filter(|&value| value != Attr::UNIT) else { return Ok(()) };
    let fits = |given: Type| given.shape(ir) == ty.shape(ir) && given.element(ir) == ty.element(ir);
    ensure!(
        value.is_elements(ir) && value.ty(ir).is_some_and(fits),
        "the initial value must be elements of the global's shape and type"
    );
    Ok(())
}

pub fn get_global(verifier: &Verifier<'_>, op: GetGlobalOp) -> Result<()> {
    let ir = verifier.ir();
    let name = op.attr(verifier, "name").and_then(|name| name.as_flat_symbol(verifier));
    let Some(global) = name.and_then(|name| verifier.lookup(op, name)?.cast::<GlobalOp>(ir)) else {
        bail!("there is no global @{}", name.map_or("", |name| name.as_str(ir)));
    };
    ensure!(
        global.type_(ir) == op.result(ir).ty(ir),
        "the result must be {}, like the global",
        global.type_(ir).display(ir)
    );
    Ok(())
}

pub fn indices(ir: &Ir, op: Op) -> Result<()> {
    let (memref, indices) = accessed(ir, op);
    check_indices(ir, memref, indices.len())
}

pub fn atomic_rmw(ir: &Ir, op: AtomicRmwOp) -> Result<()> {
    let kind = op.kind(ir);
    let is_float = op.value(ir).ty(ir).as_float(ir).is_some();
    let wants_float = kind.keyword().ends_with('f');
    ensure!(
        kind == AtomicRmwKind::Assign || is_float == wants_float,
        "'{}' needs {}",
        kind.keyword(),
        if wants_float { "a float" } else { "an integer" }
    );
    Ok(())
}

pub fn generic_atomic(ir: &Ir, op: GenericAtomicRmwOp) -> Result<()> {
    let body = op.atomic_body(ir);
    ensure!(ir.types_of(body.arguments(ir)).eq(op.result_types(ir)), "the body must take one argument, the element");
    let effectful = body.ops(ir).find(|&inner| !effects::is_effect_free(ir, inner));
    effectful.map_or(Ok(()), |inner| Err(inner.error(ir, "the body of an atomic update cannot have effects")))
}

/// The operands of a `dma_start`: the source, the target, the count, the tag and the stride, each buffer with its indices.
pub fn dma_parts(ir: &Ir, op: Op) -> Option<[&[Value]; 5]> {
    let mut rest = op.operands(ir);
    let mut take = |is_buffer: bool| {
        let first = buffer(ir, *rest.first()?);
        let part = rest.split_off(..1 + first.shape.len()).filter(|_| first.is_ranked == is_buffer)?;
        ir.types_of(&part[usize::from(is_buffer)..]).all(|ty| ty == Type::INDEX).then_some(part)
    };
    let [source, target, count, tag] = [take(true)?, take(true)?, take(false)?, take(true)?];
    (rest.is_empty() || ir.types_of(rest).eq([Type::INDEX; 2])).then_some([source, target, count, tag, rest])
}

pub fn dma_start(ir: &Ir, op: Op) -> Result<()> {
    ensure!(
        dma_parts(ir, op).is_some(),
        "the operands must be a source, a target, a count and a tag, each buffer with all its indices, and then none or two indices"
    );
    Ok(())
}

pub fn dma_wait(ir: &Ir, op: DmaWaitOp) -> Result<()> {
    check_indices(ir, op.tag_mem_ref(ir), op.tag_indices(ir).len())
}
