//! The hooks of constants, arithmetic and aggregates.

use smallvec::smallvec;
use smalti_ir::def::EnumDef;
use smalti_ir::interfaces::{Inlinable, UnknownOps};
use smalti_ir::text::{ParseArgs, Parser, PrintArgs, Printer};
use smalti_ir::{Attr, AttrKind, Context, Ir, Op, Result, Type, TypeKind, Types, bail, ensure, error};

use super::types::{self, part_type};
use super::{
    ArrayType, ExtractvalueOp, FloatPredicate, InsertvalueOp, IntPredicate, MlirConstantOp, OpKind, PointerType,
    ShufflevectorOp, StructType, TargetType,
};

pub static UNKNOWN_OPS: UnknownOps = UnknownOps;

/// A walk over variadic arguments, and the tag of a block, belong to their function.
pub static INLINABLE: Inlinable =
    Inlinable(|ir, op| !matches!(OpKind::of(ir, op), Some(OpKind::IntrVastart | OpKind::Blocktag)));

pub fn infer_token(ir: &Ir, _: Op) -> Result<Types> {
    Ok(smallvec![ir.intern_type(TypeKind::Token)])
}

pub fn infer_pointer(ir: &Ir, _: Op) -> Result<Types> {
    Ok(smallvec![types::pointer(ir, 0)])
}

/// The innermost type of nested arrays and vectors, and how many of it they hold.
fn flattened(cx: &Context, mut ty: Type) -> (Type, i64) {
    let mut count = 1i64;
    while let Some(array) = ArrayType::cast(cx, ty) {
        (ty, count) = (array.element(cx), count.saturating_mul(array.count(cx)));
    }
    (ty.element(cx), ty.shape(cx).unwrap_or_default().iter().fold(count, |count, &size| count.saturating_mul(size)))
}

/// The type of a string's bytes.
pub fn string_type(cx: &Context, value: Attr) -> Option<Type> {
    Some(ArrayType::new_unchecked(cx, value.as_name(cx)?.bytes(cx).len() as i64, Type::I8).into())
}

/// Whether numbers of the type `written` can fill the type `ty`. A float that LLVM lacks fills an integer.
fn holds_number(cx: &Context, ty: Type, written: Type) -> bool {
    let is_integer = ty.as_integer(cx).is_some();
    match written.as_float(cx) {
        Some(format) => ty == written || is_integer && ty.bit_width(cx) == Some(format.width()),
        None => ty == written,
    }
}

fn holds(cx: &Context, ty: Type, value: Attr) -> bool {
    if let Some(bytes) = string_type(cx, value) {
        return ty == bytes;
    }
    match (value.kind(cx), value.ty(cx)) {
        (AttrKind::Array(items), _) => {
            let holds_item = |(index, &item): (usize, &Attr)| {
                part_type(cx, ty, index as i64)
                    .is_some_and(|part| item.ty(cx).is_none() || holds_number(cx, part, item.ty(cx).unwrap_or(part)))
            };
            let is_aggregate = StructType::cast(cx, ty).is_some() || ArrayType::cast(cx, ty).is_some();
            is_aggregate && items.iter().enumerate().all(holds_item) && part_type(cx, ty, items.len() as i64).is_none()
        }
        (_, Some(written)) if value.is_elements(cx) => {
            let (element, count) = flattened(cx, ty);
            element != ty && written.element_count(cx) == Some(count) && holds_number(cx, element, written.element(cx))
        }
        (_, written) => written.is_some_and(|written| holds_number(cx, ty, written)),
    }
}

pub fn verify_constant(ir: &Ir, op: MlirConstantOp) -> Result<()> {
    let value = op.value(ir);
    let ty = op.res(ir).ty(ir);
    ensure!(TargetType::cast(ir, ty).is_none(), "a target's type has no constants but llvm.mlir.zero");
    ensure!(holds(ir, ty, value), "{} cannot be a value of {}", value.brief(ir), ty.display(ir));
    Ok(())
}

fn parse_predicate(parser: &mut Parser<'_>, def: &'static EnumDef, attrs: &mut [Option<Attr>]) -> Result<()> {
    attrs[0] = Some(parser.cx().i64_attr(parser.enum_value(def)?));
    Ok(())
}

fn print_predicate(printer: &mut Printer<'_>, def: &EnumDef, attrs: &[Option<Attr>]) {
    let value = attrs[0].and_then(|attr| attr.as_int(printer.cx())).unwrap_or_default();
    printer.string(&*def.text(value));
}

pub fn parse_int_predicate(parser: &mut Parser<'_>, attrs: &mut [Option<Attr>]) -> Result<()> {
    parse_predicate(parser, IntPredicate::def(), attrs)
}

pub fn print_int_predicate(printer: &mut Printer<'_>, attrs: &[Option<Attr>]) {
    print_predicate(printer, IntPredicate::def(), attrs);
}

pub fn parse_float_predicate(parser: &mut Parser<'_>, attrs: &mut [Option<Attr>]) -> Result<()> {
    parse_predicate(parser, FloatPredicate::def(), attrs)
}

pub fn print_float_predicate(printer: &mut Printer<'_>, attrs: &[Option<Attr>]) {
    print_predicate(printer, FloatPredicate::def(), attrs);
}

fn cast_types(ir: &Ir, op: Op) -> (Type, Type) {
    (op.operands(ir)[0].ty(ir), op.results(ir)[0].ty(ir))
}

pub fn verify_extension(ir: &Ir, op: Op) -> Result<()> {
    let (from, to) = cast_types(ir, op);
    ensure!(from.shape(ir) == to.shape(ir), "the operand and the result must have the same shape");
    let is_wider = to.element(ir).bit_width(ir) > from.element(ir).bit_width(ir);
    ensure!(is_wider, "{} must be wider than {}", to.display(ir), from.display(ir));
    Ok(())
}

pub fn verify_bitcast(ir: &Ir, op: Op) -> Result<()> {
    let (from, to) = cast_types(ir, op);
    let is_bytes = |ty: Type| super::ByteType::cast(ir, ty.element(ir)).is_some();
    match [from, to].map(|ty| PointerType::cast(ir, ty.element(ir))) {
        [Some(a), Some(b)] => {
            ensure!(from.is_shaped(ir) == to.is_shaped(ir), "cannot cast between a pointer and a vector of them");
            ensure!(a == b, "cannot change the address space: that takes llvm.addrspacecast");
        }
        [None, None] => {}
        _ => ensure!(is_bytes(from) || is_bytes(to), "can cast a pointer only to or from another pointer"),
    }
    Ok(())
}

pub fn infer_shuffle(ir: &Ir, op: ShufflevectorOp) -> Result<Types> {
    let TypeKind::Vector { scalable, element, .. } = op.v1(ir).ty(ir).kind(ir) else { bail!("needs vectors") };
    let mask = op.mask(ir);
    ensure!(
        !scalable.contains(&true) || mask.iter().all(|&index| index == 0),
        "can pick only element 0 of a scalable vector"
    );
    Ok(smallvec![ir.checked_type(TypeKind::Vector { shape: &[mask.len() as i64], scalable, element })?])
}

fn type_at(cx: &Context, container: Type, path: &[i64]) -> Result<Type> {
    path.iter().try_fold(container, |ty, &index| {
        part_type(cx, ty, index).ok_or_else(|| error!("{} has no part at index {index}", ty.display(cx)))
    })
}

pub fn infer_part(ir: &Ir, op: ExtractvalueOp) -> Result<Types> {
    Ok(smallvec![type_at(ir, op.container(ir).ty(ir), op.position(ir))?])
}

/// Reads nothing: the type of the part follows from the container's.
pub fn parse_part_type(parser: &mut Parser<'_>, args: &mut ParseArgs<'_>) -> Result<()> {
    let path = args.attr(2).and_then(|path| path.as_int_array(parser, Type::I64)).unwrap_or_default();
    for container in args.types(1) {
        args.push_type(0, type_at(parser, container, path)?);
    }
    Ok(())
}

pub fn print_part_type(_: &mut Printer<'_>, _: &PrintArgs<'_>) {}

pub fn verify_insert(ir: &Ir, op: InsertvalueOp) -> Result<()> {
    let part = type_at(ir, op.container(ir).ty(ir), op.position(ir))?;
    let value = op.value(ir).ty(ir);
    ensure!(part == value, "cannot put {} where {} belongs", value.display(ir), part.display(ir));
    Ok(())
}
