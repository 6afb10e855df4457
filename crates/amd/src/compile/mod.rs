//! From a kernel's IR to its code object.
//!
//! | Step | From | To |
//! |---|---|---|
//! | [`to_ttgir`] | Triton IR | TritonGPU IR, whose need of shared memory is known |
//! | [`code::generate`] | TritonGPU IR | The llvm dialect, LLVM IR and machine code |
//!
//! More stages need more shared memory. So the first step is tried with the stages that are asked for, and then with
//! ever fewer, each time on a fresh copy of the module, until the kernel fits.

mod code;
mod kernel;

pub use kernel::{Kernel, Output};
use smalti_ir::{Error, ErrorKind, GpuResource, Ir, Op, PrintOptions, Result, Shortage, ensure, error, symbols};
use smalti_llvm::Artifacts;
use smalti_passes::{PassManager, Pipeline};
use smalti_triton::{tt, ttg};

use crate::pipeline::{MOST_STAGES, STAGES};
use crate::target::Workgroup;
use crate::tensors::{all, int_attr};
use crate::{Arch, Options, lds, parameters, prepare};

/// Gluon's hint for the kind of registers that hold the result of a dot.
const REGISTER_CLASS: &str = "amdg.cd_regclass";
const MOST_WAVES_PER_EU: u32 = 32;

/// Compiles the one public function of `module`, which is Triton IR or TritonGPU IR and stays as it is.
///
/// Machine code is given only if it passes [the check of its waits](crate::waits).
/// A kernel that is too large for the GPU gives [`ErrorKind::OutOfResources`].
pub fn compile(ir: &mut Ir, module: impl Into<Op>, options: &Options, outputs: &[Output]) -> Result<Kernel> {
    let module = module.into();
    ir.verify(module)?;
    let function = only_kernel(ir, module)?;
    check_options(ir, module, options)?;
    let arch = options.arch;
    let limit = u64::from(arch.lds_limit());
    let requested_stages = requested_stages(ir, module, options);

    // The warning names what the user asked for; the error, the least that would do.
    let mut requested_bytes = None;
    let mut least_bytes = 0;
    for stages in (1..=requested_stages).rev() {
        let copy = ir.clone_op(module);
        let attempt = attempt(ir, copy, stages, options, outputs);
        ir.erase(copy)?;
        match attempt? {
            Attempt::Compiled(mut kernel) => {
                if let Some(bytes) = requested_bytes {
                    let need = format!("{requested_stages} stages need {bytes} bytes of LDS, but {arch} has {limit}");
                    kernel.warnings.push(function.note(ir, format!("{need}: using {stages}")));
                }
                return Ok(*kernel);
            }
            Attempt::TooMuchLds { bytes } => {
                requested_bytes.get_or_insert(bytes);
                least_bytes = bytes;
            }
        }
    }
    let shortage = Shortage { resource: GpuResource::SharedMemory, needed: least_bytes, limit };
    let error = function.error(ir, format!("the kernel needs {least_bytes} bytes of LDS, but {arch} has {limit}"));
    Err(error.of_kind(ErrorKind::OutOfResources(shortage)))
}

fn only_kernel(ir: &Ir, module: Op) -> Result<Op> {
    let functions = all::<tt::FuncOp>(ir, module).into_iter().map(Op::from);
    let kernels: Vec<Op> = functions.filter(|&op| !symbols::is_private(ir, op)).collect();
    match kernels[..] {
        [only] => Ok(only),
        [] => Err(error!("this is no Triton kernel: it has no public 'tt.func'")),
        [_, second, ..] => Err(second.error(ir, "is a second public function, but a module holds one kernel")),
    }
}

fn check_options(ir: &Ir, module: Op, options: &Options) -> Result<()> {
    let own_arch = Arch::of_module(ir, module).map_err(|error| module.blame(ir, error))?;
    if let Some(arch) = own_arch.filter(|&arch| arch != options.arch) {
        return Err(module.error(ir, format!("this TritonGPU IR is for {arch}, not for {}", options.arch)));
    }
    ensure!(options.waves_per_eu <= MOST_WAVES_PER_EU, "a SIMD cannot hold {} warps", options.waves_per_eu);

    // The passes refuse any bad number of warps. Too many are a lack of resources, after which an autotuner goes on.
    let warps = int_attr(ir, module, ttg::NUM_WARPS).unwrap_or(options.num_warps.into());
    let lanes = i64::from(options.arch.warp_size());
    let threads = warps.saturating_mul(lanes);
    if threads > Workgroup::MOST_THREADS
        && let Err(error) = Workgroup::new(warps, lanes)
    {
        let limit = Workgroup::MOST_THREADS as u64;
        let shortage = Shortage { resource: GpuResource::Threads, needed: threads as u64, limit };
        return Err(error.of_kind(ErrorKind::OutOfResources(shortage)));
    }
    Ok(())
}

fn is_ttgir(ir: &Ir, module: Op) -> bool {
    module.attr(ir, ttg::NUM_WARPS).is_some()
}

/// The most stages that the options or any loop ask for. TritonGPU IR has been pipelined already.
fn requested_stages(ir: &Ir, module: Op, options: &Options) -> u32 {
    if is_ttgir(ir, module) {
        return 1;
    }
    let of_loops = module.walk(ir).filter_map(|op| int_attr(ir, op, STAGES));
    of_loops.fold(options.num_stages.into(), i64::max).clamp(1, MOST_STAGES) as u32
}

/// The outcome for one number of stages.
enum Attempt {
    Compiled(Box<Kernel>),
    TooMuchLds { bytes: u64 },
}

/// Compiles `module` in place, with at most `most_stages` for any loop.
fn attempt(ir: &mut Ir, module: Op, most_stages: u32, options: &Options, outputs: &[Output]) -> Result<Attempt> {
    let declared_parameters = parameters::of(ir, only_kernel(ir, module)?);
    let warnings = to_ttgir(ir, module, most_stages, options)?;
    let bytes = lds::bytes_needed(ir, module)?;
    if bytes > options.arch.lds_limit().into() {
        return Ok(Attempt::TooMuchLds { bytes });
    }

    let function = only_kernel(ir, module)?;
    let name = symbols::name(ir, function).map_or_else(String::new, |name| name.as_str(ir).to_owned());
    // A descriptor has by now been replaced by the arguments that are passed for it.
    let parameters = declared_parameters.or_else(|| parameters::of(ir, function));
    let num_warps = Workgroup::around(ir, module)?.warps as u32;
    let lds_bytes = bytes as u32;
    let mut printing = PrintOptions::default();
    printing.locations = options.line_info;
    let ttgir = outputs.contains(&Output::Ttgir).then(|| ir.display(module).with(printing).to_string());

    let mut artifacts = Artifacts::default();
    if outputs.iter().any(|&output| output != Output::Ttgir) {
        run(ir, module, options.to_llvm()?)?;
        artifacts = code::generate(ir, module, &code::Job { name: &name, num_warps, lds_bytes, options, outputs })?;
    }
    Ok(Attempt::Compiled(Box::new(Kernel {
        name,
        arch: options.arch,
        num_warps,
        lds_bytes,
        parameters,
        warnings,
        ttgir,
        llir: artifacts.llvm_ir,
        amdgcn: artifacts.assembly,
        hsaco: artifacts.hsaco,
        resources: artifacts.resources,
    })))
}

/// Gives the warnings.
fn to_ttgir(ir: &mut Ir, module: Op, most_stages: u32, options: &Options) -> Result<Vec<Error>> {
    let mut warnings = Vec::new();
    if is_ttgir(ir, module) {
        prepare::flatten(ir, module)?;
        if let Some(dot) = module.walk(ir).find(|op| op.attr(ir, REGISTER_CLASS).is_some()) {
            warnings.push(dot.note(ir, "cd_regclass is not followed: LLVM chooses the registers of a dot's result"));
        }
    } else {
        warnings = run(ir, module, options.to_ttgir(most_stages)?)?;
    }
    run(ir, module, options.fit_lds()?)?;
    Ok(warnings)
}

/// Gives the warnings of the passes.
fn run(ir: &mut Ir, module: Op, pipeline: Pipeline) -> Result<Vec<Error>> {
    PassManager::new(pipeline).run(ir, module).map(|report| report.warnings)
}
