//! Random Triton kernels, compiled and run as machine code, must leave in memory what a plain evaluation of their IR
//! does.
//!
//! `SMALTI_SEEDS=100..2000` runs other kernels, and `SMALTI_SEEDS=7..8` just one.

mod accesses;
mod evaluator;
mod generator;
mod steps;

use std::ops::Range;

use generator::{Given, Program};
use smalti::amd::{self, Arch, Options, Output};
use smalti::ir::ParseOptions;
use smalti::sim::Argument;
use smalti::{Ir, Result};

const PROGRAMS: u32 = 2;
/// A loop that uses the result of an MFMA at once, and a pipelined tile of one element.
const RARE_SEEDS: [u64; 2] = [2729, 2977];

fn options(seed: u64) -> Options {
    let mut random = fastrand::Rng::with_seed(!seed);
    let mut options = Options::new(Arch::ALL[seed as usize % Arch::ALL.len()]);
    (options.num_warps, options.num_stages) = (1 << random.u32(0..4), random.u32(1..5));
    (options.buffer_ops, options.async_copy, options.local_prefetch) =
        (random.u8(..4) > 0, random.u8(..3) == 0, random.u8(..4) == 0);
    (options.matrix_instr_nonkdim, options.kpack) = (random.choice([0, 0, 16, 32]).unwrap(), random.u32(0..3));
    // A product and a sum that are rounded once would differ from the evaluation.
    options.fp_fusion = false;
    options
}

/// Whether the kernel has defined results, which it then must give.
fn check(seed: u64, program: &Program) -> Result<bool> {
    let mut ir = Ir::new(&smalti::context());
    let module = smalti::read(&mut ir, program.text.as_bytes(), &ParseOptions::file("random.ttir"))?;
    let Some(expected) = evaluator::evaluate(&ir, module, program.arguments.clone(), PROGRAMS) else {
        return Ok(false);
    };

    let compiled = amd::compile(&mut ir, module, &options(seed), &[Output::Hsaco])?;
    let (kernel, launch) = smalti::simulated(&compiled, [PROGRAMS, 1, 1])?;
    let mut actual = program.arguments.clone();
    let arguments = actual.iter_mut().map(|given| match given {
        Given::Buffer(bytes) => Argument::Buffer(bytes),
        Given::Int(value) => Argument::Int(*value),
    });
    kernel.run(&launch, &mut arguments.collect::<Vec<_>>(), &mut String::new())?;

    for (index, pair) in actual.iter().zip(&expected).enumerate() {
        if let (Given::Buffer(actual), Given::Buffer(expected)) = pair
            && let Some(byte) = actual.iter().zip(expected).position(|(actual, expected)| actual != expected)
        {
            smalti::ir::bail!("byte {byte} of %a{index} is {:#x}, and not {:#x}", actual[byte], expected[byte]);
        }
    }
    Ok(true)
}

fn seeds() -> Range<u64> {
    let chosen = std::env::var("SMALTI_SEEDS").unwrap_or_else(|_| "0..100".to_owned());
    let (start, end) = chosen.split_once("..").expect("SMALTI_SEEDS is START..END");
    start.parse().unwrap()..end.parse().unwrap()
}

#[test]
fn compiled_kernels_compute_what_their_ir_says() {
    let (mut undefined, mut failed) = (0, Vec::new());
    for seed in seeds().chain(RARE_SEEDS) {
        let program = generator::generate(seed);
        match check(seed, &program) {
            Ok(is_defined) => undefined += usize::from(!is_defined),
            Err(error) => {
                println!("seed {seed}: {error}\n{:?}\n{}", options(seed), program.text);
                failed.push(seed);
            }
        }
    }
    assert!(failed.is_empty(), "these seeds fail: {failed:?}");
    assert!(undefined * 10 <= seeds().count(), "{undefined} kernels have no defined result");
}
