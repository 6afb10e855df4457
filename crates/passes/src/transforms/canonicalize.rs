//! `canonicalize`

use smalti_ir::{Ir, Op, Region, Result};

use super::{merge_equal_ops, simplify_regions};
use crate::rewrite::{Config, Outcome, greedily_with};
use crate::{Pass, PassDef, PassRun, option_choices, pass_options};

/// Folds ops, erases dead ones and applies each op's canonical patterns.
pub static CANONICALIZE: PassDef =
    PassDef::of::<Canonicalize>("canonicalize", "Fold ops and bring them to their canonical forms").repairing();

option_choices! {
    /// How far `canonicalize` simplifies control flow.
    pub enum RegionSimplify {
        /// It erases unreachable blocks, dead ops and dead block arguments.
        "normal" => Normal,
        /// It leaves blocks as they are.
        "disabled" => Disabled,
        /// It also merges equal blocks.
        "aggressive" => Aggressive,
    }
}

pass_options! {
    /// The pass [`CANONICALIZE`].
    pub struct Canonicalize {
        /// Start at the first op
        "top-down" => top_down: bool = true,
        /// How far to simplify control flow
        "region-simplify" => region_simplify: RegionSimplify = RegionSimplify::Normal,
        /// How often to go over all ops; -1 for no limit
        "max-iterations" => max_iterations: i64 = 10,
        /// How many patterns may apply in one iteration; -1 for no limit
        "max-num-rewrites" => max_rewrites: i64 = -1,
        /// Fail if the IR still changes at the last iteration
        "test-convergence" => must_converge: bool = false,
        /// Labels of patterns to leave out
        "disable-patterns" => disabled_patterns: Vec<String> = Vec::new(),
        /// Labels of the only patterns to apply
        "enable-patterns" => enabled_patterns: Vec<String> = Vec::new(),
        /// Merge equal ops after each iteration
        "cse-between-iterations" => merges_ops: bool = false,
    }
}

impl Canonicalize {
    fn applies(&self, label: &str) -> bool {
        let is_among = |labels: &[String]| labels.iter().any(|listed| listed == label);
        let is_enabled = self.enabled_patterns.is_empty() || is_among(&self.enabled_patterns);
        is_enabled && !is_among(&self.disabled_patterns)
    }

    fn after_iteration(&self, ir: &mut Ir, region: Region) -> Result<Outcome> {
        let mut has_changed = false;
        if self.region_simplify != RegionSimplify::Disabled {
            let merges_blocks = self.region_simplify == RegionSimplify::Aggressive;
            has_changed |= simplify_regions(ir, region, merges_blocks)? == Outcome::Changed;
        }
        if self.merges_ops {
            has_changed |= merge_equal_ops(ir, region)? == Outcome::Changed;
        }
        Ok(has_changed.into())
    }
}

impl Pass for Canonicalize {
    fn run(&self, pass: &mut PassRun<'_>, root: Op) -> Result<()> {
        let config = Config {
            simplify_region: Some(&|ir, region| self.after_iteration(ir, region)),
            canonical: Some(&|label| self.applies(label)),
            top_down: self.top_down,
            max_iterations: u64::try_from(self.max_iterations).ok(),
            max_rewrites: u64::try_from(self.max_rewrites).ok(),
            must_converge: self.must_converge,
            ..Config::default()
        };
        greedily_with(pass, root, &config).map(drop)
    }
}
