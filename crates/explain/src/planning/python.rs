//! A plan as Python to paste. It needs JAX, and not smalti.

use smalti_plan::{Fabric, Machine};

use crate::names::printable;
use crate::{Constraint, Pattern, PlanReport};

const SHARDED_JIT: &str = r#"def sharded_jit(f, *args, **options):
    """`jax.jit(f, **options)` with `specs` for the arguments `args`, and for the results."""

    def shardings(root, tree):
        def first_match(path, _):
            for pattern, spec in specs.items():
                if re.fullmatch(re.escape(pattern).replace(r"\*", ".*"), root + jax.tree_util.keystr(path)):
                    return NamedSharding(mesh, spec)

        return jax.tree.map_with_path(first_match, tree)

    given = inspect.signature(f).bind(*args)
    given.arguments = {name: shardings(name, tree) for name, tree in given.arguments.items()}
    return jax.jit(f, in_shardings=given.args, out_shardings=shardings("result", jax.eval_shape(f, *args)), **options)"#;

const CONSTRAIN: &str = "def constrain(x, spec):
    return jax.lax.with_sharding_constraint(x, NamedSharding(mesh, spec))";

/// JSON's strings are Python's too.
fn string(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

fn tuple<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    format!("({}{})", items.join(", "), if items.len() == 1 { "," } else { "" })
}

pub fn write(plan: &PlanReport, machine: &Machine) -> String {
    let has_names = plan.report.arguments.iter().all(|argument| !argument.name.starts_with('%'));
    let (import, mesh) = mesh(plan, machine);
    let mut parts = Vec::from_iter(has_names.then(|| "import inspect\nimport re".to_owned()));
    parts.push(format!("import jax\n{import}\nfrom jax.sharding import PartitionSpec as P"));

    let specs = plan.shardings.iter().map(|it| format!("    {}: {},\n", string(&it.pattern), printable(&it.spec)));
    let remark = match has_names {
        true => "The first pattern that matches a name counts.",
        false => "The program has no names, so these are positions among the flat arguments and results.",
    };
    parts.push(format!("{mesh}\n# {remark}\nspecs = {{\n{}}}", specs.collect::<String>()));
    let kind = |it: &Pattern| Some(format!("    {}: {},\n", string(&it.pattern), string(it.memory_kind.as_ref()?)));
    let kinds: String = plan.shardings.iter().filter_map(kind).collect();
    let mut helper = SHARDED_JIT.to_owned();
    if !kinds.is_empty() {
        parts.push(format!("memory_kinds = {{\n{kinds}}}"));
        helper = helper.replace("(mesh, spec)", "(mesh, spec, memory_kind=memory_kinds.get(pattern))");
    }
    parts.extend(has_names.then(|| format!("\n{helper}")));

    if !plan.constraints.is_empty() {
        let edits: String = plan.constraints.iter().map(|it| format!("\n#   {}", printable(&edit(it)))).collect();
        parts.push(format!("\n{CONSTRAIN}"));
        parts.push(format!("\n# Propagation needs help at these expressions. Columns count from 0.{edits}"));
    }
    if !plan.dropped.is_empty() {
        let lines: String = plan.dropped.iter().map(|line| format!("\n#   {}", printable(line))).collect();
        parts.push(format!("# Remove the constraints that the program has now:{lines}"));
    }
    parts.join("\n\n") + "\n"
}

/// A program that Rust has built has no Python to paste into, so its plan is only described.
pub fn comments(plan: &PlanReport) -> String {
    let mut text = "# `Planned::module` gives the program with these shardings:\n".to_owned();
    for it in &plan.shardings {
        text += &format!("#   {}: {}\n", printable(&it.pattern), printable(&it.spec));
    }
    for it in &plan.constraints {
        text += &format!("#   the value at {}:{}: {}\n", printable(&it.file), it.lines[0], printable(&it.spec));
    }
    text
}

/// The line that makes the mesh, and what that must import. The most major positions cross slices or nodes.
fn mesh(plan: &PlanReport, machine: &Machine) -> (&'static str, String) {
    let axes = &plan.candidates[0].axes;
    let names = tuple(axes.iter().map(|axis| string(&axis.name)));
    let sizes = tuple(axes.iter().map(|axis| axis.size));
    if machine.slices == 1 {
        let line = format!("mesh = jax.make_mesh({sizes}, {names}, axis_types=(AxisType.Auto,) * {})", axes.len());
        return ("from jax.sharding import AxisType, NamedSharding", line);
    }
    if !matches!(machine.chip.fabric, Fabric::Torus { .. }) {
        let line = format!("mesh = Mesh(np.reshape(jax.devices()[:{}], {sizes}), {names})", machine.devices);
        return ("import numpy as np\nfrom jax.sharding import Mesh, NamedSharding", line);
    }
    let across = machine.slices_along(axes.iter().map(|axis| axis.size));
    let within = tuple(axes.iter().zip(&across).map(|(axis, slices)| axis.size / slices));
    let line = format!("mesh = Mesh(mesh_utils.create_hybrid_device_mesh({within}, {}), {names})", tuple(across));
    ("from jax.experimental import mesh_utils\nfrom jax.sharding import Mesh, NamedSharding", line)
}

/// `model.py:7, columns 8 to 21, of shape (8, 64): constrain(..., P('data'))`
fn edit(constraint: &Constraint) -> String {
    let Constraint { file, lines: [first, last], columns: [start, end], callers, shape, spec } = constraint;
    let range = match first == last {
        _ if (start, end) == (&0, &0) => String::new(),
        true => format!(", columns {start} to {end}"),
        false => format!(", from column {start} to column {end} of line {last}"),
    };
    let callers: String = callers.iter().map(|caller| format!(", called from {caller}")).collect();
    format!("{file}:{first}{range}{callers}, of shape {}: constrain(..., {spec})", tuple(shape))
}
