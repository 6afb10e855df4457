//! The func dialect: functions, calls and returns.

mod hooks;

use smalti_ir::{Builder, Function, Ir, Result, Type, Types, Value, error};

include!(concat!(env!("OUT_DIR"), "/func.rs"));

/// Builds a public function. `body` gets its arguments and returns its results, which give the result types.
#[track_caller]
pub fn define<const N: usize, R: AsRef<[Value]>>(
    builder: &mut Builder<'_>,
    name: &str,
    inputs: [Type; N],
    body: impl FnOnce(&mut Builder<'_>, [Value; N]) -> Result<R>,
) -> Result<FuncOp> {
    define_with(builder, name, &inputs, |builder, arguments| {
        body(builder, std::array::from_fn(|index| arguments[index]))
    })
}

/// Like [`define`], for a number of arguments that is known only at run time.
#[track_caller]
pub fn define_with<R: AsRef<[Value]>>(
    builder: &mut Builder<'_>,
    name: &str,
    inputs: &[Type],
    body: impl FnOnce(&mut Builder<'_>, &[Value]) -> Result<R>,
) -> Result<FuncOp> {
    let unfinished_type = builder.function_type(inputs, &[]);
    let loc = builder.current_loc();
    let fill = |builder: &mut Builder<'_>, arguments: &[Value]| {
        let results = body(builder, arguments)?;
        builder.use_loc(Some(loc));
        return_(builder, results.as_ref()).map(drop)
    };
    let set_type = |ir: &mut Ir, function: FuncOp| {
        let end = function.body(ir).ops(ir).next_back();
        let outputs: Types = end.into_iter().flat_map(|end| end.operand_types(ir)).collect();
        let ty = ir.function_type(inputs, &outputs);
        function.set(ir, FuncOp::FUNCTION_TYPE, ty);
        Ok(())
    };
    FuncOp::builder(builder, name, unfinished_type).region(inputs, fill).edit(set_type).build()
}

/// Names an argument of a function. Reports, plans and errors then call it so.
pub fn name_argument(ir: &mut Ir, argument: Value, name: &str) {
    let loc = ir.name_loc(name, argument.loc(ir));
    ir.set_value_loc(argument, loc);
}

/// Lets the result at `result` take the memory of the argument at `argument`, which a run then uses up.
pub fn donate(ir: &mut Ir, function: FuncOp, argument: usize, result: usize) -> Result<()> {
    ir.check(&[*function])?;
    let signature = Function::of(ir, function).ok_or_else(|| error!("the function has no body region"))?;
    match (signature.inputs(ir).get(argument), signature.outputs(ir).get(result)) {
        (None, _) => Err(function.error(ir, format!("there is no argument {argument} to donate"))),
        (_, None) => Err(function.error(ir, format!("there is no result {result} to donate to"))),
        (given, taken) if given != taken => {
            Err(function.error(ir, format!("argument {argument} cannot be donated to result {result} of another type")))
        }
        _ => {
            let index = ir.wrapping_int(Type::I32, result as i64);
            signature.set_argument_attr(ir, argument, "tf.aliasing_output", Some(index));
            Ok(())
        }
    }
}

/// Builds a call of `callee`, and returns its results.
#[track_caller]
pub fn call(builder: &mut Builder<'_>, callee: FuncOp, operands: &[Value]) -> Result<Vec<Value>> {
    builder.check(&[*callee])?;
    let function = Function::of(builder, callee).ok_or_else(|| error!("the callee has no body region"))?;
    let name = function.name(builder);
    let outputs = Types::from(function.outputs(builder));
    Ok(call_by_name(builder, &outputs, name, operands)?.results(builder).to_vec())
}
