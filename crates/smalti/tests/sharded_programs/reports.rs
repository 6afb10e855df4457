//! Every random program gets a report whose parts add up, on its own mesh and on another.

use smalti::explain::{ShardOptions, ShardReport, shard_with};
use smalti::{Ir, Result};

use super::generator::Generator;
use super::setting;

#[test]
fn reports_add_up() {
    let first = setting("SMALTI_SEED", 0);
    let mut resized = 0;
    for seed in first..first + setting("SMALTI_ROUNDS", 500) {
        let text = Generator::program(seed);
        let outcome = std::panic::catch_unwind(|| check_program(&text));
        match outcome {
            Ok(Ok(is_resized)) => resized += u64::from(is_resized),
            Ok(Err(error)) => panic!("seed {seed}: {error}\n{text}"),
            Err(_) => panic!("seed {seed}\n{text}"),
        }
    }
    assert!(resized >= setting("SMALTI_ROUNDS", 500) / 4, "only {resized} programs took another mesh");
}

/// Tells whether the program takes a larger mesh, which a `shard_map` or a second mesh may forbid.
fn check_program(text: &str) -> Result<bool> {
    let ir = &mut Ir::new(&smalti::context());
    let module = ir.parse(text)?;
    let mut options = ShardOptions::default();
    options.why.push("*".to_owned());
    let report = shard_with(ir, module, &options)?;
    check(&report);
    assert_eq!(report.to_json(), shard_with(ir, module, &options)?.to_json());

    let mut options = ShardOptions::default();
    options.mesh.extend(report.meshes.iter().take(1).map(|mesh| (mesh.axes[0].name.clone(), 2 * mesh.axes[0].size)));
    options.before = Some((&report).into());
    Ok(shard_with(ir, module, &options).inspect(check).is_ok())
}

fn check(report: &ShardReport) {
    let traffic = report.traffic();
    assert_eq!(report.collectives.iter().map(|it| it.total()).sum::<u64>(), traffic);
    assert_eq!(report.axes.iter().map(|it| it.traffic.bytes).sum::<u64>(), traffic);
    assert_eq!(report.groups.iter().map(|it| it.traffic.bytes).sum::<u64>(), traffic);

    let memory = &report.memory;
    assert_eq!(memory.roles.iter().map(|it| it.bytes).sum::<u64>(), memory.peak);
    assert_eq!(memory.curve.iter().map(|it| it.bytes).max(), Some(memory.peak));
    assert!(memory.peak >= memory.arguments + memory.results);

    for tensor in report.arguments.iter().chain(&report.results) {
        for ((whole, piece), axes) in tensor.shape.iter().zip(&tensor.local_shape).zip(&tensor.dims) {
            assert_eq!(piece.map(|piece| piece * axes.iter().map(|axis| axis.size).product::<i64>()), *whole);
        }
    }
    let mut plain = report.clone();
    plain.explanations.clear();
    let text = plain.to_string();
    assert!(text.lines().count() <= 70 && text.lines().all(|line| line.chars().count() <= 120), "{text}");
}

#[test]
fn a_callee_that_ends_in_an_unknown_op_is_refused() {
    let ir = &mut Ir::new(&smalti::context());
    ir.allow_unregistered_dialects(true);
    let text = r#"
        sdy.mesh @mesh = <["a"=2]>
        func.func private @f() -> tensor<4xf32> { "other.return"() : () -> () }
        func.func @main() -> tensor<4xf32> {
          %0 = call @f() : () -> tensor<4xf32>
          return %0 : tensor<4xf32>
        }"#;
    let module = ir.parse(text).unwrap();
    assert!(smalti::shard(ir, module).unwrap_err().message().contains("does not return its results"));
}
