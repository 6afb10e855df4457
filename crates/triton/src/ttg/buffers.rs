//! Buffers in shared memory: their type, and the rules of the ops on them.

use smalti_ir::text::{Delimiter, ParseArgs, Parser, PrintArgs, Printer, Tok};
use smalti_ir::{Attr, Context, Ir, Op, Result, Type, Value, ensure};

use super::{
    AsyncCopyGlobalToLocalOp, LocalAllocOp, LocalAtomicScatterRmwOp, LocalGatherOp, LocalLoadOp, LocalScatterOp,
    LocalStoreOp, MemDescType, MemdescIndexOp, MemdescReshapeOp, MemdescSubsliceOp, MemdescSubviewOp, MemdescTransOp,
};
use crate::tt::syntax::{parse_shaped, print_shaped};
use crate::types::{check_inside, check_picked, check_same_elements, check_shape, check_transposed, count, shape};

/// `4x8xf16, #shared, #smem, mutable, 2x4x8`, of which the last two may be left out.
pub fn parse_buffer(parser: &mut Parser<'_>, params: &mut [Option<Attr>]) -> Result<()> {
    parse_shaped(parser, params)?;
    for param in &mut params[2..4] {
        parser.expect(Tok::Comma)?;
        *param = Some(parser.attr()?);
    }
    let goes_on = parser.eat(Tok::Comma);
    let is_mutable = goes_on && parser.eat_keyword("mutable");
    (params[4], params[5]) = (Some(is_mutable.into()), params[0]);
    if goes_on && (!is_mutable || parser.eat(Tok::Comma)) {
        params[5] = Some(parser.cx().int_array(Type::I64, &parser.dimensions(false, false)?));
    }
    Ok(())
}

pub fn print_buffer(printer: &mut Printer<'_>, params: &[Option<Attr>]) {
    print_shaped(printer, params);
    for &attr in params[2..4].iter().flatten() {
        printer.write(", ");
        printer.attr(attr);
    }
    if params[4] == Some(true.into()) {
        printer.write(", mutable");
    }
    let whole = if params[5] == params[0] { None } else { params[5] };
    if let Some(whole) = whole.and_then(|whole| whole.as_int_array(printer.cx(), Type::I64)) {
        printer.write(", ");
        printer.dimensions(whole);
    }
}

pub fn verify_type(cx: &Context, ty: MemDescType) -> Result<()> {
    let shape = ty.shape(cx);
    let whole = ty.alloc_shape(cx);
    ensure!(shape.iter().chain(whole).all(|&size| size > 0), "each size of a buffer must be at least 1");
    ensure!(whole.len() >= shape.len(), "a view cannot have more axes than its buffer");
    // The first axis may count the buffers of a pipeline.
    let inner = shape.iter().skip(1).chain(whole.iter().skip(1));
    ensure!({ inner }.all(|size| size.count_ones() == 1), "each size of a buffer but the first must be a power of two");
    let rank = super::layout_rank(cx, ty.layout(cx)).unwrap_or(shape.len());
    ensure!(
        rank == shape.len() || rank + 1 == shape.len(),
        "a layout of rank {rank} does not fit a buffer of {shape:?}"
    );
    count(shape).and(count(whole)).map(drop)
}

/// `tokens %a, %b`. Triton 3.4.0 has no keyword, so there the values may turn out to be the results of the next op.
pub fn parse_tokens(parser: &mut Parser<'_>, args: &mut ParseArgs<'_>) -> Result<()> {
    let start = parser.offset();
    let has_keyword = parser.eat_keyword("tokens");
    if has_keyword || parser.peek() == Tok::Value {
        let tokens = parser.operands(Delimiter::None)?;
        if !has_keyword && matches!(parser.peek(), Tok::Equal | Tok::Colon) {
            parser.seek(start);
        } else {
            for token in tokens {
                args.push_operand(0, token);
            }
        }
    }
    Ok(())
}

pub fn print_tokens(printer: &mut Printer<'_>, args: &PrintArgs<'_>) {
    if !args.operands(0).is_empty() {
        printer.write(" tokens ");
        printer.values(args.operands(0));
    }
}

pub fn check_mutable(ir: &Ir, buffer: Value) -> Result<()> {
    ensure!(MemDescType::cast(ir, buffer.ty(ir)).is_some_and(|ty| ty.is_mutable(ir)), "the buffer must be mutable");
    Ok(())
}

fn check_holds(ir: &Ir, buffer: Value, tensor: Value) -> Result<()> {
    check_same_elements(ir, buffer, tensor)?;
    check_shape(ir, tensor, shape(ir, buffer), "the tensor")
}

pub fn verify_alloc(ir: &Ir, op: LocalAllocOp) -> Result<()> {
    op.src(ir).map_or_else(|| check_mutable(ir, op.result(ir)), |tensor| check_holds(ir, op.result(ir), tensor))
}

pub fn verify_load(ir: &Ir, op: LocalLoadOp) -> Result<()> {
    check_holds(ir, op.src(ir), op.result(ir))
}

pub fn verify_store(ir: &Ir, op: LocalStoreOp) -> Result<()> {
    check_mutable(ir, op.dst(ir))?;
    check_holds(ir, op.dst(ir), op.src(ir))
}

pub fn verify_async_copy(ir: &Ir, op: AsyncCopyGlobalToLocalOp) -> Result<()> {
    check_mutable(ir, op.result(ir))
}

pub fn verify_gather(ir: &Ir, op: LocalGatherOp) -> Result<()> {
    check_picked(ir, op.src(ir), op.indices(ir), op.axis(ir), op.result(ir))
}

pub fn verify_scatter(ir: &Ir, op: LocalScatterOp) -> Result<()> {
    check_mutable(ir, op.dst(ir))?;
    check_picked(ir, op.dst(ir), op.indices(ir), op.axis(ir), op.values(ir))
}

pub fn verify_atomic_scatter(ir: &Ir, op: LocalAtomicScatterRmwOp) -> Result<()> {
    check_mutable(ir, op.dst(ir))?;
    check_picked(ir, op.dst(ir), op.indices(ir), op.axis(ir), op.values(ir))
}

pub fn verify_index(ir: &Ir, op: MemdescIndexOp) -> Result<()> {
    check_same_elements(ir, op.src(ir), op.result(ir))?;
    match shape(ir, op.src(ir)) {
        // An element of a row is a row of one.
        [] | [_] => check_shape(ir, op.result(ir), &[1], "the result"),
        [_, rest @ ..] => check_shape(ir, op.result(ir), rest, "the result"),
    }
}

pub fn verify_subslice(ir: &Ir, op: MemdescSubsliceOp) -> Result<()> {
    check_inside(ir, op.src(ir), op.offsets(ir), op.result(ir))
}

pub fn verify_subview(ir: &Ir, op: MemdescSubviewOp) -> Result<()> {
    let rank = shape(ir, op.src(ir)).len();
    ensure!(op.offsets(ir).len() == rank, "a buffer of rank {rank} needs {rank} offsets");
    ensure!(shape(ir, op.result(ir)).len() <= rank, "a view cannot have more axes than its buffer");
    check_same_elements(ir, op.src(ir), op.result(ir))
}

pub fn verify_trans(ir: &Ir, op: MemdescTransOp) -> Result<()> {
    check_transposed(ir, op.src(ir), op.order(ir), op.result(ir))
}

pub fn verify_view(ir: &Ir, op: Op) -> Result<()> {
    let mut types = op.operand_types(ir).chain(op.result_types(ir)).filter_map(|ty| MemDescType::cast(ir, ty));
    let Some((buffer, view)) = types.next().zip(types.next()) else { return Ok(()) };
    ensure!(buffer.space(ir) == view.space(ir), "a view must be in the memory of its buffer");
    ensure!(buffer.is_mutable(ir) || !view.is_mutable(ir), "a view of a buffer that is not mutable cannot be mutable");
    Ok(())
}

pub fn verify_reshape(ir: &Ir, op: MemdescReshapeOp) -> Result<()> {
    let from = shape(ir, op.src(ir));
    let to = shape(ir, op.result(ir));
    ensure!(count(from)? == count(to)?, "{from:?} and {to:?} must have as many elements");
    check_same_elements(ir, op.src(ir), op.result(ir))
}
