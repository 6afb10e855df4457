//! On small programs, a search finds what trying every mesh and every sharding of the arguments finds.
//!
//! `SMALTI_SEEDS=100..400` tries other programs.

use std::fmt::Write;

use smalti_ir::{Context, Ir, Op};
use smalti_plan::{AxisId, AxisRef, Chip, Choice, Clock, DimSpec, Goal, Hardware, Outcome, Problem, Spec, search};

/// Dense layers from `widths[0]` on, with or without the step that trains them.
struct Model {
    batch: i64,
    widths: Vec<i64>,
    is_trained: bool,
}

impl Model {
    fn random(random: &mut fastrand::Rng) -> Self {
        let mut size = || 1 << random.u32(6..16);
        Self { batch: size(), widths: vec![size(), size(), size()], is_trained: random.bool() }
    }

    fn text(&self) -> String {
        let layers = self.widths.len() - 1;
        let activation = |layer: usize| format!("tensor<{}x{}xbf16>", self.batch, self.widths[layer]);
        let weight = |layer: usize| format!("tensor<{}x{}xbf16>", self.widths[layer], self.widths[layer + 1]);
        let list = |item: &dyn Fn(usize) -> String| (0..layers).map(item).collect::<Vec<_>>().join(", ");
        let donated = if self.is_trained { "{jax.buffer_donor = true}" } else { "" };
        let weights = list(&|layer| format!(r#"%w{layer}: {} {donated} loc("w[{layer}]")"#, weight(layer)));
        let results = if self.is_trained { list(&|layer| format!("%u{layer}")) } else { format!("%x{layers}") };
        let types = if self.is_trained { list(&weight) } else { activation(layers) };

        let mut text = format!("func.func @main({weights}, %x0: {} loc(\"x\")) -> ({types}) {{\n", activation(0));
        let mut line = |op: String, layer: usize, pass: &str| {
            writeln!(text, r#"{op} loc("jit(step)/{pass}/op"("model.py":{}:4))"#, layer + 1).unwrap();
        };
        let dot = |[result, left, right]: [String; 3], [first, second]: [usize; 2], [a, b, c]: [&String; 3]| {
            format!(
                "%{result} = stablehlo.dot_general %{left}, %{right}, contracting_dims = [{first}] x [{second}] : ({a}, {b}) -> {c}"
            )
        };
        for layer in 0..layers {
            let names = ["y", "x", "w"].map(|name| format!("{name}{layer}"));
            line(dot(names, [1, 0], [&activation(layer), &weight(layer), &activation(layer + 1)]), layer, "jvp()");
            line(format!("%x{} = stablehlo.tanh %y{layer} : {}", layer + 1, activation(layer + 1)), layer, "jvp()");
        }
        let trained_layers = if self.is_trained { layers } else { 0 };
        for layer in (0..trained_layers).rev() {
            let input = activation(layer);
            let matrix = weight(layer);
            let output = activation(layer + 1);
            let names = |names: [&str; 3]| names.map(|name| format!("{name}{layer}"));
            let cotangent = if layer + 1 == layers { "x" } else { "g" };
            let ops = [
                format!("%d{layer} = stablehlo.multiply %{cotangent}{0}, %x{0} : {output}", layer + 1),
                dot(names(["g", "d", "w"]), [1, 1], [&output, &matrix, &input]),
                dot(names(["t", "d", "x"]), [0, 0], [&output, &input, &weight_transposed(&matrix)]),
                format!(
                    "%h{layer} = stablehlo.transpose %t{layer}, dims = [1, 0] : ({}) -> {matrix}",
                    weight_transposed(&matrix)
                ),
                format!("%u{layer} = stablehlo.subtract %w{layer}, %h{layer} : {matrix}"),
            ];
            for op in ops {
                line(op, layer, "transpose(jvp())");
            }
        }
        text + &format!("return {results} : {types}\n}}")
    }
}

fn weight_transposed(ty: &str) -> String {
    let sizes: Vec<&str> = ty.trim_start_matches("tensor<").split('x').collect();
    format!("tensor<{}x{}xbf16>", sizes[1], sizes[0])
}

fn read(text: &str) -> (Ir, Op) {
    let cx = Context::new();
    for dialect in [&smalti_std::func::DIALECT, &smalti_stablehlo::stablehlo::DIALECT, &smalti_shardy::DIALECT] {
        cx.register(dialect).unwrap();
    }
    let mut ir = Ir::new(&cx);
    let module = ir.parse(text).unwrap();
    (ir, module)
}

fn searched(text: &str, goal: &Goal) -> Outcome {
    let (mut ir, module) = read(text);
    search(&mut ir, module, goal, &|_| {}).unwrap()
}

/// Every way in which two axes can cut a matrix.
fn specs([first, second]: [AxisId; 2]) -> Vec<Spec> {
    let lists: [&[AxisId]; 5] = [&[], &[first], &[second], &[first, second], &[second, first]];
    let pairs = lists.into_iter().flat_map(|rows| lists.map(|columns| [rows, columns]));
    let spec = |dims: [&[AxisId]; 2]| {
        let dim = |axes: &[AxisId]| DimSpec {
            axes: axes.iter().map(|&axis| AxisRef { axis, part: None }).collect(),
            ..DimSpec::default()
        };
        Spec { dims: dims.map(dim).into(), ..Spec::default() }
    };
    pairs.filter(|[rows, columns]| rows.iter().all(|axis| !columns.contains(axis))).map(spec).collect()
}

#[derive(Debug)]
struct Score {
    seconds: f64,
    peak: u64,
}

/// The scores of all meshes of two axes with all shardings of the arguments. A weight's update is cut as that weight
/// is.
fn all_scores(model: &Model, hardware: &Hardware, devices: i64) -> Vec<(Score, String)> {
    let (ir, module) = read(&format!("sdy.mesh @mesh = <[\"a\"=1, \"b\"=1]>\n{}", model.text()));
    let problem = Problem::new(&ir, module).unwrap();
    let machine = hardware.machine(devices).unwrap();
    let clock = Clock::new(&problem, &machine, &[]).unwrap();
    let axes: [AxisId; 2] = problem.meshes().meshes[0].axes().collect::<Vec<_>>().try_into().unwrap();
    let specs = specs(axes);
    let ports: Vec<_> = problem.ports().map(|(id, _)| id).collect();
    let arguments = model.widths.len();

    let mut scores = Vec::new();
    for size in (2..=devices).filter(|size| devices % size == 0) {
        for number in 0..specs.len().pow(arguments as u32) {
            let mut choice = Choice::as_traced(&problem);
            choice.resize(axes[0], size);
            choice.resize(axes[1], devices / size);
            let chosen: Vec<&Spec> =
                (0..arguments as u32).map(|digit| &specs[number / specs.len().pow(digit) % specs.len()]).collect();
            let updates = chosen.iter().take(if model.is_trained { arguments - 1 } else { 0 });
            for (&port, &spec) in ports.iter().zip(chosen.iter().chain(updates)) {
                choice.shard(port, spec.clone());
            }
            let plan = problem.solve(&choice).unwrap();
            let cuts: Vec<_> =
                ports[..arguments].iter().map(|&port| plan.sharding(problem.port(port).node).pieces()).collect();
            scores.push((Score { seconds: clock.time(&plan).step, peak: plan.memory.peak }, format!("{cuts:?}")));
        }
    }
    scores
}

#[test]
fn a_search_is_as_good_as_trying_everything() {
    let seeds = std::env::var("SMALTI_SEEDS").unwrap_or_else(|_| "0..8".to_owned());
    let (start, end) = seeds.split_once("..").expect("SMALTI_SEEDS is START..END");
    let mut failures = Vec::new();
    for seed in start.parse().unwrap()..end.parse().unwrap() {
        let mut random = fastrand::Rng::with_seed(seed);
        let model = Model::random(&mut random);
        let hardware = Hardware::new(Chip::named(random.choice(["v5e", "v5p", "h100", "mi300x"]).unwrap()).unwrap());
        let devices = 1 << random.u32(1..5);
        let mut scores = all_scores(&model, &hardware, devices);
        scores.sort_by_key(|(score, _)| score.peak);
        // The limit leaves all shardings, a tenth of them, or only the smallest.
        let limit = scores[random.choice([scores.len() - 1, scores.len() / 10, 0]).unwrap()].0.peak;
        scores.retain(|(score, _)| score.peak <= limit);
        let (best, cuts) = scores.iter().min_by(|a, b| a.0.seconds.total_cmp(&b.0.seconds)).unwrap();

        let found = searched(&model.text(), &Goal::new(hardware, devices, limit)).finalists.remove(0);
        if found.score.peak > limit || found.score.seconds > best.seconds * 1.001 {
            let Model { batch, widths, is_trained } = &model;
            failures.push(format!(
                "seed {seed}, {batch} x {widths:?}, {is_trained}: {cuts} has {best:?}, but {:?} was found",
                found.score
            ));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn a_search_gives_the_same_answer_every_time() {
    let text = Model { batch: 4096, widths: vec![2048, 8192, 2048, 512], is_trained: true }.text();
    let goal = Goal::new(Hardware::new(Chip::named("v5e").unwrap()), 16, u64::MAX);
    let [first, second] = [(); 2].map(|()| searched(&text, &goal));
    assert_eq!(format!("{:?}", first.finalists), format!("{:?}", second.finalists));
    assert_eq!(first.tried, second.tried);
}

#[test]
fn if_nothing_fits_more_devices_are_named() {
    // The weights alone have 64 MiB.
    let text = Model { batch: 64, widths: vec![4096; 3], is_trained: false }.text();
    let outcome = searched(&text, &Goal::new(Hardware::new(Chip::named("h100").unwrap()), 2, 10 << 20));
    assert!(outcome.finalists[0].score.peak > 32 << 20);
    assert_eq!(outcome.enough_devices, Some(8));
}
