//! What a pass is, and what it sees while it runs.

use std::ops::{Deref, DerefMut};

use smalti_ir::{Error, Ir, Op, Result};

use crate::{Options, PassOption, PassRegistry, Pipeline};

#[derive(Clone, Copy)]
pub(crate) enum Body {
    Run(fn(&mut PassRun<'_>, Op) -> Result<()>),
    Expand(fn(&Options, &mut Pipeline) -> Result<()>),
}

/// A pass, or a named pipeline of passes. Define one as a `static`.
pub struct PassDef {
    name: &'static str,
    summary: &'static str,
    anchor: Option<&'static str>,
    options: &'static [PassOption],
    pub(crate) body: Body,
    pub(crate) repairs: bool,
}

impl PassDef {
    /// A pass that runs on any op.
    pub const fn new(name: &'static str, summary: &'static str, run: fn(&mut PassRun<'_>, Op) -> Result<()>) -> Self {
        Self { name, summary, anchor: None, options: &[], body: Body::Run(run), repairs: false }
    }

    /// A name for the passes that `expand` adds.
    pub const fn pipeline(
        name: &'static str,
        summary: &'static str,
        expand: fn(&Options, &mut Pipeline) -> Result<()>,
    ) -> Self {
        Self { name, summary, anchor: None, options: &[], body: Body::Expand(expand), repairs: false }
    }

    /// Runs the pass only on ops of this name. Given another op, it runs on those directly inside.
    #[must_use]
    pub const fn on(self, op_name: &'static str) -> Self {
        Self { anchor: Some(op_name), ..self }
    }

    /// Gives the pass options.
    #[must_use]
    pub const fn with_options(self, options: &'static [PassOption]) -> Self {
        Self { options, ..self }
    }

    /// For a pass that replaces values in ops of any dialect: afterwards, ops that implement
    /// [`Repair`](smalti_ir::interfaces::Repair) are made valid again.
    #[must_use]
    pub const fn repairing(self) -> Self {
        Self { repairs: true, ..self }
    }

    /// The name in pipelines and flags.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// What it does, in one line.
    pub fn summary(&self) -> &'static str {
        self.summary
    }

    /// The op that it runs on, if only one.
    pub fn anchor(&self) -> Option<&'static str> {
        self.anchor
    }

    /// Its options.
    pub fn options(&self) -> &'static [PassOption] {
        self.options
    }

    /// Runs this pass alone on `op`, with options as a pipeline writes them. It verifies before and after.
    pub fn run(&'static self, ir: &mut Ir, op: impl Into<Op>, options: &str) -> Result<crate::Report> {
        let mut pipeline = Pipeline::new();
        pipeline.add(self, options)?;
        crate::PassManager::new(pipeline).run(ir, op)
    }
}

impl std::fmt::Debug for PassDef {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name)
    }
}

/// One run of a pass. It dereferences to the [`Ir`].
pub struct PassRun<'a> {
    pub(crate) ir: &'a mut Ir,
    pub(crate) options: &'a Options,
    pub(crate) registry: &'a PassRegistry,
    pub(crate) report: &'a mut crate::Report,
}

impl<'a> PassRun<'a> {
    /// The options, for longer than this borrow of the run.
    pub fn options(&self) -> &'a Options {
        self.options
    }

    /// The value of a flag.
    pub fn flag(&self, name: &str) -> bool {
        self.options.flag(name)
    }

    /// The value of an integer option.
    pub fn int(&self, name: &str) -> i64 {
        self.options.int(name)
    }

    /// The value of a text or choice option.
    pub fn text(&self, name: &str) -> &'a str {
        self.options.text(name)
    }

    /// Reports something that does not stop the pass.
    pub fn warn(&mut self, warning: Error) {
        self.report.warnings.push(warning);
    }

    /// Adds to the text that the pass shows the user, such as statistics.
    pub fn show(&mut self, text: &str) {
        self.report.output.push_str(text);
    }

    /// The passes that a pipeline in one of the options may name.
    pub fn registry(&self) -> &'a PassRegistry {
        self.registry
    }

    /// Runs `pipeline` on `op` as part of this pass.
    pub fn run_pipeline(&mut self, pipeline: &Pipeline, op: Op) -> Result<()> {
        crate::manager::run_inside(self, pipeline, op)
    }
}

impl Deref for PassRun<'_> {
    type Target = Ir;

    fn deref(&self) -> &Ir {
        self.ir
    }
}

impl DerefMut for PassRun<'_> {
    fn deref_mut(&mut self) -> &mut Ir {
        self.ir
    }
}
