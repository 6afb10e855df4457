//! The native functions of `smalti.jax_ext`.

use pyo3::prelude::*;
use pyo3::types::PyList;
use smallvec::SmallVec;
use smalti::Builder;
use smalti::arith::ConstantOp;
use smalti::ir::{Dict, OpView};
use smalti_ir::OpParts;

use crate::context::Context;
use crate::errors::value_error;
use crate::graph::{InsertionPoint, Variable, push_operands};
use crate::location::Location;
use crate::ops::OperationBase;
use crate::ownership::alive;
use crate::scope::{self, MaybeLocation};
use crate::types::Type;
use crate::{Object, attrs};

pub fn add_functions(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(enter_multi_threaded_execution, module)?)?;
    module.add_function(wrap_pyfunction!(exit_multi_threaded_execution, module)?)?;
    module.add_function(wrap_pyfunction!(arith_constant, module)?)?;
    module.add_function(wrap_pyfunction!(inlined_func_call, module)?)
}

/// Fixes the dialects of a context that threads share: registering another is an error until the matching exit.
#[pyfunction]
#[pyo3(signature = (context, /))]
fn enter_multi_threaded_execution(context: &Context) {
    context.enter_execution();
}

/// Ends what `enter_multi_threaded_execution` began.
#[pyfunction]
#[pyo3(signature = (context, /))]
fn exit_multi_threaded_execution(context: &Context) -> PyResult<()> {
    context.exit_execution()
}

#[inline(always)]
fn surroundings<'py>(
    py: Python<'py>,
    loc: MaybeLocation<'py>,
) -> PyResult<(Bound<'py, InsertionPoint>, Bound<'py, Location>)> {
    let (point, current_location) = scope::current_point_and_location(py);
    let point = point.ok_or_else(|| value_error("No default insertion point found."))?;
    let location = loc.or(current_location).ok_or_else(|| value_error("No default location found."))?;
    Ok((point, location))
}

/// Makes an `arith.constant` at the current insertion point and location. An integer must fit `type`.
#[pyfunction]
fn arith_constant<'py>(value: &Bound<'py, PyAny>, r#type: &Type) -> Object<'py> {
    let py = value.py();
    let (point, location) = surroundings(py, None)?;
    let point = point.get();
    let cx = point.block.context();
    let number = attrs::number(value)?
        .ok_or_else(|| value_error(format_args!("Unsupported constant type: {}", value.get_type())))?;
    let ty = r#type.0.within(cx)?;
    let loc = location.get().0.within(cx)?;
    let value = cx.locked(py, |locked| {
        let ir = &mut locked.ir;
        let parts = OpParts {
            name: ConstantOp::def().into(),
            loc,
            operands: &[],
            result_types: &[ty],
            properties: &[Some(locked.constants.attr(ir, &number, ty).map_err(value_error)?)],
            attributes: Dict::EMPTY,
        };
        let (block, next) = point.place(ir)?.resolve(ir).map_err(value_error)?;
        Ok(ir.insert_new(&parts, block, next).results(ir)[0])
    })?;
    Variable { value, is_result: true }.wrap(py, point.block.clone())
}

/// Copies the body of `callee`, a `func.func` of one block, to the current insertion point, and returns what it
/// returns. Each copy gets the location that it would have if it had been traced inside a call at `loc`.
#[pyfunction]
#[pyo3(signature = (callee, args, loc=None))]
fn inlined_func_call<'py>(
    callee: &OperationBase,
    args: &Bound<'py, PyAny>,
    loc: MaybeLocation<'py>,
) -> PyResult<Bound<'py, PyList>> {
    let py = args.py();
    let (point, location) = surroundings(py, loc)?;
    let point = point.get();
    let cx = point.block.context();
    let callee = callee.handle()?.within(cx)?;
    let loc = location.get().0.within(cx)?;
    let mut arguments = SmallVec::new();
    push_operands(cx, args, &mut arguments)?;
    let mut results = SmallVec::<[Variable; 4]>::new();
    cx.locked(py, |locked| {
        let ir = &mut locked.ir;
        let callee = alive(ir, callee)?;
        let place = point.place(ir)?;
        arguments.iter().try_for_each(|&value| alive(ir, value).map(drop))?;
        let returned = locked.inliner.call(&mut Builder::at(ir, place).with_loc(loc), callee, &arguments);
        for value in returned.map_err(value_error)? {
            results.push(Variable::of(ir, value));
        }
        Ok(())
    })?;
    let wrap = |result: &Variable| result.wrap(py, point.block.clone());
    match &results[..] {
        [only] => PyList::new(py, [wrap(only)?]),
        all => PyList::new(py, all.iter().map(wrap).collect::<PyResult<Vec<_>>>()?),
    }
}
