//! The passes, under the names and with the options that Triton 3.4.0 gives them.

use smalti_ir::{Op, Result, ensure, error};
use smalti_passes::{PassDef, PassOption, PassRun};

use crate::layouts::{self, MatmulOptions, settle};
use crate::lower::{self, LowerOptions};
use crate::schedule::{self, PipelineOptions};
use crate::target::Workgroup;
use crate::{Arch, SchedHint, lds, pointers, prepare};

const ARCH_HELP: &str = "The GPU, such as gfx942; by default the module's target";
const GENERATION: PassOption = PassOption::text("arch-generation-name", "", ARCH_HELP);
const ARCH: PassOption = PassOption::text("arch", "", ARCH_HELP);
const FTZ: PassOption = PassOption::flag("ftz", true, "Let fast functions flush denormal f32 to zero");

fn arch(pass: &PassRun<'_>, root: Op, option: &str) -> Result<Arch> {
    if !pass.text(option).is_empty() {
        return pass.text(option).parse();
    }
    let module = std::iter::once(root).chain(root.ancestors(pass)).last().unwrap_or(root);
    Arch::of_module(pass, module)?
        .ok_or_else(|| error!("the option '{option}' must name a GPU, since the module has no target"))
}

/// Inlines calls, structures branches, turns descriptors into pointers, and cleans up.
pub static PREPARE: PassDef = PassDef::new(
    "triton-prepare",
    "Make one clean function of structured control flow of each kernel",
    |pass, root| prepare::prepare(pass, root),
)
.on("builtin.module");

/// Gives every tensor a layout.
pub static TO_TTGIR: PassDef =
    PassDef::new("convert-triton-to-tritongpu", "Give every tensor a layout", |pass, root| {
        ensure!(pass.int("num-ctas") == 1, "clusters of several workgroups are not supported");
        let (group, target) =
            (Workgroup::new(pass.int("num-warps"), pass.int("threads-per-warp"))?, pass.text("target"));
        prepare::flatten(pass, root)?;
        // Any other target is refused when it is needed.
        let arch = target.strip_prefix("hip:").and_then(|name| name.parse().ok());
        prepare::decompose_scaled_dots(pass, root, arch.unwrap_or(Arch::Gfx942))?;
        layouts::assign_defaults(pass, root, target, group)?;
        settle(pass, root)
    })
    .on("builtin.module")
    .with_options(&[
        PassOption::text("target", "hip:gfx942", "The GPU"),
        PassOption::int("num-warps", 4, "The warps of a program"),
        PassOption::int("threads-per-warp", 64, "The threads of a warp"),
        PassOption::int("num-ctas", 1, "The workgroups of a cluster; only 1 is supported"),
    ]);

/// Chooses the layouts of loads and stores from what is known about their addresses.
pub static COALESCE: PassDef =
    PassDef::new("tritongpu-coalesce", "Make accesses to global memory wide and adjacent", |pass, root| {
        layouts::coalesce(pass, root)?;
        settle(pass, root)
    });

/// Keeps the layouts of accesses and dots, and chooses all others anew.
pub static REMOVE_LAYOUT_CONVERSIONS: PassDef = PassDef::new(
    "tritongpu-remove-layout-conversions",
    "Keep as few conversions of layouts as possible",
    |pass, root| settle(pass, root),
);

/// Gives each dot an MFMA or WMMA layout.
pub static ACCELERATE_MATMUL: PassDef =
    PassDef::new("tritonamdgpu-accelerate-matmul", "Put dots on the matrix cores", |pass, root| {
        let (instruction_size, kpack) = (pass.int("matrix-instruction-size"), pass.int("kPack"));
        let options = MatmulOptions { arch: arch(pass, root, GENERATION.name())?, instruction_size, kpack };
        layouts::accelerate_matmul(pass, root, options)?;
        settle(pass, root)
    })
    .with_options(&[
        GENERATION,
        PassOption::int("matrix-instruction-size", 0, "The side of an MFMA result, 16 or 32; 0 to choose"),
        PassOption::int("kPack", 1, "For how many instructions an operand is read at once, 1 or 2; 0 to choose"),
    ]);

/// Stores a dot's result without a trip through shared memory.
pub static OPTIMIZE_EPILOGUE: PassDef =
    PassDef::new("tritonamdgpu-optimize-epilogue", "Store results of dots from their own layout", |pass, root| {
        layouts::store_from_matrix_layouts(pass, root)
    });

/// Converts an operand that a loop does not change before the loop.
pub static HOIST_LAYOUT_CONVERSIONS: PassDef = PassDef::new(
    "tritonamdgpu-hoist-layout-conversions",
    "Lift conversions of dot operands out of loops",
    |pass, root| layouts::hoist_conversions(pass, root),
);

/// Has each thread load a block of an operand that it can transpose in its registers.
pub static IN_THREAD_TRANSPOSE: PassDef = PassDef::new(
    "tritonamdgpu-in-thread-transpose",
    "Transpose operands of dots on their way to shared memory",
    |pass, root| layouts::transpose_in_threads(pass, root),
);

/// Loads the operands of later trips while a loop multiplies.
pub static STREAM_PIPELINE: PassDef =
    PassDef::new("tritonamdgpu-stream-pipeline", "Run the loads of a loop ahead of their trip", |pass, root| {
        let options = PipelineOptions {
            arch: Arch::around(pass, root)?,
            stages: pass.int("num_stages"),
            most_stages: pass.int("max_stages"),
            global_prefetch: pass.int("global_prefetch"),
            local_prefetch: pass.int("local_prefetch") > 0,
            async_copy: pass.flag("use_async_copy"),
        };
        schedule::stream_pipeline(pass, root, options)?.into_iter().for_each(|warning| pass.warn(warning));
        Ok(())
    })
    .with_options(&[
        PassOption::int("num_stages", 2, "One more than the trips by which loads run ahead"),
        PassOption::int("max_stages", 16, "A limit on that, also for loops that ask for their own"),
        PassOption::int("global_prefetch", 0, "For how many trips a tile stays in registers"),
        PassOption::int("local_prefetch", 0, "1 to read operands from shared memory one trip early"),
        PassOption::flag("use_async_copy", false, "Copy tiles to shared memory without passing through registers"),
    ]);

/// Lays out the addresses of a copy so that a warp writes adjacent shared memory.
pub static COALESCE_ASYNC_COPY: PassDef =
    PassDef::new("tritonamdgpu-coalesce-async-copy", "Let copies to shared memory bypass registers", |pass, root| {
        arch(pass, root, GENERATION.name()).and_then(|arch| schedule::coalesce_async_copies(pass, root, arch))
    })
    .with_options(&[GENERATION]);

/// Counts the instructions that may stay under way at each wait.
pub static UPDATE_ASYNC_WAIT_COUNT: PassDef = PassDef::new(
    "tritonamdgpu-update-async-wait-count",
    "Turn waits for groups of copies into waits for instructions",
    |pass, root| {
        arch(pass, root, GENERATION.name()).and_then(|arch| schedule::count_async_instructions(pass, root, arch))
    },
)
.with_options(&[GENERATION]);

/// Moves loads up and operands of dots down.
pub static REORDER_INSTRUCTIONS: PassDef = PassDef::new(
    "tritonamdgpu-reorder-instructions",
    "Start loads early, and read operands of dots late",
    |pass, root| schedule::reorder_instructions(pass, root),
);

/// Cuts a loop into phases in which the two warps of a SIMD take turns.
pub static BLOCK_PINGPONG: PassDef =
    PassDef::new("tritonamdgpu-block-pingpong", "Let the warps of a SIMD take turns", |pass, root| {
        let stages = pass.int("num-stages");
        schedule::block_pingpong(pass, root, stages)
    })
    .with_options(&[PassOption::int("num-stages", 2, "The stages of the pipelined loops")]);

/// Rewrites each tensor of pointers as a scalar base plus offsets.
pub static CANONICALIZE_POINTERS: PassDef = PassDef::new(
    "tritonamdgpu-canonicalize-pointers",
    "Split tensors of pointers into a base and offsets",
    |pass, root| {
        pointers::canonicalize_pointers(pass, root)?;
        prepare::simplify(pass, root)
    },
);

/// Turns accesses whose offsets fit 32 bits into buffer instructions.
pub static CONVERT_TO_BUFFER_OPS: PassDef =
    PassDef::new("tritonamdgpu-convert-buffer-ops", "Use buffer instructions", |pass, root| {
        arch(pass, root, GENERATION.name()).and_then(|arch| pointers::convert_to_buffer_ops(pass, root, arch))
    })
    .with_options(&[GENERATION]);

/// Replaces the comparisons that the ranges of their operands decide.
pub static FOLD_TRUE_CMPI: PassDef =
    PassDef::new("tritonamdgpu-fold-true-cmpi", "Fold comparisons whose outcome is certain", |pass, root| {
        prepare::fold_true_comparisons(pass, root)?;
        prepare::simplify(pass, root)
    });

/// Has conversions whose scratch does not fit work in rounds.
pub static OPTIMIZE_LDS_USAGE: PassDef =
    PassDef::new("optimize-amd-lds-usage", "Split conversions that overflow shared memory", |pass, root| {
        let limit = match u64::try_from(pass.int("lds-limit")) {
            Ok(0) | Err(_) => arch(pass, root, "target-arch")?.lds_limit().into(),
            Ok(limit) => limit,
        };
        lds::fit_conversions(pass, root, limit)
    })
    .with_options(&[
        PassOption::text("target-arch", "", ARCH_HELP),
        PassOption::int("lds-limit", 0, "The bytes to fit into; 0 for the GPU's"),
    ]);

/// Marks the loops that a hint for LLVM's scheduler is about.
pub static INSERT_INSTRUCTION_SCHED_HINTS: PassDef = PassDef::new(
    "triton-amdgpu-insert-instruction-sched-hints",
    "Mark loops for a scheduling strategy",
    |pass, root| {
        let hint = SchedHint::from_keyword(&pass.text("variant").replace('-', "_")).unwrap_or(SchedHint::None);
        schedule::insert_hints(pass, root, hint)
    },
)
.with_options(&[PassOption::choice(
    "variant",
    &["none", "attention", "local_prefetch", "local-prefetch"],
    "The strategy",
)]);

/// Replaces those marks by intrinsics.
pub static LOWER_INSTRUCTION_SCHED_HINTS: PassDef = PassDef::new(
    "triton-amdgpu-lower-insert-instruction-sched-hints",
    "Turn scheduling marks into intrinsics",
    |pass, root| arch(pass, root, ARCH.name()).and_then(|arch| schedule::lower_hints(pass, root, arch)),
)
.with_options(&[ARCH, PassOption::int("num_stages", 2, "Accepted as in Triton; no strategy depends on it")]);

/// Places shared memory, guards it with barriers, and lowers each kernel to the llvm dialect.
pub static TO_LLVMIR: PassDef =
    PassDef::new("convert-triton-amdgpu-to-llvm", "Lower TritonGPU IR to the llvm dialect", |pass, root| {
        let options = LowerOptions {
            arch: arch(pass, root, ARCH.name())?,
            ftz: pass.flag(FTZ.name()),
            fp_fusion: pass.flag("fp-fusion"),
        };
        lower::to_llvm(pass, root, options)
    })
    .on("builtin.module")
    .with_options(&[ARCH, FTZ, PassOption::flag("fp-fusion", true, "Let a product and a sum be rounded once")]);

/// Expands the calls of `__triton_hip_*`.
pub static BUILTIN_FUNC_TO_LLVMIR: PassDef =
    PassDef::new("convert-builtin-func-to-llvm", "Expand the functions of Triton's library for HIP", |pass, root| {
        let ftz = pass.flag(FTZ.name());
        lower::expand_builtins(pass, root, ftz)
    })
    .on("builtin.module")
    .with_options(&[FTZ]);

/// The passes that [`Options::disabled_passes`](crate::Options::disabled_passes) can name.
pub static OPTIONAL: &[&PassDef] = &[
    &CANONICALIZE_POINTERS,
    &COALESCE,
    &ACCELERATE_MATMUL,
    &OPTIMIZE_EPILOGUE,
    &IN_THREAD_TRANSPOSE,
    &HOIST_LAYOUT_CONVERSIONS,
    &STREAM_PIPELINE,
    &COALESCE_ASYNC_COPY,
    &REORDER_INSTRUCTIONS,
    &BLOCK_PINGPONG,
    &INSERT_INSTRUCTION_SCHED_HINTS,
    &CONVERT_TO_BUFFER_OPS,
    &FOLD_TRUE_CMPI,
    &OPTIMIZE_LDS_USAGE,
];

/// All others.
pub static REQUIRED: &[&PassDef] = &[
    &PREPARE,
    &TO_TTGIR,
    &REMOVE_LAYOUT_CONVERSIONS,
    &UPDATE_ASYNC_WAIT_COUNT,
    &TO_LLVMIR,
    &LOWER_INSTRUCTION_SCHED_HINTS,
    &BUILTIN_FUNC_TO_LLVMIR,
];
