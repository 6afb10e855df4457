//! Running pipelines, for `smalti.passmanager`.

use pyo3::prelude::*;
use smalti::ir::{PrintOptions, symbols};
use smalti::passes::{Observer, PassDef, PassManager, Pipeline, Verification};
use smalti::{Ir, Op};

use crate::Object;
use crate::context::EVERYTHING;
use crate::errors::{lines, mlir_error, value_error};
use crate::ops::{OperationBase, verify};

pub fn add_functions(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(pass_names, module)?)?;
    module.add_function(wrap_pyfunction!(normalize_pipeline, module)?)?;
    module.add_function(wrap_pyfunction!(run_pipeline, module)?)
}

fn parse(text: &str) -> PyResult<Pipeline> {
    Pipeline::parse(EVERYTHING.passes(), text).map_err(value_error)
}

/// The names of all passes and pipelines.
#[pyfunction]
fn pass_names() -> Vec<&'static str> {
    EVERYTHING.passes().passes().iter().map(|pass| pass.name()).collect()
}

/// Checks the text of a pipeline, and gives it with its named pipelines written out.
#[pyfunction]
fn normalize_pipeline(text: &str) -> PyResult<String> {
    Ok(parse(text)?.to_string())
}

/// What `PassManager.enable_ir_printing` asks for.
#[derive(FromPyObject)]
struct Printing {
    before: bool,
    after: bool,
    only_changes: bool,
    whole_module: bool,
    large_elements_limit: Option<usize>,
    large_resource_limit: Option<usize>,
    locations: bool,
    generic: bool,
}

/// Collects the IR around passes, with the moment and the pass of each text.
struct Dumps<'a> {
    wanted: &'a Printing,
    texts: &'a mut Vec<(&'static str, &'static str, String, String)>,
    revision: u64,
}

impl Dumps<'_> {
    fn add(&mut self, moment: &'static str, pass: &PassDef, ir: &Ir, op: Op) {
        let wanted = self.wanted;
        let mut options = PrintOptions::default();
        let shown = op.ancestors(ir).last().filter(|_| wanted.whole_module).unwrap_or(op);
        (options.elide_elements_above, options.elide_resources_above) =
            (wanted.large_elements_limit, wanted.large_resource_limit);
        (options.locations, options.generic) = (wanted.locations, wanted.generic);
        options.local_scope = shown.parent_block(ir).is_some();
        let symbol = symbols::name(ir, op).map(|name| format!(" @{}", name.as_str(ir))).unwrap_or_default();
        let subject = format!("'{}'{symbol}", op.name(ir));
        self.texts.push((moment, pass.name(), subject, ir.display(shown).with(options).to_string()));
    }
}

impl Observer for Dumps<'_> {
    fn before(&mut self, pass: &PassDef, ir: &Ir, op: Op) -> smalti::Result<()> {
        self.revision = ir.revision();
        if self.wanted.before {
            self.add("Before", pass, ir, op);
        }
        Ok(())
    }

    fn after(&mut self, pass: &PassDef, ir: &Ir, op: Op) -> smalti::Result<()> {
        if self.wanted.after && !(self.wanted.only_changes && self.revision == ir.revision()) {
            self.add("After", pass, ir, op);
        }
        Ok(())
    }
}

/// Runs a pipeline, and gives its warnings, its output and the seconds of each pass. `show` gets each dump of the IR.
#[pyfunction]
fn run_pipeline<'py>(
    operation: &OperationBase,
    text: &str,
    verifies: bool,
    printing: Option<Printing>,
    show: &Bound<'py, PyAny>,
) -> Object<'py> {
    let py = show.py();
    let op = operation.handle()?;
    let pipeline = parse(text)?;
    let (outcome, texts) = op.interruptibly(py, move |state, op| {
        let mut texts = Vec::new();
        let mut manager =
            PassManager::new(pipeline).verifying(if verifies { Verification::AtEnd } else { Verification::Never });
        if let Some(wanted) = &printing {
            manager = manager.observed_by(Dumps { wanted, texts: &mut texts, revision: 0 });
        }
        let outcome = verify(&state.ir, op).and_then(|()| manager.run(&mut state.ir, op));
        drop(manager);
        Ok((outcome, texts))
    })?;
    texts.into_iter().try_for_each(|dump| show.call1(dump).map(drop))?;
    let report =
        outcome.map_err(|error| mlir_error(op.bound_context(py), "Failure while executing pass pipeline", &error))?;
    let warnings: Vec<_> = report.warnings.iter().map(lines).collect();
    let timings: Vec<_> = report.timings.iter().map(|timing| (timing.name, timing.time.as_secs_f64())).collect();
    Ok((warnings, &report.output, timings).into_pyobject(py)?.into_any())
}
