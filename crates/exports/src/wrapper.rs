//! The `main` that JAX puts around a function with symbolic sizes, to work out the dimension variables and pass them
//! in.

use smalti_ir::{Function, Ir, Op, Place, Result, symbols};
use smalti_shardy as sdy;
use smalti_std::func::CallOp;

const WRAPPED: &str = "_wrapped_jax_export_main";

/// Moves the wrapped function into `main`, and tells whether there was one.
///
/// Otherwise each argument would be annotated twice, and would have its name only on the inner function.
pub fn inline(ir: &mut Ir, module: Op, main: Function) -> Result<bool> {
    let mut calls = main.body(ir).ops(ir).filter_map(|op| op.cast::<CallOp>(ir));
    let call = calls.find(|call| call.callee(ir).as_str(ir) == WRAPPED);
    drop(calls);
    let Some(call) = call else { return Ok(false) };
    let wrapped = symbols::lookup_in(ir, module, call.callee(ir)).and_then(|op| Function::of(ir, op));
    let Some(wrapped) = wrapped.filter(|wrapped| wrapped.body(ir).single_block(ir).is_some()) else { return Ok(false) };

    let operands = Op::from(call).operands(ir).to_vec();
    for (&outer, inner) in operands.iter().zip(wrapped.arguments(ir).to_vec()) {
        if outer.defining_op(ir).is_none() {
            ir.set_value_loc(outer, inner.loc(ir));
        }
    }
    for (index, result) in Op::from(call).results(ir).to_vec().into_iter().enumerate() {
        let position = crate::returned(ir, main.body(ir)).iter().position(|&value| value == result);
        if let (Some(position), Some(sharding)) = (position, sdy::result_sharding(ir, wrapped, index)) {
            sdy::set_result_sharding(ir, main, position, sharding)?;
        }
    }

    // A copy, since nothing says that this call is the only one.
    let copy = ir.clone_op(wrapped);
    let body = copy.regions(ir)[0].entry(ir).expect("the copy should have the block of the original");
    ir.inline_block(body, Place::Before(*call), &operands)?;
    let end = call.previous(ir).expect("the block should have ended in a return");
    let results = end.operands(ir).to_vec();
    ir.erase(end)?;
    ir.replace(call, &results)?;
    ir.erase(copy)?;
    Ok(true)
}
