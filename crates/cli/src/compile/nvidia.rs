//! `smalti compile` for NVIDIA's GPUs.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use smalti::ir::{bail, ensure};
use smalti::nvidia::{self, Kernel, Options, Output};
use smalti::{Ir, Result, mosaic_gpu, tt};

use super::flags::{Emit, Flags};
use super::{aligned, cell, file_stem};
use crate::input::{Endings, Input};
use crate::{Failed, output, render};

struct Compiled {
    input: String,
    kernel: Kernel,
    written: Option<PathBuf>,
}

pub fn run(flags: &Flags) -> Result<(), Failed> {
    let fail = |error| render::fail(&error, None);
    let emit = flags.emit.unwrap_or(Emit::Cubin);
    let outputs = outputs(flags, emit).map_err(fail)?;
    let options = flags.arch.iter().map(|name| {
        let mut options = Options::new(name.parse()?);
        options.line_info = !flags.knobs.no_line_info;
        Ok(options)
    });
    let options = options.collect::<Result<Vec<_>>>().map_err(fail)?;

    let mut all = Vec::new();
    let mut outcome = Ok(());
    for path in &flags.inputs {
        let input = Input::read(path, Endings::MOSAIC).map_err(fail)?;
        for result in compile(&input, &options, &outputs).unwrap_or_else(|error| vec![Err(error)]) {
            match result {
                Ok(kernel) => {
                    for warning in kernel.warnings.iter() {
                        render::show("warning", warning, None);
                    }
                    all.push(Compiled { input: input.name.clone(), kernel, written: None });
                }
                Err(error) => outcome = Err(render::fail(&error, Some(&input))),
            }
        }
    }
    if all.is_empty() {
        return outcome;
    }
    let is_several = all.len() > 1 || outcome.is_err();
    if let Some(target) = &flags.output {
        write_all(&mut all, target, is_several, flags, emit).map_err(fail)?;
    }
    if flags.output.as_deref() != Some(output::stdout()) {
        output::print(&if flags.json { json(&all, is_several) } else { table(&all) }).map_err(fail)?;
    }
    outcome
}

fn outputs(flags: &Flags, emit: Emit) -> Result<Vec<Output>> {
    if let Some(flag) = flags.one_for_amd() {
        bail!("{flag} is only for AMD's GPUs");
    }
    ensure!(matches!(emit, Emit::Llir | Emit::Ptx | Emit::Cubin), "for NVIDIA's GPUs, --emit takes llir, ptx or cubin");
    // The report needs ptxas, which an earlier stage does not.
    let wants_cubin = emit == Emit::Cubin || flags.json || flags.output.is_none();
    Ok([(emit == Emit::Llir).then_some(Output::Llir), wants_cubin.then_some(Output::Cubin)]
        .into_iter()
        .flatten()
        .collect())
}

/// Each kernel of `input`, with each set of `options`.
fn compile(input: &Input, options: &[Options], outputs: &[Output]) -> Result<Vec<Result<Kernel>>> {
    let mut ir = Ir::new(&smalti::context());
    let module = input.module(&mut ir)?;
    if let Some(function) = module.children(&ir).find(|op| op.is::<tt::FuncOp>(&ir)) {
        return Err(function.error(&ir, "Triton's kernels are compiled only for AMD's GPUs, such as gfx942"));
    }
    let kernels = mosaic_gpu::kernels(&mut ir, module)?;
    let jobs = kernels.into_iter().flat_map(|kernel| options.iter().map(move |options| (kernel, options)));
    Ok(jobs.map(|(kernel, options)| nvidia::compile(&mut ir, kernel, options, outputs)).collect())
}

fn write_all(all: &mut [Compiled], target: &Path, is_folder: bool, flags: &Flags, emit: Emit) -> Result<()> {
    let is_piped = target == output::stdout();
    ensure!(
        !is_piped || !(is_folder || flags.json),
        "standard output can take one kernel or the report: give -o a path"
    );
    let mut taken = HashSet::new();
    for Compiled { kernel, written, .. } in &mut *all {
        let stem = file_stem(&kernel.name, kernel.arch.name(), &[], &mut taken);
        *written =
            Some(if is_folder { target.join(format!("{stem}.{}", emit.extension())) } else { target.to_owned() });
    }
    if is_folder {
        output::make_folder(target)?;
    }
    let paths = all.iter().filter_map(|compiled| compiled.written.as_deref());
    output::check_apart(&flags.inputs, &paths.chain([output::stdout()]).collect::<Vec<_>>())?;
    for Compiled { kernel, written, .. } in &*all {
        let product = match emit {
            Emit::Llir => kernel.llir.as_deref().unwrap_or_default().as_bytes(),
            Emit::Ptx => kernel.ptx.as_bytes(),
            _ => kernel.cubin.as_deref().unwrap_or_default(),
        };
        written.iter().try_for_each(|path| output::write(path, |out| out.write_all(product)))?;
    }
    Ok(())
}

/// An object for one compilation, and a list for several.
fn json(all: &[Compiled], is_several: bool) -> String {
    let entry = |Compiled { input, kernel, written }: &Compiled| {
        let used = kernel.resources;
        json!({
            "input": input,
            "arch": kernel.arch.name(),
            "name": kernel.name,
            "output": written.as_ref().map(|path| path.to_string_lossy()),
            "threads": kernel.threads,
            "shared_memory_bytes": kernel.shared_memory_bytes,
            "registers": used.map(|used| used.registers),
            "barriers": used.map(|used| used.barriers),
            "stack_bytes": used.map(|used| used.stack_bytes),
            "spill_store_bytes": used.map(|used| used.spill_store_bytes),
            "spill_load_bytes": used.map(|used| used.spill_load_bytes),
            "warnings": kernel.warnings.iter().map(|warning| warning.message()).collect::<Vec<_>>(),
        })
    };
    format!("{:#}\n", if is_several { all.iter().map(entry).collect::<Value>() } else { entry(&all[0]) })
}

fn table(all: &[Compiled]) -> String {
    let row = |Compiled { kernel, .. }: &Compiled| {
        let launched = [kernel.threads, kernel.shared_memory_bytes];
        let used = kernel.resources.iter().flat_map(|used| [used.registers, used.spill_store_bytes]);
        let numbers = launched.into_iter().chain(used.map(|number| Some(number.into())));
        let numbers = numbers.map(|number| number.map_or_else(|| "?".to_owned(), |number| number.to_string()));
        [cell(&kernel.name), kernel.arch.to_string()].into_iter().chain(numbers).collect::<Vec<_>>()
    };
    let rows: Vec<Vec<String>> = all.iter().map(row).collect();
    let headings = ["Kernel", "Target", "Threads", "Shared bytes", "Registers", "Spilled bytes"];
    let headings = headings.into_iter().take(rows[0].len()).map(String::from).collect();
    aligned(headings, rows)
}
