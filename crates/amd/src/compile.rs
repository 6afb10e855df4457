//! From a kernel's IR to its code object.

use smalti_gpu::llvm;
use smalti_ir::{Dict, Error, Ir, Op, PrintOptions, Result, bail, ensure, symbols};
use smalti_llvm::{Resources, Target};
use smalti_passes::{PassManager, Pipeline};
use smalti_triton::{tt, ttg};

use crate::target::Workgroup;
use crate::tensors::{all, int_attr};
use crate::{Arch, Options, Parameter, lds, llir, lower, parameters};

/// The lowering leaves little to clean up: on the sample kernels, these passes give the instruction counts of `-O3`.
const LLVM_PASSES: &str = "cgscc(inline),globaldce,function(sroa,instcombine<no-verify-fixpoint>,simplifycfg,\
    loop-mssa(licm)),amdgpu-attributor";

/// Addresses are already a scalar plus offsets that do not change; reworking them costs time and registers.
const LLVM_FLAGS: [&str; 2] = ["-disable-lsr", "-amdgpu-scalar-ir-passes=0"];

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
    /// What it assumes of each argument, without the scratch pointers. `None` if it takes a tensor descriptor.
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
    pub fn occupancy(&self) -> Option<u32> {
        // A compute unit of CDNA and a workgroup processor of RDNA both have four SIMDs.
        let room = if self.arch.is_cdna() { self.arch.lds_limit() } else { 2 * self.arch.lds_limit() };
        let by_lds = room.checked_div(self.lds_bytes).map_or(u32::MAX, |groups| (groups * self.num_warps).div_ceil(4));
        self.resources.as_ref().map(|resources| resources.occupancy.min(by_lds))
    }
}

fn run(ir: &mut Ir, module: Op, pipeline: Pipeline) -> Result<()> {
    PassManager::new(pipeline).run(ir, module).map(drop)
}

/// Compiles the one public function of `module`, which is Triton IR or TritonGPU IR and stays as it is.
pub fn compile(ir: &mut Ir, module: impl Into<Op>, options: &Options, outputs: &[Output]) -> Result<Kernel> {
    let module = module.into();
    ir.verify(module)?;
    let kernels: Vec<Op> =
        all::<tt::FuncOp>(ir, module).into_iter().map(Op::from).filter(|&op| !symbols::is_private(ir, op)).collect();
    let function = match kernels[..] {
        [only] => only,
        [] => bail!("this is no Triton kernel: it has no public 'tt.func'"),
        [_, second, ..] => return Err(second.error(ir, "is a second public function, but a module holds one kernel")),
    };
    if let Some(arch) =
        Arch::of_module(ir, module).map_err(|error| module.blame(ir, error))?.filter(|&arch| arch != options.arch)
    {
        return Err(module.error(ir, format!("this TritonGPU IR is for {arch}, not for {}", options.arch)));
    }
    ensure!(options.waves_per_eu <= 32, "a SIMD cannot hold {} warps", options.waves_per_eu);
    let has_layouts = module.attr(ir, ttg::NUM_WARPS).is_some();
    let own_stages = module
        .walk(ir)
        .filter_map(|op| int_attr(ir, op, crate::schedule::STAGES))
        .map(|stages| stages.clamp(1, 16) as u32);
    let asked = if has_layouts { 1 } else { own_stages.fold(options.num_stages.clamp(1, 16), u32::max) };
    let (limit, mut first_need) = (u64::from(options.arch.lds_limit()), None);
    for stages in (1..=asked).rev() {
        let copy = ir.clone_op(module);
        let outcome =
            to_ttgir(ir, copy, options, (!has_layouts).then_some(stages)).and_then(|need| match need <= limit {
                true => finish(ir, copy, parameters::of(ir, function), options, outputs).map(Ok),
                false => Ok(Err(need)),
            });
        ir.erase(copy)?;
        match (outcome?, first_need) {
            (Ok(kernel), None) => return Ok(kernel),
            (Ok(mut kernel), Some(need)) => {
                let message = format!(
                    "{asked} stages need {need} bytes of LDS, but {} has {limit}: using {stages}",
                    options.arch
                );
                kernel.warnings.push(function.note(ir, message));
                return Ok(kernel);
            }
            (Err(need), _) => first_need = first_need.filter(|_| stages > 1).or(Some(need)),
        }
    }
    Err(function.error(
        ir,
        format!("the kernel needs {} bytes of LDS, but {} has {limit}", first_need.unwrap_or(0), options.arch),
    ))
}

/// Returns the bytes of shared memory that `module` then needs.
fn to_ttgir(ir: &mut Ir, module: Op, options: &Options, most_stages: Option<u32>) -> Result<u64> {
    match most_stages {
        Some(stages) => run(ir, module, options.to_ttgir(stages)?)?,
        None => crate::prepare::flatten(ir, module)?,
    }
    run(ir, module, options.fit_lds()?)?;
    lds::bytes_needed(ir, module)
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
        for kernel in all::<llvm::FuncOp>(ir, module)
            .into_iter()
            .filter(|function| !function.body(ir).is_empty(ir))
            .collect::<Vec<_>>()
        {
            describe(ir, *kernel, options);
        }
        // The module's own attributes were for the lowering, and its name is not the kernel's.
        ir.set_discardable_attrs(module, Dict::EMPTY);
        for name in [symbols::NAME, symbols::VISIBILITY, "dlti"] {
            ir.remove_attr(module, name);
        }
        let text = llir::to_text(ir, module, options.line_info)?;
        artifacts =
            smalti_llvm::compile(&text, &format!("{name}.ll"), &Target::new(arch.name())?, &backend(options, outputs))?;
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

fn describe(ir: &mut Ir, kernel: Op, options: &Options) {
    lower::add_attribute(
        ir,
        kernel,
        "denormal-fp-math-f32",
        if options.flush_denormals { "preserve-sign" } else { "ieee" },
    );
    if options.waves_per_eu > 0 {
        lower::add_attribute(ir, kernel, "amdgpu-waves-per-eu", &format!("{0},{0}", options.waves_per_eu));
    }
}

fn backend(options: &Options, outputs: &[Output]) -> smalti_llvm::Options {
    let mut backend = smalti_llvm::Options::default();
    (backend.device_libs, backend.extern_libs) = (options.device_libs.clone(), options.extern_libs.clone());
    backend.ftz = options.flush_denormals;
    backend.pipeline = LLVM_PASSES.to_owned();
    backend.llvm_flags = LLVM_FLAGS.map(String::from).into();
    [backend.llvm_ir, backend.assembly, backend.hsaco, backend.resources] =
        [Output::Llir, Output::Amdgcn, Output::Hsaco, Output::Resources].map(|output| outputs.contains(&output));
    backend
}
