//! `smalti compile` for AMD's GPUs.

mod report;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use indicatif::ProgressBar;
use smalti::amd::{self, Kernel, Output};
use smalti::ir::error;
use smalti::sim::{Case, Extent, Profile};
use smalti::{Ir, Result};

use super::file_stem;
use super::flags::{Configuration, Emit, Flags};
use crate::input::{Endings, Input};
use crate::{Failed, launch, output, render};

struct Job<'a> {
    input: &'a Input,
    configuration: Configuration,
    launch: Option<&'a Case>,
    outcome: OnceLock<Result<Compiled>>,
    written: Option<PathBuf>,
}

struct Compiled {
    kernel: Kernel,
    /// The estimate for the job's launch, if it has one.
    profile: Option<Profile>,
}

impl Job<'_> {
    fn compile(&self, outputs: &[Output]) -> Result<Compiled> {
        let mut ir = Ir::new(&smalti::context());
        let module = self.input.module(&mut ir)?;
        let kernel = amd::compile(&mut ir, module, &self.configuration.options, outputs)?;
        let profile = self.launch.map(|case| estimate(&kernel, case.clone())).transpose()?;
        Ok(Compiled { kernel, profile })
    }

    fn kernel(&self) -> Option<&Kernel> {
        Some(&self.outcome.get()?.as_ref().ok()?.kernel)
    }

    fn profile(&self) -> Option<&Profile> {
        self.outcome.get()?.as_ref().ok()?.profile.as_ref()
    }
}

fn estimate(compiled: &Kernel, mut case: Case) -> Result<Profile> {
    launch::check_arguments(&case, compiled)?;
    let (kernel, launch) = smalti::simulated(compiled, case.grid)?;
    case.profile(&kernel, &launch, Extent::Sample, &mut String::new())
}

fn compile_all(jobs: &[Job<'_>], outputs: &[Output]) {
    // The bar shows only on a terminal.
    let next = AtomicUsize::new(0);
    let bar = if jobs.len() > 1 { ProgressBar::new(jobs.len() as u64) } else { ProgressBar::hidden() };
    let work = || {
        while let Some(job) = jobs.get(next.fetch_add(1, Ordering::Relaxed)) {
            job.outcome.get_or_init(|| job.compile(outputs));
            bar.inc(1);
        }
    };
    std::thread::scope(|scope| {
        let helpers = if jobs.len() > 1 {
            std::thread::available_parallelism().map_or(1, usize::from).min(jobs.len()) - 1
        } else {
            0
        };
        for _ in 0..helpers {
            scope.spawn(work);
        }
        work();
    });
    bar.finish_and_clear();
}

fn product(kernel: &Kernel, emit: Emit) -> &[u8] {
    let text = match emit {
        Emit::Ttgir => &kernel.ttgir,
        Emit::Llir => &kernel.llir,
        Emit::Amdgcn => &kernel.amdgcn,
        _ => return kernel.hsaco.as_deref().unwrap_or_default(),
    };
    text.as_deref().unwrap_or_default().as_bytes()
}

fn write_all(jobs: &mut [Job<'_>], target: &Path, flags: &Flags, emit: Emit) -> Result<()> {
    let is_folder = jobs.len() > 1;
    if is_folder {
        output::make_folder(target)?;
    }
    let mut taken = HashSet::new();
    for job in &mut *jobs {
        let Some(kernel) = job.kernel() else { continue };
        job.written = Some(if is_folder {
            let stem = file_stem(&kernel.name, kernel.arch.name(), &job.configuration.labels, &mut taken);
            target.join(format!("{stem}.{}", emit.extension()))
        } else {
            target.to_owned()
        });
    }

    let outputs: Vec<&Path> = jobs.iter().filter_map(|job| job.written.as_deref()).chain([output::stdout()]).collect();
    let arrays = jobs.iter().filter_map(|job| job.launch).flat_map(Case::files);
    let inputs: Vec<&PathBuf> = flags.inputs.iter().chain(&flags.launch).chain(arrays).collect();
    output::check_apart(&inputs, &outputs)?;
    for job in &*jobs {
        if let (Some(kernel), Some(path)) = (job.kernel(), &job.written) {
            output::write(path, |out| out.write_all(product(kernel, emit)))?;
        }
    }
    Ok(())
}

pub fn run(flags: &Flags) -> Result<(), Failed> {
    let fail = |error| render::fail(&error, None);
    let emit = flags.emit.unwrap_or(Emit::Hsaco);
    let emitted = emit.for_amd().map_err(fail)?;
    let launch_count = flags.launch.len();
    let input_count = flags.inputs.len();
    if launch_count > 1 && launch_count != input_count {
        let counts = format!("--launch is given {launch_count} times for {input_count} files");
        return Err(fail(error!("{counts}: give it once, or once for each")));
    }
    let launches = flags.launch.iter().map(|path| launch::read(path, flags.data.as_deref()));
    let launches = launches.collect::<Result<Vec<_>, _>>()?;
    let inputs =
        flags.inputs.iter().map(|path| Input::read(path, Endings::KERNEL)).collect::<Result<Vec<_>>>().map_err(fail)?;
    let mut jobs = Vec::new();
    for (index, input) in inputs.iter().enumerate() {
        let launch = launches.get(index).or(launches.first());
        for configuration in flags.configurations(launch).map_err(fail)? {
            jobs.push(Job { input, configuration, launch, outcome: OnceLock::new(), written: None });
        }
    }

    let is_piped = flags.output.as_deref() == Some(output::stdout());
    let is_ranked = !launches.is_empty();
    if is_piped && (jobs.len() > 1 || flags.json || is_ranked) {
        return Err(fail(error!("standard output can take one kernel or the report: give -o a path")));
    }
    // Resources come from the code object, which an earlier stage does not otherwise need.
    let wants_resources = emit == Emit::Hsaco || flags.json || flags.output.is_none() || jobs.len() > 1;
    let mut outputs = Vec::new();
    if flags.output.is_some() {
        outputs.push(emitted);
    }
    if wants_resources || is_ranked {
        outputs.push(Output::Resources);
    }
    if is_ranked {
        outputs.push(Output::Hsaco);
    }
    compile_all(&jobs, &outputs);

    let mut outcome = Ok(());
    for job in &jobs {
        match job.outcome.get() {
            Some(Ok(Compiled { kernel, .. })) => {
                kernel.warnings.iter().for_each(|warning| render::show("warning", warning, Some(job.input)))
            }
            Some(Err(error)) => outcome = Err(render::fail(error, Some(job.input))),
            None => {}
        }
    }
    if let Some(target) = &flags.output {
        write_all(&mut jobs, target, flags, emit).map_err(fail)?;
    }
    // Without a launch, and among those that failed, the order stays.
    let seconds = |job: &Job<'_>| job.profile().map_or(f64::INFINITY, |profile| profile.seconds);
    jobs.sort_by(|first, second| seconds(first).total_cmp(&seconds(second)));
    if !is_piped && (jobs.len() > 1 || outcome.is_ok()) {
        output::print(&if flags.json { report::json(&jobs) } else { report::table(&jobs) }).map_err(fail)?;
    }
    outcome
}
