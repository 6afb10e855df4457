//! Builds a tensor-parallel MLP for 8 devices, and writes it as a portable artifact that XLA and PJRT plugins compile.
//!
//!     cargo run -p smalti-examples --example mlp_artifact -- mlp.mlirbc

use smalti::portable::{self, Version};
use smalti::{Ir, Op, Type, func, sdy, stablehlo};

/// `relu(x @ up) @ down`, with the batch cut along `data` and the hidden features along `model`.
fn mlp(ir: &mut Ir) -> smalti::Result<Op> {
    let inputs = [[16, 64], [64, 256], [256, 64]].map(|shape| ir.tensor(&shape, Type::F32));
    let module = ir.module(|b| {
        let mesh = sdy::mesh(b, "mesh", &[("data", 2), ("model", 4)])?;
        let layouts: [[&[&str]; 2]; 3] = [[&["data"], &[]], [&[], &["model"]], [&["model"], &[]]];
        func::define(b, "main", inputs, |b, arguments| {
            for (argument, [rows, columns]) in arguments.into_iter().zip(layouts) {
                let sharding = mesh.sharding().dim(rows).dim(columns).build(b)?;
                sdy::set_sharding(b, argument, sharding)?;
            }
            let [x, up, down] = arguments;
            let hidden = stablehlo::dot(b, x, up)?;
            let hidden_type = hidden.ty(b);
            let zero = stablehlo::full(b, hidden_type, 0.0)?;
            let hidden = stablehlo::maximum(b, hidden, zero)?;
            Ok([stablehlo::dot(b, hidden, down)?])
        })
    })?;
    ir.set_attr(module, "mhlo.num_partitions", ir.int(Type::I32, 8)?);
    Ok(module)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args_os().nth(1).ok_or("usage: mlp_artifact OUTPUT")?;
    let mut ir = Ir::new(&smalti::context());
    let module = mlp(&mut ir)?;
    sdy::propagate(&mut ir, module)?;
    std::fs::write(path, portable::serialize(&mut ir, module, Version::CURRENT)?)?;
    Ok(())
}
