//! The rocdl dialect: the instructions of AMD's GPUs that Triton uses.

use smalti_ir::interfaces::{Inlinable, UnknownOps};
use smalti_ir::text::{Parser, Printer};
use smalti_ir::{Attr, Context, Result, Type, error};

use crate::llvm::{AccessGroupAttr, AliasScopeAttr, ConstantRangeAttr, PointerType, StructType, TbaaTagAttr};

include!(concat!(env!("OUT_DIR"), "/rocdl.rs"));

static UNKNOWN_OPS: UnknownOps = UnknownOps;
static INLINABLE: Inlinable = Inlinable::ALWAYS;

/// `valu|salu`, which was the number of those bits.
fn parse_mask(parser: &mut Parser<'_>, attrs: &mut [Option<Attr>]) -> Result<()> {
    let bits = parser.optional_integer()?.map_or_else(|| parser.enum_value(SchedMask::def()), Ok)?;
    let mask = SchedMask::from_value(bits).ok_or_else(|| error!("{bits} is no mask of kinds of instructions"))?;
    attrs[0] = Some(SchedMaskAttr::new(parser, mask)?.into());
    Ok(())
}

fn print_mask(printer: &mut Printer<'_>, attrs: &[Option<Attr>]) {
    if let Some(mask) = attrs[0] {
        printer.bare_enum(mask);
    }
}

fn pair_of_f16(cx: &Context, _: Type) -> Result<Type> {
    Ok(cx.vector(&[2], Type::F16))
}

fn pair_of_bf16(cx: &Context, _: Type) -> Result<Type> {
    Ok(cx.vector(&[2], Type::BF16))
}
