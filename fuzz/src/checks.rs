//! What must hold for any input. Each check tells whether smalti accepted the input.

use std::path::Path;
use std::sync::LazyLock;

use smalti::bytecode::{self, WriteOptions};
use smalti::ir::ParseOptions;
use smalti::passes::{PassManager, PassRegistry, Pipeline, Verification, transforms};
use smalti::{Ir, Op, Result, amd, portable, sdy};

use crate::same::{self, Locations};

/// All passes but the one that writes a file, whose name would be the fuzzer's choice.
pub static PASSES: LazyLock<PassRegistry> = LazyLock::new(|| {
    let mut passes = smalti::pass_registry().passes().to_vec();
    passes.retain(|pass| pass.name() != "snapshot-op-locations");
    let mut registry = PassRegistry::new();
    registry.register(&passes);
    registry
});

/// What a job can ask for besides a pipeline.
pub const COMMANDS: [&str; 7] =
    ["translate", "shard", "per-device", "serialize", "compile gfx942", "compile gfx1100", "compile gfx950"];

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

fn read_back(form: &str, written: &[u8]) -> (Ir, Op) {
    let cause = |error: smalti::Error| format!("{}\n{}", error.message(), String::from_utf8_lossy(written));
    read(written).unwrap_or_else(|error| panic!("our {form} is refused: {}", cause(error)))
}

/// Panics unless `written` reads back as `module`.
fn assert_reads_back(form: &str, written: &[u8], module: (&Ir, Op), locations: Locations) {
    let (again, copy) = read_back(form, written);
    if let Some(difference) = same::difference(module, (&again, copy), locations) {
        panic!("in our {form}, {difference}\n{}", String::from_utf8_lossy(written));
    }
}

/// Whatever is printed of a valid module reads back as that module.
fn assert_text_reads_back(ir: &Ir, module: Op) {
    let text = ir.display(module);
    let forms = [
        ("generic form", text.generic().with_locations(), Locations::Compared),
        ("custom form", text, Locations::Ignored),
        ("custom form with locations", text.with_locations(), Locations::Ignored),
    ];
    for (form, text, locations) in forms {
        let mut written = Vec::new();
        text.write_to(&mut written).expect("a vector takes any text");
        assert_reads_back(form, &written, (ir, module), locations);
    }
}

/// A module that is read, from text or bytecode, reads back from each form in which it is written.
pub fn module(input: &[u8]) -> bool {
    let Ok((ir, module)) = read(input) else { return false };
    assert_text_reads_back(&ir, module);
    if let Ok(bytes) = bytecode::write(&ir, module, &WriteOptions::default()) {
        assert_reads_back("bytecode", &bytes, (&ir, module), Locations::Compared);
    }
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

fn run(ir: &mut Ir, module: Op, task: &str) -> Result<()> {
    match task.split_once(' ').unwrap_or((task, "")) {
        ("shard", _) => {
            let report = smalti::shard(ir, module)?;
            assert!(
                ![report.to_string(), format!("{report:#}"), report.to_json(), report.to_html()]
                    .contains(&String::new())
            );
        }
        ("per-device", _) => sdy::Partitioner::new(ir, module)?.0.localize(ir)?,
        ("serialize", _) => drop(read_back("artifact", &portable::serialize(ir, module, portable::Version::CURRENT)?)),
        ("translate", _) => drop(amd::to_llvm_ir(ir, module)?),
        ("compile", arch) => compile(ir, module, arch)?,
        _ => {
            let mut passes = PassManager::new(Pipeline::parse(&PASSES, task)?).verifying(Verification::Never);
            passes.run(ir, module)?;
            // The other passes may refuse an input that they are not meant for by failing the verifier.
            if transforms::PASSES.iter().any(|pass| pass.name() == task) {
                ir.verify(module).unwrap_or_else(|error| panic!("{task} breaks the module: {}", error.message()));
            }
        }
    }
    if ir.verify(module).is_ok() {
        assert_text_reads_back(ir, module);
    } else {
        assert!(!ir.display(module).to_string().is_empty());
    }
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
