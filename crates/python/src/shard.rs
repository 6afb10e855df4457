//! The sharding report, for `smalti.shard`.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use smalti::Unwrapped;
use smalti::explain::{Baseline, ShardOptions, shard_with};
use smalti::ir::{Error, ParseOptions};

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

/// The sizes of axes, the shardings of arguments and results, and the rules of custom calls.
type Changes = (Items<(String, i64)>, Items<(String, String)>, Items<(String, String)>);

/// The report on `module` as JSON, as text, as the whole text and as HTML. `before` is the JSON of an earlier one.
#[pyfunction]
pub fn shard(
    py: Python<'_>,
    module: &Module,
    changes: Changes,
    export: Export,
    why: Items<String>,
    by: &str,
    before: Option<&str>,
) -> PyResult<(String, String, String, String)> {
    let fail = |error: Error| mlir_error(module.0.bound_context(py), "Sharding failed", &error);
    let mut options = ShardOptions::default();
    let (mesh, shardings, rules) = changes;
    options.mesh = mesh.to_vec();
    options.shardings = shardings.to_vec();
    options.rules = rules.to_vec();
    options.why = why.to_vec();
    options.by = by.parse().map_err(|expected| PyValueError::new_err(format!("by={by:?}: {expected}")))?;
    options.before = before.map(Baseline::from_json).transpose().map_err(fail)?;
    let (platforms, platform, dims) = export;
    options.export.platforms = platforms.to_vec();
    options.export.platform = platform;
    options.export.dims = dims.to_vec();
    let texts = module.0.interruptibly(py, move |state, op| {
        let report = shard_with(&mut state.ir, op, &options);
        Ok(report.map(|report| (report.to_json(), report.to_string(), format!("{report:#}"), report.to_html())))
    })?;
    texts.map_err(fail)
}
