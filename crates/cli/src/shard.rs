//! `smalti shard`

use std::path::{Path, PathBuf};

use clap::Args;
use smalti::explain::{Baseline, GroupBy, ShardOptions, ShardReport, shard_with};
use smalti::ir::ensure;
use smalti::{Result, sdy};
use smalti_explain::readable_bytes;

use crate::input::{Endings, Input};
use crate::model::{ExportFlags, MachineFlags, Parsed, axis_size, read_module, rule, size};
use crate::{Failed, chips, output, render};

#[derive(Args)]
pub struct Flags {
    /// The program, as text, bytecode or a portable artifact; - is standard input
    #[arg(value_name = "FILE")]
    input: PathBuf,

    /// Explain the sharding of an argument, a result, or what a line of Python makes
    #[arg(long, value_name = "NAME|FILE:LINE")]
    why: Vec<String>,

    /// What the rows of the traffic stand for: weight, scope, caller or line
    #[arg(long, value_name = "WHAT", default_value = "weight")]
    by: GroupBy,

    /// Show what has changed since BEFORE, a program or the JSON of a report; the what-if flags apply only to FILE
    #[arg(long, value_name = "BEFORE")]
    diff: Option<PathBuf>,

    /// Predict the time of a step on this chip: a name from `smalti chips`, or a JSON file
    #[arg(long, value_name = "NAME|FILE", help_heading = "Time")]
    chip: Option<String>,

    #[command(flatten)]
    machine: MachineFlags,

    #[command(flatten)]
    export: ExportFlags,

    /// Give mesh axes other sizes, as in data=512,model=8
    #[arg(long, value_name = "AXIS=SIZE,...", value_delimiter = ',', value_parser = axis_size, help_heading = "What if")]
    mesh: Vec<(String, i64)>,

    /// Give an argument or result another sharding, as in "x=P('data',None)"; * in NAME stands for any text
    #[arg(long, value_name = "NAME=SHARDING", value_parser = sharding, help_heading = "What if")]
    set: Vec<(String, String)>,

    /// Give a custom call a sharding rule, as in 'norm=batch _, _ -> batch _'; a dimension _ stays whole
    #[arg(long, value_name = "TARGET=RULE", value_parser = rule, help_heading = "What if")]
    rule: Vec<(String, String)>,

    /// Exit with 1 if the estimated peak on a device is above SIZE, such as 80GB or 1.5GiB
    #[arg(long, value_name = "SIZE", value_parser = size, help_heading = "Limits")]
    max_memory: Option<u64>,

    /// Exit with 1 if the collectives of a device add up to more than SIZE
    #[arg(long, value_name = "SIZE", value_parser = size, help_heading = "Limits")]
    max_traffic: Option<u64>,

    /// Print every row of the report
    #[arg(long, help_heading = "Output")]
    all: bool,

    /// Print the report as JSON
    #[arg(long, help_heading = "Output")]
    json: bool,

    /// Also write the report as one web page; - writes it instead
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    html: Option<PathBuf>,

    /// Also write the program with every tensor's sharding, as text with locations; - writes it instead
    #[arg(short, long, value_name = "OUT", help_heading = "Output")]
    output: Option<PathBuf>,

    /// Make OUT the program that each device runs
    #[arg(long, requires = "output", help_heading = "Output")]
    per_device: bool,
}

fn sharding(text: &str) -> Parsed<(String, String)> {
    let mut splits = text.match_indices('=').map(|(index, _)| (text[..index].trim(), text[index + 1..].trim()));
    let parts = splits.rfind(|(_, sharding)| ShardOptions::is_sharding(sharding));
    parts
        .map(|(name, sharding)| (name.to_owned(), sharding.to_owned()))
        .ok_or(r#"expected a name and its sharding, as in "x=P('data',None)""#)
}

pub fn run(flags: &Flags) -> Result<(), Failed> {
    let read = |path: &Path| Input::read(path, Endings::PROGRAM).map_err(|error| render::fail(&error, None));
    check_files(flags).map_err(|error| render::fail(&error, None))?;
    let input = read(&flags.input)?;
    let mut options = options_for(flags, &input).map_err(|error| render::fail(&error, None))?;
    options.mesh.clone_from(&flags.mesh);
    options.shardings.clone_from(&flags.set);
    options.rules.clone_from(&flags.rule);
    options.why.clone_from(&flags.why);
    if let Some(path) = &flags.diff {
        // Standard input can be read only once.
        let other = if *path == flags.input { None } else { Some(read(path)?) };
        let before = other.as_ref().unwrap_or(&input);
        options.before = Some(baseline(flags, before).map_err(|error| render::fail(&error, Some(before)))?);
    }
    shard(flags, &input, &options).map_err(|error| render::fail(&error, Some(&input)))
}

impl Flags {
    fn forms(&self) -> output::Forms<'_> {
        output::Forms { json: self.json, paths: [&self.output, &self.html] }
    }
}

fn check_files(flags: &Flags) -> Result<()> {
    flags.forms().check()?;
    let inputs: Vec<&Path> = [&flags.input]
        .into_iter()
        .chain(&flags.diff)
        .map(PathBuf::as_path)
        .chain(flags.chip.as_deref().and_then(chips::file))
        .collect();
    let outputs: Vec<&Path> = flags.forms().paths().chain([output::stdout()]).collect();
    output::check_apart(&inputs, &outputs)
}

/// The options that apply to both sides of a diff.
fn options_for(flags: &Flags, input: &Input) -> Result<ShardOptions> {
    let mut options = ShardOptions::default();
    options.by = flags.by;
    options.export = flags.export.choices(input);
    options.hardware = flags.chip.as_deref().map(|chip| flags.machine.hardware(chip)).transpose()?;
    options.costs.clone_from(&flags.machine.cost);
    Ok(options)
}

fn baseline(flags: &Flags, input: &Input) -> Result<Baseline> {
    // The only MLIR that begins with a brace is a section of resources.
    let text = input.bytes.trim_ascii_start();
    if text.starts_with(b"{") && !text.starts_with(b"{-#") {
        return Baseline::from_json(&String::from_utf8_lossy(text)).map_err(|error| error.about(&input.name));
    }
    let (ir, module) = read_module(input)?;
    Ok(Baseline::from(&shard_with(ir, module, &options_for(flags, input)?)?))
}

fn shard(flags: &Flags, input: &Input, options: &ShardOptions) -> Result<()> {
    let (ir, module) = read_module(input)?;
    let report = shard_with(ir, module, options)?;
    if let Some(path) = &flags.output {
        options.apply(ir, module)?;
        match flags.per_device {
            true => sdy::Partitioner::new(ir, module)?.0.localize(ir)?,
            false => drop(sdy::propagate(ir, module)?),
        }
        output::write(path, |out| ir.display(module).with_locations().write_to(out))?;
    }
    if let Some(path) = &flags.html {
        output::write(path, |out| out.write_all(report.to_html().as_bytes()))?;
    }
    if flags.json {
        output::print(&report.to_json())?;
    } else if flags.forms().on_stdout() == 0 {
        output::print(&if flags.all { format!("{report:#}") } else { report.to_string() })?;
    }
    check_limits(flags, &report)
}

fn check_limits(flags: &Flags, report: &ShardReport) -> Result<()> {
    let limits = [
        ("the estimated peak", report.memory.peak, "--max-memory", flags.max_memory),
        ("the traffic", report.traffic(), "--max-traffic", flags.max_traffic),
    ];
    let excesses = limits.into_iter().filter_map(|(what, bytes, flag, limit)| {
        let limit = limit.filter(|&limit| bytes > limit)?;
        let [bytes, excess, limit] = [bytes, bytes - limit, limit].map(readable_bytes);
        Some(format!("{what} of {bytes} per device exceeds {flag} {limit} by {excess}"))
    });
    let excesses: Vec<String> = excesses.collect();
    ensure!(excesses.is_empty(), "{}", excesses.join(", and "));
    Ok(())
}
