//! The sharding report, for `smalti.shard`.

use pyo3::prelude::*;
use smalti::Unwrapped;
use smalti::explain::{ShardOptions, shard_with};
use smalti::ir::ParseOptions;

use crate::arguments::{Items, text_bytes};
use crate::context::Context;
use crate::errors::mlir_error;
use crate::graph::Module;

/// Reads a program in any form that the command takes, and the platforms of an export.
#[pyfunction]
pub fn read_program(context: &Bound<'_, Context>, source: &Bound<'_, PyAny>) -> PyResult<(Module, Vec<String>)> {
    const FAILURE: &str = "Unable to parse module assembly";
    let Unwrapped { program, platforms, .. } =
        Unwrapped::new(text_bytes(source)?).map_err(|error| mlir_error(context, FAILURE, &error))?;
    let module = Module::read(context, FAILURE, |ir| smalti::read(ir, &program, &ParseOptions::default()))?;
    Ok((Module(module), platforms))
}

/// The platforms of an export, the one to choose, and the sizes of its dimension variables.
type Export = (Items<String>, Option<String>, Items<(String, i64)>);

/// The report on `module` as JSON, as text and as HTML.
#[pyfunction]
pub fn shard(
    py: Python<'_>,
    module: &Module,
    mesh: Items<(String, i64)>,
    shardings: Items<(String, String)>,
    rules: Items<(String, String)>,
    why: Items<String>,
    export: Export,
) -> PyResult<(String, String, String)> {
    let mut options = ShardOptions::default();
    (options.mesh, options.shardings) = (mesh.to_vec(), shardings.to_vec());
    (options.rules, options.why) = (rules.to_vec(), why.to_vec());
    let (platforms, platform, dims) = export;
    options.export.platforms = platforms.to_vec();
    options.export.platform = platform;
    options.export.dims = dims.to_vec();
    let texts = module.0.interruptibly(py, move |state, op| {
        Ok(shard_with(&mut state.ir, op, &options)
            .map(|report| (report.to_json(), report.to_string(), report.to_html())))
    })?;
    texts.map_err(|error| mlir_error(module.0.bound_context(py), "Sharding failed", &error))
}
