//! StableHLO's portable artifacts.

use pyo3::prelude::*;
use pyo3::types::PyBytes;
use smalti::ir::ParseOptions;
use smalti::portable::{self, Version};

use crate::arguments::text_bytes;
use crate::context::Context;
use crate::errors::value_error;
use crate::graph::Module;
use crate::ownership::Claimed;

pub fn add_functions(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("STABLEHLO_VERSIONS", (Version::OLDEST.to_string(), Version::CURRENT.to_string()))?;
    module.add_function(wrap_pyfunction!(serialize_artifact, module)?)?;
    module.add_function(wrap_pyfunction!(deserialize_artifact, module)?)
}

/// The portable artifact of `module` for readers of the version `target`.
#[pyfunction]
fn serialize_artifact<'py>(py: Python<'py>, module: &Module, target: &str) -> PyResult<Bound<'py, PyBytes>> {
    let target = target.parse().map_err(value_error)?;
    let artifact = module.0.without_gil(py, |state, op| Ok(portable::serialize(&mut state.ir, op, target)))?;
    Ok(PyBytes::new(py, &artifact.map_err(|error| value_error(error.about("failed to serialize module")))?))
}

/// Reads a portable artifact, or a module's text or bytecode, as today's StableHLO.
#[pyfunction]
fn deserialize_artifact(context: &Bound<'_, Context>, artifact: &Bound<'_, PyAny>) -> PyResult<Module> {
    let bytes = text_bytes(artifact)?;
    let module = context.get().without_gil(context.py(), |state| {
        let read = smalti::read(&mut state.ir, bytes, &ParseOptions::default());
        let module = read.map_err(|error| value_error(error.about("failed to deserialize module")))?;
        Ok(Claimed::new(state, module))
    })?;
    Ok(Module(module.into_handle(context)))
}
