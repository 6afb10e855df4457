//! What a pass is, and what it sees while it runs.

use std::any::Any;
use std::ops::{Deref, DerefMut};

use smalti_ir::{Error, Ir, Op, Result};

use crate::{OptionHelp, PassManager, PassOptions, PassRegistry, Pipeline, Report, options};

/// A pass that has options or other state. One that has neither is just a function, for [`PassDef::new`].
///
/// Clones of a pipeline share their passes, also between threads. State that a run changes is therefore behind an
/// atomic or a lock.
///
/// ```
/// use smalti_ir::{Context, Ir, Op, Result};
/// use smalti_passes::{Pass, PassDef, PassRun, pass_options};
///
/// pass_options! {
///     struct CountOps {
///         /// The name of the ops to count
///         "name" => name: String = "builtin.module".to_owned(),
///     }
/// }
///
/// impl Pass for CountOps {
///     fn run(&self, pass: &mut PassRun<'_>, root: Op) -> Result<()> {
///         let count = root.walk(pass).filter(|op| op.name(pass) == self.name).count();
///         pass.show(&count.to_string());
///         Ok(())
///     }
/// }
///
/// static COUNT_OPS: PassDef = PassDef::of::<CountOps>("count-ops", "Count the ops of one name");
///
/// let mut ir = Ir::new(&Context::new());
/// let module = ir.parse("module { module {} }")?;
/// assert_eq!(COUNT_OPS.run(&mut ir, module, "")?.output, "2");
/// assert_eq!(COUNT_OPS.run(&mut ir, module, "name=func.func")?.output, "0");
/// # Ok::<(), smalti_ir::Error>(())
/// ```
pub trait Pass: PassOptions + Any + Send + Sync {
    /// Does the work on `root` and what is inside it.
    fn run(&self, pass: &mut PassRun<'_>, root: Op) -> Result<()>;
}

/// A name that stands for several passes, which its options choose.
pub trait NamedPipeline: PassOptions {
    /// Adds the passes.
    fn expand(&self, pipeline: &mut Pipeline) -> Result<()>;
}

/// A pass with no state.
pub(crate) struct Stateless(pub fn(&mut PassRun<'_>, Op) -> Result<()>);

impl PassOptions for Stateless {}

impl Pass for Stateless {
    fn run(&self, pass: &mut PassRun<'_>, root: Op) -> Result<()> {
        self.0(pass, root)
    }
}

/// What a name stands for. The last two make a value that has its default options.
#[derive(Clone, Copy)]
pub(crate) enum Body {
    Function(fn(&mut PassRun<'_>, Op) -> Result<()>),
    Pass(fn() -> Box<dyn Pass>),
    Pipeline(fn() -> Box<dyn NamedPipeline>),
}

/// The name of a pass or of a pipeline of passes, with what it stands for. Define one as a `static`.
pub struct PassDef {
    name: &'static str,
    summary: &'static str,
    anchor: Option<&'static str>,
    pub(crate) body: Body,
    pub(crate) repairs: bool,
}

impl PassDef {
    /// A pass that has no options, and runs on any op.
    pub const fn new(name: &'static str, summary: &'static str, run: fn(&mut PassRun<'_>, Op) -> Result<()>) -> Self {
        Self::with_body(name, summary, Body::Function(run))
    }

    /// The pass `P`, which runs on any op.
    pub const fn of<P: Pass + Default>(name: &'static str, summary: &'static str) -> Self {
        Self::made_by(name, summary, || Box::new(P::default()))
    }

    /// The pass that `make` gives, for a type that stands behind several names.
    pub const fn made_by(name: &'static str, summary: &'static str, make: fn() -> Box<dyn Pass>) -> Self {
        Self::with_body(name, summary, Body::Pass(make))
    }

    /// A name for the passes that `P` adds.
    pub const fn pipeline<P: NamedPipeline + Default + 'static>(name: &'static str, summary: &'static str) -> Self {
        Self::with_body(name, summary, Body::Pipeline(|| Box::new(P::default())))
    }

    const fn with_body(name: &'static str, summary: &'static str, body: Body) -> Self {
        Self { name, summary, anchor: None, body, repairs: false }
    }

    /// Runs the pass only on ops of this name. Given another op, it runs on those directly inside.
    #[must_use]
    pub const fn on(self, op_name: &'static str) -> Self {
        Self { anchor: Some(op_name), ..self }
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

    /// Its options, with their defaults.
    pub fn options(&self) -> Vec<OptionHelp> {
        match self.body {
            Body::Function(_) => Vec::new(),
            Body::Pass(make) => options::help(&mut *make()),
            Body::Pipeline(make) => options::help(&mut *make()),
        }
    }

    /// Runs this pass alone on `op`, with options as a pipeline writes them. It verifies before and after.
    pub fn run(&'static self, ir: &mut Ir, op: impl Into<Op>, options: &str) -> Result<Report> {
        let mut pipeline = Pipeline::new();
        pipeline.add(self, options)?;
        PassManager::new(pipeline).run(ir, op)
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
    pub(crate) registry: &'a PassRegistry,
    pub(crate) report: &'a mut Report,
}

impl<'a> PassRun<'a> {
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
