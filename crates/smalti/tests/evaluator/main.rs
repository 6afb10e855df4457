//! The evaluator, on what JAX does not write. `tests/python/test_evaluate.py` compares the rest with XLA.

use smalti::eval::{self, Tensor};
use smalti::{Ir, Result};

fn evaluate(text: &str, arguments: &[Tensor]) -> Result<Vec<Tensor>> {
    let ir = &mut Ir::new(&smalti::context());
    let module = ir.parse(text).unwrap_or_else(|error| panic!("{error}\n{text}"));
    eval::evaluate(ir, module, arguments)
}

fn refusal(text: &str, arguments: &[Tensor]) -> String {
    evaluate(text, arguments).unwrap_err().message().to_owned()
}

/// In these files, a line `// = TEXT` says how the next result of the program above it is displayed.
#[test]
fn programs_give_the_results_that_they_announce() {
    for file in [include_str!("ops.mlir"), include_str!("devices.mlir")] {
        for program in file.split("// -----") {
            let announced: Vec<&str> = program.lines().filter_map(|line| line.strip_prefix("// = ")).collect();
            let results = evaluate(program, &[]).unwrap_or_else(|error| panic!("{error}\n{program}"));
            assert!(!announced.is_empty());
            assert_eq!(results.iter().map(Tensor::to_string).collect::<Vec<_>>(), announced, "{program}");
        }
    }
}

#[test]
fn dynamic_sizes_come_from_the_arguments_and_are_checked() {
    let program = "func.func @main(%a: tensor<?xi32>, %b: tensor<?xi32>) -> tensor<?xi32> {
      %0 = stablehlo.add %a, %b : tensor<?xi32>
      return %0 : tensor<?xi32>
    }";
    let two = Tensor::new(&[2], &[1, 2]).unwrap();
    let three = Tensor::new(&[3], &[1, 2, 3]).unwrap();
    assert_eq!(evaluate(program, &[two.clone(), two.clone()]).unwrap()[0].to_vec::<i32>().unwrap(), [2, 4]);
    assert_eq!(refusal(program, &[two, three]), "'stablehlo.add': tensor<2xi32> and tensor<3xi32> differ in shape");
}

#[test]
fn what_cannot_be_evaluated_is_refused_before_anything_runs() {
    // Each op follows a loop that never ends.
    let after_loop = |op: &str| {
        format!(
            "func.func @main() {{
              %true = stablehlo.constant dense<true> : tensor<i1>
              %loop = stablehlo.while(%go = %true) : tensor<i1>
                cond {{ stablehlo.return %go : tensor<i1> }} do {{ stablehlo.return %go : tensor<i1> }}
              %big = stablehlo.constant dense<1.0> : tensor<4096x4096xf32>
              {op}
              return
            }}"
        )
    };
    let product =
        "%0 = stablehlo.dot %big, %big : (tensor<4096x4096xf32>, tensor<4096x4096xf32>) -> tensor<4096x4096xf32>";
    for (op, message) in [
        (
            "stablehlo.custom_call @lapack_sgetrf_ffi() : () -> ()",
            "the custom call @lapack_sgetrf_ffi cannot be evaluated",
        ),
        ("%0 = arith.constant 1 : i32", "'arith.constant': cannot be evaluated"),
        ("%0 = stablehlo.iota dim = 0 : tensor<4096x4097xf32>", "a tensor of shape [4096, 4097] is too large"),
        (product, "the program is too large to evaluate"),
    ] {
        let found = refusal(&after_loop(op), &[]);
        assert!(found.contains(message), "{found}");
    }
}

#[test]
fn a_tree_of_calls_is_refused_without_being_walked() {
    let level = |n: usize| {
        format!("func.func private @f{n}() {{ call @f{0}() : () -> () call @f{0}() : () -> () return }}", n + 1)
    };
    let levels: String = (0..80).map(level).collect();
    let program =
        format!("func.func @main() {{ call @f0() : () -> () return }} {levels} func.func private @f80() {{ return }}");
    assert!(refusal(&program, &[]).contains("too large to evaluate"));
    let endless = "func.func @main() { call @main() : () -> () return }";
    assert!(refusal(endless, &[]).contains("calls are nested more than 1000 deep"));
}

/// The program of each of two devices, whose result is said to be replicated.
fn on_two_devices(body: &str) -> String {
    format!(
        r#"module attributes {{sdy.parameters_shardings = #sdy.sharding_per_value<[]>,
            sdy.output_shardings = #sdy.sharding_per_value<[<mesh<["a"=2]>, []>]>}} {{
          func.func @main() -> tensor<ui32> {{
            %id = stablehlo.partition_id : tensor<ui32>
            {body}
          }}
        }}"#
    )
}

#[test]
fn copies_of_a_result_must_agree() {
    let found = refusal(&on_two_devices("return %id : tensor<ui32>"), &[]);
    assert!(found.starts_with("result 0: devices 0 and 1 should hold copies of one piece"), "{found}");
}

#[test]
fn a_collective_that_one_device_skips_is_an_error() {
    let body = r#"
        %is_second = stablehlo.convert %id : (tensor<ui32>) -> tensor<i1>
        %0 = "stablehlo.if"(%is_second) ({
          %1 = "stablehlo.collective_broadcast"(%id) {replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>,
              channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>} : (tensor<ui32>) -> tensor<ui32>
          stablehlo.return %1 : tensor<ui32>
        }, {
          stablehlo.return %id : tensor<ui32>
        }) : (tensor<i1>) -> tensor<ui32>
        return %0 : tensor<ui32>"#;
    let found = refusal(&on_two_devices(body), &[]);
    assert!(found.ends_with("device 1 would wait forever for device 0, which does not reach this op"), "{found}");
}

#[test]
fn the_module_stays_as_it_is() {
    let ir = &mut Ir::new(&smalti::context());
    let text = "func.func @main(%x: tensor<f32>) -> tensor<f32> {
      %0 = chlo.square %x : tensor<f32> -> tensor<f32>
      return %0 : tensor<f32>
    }";
    let module = ir.parse(text).unwrap();
    let before = (ir.display(module).to_string(), ir.op_count());
    let results = eval::evaluate(ir, module, &[Tensor::new(&[], &[3f32]).unwrap()]).unwrap();
    assert_eq!(results[0].to_vec::<f32>().unwrap(), [9.0]);
    assert_eq!((ir.display(module).to_string(), ir.op_count()), before);
}
