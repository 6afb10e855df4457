//! The evaluator, for `smalti.evaluate` and `stablehlo.eval_module`.

use pyo3::prelude::*;
use pyo3::types::PyBytes;
use smalti::eval::{self, Element, Tensor};

use crate::arguments::Items;
use crate::attrs::Attribute;
use crate::classes::Id;
use crate::errors::{mlir_error, value_error};
use crate::graph::Module;

pub fn add_functions(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(evaluate, module)?)?;
    module.add_function(wrap_pyfunction!(evaluate_attributes, module)?)
}

/// The text of the element type, the shape, and the elements. An attribute would stay in memory as long as its context.
type Array<'py> = (String, Vec<usize>, Bound<'py, PyBytes>);

/// The results of `module`, and what it sends to its host.
#[pyfunction]
fn evaluate<'py>(
    py: Python<'py>,
    module: &Module,
    arguments: Vec<Array<'py>>,
    infeed: Vec<Array<'py>>,
) -> PyResult<(Vec<Array<'py>>, Vec<Array<'py>>)> {
    let cx = module.0.context();
    let tensor = |(element, shape, bytes): &Array<'py>| {
        Tensor::from_bytes(Element::of(cx, cx.parse_type(element)?)?, shape, bytes.as_bytes().to_vec())
    };
    let tensors = |arrays: &[Array<'py>]| arrays.iter().map(tensor).collect::<Result<Vec<_>, _>>().map_err(value_error);
    let arguments = tensors(&arguments)?;
    let infeed = tensors(&infeed)?;

    let evaluation = module
        .0
        .interruptibly(py, move |state, op| Ok(eval::evaluate_with_infeed(&mut state.ir, op, &arguments, &infeed)))?;
    let evaluation = evaluation.map_err(|error| mlir_error(module.0.bound_context(py), "Evaluation failed", &error))?;
    let array =
        |tensor: &Tensor| (tensor.element().to_string(), tensor.shape().to_vec(), PyBytes::new(py, tensor.bytes()));
    Ok((evaluation.results.iter().map(array).collect(), evaluation.outfeed.iter().map(array).collect()))
}

/// The results of `module` as attributes. As in jaxlib, every failure is a `ValueError`.
#[pyfunction]
fn evaluate_attributes<'py>(
    py: Python<'py>,
    module: &Module,
    arguments: Items<Bound<'py, Attribute>>,
) -> PyResult<Vec<Bound<'py, PyAny>>> {
    let cx = module.0.context();
    let tensor = |attr: &Bound<'py, Attribute>| Tensor::from_attr(cx, attr.get().0.within(cx)?).map_err(value_error);
    let arguments = arguments.iter().map(tensor).collect::<PyResult<Vec<_>>>()?;
    let results = module.0.interruptibly(py, move |state, op| Ok(eval::evaluate(&mut state.ir, op, &arguments)))?;
    let attribute = |tensor: &Tensor| tensor.to_attr(cx).map_err(value_error)?.wrap(module.0.bound_context(py));
    results.map_err(value_error)?.iter().map(attribute).collect()
}
