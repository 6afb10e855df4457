//! `composite-fixed-point-pass`

use smalti_ir::{Op, Result};

use crate::equivalence::Correspondence;
use crate::{PassDef, PassOption, PassRun, Pipeline};

/// Repeats a pipeline until a round leaves the IR as it was.
pub static COMPOSITE_FIXED_POINT: PassDef =
    PassDef::new("composite-fixed-point-pass", "Repeat a pipeline until it changes nothing", run).with_options(&[
        PassOption::text("name", "CompositeFixedPointPass", "What messages call it"),
        PassOption::text("pipeline", "", "The passes to repeat"),
        PassOption::int("max-iterations", 10, "How many rounds may change the IR"),
        PassOption::choice("on-convergence-failure", &["warn", "error", "silent"], "What to do if those are too few"),
    ]);

fn run(pass: &mut PassRun<'_>, root: Op) -> Result<()> {
    let pipeline = Pipeline::parse(pass.registry(), pass.text("pipeline"))?;
    let limit = pass.int("max-iterations");
    if limit < 1 {
        return Err(root.error(pass, format!("max-iterations must be at least 1, not {limit}")));
    }
    for _ in 0..limit {
        // A pass may undo what another has done, so the revision of the IR does not tell.
        let before = pass.clone_op(root);
        let is_same = pass.run_pipeline(&pipeline, root).map(|()| Correspondence::default().ops(pass, before, root));
        pass.erase(before)?;
        if is_same? {
            return Ok(());
        }
    }
    // As in MLIR, the limit is noticed only after one more round.
    pass.run_pipeline(&pipeline, root)?;
    let failure = root.error(pass, format!("{} does not converge in {limit} iterations", pass.text("name")));
    match pass.text("on-convergence-failure") {
        "error" => return Err(failure),
        "warn" => pass.warn(failure),
        _ => {}
    }
    Ok(())
}
