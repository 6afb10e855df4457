//! Sequences of passes, and their text: `builtin.module(symbol-dce,func.func(cse))`.

use std::any::Any;
use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

use smalti_ir::{Error, Result, bail, ensure, error};

use crate::brackets::split_outside;
use crate::pass::{Body, Stateless};
use crate::{Pass, PassDef, options};

/// How deeply a pipeline's text may nest.
const MAX_NESTING: usize = 64;

/// The anchor that stands for every op.
pub(crate) const ANY: &str = "any";

/// The passes that text may name.
#[derive(Clone, Default, Debug)]
pub struct PassRegistry {
    passes: Vec<&'static PassDef>,
}

impl PassRegistry {
    /// A registry with no pass.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds passes. One replaces an earlier pass of its name.
    pub fn register(&mut self, passes: &[&'static PassDef]) {
        for &pass in passes {
            match self.passes.binary_search_by_key(&pass.name(), |known| known.name()) {
                Ok(index) => self.passes[index] = pass,
                Err(index) => self.passes.insert(index, pass),
            }
        }
    }

    /// The pass of this name.
    pub fn get(&self, name: &str) -> Option<&'static PassDef> {
        self.passes.binary_search_by_key(&name, |known| known.name()).ok().map(|index| self.passes[index])
    }

    /// All passes, sorted by name.
    pub fn passes(&self) -> &[&'static PassDef] {
        &self.passes
    }
}

/// A pass with its options set.
#[derive(Clone)]
pub(crate) struct Instance {
    pub def: &'static PassDef,
    pub pass: Arc<dyn Pass>,
    /// The options that are not at their defaults, as text.
    settings: String,
}

// A pass runs through a shared reference and is `Sync`, so what it changes is atomic or behind a lock.
impl UnwindSafe for Instance {}
impl RefUnwindSafe for Instance {}

#[derive(Clone)]
pub(crate) enum Step {
    Pass(Instance),
    /// Runs on the ops directly inside that have the pipeline's anchor.
    Nested(Pipeline),
}

/// Passes in order, some of them for nested ops.
#[derive(Clone)]
pub struct Pipeline {
    pub(crate) anchor: String,
    pub(crate) steps: Vec<Step>,
    pub(crate) registry: PassRegistry,
}

impl Default for Pipeline {
    fn default() -> Self {
        Self::on(ANY)
    }
}

impl Pipeline {
    /// An empty pipeline for any op.
    pub fn new() -> Self {
        Self::default()
    }

    /// An empty pipeline for ops of this name.
    pub fn on(op_name: &str) -> Self {
        Self { anchor: op_name.to_owned(), steps: Vec::new(), registry: PassRegistry::new() }
    }

    /// Reads `op.name(passes)`, or passes alone.
    pub fn parse(registry: &PassRegistry, text: &str) -> Result<Self> {
        let mut pipeline = Self::new();
        pipeline.add_text(registry, text)?;
        if let [Step::Nested(whole)] = &mut pipeline.steps[..] {
            return Ok(Self { registry: registry.clone(), ..std::mem::take(whole) });
        }
        Ok(pipeline)
    }

    /// Adds the passes of a text, such as `cse,func.func(canonicalize{top-down=false})`.
    pub fn add_text(&mut self, registry: &PassRegistry, text: &str) -> Result<()> {
        self.registry.register(registry.passes());
        self.add_nested_text(registry, text, 0)
    }

    fn add_nested_text(&mut self, registry: &PassRegistry, text: &str, depth: usize) -> Result<()> {
        ensure!(depth <= MAX_NESTING, "the pipeline nests deeper than the limit of {MAX_NESTING} levels");
        for step in split_outside(text, |character| character == ',')? {
            let (name, rest) = step.split_at(step.find(['(', '{']).unwrap_or(step.len()));
            let name = name.trim();
            let inside = |open, close| rest.strip_prefix(open)?.strip_suffix(close);
            if let Some(steps) = inside('(', ')') {
                let mut nested = Self::on(name);
                nested.add_nested_text(registry, steps, depth + 1)?;
                self.nest(nested);
                continue;
            }
            let settings = if rest.is_empty() { Some("") } else { inside('{', '}') };
            let Some(settings) = settings else {
                bail!("expected `pass`, `pass{{options}}` or `op(passes)`, found '{step}'");
            };
            let def = registry.get(name).ok_or_else(|| error!("unknown pass '{name}'"))?;
            self.add(def, settings)?;
        }
        Ok(())
    }

    /// Adds a pass, with options such as `top-down=false max-iterations=2`.
    pub fn add(&mut self, def: &'static PassDef, settings: &str) -> Result<()> {
        let about_pass = |error: Error| error.about(def.name());
        let mut pass = match def.body {
            Body::Function(run) => Box::new(Stateless(run)),
            Body::Pass(make) => make(),
            Body::Pipeline(make) => {
                let mut named = make();
                options::set_from_text(&mut *named, settings).map_err(about_pass)?;
                return named.expand(self);
            }
        };
        options::set_from_text(&mut *pass, settings).map_err(about_pass)?;
        self.add_boxed(def, pass);
        Ok(())
    }

    /// Adds passes with their default options.
    pub fn add_all(&mut self, defs: &[&'static PassDef]) -> Result<()> {
        defs.iter().try_for_each(|def| self.add(def, ""))
    }

    /// Adds `pass` with the options and state that it has, under the name of `def` and for its ops.
    pub fn add_with(&mut self, def: &'static PassDef, pass: impl Pass) {
        self.add_boxed(def, Box::new(pass));
    }

    fn add_boxed(&mut self, def: &'static PassDef, mut pass: Box<dyn Pass>) {
        let settings = options::changes_as_text(&mut *pass, &def.options());
        self.steps.push(Step::Pass(Instance { def, pass: pass.into(), settings }));
    }

    /// Adds a pipeline for the ops directly inside.
    pub fn nest(&mut self, nested: Pipeline) {
        self.steps.push(Step::Nested(nested));
    }

    /// Whether there is no pass.
    pub fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    /// The passes of type `P`, also in nested pipelines, to read their options or their state.
    pub fn passes<P: Pass>(&self) -> Vec<&P> {
        let mut found = Vec::new();
        for step in &self.steps {
            match step {
                Step::Pass(instance) => found.extend((&*instance.pass as &dyn Any).downcast_ref::<P>()),
                Step::Nested(nested) => found.extend(nested.passes::<P>()),
            }
        }
        found
    }
}

/// The text that [`Pipeline::parse`] reads.
impl fmt::Display for Pipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text_of = |step: &Step| match step {
            Step::Pass(Instance { def, settings, .. }) if settings.is_empty() => def.name().to_owned(),
            Step::Pass(Instance { def, settings, .. }) => format!("{}{{{settings}}}", def.name()),
            Step::Nested(nested) => nested.to_string(),
        };
        let steps: Vec<String> = self.steps.iter().map(text_of).collect();
        write!(f, "{}({})", self.anchor, steps.join(","))
    }
}

impl fmt::Debug for Pipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
