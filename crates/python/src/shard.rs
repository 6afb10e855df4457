//! The sharding report, for `smalti.shard`.

use pyo3::prelude::*;
use smalti::explain::{ShardOptions, shard_with};

use crate::arguments::Items;
use crate::errors::mlir_error;
use crate::graph::Module;

/// The report on `module` as JSON, as text and as HTML.
#[pyfunction]
pub fn shard(
    py: Python<'_>,
    module: &Module,
    mesh: Items<(String, i64)>,
    shardings: Items<(String, String)>,
    rules: Items<(String, String)>,
    why: Items<String>,
) -> PyResult<(String, String, String)> {
    let mut options = ShardOptions::default();
    (options.mesh, options.shardings) = (mesh.to_vec(), shardings.to_vec());
    (options.rules, options.why) = (rules.to_vec(), why.to_vec());
    let texts = module.0.interruptibly(py, move |state, op| {
        Ok(shard_with(&mut state.ir, op, &options)
            .map(|report| (report.to_json(), report.to_string(), report.to_html())))
    })?;
    texts.map_err(|error| mlir_error(module.0.bound_context(py), "Sharding failed", &error))
}
