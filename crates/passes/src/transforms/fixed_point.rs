//! `composite-fixed-point-pass`

use smalti_ir::{Op, Result};

use crate::equivalence::Correspondence;
use crate::{Pass, PassDef, PassRun, Pipeline, option_choices, pass_options};

/// Repeats a pipeline until a round leaves the IR as it was.
pub static COMPOSITE_FIXED_POINT: PassDef =
    PassDef::of::<FixedPoint>("composite-fixed-point-pass", "Repeat a pipeline until it changes nothing");

option_choices! {
    enum OnFailure {
        "warn" => Warn,
        "error" => Error,
        "silent" => Silent,
    }
}

pass_options! {
    struct FixedPoint {
        /// What messages call it
        "name" => name: String = "CompositeFixedPointPass".to_owned(),
        /// The passes to repeat
        "pipeline" => pipeline: String = String::new(),
        /// How many rounds may change the IR
        "max-iterations" => max_iterations: i64 = 10,
        /// What to do if those are too few
        "on-convergence-failure" => on_failure: OnFailure = OnFailure::Warn,
    }
}

impl Pass for FixedPoint {
    fn run(&self, pass: &mut PassRun<'_>, root: Op) -> Result<()> {
        let pipeline = Pipeline::parse(pass.registry(), &self.pipeline)?;
        let limit = self.max_iterations;
        if limit < 1 {
            return Err(root.error(pass, format!("max-iterations must be at least 1, not {limit}")));
        }
        for _ in 0..limit {
            if !changes(pass, &pipeline, root)? {
                return Ok(());
            }
        }
        // As in MLIR, the limit is noticed only after one more round.
        pass.run_pipeline(&pipeline, root)?;
        let failure = root.error(pass, format!("{} does not converge in {limit} iterations", self.name));
        match self.on_failure {
            OnFailure::Error => return Err(failure),
            OnFailure::Warn => pass.warn(failure),
            OnFailure::Silent => {}
        }
        Ok(())
    }
}

/// Runs `pipeline`, and tells whether `root` differs afterwards.
fn changes(pass: &mut PassRun<'_>, pipeline: &Pipeline, root: Op) -> Result<bool> {
    // A pass may undo what another has done, so the revision of the IR does not tell.
    let before = pass.clone_op(root);
    let differs = pass.run_pipeline(pipeline, root).map(|()| !Correspondence::default().ops(pass, before, root));
    pass.erase(before)?;
    differs
}
