//! `smalti run`

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use smalti::amd::{self, Arch, Output};
use smalti::ir::{ensure, error, printable};
use smalti::sim::{Case, Check, Extent, Kernel, Launch};
use smalti::{Ir, Result};

use crate::compile::Knobs;
use crate::input::{Endings, Input};
use crate::{Failed, launch, output, render};

/// Triton's default.
const NUM_WARPS: u32 = 4;

const ELF_MAGIC: &[u8] = b"\x7fELF";

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Profiled {
    /// Run every workgroup, and check the results
    All,
    /// Run only the few workgroups that the estimate needs, and check no result
    Sample,
}

#[derive(Args)]
pub struct Flags {
    /// The kernel: Triton IR, TritonGPU IR, a code object, assembly (.s or .amdgcn), or optimised LLVM IR (.ll or .llir)
    #[arg(value_name = "FILE")]
    input: PathBuf,

    /// An architecture such as gfx942, or a product such as MI300X [default: that of machine code]
    #[arg(long)]
    arch: Option<String>,

    /// The grid, the options, the arguments and the expected results, as JSON
    #[arg(long, value_name = "FILE")]
    launch: PathBuf,

    /// The folder of the .npy files that the launch names [default: that of the launch]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,

    /// The folder to which every buffer is written after the run, under its own name
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,

    /// The folder of ocml.bc and ockl.bc, if they are not in ROCm, Triton or conda
    #[arg(long, value_name = "DIR")]
    device_libs: Option<PathBuf>,

    /// Give up on a workgroup after this many instructions of its waves [default: 200000000]
    #[arg(long, value_name = "N")]
    max_steps: Option<u64>,

    /// Estimate the cycles, what bounds the kernel, and the stalls and conflicts of each source line
    #[arg(long, value_name = "EXTENT", num_args = 0..=1, require_equals = true, default_missing_value = "all")]
    profile: Option<Profiled>,

    /// Write the profile as JSON, in place of all other output
    #[arg(long, requires = "profile")]
    json: bool,

    /// The warps of a program, in place of the launch's
    #[arg(long, value_name = "N")]
    num_warps: Option<u32>,

    /// The stages of pipelined loops, in place of the launch's
    #[arg(long, value_name = "N")]
    num_stages: Option<u32>,

    #[command(flatten)]
    knobs: Knobs,
}

pub fn run(flags: &Flags) -> Result<(), Failed> {
    let fail = |error| render::fail(&error, None);
    let input = Input::read(&flags.input, Endings::KERNEL).map_err(fail)?;
    let mut case = launch::read(&flags.launch, flags.data.as_deref())?;
    prepare_outputs(flags, &case).map_err(fail)?;
    simulate(flags, &input, &mut case).map_err(|error| render::fail(&error, Some(&input)))
}

/// Fails before the run, which may be long, if its results could not be kept.
fn prepare_outputs(flags: &Flags, case: &Case) -> Result<()> {
    let mut outputs = vec![output::stdout().to_owned()];
    if let Some(folder) = &flags.out {
        ensure!(flags.profile != Some(Profiled::Sample), "--profile=sample computes no whole result to write to --out");
        output::make_folder(folder)?;
        outputs.extend(case.buffers().map(|(name, _)| folder.join(name)));
    }
    let inputs: Vec<&PathBuf> = case.files().iter().chain([&flags.input, &flags.launch]).collect();
    output::check_apart(&inputs, &outputs)
}

fn load(flags: &Flags, input: &Input, case: &Case) -> Result<(Kernel, Launch)> {
    let arch = flags.arch.as_deref().map(str::parse::<Arch>).transpose()?;
    let required_arch = || arch.ok_or_else(|| error!("--arch is needed for {}, which is not machine code", input.name));
    let text = String::from_utf8_lossy(&input.bytes);
    let kernel = match flags.input.extension().and_then(|ending| ending.to_str()) {
        _ if input.bytes.starts_with(ELF_MAGIC) => Kernel::load(&input.bytes, &input.name, case.kernel.as_deref())?,
        Some("s" | "amdgcn") => Kernel::assemble(&text, &input.name, case.kernel.as_deref())?,
        Some("ll" | "llir") => Kernel::parse(&text, &input.name, required_arch()?.name())?,
        _ => return compile(flags, input, case, required_arch()?),
    };
    if let Some(arch) = arch {
        ensure!(arch.name() == kernel.arch(), "{} is for {}, not for {arch}", input.name, kernel.arch());
    }
    let asked = flags.num_warps.or(case.num_warps).map(|waves| waves.saturating_mul(kernel.wave_size()));
    let threads = asked.or(kernel.max_threads()).unwrap_or(NUM_WARPS * kernel.wave_size());
    if flags.profile.is_some() && case.lds_bytes.is_none() && kernel.max_threads().is_some() {
        let warning =
            error!(r#"the launch has no "lds_bytes", so the profile takes a workgroup to need all of the LDS"#);
        render::show("warning", &warning, None);
    }
    let launch = Launch::new(case.grid, threads, case.lds_bytes.unwrap_or(kernel.max_lds_bytes()));
    Ok((kernel, launch))
}

fn compile(flags: &Flags, input: &Input, case: &Case, arch: Arch) -> Result<(Kernel, Launch)> {
    let mut options = amd::Options::new(arch);
    options.num_warps = flags.num_warps.or(case.num_warps).unwrap_or(options.num_warps);
    options.num_stages = flags.num_stages.or(case.num_stages).unwrap_or(options.num_stages);
    options.device_libs.clone_from(&flags.device_libs);
    flags.knobs.apply(&mut options);

    let mut ir = Ir::new(&smalti::context());
    let module = input.module(&mut ir)?;
    let compiled = amd::compile(&mut ir, module, &options, &[Output::Hsaco])?;
    launch::check_arguments(case, &compiled)?;
    for warning in compiled.warnings.iter() {
        render::show("warning", warning, Some(input));
    }
    smalti::simulated(&compiled, case.grid)
}

fn simulate(flags: &Flags, input: &Input, case: &mut Case) -> Result<()> {
    let (kernel, mut launch) = load(flags, input, case)?;
    launch.max_steps = flags.max_steps.unwrap_or(launch.max_steps);
    let mut printed = String::new();
    let outcome = match flags.profile {
        None => case.run(&kernel, &launch, &mut printed).map(|()| None),
        Some(Profiled::All) => case.profile(&kernel, &launch, Extent::All, &mut printed).map(Some),
        Some(Profiled::Sample) => case.profile(&kernel, &launch, Extent::Sample, &mut printed).map(Some),
    };
    if flags.json {
        eprint!("{}", printable(&printed));
    } else {
        output::print_verbatim(&printed)?;
    }
    match outcome? {
        Some(profile) if flags.json => output::print(&format!("{:#}\n", serde_json::json!(profile)))?,
        Some(profile) => output::print(&format!("{profile}\n"))?,
        None => {}
    }
    if flags.profile == Some(Profiled::Sample) {
        return Ok(());
    }

    if let Some(folder) = &flags.out {
        for (name, array) in case.buffers() {
            output::write(&folder.join(name), |out| out.write_all(array.file()))?;
        }
    }
    report(case.check(), flags.json)
}

/// Says which results are right, unless `is_quiet`, and fails if one is wrong.
fn report(checks: Vec<Check>, is_quiet: bool) -> Result<()> {
    if checks.is_empty() {
        let warning =
            error!(r#"the kernel ran without a fault, but no result was checked: the launch has no "expect""#);
        render::show("warning", &warning, None);
    }
    let (right, wrong): (Vec<_>, Vec<_>) = checks.into_iter().partition(|check| check.wrong == 0);
    right.iter().filter(|_| !is_quiet).try_for_each(|check| output::print(&format!("{check}\n")))?;
    ensure!(wrong.is_empty(), "{}", wrong.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"));
    Ok(())
}
