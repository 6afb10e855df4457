//! The hooks of calls and returns.

use smalti_ir::def::Group;
use smalti_ir::interfaces::Call;
use smalti_ir::text::{Delimiter, Parser, Printer, Tok};
use smalti_ir::{Attr, Context, Dict, Ir, Op, OpState, Result, Type, Value, Verifier, bail, ensure, error};

use super::control::{check_runs, parse_typed_operands, print_target, print_typed_operands, runs, sizes};
use super::symbols::{parse_keyword, print_keyword};
use super::{
    CallIntrinsicOp, FastMath, FastMathAttr, FuncOp, FunctionType, IntrAssumeOp, InvokeOp, LandingpadOp, OpKind,
    PointerType, ReturnOp, VoidType,
};

pub static CALL: Call = Call { callee: |ir, op| op.attr(ir, "callee"), arguments: 0 };

/// The one result of a function type, unless it is `void`.
pub fn output(cx: &Context, ty: FunctionType) -> Option<Type> {
    Some(ty.result(cx)).filter(|&result| VoidType::cast(cx, result).is_none())
}

/// Reads `["tag"(%a : i32), ...]` if it is next, and returns the operands.
fn parse_bundles(parser: &mut Parser<'_>, state: &mut OpState) -> Result<Vec<Value>> {
    let mut tags = Vec::<Attr>::new();
    let mut sizes = Vec::new();
    let mut values = Vec::new();
    if parser.peek() == Tok::LSquare {
        parser.list(Delimiter::Square, |parser| {
            tags.push(parser.name()?.into());
            let (operands, types) = parse_typed_operands(parser)?;
            sizes.push(operands.len());
            parser.resolve_all(&operands, &types, &mut values)
        })?;
    }
    if !tags.is_empty() {
        state.set_attr(parser, "op_bundle_tags", parser.array(&tags));
    }
    state.set_attr(parser, "op_bundle_sizes", parser.segment_sizes(sizes));
    Ok(values)
}

fn bundle_operands(ir: &Ir, op: Op) -> &[Value] {
    op.group(ir, Group::Operand(op.def(ir).operands.len() as u8 - 1))
}

fn bundle_tags(ir: &Ir, op: Op) -> &[Attr] {
    op.attr(ir, "op_bundle_tags").and_then(|tags| tags.as_array(ir)).unwrap_or_default()
}

fn print_bundles(printer: &mut Printer<'_>, op: Op) {
    let ir = printer.ir();
    if bundle_tags(ir, op).is_empty() {
        return;
    }
    printer.write(" [");
    let bundles = bundle_tags(ir, op).iter().zip(runs(bundle_operands(ir, op), sizes(ir, op, "op_bundle_sizes")));
    printer.list(bundles, |printer, (&tag, values)| {
        printer.attr(tag);
        print_typed_operands(printer, values);
    });
    printer.write("]");
}

pub fn verify_bundles(ir: &Ir, op: Op) -> Result<()> {
    let tags = bundle_tags(ir, op).len();
    let bundles = sizes(ir, op, "op_bundle_sizes").len();
    ensure!(tags == bundles, "has {tags} tags for {bundles} bundles of operands");
    check_runs(ir, op, bundle_operands(ir, op), "op_bundle_sizes")
}

pub fn parse_assume(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
    let condition = parser.operand()?;
    let bundled = parse_bundles(parser, state)?;
    let ty = parser.colon_type()?;
    state.operands.push(parser.resolve(condition, ty)?);
    state.operands.extend(bundled);
    parser.attr_dict(state)
}

pub fn print_assume(printer: &mut Printer<'_>, op: IntrAssumeOp) {
    printer.write(" ");
    printer.value(op.cond(printer.ir()));
    print_bundles(printer, *op);
    printer.write(" : i1");
    printer.attr_dict(*op, &["op_bundle_sizes", "op_bundle_tags"]);
}

/// Reads a call, an invoke or a call of an intrinsic.
pub fn parse_call(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
    let cx = parser.cx();
    let def = state.name.def();
    for name in ["CConv", "TailCallKind"] {
        parse_keyword(parser, state, name);
    }
    let mut operands = Vec::new();
    match parser.peek() {
        _ if def.slot("intrin").is_some() => state.set_attr(cx, "intrin", parser.name()?),
        Tok::Value => operands.push(parser.operand()?),
        _ => state.set_attr(cx, "callee", cx.symbol(parser.symbol_name()?)),
    }
    let is_indirect = !operands.is_empty();
    operands.extend(parser.operands(Delimiter::Paren)?);
    let mut groups = Vec::new();
    for keyword in &["to", "unwind"][..def.successors.len()] {
        parser.expect_keyword(keyword)?;
        state.successors.push(parser.successor()?);
        let (operands, types) = parse_typed_operands(parser)?;
        let mut values = Vec::new();
        parser.resolve_all(&operands, &types, &mut values)?;
        groups.push(values);
    }
    if parser.eat_keyword("vararg") {
        parser.expect(Tok::LParen)?;
        state.set_attr(cx, "var_callee_type", cx.type_attr(parser.ty()?));
        parser.expect(Tok::RParen)?;
    }
    groups.push(parse_bundles(parser, state)?);
    parser.attr_dict(state)?;
    parser.expect(Tok::Colon)?;
    let mut types = Vec::new();
    if is_indirect {
        types.push(parser.ty()?);
        parser.expect(Tok::Comma)?;
    }
    let signature = parser.signature(false)?;
    ensure!(signature.arguments.is_empty(), "the type of a call cannot name its arguments");
    signature.store_attrs(cx, state);
    types.extend(signature.inputs.iter().map(|input| input.0));
    state.result_types.extend(signature.outputs.iter().map(|output| output.0));
    let sizes = parser.segment_sizes([operands.len()].into_iter().chain(groups.iter().map(Vec::len)));
    state.set_attr(cx, "operandSegmentSizes", sizes);
    parser.resolve_all(&operands, &types, &mut state.operands)?;
    state.operands.extend(groups.concat());
    Ok(())
}

/// The pointer that an op calls, if it calls no name, and the arguments.
fn pointer_and_arguments(ir: &Ir, op: Op) -> (Option<Value>, &[Value]) {
    let is_named = op.attr(ir, "callee").or(op.attr(ir, "intrin")).is_some();
    match op.group(ir, Group::Operand(0)) {
        [pointer, arguments @ ..] if !is_named => (Some(*pointer), arguments),
        arguments => (None, arguments),
    }
}

/// The text has the attributes of each argument and result beside its type, so a list must have an entry for each.
pub fn has_odd_attr_lists(ir: &Ir, op: Op) -> bool {
    let lists = [("arg_attrs", pointer_and_arguments(ir, op).1), ("res_attrs", op.results(ir))];
    lists.into_iter().any(|(name, values)| {
        let dicts = op.attr(ir, name).and_then(|dicts| dicts.as_array(ir)).unwrap_or_default();
        !dicts.is_empty() && dicts.len() != values.len()
    })
}

pub fn print_call(printer: &mut Printer<'_>, op: Op) {
    let ir = printer.ir();
    let (pointer, arguments) = pointer_and_arguments(ir, op);
    for name in ["CConv", "TailCallKind"] {
        print_keyword(printer, op, name);
    }
    printer.write(" ");
    op.attr(ir, "callee").or(op.attr(ir, "intrin")).into_iter().for_each(|name| printer.attr(name));
    printer.values(pointer.as_slice());
    printer.write("(");
    printer.values(arguments);
    printer.write(")");
    for ((keyword, group), &block) in [(" to ", 1), (" unwind ", 2)].into_iter().zip(op.successors(ir)) {
        printer.write(keyword);
        print_target(printer, block, op.group(ir, Group::Operand(group)));
    }
    if let Some(ty) = op.attr(ir, "var_callee_type") {
        printer.write(" vararg(");
        printer.attr(ty);
        printer.write(")");
    }
    print_bundles(printer, op);
    let is_plain = op.attr(ir, "fastmathFlags") == Some(FastMathAttr::new_unchecked(ir, FastMath::NONE).into());
    let shown = [
        "callee",
        "intrin",
        "CConv",
        "TailCallKind",
        "var_callee_type",
        "op_bundle_sizes",
        "op_bundle_tags",
        "operandSegmentSizes",
        "arg_attrs",
        "res_attrs",
        if is_plain { "fastmathFlags" } else { "" },
    ];
    printer.attr_dict(op, &shown);
    printer.write(" : ");
    if let Some(pointer) = pointer {
        printer.ty(pointer.ty(ir));
        printer.write(", ");
    }
    print_with_attrs(printer, arguments, op.attr(ir, "arg_attrs"));
    printer.write(" -> ");
    match (op.results(ir), op.attr(ir, "res_attrs")) {
        ([only], None) => printer.ty(only.ty(ir)),
        (results, attrs) => print_with_attrs(printer, results, attrs),
    }
}

fn print_with_attrs(printer: &mut Printer<'_>, values: &[Value], attrs: Option<Attr>) {
    let ir = printer.ir();
    printer.write("(");
    printer.list(values.iter().enumerate(), |printer, (index, value)| {
        printer.ty(value.ty(ir));
        printer
            .optional_dict(attrs.and_then(|attrs| attrs.as_array(ir)?.get(index)?.as_dict(ir)).unwrap_or(Dict::EMPTY));
    });
    printer.write(")");
}

pub fn verify_call(verifier: &Verifier<'_>, op: Op) -> Result<()> {
    let ir = verifier.ir();
    let (pointer, arguments) = pointer_and_arguments(ir, op);
    let Some(name) = op.attr(ir, "callee").and_then(|callee| callee.as_flat_symbol(ir)) else {
        let is_pointer = pointer.is_some_and(|pointer| PointerType::cast(ir, pointer.ty(ir)).is_some());
        ensure!(is_pointer, "needs a 'callee', or a pointer as its first operand");
        return Ok(());
    };
    let callee = verifier.lookup(op, name).ok_or_else(|| error!("there is no function @{}", name.as_str(ir)))?;
    let ty = match OpKind::of(ir, callee) {
        Some(OpKind::Func) => callee.attr(ir, "function_type"),
        _ => callee.attr(ir, "i_func_type").or(callee.attr(ir, "alias_type")),
    };
    let Some(ty) = ty.and_then(|ty| FunctionType::cast(ir, ty.as_type(ir)?)) else {
        bail!("@{} is no llvm.func", name.as_str(ir))
    };
    let inputs = ty.inputs(ir);
    let is_variadic = ty.is_variadic(ir);
    ensure!(
        !is_variadic || op.attr(ir, "var_callee_type").is_some(),
        "the callee is variadic, so its type must be given with 'vararg'"
    );
    let fixed = if is_variadic { arguments.get(..inputs.len()).unwrap_or(arguments) } else { arguments };
    let matches = ir.types_of(fixed).eq(inputs.iter()) && op.result_types(ir).eq(output(ir, ty));
    ensure!(matches, "the operands and result do not match the callee's {}", Type::from(ty).display(ir));
    Ok(())
}

pub fn verify_invoke(ir: &Ir, op: InvokeOp) -> Result<()> {
    let first = op.successors(ir)[1].first_op(ir);
    ensure!(
        first.is_some_and(|first| first.is::<LandingpadOp>(ir)),
        "the block to unwind to must start with llvm.landingpad"
    );
    Ok(())
}

pub fn verify_intrinsic(ir: &Ir, op: CallIntrinsicOp) -> Result<()> {
    ensure!(op.intrin(ir).starts_with("llvm."), "the name of an intrinsic must start with 'llvm.'");
    Ok(())
}

pub fn verify_return(ir: &Ir, op: ReturnOp) -> Result<()> {
    let ty = op
        .enclosing::<FuncOp>(ir)
        .and_then(|function| FunctionType::cast(ir, function.attr(ir, "function_type")?.as_type(ir)?));
    let Some(ty) = ty else { return Ok(()) };
    ensure!(op.operand_types(ir).eq(output(ir, ty)), "this function must return {}", ty.result(ir).display(ir));
    Ok(())
}
