//! Makes the report: solves the program, and puts the plan into names and words.

mod memory;
mod notes;
mod tensors;
mod traffic;
mod warnings;
mod why;

use hashbrown::HashMap;
use smalti_ir::{Ir, Op, Result, symbols};
use smalti_plan::{NodeId, Plan, Port, Problem};

use crate::names::without_layers;
use crate::{Baseline, Group, ShardOptions, ShardReport};

/// Reports on how `module` is sharded. The module stays as it is.
pub fn shard(ir: &mut Ir, module: impl Into<Op>) -> Result<ShardReport> {
    shard_with(ir, module, &ShardOptions::default())
}

/// Reports on how `module` would be sharded with the changes in `options`. The module stays as it is.
pub fn shard_with(ir: &mut Ir, module: impl Into<Op>, options: &ShardOptions) -> Result<ShardReport> {
    let copy = ir.clone_op(module);
    let report = report_on(ir, copy, options);
    ir.erase(copy).and(report)
}

fn report_on(ir: &mut Ir, module: Op, options: &ShardOptions) -> Result<ShardReport> {
    let platform_note = options.prepare(ir, module)?;
    let problem = Problem::new(ir, module)?;
    let plan = problem.solve(&options.choice(&problem)?)?;
    let solved = Solved::new(&problem, &plan);
    let meshes = solved.meshes();
    let collectives = solved.collectives();
    let mut report = ShardReport {
        name: symbols::name(ir, module).map_or("module", |name| name.as_str(ir)).to_owned(),
        traffic: plan.traffic(),
        axes: traffic::by_axis(&collectives, &meshes),
        by: options.by,
        groups: Group::of(&collectives, options.by),
        meshes,
        collectives,
        memory: solved.memory(),
        warnings: solved.warnings(),
        arguments: solved.ports(false),
        results: solved.ports(true),
        explanations: Vec::new(),
        notes: platform_note.into_iter().chain(solved.notes()).collect(),
        diff: None,
    };
    if !options.why.is_empty() {
        // The answer for a layer should name that layer, and not the one that would stand for it.
        let problem = Problem::unfolded(ir, module)?;
        let plan = problem.solve(&options.choice(&problem)?)?;
        report.explanations = Solved::new(&problem, &plan).explain(&options.why)?;
    }
    report.diff = options.before.as_ref().map(|before| before.diff(&Baseline::from(&report), options.by));
    Ok(report)
}

/// A problem with its plan.
struct Solved<'a> {
    problem: &'a Problem,
    plan: &'a Plan,
    /// The first argument or result of each node that is one.
    ports: HashMap<NodeId, &'a Port>,
    /// The name of each argument and result, with a `*` for the number of its layer.
    patterns: HashMap<&'a str, String>,
}

impl<'a> Solved<'a> {
    fn new(problem: &'a Problem, plan: &'a Plan) -> Self {
        let mut ports = HashMap::new();
        for (_, port) in problem.ports() {
            ports.entry(port.node).or_insert(port);
        }
        let patterns = without_layers(problem.ports().map(|(_, port)| (&port.name[..], false)));
        Self { problem, plan, ports, patterns }
    }

    /// The name of `port`, or the pattern for all the layers that it stands for.
    fn port_name(&self, port: &'a Port) -> &str {
        if self.problem.copies(port.node) > 1 { &self.patterns[&port.name[..]] } else { &port.name }
    }

    /// `file.py:line`
    fn line(&self, id: NodeId) -> Option<String> {
        self.problem.source(id).line().map(ToString::to_string)
    }
}
