//! Running a pipeline.

use std::io::Write;
use std::time::{Duration, Instant};

use smalti_ir::{Error, Ir, Op, PrintOptions, Result, Traits, ensure, error, interrupt, printable, symbols};

use crate::pipeline::{ANY, Instance, Step};
use crate::repair::repair_ops;
use crate::{PassDef, PassRegistry, PassRun, Pipeline};

/// When the verifier runs. The input is always verified, because passes rely on that.
#[derive(Clone, Copy, PartialEq, Eq, Default, Debug)]
#[non_exhaustive]
pub enum Verification {
    /// After the last pass.
    #[default]
    AtEnd,
    /// After every pass that changed something, which names the pass that broke the IR.
    AfterEachPass,
    /// Not after any pass.
    Never,
}

/// Hears of each pass that runs.
pub trait Observer {
    /// Called before `pass` runs on `op`.
    fn before(&mut self, _pass: &PassDef, _ir: &Ir, _op: Op) -> Result<()> {
        Ok(())
    }

    /// Called after `pass` has run on `op`.
    fn after(&mut self, _pass: &PassDef, _ir: &Ir, _op: Op) -> Result<()> {
        Ok(())
    }
}

/// Writes the IR after each pass.
pub struct PrintIrAfterAll<W>(pub W, pub PrintOptions);

impl<W: Write> Observer for PrintIrAfterAll<W> {
    fn after(&mut self, pass: &PassDef, ir: &Ir, op: Op) -> Result<()> {
        let mut options = self.1;
        options.local_scope |= op.parent_block(ir).is_some();
        let symbol = symbols::name(ir, op).map(|name| format!(" @{}", name.as_str(ir))).unwrap_or_default();
        let header = format!("// -----// IR Dump After {} ('{}'{symbol}) //----- //", pass.name(), op.name(ir));
        let text = ir.display(op).with(options).to_string();
        writeln!(self.0, "{}\n{}\n", printable(&header), text.trim_end())
            .map_err(|fault| error!("cannot write the IR: {fault}"))
    }
}

/// The time that one step of a pipeline took, on all its ops together.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Timing {
    /// The pass, or `verify`.
    pub name: &'static str,
    /// Wall time.
    pub time: Duration,
}

/// What a pipeline had to say.
#[derive(Clone, Default, Debug)]
#[non_exhaustive]
pub struct Report {
    /// Things that did not stop it.
    pub warnings: Vec<Error>,
    /// Text that passes such as `print-op-stats` show.
    pub output: String,
    /// The time of each pass, in order.
    pub timings: Vec<Timing>,
}

/// Runs a [`Pipeline`].
pub struct PassManager<'a> {
    pipeline: Pipeline,
    verification: Verification,
    observers: Vec<Box<dyn Observer + 'a>>,
}

impl<'a> PassManager<'a> {
    /// A manager that runs `pipeline`, and verifies at the end.
    pub fn new(pipeline: Pipeline) -> Self {
        Self { pipeline, verification: Verification::default(), observers: Vec::new() }
    }

    /// Sets when the verifier runs.
    #[must_use]
    pub fn verifying(self, verification: Verification) -> Self {
        Self { verification, ..self }
    }

    /// Adds an observer.
    #[must_use]
    pub fn observed_by(mut self, observer: impl Observer + 'a) -> Self {
        self.observers.push(Box::new(observer));
        self
    }

    /// Runs the pipeline on `op`. After an error the IR is as the failed pass left it.
    pub fn run(&mut self, ir: &mut Ir, op: impl Into<Op>) -> Result<Report> {
        let op: Op = op.into();
        ir.verify(op)?;
        self.resume(ir, op)
    }

    /// Like [`run`](Self::run), but does not verify first: for a pipeline that continues where another stopped.
    #[doc(hidden)]
    pub fn resume(&mut self, ir: &mut Ir, op: Op) -> Result<Report> {
        let anchor = &self.pipeline.anchor;
        ensure!(
            anchor == ANY || anchor == op.name(ir),
            "the pipeline is for '{anchor}', but the op is a '{}'",
            op.name(ir)
        );
        let mut report = Report::default();
        let mut runner = Runner {
            ir,
            registry: &self.pipeline.registry,
            observers: &mut self.observers,
            report: &mut report,
            verifies_each: self.verification == Verification::AfterEachPass,
        };
        runner.pipeline(&self.pipeline, &[op])?;
        if self.verification == Verification::AtEnd {
            let start = Instant::now();
            ir.verify(op).map_err(|error| error.with_note(Error::new("the IR was valid before the passes ran")))?;
            report.timings.push(Timing { name: "verify", time: start.elapsed() });
        }
        Ok(report)
    }
}

/// Runs a pipeline as part of a pass, whose time includes that of the pipeline.
pub(crate) fn run_inside(run: &mut PassRun<'_>, pipeline: &Pipeline, op: Op) -> Result<()> {
    let timed = run.report.timings.len();
    let mut runner =
        Runner { ir: run.ir, registry: run.registry, observers: &mut [], report: run.report, verifies_each: false };
    let outcome = runner.pipeline(pipeline, &[op]);
    run.report.timings.truncate(timed);
    outcome
}

struct Runner<'r, 'a> {
    ir: &'r mut Ir,
    registry: &'r PassRegistry,
    observers: &'r mut [Box<dyn Observer + 'a>],
    report: &'r mut Report,
    verifies_each: bool,
}

impl Runner<'_, '_> {
    fn pipeline(&mut self, pipeline: &Pipeline, ops: &[Op]) -> Result<()> {
        pipeline.steps.iter().try_for_each(|step| match step {
            Step::Nested(nested) => {
                let children: Vec<Op> = ops.iter().flat_map(|&op| self.children(op, &nested.anchor)).collect();
                self.pipeline(nested, &children)
            }
            Step::Pass(instance) => self.pass(instance, ops),
        })
    }

    fn children(&self, op: Op, anchor: &str) -> Vec<Op> {
        let ir = &*self.ir;
        op.children(ir)
            .filter(|child| if anchor == ANY { child.has(ir, Traits::ISOLATED) } else { child.name(ir) == anchor })
            .collect()
    }

    fn pass(&mut self, instance: &Instance, ops: &[Op]) -> Result<()> {
        let mut time = Duration::ZERO;
        for &given in ops {
            self.ir.check(&[given])?;
            let targets = match instance.def.anchor() {
                Some(anchor) if anchor != given.name(self.ir) => self.children(given, anchor),
                _ => vec![given],
            };
            for op in targets {
                time += self.pass_on(instance, op)?;
            }
        }
        self.report.timings.push(Timing { name: instance.def.name(), time });
        Ok(())
    }

    /// Gives the time of the pass, without that of the observers and the verifier.
    fn pass_on(&mut self, Instance { def, pass, .. }: &Instance, op: Op) -> Result<Duration> {
        interrupt::check()?;
        for observer in &mut *self.observers {
            observer.before(def, self.ir, op)?;
        }

        let start = Instant::now();
        let revision = self.ir.revision();
        pass.run(&mut PassRun { ir: self.ir, registry: self.registry, report: self.report }, op)?;
        self.ir.check(&[op])?;
        let has_changed = self.ir.revision() != revision;
        if has_changed && def.repairs {
            repair_ops(self.ir, op)?;
        }
        let time = start.elapsed();

        if has_changed && self.verifies_each {
            let blame_pass = |error: Error| error.with_note(error!("the IR was valid before '{}' ran", def.name()));
            self.ir.verify(op).map_err(blame_pass)?;
        }
        for observer in &mut *self.observers {
            observer.after(def, self.ir, op)?;
        }
        Ok(time)
    }
}
