//! The rules of the reductions and of the outer product.

use smallvec::smallvec;
use smalti_ir::text::{Delimiter, Parser, Printer, Tok};
use smalti_ir::{Attr, Context, Ir, Op, OpState, Result, Type, Types, bail, ensure};

use super::shapes::{Dims, dims, dims_of, element_of, is_vector, scalar_type, vector_or_scalar, vector_type};
use super::*;

pub fn add(cx: &Context) -> Attr {
    CombiningKindAttr::new_unchecked(cx, CombiningKind::Add).into()
}

pub fn verify_kind(ir: &Ir, op: Op) -> Result<()> {
    use CombiningKind::*;
    let Some(kind) = op.attr(ir, "kind").and_then(|kind| CombiningKindAttr::cast(ir, kind)) else { return Ok(()) };
    let kind = kind.value(ir);
    let element = element_of(ir, op.results(ir)[0]);
    let is_float = element.as_float(ir).is_some();
    let is_int = element.as_integer(ir).is_some() || element == Type::INDEX;
    let fits = match kind {
        Add | Mul => is_float || is_int,
        Minui | Minsi | Maxui | Maxsi | And | Or | Xor => is_int,
        _ => is_float,
    };
    ensure!(fits, "`{}` cannot combine elements of {}", kind.keyword(), element.display(ir));
    Ok(())
}

pub fn infer_reduction(ir: &Ir, op: ReductionOp) -> Result<Types> {
    Ok(smallvec![element_of(ir, op.vector(ir))])
}

pub fn infer_multi_reduction(ir: &Ir, op: MultiReductionOp) -> Result<Types> {
    let source = dims_of(ir, op.source(ir));
    let reduced = op.reduction_dims(ir);
    let kept: Dims = (0..).zip(&source).filter(|(dim, _)| !reduced.contains(dim)).map(|(_, &dim)| dim).collect();
    let rank = source.len();
    ensure!(kept.len() + reduced.len() == rank, "{reduced:?} must be distinct dimensions below {rank}");
    Ok(smallvec![vector_or_scalar(ir, &kept, element_of(ir, op.source(ir)))?])
}

pub fn verify_scan(ir: &Ir, op: ScanOp) -> Result<()> {
    let mut kept = dims_of(ir, op.source(ir));
    let dim = op.reduction_dim(ir);
    ensure!((0..kept.len() as i64).contains(&dim), "the dimension {dim} is out of range for rank {}", kept.len());
    kept.remove(dim as usize);
    let fits = dims_of(ir, op.initial_value(ir)).iter().map(|dim| dim.size).eq(kept.iter().map(|dim| dim.size));
    ensure!(fits, "the initial value must have the shape of the source without dimension {dim}");
    Ok(())
}

fn outer_type(cx: &Context, lhs: Type, rhs: Type) -> Result<Type> {
    ensure!(scalar_type(cx, lhs) == scalar_type(cx, rhs), "the operands must have one element type");
    let result: Dims = dims(cx, lhs).into_iter().chain(dims(cx, rhs)).collect();
    match result[..] {
        [_] if !is_vector(cx, rhs) => {}
        [rows, columns] if lhs.rank(cx) == Some(1) => {
            ensure!(columns.is_scalable || !rows.is_scalable, "if `lhs` is scalable, `rhs` must be too");
        }
        _ => bail!("the operands must be a vector of rank 1, and another or a scalar"),
    }
    vector_type(cx, &result, lhs.element(cx))
}

pub fn infer_outerproduct(ir: &Ir, op: OuterproductOp) -> Result<Types> {
    let ty = outer_type(ir, op.lhs(ir).ty(ir), op.rhs(ir).ty(ir))?;
    ensure!(op.acc(ir).is_none_or(|acc| acc.ty(ir) == ty), "the accumulator must be {}", ty.display(ir));
    Ok(smallvec![ty])
}

/// Reads `: first, second`.
pub fn parse_two_types(p: &mut Parser<'_>) -> Result<[Type; 2]> {
    let first = p.colon_type()?;
    p.expect(Tok::Comma)?;
    Ok([first, p.ty()?])
}

pub fn parse_outerproduct(p: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
    let operands = p.operands(Delimiter::None)?;
    p.attr_dict(state)?;
    let [lhs, rhs] = parse_two_types(p)?;
    let result = outer_type(p, lhs, rhs)?;
    state.result_types.push(result);
    p.resolve_all(&operands, &[lhs, rhs, result][..operands.len().clamp(2, 3)], &mut state.operands)
}

/// As in MLIR, attributes are written only if there is an accumulator, without which `kind` means nothing.
/// MLIR's text has the attributes only after an accumulator.
pub fn has_attrs_without_acc(ir: &Ir, op: OuterproductOp) -> bool {
    op.acc(ir).is_none() && (op.attr(ir, "kind") != Some(add(ir)) || !op.discardable_attrs(ir).is_empty())
}

pub fn print_outerproduct(p: &mut Printer<'_>, op: Op) {
    let ir = p.ir();
    p.write(" ");
    p.values(op.operands(ir));
    if op.operands(ir).len() > 2 {
        p.attr_dict(op, &[]);
    }
    p.write(" : ");
    p.types(op.operand_types(ir).take(2));
}
