//! One problem, solved for several choices, and with its equal layers folded.

use std::fmt::Write;

use smalti_ir::{Context, Ir};
use smalti_plan::{Choice, DimSpec, Plan, Problem, Spec};

const ACTIVATION: &str = "tensor<4096x512xf32>";
const WEIGHT: &str = "tensor<512x512xf32>";

/// A train step of `layers` dense layers under FSDP. The layer `odd` has another activation function.
fn train_step(layers: usize, odd: Option<usize>) -> String {
    let sharded = r#"{sdy.sharding = #sdy.sharding<@mesh, [{"fsdp"}, {}]>}"#;
    let list = |item: &dyn Fn(usize) -> String| (0..layers).map(item).collect::<Vec<_>>().join(", ");
    let weights = list(&|layer| format!(r#"%w{layer}: {WEIGHT} {sharded} loc("w[{layer}]")"#));
    let types = list(&|_| WEIGHT.to_owned());
    let mut text = format!(
        "sdy.mesh @mesh = <[\"fsdp\"=8]>\nfunc.func @main({weights}, %x0: {ACTIVATION} {sharded} loc(\"x\")) -> ({types}) {{\n"
    );
    let product = |left: &str, right: &str, [first, second]: [usize; 2], [other, result]: [&str; 2]| {
        format!(
            "stablehlo.dot_general {left}, {right}, contracting_dims = [{first}] x [{second}] \
             : ({ACTIVATION}, {other}) -> {result}"
        )
    };
    let backward = r#"loc("jit(step)/transpose(jvp())/op")"#;
    for layer in 0..layers {
        let function = if odd == Some(layer) { "sine" } else { "tanh" };
        let applied = product(&format!("%x{layer}"), &format!("%w{layer}"), [1, 0], [WEIGHT, ACTIVATION]);
        writeln!(text, "%y{layer} = {applied}\n%x{} = stablehlo.{function} %y{layer} : {ACTIVATION}", layer + 1)
            .unwrap();
    }
    writeln!(text, "%g{layers} = stablehlo.negate %x{layers} : {ACTIVATION} {backward}").unwrap();
    for layer in (0..layers).rev() {
        let [cotangent, input, weight] = ["d", "x", "w"].map(|name| format!("%{name}{layer}"));
        writeln!(text, "{cotangent} = stablehlo.multiply %g{0}, %x{0} : {ACTIVATION} {backward}", layer + 1).unwrap();
        writeln!(text, "%g{layer} = {} {backward}", product(&cotangent, &weight, [1, 1], [WEIGHT, ACTIVATION]))
            .unwrap();
        writeln!(text, "%h{layer} = {} {backward}", product(&input, &cotangent, [0, 0], [ACTIVATION, WEIGHT])).unwrap();
        writeln!(text, "%u{layer} = stablehlo.subtract {weight}, %h{layer} : {WEIGHT}").unwrap();
    }
    text + &format!("return {} : {types}\n}}", list(&|layer| format!("%u{layer}")))
}

/// The folded problem, and the whole.
fn problems(text: &str) -> [Problem; 2] {
    let cx = Context::new();
    for dialect in [&smalti_std::func::DIALECT, &smalti_stablehlo::stablehlo::DIALECT, &smalti_shardy::DIALECT] {
        cx.register(dialect).unwrap();
    }
    let mut ir = Ir::new(&cx);
    let module = ir.parse(text).unwrap();
    [Problem::new, Problem::unfolded].map(|read| read(&ir, module).unwrap())
}

fn solved_for(problem: &Problem, devices: i64) -> Plan {
    let mut choice = Choice::as_traced(problem);
    choice.resize(problem.meshes().meshes[0].axes().next().unwrap(), devices);
    problem.solve(&choice).unwrap()
}

#[test]
fn more_layers_make_no_larger_problem() {
    let sizes = [10, 100].map(|layers| problems(&train_step(layers, None))[0].nodes().count());
    assert_eq!(sizes[0], sizes[1]);
}

#[test]
fn folding_keeps_the_traffic_and_nearly_the_peak() {
    for (layers, odd) in [(10, None), (40, None), (40, Some(3)), (40, Some(20)), (40, Some(39))] {
        let [folded, whole] = problems(&train_step(layers, odd));
        assert!(folded.nodes().count() < whole.nodes().count(), "{layers} layers, {odd:?}");
        for devices in [1, 2, 8, 64] {
            let [short, long] = [&folded, &whole].map(|problem| solved_for(problem, devices));
            assert_eq!(short.traffic(), long.traffic(), "{layers} layers, {odd:?}, {devices} devices");
            let ratio = short.memory.peak as f64 / long.memory.peak as f64;
            assert!((0.9..1.1).contains(&ratio), "{ratio} for {layers} layers, {odd:?}, {devices} devices");
        }
    }
}

#[test]
fn fsdp_gathers_each_weight_once_and_scatters_its_gradient() {
    let [problem, _] = problems(&train_step(12, None));
    let plan = solved_for(&problem, 8);
    let runs =
        |name: &str| -> u64 { plan.collectives().filter(|it| it.kind.name() == name).map(|it| it.runs.count).sum() };
    assert_eq!(["all_gather", "reduce_scatter"].map(runs), [12, 12]);
    assert_eq!(plan.traffic(), 24 * 512 * 512 * 4);
}

#[test]
fn another_choice_gives_what_another_program_does() {
    let text = train_step(3, None);
    let [problem, _] = problems(&text);
    let mut choice = Choice::as_traced(&problem);
    choice.resize(problem.meshes().meshes[0].axes().next().unwrap(), 4);
    for (id, _) in problem.ports().filter(|(_, port)| port.root() == "w") {
        choice.shard(id, Spec { dims: vec![DimSpec::default(); 2], ..Spec::default() });
    }
    let chosen = problem.solve(&choice).unwrap();

    let replicated = text.replacen(r#"[{"fsdp"}, {}]"#, "[{}, {}]", 3).replace("=8]", "=4]");
    let [other, _] = problems(&replicated);
    let written = other.solve(&Choice::as_traced(&other)).unwrap();
    assert_eq!((chosen.traffic(), chosen.memory.peak), (written.traffic(), written.memory.peak));
    // Solving has left the problem as it was.
    assert_eq!(solved_for(&problem, 8).traffic(), 6 * 512 * 512 * 4);
}

#[test]
fn a_choice_that_does_not_fit_is_an_error() {
    let [problem, _] = problems(&train_step(1, None));
    let mut choice = Choice::as_traced(&problem);
    choice.shard(problem.ports().next().unwrap().0, Spec::default());
    let error = problem.solve(&choice).err().unwrap();
    assert_eq!(error.message(), "w[0] has 2 dimensions, but its new sharding has 0");
}
