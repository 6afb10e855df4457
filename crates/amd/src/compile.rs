//! From a kernel's IR to its code object.

use smalti_gpu::llir::{self, LineTable};
use smalti_gpu::llvm;
use smalti_ir::{Dict, Error, ErrorKind, GpuResource, Ir, Op, PrintOptions, Result, Shortage, error, symbols};
use smalti_llvm::Resources;
use smalti_passes::{PassManager, Pipeline};
use smalti_triton::{tt, ttg};

use crate::occupancy::SIMDS;
use crate::target::Workgroup;
use crate::tensors::{all, int_attr};
use crate::{Arch, Options, Parameter, backend, lds, lower, parameters};

/// A kernel with at most this share more registers than a further workgroup leaves it is compiled again for those.
const REACHABLE_EXCESS: f64 = 0.5;

/// Gluon's hint for the kind of registers that hold the result of a dot.
const REGISTER_CLASS: &str = "amdg.cd_regclass";

/// Something that [`compile`] can make.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Output {
    /// [`Kernel::ttgir`]
    Ttgir,
    /// [`Kernel::llir`]
    Llir,
    /// [`Kernel::amdgcn`]
    Amdgcn,
    /// [`Kernel::hsaco`]
    Hsaco,
    /// [`Kernel::resources`]
    Resources,
}

/// A compiled kernel. It has the outputs that were asked for.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Kernel {
    /// Its symbol.
    pub name: String,
    /// The GPU.
    pub arch: Arch,
    /// The warps of a workgroup, whose threads all lie along x.
    pub num_warps: u32,
    /// The dynamic shared memory to launch it with.
    pub lds_bytes: u32,
    /// What it assumes of each argument, without the scratch pointers. A tensor descriptor is several arguments.
    pub parameters: Option<Vec<Parameter>>,
    /// What was done otherwise than asked, such as fewer stages.
    pub warnings: Vec<Error>,
    /// The TritonGPU IR.
    pub ttgir: Option<String>,
    /// The optimised LLVM IR.
    pub llir: Option<String>,
    /// The assembly.
    pub amdgcn: Option<String>,
    /// The code object.
    pub hsaco: Option<Vec<u8>>,
    /// Its registers and spills.
    pub resources: Option<Resources>,
}

impl Kernel {
    /// How many warps each SIMD can hold, by registers and shared memory. It needs [`Output::Resources`].
    ///
    /// Only whole workgroups count. If their warps do not spread evenly, this is the number on the fullest SIMD.
    pub fn occupancy(&self) -> Option<u32> {
        let resources = self.resources.as_ref()?;
        let groups_by_registers = self.arch.workgroups_by_waves(resources.occupancy, self.num_warps);
        let groups_by_lds = self.arch.workgroups_by_lds(self.lds_bytes + resources.lds_bytes);
        Some((groups_by_registers.min(groups_by_lds) * self.num_warps).div_ceil(SIMDS))
    }
}

/// Gives the warnings of the passes.
fn run(ir: &mut Ir, module: Op, pipeline: Pipeline) -> Result<Vec<Error>> {
    PassManager::new(pipeline).run(ir, module).map(|report| report.warnings)
}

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
    let has_layouts = module.attr(ir, ttg::NUM_WARPS).is_some();
    let own_stages = module
        .walk(ir)
        .filter_map(|op| int_attr(ir, op, crate::schedule::STAGES))
        .map(|stages| stages.clamp(1, 16) as u32);
    let asked = if has_layouts { 1 } else { own_stages.fold(options.num_stages.clamp(1, 16), u32::max) };

    let limit = u64::from(arch.lds_limit());
    // The warning names what the user asked for; the error, the least that would do.
    let mut as_requested = None;
    let mut smallest = 0;
    for stages in (1..=asked).rev() {
        let copy = ir.clone_op(module);
        let attempt = to_ttgir(ir, copy, options, (!has_layouts).then_some(stages)).and_then(|(bytes, warnings)| {
            if bytes > limit {
                return Ok(Attempt::TooMuchLds { bytes });
            }
            let parameters = parameters::of(ir, function).or_else(|| parameters::of(ir, only_kernel(ir, copy).ok()?));
            let kernel = finish(ir, copy, parameters, options, outputs)?;
            Ok(Attempt::Compiled(Kernel { warnings, ..kernel }.into()))
        });
        ir.erase(copy)?;
        match attempt? {
            Attempt::Compiled(mut kernel) => {
                if let Some(bytes) = as_requested {
                    let message = format!("{asked} stages need {bytes} bytes of LDS, but {arch} has {limit}");
                    kernel.warnings.push(function.note(ir, format!("{message}: using {stages}")));
                }
                return Ok(*kernel);
            }
            Attempt::TooMuchLds { bytes } => {
                as_requested.get_or_insert(bytes);
                smallest = bytes;
            }
        }
    }
    let shortage = Shortage { resource: GpuResource::SharedMemory, needed: smallest, limit };
    let error = function.error(ir, format!("the kernel needs {smallest} bytes of LDS, but {arch} has {limit}"));
    Err(error.of_kind(ErrorKind::OutOfResources(shortage)))
}

/// The outcome for one number of stages.
enum Attempt {
    Compiled(Box<Kernel>),
    TooMuchLds { bytes: u64 },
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
    if options.waves_per_eu > 32 {
        return Err(error!("a SIMD cannot hold {} warps", options.waves_per_eu));
    }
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

/// Returns the bytes of shared memory that `module` then needs, and the warnings.
fn to_ttgir(ir: &mut Ir, module: Op, options: &Options, most_stages: Option<u32>) -> Result<(u64, Vec<Error>)> {
    let warnings = match most_stages {
        Some(stages) => run(ir, module, options.to_ttgir(stages)?)?,
        None => {
            crate::prepare::flatten(ir, module)?;
            let asks_for_registers = module.walk(ir).find(|op| op.attr(ir, REGISTER_CLASS).is_some());
            let refusal = "cd_regclass is not followed: LLVM chooses the registers of a dot's result";
            asks_for_registers.map(|dot| dot.note(ir, refusal)).into_iter().collect()
        }
    };
    run(ir, module, options.fit_lds()?)?;
    Ok((lds::bytes_needed(ir, module)?, warnings))
}

fn finish(
    ir: &mut Ir,
    module: Op,
    parameters: Option<Vec<Parameter>>,
    options: &Options,
    outputs: &[Output],
) -> Result<Kernel> {
    let (arch, num_warps, lds_bytes) =
        (options.arch, Workgroup::around(ir, module)?.warps as u32, lds::bytes_needed(ir, module)? as u32);
    let name = all::<tt::FuncOp>(ir, module).first().and_then(|&function| symbols::name(ir, function));
    let name = name.map_or_else(String::new, |name| name.as_str(ir).to_owned());
    let mut printing = PrintOptions::default();
    printing.locations = options.line_info;
    let ttgir = outputs.contains(&Output::Ttgir).then(|| ir.display(module).with(printing).to_string());
    let mut artifacts = smalti_llvm::Artifacts::default();
    if outputs.iter().any(|&output| output != Output::Ttgir) {
        run(ir, module, options.to_llvm()?)?;
        let functions = all::<llvm::FuncOp>(ir, module).into_iter();
        let kernels: Vec<Op> = functions.filter(|function| !function.body(ir).is_empty(ir)).map(Op::from).collect();
        let denormals = if options.flush_denormals { "preserve-sign" } else { "ieee" };
        kernels.iter().for_each(|&kernel| lower::add_attribute(ir, kernel, "denormal-fp-math-f32", denormals));
        // The module's own attributes were for the lowering, and its name is not the kernel's.
        ir.set_discardable_attrs(module, Dict::EMPTY);
        for name in [symbols::NAME, symbols::VISIBILITY, "dlti"] {
            ir.remove_attr(module, name);
        }
        let mut generate = |waves: u32| {
            for &kernel in kernels.iter().filter(|_| waves > 0) {
                lower::add_attribute(ir, kernel, "amdgpu-waves-per-eu", &format!("{waves},{waves}"));
            }
            let lines = if options.line_info { LineTable::Dwarf } else { LineTable::None };
            let text = llir::to_text(ir, module, lines)?;
            backend::generate(&text, &format!("{name}.ll"), options, outputs)
        };
        artifacts = generate(options.waves_per_eu)?;
        if let Some(first) = artifacts.resources.as_ref().filter(|_| options.waves_per_eu == 0)
            && let Some(waves) = waves_within_reach(arch, first, num_warps, lds_bytes)
        {
            let tighter = generate(waves)?;
            let is_better = |second: &Resources| second.occupancy >= waves && second.vgpr_spills <= first.vgpr_spills;
            if tighter.resources.as_ref().is_some_and(is_better) {
                artifacts = tighter;
            }
        }
        artifacts.resources.take_if(|_| !outputs.contains(&Output::Resources));
    }
    let smalti_llvm::Artifacts { llvm_ir: llir, assembly: amdgcn, hsaco, resources, .. } = artifacts;
    Ok(Kernel {
        name,
        arch,
        num_warps,
        lds_bytes,
        parameters,
        warnings: Vec::new(),
        ttgir,
        llir,
        amdgcn,
        hsaco,
        resources,
    })
}

/// The waves of a SIMD with which one more workgroup would fit, if LLVM may get by with their registers.
///
/// LLVM's scheduler gives up on an occupancy that its first guess misses, and then spends registers freely.
fn waves_within_reach(arch: Arch, used: &Resources, num_warps: u32, lds_bytes: u32) -> Option<u32> {
    let workgroups = arch.workgroups_by_waves(used.occupancy, num_warps) + 1;
    let waves = (workgroups * num_warps).div_ceil(SIMDS);
    let registers = arch.registers_for_waves(waves)?;

    let is_near = used.vgprs > registers && f64::from(used.vgprs) <= f64::from(registers) * (1.0 + REACHABLE_EXCESS);
    (is_near && workgroups <= arch.workgroups_by_lds(lds_bytes + used.lds_bytes)).then_some(waves)
}
