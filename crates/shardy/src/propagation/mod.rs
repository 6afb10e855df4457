//! Spreads the shardings that a program states to all its other tensors.
//!
//! Propagation is a data-flow analysis. Its state is a sharding for each tensor, and its transfer function is a *step*,
//! which looks at the tensors of one op and extends their open dimensions with axes that the others have along the same
//! factor. A step only ever appends axes, and a mesh has finitely many, so repeating steps reaches a fixed point.
//!
//! That fixed point is not unique. In `%c = add(%a, %b)`, with `"x"` on the rows of `%a` and on the columns of `%b`,
//! `%c` can have only one of the two, and an earlier step at another op may decide which. So the order of the steps is
//! part of the result, and it is Shardy's. From the outermost loop to the innermost:
//!
//! | Module | Orders by |
//! |---|---|
//! | [`user_priorities`] | The priorities in the annotations |
//! | [`op_priorities`] | The kind of op, in five rounds |
//! | [`worklist`] | The position of the op, and what has just changed |
//! | [`factors`] | The factor, within one step |
//!
//! [`graph`] numbers the tensors and ops, and [`engine`] runs the loops on those numbers. A step is a pure function,
//! which [`steps`] computes once for all ops that are alike. The IR is written only at the end, by [`write_back`].

pub(crate) mod debug;
mod engine;
pub(crate) mod factors;
mod graph;
mod groups;
mod history;
pub(crate) mod op_priorities;
mod provenance;
pub(crate) mod steps;
pub(crate) mod table;
mod user_priorities;
mod worklist;
mod write_back;

pub use graph::Tensor;
use hashbrown::HashMap;
pub use provenance::{Carrier, Hop, Origin, Propagation, Site};
use smalti_ir::{Error, Ir, Op, Result};

use self::debug::{DebugOptions, Recorder};
use self::engine::{Engine, Solution};
use self::graph::Graph;
use self::groups::Groups;
use self::history::History;
pub(crate) use self::provenance::CopiedSharding;
use crate::export;
use crate::rules::Rules;

smalti_passes::option_choices! {
    /// How a conflict between two factors that want one axis ends.
    pub(crate) enum Strategy {
        /// In each tensor, the stronger gets it.
        "aggressive" => Aggressive,
        /// Neither gets it.
        "basic" => Basic,
        "basic-then-aggressive" => BasicThenAggressive,
    }
}

impl Strategy {
    /// For each sweep of a round, whether it is aggressive.
    fn sweeps(self) -> &'static [bool] {
        match self {
            Self::Basic => &[false],
            Self::Aggressive => &[true],
            Self::BasicThenAggressive => &[false, true],
        }
    }
}

/// Which rules are on the ops afterwards, besides custom ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum KeptRules {
    None,
    /// Those that later passes could not work out again. To them this is as good as all, and it costs far less.
    Needed,
    All,
}

#[derive(Clone, Debug)]
pub(crate) struct Options {
    pub strategy: Strategy,
    pub op_priorities: bool,
    pub user_priorities: bool,
    /// Never split an axis, and stay out of dimensions that need padding or halos.
    pub conservative: bool,
    pub kept_rules: KeptRules,
    pub debug: DebugOptions,
}

impl Options {
    /// What the pipeline uses.
    pub const FULL: Self = Self {
        strategy: Strategy::Aggressive,
        op_priorities: true,
        user_priorities: true,
        conservative: false,
        kept_rules: KeptRules::Needed,
        debug: DebugOptions { origins: false, edges: false },
    };
}

/// Propagates the shardings of `module`, and returns the warnings.
pub(crate) fn run(ir: &mut Ir, module: Op, options: &Options) -> Result<Vec<Error>> {
    let mut problem = Problem::new(ir, module, options)?;
    problem.solve(ir, module, options, None)?;
    Ok(problem.groups.warnings)
}

/// Like [`run`], but keeps the history from which [`Propagation::origin`] answers. `copies` are from earlier passes.
pub(crate) fn run_with_provenance(
    ir: &mut Ir,
    module: Op,
    options: &Options,
    copies: &[CopiedSharding],
) -> Result<Propagation> {
    let mut problem = Problem::new(ir, module, options)?;
    let mut history = History::new(ir, &problem.graph);
    let solution = problem.solve(ir, module, options, Some(&mut history))?;

    let Problem { graph, groups, .. } = problem;
    let mut sources = HashMap::new();
    for (copies, carrier) in [(copies, Carrier::Copy), (&groups.copies[..], Carrier::Group)] {
        for copy in copies {
            if let (Some(to), Some(from)) = (graph.tensor(copy.to), graph.tensor(copy.from)) {
                sources.insert(to, (from, carrier));
            }
        }
    }
    Ok(Propagation::new(history, graph.slots, solution, sources, groups.warnings))
}

/// A module as propagation sees it.
struct Problem {
    graph: Graph,
    groups: Groups,
    rules: Rules,
    recorder: Option<Recorder>,
}

impl Problem {
    fn new(ir: &mut Ir, module: Op, options: &Options) -> Result<Self> {
        let recorder = Recorder::start(ir, module, options.debug);
        check_types(ir, module)?;
        let groups = Groups::align(ir, module)?;
        let mut rules = Rules::new(options.conservative);
        let graph = Graph::new(ir, module, &mut rules)?;
        Ok(Self { graph, groups, rules, recorder })
    }

    /// Finds the shardings, and writes them into the IR.
    fn solve(&mut self, ir: &mut Ir, module: Op, options: &Options, history: Option<&mut History>) -> Result<Solution> {
        let mut engine = Engine::new(ir, options, &self.graph, &self.groups, &self.rules)?;
        engine.history = history;
        engine.recorder = self.recorder.as_mut();
        if options.user_priorities {
            user_priorities::run(&mut engine)?;
        } else {
            engine.run()?;
        }
        let mut solution = engine.solution;

        write_back::shardings(ir, &self.graph, &mut solution)?;
        match options.kept_rules {
            KeptRules::None => export::drop_rules(ir, module)?,
            kept => write_back::rules(ir, &self.graph, &mut self.rules, kept),
        }
        if let Some(recorder) = self.recorder.take() {
            recorder.finish(ir, module)?;
        }
        Ok(solution)
    }
}

fn check_types(ir: &Ir, module: Op) -> Result<()> {
    // Neighbouring ops mostly have one type.
    let mut last_checked = None;
    for op in module.walk_post_order(ir) {
        for ty in op.result_types(ir) {
            if last_checked == Some(ty) {
                continue;
            }
            if !ty.has_static_shape(ir) && (ty.is_shaped(ir) || ty.as_tuple(ir).is_some()) {
                let ty = ty.display(ir);
                let message = format!("shardings propagate only through static shapes without tuples, not {ty}");
                return Err(op.error(ir, message));
            }
            last_checked = Some(ty);
        }
    }
    Ok(())
}
