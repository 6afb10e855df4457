//! A pass that turns the demo dialect into StableHLO.

use smalti::passes::PassDef;
use smalti::passes::rewrite::{self, Outcome, Rewriter, pattern};
use smalti::{Result, stablehlo};

use crate::demo::RepeatOp;

pub static LOWER: PassDef = PassDef::new("demo-lower", "Turn demo ops into StableHLO", |pass, function| {
    rewrite::greedily(pass, function, &[pattern!(lower_repeat)]).map(drop)
})
.on("func.func");

fn lower_repeat(rw: &mut Rewriter<'_>, op: RepeatOp) -> Result<Outcome> {
    let (copies, axis) = (vec![op.input(rw); op.count(rw) as usize], op.axis(rw));
    let joined = stablehlo::concatenate(&mut rw.before(op), &copies, axis)?;
    rw.replace(op, &[joined])?;
    Ok(Outcome::Changed)
}
