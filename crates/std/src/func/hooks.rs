//! What the definitions of the func dialect cannot say as data.

use smalti_ir::interfaces::{Call, Inlinable, ReturnAsBranch};
use smalti_ir::text::{ParseArgs, Parser, PrintArgs, Printer};
use smalti_ir::{Error, Function, Ir, Name, Op, OpState, Result, Type, Types, Value, Verifier, bail, ensure, error};
use smalti_passes::rewrite::{Canonical, Outcome, Rewriter, pattern};

use super::{CallIndirectOp, CallOp, ConstantOp, FuncOp, ReturnOp};

pub static INLINABLE: Inlinable = Inlinable(|ir, op| op.attr(ir, "no_inline").is_none());
pub static CALL: Call = Call { callee: |ir, op| op.get(ir, CallOp::CALLEE), arguments: 0 };
pub static INDIRECT_CALL: Call = Call { callee: |_, _| None, arguments: 1 };
pub static RETURN_AS_BRANCH: ReturnAsBranch =
    ReturnAsBranch(|builder, block, values| crate::cf::br(builder, values, block).map(drop));

pub fn parse_func(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
    parser.function(state)
}

pub fn print_func(printer: &mut Printer<'_>, op: Op) {
    printer.function(op);
}

/// Checks that the op's `values`, which it calls `noun`s, have the types that a function wants.
fn check_types(ir: &Ir, values: &[Value], wanted: &[Type], noun: &str, function: &str) -> Result<()> {
    ensure!(
        values.len() == wanted.len(),
        "the number of {noun}s must be {} for {function}, but is {}",
        wanted.len(),
        values.len()
    );
    for (index, (actual, &wanted)) in ir.types_of(values).zip(wanted).enumerate() {
        ensure!(
            actual == wanted,
            "{noun} #{index} must be {} for {function}, but is {}",
            wanted.display(ir),
            actual.display(ir)
        );
    }
    Ok(())
}

fn function_named(verifier: &Verifier<'_>, from: Op, name: Name) -> Result<Function> {
    let symbol = verifier.lookup(from, name).filter(|symbol| symbol.is::<FuncOp>(verifier));
    symbol
        .and_then(|symbol| Function::of(verifier, symbol))
        .ok_or_else(|| error!("there is no function @{}", name.as_str(verifier)))
}

fn pointing_at(ir: &Ir, function: Function) -> impl Fn(Error) -> Error {
    move |error| error.with_note(function.note(ir, "the function is here"))
}

pub fn verify_call(verifier: &Verifier<'_>, call: CallOp) -> Result<()> {
    let ir = verifier.ir();
    let callee = function_named(verifier, *call, call.callee(ir))?;
    check_types(ir, call.operands(ir), callee.inputs(ir), "operand", "the callee")
        .and_then(|()| check_types(ir, call.results(ir), callee.outputs(ir), "result", "the callee"))
        .map_err(pointing_at(ir, callee))
}

pub fn verify_return(ir: &Ir, op: ReturnOp) -> Result<()> {
    let Some(function) = op.parent_op(ir).and_then(|parent| Function::of(ir, parent)) else { return Ok(()) };
    check_types(ir, op.operands(ir), function.outputs(ir), "operand", "this function")
        .map_err(pointing_at(ir, function))
}

pub fn verify_constant(verifier: &Verifier<'_>, constant: ConstantOp) -> Result<()> {
    let ir = verifier.ir();
    let function = function_named(verifier, *constant, constant.value(ir))?;
    let ty = ir.function_type(function.inputs(ir), function.outputs(ir));
    check_types(ir, constant.results(ir), &[ty], "result", "the function").map_err(pointing_at(ir, function))
}

pub fn infer_indirect_call(ir: &Ir, call: CallIndirectOp) -> Result<Types> {
    let (inputs, results) = call.callee(ir).ty(ir).as_function(ir).unwrap_or_default();
    check_types(ir, call.callee_operands(ir), inputs, "argument", "the callee")?;
    Ok(results.into())
}

/// The callee's type, which gives those of the arguments and results.
pub fn parse_callee_type(parser: &mut Parser<'_>, args: &mut ParseArgs<'_>) -> Result<()> {
    let ty = parser.ty()?;
    let Some((inputs, results)) = ty.as_function(parser) else { bail!("{} is no function type", ty.display(parser)) };
    args.push_type(0, ty);
    for &input in inputs.iter() {
        args.push_type(1, input);
    }
    for &result in results.iter() {
        args.push_type(2, result);
    }
    Ok(())
}

pub fn print_callee_type(printer: &mut Printer<'_>, args: &PrintArgs<'_>) {
    printer.types(args.types(0));
}

pub static CALL_DIRECTLY: Canonical = Canonical(&[pattern!(call_directly)]);

fn call_directly(rewriter: &mut Rewriter<'_>, call: CallIndirectOp) -> Result<Outcome> {
    let Some(constant) = call.callee(rewriter).producer::<ConstantOp>(rewriter) else {
        return Ok(Outcome::Unchanged);
    };
    let callee = constant.value(rewriter);
    let types = call.result_types(rewriter).collect::<Types>();
    let operands = call.callee_operands(rewriter).to_vec();
    let direct = super::call_by_name(&mut rewriter.before(call), &types, callee, &operands)?;
    let results = direct.results(rewriter).to_vec();
    rewriter.replace(call, &results)?;
    Ok(Outcome::Changed)
}
