//! The evaluator and XLA behave alike behind one interface. `scripts/test` names the plugin for the CPU in `SMALTI_PJRT`.

mod builders;

use smalti::engine::{Engine, Executable};
use smalti::eval::Tensor;
use smalti::pjrt::{Plugin, Topology};
use smalti::{Ir, Op, Result, sdy};

/// Adds a product to a donated state, and sums the state's rows over the axis `y` of a mesh in a reversed order.
const STEP: &str = r#"
    sdy.mesh @mesh = <["x"=2, "y"=2], device_ids=[3, 2, 1, 0]>
    func.func @main(
        %state: tensor<4x6xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {"y"}]>, tf.aliasing_output = 0 : i32},
        %step: tensor<4x6xf32>
    ) -> (tensor<4x6xf32>, tensor<4x3xf32>) {
      %square = stablehlo.multiply %step, %step : tensor<4x6xf32>
      %next = stablehlo.add %square, %state : tensor<4x6xf32>
      %sums = sdy.manual_computation(%next) in_shardings=[<@mesh, [{"x"}, {"y"}]>] out_shardings=[<@mesh, [{"x"}, {}]>]
          manual_axes={"x", "y"} (%piece: tensor<2x3xf32>) {
        %sum = "stablehlo.all_reduce"(%piece) <{
          channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>,
          replica_groups = #stablehlo.replica_group_mesh_axes<mesh = @mesh, axes = [#stablehlo.axis_ref<name = "y">]>,
          use_global_device_ids
        }> ({
        ^bb0(%a: tensor<f32>, %b: tensor<f32>):
          %c = stablehlo.add %a, %b : tensor<f32>
          stablehlo.return %c : tensor<f32>
        }) : (tensor<2x3xf32>) -> tensor<2x3xf32>
        sdy.return %sum : tensor<2x3xf32>
      } : (tensor<4x6xf32>) -> tensor<4x3xf32>
      return %next, %sums : tensor<4x6xf32>, tensor<4x3xf32>
    }"#;

fn on_each_engine(check: impl Fn(&mut Executable) -> Result<()>) {
    let mut ir = Ir::new(&smalti::context());
    let module = ir.parse(STEP).unwrap();
    for engine in [Engine::Evaluator, Engine::from_environment(&ir, module).unwrap()] {
        check(&mut engine.compile(&mut ir, module).unwrap()).unwrap();
    }
}

/// The results of one run, which must be the same on both engines.
fn run_on_both(ir: &mut Ir, module: Op, arguments: &[Tensor]) -> Vec<Tensor> {
    let [evaluated, compiled] = [Engine::Evaluator, Engine::from_environment(ir, module).unwrap()].map(|engine| {
        let mut program = engine.compile(ir, module).unwrap();
        let arrays: Vec<_> =
            (0..).zip(arguments).map(|(index, tensor)| program.upload(index, tensor).unwrap()).collect();
        let results = program.run(&Vec::from_iter(&arrays)).unwrap();
        Vec::from_iter(results.iter().map(|array| array.to_tensor().unwrap()))
    });
    assert_eq!(evaluated, compiled);
    evaluated
}

fn matrix(entry: impl Fn(f32) -> f32) -> Tensor {
    Tensor::new(&[4, 6], &(0..24u8).map(|index| entry(index.into())).collect::<Vec<_>>()).unwrap()
}

fn refusal<T>(outcome: Result<T>) -> String {
    outcome.err().expect("this is a mistake").to_string()
}

#[test]
fn a_donated_state_goes_from_step_to_step() {
    on_each_engine(|program| {
        let step = program.upload(1, &matrix(|index| index))?;
        let first = program.upload(0, &matrix(|_| 1.0))?;
        let mut results = program.run(&[&first, &step])?;
        for _ in 1..100 {
            results = program.run(&[&results[0], &step])?;
        }
        let expected = |index: f32| 1.0 + 100.0 * index * index;
        assert_eq!(results[0].to_tensor()?, matrix(expected));
        let sum = |at: u8| expected((at / 3 * 6 + at % 3).into()) + expected((at / 3 * 6 + at % 3 + 3).into());
        assert_eq!(results[1].to_tensor()?.to_vec::<f32>()?, (0..12).map(sum).collect::<Vec<_>>());

        assert!(refusal(first.to_tensor()).contains("has been donated"));
        assert!(refusal(program.run(&[&first, &step])).contains("has been donated to an earlier run"));
        Ok(())
    });
}

#[test]
fn runs_in_several_threads_keep_their_data_apart() {
    let mut ir = Ir::new(&smalti::context());
    let module = ir.parse(STEP).unwrap();
    let shared = Engine::from_environment(&ir, module).unwrap();
    let own = || Engine::from_environment(&ir, module).unwrap();
    let engines = [own(), own(), shared.clone(), shared];
    let programs = engines.map(|engine| engine.compile(&mut ir, module).unwrap());

    std::thread::scope(|scope| {
        for (mut program, entry) in programs.into_iter().zip([1.0, 10.0, 100.0, 1000.0]) {
            scope.spawn(move || {
                let step = program.upload(1, &matrix(|_| 0.0)).unwrap();
                let mut state = program.upload(0, &matrix(|_| entry)).unwrap();
                for _ in 0..300 {
                    let mut results = program.run(&[&state, &step]).unwrap();
                    assert_eq!(results[1].to_tensor().unwrap().to_vec::<f32>().unwrap(), [2.0 * entry; 12]);
                    state = results.swap_remove(0);
                }
            });
        }
    });
}

#[test]
fn a_wrong_argument_is_named() {
    on_each_engine(|program| {
        let (state, step) = (program.upload(0, &matrix(|_| 0.0))?, program.upload(1, &matrix(|_| 0.0))?);
        assert!(
            refusal(program.upload(1, &Tensor::new(&[1], &[1i32])?))
                .contains("must be tensor<4x6xf32>, not tensor<1xi32>")
        );
        assert!(refusal(program.upload(2, &matrix(|_| 0.0))).contains("there is no argument 2"));
        assert!(refusal(program.run(&[&state])).contains("argument 1 is missing"));
        let results = program.run(&[&state, &step])?;
        assert!(refusal(program.run(&[&results[1], &step])).contains("must be tensor<4x6xf32>, not tensor<4x3xf32>"));
        Ok(())
    });
}

#[test]
fn what_is_no_plugin_is_refused_with_the_cause() {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    assert!(refusal(Plugin::load(folder.join("absent.so"))).contains("absent.so: it cannot be opened"));
    assert!(refusal(Plugin::load(folder)).contains("it is a folder"));
    assert!(refusal(Plugin::load(folder.join("Cargo.toml"))).contains("it cannot be loaded"));
}

#[test]
fn a_per_device_program_runs_as_it_is() {
    let mut ir = Ir::new(&smalti::context());
    let natural = STEP.replace(", device_ids=[3, 2, 1, 0]", "");
    for text in [STEP, &natural] {
        let module = ir.parse(text).unwrap();
        let arguments = [matrix(|index| index), matrix(|index| 1.0 - index)];
        let whole = run_on_both(&mut ir, module, &arguments);
        sdy::Partitioner::new(&mut ir, module).unwrap().0.localize(&mut ir).unwrap();
        assert_eq!(run_on_both(&mut ir, module, &arguments), whole);
        smalti::portable::serialize(&mut ir, module, "1.13.0".parse().unwrap()).unwrap();
    }
}

#[test]
fn a_fused_multiply_add_is_rounded_once_on_an_old_plugin() {
    const COUNT: usize = 4096;
    let mut ir = Ir::new(&smalti::context());
    let ty = format!("tensor<{COUNT}xf32>");
    let text = format!(
        "func.func @main(%a: {ty}, %b: {ty}, %c: {ty}) -> {ty} {{ %0 = stablehlo.fma %a, %b, %c : {ty} return %0 : {ty} }}"
    );
    let module = ir.parse(&text).unwrap();

    // A product of odd numbers with 25 bits is a tie of f32, which only the tiny addend decides.
    let random = &mut fastrand::Rng::with_seed(1);
    let mut cases =
        vec![[f32::INFINITY, 2.0, 1.0], [f32::MAX, 2.0, -f32::MAX], [f32::MAX, 2.0, 0.0], [-0.0, 1.0, -0.0]];
    cases.resize_with(COUNT, || {
        let [a, b] = [0; 2].map(|_| (random.i32(-5792..5792) | 1) as f32);
        [a, b, (random.f32() - 0.5) * 2f32.powi(random.i32(-60..30))]
    });
    let arguments =
        [0, 1, 2].map(|index| Tensor::new(&[COUNT], &Vec::from_iter(cases.iter().map(|case| case[index]))).unwrap());
    let expected = Tensor::new(&[COUNT], &Vec::from_iter(cases.iter().map(|[a, b, c]| a.mul_add(*b, *c)))).unwrap();
    assert_eq!(run_on_both(&mut ir, module, &arguments), [expected]);
}

#[test]
fn the_plugin_for_cuda_compiles_for_gpus_that_are_absent() {
    let Some(packages) = std::env::var_os("SMALTI_TEST_CUDA") else { return };
    let path = std::path::Path::new(&packages).join("jax_plugins/xla_cuda13/xla_cuda_plugin.so");
    let plugin = Plugin::load(&path).unwrap();
    assert!(refusal(Topology::new(&plugin, "", &[])).starts_with("the plugin says: "));

    let topology = Topology::of_gpus(&plugin, "H100 80GB HBM3", 1, 4).unwrap();
    assert_eq!(topology.devices().len(), 4);
    let mut ir = Ir::new(&smalti::context());
    let module = ir.parse(STEP).unwrap();
    let memory = topology.compile(&mut ir, module).unwrap();
    assert_eq!((memory.arguments, memory.aliased), (2 * 24, 24));

    assert!(refusal(Topology::of_gpus(&plugin, "Z80", 1, 4)).contains("NVIDIA B200"));
    let small = Topology::of_gpus(&plugin, "b200", 1, 2).unwrap();
    assert!(refusal(small.compile(&mut ir, module)).contains("is for 4 devices, but the topology has 2"));
}
