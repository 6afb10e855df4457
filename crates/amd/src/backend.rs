//! From the LLVM IR of a kernel to machine code whose waits are checked.

use smalti_ir::Result;
use smalti_llvm::{Artifacts, Module, Target};

use crate::waits::{Lack, Listing};
use crate::{Arch, Options, Output, releases, waits};

/// The lowering leaves little to clean up: on the sample kernels, these passes give the instruction counts of `-O3`.
fn llvm_passes(text: &str) -> String {
    const COMBINE: &str = "instcombine<no-verify-fixpoint>";
    let mut passes = vec!["sroa"];
    // A short loop that is unrolled has all its loads under way at once. One with dots is pipelined instead.
    if !text.contains(".mfma.") && !text.contains(".wmma.") {
        passes.push("loop(loop-unroll-full)");
    }
    passes.extend([COMBINE, "simplifycfg", "loop-mssa(licm)"]);
    // Calls of ocml are inlined element by element. Their copies have much in common, and can be packed in pairs.
    if text.contains("__ocml_") {
        passes.extend(["early-cse", "slp-vectorizer", COMBINE]);
    }
    format!("cgscc(inline),globaldce,function({}),amdgpu-attributor", passes.join(","))
}

/// Addresses are already a scalar plus offsets that do not change; reworking them costs time and registers.
const KEEP_ADDRESSES: [&str; 2] = ["-disable-lsr", "-amdgpu-scalar-ir-passes=0"];

/// LLVM 22 does not know that WMMA, scaled MFMA, DPP and permlane instructions read other lanes. It would sink them
/// into the branch of a masked store, where those lanes are off.
const NO_SINKING: &str = "-disable-machine-sink";

/// Reads of shared memory that are kept together need more registers at once than RDNA has to spare.
const NO_CLUSTERS: &str = "-misched-cluster=0";

/// LLVM 22 splits the sums that a loop carries into their elements. On gfx908, where sums must lie in AGPRs, it can
/// then start each element with the value of the first.
const WHOLE_PHIS: &str = "-amdgpu-codegenprepare-break-large-phis=0";

fn flags_against_faults(arch: Arch) -> Vec<String> {
    let mut flags = vec![NO_SINKING.to_owned()];
    if arch == Arch::Gfx908 {
        flags.push(WHOLE_PHIS.to_owned());
    }
    flags
}

/// The assembly of a module that is linked and optimised. For an [`Arch`], it is free of the faults of LLVM that
/// [`compile`](crate::compile()) avoids.
pub fn translate_to_asm(module: &Module, target: &Target) -> Result<String> {
    let Ok(arch) = target.arch().parse() else { return module.emit_assembly(target) };
    let module = Module::parse(&releases::with_waits(&module.to_string(), arch), "-")?;
    Ok(waits::with_wait_states(&module.emit_assembly_with(target, &flags_against_faults(arch))?, arch))
}

/// The options for LLVM that do not depend on what is to be made.
fn llvm_options(text: &str, options: &Options) -> smalti_llvm::Options {
    let mut job = smalti_llvm::Options::default();
    job.device_libs.clone_from(&options.device_libs);
    job.extern_libs.clone_from(&options.extern_libs);
    job.ftz = options.flush_denormals;
    job.pipeline = llvm_passes(text);
    job.llvm_flags = flags_against_faults(options.arch);
    job.llvm_flags.extend(KEEP_ADDRESSES.map(String::from));
    if !options.arch.is_cdna() {
        job.llvm_flags.push(NO_CLUSTERS.to_owned());
    }
    job
}

/// Makes those of `outputs` that come from LLVM, and the resources with any machine code.
/// Errors in `text` name it `name`.
pub fn generate(text: &str, name: &str, options: &Options, outputs: &[Output]) -> Result<Artifacts> {
    let target = Target::new(options.arch.name())?;
    let mut job = llvm_options(text, options);

    // Printing and foreign libraries bring releases of their own, which need waits as ours do.
    let linked;
    let mut text = text;
    if text.contains("__ockl_") || !options.extern_libs.is_empty() {
        job.llvm_ir = true;
        let optimised = smalti_llvm::compile(text, name, &target, &job)?.llvm_ir.unwrap_or_default();
        linked = releases::with_waits(&optimised, options.arch);
        text = &linked;
        job.extern_libs.clear();
        job.pipeline.clear();
    }

    job.llvm_ir = outputs.contains(&Output::Llir);
    job.assembly = outputs.contains(&Output::Amdgcn);
    job.resources = outputs.iter().any(|output| matches!(output, Output::Amdgcn | Output::Hsaco | Output::Resources));
    // The check needs machine code in one of its two forms.
    job.hsaco = outputs.contains(&Output::Hsaco) || job.resources && !job.assembly;
    let mut artifacts = smalti_llvm::compile(text, name, &target, &job)?;

    let listing = match (&artifacts.hsaco, &artifacts.assembly) {
        (Some(object), _) => Listing::of_object(object, options.arch)?,
        (_, Some(assembly)) => Listing::of_assembly(assembly),
        _ => return Ok(artifacts),
    };
    // A lack of wait states is mended below. A missing wait is found there again, and reported with its source line.
    if !matches!(waits::check(&listing, options.arch), Ok(Lack::Nothing)) {
        // Only the assembly can be mended, and tells from which line of the kernel an instruction comes.
        job.assembly = true;
        let assembly = match artifacts.assembly.take() {
            Some(assembly) => assembly,
            None => smalti_llvm::compile(text, name, &target, &job)?.assembly.unwrap_or_default(),
        };
        let assembly = waits::with_wait_states(&assembly, options.arch);
        waits::check_assembly(&assembly, options.arch)?;
        artifacts.hsaco = Some(smalti_llvm::link_hsaco(&smalti_llvm::assemble_file(&assembly, name, &target)?)?);
        artifacts.assembly = outputs.contains(&Output::Amdgcn).then_some(assembly);
    }
    if !outputs.contains(&Output::Hsaco) {
        artifacts.hsaco = None;
    }
    Ok(artifacts)
}
