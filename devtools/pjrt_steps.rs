//! `pjrt_steps ARRAYS STEPS` runs a step that does next to nothing to donated arrays on four devices, so that all its time
//! is overhead. It prints the seconds of a step, and by how many KiB the process has grown after a warm-up.

use std::time::Instant;

use smalti::engine::{Array, Engine, Executable};
use smalti::eval::Tensor;
use smalti::{Ir, Op, Type, func, sdy, stablehlo};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn program(ir: &mut Ir, arrays: usize) -> smalti::Result<Op> {
    let types = vec![ir.tensor(&[8], Type::F32); arrays];
    ir.module(|b| {
        let sharding = sdy::mesh(b, "mesh", &[("x", 4)])?.sharding().dim(&["x"]).build(b)?;
        let main = func::define_with(b, "main", &types, |b, arguments| {
            let negate = |&x| sdy::set_sharding(b, x, sharding).and_then(|()| stablehlo::negate(b, x));
            arguments.iter().map(negate).collect::<smalti::Result<Vec<_>>>()
        })?;
        (0..arrays).try_for_each(|index| func::donate(b, main, index, index))
    })
}

/// Each step uploads its first argument and reads its first result, as one of training does with a batch and a loss.
fn run(step: &mut Executable, state: &mut Vec<Array>, steps: usize) -> Result<()> {
    let batch = Tensor::new(&[8], &[1f32; 8])?;
    for _ in 0..steps {
        state[0] = step.upload(0, &batch)?;
        *state = step.run(&Vec::from_iter(state.iter()))?;
        state[0].to_tensor()?;
    }
    Ok(())
}

fn resident_kib() -> Result<i64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let line =
        status.lines().find_map(|line| line.strip_prefix("VmRSS:")).ok_or("the size of the process is unknown")?;
    Ok(line.trim_end_matches("kB").trim().parse()?)
}

fn main() -> Result<()> {
    let numbers: Vec<usize> =
        std::env::args().skip(1).map(|number| number.parse()).collect::<std::result::Result<_, _>>()?;
    let [arrays, steps] = numbers[..] else { return Err("usage: pjrt_steps ARRAYS STEPS".into()) };
    let ir = &mut Ir::new(&smalti::context());
    let module = program(ir, arrays)?;
    let mut step = Engine::from_environment(ir, module)?.compile(ir, module)?;
    let zeros = Tensor::new(&[8], &[0f32; 8])?;
    let mut state = (0..arrays).map(|index| step.upload(index, &zeros)).collect::<smalti::Result<Vec<_>>>()?;

    run(&mut step, &mut state, steps / 5)?;
    let before = resident_kib()?;
    let start = Instant::now();
    run(&mut step, &mut state, steps)?;
    println!("{} {}", start.elapsed().as_secs_f64() / steps as f64, resident_kib()? - before);
    Ok(())
}
