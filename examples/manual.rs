//! Runs the Rust of the pages in `docs`. `tests/compare/test_manual.py` checks that each of their lines stands here, or
//! in another example.

use smalti::amd::{self, Arch, Output};
use smalti::bytecode::Wire::{Implied, Natural};
use smalti::bytecode::{Codec, Encoding};
use smalti::eval::Tensor;
use smalti::ir::{ParseOptions, Place};
use smalti::passes::{PassManager, Pipeline};
use smalti::sdy::{self, AxisRefAttr, MeshAxisAttr};
use smalti::stablehlo::{self, AddOp, DotOp, Precision, TokenType};
use smalti::{Builder, Ir, Type, func, quant};

type Outcome = Result<(), Box<dyn std::error::Error>>;

#[test]
fn library() -> Outcome {
    let mut ir = Ir::new(&smalti::context());
    let bytes =
        b"func.func @f(%x: tensor<i8>) -> tensor<i8> { %0 = stablehlo.add %x, %x : tensor<i8> return %0 : tensor<i8> }";
    let bytes = bytes.to_vec();
    let module = smalti::read(&mut ir, &bytes, &ParseOptions::file("model.mlir"))?;
    let adds: Vec<AddOp> = module.walk(&ir).filter_map(|op| op.cast(&ir)).collect();
    for add in adds {
        let (lhs, rhs) = (add.lhs(&ir), add.rhs(&ir));
        let product = stablehlo::multiply(&mut Builder::at(&mut ir, Place::Before(*add)), lhs, rhs)?;
        ir.replace(add, &[product])?;
    }
    ir.verify(module)?;
    println!("{}", ir.display(module).with_locations());
    assert!(ir.display(module).to_string().contains("stablehlo.multiply"));

    let pipeline = Pipeline::parse(&smalti::pass_registry(), "inline,func.func(cse)")?;
    let report = PassManager::new(pipeline).run(&mut ir, module)?;
    assert_eq!(report.timings[1].name, "cse");
    Ok(())
}

#[test]
fn manual_computation() -> Outcome {
    let mut ir = Ir::new(&smalti::context());
    let ty = ir.tensor(&[8], Type::F32);
    let module = ir.module(|b| {
        let mesh = sdy::mesh(b, "mesh", &[("data", 4)])?;
        let cut = mesh.sharding().dim(&["data"]).build(b)?;
        let whole = mesh.sharding().dim(&[]).build(b)?;
        func::define(b, "main", [ty], |b, [x]| {
            let sums = sdy::manual_computation(b, &["data"], &[(x, cut)], &[whole], |b, pieces| {
                Ok([mesh.all_reduce(b, pieces[0], &["data"], stablehlo::add)?])
            })?;
            Ok(sums)
        })
    })?;
    let x = Tensor::new(&[8], &[1f32, 2.0, 1.0, 2.0, 1.0, 2.0, 1.0, 2.0])?;
    assert_eq!(smalti::eval::evaluate(&mut ir, module, &[x])?[0].to_vec::<f32>()?, [4.0, 8.0]);
    Ok(())
}

#[test]
fn evaluator() -> Outcome {
    let mut ir = Ir::new(&smalti::context());
    let matrix = ir.tensor(&[2, 2], Type::F32);
    let module = ir.module(|b| func::define(b, "main", [matrix], |b, [x]| Ok([stablehlo::dot(b, x, x)?])))?;
    let x = Tensor::new(&[2, 2], &[1f32, 2.0, 3.0, 4.0])?;
    let results = smalti::eval::evaluate(&mut ir, module, &[x])?;
    let values: Vec<f32> = results[0].to_vec()?;
    assert_eq!(values, [7.0, 10.0, 15.0, 22.0]);
    Ok(())
}

#[test]
fn stablehlo_and_shardy() -> Outcome {
    let cx = smalti::context();
    let mut ir = Ir::new(&cx);
    let inputs = [cx.tensor(&[8, 4], Type::F32), cx.tensor(&[4, 16], Type::F32)];
    let module = ir.module(|b| {
        let mesh = sdy::mesh(b, "mesh", &[("data", 4), ("model", 2)])?;
        let by_rows = mesh.sharding().dim(&["data"]).open_dim().build(&cx)?;
        func::define(b, "main", inputs, |b, [x, w]| {
            let x = sdy::sharding_constraint(b, x, by_rows)?;
            let y = stablehlo::dot(b, x, w)?;
            let lowest = stablehlo::scalar(b, f32::NEG_INFINITY)?;
            let peak = stablehlo::reduce(b, y, lowest, &[1], |b, total, next| stablehlo::maximum(b, total, next))?;
            let peak = stablehlo::broadcast_in_dim(b, peak, &[8, 16], &[0])?;

            let wide = DotOp::builder(b, x, w)
                .with(DotOp::PRECISION_CONFIG, &[Precision::Highest, Precision::Highest])
                .result_types(&[cx.tensor(&[8, 16], Type::F64)])
                .value()?;

            let storage = quant::Storage::new(&cx, Type::I8, true)?;
            let element = quant::UniformType::per_tensor(&cx, storage, Type::F32, 0.5, 0)?;
            let stored = stablehlo::uniform_quantize(b, x, element.into())?;
            Ok([peak, wide, stored])
        })
    })?;
    let propagation = sdy::propagate(&mut ir, module)?;
    assert!(propagation.warnings().is_empty());
    assert!(
        ir.display(module).to_string().contains(r#"tensor<8x16xf64> {sdy.sharding = #sdy.sharding<@mesh, [{"data"}"#)
    );
    Ok(())
}

#[test]
fn planning() -> Outcome {
    use smalti::explain::{Chip, Hardware, PlanOptions};

    let mut ir = Ir::new(&smalti::context());
    let module = ir.parse(std::fs::read("gpt_train.mlir")?)?;
    let options = PlanOptions::new(Hardware::new(Chip::named("v5p")?), 8);
    let planned = smalti::plan(&mut ir, module, &options)?;
    let annotated = planned.module(&mut ir)?;
    println!("{}", planned.report);
    assert_eq!(smalti::shard(&mut ir, annotated)?.traffic(), planned.report.report.traffic());
    Ok(())
}

#[test]
fn compiler() -> Outcome {
    let mut ir = Ir::new(&smalti::context());
    let module = ir.parse(std::fs::read("matmul/matmul.ttir")?)?;
    let kernel = amd::compile(&mut ir, module, &amd::Options::new(Arch::Gfx942), &[Output::Hsaco, Output::Resources])?;
    assert!(kernel.hsaco.is_some_and(|object| object.starts_with(b"\x7FELF")));
    Ok(())
}

#[test]
fn simulator() -> Outcome {
    use smalti::sim::{Argument, Kernel, Launch};

    let llvm_ir = "define amdgpu_kernel void @scale(ptr addrspace(1) %p, i32 %n) {
      store i32 %n, ptr addrspace(1) %p
      ret void
    }"
    .to_owned();
    let (lds_bytes, mut bytes, mut printed) = (0, [0; 4], String::new());
    let kernel = Kernel::parse(&llvm_ir, "scale.ll", "gfx942")?;
    let launch = Launch::new([4, 1, 1], 4 * kernel.wave_size(), lds_bytes);
    kernel.run(&launch, &mut [Argument::Buffer(&mut bytes), Argument::Int(4000)], &mut printed)?;
    assert_eq!(i32::from_le_bytes(bytes), 4000);
    Ok(())
}

pub static CODEC: Codec = Codec {
    attrs: &[
        Encoding::new(1, MeshAxisAttr::def),
        Encoding::new(2, AxisRefAttr::def).wires(&[Natural, Implied(None)]),
        Encoding::new(3, AxisRefAttr::def),
    ],
    types: &[Encoding::new(0, TokenType::def)],
};
