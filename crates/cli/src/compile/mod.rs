//! `smalti compile`

mod flags;
mod report;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use flags::{Configuration, Emit};
pub use flags::{Flags, Knobs};
use indicatif::ProgressBar;
use smalti::amd::{self, Kernel, Output};
use smalti::ir::{ParseOptions, error};
use smalti::{Ir, Result};

use crate::input::{Endings, Input};
use crate::{Failed, output, render};

struct Job<'a> {
    input: &'a Input,
    configuration: &'a Configuration,
    outcome: OnceLock<Result<Kernel>>,
    written: Option<PathBuf>,
}

impl Job<'_> {
    fn compile(&self, outputs: &[Output]) -> Result<Kernel> {
        let mut ir = Ir::new(&smalti::context());
        let module = smalti::read(&mut ir, &self.input.bytes, &ParseOptions::file(&self.input.name))?;
        amd::compile(&mut ir, module, &self.configuration.options, outputs)
    }

    fn kernel(&self) -> Option<&Kernel> {
        self.outcome.get()?.as_ref().ok()
    }
}

fn compile_all(jobs: &[Job<'_>], outputs: &[Output]) {
    // The bar shows only on a terminal.
    let (next, bar) =
        (AtomicUsize::new(0), if jobs.len() > 1 { ProgressBar::new(jobs.len() as u64) } else { ProgressBar::hidden() });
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
        (0..helpers).for_each(|_| _ = scope.spawn(work));
        work();
    });
    bar.finish_and_clear();
}

fn product(kernel: &Kernel, emit: Emit) -> &[u8] {
    let text = match emit {
        Emit::Ttgir => &kernel.ttgir,
        Emit::Llir => &kernel.llir,
        Emit::Amdgcn => &kernel.amdgcn,
        Emit::Hsaco => return kernel.hsaco.as_deref().unwrap_or_default(),
    };
    text.as_deref().unwrap_or_default().as_bytes()
}

/// A name for the file of `kernel` that is not yet `taken`, such as `matmul.gfx942.warps8`.
fn file_stem(kernel: &Kernel, labels: &[String], taken: &mut HashSet<String>) -> String {
    // The name comes from the program, and must not lead out of the folder.
    let name = kernel.name.replace(|c: char| !c.is_alphanumeric(), "_");
    let plain = [&[name, kernel.arch.to_string()], labels].concat().join(".");
    let mut stem = plain.clone();
    let mut count = 1;
    while !taken.insert(stem.clone()) {
        count += 1;
        stem = format!("{plain}.{count}");
    }
    stem
}

fn write_all(jobs: &mut [Job<'_>], target: &Path, flags: &Flags) -> Result<()> {
    let is_folder = jobs.len() > 1;
    if is_folder {
        output::make_folder(target)?;
    }
    let mut taken = HashSet::new();
    for job in &mut *jobs {
        let Some(kernel) = job.kernel() else { continue };
        job.written = Some(if is_folder {
            let stem = file_stem(kernel, &job.configuration.labels, &mut taken);
            target.join(format!("{stem}.{}", flags.emit.extension()))
        } else {
            target.to_owned()
        });
    }

    let outputs: Vec<&Path> = jobs.iter().filter_map(|job| job.written.as_deref()).chain([output::stdout()]).collect();
    output::check_apart(&flags.inputs, &outputs)?;
    for job in &*jobs {
        if let (Some(kernel), Some(path)) = (job.kernel(), &job.written) {
            output::write(path, |out| out.write_all(product(kernel, flags.emit)))?;
        }
    }
    Ok(())
}

pub fn run(flags: &Flags) -> Result<(), Failed> {
    let fail = |error| render::fail(&error, None);
    let configurations = flags.configurations().map_err(fail)?;
    let inputs =
        flags.inputs.iter().map(|path| Input::read(path, Endings::KERNEL)).collect::<Result<Vec<_>>>().map_err(fail)?;
    let job = |input, configuration| Job { input, configuration, outcome: OnceLock::new(), written: None };
    let mut jobs: Vec<Job<'_>> =
        inputs.iter().flat_map(|input| configurations.iter().map(move |each| job(input, each))).collect();
    let is_piped = flags.output.as_deref() == Some(output::stdout());
    if is_piped && (jobs.len() > 1 || flags.json) {
        return Err(fail(error!("standard output can take one kernel or the report: give -o a path")));
    }
    // Resources come from the code object, which an earlier stage does not otherwise need.
    let wants_resources = flags.emit == Emit::Hsaco || flags.json || flags.output.is_none() || jobs.len() > 1;
    let outputs = flags.output.iter().map(|_| flags.emit.output()).chain(wants_resources.then_some(Output::Resources));
    compile_all(&jobs, &outputs.collect::<Vec<_>>());

    let mut outcome = Ok(());
    for job in &jobs {
        match job.outcome.get() {
            Some(Ok(kernel)) => {
                kernel.warnings.iter().for_each(|warning| render::show("warning", warning, Some(job.input)))
            }
            Some(Err(error)) => outcome = Err(render::fail(error, Some(job.input))),
            None => {}
        }
    }
    if let Some(target) = &flags.output {
        write_all(&mut jobs, target, flags).map_err(fail)?;
    }
    if !is_piped && (jobs.len() > 1 || outcome.is_ok()) {
        output::print(&if flags.json { report::json(&jobs) } else { report::table(&jobs) }).map_err(fail)?;
    }
    outcome
}
