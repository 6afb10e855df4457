//! Searches the best sharding of a program, and puts what was found into names and Python.

mod patterns;
mod python;

use smalti_exports::Choices;
use smalti_ir::{Ir, Op, Result, ensure};
use smalti_plan::{Answer, Cost, Finalist, Goal, Hardware, Outcome, Progress};

use crate::describe::{Solved, module_name};
use crate::names::{self, distinct};
use crate::partition_spec::{AxisName, Entry, PartitionSpec};
use crate::{Candidate, Constraint, GroupBy, PlanReport, PlannedAxis, ShardOptions};

/// The share of a device's memory that a plan may use by default. The estimate of the peak can be a tenth too low.
const USABLE_MEMORY: f64 = 0.9;

/// Times that differ by less than this share are ties. It is about the mean error of the model.
pub(crate) const TIE: f64 = 0.08;

/// What to plan for.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PlanOptions {
    /// The chips.
    pub hardware: Hardware,
    /// The devices of the mesh.
    pub devices: i64,
    /// The most that the estimated peak of a device may be. The default is nine tenths of its memory.
    pub max_memory: Option<u64>,
    /// What stays: the annotations of arguments or results, in whose names `*` stands for any text; the constraints at
    /// `file.py:line`; or the size of an axis.
    pub keep: Vec<String>,
    /// Whether the axes of `shard_map`s keep their sizes, as far as the devices allow, so that [`Planned::module`]
    /// works.
    pub keep_shard_maps: bool,
    /// As [`ShardOptions::costs`].
    pub costs: Vec<(String, Cost)>,
    /// As [`ShardOptions::rules`].
    pub rules: Vec<(String, String)>,
    /// As [`ShardOptions::export`].
    pub export: Choices,
}

impl PlanOptions {
    /// Those that keep no annotation.
    pub fn new(hardware: Hardware, devices: i64) -> Self {
        let export = Choices::default();
        Self {
            hardware,
            devices,
            max_memory: None,
            keep: Vec::new(),
            keep_shard_maps: false,
            costs: Vec::new(),
            rules: Vec::new(),
            export,
        }
    }
}

/// What [`plan`] gives.
#[derive(Debug)]
pub struct Planned {
    /// What was found.
    pub report: PlanReport,
    /// A copy of the program with the new annotations, but the old sizes of its own axes.
    module: Op,
}

impl Planned {
    /// A copy of the program with the mesh and the annotations of the plan. `ir` is the one that was planned in.
    ///
    /// This fails if the plan resizes an axis that a `shard_map` was traced for.
    pub fn module(&self, ir: &mut Ir) -> Result<Op> {
        let sizes = self.report.candidates[0].axes.iter().map(|axis| (axis.name.clone(), axis.size));
        let copy = ir.clone_op(self.module);
        ShardOptions { mesh: sizes.collect(), ..ShardOptions::default() }.apply(ir, copy).map(|()| copy)
    }
}

/// Searches the mesh and the shardings with which `module` is the fastest. The module stays as it is.
pub fn plan(ir: &mut Ir, module: impl Into<Op>, options: &PlanOptions) -> Result<Planned> {
    plan_with_progress(ir, module, options, &|_| {})
}

/// Like [`plan`], and calls `progress` many times a second.
pub fn plan_with_progress(
    ir: &mut Ir,
    module: impl Into<Op>,
    options: &PlanOptions,
    progress: &dyn Fn(Progress),
) -> Result<Planned> {
    let copy = ir.clone_op(module);
    let planned = plan_copy(ir, copy, options, progress);
    ir.erase(copy).and(planned)
}

fn plan_copy(ir: &mut Ir, module: Op, options: &PlanOptions, progress: &dyn Fn(Progress)) -> Result<Planned> {
    let changes =
        ShardOptions { export: options.export.clone(), rules: options.rules.clone(), ..ShardOptions::default() };
    let platform_note = changes.prepare_for_search(ir, module)?;
    let goal = goal(ir, module, options)?;
    let Outcome { machine, finalists, answer, as_annotated, dropped, enough_devices, tried } =
        smalti_plan::search(ir, module, &goal, progress)?;
    let Answer { module: annotated, constraints, problem, plan } = answer;

    let mut report = Solved::new(&problem, &plan).report(
        module_name(ir, module),
        GroupBy::default(),
        Some((&machine, &goal.costs)),
    )?;
    report.notes.splice(..0, platform_note);
    let is_manual = problem.meshes().meshes.iter().flat_map(|mesh| mesh.axes()).any(|axis| problem.is_manual(axis));
    if options.keep_shard_maps && is_manual {
        let reason = "The axes of shard_maps keep their sizes where they can, so that the program can be written.";
        report.notes.push(format!("{reason} A plan that is only pasted may resize them."));
    }
    let best = finalists[0].score;
    let candidate = |finalist: &Finalist| candidate(finalist, best.seconds);
    let mut report = PlanReport {
        machine: (&machine).into(),
        max_memory: goal.max_memory,
        fits: best.peak <= goal.max_memory,
        candidates: finalists.iter().map(candidate).collect(),
        as_annotated: as_annotated.as_ref().map(candidate),
        shardings: patterns::of(&problem, &report),
        constraints: constraints.iter().map(constraint).collect(),
        dropped: distinct(dropped.iter().map(|call| call.frame.to_string())),
        python: String::new(),
        enough_devices,
        tried,
        report,
    };
    report.python =
        if problem.is_built_in_rust() { python::comments(&report) } else { python::write(&report, &machine) };
    Ok(Planned { report, module: annotated })
}

fn goal(ir: &Ir, module: Op, options: &PlanOptions) -> Result<Goal> {
    let usable = (USABLE_MEMORY * options.hardware.chip.device_memory() as f64) as u64;
    let mut goal = Goal::new(options.hardware.clone(), options.devices, options.max_memory.unwrap_or(usable));
    goal.costs.clone_from(&options.costs);
    goal.keeps_shard_maps = options.keep_shard_maps;

    let ports = crate::options::ports(ir, module);
    let names: Vec<&str> = ports.iter().map(|port| &port.name[..]).collect();
    for kept in &options.keep {
        if let Some((file, line)) = kept.rsplit_once(':').and_then(|(file, line)| Some((file, line.parse().ok()?))) {
            goal.kept_lines.push((file.to_owned(), line));
            continue;
        }
        if !names.contains(&kept.as_str()) && crate::options::has_axis(ir, module, kept) {
            goal.kept_axes.push(kept.clone());
            continue;
        }
        let annotated: Vec<usize> =
            names::matching(&names, kept)?.into_iter().filter(|&it| ports[it].sharding(ir).is_some()).collect();
        ensure!(!annotated.is_empty(), "{kept} has no sharding to keep");
        goal.kept_ports.extend(annotated);
    }
    Ok(goal)
}

fn candidate(finalist: &Finalist, best: f64) -> Candidate {
    let axes = finalist.axes.iter().map(|axis| {
        let (parallelism, storage) = axis.purpose.unzip();
        PlannedAxis { name: axis.name.clone(), size: axis.size, parallelism, storage }
    });
    Candidate {
        axes: axes.collect(),
        keeps_annotations: finalist.keeps_annotations,
        step: finalist.score.seconds,
        peak: finalist.score.peak,
        is_tie: (finalist.score.seconds - best).abs() <= TIE * best,
    }
}

fn constraint(found: &smalti_plan::Constraint) -> Constraint {
    let entry = |names: &Vec<String>| Entry {
        axes: names.iter().map(|name| AxisName { name: name.clone(), part: None }).collect(),
        is_open: false,
    };
    let expression = &found.calls[0];
    Constraint {
        file: expression.frame.file.clone(),
        lines: [expression.frame.line, expression.end_line],
        columns: expression.columns,
        callers: found.calls[1..].iter().map(|call| call.frame.to_string()).collect(),
        shape: found.shape.clone(),
        spec: PartitionSpec { entries: found.dims.iter().map(entry).collect(), unreduced: Vec::new() }.to_string(),
    }
}
