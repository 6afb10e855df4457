//! The rules of casts, dots, reductions and scans.

use smalti_ir::{Ir, Op, Region, Result, Type, Value, ensure};

use super::calls::check_types;
use super::shapes::{check_same_layout, check_sliced};
use super::{
    BitcastOp, DotOp, DotScaledOp, ElementwiseInlineAsmOp, FpToFpOp, MapElementwiseOp, MapElementwiseReturnOp,
    ReduceOp, ScaledFormat, ScanOp,
};
use crate::ttg::DotOperandAttr;
use crate::types::{axis_of, check_same_elements, check_shape, count, element_of, shape};

/// The width of the elements of `value`, unless they are pointers.
fn width(ir: &Ir, value: Value) -> Option<u32> {
    element_of(ir, value).bit_width(ir)
}

pub fn verify_bitcast(ir: &Ir, op: BitcastOp) -> Result<()> {
    ensure!(width(ir, op.src(ir)) == width(ir, op.result(ir)), "both types must be pointers, or numbers of one width");
    Ok(())
}

pub fn verify_fp_to_fp(ir: &Ir, op: FpToFpOp) -> Result<()> {
    let narrows = width(ir, op.result(ir)) < width(ir, op.src(ir));
    ensure!(!narrows || op.rounding(ir).is_some(), "a conversion to a narrower float needs a 'rounding'");
    Ok(())
}

/// Checks the shapes of a product, given those of its operands once they are unpacked.
fn check_product(ir: &Ir, a: &[i64], b: &[i64], result: Value) -> Result<()> {
    let ([batch @ .., rows, a_depth], [b_batch @ .., b_depth, columns]) = (a, b) else { return Ok(()) };
    ensure!(batch == b_batch && a_depth == b_depth, "{a:?} cannot be multiplied by {b:?}");
    check_shape(ir, result, &[batch, &[*rows, *columns]].concat(), "the result")
}

pub fn verify_dot(ir: &Ir, dot: DotOp) -> Result<()> {
    let a = dot.a(ir);
    let b = dot.b(ir);
    ensure!(width(ir, a) == width(ir, b), "the elements of both operands must have one width");
    check_product(ir, shape(ir, a), shape(ir, b), dot.d(ir))?;
    let mut widths = Vec::new();
    for (index, operand) in (0..).zip([a, b]) {
        let Some(layout) = operand.ty(ir).encoding(ir).and_then(|layout| DotOperandAttr::cast(ir, layout)) else {
            continue;
        };
        ensure!(layout.op_idx(ir) == index, "operand #{index} must have a layout with opIdx = {index}");
        ensure!(
            Some(layout.parent(ir)) == dot.d(ir).ty(ir).encoding(ir),
            "the parent of operand #{index} must be the result's layout"
        );
        widths.push(layout.k_width(ir));
    }
    ensure!(widths.first() == widths.last(), "both operands must have one 'kWidth'");
    Ok(())
}

pub fn verify_dot_scaled(ir: &Ir, dot: DotScaledOp) -> Result<()> {
    // Two elements of four bits share a byte along the axis that is `from_end` before the end.
    let unpacked = |operand: Value, format: ScaledFormat, from_end: usize| {
        let mut sizes = shape(ir, operand).to_vec();
        let axis = sizes.len() - from_end;
        sizes[axis] = sizes[axis].saturating_mul(if format == ScaledFormat::E2m1 { 2 } else { 1 });
        sizes
    };
    let a = unpacked(dot.a(ir), dot.a_elem_type(ir), if dot.lhs_k_pack(ir) { 1 } else { 2 });
    let b = unpacked(dot.b(ir), dot.b_elem_type(ir), if dot.rhs_k_pack(ir) { 2 } else { 1 });
    check_product(ir, &a, &b, dot.d(ir))
}

pub fn verify_inline_asm(ir: &Ir, op: ElementwiseInlineAsmOp) -> Result<()> {
    let tensor = op.args(ir).iter().find(|operand| operand.ty(ir).is_tensor(ir));
    let elements = tensor.map_or(Ok(0), |&tensor| count(shape(ir, tensor)))?;
    let pack = op.packed_element(ir);
    ensure!(elements % pack == 0, "{elements} elements cannot be taken {pack} at a time");
    Ok(())
}

fn check_sources(ir: &Ir, op: Op, axis: i64) -> Result<usize> {
    let sources = op.operands(ir);
    let results = op.results(ir);
    ensure!(!sources.is_empty() && sources.len() == results.len(), "needs an operand, and a result for each operand");
    check_same_layout(ir, sources.iter().copied())?;
    axis_of(ir, sources[0], axis)
}

pub fn verify_reduce(ir: &Ir, op: ReduceOp) -> Result<()> {
    let axis = check_sources(ir, *op, op.axis(ir))?;
    for (&source, &result) in op.srcs(ir).iter().zip(op.results(ir)) {
        check_same_elements(ir, source, result)?;
        check_sliced(ir, source, axis, result)?;
    }
    Ok(())
}

pub fn verify_scan(ir: &Ir, op: ScanOp) -> Result<()> {
    check_sources(ir, *op, op.axis(ir))?;
    check_types(ir, op.results(ir), &op.operand_types(ir).collect::<Vec<_>>(), "the results")
}

fn elements(ir: &Ir, values: &[Value]) -> Vec<Type> {
    values.iter().map(|&value| element_of(ir, value)).collect()
}

fn check_arguments(ir: &Ir, body: Region, wanted: &[Type]) -> Result<()> {
    check_types(ir, body.arguments(ir), wanted, "the arguments of the body")
}

pub fn verify_combiner(ir: &Ir, op: Op) -> Result<()> {
    let body = op.regions(ir)[0];
    let types = elements(ir, op.operands(ir));
    check_arguments(ir, body, &types.repeat(2))?;
    let end = body.ops(ir).next_back().filter(|end| end.name(ir).strip_prefix(op.name(ir)) == Some(".return"));
    let end = end.ok_or_else(|| smalti_ir::error!("the body must end with '{}.return'", op.name(ir)))?;
    check_types(ir, end.operands(ir), &types, "the values that the body gives")
}

pub fn verify_map(ir: &Ir, op: MapElementwiseOp) -> Result<()> {
    let body = op.regions(ir)[0];
    let pack = op.pack(ir) as usize;
    let count = body.arguments(ir).len();
    ensure!(
        count > 0 && op.srcs(ir).len().checked_mul(pack) == Some(count),
        "the body needs {pack} arguments for each operand"
    );
    let packed = |values| elements(ir, values).into_iter().flat_map(|ty| vec![ty; pack]).collect::<Vec<_>>();
    check_arguments(ir, body, &packed(op.srcs(ir)))?;
    for end in body.ops(ir).filter(|end| end.is::<MapElementwiseReturnOp>(ir)) {
        check_types(ir, end.operands(ir), &packed(op.results(ir)), "the values that the body gives")?;
    }
    Ok(())
}
