//! The way to NVIDIA's GPUs: LLVM makes PTX, and the tools of CUDA take it from there.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use smalti_ir::{Error, Result, bail, ensure, error};

use crate::find::{in_python_packages, search_path, variable};
use crate::process::{Process, TimeLimit};
use crate::protocol::{FileKind, Machine};
use crate::steps::{self, OpenModule, with_module};
use crate::worker::Needs;

const TRIPLE: &str = "nvptx64-nvidia-cuda";
/// The version of PTX that came with CUDA 12.9.
const PTX_VERSION: &str = "+ptx88";
const PIPELINE: &str = "default<O3>";
/// The options under which JAX compiles. By the last, a quotient of f32 may be off by two units in the last place.
const LLVM_FLAGS: [&str; 3] = ["-nvptx-sched4reg", "-bonus-inst-threshold=2", "-nvptx-prec-divf32=1"];
/// What the driver adds to a kernel as it loads it.
const DRIVER_FUNCTIONS: [&str; 2] = ["vprintf", "__assertfail"];
/// The variable in which JAX looks for the bitcode of NVSHMEM.
const NVSHMEM_VARIABLE: &str = "MOSAIC_GPU_NVSHMEM_BC_PATH";

/// What [`compile`] makes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Code {
    /// The optimised LLVM IR, if it was asked for.
    pub llvm_ir: Option<String>,
    /// The PTX.
    pub ptx: String,
}

/// Links the libraries that the IR `text` calls, optimises it, and generates PTX for `arch`, such as `sm_90a`.
/// Errors in the text name it `name`.
pub fn compile(text: &str, name: &str, arch: &str, keeps_ir: bool) -> Result<Code> {
    let machine = Machine { triple: TRIPLE.to_owned(), arch: arch.to_owned(), features: PTX_VERSION.to_owned() };
    let flags = LLVM_FLAGS.map(String::from);
    with_module(text, name, Needs { flags: Some(&flags), time_limit: None }, |mut module| {
        module.set_target(&machine)?;
        link_libraries(&mut module)?;
        module.run_passes(&machine, PIPELINE)?;
        let functions = module.functions()?;
        if let Some(function) = steps::undefined(&functions).find(|name| !DRIVER_FUNCTIONS.contains(name)) {
            bail!("the kernel calls {function}, which no library defines");
        }
        let llvm_ir = keeps_ir.then(|| module.text()).transpose()?;
        let ptx = module.emit(&machine, FileKind::Assembly)?;
        Ok(Code { llvm_ir, ptx: String::from_utf8_lossy(&ptx).into_owned() })
    })
}

fn link_libraries(module: &mut OpenModule<'_>) -> Result<()> {
    let functions = module.functions()?;
    let first_call = |prefix: &str| steps::undefined(&functions).find(|name| name.starts_with(prefix));
    if let Some(function) = first_call("nvshmem") {
        let missing = || error!("the kernel calls {function}: set {NVSHMEM_VARIABLE} to the bitcode of NVSHMEM");
        module.link(&variable(NVSHMEM_VARIABLE).ok_or_else(missing)?)?;
    }
    if let Some(function) = first_call("__nv_") {
        module.link(&libdevice_path().map_err(|error| error.about(format_args!("the kernel calls {function}")))?)?;
    }
    Ok(())
}

/// The file at `place` in CUDA. Where the user has chosen none, it is looked for in NVIDIA's wheels, beside the
/// programs on `PATH`, and in the usual folders.
fn in_cuda(place: &str, wheel: &str) -> Result<PathBuf> {
    let name = place.rsplit('/').next().unwrap_or(place);
    if let Some(root) = variable("SMALTI_CUDA") {
        ensure!(root.join(place).is_file(), "SMALTI_CUDA names {}, which has no {place}", root.display());
        return Ok(root.join(place));
    }
    let chosen = ["CUDA_ROOT", "CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(variable);
    let beside_programs = search_path().into_iter().filter_map(|bin| Some(bin.parent()?.to_owned()));
    let roots = chosen
        .chain(in_python_packages("nvidia/cu*"))
        .chain(beside_programs)
        .chain(variable("CONDA_PREFIX"))
        .chain(["/usr/local/cuda", "/opt/cuda", "/usr/lib/cuda"].map(PathBuf::from));
    roots.map(|root| root.join(place)).find(|path| path.is_file()).ok_or_else(|| {
        error!("cannot find {name}: install CUDA or the wheel {wheel}, or set SMALTI_CUDA to the folder of CUDA")
    })
}

/// NVIDIA's assembler.
pub fn ptxas_path() -> Result<PathBuf> {
    in_cuda("bin/ptxas", "nvidia-cuda-nvcc")
}

/// NVIDIA's disassembler.
pub fn nvdisasm_path() -> Result<PathBuf> {
    in_cuda("bin/nvdisasm", "nvidia-cuda-nvdisasm")
}

/// The bitcode of NVIDIA's mathematical functions.
pub fn libdevice_path() -> Result<PathBuf> {
    in_cuda("nvvm/libdevice/libdevice.10.bc", "nvidia-nvvm")
}

/// What a kernel uses of the GPU.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Resources {
    /// The registers of a thread.
    pub registers: u32,
    /// The barriers that the hardware counts.
    pub barriers: u32,
    /// The bytes of a thread's stack.
    pub stack_bytes: u32,
    /// The bytes that instructions store because the registers do not suffice.
    pub spill_store_bytes: u32,
    /// The bytes that they load for that reason.
    pub spill_load_bytes: u32,
}

impl Resources {
    /// Reads the report of `ptxas -v`, in which each number stands before its unit.
    fn in_log(log: &str) -> Option<Self> {
        let number = |unit: &str| log.split_once(unit)?.0.rsplit(' ').next()?.parse().ok();
        Some(Self {
            registers: log.split_once("Used ")?.1.split(' ').next()?.parse().ok()?,
            barriers: number(" barriers").unwrap_or(0),
            stack_bytes: number(" bytes stack frame")?,
            spill_store_bytes: number(" bytes spill stores")?,
            spill_load_bytes: number(" bytes spill loads")?,
        })
    }
}

/// What ptxas makes and says.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Assembled {
    /// The machine code, as an ELF file.
    pub cubin: Vec<u8>,
    /// What the kernel uses.
    pub resources: Resources,
    /// All that ptxas has printed.
    pub log: String,
    /// Its warnings, also those of lost performance.
    pub warnings: Vec<Error>,
}

/// Runs ptxas on the `ptx` of one kernel.
pub fn assemble(ptx: &str, arch: &str) -> Result<Assembled> {
    let flags = ["--verbose", "--generate-line-info", "--gpu-name", arch, "--output-file", OUTPUT];
    let (cubin, log) = run("ptxas", &ptxas_path()?, &flags, ("kernel.ptx", ptx.as_bytes()))?;
    let resources = Resources::in_log(&log).ok_or_else(|| error!("ptxas has reported no registers: {log}"))?;
    let is_warning = |line: &&str| line.contains("warning") || line.contains("Performance Loss");
    let warnings = log.lines().filter(is_warning).map(|line| error!("{line}")).collect();
    Ok(Assembled { cubin, resources, log, warnings })
}

/// The SASS of `cubin`, with the bits of each instruction if `has_encodings`.
pub fn disassemble(cubin: &[u8], has_encodings: bool) -> Result<String> {
    let flags = ["--print-code", "--no-dataflow", "--print-instruction-encoding"];
    let flags = if has_encodings { &flags[..] } else { &flags[..2] };
    let (listing, _) = run("nvdisasm", &nvdisasm_path()?, flags, ("kernel.cubin", cubin))?;
    Ok(String::from_utf8_lossy(&listing).into_owned())
}

/// The file in which a tool leaves its product. Its standard output goes there too.
const OUTPUT: &str = "output";

/// Runs a tool on one file, in a folder of its own, and gives its product and its messages.
fn run(name: &'static str, tool: &Path, flags: &[&str], (file, content): (&str, &[u8])) -> Result<(Vec<u8>, String)> {
    let broken = |fault: std::io::Error| error!("cannot run {}: {fault}", tool.display());
    let folder = tempfile::tempdir().map_err(broken)?;
    fs::write(folder.path().join(file), content).map_err(broken)?;
    let output = folder.path().join(OUTPUT);

    let mut command = Command::new(std::path::absolute(tool).map_err(broken)?);
    command.args(flags).arg(file).current_dir(folder.path());
    let printed = fs::File::create(&output).map_err(broken)?;
    let mut process = Process::spawn_into(name, command, Some(printed)).map_err(broken)?;
    let ending = process.finish(TimeLimit::new(None)?)?;
    ensure!(!ending.has_failed(), "{ending}");
    Ok((fs::read(output).map_err(broken)?, ending.log))
}
