//! `canonicalize`

use smalti_ir::{Ir, Op, Region, Result};

use super::{merge_equal_ops, simplify_regions};
use crate::rewrite::{Config, Outcome, greedily_with};
use crate::{PassDef, PassOption, PassRun};

/// Folds ops, erases dead ones and applies each op's canonical patterns.
pub static CANONICALIZE: PassDef =
    PassDef::new("canonicalize", "Fold ops and bring them to their canonical forms", run).repairing().with_options(&[
        PassOption::flag("top-down", true, "Start at the first op"),
        PassOption::choice(
            "region-simplify",
            &["normal", "disabled", "aggressive"],
            "How far to simplify control flow",
        ),
        PassOption::int("max-iterations", 10, "How often to go over all ops; -1 for no limit"),
        PassOption::int("max-num-rewrites", -1, "How many patterns may apply in one iteration; -1 for no limit"),
        PassOption::flag("test-convergence", false, "Fail if the IR still changes at the last iteration"),
        PassOption::text("disable-patterns", "", "Labels of patterns to leave out"),
        PassOption::text("enable-patterns", "", "Labels of the only patterns to apply"),
        PassOption::flag("cse-between-iterations", false, "Merge equal ops after each iteration"),
    ]);

fn run(pass: &mut PassRun<'_>, root: Op) -> Result<()> {
    let options = pass.options();
    let (enabled, disabled) = (options.list("enable-patterns"), options.list("disable-patterns"));
    let is_on = |label: &str| (enabled.is_empty() || enabled.contains(&label)) && !disabled.contains(&label);
    let (level, merges_ops) = (options.text("region-simplify"), options.flag("cse-between-iterations"));
    let simplify = |ir: &mut Ir, region: Region| {
        let simplified =
            level != "disabled" && simplify_regions(ir, region, level == "aggressive")? == Outcome::Changed;
        let merged = merges_ops && merge_equal_ops(ir, region)? == Outcome::Changed;
        Ok((simplified || merged).into())
    };
    let config = Config {
        simplify_region: Some(&simplify),
        canonical: Some(&is_on),
        top_down: options.flag("top-down"),
        max_iterations: u64::try_from(options.int("max-iterations")).ok(),
        max_rewrites: u64::try_from(options.int("max-num-rewrites")).ok(),
        must_converge: options.flag("test-convergence"),
        ..Config::default()
    };
    greedily_with(pass, root, &config).map(drop)
}
