//! The short forms of operand lists and signatures. Each signature may also be written as a function type.

use smalti_ir::text::{ParseArgs, Parser, PrintArgs, Printer, Tok};
use smalti_ir::{Context, Ir, Op, Result, Type, Types};

/// Reads a function type of `count` inputs and one result, or a type from which `expand` derives the inputs and result.
fn parse_signature(
    p: &mut Parser<'_>,
    count: usize,
    expand: impl FnOnce(&mut Parser<'_>, Type) -> Result<(Types, Type)>,
) -> Result<(Types, Type)> {
    let start = p.offset();
    let ty = p.ty()?;
    match ty.as_function(p.cx()) {
        None => expand(p, ty).map_err(|error| error.at(p.position(start))),
        Some((inputs, &[result])) if inputs.len() == count => Ok((inputs.into(), result)),
        Some(_) => Err(p.error_at(start, format!("expected the types of {count} operands and one result"))),
    }
}

/// Like [`parse_signature`], where each argument of the directive is one type and the last is the result's.
fn parse_each_type(
    p: &mut Parser<'_>,
    args: &mut ParseArgs<'_>,
    expand: impl FnOnce(&mut Parser<'_>, Type) -> Result<(Types, Type)>,
) -> Result<()> {
    let (inputs, result) = parse_signature(p, args.count() - 1, expand)?;
    for (index, ty) in inputs.into_iter().chain([result]).enumerate() {
        args.push_type(index, ty);
    }
    Ok(())
}

fn print_in_full(p: &mut Printer<'_>, op: Op) {
    p.function_type(op.operand_types(p.ir()), op.result_types(p.ir()));
}

/// The type of the one result, if each operand after the first `skipped` has the type that `derive` gives for it.
fn short_form(ir: &Ir, op: Op, skipped: usize, derive: impl FnOnce(Type) -> Option<Type>) -> Option<Type> {
    let result = op.result_types(ir).next()?;
    let expected = derive(result)?;
    op.operand_types(ir).skip(skipped).all(|ty| ty == expected).then_some(result)
}

/// One type for all operands and the result.
pub(crate) fn parse_same_type(p: &mut Parser<'_>, args: &mut ParseArgs<'_>) -> Result<()> {
    let count = args.count() - 1;
    parse_each_type(p, args, |_, ty| Ok((Types::from_elem(ty, count), ty)))
}

pub(crate) fn print_same_type(p: &mut Printer<'_>, args: &PrintArgs<'_>) {
    match short_form(p.ir(), args.op, 0, Some) {
        Some(ty) => p.ty(ty),
        None => print_in_full(p, args.op),
    }
}

/// The same for any number of operands.
pub(crate) fn parse_joined_type(p: &mut Parser<'_>, args: &mut ParseArgs<'_>) -> Result<()> {
    let count = args.operands(0).len();
    let (inputs, result) = parse_signature(p, count, |_, ty| Ok((Types::from_elem(ty, count), ty)))?;
    for ty in inputs {
        args.push_type(1, ty);
    }
    args.push_type(2, result);
    Ok(())
}

pub(crate) use print_same_type as print_joined_type;

fn parts_type(cx: &Context, ty: Type) -> Option<Type> {
    ty.element(cx).as_complex(cx).filter(|_| ty.is_tensor(cx)).map(|part| ty.with_element(cx, part))
}

/// The complex type alone.
pub(crate) fn parse_complex_type(p: &mut Parser<'_>, args: &mut ParseArgs<'_>) -> Result<()> {
    parse_each_type(p, args, |p, ty| match parts_type(p.cx(), ty) {
        Some(parts) => Ok((Types::from_elem(parts, 2), ty)),
        None => smalti_ir::bail!("expected a tensor of complex numbers"),
    })
}

pub(crate) fn print_complex_type(p: &mut Printer<'_>, args: &PrintArgs<'_>) {
    match short_form(p.ir(), args.op, 0, |ty| parts_type(p.cx(), ty)) {
        Some(ty) => p.ty(ty),
        None => print_in_full(p, args.op),
    }
}

/// The type of the predicate, and one for the rest.
pub(crate) fn parse_select_type(p: &mut Parser<'_>, args: &mut ParseArgs<'_>) -> Result<()> {
    parse_each_type(p, args, |p, predicate| {
        p.expect(Tok::Comma)?;
        p.ty().map(|ty| (Types::from_slice(&[predicate, ty, ty]), ty))
    })
}

pub(crate) fn print_select_type(p: &mut Printer<'_>, args: &PrintArgs<'_>) {
    match short_form(p.ir(), args.op, 1, Some) {
        Some(ty) => p.types(args.types(0).chain([ty])),
        None => print_in_full(p, args.op),
    }
}

/// The tuple type alone.
pub(crate) fn parse_tuple_type(p: &mut Parser<'_>, args: &mut ParseArgs<'_>) -> Result<()> {
    let start = p.offset();
    let tuple = p.ty()?;
    let members = tuple.as_tuple(p.cx()).ok_or_else(|| p.error_at(start, "expected a tuple type"))?;
    for &member in members.iter() {
        args.push_type(0, member);
    }
    args.push_type(1, tuple);
    Ok(())
}

pub(crate) fn print_tuple_type(p: &mut Printer<'_>, args: &PrintArgs<'_>) {
    p.types(args.types(1));
}

/// One type for each operand and its result.
pub(crate) fn parse_paired_types(p: &mut Parser<'_>, args: &mut ParseArgs<'_>) -> Result<()> {
    for ty in p.types()? {
        args.push_type(0, ty);
        args.push_type(1, ty);
    }
    Ok(())
}

pub(crate) fn print_paired_types(p: &mut Printer<'_>, args: &PrintArgs<'_>) {
    p.types(args.types(0));
}

/// `%a, %b,`: a list that a keyword follows.
pub(crate) fn parse_leading_operands(p: &mut Parser<'_>, args: &mut ParseArgs<'_>) -> Result<()> {
    if p.eat(Tok::Comma) {
        return Ok(());
    }
    while p.peek() == Tok::Value {
        args.push_operand(0, p.operand()?);
        p.expect(Tok::Comma)?;
    }
    Ok(())
}

pub(crate) fn print_leading_operands(p: &mut Printer<'_>, args: &PrintArgs<'_>) {
    p.values(args.operands(0));
    p.write(",");
}
