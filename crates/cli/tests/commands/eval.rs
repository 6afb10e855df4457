//! `smalti eval`

use std::fs;
use std::path::Path;

use smalti::eval::{Element, Number, Tensor};
use smalti::ir::FloatFormat;

use crate::smalti;

const SCALE: &str = r#"
func.func @main(%x: tensor<2x5xf32> loc("x"), %factor: tensor<bf16> loc("factor")) -> (tensor<2x5xf32>, tensor<bf16>) {
  %0 = stablehlo.convert %factor : (tensor<bf16>) -> tensor<f32>
  %1 = chlo.broadcast_multiply %x, %0 : (tensor<2x5xf32>, tensor<f32>) -> tensor<2x5xf32>
  return %1, %factor : tensor<2x5xf32>, tensor<bf16>
}"#;

fn half() -> Tensor {
    Tensor::from_numbers(Element::Float(FloatFormat::BF16), &[], [Number::Float(0.5)]).unwrap()
}

fn save(folder: &Path, name: &str, tensor: &Tensor) -> String {
    let path = folder.join(name);
    fs::write(&path, tensor.to_npy()).unwrap();
    path.to_str().unwrap().to_owned()
}

/// The files of the two arguments of [`SCALE`].
fn arguments(folder: &Path) -> [String; 2] {
    let x = Tensor::new(&[2, 5], &[1f32, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0, f32::NAN]).unwrap();
    [save(folder, "x.npy", &x), save(folder, "factor.npy", &half())]
}

#[test]
fn results_are_summarised_or_written() {
    let folder = tempfile::tempdir().unwrap();
    let [x, factor] = &arguments(folder.path());
    let summary = "result 0: tensor<2x5xf32> [0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 3.5, 4.0, ...]
  min 0.5, max 4.5, mean 2.5, 1 NaN
result 1: tensor<bf16> 0.5
";
    assert_eq!(smalti(&["eval", "-", x, factor], SCALE).stdout, summary);

    let out = folder.path().join("new/results");
    assert_eq!(smalti(&["eval", "-", x, factor, "-o", out.to_str().unwrap()], SCALE).code, Some(0));
    let read = |name: &str| Tensor::from_npy(&fs::read(out.join(name)).unwrap(), Some(half().element())).unwrap();
    assert_eq!(read("0.npy").to_vec::<f32>().unwrap()[..3], [0.5, 1.0, 1.5]);
    assert_eq!(read("1.npy"), half());
}

#[test]
fn a_wrong_argument_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let [x, factor] = &arguments(folder.path());
    let doubles = &save(folder.path(), "doubles.npy", &Tensor::new(&[2, 5], &[0f64; 10]).unwrap());
    let flat = &save(folder.path(), "flat.npy", &Tensor::new(&[10], &[0f32; 10]).unwrap());
    let cases: [(&[&str], &str); 6] = [
        (&[x], "argument 1 (factor) is missing, which is a tensor<bf16>: the program takes 2 arguments, not 1"),
        (&[x, factor, x], "argument 2 is one too many"),
        (&[doubles, factor], "doubles.npy: argument 0 (x) must be tensor<2x5xf32>, not tensor<2x5xf64>"),
        (&[flat, factor], "argument 0 (x) must be tensor<2x5xf32>, not tensor<10xf32>"),
        (&[factor, x], "argument 0 (x): "),
        (&[x, "nothing.npy"], "argument 1 (factor): cannot read nothing.npy"),
    ];
    for (files, message) in cases {
        let run = smalti(&[&["eval", "-"], files].concat(), SCALE);
        assert!(run.code == Some(1) && run.stderr.contains(message), "{message}: {}", run.stderr);
    }
}

#[test]
fn a_result_does_not_replace_an_argument() {
    let folder = tempfile::tempdir().unwrap();
    let [x, _] = &arguments(folder.path());
    let factor = &save(folder.path(), "0.npy", &half());
    let run = smalti(&["eval", "-", x, factor, "-o", folder.path().to_str().unwrap()], SCALE);
    assert_eq!(run.code, Some(1));
    assert_eq!(fs::read(factor).unwrap(), half().to_npy());
    assert!(!folder.path().join("1.npy").exists());
}

#[test]
fn a_failed_check_says_where_and_exits_with_1() {
    let program = |last: i32| {
        format!(
            "func.func @main() {{
  %0 = stablehlo.iota dim = 0 : tensor<3xi32>
  %1 = stablehlo.constant dense<[0, 1, {last}]> : tensor<3xi32>
  stablehlo.custom_call @check.expect_eq(%0, %1) : (tensor<3xi32>, tensor<3xi32>) -> ()
  return
}}"
        )
    };
    assert_eq!(smalti(&["eval", "-"], &program(2)).stdout, "1 check passed.\n");
    let run = smalti(&["eval", "-"], &program(7));
    let message = "-:4:3: error: 'stablehlo.custom_call': check.expect_eq: got 2, expected 7 at index [2]; 1 of 3";
    assert!(run.code == Some(1) && run.stderr.starts_with(message), "{}", run.stderr);
}

#[test]
fn the_host_feeds_a_program_and_is_fed() {
    let folder = tempfile::tempdir().unwrap();
    let fed = &save(folder.path(), "fed.npy", &Tensor::new(&[2], &[3, 4]).unwrap());
    let program = r#"func.func @main(%token: !stablehlo.token) {
      %0:2 = "stablehlo.infeed"(%token) : (!stablehlo.token) -> (tensor<2xi32>, !stablehlo.token)
      %1 = stablehlo.negate %0#0 : tensor<2xi32>
      %2 = "stablehlo.outfeed"(%1, %0#1) : (tensor<2xi32>, !stablehlo.token) -> !stablehlo.token
      return
    }"#;
    assert_eq!(smalti(&["eval", "-", "--infeed", fed], program).stdout, "outfeed 0: tensor<2xi32> [-3, -4]\n");
    assert!(smalti(&["eval", "-"], program).stderr.contains("the infeed has no tensor<2xi32> left"));
    let twice = smalti(&["eval", "-", "--infeed", fed, "--infeed", fed], program);
    assert!(twice.stderr.contains("read only 1 of the 2 tensors of its infeed"), "{}", twice.stderr);
}
