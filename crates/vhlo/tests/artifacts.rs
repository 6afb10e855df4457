//! Portable artifacts of every version, and the bytecode of the dialects that travel in them.

use smalti_bytecode::WriteOptions;
use smalti_ir::{Context, Ir, Op};
use smalti_stablehlo::{quant, stablehlo};
use smalti_vhlo::{Version, artifact_version, deserialize, serialize, vhlo};

const PROGRAM: &str = include_str!("program.mlir");

fn new_ir() -> Ir {
    let cx = Context::new();
    let dialects = [&smalti_std::func::DIALECT, &stablehlo::DIALECT, &quant::DIALECT, &smalti_shardy::DIALECT];
    dialects.into_iter().try_for_each(|dialect| cx.register(dialect)).unwrap();
    Ir::new(&cx)
}

fn parsed(source: &str) -> (Ir, Op) {
    let mut ir = new_ir();
    let module = ir.parse(source).unwrap();
    (ir, module)
}

fn text(ir: &Ir, module: Op) -> String {
    ir.display(module).with_locations().to_string()
}

/// Every minor version, in order.
fn versions() -> Vec<Version> {
    (9..=20).map(|minor| Version::new(0, minor, 0)).chain((0..=25).map(|minor| Version::new(1, minor, 0))).collect()
}

#[test]
fn every_version_gives_the_program_back() {
    let (mut ir, module) = parsed(PROGRAM);
    let (original, op_count) = (text(&ir, module), ir.op_count());
    for version in versions().into_iter().chain([Version::CURRENT]) {
        let (artifact, mut other) = (serialize(&mut ir, module, version).unwrap(), new_ir());
        assert_eq!(artifact_version(&artifact), Some(version));
        let copy = deserialize(&mut other, &artifact).unwrap();
        assert_eq!(text(&other, copy), original, "{version}");
    }
    assert_eq!((text(&ir, module), ir.op_count()), (original, op_count));
}

#[test]
fn every_op_of_stablehlo_has_a_portable_form() {
    for op in stablehlo::DIALECT.ops {
        assert!(vhlo::DIALECT.op(&format!("{}_v1", op.name.replace("stablehlo.", "vhlo."))).is_some(), "{op:?}");
    }
    assert_eq!(vhlo::DIALECT.ops.len(), 148);
}

/// An op, the minor version of 1.x that it needs, and what a refusal says that it needs that for.
const FEATURES: &[(&str, u32, &str)] = &[
    ("stablehlo.tan %x : tensor<f32>", 4, "this op"),
    ("stablehlo.convert %x : (tensor<f32>) -> tensor<f4E2M1FN>", 8, "the type f4E2M1FN"),
    ("stablehlo.custom_call @f(%x) {api_version = 4 : i32} : (tensor<f32>) -> tensor<f32>", 3, "a typed custom call"),
    (
        "stablehlo.sine %x {result_accuracy = #stablehlo.result_accuracy<mode = #stablehlo.result_accuracy_mode<HIGHEST>>} : tensor<f32>",
        10,
        "'result_accuracy'",
    ),
];

#[test]
fn a_missing_feature_is_refused_with_its_op_line_and_version() {
    for &(op, minor, feature) in FEATURES {
        let (mut ir, module) = parsed(&format!("func.func @f(%x: tensor<f32>) {{\n%0 = {op}\nreturn\n}}"));
        assert!(serialize(&mut ir, module, Version::new(1, minor, 0)).is_ok());
        let error = serialize(&mut ir, module, Version::new(1, minor - 1, 2)).unwrap_err();
        let (name, older) = (op.split(' ').next().unwrap(), minor - 1);
        let cause = format!("'{name}': {feature} needs StableHLO 1.{minor}.0 or later, but the target is 1.{older}.2");
        assert_eq!((error.message(), error.position().unwrap().line), (&cause[..], 2));
    }
}

#[test]
fn versions_out_of_range_are_refused() {
    let (mut ir, module) = parsed(PROGRAM);
    for version in [Version::new(0, 8, 9), Version::new(1, 25, 4)] {
        assert!(serialize(&mut ir, module, version).unwrap_err().message().contains("0.9.0 to 1.25.3"));
    }
    assert!(["1.9", "1.9.0.0", "1.+9.0", "v1.9.0"].iter().all(|text| text.parse::<Version>().is_err()));

    let mut options = WriteOptions::default();
    options.producer = "StableHLO_v1.26.0".to_owned();
    let from_the_future = smalti_bytecode::write(&ir, module, &options).unwrap();
    let error = deserialize(&mut ir, &from_the_future).unwrap_err();
    assert!(error.message().contains("1.26.0") && error.message().contains("1.25.3"), "{error}");
}

#[test]
fn quantized_types_survive_bytecode() {
    let (mut ir, module) = parsed(
        "module attributes {test.types = [!quant.any<i8>, !quant.any<u4<1:9>:f32>, !quant.calibrated<f32<-1.0:2.0>>,
            !quant.uniform<u8:f32:1, {0.5:1, 0.25}>, !quant.uniform<i4:f32:{0:1, 1:2}, {{0.5:-3}, {0.25}}>]} {}",
    );
    let bytes = smalti_bytecode::write(&ir, module, &WriteOptions::default()).unwrap();
    let copy = smalti_bytecode::read(&mut ir, &bytes).unwrap();
    assert_eq!(text(&ir, copy), text(&ir, module));
}

#[test]
fn damage_never_panics_and_leaves_nothing_behind() {
    let (mut ir, module) = parsed(PROGRAM);
    let plain = [5, 6].map(|version| smalti_bytecode::write(&ir, module, &WriteOptions::for_version(version)).unwrap());
    let artifacts = [Version::OLDEST, Version::CURRENT].map(|version| serialize(&mut ir, module, version).unwrap());
    let (files, mut rng, mut refused) = ([plain, artifacts].concat(), fastrand::Rng::with_seed(2), 0);
    for round in 0..4000 {
        let (mut bytes, mut other) = (files[round % files.len()].clone(), Ir::new(&ir));
        let place = rng.usize(..bytes.len());
        bytes[place] = if rng.bool() { rng.u8(..) } else { rng.u8(..40) << 1 | 1 };
        match deserialize(&mut other, &bytes) {
            Ok(module) => assert!(!text(&other, module).is_empty()),
            Err(_) => {
                assert_eq!(other.op_count(), 0);
                refused += 1;
            }
        }
    }
    assert!(refused > 2000, "{refused}");
}
