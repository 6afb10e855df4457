//! From a lowered kernel to its PTX and its cubin.

use smalti_gpu::llir::{self, LineTable};
use smalti_gpu::llvm::{CallIntrinsicOp, InlineAsmOp};
use smalti_ir::{Error, Ir, Op, Result, error};
use smalti_llvm::cuda::{self, Resources};
use smalti_mosaic::DumpOptions;
use smalti_passes::rewrite;
use smalti_passes::transforms::CANONICALIZE;

use crate::launch::{Launch, known};
use crate::{Arch, lower, sass};

/// How to compile.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The GPU.
    pub arch: Arch,
    /// Whether the code names the source line of each instruction.
    pub line_info: bool,
}

impl Options {
    /// The defaults for `arch`.
    pub fn new(arch: Arch) -> Self {
        Self { arch, line_info: true }
    }
}

/// What [`compile`] can make beside the PTX.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Output {
    /// [`Kernel::llir`].
    Llir,
    /// [`Kernel::cubin`] and [`Kernel::resources`], which need ptxas.
    Cubin,
}

/// A compiled kernel.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Kernel {
    /// The name of its entry point.
    pub name: String,
    /// The GPU that it is for.
    pub arch: Arch,
    /// The threads of a block, unless the host computes them.
    pub threads: Option<i64>,
    /// The bytes of shared memory that its launch asks for, unless the host computes them.
    pub shared_memory_bytes: Option<i64>,
    /// The optimised LLVM IR.
    pub llir: Option<String>,
    /// The PTX.
    pub ptx: String,
    /// The machine code, as an ELF file.
    pub cubin: Option<Vec<u8>>,
    /// The registers and spills that ptxas reports.
    pub resources: Option<Resources>,
    /// What ptxas warns of, and the dumps that could not be made.
    pub warnings: Vec<Error>,
}

/// Compiles the kernel `module`, which stays as it is, and writes the dumps that the environment asks for.
///
/// The kernel must be lowered, and not serialized: [`kernels`](smalti_mosaic::kernels) gives those of a payload or a
/// program.
pub fn compile(ir: &mut Ir, module: impl Into<Op>, options: &Options, outputs: &[Output]) -> Result<Kernel> {
    let module = module.into();
    ir.verify(module)?;
    check_is_lowered(ir, module)?;
    check_suits(ir, module, options.arch)?;
    let dumps = DumpOptions::reading(ir, module);

    let copy = ir.clone_op(module);
    let translated = translate(ir, copy, options, &dumps);
    ir.erase(copy)?;
    let (launch, text) = translated?;

    let code = cuda::compile(&text, &launch.name, options.arch.name(), outputs.contains(&Output::Llir))?;
    let mut kernel = Kernel {
        name: launch.name,
        arch: options.arch,
        threads: known(launch.block).map(|sizes| sizes.into_iter().fold(1, i64::saturating_mul)),
        shared_memory_bytes: smalti_mosaic::shared_memory_bytes(ir, module),
        llir: code.llvm_ir,
        ptx: code.ptx,
        cubin: None,
        resources: None,
        warnings: Vec::new(),
    };
    if dumps.ptx {
        dumps.write("ptx", kernel.ptx.as_bytes())?;
    }
    if outputs.contains(&Output::Cubin) {
        assemble(&mut kernel, &dumps)?;
    } else if dumps.ptxas || dumps.resources || dumps.sass {
        // A dump does not make a compilation fail that would work without it.
        match cuda::ptxas_path() {
            Ok(_) => assemble(&mut kernel, &dumps)?,
            Err(missing) => kernel.warnings.push(missing.about("the machine code is not dumped")),
        }
    }
    Ok(kernel)
}

fn check_is_lowered(ir: &Ir, module: Op) -> Result<()> {
    let Some(op) = module.walk(ir).find(|op| *op.def(ir).dialect == smalti_mosaic::DIALECT) else { return Ok(()) };
    let advice = error!(
        "lower it in JAX, with jax.jit(f).trace(*args).lower(lowering_platforms=(\"cuda\",)).as_text(), and compile \
         that program"
    );
    Err(op.error(ir, "the kernel is not lowered yet").with_note(advice))
}

fn check_suits(ir: &Ir, module: Op, arch: Arch) -> Result<()> {
    if let Some((major, minor)) = smalti_mosaic::architecture(ir, module).filter(|&own| own > arch.capability()) {
        return Err(module.error(ir, format!("is lowered for compute capability {major}.{minor}, beyond {arch}")));
    }
    let foreign = arch.foreign_instructions();
    let is_foreign = |op: &Op| {
        let assembly = op.cast::<InlineAsmOp>(ir).map(|op| op.asm_string(ir));
        let intrinsic = op.cast::<CallIntrinsicOp>(ir).map(|op| op.intrin(ir));
        assembly.or(intrinsic).unwrap_or(op.name(ir)).contains(foreign)
    };
    match module.walk(ir).find(is_foreign) {
        Some(op) => Err(op.error(ir, format!("{arch} has no {foreign} instructions"))),
        None => Ok(()),
    }
}

/// The LLVM IR of the kernel `module`, which is changed on the way.
fn translate(ir: &mut Ir, module: Op, options: &Options, dumps: &DumpOptions) -> Result<(Launch, String)> {
    // This removes the casts that JAX's lowering leaves, and with them the buffers that are no parameters.
    // Folding goes first, since the patterns of a loop would run again after each fold in its body.
    _ = rewrite::greedily(ir, module, &[])?;
    smalti_mosaic::run_passes(ir, module, &[&CANONICALIZE])?;
    dumps.write_pass(0, "canonicalize", ir, module)?;
    let launch = Launch::of(ir, module)?;

    let device_module = ir.module(|_| Ok(()))?;
    let lines = if options.line_info { LineTable::Directives } else { LineTable::None };
    let text = lower::to_llvm(ir, module, &launch, device_module)
        .and_then(|()| dumps.write_pass(1, "convert-to-llvm", ir, device_module))
        .and_then(|()| llir::to_text(ir, device_module, lines));
    ir.erase(device_module)?;
    Ok((launch, text?))
}

fn assemble(kernel: &mut Kernel, dumps: &DumpOptions) -> Result<()> {
    let assembled = cuda::assemble(&kernel.ptx, kernel.arch.name())?;
    kernel.resources = Some(assembled.resources);
    kernel.warnings.extend(assembled.warnings);
    if dumps.ptxas {
        dumps.write("ptxas", assembled.log.as_bytes())?;
    }
    if dumps.resources {
        dumps.write("resources.txt", resources_text(kernel, assembled.resources).as_bytes())?;
    }
    if dumps.sass
        && let Err(missing) = cuda::nvdisasm_path()
    {
        kernel.warnings.push(missing.about("the SASS is not dumped"));
    } else {
        dump_sass(&assembled.cubin, dumps)?;
    }
    kernel.cubin = Some(assembled.cubin);
    Ok(())
}

fn dump_sass(cubin: &[u8], dumps: &DumpOptions) -> Result<()> {
    // On standard output, the listing with control codes takes the place of the plain one.
    if dumps.sass && !(dumps.sass_ctrl && dumps.dump_path.as_os_str().is_empty()) {
        dumps.write("sass", cuda::disassemble(cubin, false)?.as_bytes())?;
    }
    if dumps.sass_ctrl {
        dumps.write("sass_ctrl", sass::with_control_codes(&cuda::disassemble(cubin, true)?).as_bytes())?;
    }
    Ok(())
}

fn resources_text(kernel: &Kernel, used: Resources) -> String {
    let rows = [
        ("threads", kernel.threads),
        ("registers", Some(used.registers.into())),
        ("barriers", Some(used.barriers.into())),
        ("shared_memory_bytes", kernel.shared_memory_bytes),
        ("stack_bytes", Some(used.stack_bytes.into())),
        ("spill_store_bytes", Some(used.spill_store_bytes.into())),
        ("spill_load_bytes", Some(used.spill_load_bytes.into())),
    ];
    rows.into_iter().filter_map(|(name, value)| Some(format!("{name}: {}\n", value?))).collect()
}
