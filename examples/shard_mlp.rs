//! Builds a two-layer network, annotates two tensors, and lets propagation shard the rest.
//!
//!     cargo run -p smalti-examples --example shard_mlp

use smalti::{Ir, Result, Type, func, sdy, stablehlo};

fn main() -> Result<()> {
    let cx = smalti::context();
    let mut ir = Ir::new(&cx);
    let inputs = [[128, 512], [512, 2048], [2048, 512]].map(|shape| cx.tensor(&shape, Type::F32));

    let module = ir.module(|b| {
        let mesh = sdy::mesh(b, "mesh", &[("data", 4), ("model", 2)])?;
        let by_batch = mesh.sharding().dim(&["data"]).dim(&[]).build(&cx)?;
        let by_feature = mesh.sharding().open_dim().dim(&["model"]).build(&cx)?;
        func::define(b, "main", inputs, |b, [x, up, down]| {
            let x = sdy::sharding_constraint(b, x, by_batch)?;
            let hidden = stablehlo::dot(b, x, up)?;
            let hidden = sdy::sharding_constraint(b, hidden, by_feature)?;
            let hidden = stablehlo::tanh(b, hidden)?;
            Ok([stablehlo::dot(b, hidden, down)?])
        })
    })?;

    let report = smalti::shard(&mut ir, module)?;
    sdy::propagate(&mut ir, module)?;
    println!("{}\n{report}", ir.display(module));
    Ok(())
}
