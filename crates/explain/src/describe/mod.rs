//! Makes the report: solves the program, and puts the plan into names and words.

mod language;
mod memory;
mod notes;
mod tensors;
mod time;
mod traffic;
mod warnings;
mod why;

use hashbrown::HashMap;
use smalti_ir::{Ir, Op, Result, ensure, symbols};
use smalti_plan::{Clock, Cost, Machine, NodeId, Plan, Port, Problem};

use crate::names::without_layers;
use crate::{Baseline, Group, GroupBy, Phase, ShardOptions, ShardReport};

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
    let devices = solved.meshes().iter().map(|mesh| mesh.devices).fold(1, i64::max);
    let machine = options.hardware.as_ref().map(|hardware| hardware.machine(devices)).transpose()?;
    ensure!(machine.is_some() || options.costs.is_empty(), "the cost of a kernel needs a chip");
    let timed_on = machine.as_ref().map(|machine| (machine, &options.costs[..]));
    let mut report = solved.report(module_name(ir, module), options.by, timed_on)?;
    report.notes.splice(..0, platform_note);
    if !options.why.is_empty() {
        // The answer for a layer should name that layer, and not the one that would stand for it.
        let problem = Problem::unfolded(ir, module)?;
        let plan = problem.solve(&options.choice(&problem)?)?;
        report.explanations = Solved::new(&problem, &plan).explain(&options.why)?;
    }
    report.diff = options.before.as_ref().map(|before| before.diff(&Baseline::from(&report), options.by));
    Ok(report)
}

pub fn module_name(ir: &Ir, module: Op) -> &str {
    symbols::name(ir, module).map_or("module", |name| name.as_str(ir))
}

/// A problem with its plan.
pub struct Solved<'a> {
    problem: &'a Problem,
    plan: &'a Plan,
    /// The first argument or result of each node that is one.
    ports: HashMap<NodeId, &'a Port>,
    /// The name of each argument and result, with a `*` for the number of its layer.
    patterns: HashMap<&'a str, String>,
}

impl<'a> Solved<'a> {
    pub fn new(problem: &'a Problem, plan: &'a Plan) -> Self {
        let mut ports = HashMap::new();
        for (_, port) in problem.ports() {
            ports.entry(port.node).or_insert(port);
        }
        let patterns = without_layers(problem.ports().map(|(_, port)| (&port.name[..], false)));
        Self { problem, plan, ports, patterns }
    }

    /// The report has a time if there is a machine to be `timed_on`, with the costs of kernels.
    pub fn report(
        &self,
        name: &str,
        by: GroupBy,
        timed_on: Option<(&Machine, &[(String, Cost)])>,
    ) -> Result<ShardReport> {
        let meshes = self.meshes();
        let planned = self.collectives();
        let collectives = traffic::merged(&planned);
        let mut report = ShardReport {
            name: name.to_owned(),
            traffic: self.plan.traffic(),
            axes: traffic::by_axis(&collectives, &meshes),
            by,
            groups: Group::of(&collectives, by),
            meshes,
            collectives,
            memory: self.memory(),
            time: None,
            warnings: self.warnings(),
            arguments: self.ports(false),
            results: self.ports(true),
            explanations: Vec::new(),
            notes: self.notes(),
            diff: None,
        };
        if let Some((machine, costs)) = timed_on {
            let clock = Clock::new(self.problem, machine, costs)?;
            report.time = Some(self.time(&clock, machine, &planned, &report));
            report.notes.extend(self.time_notes(&clock));
        }
        Ok(report)
    }

    fn phase(&self, id: NodeId) -> Phase {
        match self.problem.source(id).phase {
            smalti_plan::Phase::Forward => Phase::Forward,
            smalti_plan::Phase::Recomputed => Phase::Recomputed,
            smalti_plan::Phase::Backward => Phase::Backward,
        }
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
