//! `smalti plan`

use std::cell::Cell;
use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use clap::Args;
use smalti::explain::{PlanOptions, Progress, plan_with_progress};
use smalti::{Error, Result};
use smalti_explain::readable_duration;

use crate::input::{Endings, Input};
use crate::model::{ExportFlags, MachineFlags, read_module, rule, size};
use crate::{Failed, chips, output, render};

#[derive(Args)]
pub struct Flags {
    /// The program, with or without annotations, in any form that `smalti shard` takes
    #[arg(value_name = "FILE")]
    input: PathBuf,

    /// The kind of chip: a name from `smalti chips`, or a JSON file
    #[arg(long, value_name = "NAME|FILE")]
    chip: String,

    /// The devices of the mesh
    #[arg(long, value_name = "N")]
    devices: i64,

    /// The most that the estimated peak of a device may be [default: 90% of its memory]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    max_memory: Option<u64>,

    /// Keep the annotation of an argument or result, the constraint at a line, or the size of an axis
    #[arg(long, value_name = "NAME|FILE:LINE|AXIS")]
    keep: Vec<String>,

    /// Give a custom call a sharding rule, as in 'norm=batch _, _ -> batch _'; a dimension _ stays whole
    #[arg(long, value_name = "TARGET=RULE", value_parser = rule)]
    rule: Vec<(String, String)>,

    #[command(flatten)]
    machine: MachineFlags,

    #[command(flatten)]
    export: ExportFlags,

    /// Print the plan and its report as JSON
    #[arg(long, help_heading = "Output")]
    json: bool,

    /// Also write the plan and its report as one web page; - writes it instead
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    html: Option<PathBuf>,

    /// Also write the program with the plan's annotations, as text with locations; - writes it instead
    #[arg(short, long, value_name = "OUT", help_heading = "Output")]
    output: Option<PathBuf>,
}

pub fn run(flags: &Flags) -> Result<(), Failed> {
    let (input, options) = read(flags).map_err(|error| render::fail(&error, None))?;
    plan(flags, &input, &options).map_err(|error| render::fail(&error, Some(&input)))
}

impl Flags {
    fn forms(&self) -> output::Forms<'_> {
        output::Forms { json: self.json, paths: [&self.output, &self.html] }
    }
}

fn read(flags: &Flags) -> Result<(Input, PlanOptions)> {
    flags.forms().check()?;
    let inputs: Vec<&Path> = [flags.input.as_path()].into_iter().chain(chips::file(&flags.chip)).collect();
    output::check_apart(&inputs, &flags.forms().paths().chain([output::stdout()]).collect::<Vec<_>>())?;

    let mut options = PlanOptions::new(flags.machine.hardware(&flags.chip)?, flags.devices);
    let input = Input::read(&flags.input, Endings::PROGRAM)?;
    options.max_memory = flags.max_memory;
    options.keep.clone_from(&flags.keep);
    options.keep_shard_maps = flags.output.is_some();
    options.rules.clone_from(&flags.rule);
    options.costs.clone_from(&flags.machine.cost);
    options.export = flags.export.choices(&input);
    Ok((input, options))
}

fn plan(flags: &Flags, input: &Input, options: &PlanOptions) -> Result<()> {
    let (ir, module) = read_module(input)?;
    let line = ProgressLine::new();
    let planned = plan_with_progress(ir, module, options, &|progress| line.show(progress));
    line.clear();
    let planned = planned?;

    let report = &planned.report;
    if let Some(path) = &flags.html {
        output::write(path, |out| out.write_all(report.to_html().as_bytes()))?;
    }
    if flags.json {
        output::print(&report.to_json())?;
    } else if flags.forms().on_stdout() == 0 {
        output::print(&report.to_string())?;
    }
    if let Some(obstacle) = report.obstacle() {
        return Err(Error::new(obstacle));
    }
    let Some(path) = &flags.output else { return Ok(()) };
    let annotated = planned.module(ir)?;
    output::write(path, |out| ir.display(annotated).with_locations().write_to(out))
}

/// A line of a terminal that is written over and over.
struct ProgressLine {
    written: Cell<Instant>,
}

impl ProgressLine {
    const PAUSE: Duration = Duration::from_millis(100);

    fn new() -> Self {
        Self { written: Cell::new(Instant::now()) }
    }

    fn show(&self, progress: Progress) {
        if self.written.get().elapsed() >= Self::PAUSE {
            self.written.set(Instant::now());
            let best = progress
                .best
                .map_or("none fits yet".to_owned(), |best| format!("the best takes {}", readable_duration(best)));
            Self::write(&format!("{} shardings tried; {best}", progress.tried));
        }
    }

    fn clear(self) {
        Self::write("");
    }

    fn write(text: &str) {
        if std::io::stderr().is_terminal() {
            // A plan is no worse if this fails.
            let _ = write!(std::io::stderr(), "\r\x1b[K{text}");
        }
    }
}
