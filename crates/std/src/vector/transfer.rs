//! `vector.transfer_read` and `vector.transfer_write`.

use smalti_ir::affine::{AffineExpr, AffineMap};
use smalti_ir::effects::Speculation;
use smalti_ir::text::{Delimiter, Parser, Printer, Tok};
use smalti_ir::{Attr, Builder, Context, Ir, Op, OpState, OpView, Result, Type, Value, bail, ensure, error};
use smalti_passes::rewrite::{Canonical, Outcome, Rewriter, constant_value, pattern};

use super::arithmetic::parse_two_types;
use super::masks::uniform_mask;
use super::memory::Access;
use super::shapes::{Dim, Dims, dims, is_vector, vector_type};
use super::{TransferReadOp, TransferWriteOp};

pub static IF_TENSOR: Speculation = Speculation(|ir, op| Access::of(ir, op).base.ty(ir).is_tensor(ir));

/// The map that the custom form leaves out: the vector spans the last dimensions of `base`.
fn default_map(cx: &Context, base: Type, vector: Type) -> Result<AffineMap> {
    let (Some(rank), true) = (base.rank(cx), is_vector(cx, vector) && !is_vector(cx, base)) else {
        bail!("cannot transfer {} to or from {}", vector.display(cx), base.display(cx));
    };
    if rank == 0 && vector.shape(cx) == Some(&[1]) {
        return AffineMap::new(0, 0, [AffineExpr::from(0)]).ok_or_else(|| error!("the map is invalid"));
    }
    let spanned = dims(cx, vector).len().checked_sub(dims(cx, base.element(cx)).len()).filter(|&count| count <= rank);
    let spanned = spanned.ok_or_else(|| error!("these ranks need a `permutation_map`"))?;
    Ok(AffineMap::minor_identity(rank as u32, spanned as u32))
}

/// A mask has the dimensions of the vector that are not repeated, in the order that they have in memory.
fn mask_type_for(cx: &Context, vector: Type, map: &AffineMap) -> Result<Type> {
    let mut kept: Vec<(u32, Dim)> =
        map.results().iter().zip(dims(cx, vector)).filter_map(|(at, dim)| Some((at.as_dim()?, dim))).collect();
    kept.sort_by_key(|&(at, _)| at);
    let kept: Dims = kept.into_iter().map(|(_, dim)| dim).collect();
    vector_type(cx, if kept.is_empty() { &[Dim::UNIT] } else { &kept }, Type::I1)
}

fn map_of(ir: &Ir, op: Op) -> Result<&AffineMap> {
    op.attr(ir, "permutation_map").and_then(|map| map.as_affine_map(ir)).ok_or_else(|| error!("it has no map"))
}

fn in_bounds_of(ir: &Ir, op: Op) -> &[Attr] {
    op.attr(ir, "in_bounds").and_then(|flags| flags.as_array(ir)).unwrap_or_default()
}

/// Whether it moves exactly one box of scalars in the last dimensions, in their order, with nothing out of bounds.
pub fn is_plain_transfer(ir: &Ir, op: Op) -> bool {
    let has_scalars = !is_vector(ir, Access::of(ir, op).base.ty(ir).element(ir));
    let is_in_bounds = in_bounds_of(ir, op).iter().all(|&flag| flag == Attr::TRUE);
    has_scalars && is_in_bounds && map_of(ir, op).is_ok_and(AffineMap::is_minor_identity)
}

pub fn mask_type(ir: &Ir, op: Op) -> Result<Type> {
    mask_type_for(ir, Access::of(ir, op).vector, map_of(ir, op)?)
}

pub fn own_mask(ir: &Ir, op: Op) -> Option<Value> {
    op.group(ir, smalti_ir::def::Group::Operand(3)).first().copied()
}

pub fn parse_transfer(p: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
    let cx = p.cx();
    let is_read = state.name.def() == TransferReadOp::def();
    let mut operands = p.operands(Delimiter::None)?;
    let leading = operands.len();
    let indices = p.operands(Delimiter::Square)?;
    operands.extend(indices.iter().copied());
    while p.eat(Tok::Comma) {
        operands.push(p.operand()?);
    }
    ensure!(leading == if is_read { 1 } else { 2 }, "the indices must follow the memref or tensor");
    p.attr_dict(state)?;
    let [first, second] = parse_two_types(p)?;
    let (base, vector) = if is_read { (first, second) } else { (second, first) };
    let map = match state.attr(cx, "permutation_map") {
        Some(map) => map.as_affine_map(cx).cloned().ok_or_else(|| error!("`permutation_map` must be an affine map"))?,
        None => default_map(cx, base, vector)?,
    };
    state.set_attr(cx, "permutation_map", cx.affine_map(&map));
    if state.attr(cx, "in_bounds").is_none() {
        state.set_attr(cx, "in_bounds", cx.array(&vec![Attr::FALSE; map.results().len()]));
    }
    let mut types = [first, second][..leading].to_vec();
    types.extend(indices.iter().map(|_| Type::INDEX).chain(is_read.then(|| base.element(cx))));
    let has_mask = operands.len() > types.len();
    if has_mask {
        types.push(mask_type_for(cx, vector, &map)?);
    }
    let sizes = if is_read { [1, indices.len(), 1, has_mask.into()] } else { [1, 1, indices.len(), has_mask.into()] };
    state.set_attr(cx, "operandSegmentSizes", p.segment_sizes(sizes));
    state.result_types.extend(if is_read { Some(vector) } else { base.is_tensor(cx).then_some(base) });
    p.resolve_all(&operands, &types, &mut state.operands)
}

pub fn print_transfer(p: &mut Printer<'_>, op: Op) {
    let ir = p.ir();
    let access = Access::of(p.ir(), op);
    let (leading, rest) = op.operands(ir).split_at(access.base_position + 1);
    p.write(" ");
    p.values(leading);
    p.write("[");
    p.values(access.indices);
    p.write("]");
    for &operand in &rest[access.indices.len()..] {
        p.write(", ");
        p.value(operand);
    }
    let implied_map = default_map(ir, leading[access.base_position].ty(ir), access.vector).ok();
    let is_default_map = map_of(ir, op).is_ok_and(|map| map.is_minor_identity() && Some(map) == implied_map.as_ref());
    let mut elided = vec!["operandSegmentSizes"];
    elided.extend(is_default_map.then_some("permutation_map"));
    elided.extend((!in_bounds_of(ir, op).contains(&Attr::TRUE)).then_some("in_bounds"));
    p.attr_dict(op, &elided);
    p.write(" : ");
    p.types(ir.types_of(leading).chain(op.is::<TransferReadOp>(ir).then_some(access.vector)));
}

/// The number of bits in a row of a vector, or in a scalar.
fn row_bits(cx: &Context, ty: Type) -> i128 {
    let length = dims(cx, ty).last().map_or(1, |dim| dim.size);
    i128::from(length) * i128::from(ty.element(cx).bit_width(cx).unwrap_or(64))
}

pub fn verify_transfer(ir: &Ir, op: Op) -> Result<()> {
    let Access { base, vector, indices, .. } = Access::of(ir, op);
    let map = map_of(ir, op)?;
    let stored = base.ty(ir).element(ir);
    let read = op.cast::<TransferReadOp>(ir);
    let spanned = map.results().len();
    let rank = indices.len();
    ensure!(
        row_bits(ir, vector).checked_rem(row_bits(ir, stored)) == Some(0),
        "a row of {} must be a whole number of {}",
        vector.display(ir),
        stored.display(ir)
    );
    let has_rank = spanned + dims(ir, stored).len() == dims(ir, vector).len();
    ensure!(has_rank, "the permutation map must have a result for each dimension that the vector spans");
    let has_inputs = map.dim_count() as usize == rank && map.symbol_count() == 0;
    ensure!(has_inputs, "the permutation map must have {rank} dimensions and no symbol");
    let mut used = vec![false; rank];
    for result in map.results() {
        match result.as_dim() {
            Some(dim) => {
                ensure!(!std::mem::replace(&mut used[dim as usize], true), "the permutation map repeats d{dim}");
            }
            None if read.is_some() && result.as_constant() == Some(0) => {}
            None => bail!("each result of the permutation map must be a dimension, or 0 for a read"),
        }
    }
    ensure!(in_bounds_of(ir, op).len() == spanned, "`in_bounds` must have {spanned} entries");
    if let Some(mask) = own_mask(ir, op) {
        let wanted = mask_type(ir, op)?;
        ensure!(!is_vector(ir, stored), "a memref or tensor of vectors takes no mask");
        ensure!(mask.ty(ir) == wanted, "the mask must be {}", wanted.display(ir));
    }
    ensure!(read.is_none_or(|read| read.padding(ir).ty(ir) == stored), "the padding must be {}", stored.display(ir));
    Ok(())
}

pub static TRANSFER: Canonical = Canonical(&[
    pattern!(prove_in_bounds),
    pattern!(drop_full_mask),
    pattern!(forward_written),
    pattern!(skip_overwritten),
]);

fn prove_in_bounds(rw: &mut Rewriter<'_>, op: Op) -> Result<Outcome> {
    let access = Access::of(rw, op);
    let map = map_of(rw, op)?;
    let old = in_bounds_of(rw, op);
    let shape = access.base.ty(rw).shape(rw).unwrap_or_default();
    let is_inside = |at: &AffineExpr, dim: Dim| {
        let at = at.as_dim()? as usize;
        let start = constant_value(rw, access.indices[at])?.as_int(rw)?;
        Some(!dim.is_scalable && start >= 0 && start.checked_add(dim.size)? <= shape[at])
    };
    let spans = map.results().iter().zip(dims(rw, access.vector)).zip(old);
    let known: Vec<bool> =
        spans.map(|((at, dim), &old)| old == Attr::TRUE || is_inside(at, dim) == Some(true)).collect();
    // A repeated dimension is in bounds if all others are.
    let all_known = map.results().iter().zip(&known).all(|(at, &known)| known || at.as_dim().is_none());
    let new: Vec<Attr> = known.into_iter().map(|known| (known || all_known).into()).collect();
    if new == old {
        return Ok(Outcome::Unchanged);
    }
    let new = rw.array(&new);
    rw.set_attr(op, "in_bounds", new);
    Ok(Outcome::Changed)
}

fn drop_full_mask(rw: &mut Rewriter<'_>, op: Op) -> Result<Outcome> {
    match own_mask(rw, op).and_then(|mask| uniform_mask(rw, mask)) {
        Some(true) => rw.set_group(op, 3, &[]).map(|()| Outcome::Changed),
        _ => Ok(Outcome::Unchanged),
    }
}

/// Whether two transfers reach the same elements of their tensors, with no mask of any kind.
fn reach_alike(ir: &Ir, first: Op, second: Op) -> bool {
    let reach = |op| {
        let is_masked = own_mask(ir, op).is_some() || super::masks::is_masked(ir, op);
        let Access { indices, vector, .. } = Access::of(ir, op);
        (!is_masked).then_some((indices, vector, op.attr(ir, "permutation_map")))
    };
    reach(first).is_some() && reach(first) == reach(second)
}

/// Reading a tensor just where it was written gives what was written; writing what was read changes nothing.
fn forward_written(rw: &mut Rewriter<'_>, op: Op) -> Result<Outcome> {
    let base = Access::of(rw, op).base;
    let is_whole = |source: Op| reach_alike(rw, op, source) && !in_bounds_of(rw, source).contains(&Attr::FALSE);
    let known = match op.cast::<TransferWriteOp>(rw) {
        None => base.producer::<TransferWriteOp>(rw).filter(|write| is_whole(**write)).map(|w| w.value_to_store(rw)),
        Some(write) => {
            let read = write.value_to_store(rw).producer::<TransferReadOp>(rw).filter(|read| read.base(rw) == base);
            read.filter(|read| base.ty(rw).is_tensor(rw) && reach_alike(rw, op, **read)).map(|_| base)
        }
    };
    known.map_or(Ok(Outcome::Unchanged), |known| rw.replace(op, &[known]).map(|()| Outcome::Changed))
}

fn skip_overwritten(rw: &mut Rewriter<'_>, write: TransferWriteOp) -> Result<Outcome> {
    let earlier = write.base(rw).producer::<TransferWriteOp>(rw).filter(|earlier| reach_alike(rw, *write, **earlier));
    let Some(base) = earlier.map(|earlier| earlier.base(rw)) else { return Ok(Outcome::Unchanged) };
    rw.set_operand(write, 1, base);
    Ok(Outcome::Changed)
}

/// The default map, and flags that claim no dimension to be in bounds.
fn defaults(b: &Builder<'_>, base: Value, vector: Type) -> Result<(Attr, Vec<bool>)> {
    b.check(&[base])?;
    let map = default_map(b, base.ty(b), vector)?;
    Ok((b.affine_map(&map), vec![false; map.results().len()]))
}

/// Builds a read of a vector of type `ty` along the last dimensions of `base`, with `padding` where it is outside.
#[track_caller]
pub fn transfer_read(b: &mut Builder<'_>, ty: Type, base: Value, indices: &[Value], padding: Value) -> Result<Value> {
    let (map, in_bounds) = defaults(b, base, ty)?;
    TransferReadOp::builder(b, map, &in_bounds, base, indices, padding, None).result_types(&[ty]).value()
}

/// Builds a write of `vector` along the last dimensions of `base`.
#[track_caller]
pub fn transfer_write(b: &mut Builder<'_>, vector: Value, base: Value, indices: &[Value]) -> Result<TransferWriteOp> {
    b.check(&[vector])?;
    let (map, in_bounds) = defaults(b, base, vector.ty(b))?;
    TransferWriteOp::builder(b, map, &in_bounds, vector, base, indices, None).build()
}
