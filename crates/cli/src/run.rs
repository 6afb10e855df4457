//! `smalti run`

use std::path::{Path, PathBuf};

use clap::Args;
use smalti::Result;
use smalti::ir::{bail, ensure, error};
use smalti::sim::{Case, Kernel, Launch};

use crate::input::Input;
use crate::{Failed, output, render};

/// Triton's default.
const NUM_WARPS: u32 = 4;

#[derive(Args)]
pub struct Flags {
    /// The kernel: Triton IR, TritonGPU IR, or optimised LLVM IR in a file that ends in .ll or .llir
    #[arg(value_name = "FILE")]
    input: PathBuf,

    /// gfx90a, gfx942, gfx950, gfx1100 or gfx1201
    #[arg(long)]
    arch: String,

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
}

pub fn run(flags: &Flags) -> Result<(), Failed> {
    let [input, launch] =
        [&flags.input, &flags.launch].map(|path| Input::read(path).map_err(|error| render::fail(&error, None)));
    let (input, launch) = (input?, launch?);
    let data = flags.data.as_deref().or(flags.launch.parent()).unwrap_or(Path::new("."));
    let mut case =
        Case::parse(&launch.bytes, &launch.name, data).map_err(|error| render::fail(&error, Some(&launch)))?;
    simulate(flags, &input, &mut case).map_err(|error| render::fail(&error, Some(&input)))
}

/// The kernel, and the waves and the LDS of its workgroups.
fn load(flags: &Flags, input: &Input, case: &Case) -> Result<(Kernel, u32, u32)> {
    if flags.input.extension().is_some_and(|extension| extension == "ll" || extension == "llir") {
        let kernel = Kernel::parse(&String::from_utf8_lossy(&input.bytes), &input.name, &flags.arch)?;
        let lds_bytes = case.lds_bytes.unwrap_or(kernel.max_lds_bytes());
        return Ok((kernel, case.num_warps.unwrap_or(NUM_WARPS), lds_bytes));
    }
    bail!("only LLVM IR, in a file that ends in .ll, can be run")
}

fn simulate(flags: &Flags, input: &Input, case: &mut Case) -> Result<()> {
    let (kernel, waves, lds_bytes) = load(flags, input, case)?;
    let mut launch = Launch::new(case.grid, waves.saturating_mul(kernel.wave_size()), lds_bytes);
    launch.max_steps = flags.max_steps.unwrap_or(launch.max_steps);
    let mut printed = String::new();
    let outcome = case.run(&kernel, &launch, &mut printed);
    output::print(&printed).and(outcome)?;

    if let Some(folder) = &flags.out {
        std::fs::create_dir_all(folder).map_err(|fault| error!("cannot create {}: {fault}", folder.display()))?;
        case.buffers()
            .try_for_each(|(name, array)| output::write(&folder.join(name), |out| out.write_all(array.file())))?;
    }
    let (right, wrong): (Vec<_>, Vec<_>) = case.check().into_iter().partition(|check| check.wrong == 0);
    right.iter().try_for_each(|check| output::print(&format!("{check}\n")))?;
    ensure!(wrong.is_empty(), "{}", wrong.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"));
    Ok(())
}
