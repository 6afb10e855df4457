//! The passes that propagate shardings.

use smalti_ir::{Op, Result, ensure};
use smalti_passes::{Pass, PassDef, PassOption, PassOptions, PassRun, pass_options};

use super::{FUNCTION, MODULE};
use crate::import;
use crate::propagation::debug::DebugOptions;
use crate::propagation::{self, KeptRules, Options, Strategy};
use crate::rules::Rules;

pub(super) static APPLY_SHARDING_CONSTRAINTS: PassDef = PassDef::of::<ApplyConstraints>(
    "sdy-apply-sharding-constraints",
    "Copies closed constraints to operands that have no sharding",
)
.on(MODULE);

pass_options! {
    struct ApplyConstraints {
        /// Note on each op which axes it passed on
        "debug-propagation-edge-sharding" => debug_edges: bool = false,
        /// Note on each value the annotation behind each axis
        "debug-sharding-origins" => debug_origins: bool = false,
    }
}

impl Pass for ApplyConstraints {
    fn run(&self, pass: &mut PassRun<'_>, module: Op) -> Result<()> {
        let debug = DebugOptions { origins: self.debug_origins, edges: self.debug_edges };
        import::apply_constraints(pass, module, debug).map(drop)
    }
}

pub(super) static POPULATE_RULES: PassDef =
    PassDef::of::<PopulateRules>("sdy-populate-op-sharding-rules", "Puts each op's sharding rule on it").on(FUNCTION);

pass_options! {
    struct PopulateRules {
        /// Never split an axis or shard what needs a halo
        "conservative-propagation" => conservative: bool = false,
        /// Changes no rule; accepted as jaxlib does
        "shardy-generates-device-code" => generates_device_code: bool = false,
    }
}

impl Pass for PopulateRules {
    fn run(&self, pass: &mut PassRun<'_>, function: Op) -> Result<()> {
        let mut rules = Rules::new(self.conservative);
        for op in function.walk(pass).collect::<Vec<_>>() {
            if let Some(rule) = rules.of(pass, op)? {
                rules.attach(pass, op, rule);
            }
        }
        Ok(())
    }
}

pub(super) static BASIC_PROPAGATE: PassDef =
    PassDef::made_by("sdy-basic-propagate", "Propagates the axes that nothing contests", || {
        Propagate::at(Level::Basic)
    })
    .on(MODULE);

pub(super) static AGGRESSIVE_PROPAGATE: PassDef =
    PassDef::made_by("sdy-aggressive-propagate", "Propagates shardings, settling conflicts tensor by tensor", || {
        Propagate::at(Level::Aggressive)
    })
    .on(MODULE);

pub(super) static OP_PRIORITY_PROPAGATE: PassDef =
    PassDef::made_by("sdy-op-priority-propagate", "Propagates shardings, through cheap ops first", || {
        Propagate::at(Level::OpPriority)
    })
    .on(MODULE);

pub(super) static USER_PRIORITY_PROPAGATE: PassDef =
    PassDef::made_by("sdy-user-priority-propagate", "Propagates shardings in the order of their priorities", || {
        Propagate::at(Level::UserPriority)
    })
    .on(MODULE);

/// The pipeline's own form of the last pass, which writes only the rules that its later passes read.
pub(super) static PIPELINE_PROPAGATE: PassDef =
    PassDef::new("sdy-user-priority-propagate", "", |pass, module| propagate_and_warn(pass, module, &Options::FULL))
        .on(MODULE);

/// How much a propagation pass does. Each level adds to the one before.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Level {
    Basic,
    Aggressive,
    OpPriority,
    UserPriority,
}

pass_options! {
    /// The options that propagation has at every level.
    struct Common {
        /// Never split an axis or shard what needs a halo
        "conservative-propagation" => conservative: bool = false,
        /// Note on each op which axes it passed on
        "debug-propagation-edge-sharding" => debug_edges: bool = false,
        /// Note on each value the annotation behind each axis
        "debug-sharding-origins" => debug_origins: bool = false,
        /// Leave each op's rule on it
        "keep-sharding-rules" => keeps_rules: bool = false,
        /// Must be empty: --mlir-print-ir-after-all shows the stages
        "module-dump-directory" => dump_directory: Option<String> = None,
        /// Changes no rule; accepted as jaxlib does
        "shardy-generates-device-code" => generates_device_code: bool = false,
    }
}

struct Propagate {
    level: Level,
    common: Common,
    strategy: Strategy,
    op_priorities: bool,
}

impl Propagate {
    fn at(level: Level) -> Box<dyn Pass> {
        let strategy = if level >= Level::Aggressive { Strategy::Aggressive } else { Strategy::Basic };
        Box::new(Self { level, common: Common::default(), strategy, op_priorities: level >= Level::OpPriority })
    }
}

impl PassOptions for Propagate {
    fn options(&mut self) -> Vec<PassOption<'_>> {
        let mut options = self.common.options();
        if self.level >= Level::Aggressive {
            options.push(PassOption::new("propagation-strategy", &mut self.strategy, "How conflicts end"));
        }
        if self.level >= Level::OpPriority {
            let summary = "Propagate through cheap ops first";
            options.push(PassOption::new("run-op-priority-propagation", &mut self.op_priorities, summary));
        }
        options
    }
}

impl Pass for Propagate {
    fn run(&self, pass: &mut PassRun<'_>, module: Op) -> Result<()> {
        let common = &self.common;
        ensure!(
            common.dump_directory.is_none(),
            "module-dump-directory is not supported; try --mlir-print-ir-after-all"
        );
        let options = Options {
            strategy: self.strategy,
            op_priorities: self.op_priorities,
            user_priorities: self.level == Level::UserPriority,
            conservative: common.conservative,
            kept_rules: if common.keeps_rules { KeptRules::All } else { KeptRules::None },
            debug: DebugOptions { origins: common.debug_origins, edges: common.debug_edges },
        };
        propagate_and_warn(pass, module, &options)
    }
}

fn propagate_and_warn(pass: &mut PassRun<'_>, module: Op, options: &Options) -> Result<()> {
    for warning in propagation::run(pass, module, options)? {
        pass.warn(warning);
    }
    Ok(())
}
