//! `smalti shard` on programs of `jax.export`. The tests of the Python package have those of the current JAX.

use serde_json::{Value, json};

use super::smalti;

fn report(flags: &[&str], program: &str) -> Value {
    let run = smalti(&[&["shard", "--json", "-"], flags].concat(), program);
    serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("{}", run.stderr))
}

#[track_caller]
fn refuses(flags: &[&str], program: &str, words: &str) {
    let run = smalti(&[&["shard", "-"], flags].concat(), program);
    assert!(run.code == Some(1) && run.stderr.contains(words), "{}", run.stderr);
}

#[test]
fn the_form_of_jax_0_6_is_read() {
    for program in [include_str!("export_of_jax_0_6_0.mlir"), include_str!("export_of_jax_0_6_2.mlir")] {
        let report = report(&[], program);
        let results: Vec<&Value> = report["results"].as_array().unwrap().iter().map(|it| &it["dims"]).collect();
        let wanted = json!([[["data"], []], [[], ["model"]], [[], ["model"]], [["data"]]]);
        assert_eq!(json!(results), wanted);

        let text = smalti(&["shard", "-o", "-", "-"], program).stdout;
        assert_eq!((text.matches("sdy.manual_computation").count(), text.matches("xla.sdy").count()), (2, 0), "{text}");
    }
}

#[test]
fn a_broken_manual_computation_of_jax_0_6_is_refused() {
    let program = include_str!("export_of_jax_0_6_2.mlir");
    refuses(
        &[],
        &program.replace("xla.sdy.manual_axes", "other"),
        "-:7:12: error: 'func.call': xla.sdy.manual_axes is",
    );
    refuses(&[], &program.replace("GlobalToLocalShape", "other"), "must be called between GlobalToLocalShape and");
}

/// The second platform sums over the devices, and the first does not.
const TWO_PLATFORMS: &str = r#"
sdy.mesh @mesh = <["data"=4]>
func.func @main(%platform: tensor<i32> {jax.global_constant = "_platform_index"},
                %x: tensor<8xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"data"}]>} loc("x")) -> tensor<f32> {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %0 = "stablehlo.case"(%platform) ({
    stablehlo.return %zero : tensor<f32>
  }, {
    %sum = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [0] : (tensor<8xf32>, tensor<f32>) -> tensor<f32>
    stablehlo.return %sum : tensor<f32>
  }) : (tensor<i32>) -> tensor<f32>
  return %0 : tensor<f32>
}"#;

#[test]
fn a_module_without_the_names_of_its_platforms_takes_an_index() {
    let first = report(&[], TWO_PLATFORMS);
    assert_eq!([&first["traffic"], &first["arguments"][0]["name"]], [&json!(0), &json!("x")]);
    assert!(first["notes"][0].as_str().unwrap().contains("This report is for number 0"));
    assert_eq!(report(&["--platform", "1"], TWO_PLATFORMS)["traffic"], 4);

    refuses(&["--platform", "2"], TWO_PLATFORMS, "there is no platform 2: the program has 2");
    refuses(&["--platform", "cuda"], TWO_PLATFORMS, "give its index");
    refuses(&["--dim", "batch=8"], TWO_PLATFORMS, "the program has no symbolic dimensions");
}

fn with_dynamic_argument(op: &str) -> String {
    format!(
        r#"sdy.mesh @mesh = <["data"=4]>
func.func @main(%x: tensor<?xf32> {{sdy.sharding = #sdy.sharding<@mesh, [{{"data"}}]>}}) -> tensor<?xf32> {{
  %0 = {op} : (tensor<?xf32>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}}"#
    )
}

#[test]
fn a_dimension_that_jax_has_not_named_can_get_a_size() {
    let program = with_dynamic_argument(r#""stablehlo.tanh"(%x)"#);
    refuses(&[], &program, "-:2:1: error: dimension 0 of the argument %arg0 is arg0.dim0");
    assert_eq!(report(&["--dim", "arg0.dim0 = 32"], &program)["results"][0]["local_shape"], json!([8]));

    refuses(&["--dim", "n=32"], &program, "the program has no dimension n; it has arg0.dim0");
    refuses(&["--dim", "arg0.dim0=0"], &program, "needs a size of 1 or more");
    refuses(&["--dim", "arg0.dim0=4294967296"], &program, "a size must be from 0 to 2147483647");
    refuses(&["--platform", "cpu", "--dim", "arg0.dim0=8"], &program, "there is no platform to choose");
}

#[test]
fn a_size_that_cannot_be_known_is_refused_at_its_op() {
    for (op, words) in [
        ("stablehlo.custom_call @unique(%x)", "the size of tensor<?xf32> does not follow from the arguments' sizes"),
        ("func.call @main(%x)", "a recursive call cannot get static shapes"),
    ] {
        refuses(&["--dim", "arg0.dim0=8"], &with_dynamic_argument(op), "-:3:8: error: ");
        refuses(&["--dim", "arg0.dim0=8"], &with_dynamic_argument(op), words);
    }
}
