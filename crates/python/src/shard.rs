//! The sharding report and the search, for `smalti.shard` and `smalti.plan`.

use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use smalti::Unwrapped;
use smalti::explain::{Baseline, Chip, Cost, Hardware, PlanOptions, ShardOptions, ShardReport, shard_with};
use smalti::exports::Choices;
use smalti::ir::{Error, ParseOptions};
use smalti_explain::parse_bytes;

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

/// A chip with whether that is its JSON, the slices, their topology, and the costs of kernels.
type Machine = ((String, bool), Option<i64>, Option<String>, Items<(String, String)>);

/// A report as JSON, as text, as the whole text and as HTML.
type Forms = (String, String, String, String);

fn forms(report: &ShardReport) -> Forms {
    (report.to_json(), report.to_string(), format!("{report:#}"), report.to_html())
}

fn choices((platforms, platform, dims): Export) -> Choices {
    let mut choices = Choices::default();
    choices.platforms = platforms.to_vec();
    choices.platform = platform;
    choices.dims = dims.to_vec();
    choices
}

fn hardware(((chip, is_json), slices, topology, costs): Machine) -> PyResult<(Hardware, Vec<(String, Cost)>)> {
    let chip = if is_json { Chip::from_json(&chip) } else { Chip::named(&chip) };
    let mut hardware = Hardware::new(chip.map_err(|error| PyValueError::new_err(error.message().to_owned()))?);
    hardware.slices = slices;
    let sides = |text: String| {
        Hardware::parse_topology(&text).ok_or_else(|| invalid("topology", &text, "expected sides, as in 4x4x8"))
    };
    hardware.topology = topology.map(sides).transpose()?;
    let cost =
        |(name, work): &(String, String)| Ok((name.clone(), work.parse().map_err(|why| invalid(name, work, why))?));
    Ok((hardware, costs.iter().map(cost).collect::<PyResult<_>>()?))
}

fn invalid(name: &str, value: &str, expected: &str) -> PyErr {
    PyValueError::new_err(format!("{name}={value:?}: {expected}"))
}

/// The report on `module`. `questions` has the names to explain, what to group by, and the JSON of an earlier report.
#[pyfunction]
pub fn shard(
    py: Python<'_>,
    module: &Module,
    changes: Changes,
    export: Export,
    machine: Option<Machine>,
    questions: (Items<String>, String, Option<String>),
) -> PyResult<Forms> {
    let fail = |error: Error| mlir_error(module.0.bound_context(py), "Sharding failed", &error);
    let mut options = ShardOptions::default();
    let (mesh, shardings, rules) = changes;
    options.mesh = mesh.to_vec();
    options.shardings = shardings.to_vec();
    options.rules = rules.to_vec();
    let (why, by, before) = questions;
    options.why = why.to_vec();
    options.by = by.parse().map_err(|expected| invalid("by", &by, expected))?;
    options.before = before.as_deref().map(Baseline::from_json).transpose().map_err(fail)?;
    options.export = choices(export);
    if let Some((hardware, costs)) = machine.map(hardware).transpose()? {
        options.hardware = Some(hardware);
        options.costs = costs;
    }
    let report = module
        .0
        .interruptibly(py, move |state, op| Ok(shard_with(&mut state.ir, op, &options).map(|report| forms(&report))))?;
    report.map_err(fail)
}

/// The plan as JSON, as text and as HTML; its report; why nothing fits; and the annotated module, or why there is none.
type PlanForms = ((String, String, String), Forms, Option<String>, Py<PyAny>);

/// `goal` has the devices and the limit on their memory.
#[pyfunction]
pub fn plan(
    py: Python<'_>,
    module: &Module,
    machine: Machine,
    goal: (i64, Option<String>),
    keep: Items<String>,
    rules: Items<(String, String)>,
    export: Export,
) -> PyResult<PlanForms> {
    const FAILURE: &str = "Planning failed";
    let (hardware, costs) = hardware(machine)?;
    let (devices, max_memory) = goal;
    let mut options = PlanOptions::new(hardware, devices);
    let size =
        |text: String| parse_bytes(&text).ok_or_else(|| invalid("max_memory", &text, "expected a size, such as 80GB"));
    options.max_memory = max_memory.map(size).transpose()?;
    options.keep = keep.to_vec();
    options.costs = costs;
    options.rules = rules.to_vec();
    options.export = choices(export);

    let context = module.0.bound_context(py);
    let planned = module.0.interruptibly(py, move |state, op| Ok(smalti::plan(&mut state.ir, op, &options)))?;
    let planned = planned.map_err(|error| mlir_error(context, FAILURE, &error))?;
    let annotated = match Module::read(context, FAILURE, |ir| planned.module(ir)) {
        Ok(handle) => Module(handle).into_py_any(py)?,
        Err(error) => error.value(py).to_string().into_py_any(py)?,
    };
    let report = &planned.report;
    Ok(((report.to_json(), report.to_string(), report.to_html()), forms(&report.report), report.obstacle(), annotated))
}
