//! Sequences of passes, and their text: `builtin.module(symbol-dce,func.func(cse))`.

use std::fmt;

use smalti_ir::{Result, bail, ensure, error};

use crate::options::split_outside_brackets;
use crate::pass::Body;
use crate::{Options, PassDef};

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

#[derive(Clone, Debug)]
pub(crate) enum Step {
    Pass(&'static PassDef, Options),
    /// Runs on the ops directly inside that have the pipeline's anchor.
    Nested(Pipeline),
}

/// Passes in order, some of them for nested ops.
#[derive(Clone, Debug)]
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

    /// The options of each run of `pass`, also in nested pipelines.
    pub fn options_of(&self, pass: &PassDef) -> Vec<&Options> {
        let mut found = Vec::new();
        for step in &self.steps {
            match step {
                Step::Pass(own, options) if own.name() == pass.name() => found.push(options),
                Step::Pass(..) => {}
                Step::Nested(nested) => found.extend(nested.options_of(pass)),
            }
        }
        found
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
        for step in split_outside_brackets(text, |c| c == ',')? {
            let (name, rest) = step.split_at(step.find(['(', '{']).unwrap_or(step.len()));
            let (name, inside) = (name.trim(), |open, close| rest.strip_prefix(open)?.strip_suffix(close));
            if let Some(steps) = inside('(', ')') {
                let mut nested = Self::on(name);
                nested.add_nested_text(registry, steps, depth + 1)?;
                self.nest(nested);
            } else if let Some(options) = inside('{', '}').or(rest.is_empty().then_some("")) {
                self.add(registry.get(name).ok_or_else(|| error!("unknown pass '{name}'"))?, options)?;
            } else {
                bail!("expected `pass`, `pass{{options}}` or `op(passes)`, found '{step}'");
            }
        }
        Ok(())
    }

    /// Adds a pass, with options such as `top-down=false max-iterations=2`.
    pub fn add(&mut self, pass: &'static PassDef, options: &str) -> Result<()> {
        let options = Options::parse(pass.options(), options).map_err(|error| error.about(pass.name()))?;
        match pass.body {
            Body::Expand(expand) => return expand(&options, self),
            Body::Run(_) => self.steps.push(Step::Pass(pass, options)),
        }
        Ok(())
    }

    /// Adds a pipeline for the ops directly inside.
    pub fn nest(&mut self, nested: Pipeline) {
        self.steps.push(Step::Nested(nested));
    }

    /// Whether there is no pass.
    pub fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }
}

impl fmt::Display for Pipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let step = |step: &Step| match step {
            Step::Pass(pass, options) => format!("{}{options}", pass.name()),
            Step::Nested(nested) => nested.to_string(),
        };
        write!(f, "{}({})", self.anchor, self.steps.iter().map(step).collect::<Vec<_>>().join(","))
    }
}
