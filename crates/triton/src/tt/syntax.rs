//! The parts of the syntax that differ between versions of Triton.

use smalti_ir::def::Group;
use smalti_ir::text::{ParseArgs, Parser, PrintArgs, Printer, Tok};
use smalti_ir::{Attr, Ir, Op, Result, Type};

use super::{AddressSpace, CacheModifier, CachePolicyAttr, EvictionPolicy};

pub const CACHE_POLICY: &str = "cachePolicy";

/// `, "constant"`, which was `, 4`.
pub fn parse_space(parser: &mut Parser<'_>, params: &mut [Option<Attr>]) -> Result<()> {
    if !parser.eat(Tok::Comma) {
        return Ok(());
    }
    let start = parser.offset();
    let number = match parser.optional_integer()? {
        Some(number) => number,
        None => parser.enum_value(AddressSpace::def())?,
    };
    if AddressSpace::from_value(number).is_none() {
        return Err(parser.error_at(start, format!("a pointer cannot be in the address space {number}")));
    }
    params[0] = Some(parser.wrapping_int(Type::I32, number));
    Ok(())
}

pub fn print_space(printer: &mut Printer<'_>, params: &[Option<Attr>]) {
    let space = params[0].and_then(|space| AddressSpace::from_value(space.as_int(printer)?));
    if let Some(space) = space.filter(|&space| space != AddressSpace::Global) {
        write!(printer, ", \"{space}\"");
    }
}

/// Reads `4x8xf16` into the first two parameters.
pub fn parse_shaped(parser: &mut Parser<'_>, params: &mut [Option<Attr>]) -> Result<()> {
    let shape = parser.dimensions(false, true)?;
    let element = parser.ty()?;
    params[0] = Some(parser.int_array(Type::I64, &shape));
    params[1] = Some(parser.type_attr(element));
    Ok(())
}

/// Writes the first two parameters as `4x8xf16`.
pub fn print_shaped(printer: &mut Printer<'_>, params: &[Option<Attr>]) {
    let cx = printer.cx();
    for size in params[0].and_then(|shape| shape.as_int_array(cx, Type::I64)).unwrap_or_default() {
        write!(printer, "{size}x");
    }
    if let Some(element) = params[1].and_then(|element| element.as_type(cx)) {
        printer.ty(element);
    }
}

/// `4x8xf16, #shared`, which was a tensor type.
pub fn parse_block(parser: &mut Parser<'_>, params: &mut [Option<Attr>]) -> Result<()> {
    let cx = parser.cx();
    parse_shaped(parser, params)?;
    let tensor = params[1].and_then(|element| element.as_type(cx)).filter(|element| element.is_tensor(cx));
    if let Some(tensor) = tensor
        && params[0] == Some(cx.int_array(Type::I64, &[]))
    {
        if !tensor.has_static_shape(cx) {
            return Err(parser.error("each size of a block must be known"));
        }
        params[0] = tensor.shape(cx).map(|shape| cx.int_array(Type::I64, shape));
        params[1] = Some(cx.type_attr(tensor.element(cx)));
        params[2] = tensor.encoding(cx);
    } else if parser.eat(Tok::Comma) {
        params[2] = Some(parser.attr()?);
    }
    Ok(())
}

pub fn print_block(printer: &mut Printer<'_>, params: &[Option<Attr>]) {
    print_shaped(printer, params);
    if let Some(layout) = params[2] {
        printer.write(", ");
        printer.attr(layout);
    }
}

/// Reads `cacheModifier = cg evictionPolicy = evict_last`, the clauses that the attribute `cachePolicy` replaced.
pub fn parse_cache_clauses(parser: &mut Parser<'_>, args: &mut ParseArgs<'_>) -> Result<()> {
    let mut modifier = None;
    let mut eviction = None;
    loop {
        if modifier.is_none() && parser.eat_keyword("cacheModifier") {
            parser.expect(Tok::Equal)?;
            modifier = CacheModifier::from_value(parser.enum_value(CacheModifier::def())?);
        } else if eviction.is_none() && parser.eat_keyword("evictionPolicy") {
            parser.expect(Tok::Equal)?;
            eviction = EvictionPolicy::from_value(parser.enum_value(EvictionPolicy::def())?);
        } else {
            break;
        }
    }
    let policy = (modifier.unwrap_or(CacheModifier::None), eviction.unwrap_or(EvictionPolicy::Normal));
    if policy != (CacheModifier::None, EvictionPolicy::Normal) {
        args.state.set_attr(parser, CACHE_POLICY, CachePolicyAttr::new(parser, policy.0, policy.1)?);
    }
    Ok(())
}

pub fn print_cache_clauses(_: &mut Printer<'_>, _: &PrintArgs<'_>) {}

/// The text of a load tells `mask` from `other`, its last two groups of operands, only by their order.
pub fn has_other_without_mask(ir: &Ir, load: Op) -> bool {
    let last = load.def(ir).operands.len() as u8 - 1;
    load.group(ir, Group::Operand(last - 1)).is_empty() && !load.group(ir, Group::Operand(last)).is_empty()
}
