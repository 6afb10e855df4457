//! What the definitions of the amdg dialect cannot say as data.

use smalti_ir::text::{Delimiter, ParseArgs, Parser, PrintArgs, Printer, Tok};
use smalti_ir::{Context, Ir, Op, Result, Type, Types, Value, ensure};

use super::{
    BufferLoadToLocalOp, BufferStoreOp, ConcatOp, ExtractSliceOp, InThreadTransposeOp, ScaledDowncastFp4Op,
    ScaledUpcastFp4Op, UpdateTensorDescriptorOp,
};
use crate::tt::{self, PointerType, TensorDescType};
use crate::ttg::AsyncTokenType;
use crate::ttg::buffers::check_mutable;
use crate::ttg::threads::check_stays_in_thread;
use crate::types::{check_inside, check_nibbles, count, element_of, shape};

/// `!tt.ptr<f32> -> tensor<4xf32>`, which was the tensor's type alone.
pub fn parse_access(parser: &mut Parser<'_>, args: &mut ParseArgs<'_>) -> Result<()> {
    let first = parser.ty()?;
    let (pointer, tensor) = if parser.eat(Tok::Arrow) {
        (first, parser.ty()?)
    } else {
        (tt::pointer_to(parser, first.element(parser))?, first)
    };
    args.push_type(0, pointer);
    args.push_type(1, tensor);
    Ok(())
}

pub fn print_access(printer: &mut Printer<'_>, args: &PrintArgs<'_>) {
    printer.join(" -> ", args.types(0).chain(args.types(1)), Printer::ty);
}

/// `!tt.ptr<f32>`, which was `<f32>`.
pub fn parse_pointer(parser: &mut Parser<'_>, args: &mut ParseArgs<'_>) -> Result<()> {
    parser.stripped_type(PointerType::def()).map(|ty| args.push_type(0, ty))
}

pub fn print_pointer(printer: &mut Printer<'_>, args: &PrintArgs<'_>) {
    printer.types(args.types(0));
}

pub fn token_type(cx: &Context, _: Type) -> Result<Type> {
    Ok(AsyncTokenType::def().default_type(cx))
}

pub fn token(ir: &Ir, _: Op) -> Result<Types> {
    Ok(Types::from_slice(&[AsyncTokenType::def().default_type(ir)]))
}

/// `%a, %b`, which are tokens, or nothing.
pub fn parse_tokens(parser: &mut Parser<'_>, args: &mut ParseArgs<'_>) -> Result<()> {
    for token in parser.operands(Delimiter::None)? {
        args.push_operand(0, token);
        args.push_type(1, AsyncTokenType::def().default_type(parser));
    }
    Ok(())
}

pub fn print_tokens(printer: &mut Printer<'_>, args: &PrintArgs<'_>) {
    if !args.operands(0).is_empty() {
        printer.write(" ");
        printer.values(args.operands(0));
    }
}

pub use parse_tokens as parse_spaced_tokens;

pub fn print_spaced_tokens(printer: &mut Printer<'_>, args: &PrintArgs<'_>) {
    printer.values(args.operands(0));
}

pub fn verify_in_thread_transpose(ir: &Ir, op: InThreadTransposeOp) -> Result<()> {
    check_stays_in_thread(ir, op.src(ir), op.result(ir), |from| from.thread())
}

pub fn verify_update(ir: &Ir, op: UpdateTensorDescriptorOp) -> Result<()> {
    let rank = TensorDescType::cast(ir, op.desc(ir).ty(ir)).map_or(0, |descriptor| descriptor.shape(ir).len());
    let offsets = op.add_offsets(ir).len();
    let bounds = op.set_bounds(ir).len();
    ensure!(
        [offsets, bounds].iter().all(|count| [0, rank].contains(count)),
        "needs {rank} offsets or none, and bounds alike"
    );
    ensure!(offsets + bounds > 0 || op.pred(ir).is_some(), "changes nothing");
    ensure!(!op.clamp_bounds(ir) || (offsets > 0 && bounds == 0), "'clamp_bounds' needs offsets and no bounds");
    Ok(())
}

fn check_pointee(ir: &Ir, pointer: Value, data: Value) -> Result<()> {
    let element = element_of(ir, data);
    ensure!(tt::pointee(ir, pointer.ty(ir)) == Some(element), "the pointer must point to {}", element.brief(ir));
    Ok(())
}

pub fn verify_buffer_read(ir: &Ir, op: Op) -> Result<()> {
    check_pointee(ir, op.operands(ir)[0], op.results(ir)[0])
}

pub fn verify_buffer_store(ir: &Ir, op: BufferStoreOp) -> Result<()> {
    check_pointee(ir, op.ptr(ir), op.value(ir))
}

pub fn verify_load_to_local(ir: &Ir, op: BufferLoadToLocalOp) -> Result<()> {
    check_mutable(ir, op.dest(ir))?;
    check_pointee(ir, op.ptr(ir), op.dest(ir))
}

pub fn verify_extract_slice(ir: &Ir, op: ExtractSliceOp) -> Result<()> {
    check_inside(ir, op.source(ir), op.static_offsets(ir), op.result(ir))
}

pub fn verify_concat(ir: &Ir, op: ConcatOp) -> Result<()> {
    ensure!(!op.sources(ir).is_empty(), "needs an operand");
    let tile = shape(ir, op.sources(ir)[0]);
    let whole = shape(ir, op.result(ir));
    let given = op.sources(ir).len();
    let divides =
        tile.len() == whole.len() && tile.iter().zip(whole).all(|(&tile, whole)| whole.checked_rem(tile) == Some(0));
    ensure!(
        divides && count(whole)? / count(tile)? == given as i64,
        "{given} tensors of {tile:?} do not tile {whole:?}"
    );
    Ok(())
}

pub fn verify_upcast_fp4(ir: &Ir, op: ScaledUpcastFp4Op) -> Result<()> {
    check_nibbles(ir, op.input(ir), op.axis(ir), op.output(ir))
}

pub fn verify_downcast_fp4(ir: &Ir, op: ScaledDowncastFp4Op) -> Result<()> {
    check_nibbles(ir, op.output(ir), op.axis(ir), op.input(ir))
}
