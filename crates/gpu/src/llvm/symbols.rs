//! The hooks of functions and globals.

use smalti_ir::def::Form;
use smalti_ir::function::CustomSignature;
use smalti_ir::text::{Parser, Printer, RegionStyle, Tok};
use smalti_ir::{Attr, Function, Ir, Op, OpState, Result, Type, Verifier, bail, ensure, error};

use super::calls::output;
use super::hooks::string_type;
use super::{
    FuncOp, FunctionType, Linkage, LinkageAttr, MlirGlobalOp, OpKind, PointerType, ThreadLocalMode, VoidType,
    VscaleRangeAttr, types,
};

pub static SIGNATURE: CustomSignature = CustomSignature(|cx, ty| {
    let ty = FunctionType::cast(cx, ty)?;
    Some(cx.function_type(&ty.inputs(cx).iter().collect::<Vec<_>>(), output(cx, ty).as_slice()))
});

/// Reads the keyword of the enum attribute `name`, if the op has such an attribute and one of its keywords is next.
pub fn parse_keyword(parser: &mut Parser<'_>, state: &mut OpState, name: &str) {
    let def = state.name.def();
    let start = parser.offset();
    let Some(slot) = def.slot(name).filter(|_| parser.peek() == Tok::Word) else { return };
    match parser.bare_enum(def.attrs[slot].rule.form) {
        Ok(value) => state.properties[slot] = Some(value),
        Err(_) => parser.seek(start),
    }
}

/// Writes the keyword of the enum attribute `name`, unless that is its default.
pub fn print_keyword(printer: &mut Printer<'_>, op: Op, name: &str) {
    let ir = printer.ir();
    let Some(slot) = op.def(ir).slot(name).map(|slot| &op.def(ir).attrs[slot]) else { return };
    let Some(value) = op.attr(ir, name).filter(|&value| !slot.is_implied(ir, Some(value))) else { return };
    printer.write(" ");
    if matches!(slot.rule.form, Form::Enum(_)) { printer.form(slot.rule.form, value) } else { printer.bare_enum(value) }
}

/// Writes the discardable attributes and then the chosen inherent ones, which is MLIR's order for a few ops.
pub fn print_attrs(printer: &mut Printer<'_>, op: Op, opening: &str, chosen: impl Fn(&str) -> bool) {
    let ir = printer.ir();
    let mut inherent: Vec<_> =
        op.inherent_attrs(ir).filter(|entry| chosen(entry.0)).map(|(name, value)| (name.as_bytes(), value)).collect();
    inherent.sort_by_key(|entry| entry.0);
    let others = op.discardable_attrs(ir).entries(ir);
    if inherent.len() + others.len() > 0 {
        printer.write(opening);
        let entries = others.iter().map(|entry| (entry.name.bytes(ir), entry.value)).chain(inherent);
        printer.list(entries, |printer, (name, value)| printer.dict_entry(name, value));
        printer.write("}");
    }
}

fn parse_comdat(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
    if parser.eat_keyword("comdat") {
        parser.expect(Tok::LParen)?;
        state.set_attr(parser.cx(), "comdat", parser.attr()?);
        parser.expect(Tok::RParen)?;
    }
    Ok(())
}

/// Writes `opening`, the attribute `name` and a parenthesis, if the op has that attribute.
fn print_enclosed(printer: &mut Printer<'_>, op: Op, opening: &str, name: &str) {
    if let Some(value) = op.attr(printer.ir(), name) {
        printer.write(opening);
        printer.attr(value);
        printer.write(")");
    }
}

const FUNC_KEYWORDS: [&str; 4] = ["linkage", "visibility_", "unnamed_addr", "CConv"];

pub fn parse_func(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
    let cx = parser.cx();
    FUNC_KEYWORDS.into_iter().for_each(|name| parse_keyword(parser, state, name));
    state.set_attr(cx, "sym_name", parser.symbol_name()?);
    let signature = parser.signature(true)?;
    let result = match signature.outputs[..] {
        [] => VoidType::new_unchecked(cx).into(),
        [(result, _)] => result,
        _ => bail!("can have at most one result"),
    };
    let inputs: Vec<Type> = signature.inputs.iter().map(|input| input.0).collect();
    if let Some(foreign) = inputs.iter().chain([&result]).find(|&&ty| !types::is_compatible(cx, ty)) {
        bail!("LLVM has no type {}", foreign.display(cx));
    }
    state.set_attr(
        cx,
        "function_type",
        cx.type_attr(FunctionType::new(cx, result, &inputs, signature.is_variadic)?.into()),
    );
    signature.store_attrs(cx, state);
    if parser.eat_keyword("vscale_range") {
        let bounds: Vec<Attr> =
            parser.collect(smalti_ir::text::Delimiter::Paren, |parser| parser.attr_of_type(Some(Type::I32)))?;
        let [min, max] = bounds[..] else { bail!("'vscale_range' takes two numbers") };
        state.set_attr(cx, "vscale_range", VscaleRangeAttr::new(cx, min, max)?);
    }
    parse_comdat(parser, state)?;
    parser.attr_dict_with_keyword(state)?;
    // MLIR drops features that are given as LLVM's own string.
    state.attributes.retain(|entry| entry.name.as_str(cx) != "target_features" || entry.value.as_name(cx).is_none());
    parser.function_body(state, &signature.arguments)
}

/// The parser makes both bounds an `i32`.
pub fn has_odd_vscale_range(ir: &Ir, op: FuncOp) -> bool {
    let bounds = op.vscale_range(ir).map(|range| [range.min_range(ir), range.max_range(ir)]);
    bounds.into_iter().flatten().any(|bound| bound.ty(ir) != Some(Type::I32))
}

pub fn print_func(printer: &mut Printer<'_>, op: FuncOp) {
    let ir = printer.ir();
    let (Some(function), Some(ty)) = (Function::of(ir, op), FunctionType::cast(ir, op.function_type(ir))) else {
        return;
    };
    FUNC_KEYWORDS.into_iter().for_each(|name| print_keyword(printer, *op, name));
    printer.write(" ");
    printer.symbol_name(op.sym_name(ir));
    printer.signature(function, function.inputs(ir), ty.is_variadic(ir), function.outputs(ir));
    if let Some(range) = op.vscale_range(ir) {
        printer.write(" vscale_range(");
        printer.list([range.min_range(ir), range.max_range(ir)], Printer::attr_without_type);
        printer.write(")");
    }
    print_enclosed(printer, *op, " comdat(", "comdat");
    let shown = ["sym_name", "function_type", "arg_attrs", "res_attrs", "vscale_range", "comdat"];
    print_attrs(printer, *op, " attributes {", |name| !shown.contains(&name) && !FUNC_KEYWORDS.contains(&name));
    printer.function_body(function);
}

pub fn verify_func(ir: &Ir, op: FuncOp) -> Result<()> {
    let linkage = op.linkage(ir);
    let is_external = matches!(linkage, Linkage::External | Linkage::ExternWeak);
    ensure!(linkage != Linkage::Common, "a function cannot have 'common' linkage");
    ensure!(is_external || !op.body(ir).is_empty(ir), "a declaration must have 'external' or 'extern_weak' linkage");
    ensure!(!op.no_inline(ir) || !op.always_inline(ir), "cannot have both 'no_inline' and 'always_inline'");
    ensure!(op.no_inline(ir) || !op.optimize_none(ir), "'optimize_none' needs 'no_inline'");
    Ok(())
}

/// The attribute that holds the type of a global or an alias.
fn type_name(def: &smalti_ir::def::OpDef) -> &'static str {
    if def.slot("alias_type").is_some() { "alias_type" } else { "global_type" }
}

/// Reads a global or an alias.
pub fn parse_global(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
    let cx = parser.cx();
    let type_name = type_name(state.name.def());
    state.set_attr(cx, "linkage", LinkageAttr::new_unchecked(cx, Linkage::External));
    for name in ["linkage", "visibility_"] {
        parse_keyword(parser, state, name);
    }
    if parser.eat_keyword("thread_local") {
        state.set_attr(cx, "tls_mode", cx.i64_attr(ThreadLocalMode::Generaldynamic.value()));
        if parser.eat(Tok::LParen) {
            parse_keyword(parser, state, "tls_mode");
            parser.expect(Tok::RParen)?;
        }
    }
    parse_keyword(parser, state, "unnamed_addr");
    let is_global = type_name == "global_type";
    if is_global && parser.eat_keyword("constant") {
        state.set_attr(cx, "constant", Attr::UNIT);
    }
    state.set_attr(cx, "sym_name", parser.symbol_name()?);
    let mut value = None;
    if is_global {
        parser.expect(Tok::LParen)?;
        value = parser.optional_attr()?;
        if let Some(value) = value {
            state.set_attr(cx, "value", value);
        }
        parser.expect(Tok::RParen)?;
        parse_comdat(parser, state)?;
    }
    parser.attr_dict(state)?;
    let ty = if parser.eat(Tok::Colon) { Some(parser.ty()?) } else { value.and_then(|value| string_type(cx, value)) };
    state.set_attr(cx, type_name, cx.type_attr(ty.ok_or_else(|| error!("only a string can do without a type"))?));
    if parser.peek() == Tok::LBrace {
        state.regions.push(parser.region(&[])?);
    }
    Ok(())
}

pub fn print_global(printer: &mut Printer<'_>, op: Op) {
    let ir = printer.ir();
    let type_name = type_name(op.def(ir));
    let global = op.cast::<MlirGlobalOp>(ir);
    for name in ["linkage", "visibility_"] {
        print_keyword(printer, op, name);
    }
    match op.attr(ir, "tls_mode").and_then(|mode| ThreadLocalMode::from_value(mode.as_int(ir)?)) {
        None | Some(ThreadLocalMode::Default) => {}
        Some(ThreadLocalMode::Generaldynamic) => printer.write(" thread_local"),
        Some(mode) => write!(printer, " thread_local({})", mode.keyword()),
    }
    print_keyword(printer, op, "unnamed_addr");
    printer.write(if global.is_some_and(|global| global.constant(ir)) { " constant " } else { " " });
    smalti_ir::symbols::name(ir, op).into_iter().for_each(|name| printer.symbol_name(name));
    let value = global.and_then(|global| global.value(ir));
    if global.is_some() {
        printer.write("(");
        printer.list(value, Printer::attr);
        printer.write(")");
        print_enclosed(printer, op, " comdat(", "comdat");
    }
    printer.attr_dict(
        op,
        &["sym_name", type_name, "linkage", "visibility_", "tls_mode", "unnamed_addr", "constant", "value", "comdat"],
    );
    if value.is_some_and(|value| value.as_name(ir).is_some()) {
        return;
    }
    printer.write(" : ");
    printer.list(op.attr(ir, type_name), Printer::attr);
    for &region in op.regions(ir).iter().filter(|region| !region.is_empty(ir)) {
        printer.write(" ");
        printer.region(region, RegionStyle::WITH_ARGUMENTS);
    }
}

pub fn verify_global(ir: &Ir, op: MlirGlobalOp) -> Result<()> {
    let ty = op.global_type(ir);
    let value = op.value(ir);
    ensure!(
        types::is_compatible(ir, ty) && types::is_field(ir, ty),
        "a global cannot be of the type {}",
        ty.display(ir)
    );
    let is_at_top = op.parent_op(ir).is_none_or(|parent| parent.has(ir, smalti_ir::Traits::SYMBOL_TABLE));
    ensure!(is_at_top, "must be directly in a module");
    if let Some(bytes) = value.and_then(|value| string_type(ir, value)) {
        ensure!(bytes == ty, "this string is of the type {}", bytes.display(ir));
    }
    ensure!(
        op.alignment(ir).is_none_or(|alignment| alignment.count_ones() == 1),
        "the alignment must be a power of two"
    );
    if let Some(end) = op.initializer(ir).ops(ir).next_back() {
        ensure!(value.is_none(), "cannot have both a value and a region");
        ensure!(end.operand_types(ir).eq([ty]), "its region must return {}", ty.display(ir));
    }
    Ok(())
}

pub fn verify_address(verifier: &Verifier<'_>, op: Op) -> Result<()> {
    let ir = verifier.ir();
    let Some(name) = op.properties(ir)[0].and_then(|name| name.as_flat_symbol(ir)) else { return Ok(()) };
    let is_addressable = |symbol: &Op| {
        matches!(
            OpKind::of(ir, *symbol),
            Some(OpKind::Func | OpKind::MlirGlobal | OpKind::MlirAlias | OpKind::MlirIfunc)
        )
    };
    let Some(symbol) = verifier.lookup(op, name).filter(is_addressable) else {
        bail!("there is no LLVM function or global @{}", name.as_str(ir))
    };
    let space = PointerType::cast(ir, op.results(ir)[0].ty(ir)).map(|pointer| pointer.address_space(ir));
    let wanted = symbol.attr(ir, "addr_space").and_then(|space| space.as_int(ir));
    ensure!(wanted.is_none() || wanted == space, "the pointer must be in the global's address space");
    Ok(())
}

pub fn verify_structors(ir: &Ir, op: Op) -> Result<()> {
    let mut lengths = op.properties(ir).iter().filter_map(|list| Some(list.as_ref()?.as_array(ir)?.len()));
    let first = lengths.next();
    ensure!(lengths.all(|length| Some(length) == first), "each function needs one priority and one entry of data");
    Ok(())
}
