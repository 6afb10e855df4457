//! What must hold for any input. Each check tells whether smalti accepted the input.

use std::path::Path;
use std::sync::LazyLock;

use smalti::bytecode::{self, WriteOptions};
use smalti::ir::{ParseOptions, PrintOptions};
use smalti::passes::{PassManager, PassRegistry, Pipeline, Verification, transforms};
use smalti::{Ir, Op, Result, amd, portable, sdy};

/// All passes but the one that writes a file, whose name would be the fuzzer's choice.
pub static PASSES: LazyLock<PassRegistry> = LazyLock::new(|| {
    let mut passes = smalti::pass_registry().passes().to_vec();
    passes.retain(|pass| pass.name() != "snapshot-op-locations");
    let mut registry = PassRegistry::new();
    registry.register(&passes);
    registry
});

/// What a job can ask for besides a pipeline.
pub const COMMANDS: [&str; 6] =
    ["shard", "per-device", "serialize", "compile gfx942", "compile gfx1100", "compile gfx950"];

const PIPELINE_INPUT: &str = r#"
    sdy.mesh @mesh = <["x"=2, "y"=2]>
    func.func private @twice(%x: tensor<8x8xf32>) -> tensor<8x8xf32> {
      %0 = stablehlo.add %x, %x : tensor<8x8xf32>
      return %0 : tensor<8x8xf32>
    }
    func.func @main(%x: tensor<8x8xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {"y"}]>}) -> tensor<8x8xf32> {
      %0 = call @twice(%x) : (tensor<8x8xf32>) -> tensor<8x8xf32>
      %1 = stablehlo.dot_general %0, %x, contracting_dims = [1] x [0] : (tensor<8x8xf32>, tensor<8x8xf32>) -> tensor<8x8xf32>
      return %1 : tensor<8x8xf32>
    }"#;

pub fn read(input: &[u8]) -> Result<(Ir, Op)> {
    let mut ir = Ir::new(&smalti::context());
    ir.allow_unregistered_dialects(true);
    let module = smalti::read(&mut ir, input, &ParseOptions::file("-"))?;
    Ok((ir, module))
}

fn generic(ir: &Ir, module: Op) -> String {
    let mut options = PrintOptions::default();
    options.generic = true;
    ir.display(module).with(options).to_string()
}

fn read_back(form: &str, written: &[u8]) -> (Ir, Op) {
    let cause = |error: smalti::Error| format!("{}\n{}", error.message(), String::from_utf8_lossy(written));
    read(written).unwrap_or_else(|error| panic!("our {form} is refused: {}", cause(error)))
}

/// A module that is read can be printed, and our bytecode of it is read.
fn written_back(input: &[u8]) -> Option<String> {
    let (ir, module) = read(input).ok()?;
    // Some of MLIR's custom forms lose types, as that of `stablehlo.while` does, so this may be refused.
    let _ = read(ir.display(module).with_locations().to_string().as_bytes());
    if let Ok(bytes) = bytecode::write(&ir, module, &WriteOptions::default()) {
        let (again, copy) = read_back("bytecode", &bytes);
        assert_eq!(copy.walk(&again).count(), module.walk(&ir).count(), "ops are lost in bytecode");
    }
    Some(generic(&ir, module))
}

pub fn bytecode(input: &[u8]) -> bool {
    written_back(input).is_some()
}

/// What came from text also has a generic form that reads as itself.
pub fn text(input: &[u8]) -> bool {
    let Some(text) = written_back(input) else { return false };
    let (again, copy) = read_back("generic form", text.as_bytes());
    // As in MLIR, each reading can simplify an affine expression further.
    assert!(text.contains("affine_") || generic(&again, copy) == text, "the generic form changes when it is read");
    true
}

/// A pipeline that is read prints as text that means the same, and runs or gives an error.
pub fn pipeline(input: &[u8]) -> bool {
    let Ok(pipeline) = Pipeline::parse(&PASSES, &String::from_utf8_lossy(input)) else { return false };
    let text = pipeline.to_string();
    let again = Pipeline::parse(&PASSES, &text).unwrap_or_else(|error| panic!("our pipeline is refused: {error}"));
    assert_eq!(again.to_string(), text, "the pipeline changes when it is read");
    let (mut ir, module) = read(PIPELINE_INPUT.as_bytes()).expect("the sample is valid");
    let _ = PassManager::new(pipeline).run(&mut ir, module);
    true
}

/// Op definitions give Rust or an error. Each included file is empty.
pub fn definitions(input: &[u8]) -> bool {
    let mut text = String::from_utf8_lossy(input).into_owned();
    let dialect = smalti_opgen::load(Path::new("fuzz.ops"), &mut |_| Ok(std::mem::take(&mut text)));
    dialect.and_then(|dialect| smalti_opgen::generate(&dialect)).is_ok()
}

/// The first line says what to do with the module after it: a pipeline, or one of [`COMMANDS`].
pub fn job(input: &[u8]) -> bool {
    let (task, text) = input.split_at(input.iter().position(|&byte| byte == b'\n').unwrap_or(0));
    let Ok((mut ir, module)) = read(text) else { return false };
    run(&mut ir, module, &String::from_utf8_lossy(task)).is_ok()
}

/// The verifiers of these ops look at what defines their operands, so even a right rewrite can make them fail.
fn depends_on_producers(ir: &Ir, op: Op) -> bool {
    let name = op.name(ir);
    name.ends_with("data_flow_edge") || name.starts_with("stablehlo.dynamic_") || op.def(ir).is_in("Collective")
}

fn run(ir: &mut Ir, module: Op, task: &str) -> Result<()> {
    match task.split_once(' ').unwrap_or((task, "")) {
        ("shard", _) => {
            let report = smalti::shard(ir, module)?;
            assert!(![format!("{report:#}"), report.to_json(), report.to_html()].contains(&String::new()));
        }
        ("per-device", _) => sdy::Partitioner::new(ir, module)?.0.localize(ir)?,
        ("serialize", _) => drop(read_back("artifact", &portable::serialize(ir, module, portable::Version::CURRENT)?)),
        ("compile", arch) => compile(ir, module, arch)?,
        _ => {
            let is_fragile = module.walk(ir).any(|op| depends_on_producers(ir, op));
            PassManager::new(Pipeline::parse(&PASSES, task)?).verifying(Verification::Never).run(ir, module)?;
            // The other passes may refuse an input that they are not meant for by failing the verifier.
            if !is_fragile && transforms::PASSES.iter().any(|pass| pass.name() == task) {
                ir.verify(module).unwrap_or_else(|error| panic!("{task} breaks the module: {}", error.message()));
            }
        }
    }
    assert!(!ir.display(module).to_string().is_empty());
    Ok(())
}

/// All of the compiler that is ours: up to the text that LLVM gets.
fn compile(ir: &mut Ir, module: Op, arch: &str) -> Result<()> {
    let kernel = amd::compile(ir, module, &amd::Options::new(arch.parse()?), &[amd::Output::Ttgir])?;
    let (mut ir, module) = read_back("TritonGPU IR", kernel.ttgir.unwrap_or_default().as_bytes());
    let lowering = format!("convert-triton-amdgpu-to-llvm{{arch={arch}}},convert-builtin-func-to-llvm");
    PassManager::new(Pipeline::parse(&PASSES, &lowering)?).run(&mut ir, module)?;
    amd::to_llvm_ir(&ir, module).map(drop)
}
