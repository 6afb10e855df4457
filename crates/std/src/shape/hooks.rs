//! The type rules of the shape ops, and the syntax of their constants.

use smallvec::smallvec;
use smalti_ir::text::{Delimiter, Namer, Parser, Printer};
use smalti_ir::{Attr, Context, DYNAMIC, Ir, Op, OpState, Result, Shape, Type, Types, bail, ensure};

use super::*;

/// The most sizes that a constant shape may have.
const MAX_RANK: u64 = 1 << 20;

pub fn sizes(cx: &Context, attr: Attr) -> Option<Shape> {
    Some(attr.as_dense(cx).filter(|dense| dense.len() <= MAX_RANK)?.ints()?.collect())
}

pub fn is_extent_list(cx: &Context, attr: Attr) -> bool {
    attr.as_dense(cx).is_some_and(|dense| dense.ty().element(cx) == Type::INDEX && dense.len() <= MAX_RANK)
}

pub fn is_shape(cx: &Context, ty: Type) -> bool {
    ShapeType::cast(cx, ty).is_some()
}

pub fn is_size(cx: &Context, ty: Type) -> bool {
    SizeType::cast(cx, ty).is_some()
}

fn may_be_error(cx: &Context, ty: Type) -> bool {
    is_shape(cx, ty) || is_size(cx, ty) || ValueShapeType::cast(cx, ty).is_some()
}

/// A size may stand for an index, and a shape for a tensor of them.
pub fn are_compatible(cx: &Context, first: &[Type], second: &[Type]) -> bool {
    let (&[first], &[second]) = (first, second) else { return false };
    let [first_is_size, second_is_size] = [first, second].map(|ty| ty == Type::INDEX || is_size(cx, ty));
    let is_open = is_shape(cx, first) || is_shape(cx, second);
    first_is_size == second_is_size && (is_open || first.has_compatible_shape(cx, second))
}

pub fn verify_error_fits(ir: &Ir, op: Op) -> Result<()> {
    let fits =
        op.result_types(ir).all(|ty| may_be_error(ir, ty)) || !op.operand_types(ir).any(|ty| may_be_error(ir, ty));
    ensure!(fits, "an operand may be an error, so the result must be !shape.shape or !shape.size");
    Ok(())
}

pub fn infer_size(ir: &Ir, op: Op) -> Result<Types> {
    let passes_errors = op.operand_types(ir).any(|ty| may_be_error(ir, ty));
    Ok(smallvec![if passes_errors { SizeType::new_unchecked(ir).into() } else { Type::INDEX }])
}

pub fn infer_extreme(ir: &Ir, op: Op) -> Result<Types> {
    let [lhs, rhs] = [0, 1].map(|index| op.operands(ir)[index].ty(ir));
    Ok(smallvec![if lhs == rhs { lhs } else { SizeType::new_unchecked(ir).into() }])
}

pub fn infer_meet(ir: &Ir, op: MeetOp) -> Result<Types> {
    let types = [op.arg0(ir).ty(ir), op.arg1(ir).ty(ir)];
    if !are_compatible(ir, &types[..1], &types[1..]) {
        bail!("{} and {} cannot describe the same thing", types[0].display(ir), types[1].display(ir));
    }
    let vaguest = types.into_iter().find(|&ty| may_be_error(ir, ty) || ty.shape(ir) == Some(&[DYNAMIC]));
    Ok(smallvec![vaguest.unwrap_or(types[0])])
}

pub fn infer_shape_of(ir: &Ir, op: ShapeOfOp) -> Result<Types> {
    let ty = op.arg(ir).ty(ir);
    let extents = extents_type(ir, ty.rank(ir).map_or(DYNAMIC, |rank| rank as i64));
    Ok(smallvec![if ty.is_shaped(ir) { extents } else { ShapeType::new_unchecked(ir).into() }])
}

pub fn infer_const_shape(ir: &Ir, op: ConstShapeOp) -> Result<Types> {
    Ok(smallvec![extents_type(ir, op.shape(ir).as_dense(ir).map_or(0, |dense| dense.len() as i64))])
}

pub fn verify_one_or_more(ir: &Ir, op: Op) -> Result<()> {
    ensure!(!op.operands(ir).is_empty(), "it needs at least one operand");
    Ok(())
}

pub fn verify_two_or_more(ir: &Ir, op: Op) -> Result<()> {
    ensure!(op.operands(ir).len() >= 2, "it needs at least two operands");
    Ok(())
}

pub fn parse_const_shape(p: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
    p.attr_dict(state)?;
    let sizes: Shape = p.collect(Delimiter::Square, Parser::integer)?;
    state.set_attr(p.cx(), "shape", extents_attr(p, &sizes)?);
    state.result_types.push(p.colon_type()?);
    Ok(())
}

/// The text lists the sizes, and leaves their type to the parser.
pub fn has_other_list_type(ir: &Ir, op: Op) -> bool {
    let list = op.attr(ir, "shape");
    list.and_then(|list| extents_attr(ir, &sizes(ir, list)?).ok()) != list
}

pub fn print_const_shape(p: &mut Printer<'_>, op: Op) {
    let ir = p.ir();
    p.write(" ");
    p.attr_dict(op, &["shape"]);
    p.write("[");
    p.list(op.attr(ir, "shape").and_then(|shape| sizes(ir, shape)).unwrap_or_default(), Printer::int);
    p.write("] : ");
    p.types(op.result_types(ir));
}

pub fn name_size(ir: &Ir, op: ConstSizeOp, namer: &mut Namer) {
    for &result in op.results(ir).iter() {
        namer.name(result, &format!("c{}", op.value(ir)));
    }
}
