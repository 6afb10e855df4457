//! What the unit tests share.

pub mod generator;
pub mod interpreter;
mod transforms;

use smalti_ir::{Context, Ir, Op};

pub fn context() -> Context {
    let cx = Context::new();
    crate::load_dialects(&cx).unwrap();
    cx
}

/// The valid module that `source` is.
pub fn parse(source: &str) -> (Ir, Op) {
    let mut ir = Ir::new(&context());
    let module = ir.parse(source).unwrap_or_else(|error| panic!("{error}\n{source}"));
    ir.verify(module).unwrap();
    (ir, module)
}

pub fn print(ir: &Ir, module: Op) -> String {
    ir.verify(module).unwrap();
    ir.display(module).to_string()
}

/// The seeds of a test that tries `count` kernels. `SMALTI_SEEDS` multiplies that, for a longer search.
pub fn seeds(count: u64) -> std::ops::Range<u64> {
    0..count * std::env::var("SMALTI_SEEDS").map_or(1, |factor| factor.parse().unwrap())
}

/// Arguments for a [random kernel](generator::kernel), and its program's id.
pub fn launch(rng: &mut fastrand::Rng) -> (Vec<i128>, i128) {
    let program_id = if rng.u8(..4) == 0 { rng.i128(0..i32::MAX.into()) } else { rng.i128(0..8) };
    (generator::arguments(rng), program_id)
}
