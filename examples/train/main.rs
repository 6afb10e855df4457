//! Trains a transformer that JAX has exported, with no Python, until its loss has fallen to a tenth.
//!
//!     cargo run -p smalti-examples --example train
//!
//! It runs on the plugin in `SMALTI_PJRT`, or else on the evaluator. `export.py` has the model, and writes both programs.

use smalti::engine::Engine;
use smalti::eval::Tensor;
use smalti::ir::{ParseOptions, bail};
use smalti::{Ir, Result};

const BATCH: usize = 8;
const LENGTH: usize = 7;
const VOCABULARY: usize = 16;
const MOST_STEPS: usize = 100;

/// Sequences that count up in threes, from other starts at each step.
fn batch(step: usize) -> Result<Tensor> {
    let token = |index: usize| ((5 * step + index / LENGTH + 3 * (index % LENGTH)) % VOCABULARY) as i32;
    Tensor::new(&[BATCH, LENGTH], &Vec::from_iter((0..BATCH * LENGTH).map(token)))
}

fn main() -> Result<()> {
    let ir = &mut Ir::new(&smalti::context());
    let init = smalti::read(ir, include_bytes!("init.jax"), &ParseOptions::file("init.jax"))?;
    let step = smalti::read(ir, include_bytes!("step.jax"), &ParseOptions::file("step.jax"))?;
    let engine = Engine::from_environment(ir, step)?;
    let mut step = engine.compile(ir, step)?;

    // The weights are made on the devices and stay there. Each step takes the last ones as a donation.
    let mut weights = engine.compile(ir, init)?.run(&[])?;
    let mut first_loss = None;
    for number in 0..MOST_STEPS {
        let tokens = step.upload(weights.len(), &batch(number)?)?;
        let mut results = step.run(&Vec::from_iter(weights.iter().chain([&tokens])))?;
        let loss = results.remove(weights.len()).to_tensor()?.to_vec::<f32>()?[0];
        weights = results;

        println!("step {number:2}: loss {loss}");
        if loss < *first_loss.get_or_insert(loss) / 10.0 {
            return Ok(());
        }
    }
    bail!("the loss has not fallen to a tenth in {MOST_STEPS} steps")
}
