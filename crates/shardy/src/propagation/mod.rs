//! Spreads the shardings that a program states to all its other tensors.
//!
//! [`graph`] numbers the tensors and ops. [`engine`] visits the ops in the order of [`worklist`], in the rounds of
//! [`schedule`]. A visit is a pure function, [`spread`], which [`steps`] remembers. The IR is written once, at the end.

pub(crate) mod debug;
mod engine;
mod graph;
mod groups;
mod priorities;
mod provenance;
pub(crate) mod schedule;
pub(crate) mod spread;
pub(crate) mod steps;
mod worklist;

pub use graph::Tensor;
pub use provenance::{Carrier, Hop, Origin, Propagation, Site};
use smalti_ir::{Ir, Op, Result, Value};

use self::engine::Engine;
use self::graph::Graph;
use self::groups::Groups;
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
    fn aggressiveness(self) -> &'static [bool] {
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
    pub debug: debug::Wanted,
}

impl Options {
    /// What the pipeline uses.
    pub const FULL: Self = Self {
        strategy: Strategy::Aggressive,
        op_priorities: true,
        user_priorities: true,
        conservative: false,
        kept_rules: KeptRules::Needed,
        debug: debug::Wanted { origins: false, edges: false },
    };
}

/// `copies` lists the values whose sharding an earlier pass copied from another, each with that other.
pub(crate) fn run(ir: &mut Ir, module: Op, options: &Options, copies: &[(Value, Value)]) -> Result<Propagation> {
    let recorder = debug::Recorder::start(ir, module, options.debug);
    check_types(ir, module)?;
    let mut warnings = Vec::new();
    let groups = Groups::align(ir, module, &mut warnings)?;
    let mut rules = Rules::new(options.conservative);
    let graph = Graph::new(ir, module, &mut rules)?;

    let mut engine = Engine::new(ir, options, &graph, &groups, rules)?;
    engine.recorder = recorder;
    let initial = engine.current.clone();
    if options.user_priorities { priorities::run_by_priority(&mut engine) } else { engine.run() }?;
    engine.store()?;
    if options.kept_rules != KeptRules::None {
        engine.store_rules();
    }
    let Engine { history, steps, layouts, recorder, .. } = engine;
    if options.kept_rules == KeptRules::None {
        export::drop_rules(ir, module)?;
    }
    recorder.map_or(Ok(()), |recorder| recorder.finish(ir, module))?;

    let copies =
        [(copies, Carrier::Copy), (&groups.copies[..], Carrier::Group)].into_iter().flat_map(|(copies, carrier)| {
            let graph = &graph;
            copies
                .iter()
                .filter_map(move |&(copy, source)| Some((graph.tensor(copy)?, (graph.tensor(source)?, carrier))))
        });
    let copies = copies.collect();
    Ok(Propagation {
        history,
        slots: graph.slots,
        steps: steps.all,
        layouts,
        initial,
        copies,
        warnings,
        ids: Default::default(),
    })
}

fn check_types(ir: &Ir, module: Op) -> Result<()> {
    for op in module.walk_post_order(ir) {
        for ty in op.result_types(ir).filter(|ty| !ty.has_static_shape(ir)) {
            if ty.is_shaped(ir) || ty.as_tuple(ir).is_some() {
                let message =
                    format!("shardings propagate only through static shapes without tuples, not {}", ty.display(ir));
                return Err(op.error(ir, message));
            }
        }
    }
    Ok(())
}
