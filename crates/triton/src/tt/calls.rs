//! Functions, calls and returns.

use smalti_ir::interfaces::{Call, Inlinable, ReturnAsBranch};
use smalti_ir::text::{Parser, Printer};
use smalti_ir::{Attr, Function, Ir, Op, OpState, Result, Type, Value, Verifier, ensure, error};
use smalti_std::cf;

use super::{CallOp, FuncOp, ReturnOp};

pub static INLINABLE: Inlinable = Inlinable(|ir, op| op.attr(ir, "noinline").and_then(Attr::as_bool) != Some(true));
pub static CALL: Call = Call { callee: |ir, op| op.get(ir, CallOp::CALLEE), arguments: 0 };
pub static RETURN_AS_BRANCH: ReturnAsBranch =
    ReturnAsBranch(|builder, block, values| cf::br(builder, values, block).map(drop));

pub fn parse_func(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
    parser.function(state)
}

pub fn print_func(printer: &mut Printer<'_>, op: Op) {
    printer.function(op);
}

/// Checks that `values`, which are named as `noun`, have these types.
pub fn check_types(ir: &Ir, values: &[Value], wanted: &[Type], noun: &str) -> Result<()> {
    let list = |types: &[Type]| types.iter().map(|ty| ty.brief(ir)).collect::<Vec<_>>().join(", ");
    let actual: Vec<Type> = ir.types_of(values).collect();
    ensure!(actual == wanted, "{noun} must be ({}), but are ({})", list(wanted), list(&actual));
    Ok(())
}

pub fn verify_call(verifier: &Verifier<'_>, call: CallOp) -> Result<()> {
    let ir = verifier.ir();
    let name = call.callee(verifier);
    let symbol = verifier.lookup(*call, name).filter(|symbol| symbol.is::<FuncOp>(ir));
    let callee = symbol.and_then(|symbol| Function::of(ir, symbol));
    let callee = callee.ok_or_else(|| error!("there is no function @{}", name.as_str(ir)))?;
    check_types(ir, call.operands(ir), callee.inputs(ir), "the operands")
        .and_then(|()| check_types(ir, call.results(ir), callee.outputs(ir), "the results"))
        .map_err(|error| error.with_note(callee.note(ir, "the function is here")))
}

pub fn verify_return(ir: &Ir, op: ReturnOp) -> Result<()> {
    let function = op.parent_op(ir).and_then(|parent| Function::of(ir, parent));
    function.map_or(Ok(()), |function| check_types(ir, op.srcs(ir), function.outputs(ir), "the returned values"))
}
