//! The passes, under the names and with the options that Triton 3.4.0 gives them.

use smalti_ir::{Error, Ir, Op, Result, ensure, error};
use smalti_passes::{OptionValue, Pass, PassDef, PassRun, pass_options};

use crate::layouts::{self, MatmulOptions, propagate_layouts};
use crate::lower::{self, LowerOptions};
use crate::pipeline::{PipelineOptions, pipeline_loops};
use crate::target::Workgroup;
use crate::{Arch, SchedHint, lds, pointers, prepare, schedule};

/// The op that the passes for a whole kernel run on, as a pipeline spells it.
const MODULE: &str = "builtin.module";

impl OptionValue for Arch {
    fn parse(text: &str) -> Result<Self> {
        text.parse().map_err(|error: Error| error.about("must name a GPU"))
    }

    fn text(&self) -> String {
        self.to_string()
    }
}

/// A scheduling hint as an option, in which a `-` may stand for a `_`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Variant(pub SchedHint);

impl OptionValue for Variant {
    fn parse(text: &str) -> Result<Self> {
        let hint = SchedHint::from_keyword(&text.replace('-', "_"));
        hint.map(Self).ok_or_else(|| error!("must be one of none, attention, local_prefetch, not '{text}'"))
    }

    fn text(&self) -> String {
        self.0.keyword().to_owned()
    }
}

/// The GPU that the option of this name has `chosen`, or else the target of the module around `root`.
fn arch_or_target(ir: &Ir, root: Op, chosen: Option<Arch>, option: &str) -> Result<Arch> {
    if let Some(arch) = chosen {
        return Ok(arch);
    }
    let module = root.ancestors(ir).last().unwrap_or(root);
    Arch::of_module(ir, module)?
        .ok_or_else(|| error!("the option '{option}' must name a GPU, since the module has no target"))
}

/// Inlines calls, structures branches, turns descriptors into pointers, and cleans up.
pub static PREPARE: PassDef = PassDef::new(
    "triton-prepare",
    "Make one clean function of structured control flow of each kernel",
    |pass, root| prepare::prepare(pass, root),
)
.on(MODULE);

/// Gives every tensor a layout.
pub static TO_TTGIR: PassDef =
    PassDef::of::<ToTtgir>("convert-triton-to-tritongpu", "Give every tensor a layout").on(MODULE);

pass_options! {
    pub(crate) struct ToTtgir {
        /// The GPU
        "target" => target: String = "hip:gfx942".to_owned(),
        /// The warps of a program
        "num-warps" => warps: i64 = 4,
        /// The threads of a warp
        "threads-per-warp" => warp_size: i64 = 64,
        /// The workgroups of a cluster; only 1 is supported
        "num-ctas" => cluster_size: i64 = 1,
    }
}

impl Pass for ToTtgir {
    fn run(&self, pass: &mut PassRun<'_>, root: Op) -> Result<()> {
        ensure!(self.cluster_size == 1, "clusters of several workgroups are not supported");
        let group = Workgroup::new(self.warps, self.warp_size)?;
        prepare::flatten(pass, root)?;
        // Any other target is refused when it is needed.
        let arch = self.target.strip_prefix("hip:").and_then(|name| name.parse().ok());
        prepare::decompose_scaled_dots(pass, root, arch.unwrap_or(Arch::Gfx942))?;
        layouts::assign_defaults(pass, root, &self.target, group)?;
        propagate_layouts(pass, root)
    }
}

/// Chooses the layouts of loads and stores from what is known about their addresses.
pub static COALESCE: PassDef =
    PassDef::new("tritongpu-coalesce", "Make accesses to global memory wide and adjacent", |pass, root| {
        layouts::coalesce(pass, root)?;
        propagate_layouts(pass, root)
    });

/// Keeps the layouts of accesses and dots, and chooses all others anew.
pub static REMOVE_LAYOUT_CONVERSIONS: PassDef = PassDef::new(
    "tritongpu-remove-layout-conversions",
    "Keep as few conversions of layouts as possible",
    |pass, root| propagate_layouts(pass, root),
);

/// Gives each dot an MFMA or WMMA layout.
pub static ACCELERATE_MATMUL: PassDef =
    PassDef::of::<AccelerateMatmul>("tritonamdgpu-accelerate-matmul", "Put dots on the matrix cores");

pass_options! {
    pub(crate) struct AccelerateMatmul {
        /// The GPU, such as gfx942; by default the module's target
        "arch-generation-name" => arch: Option<Arch> = None,
        /// The side of an MFMA result, 16 or 32; 0 to choose
        "matrix-instruction-size" => instruction_size: i64 = 0,
        /// For how many instructions an operand is read at once, 1 or 2; 0 to choose
        "kPack" => kpack: i64 = 1,
    }
}

impl Pass for AccelerateMatmul {
    fn run(&self, pass: &mut PassRun<'_>, root: Op) -> Result<()> {
        let arch = arch_or_target(pass, root, self.arch, "arch-generation-name")?;
        let options = MatmulOptions { arch, instruction_size: self.instruction_size, kpack: self.kpack };
        layouts::accelerate_matmul(pass, root, options)?;
        propagate_layouts(pass, root)
    }
}

/// Stores a dot's result without a round trip through shared memory.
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

/// Loads the operands of later iterations while a loop multiplies.
pub static STREAM_PIPELINE: PassDef =
    PassDef::of::<StreamPipeline>("tritonamdgpu-stream-pipeline", "Run the loads of a loop ahead of their iteration");

pass_options! {
    pub(crate) struct StreamPipeline {
        /// One more than the iterations by which loads run ahead
        "num_stages" => stages: i64 = 2,
        /// A limit on that, also for loops that ask for their own
        "max_stages" => most_stages: i64 = 16,
        /// For how many iterations a tile stays in registers
        "global_prefetch" => global_prefetch: i64 = 0,
        /// 1 to read operands from shared memory one iteration early
        "local_prefetch" => local_prefetch: i64 = 0,
        /// Copy tiles to shared memory without passing through registers
        "use_async_copy" => async_copy: bool = false,
    }
}

impl Pass for StreamPipeline {
    fn run(&self, pass: &mut PassRun<'_>, root: Op) -> Result<()> {
        let options = PipelineOptions {
            arch: Arch::around(pass, root)?,
            stages: self.stages,
            most_stages: self.most_stages,
            global_prefetch: self.global_prefetch,
            local_prefetch: self.local_prefetch > 0,
            async_copy: self.async_copy,
        };
        for warning in pipeline_loops(pass, root, options)? {
            pass.warn(warning);
        }
        Ok(())
    }
}

/// Lays out the addresses of a copy so that a warp writes adjacent shared memory.
pub static COALESCE_ASYNC_COPY: PassDef = PassDef::of::<CoalesceAsyncCopy>(
    "tritonamdgpu-coalesce-async-copy",
    "Let copies to shared memory bypass registers",
);

pass_options! {
    pub(crate) struct CoalesceAsyncCopy {
        /// The GPU, such as gfx942; by default the module's target
        "arch-generation-name" => arch: Option<Arch> = None,
    }
}

impl Pass for CoalesceAsyncCopy {
    fn run(&self, pass: &mut PassRun<'_>, root: Op) -> Result<()> {
        let arch = arch_or_target(pass, root, self.arch, "arch-generation-name")?;
        schedule::coalesce_async_copies(pass, root, arch)
    }
}

/// Counts the instructions that may stay under way at each wait.
pub static UPDATE_ASYNC_WAIT_COUNT: PassDef = PassDef::of::<UpdateAsyncWaitCount>(
    "tritonamdgpu-update-async-wait-count",
    "Turn waits for groups of copies into waits for instructions",
);

pass_options! {
    pub(crate) struct UpdateAsyncWaitCount {
        /// The GPU, such as gfx942; by default the module's target
        "arch-generation-name" => arch: Option<Arch> = None,
    }
}

impl Pass for UpdateAsyncWaitCount {
    fn run(&self, pass: &mut PassRun<'_>, root: Op) -> Result<()> {
        let arch = arch_or_target(pass, root, self.arch, "arch-generation-name")?;
        schedule::count_async_instructions(pass, root, arch)
    }
}

/// Moves loads up and operands of dots down.
pub static REORDER_INSTRUCTIONS: PassDef = PassDef::new(
    "tritonamdgpu-reorder-instructions",
    "Start loads early, and read operands of dots late",
    |pass, root| schedule::reorder_instructions(pass, root),
);

/// Cuts a loop into phases in which the two warps of a SIMD take turns.
pub static BLOCK_PINGPONG: PassDef =
    PassDef::of::<BlockPingpong>("tritonamdgpu-block-pingpong", "Let the warps of a SIMD take turns");

pass_options! {
    pub(crate) struct BlockPingpong {
        /// The stages of the pipelined loops
        "num-stages" => stages: i64 = 2,
    }
}

impl Pass for BlockPingpong {
    fn run(&self, pass: &mut PassRun<'_>, root: Op) -> Result<()> {
        schedule::block_pingpong(pass, root, self.stages)
    }
}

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
    PassDef::of::<ConvertToBufferOps>("tritonamdgpu-convert-buffer-ops", "Use buffer instructions");

pass_options! {
    pub(crate) struct ConvertToBufferOps {
        /// The GPU, such as gfx942; by default the module's target
        "arch-generation-name" => arch: Option<Arch> = None,
    }
}

impl Pass for ConvertToBufferOps {
    fn run(&self, pass: &mut PassRun<'_>, root: Op) -> Result<()> {
        let arch = arch_or_target(pass, root, self.arch, "arch-generation-name")?;
        pointers::convert_to_buffer_ops(pass, root, arch)
    }
}

/// Replaces the comparisons that the ranges of their operands decide.
pub static FOLD_TRUE_CMPI: PassDef =
    PassDef::new("tritonamdgpu-fold-true-cmpi", "Fold comparisons whose outcome is certain", |pass, root| {
        prepare::fold_true_comparisons(pass, root)?;
        prepare::simplify(pass, root)
    });

/// Has conversions whose scratch does not fit work in rounds.
pub static OPTIMIZE_LDS_USAGE: PassDef =
    PassDef::of::<OptimizeLdsUsage>("optimize-amd-lds-usage", "Split conversions that overflow shared memory");

pass_options! {
    pub(crate) struct OptimizeLdsUsage {
        /// The GPU, such as gfx942; by default the module's target
        "target-arch" => arch: Option<Arch> = None,
        /// The bytes to fit into; 0 for the GPU's
        "lds-limit" => limit: i64 = 0,
    }
}

impl Pass for OptimizeLdsUsage {
    fn run(&self, pass: &mut PassRun<'_>, root: Op) -> Result<()> {
        let limit = match u64::try_from(self.limit) {
            Ok(0) | Err(_) => arch_or_target(pass, root, self.arch, "target-arch")?.lds_limit().into(),
            Ok(limit) => limit,
        };
        lds::fit_conversions(pass, root, limit)
    }
}

/// Marks the loops that a hint for LLVM's scheduler is about.
pub static INSERT_INSTRUCTION_SCHED_HINTS: PassDef = PassDef::of::<InsertSchedHints>(
    "triton-amdgpu-insert-instruction-sched-hints",
    "Mark loops for a scheduling strategy",
);

pass_options! {
    pub(crate) struct InsertSchedHints {
        /// The strategy
        "variant" => variant: Variant = Variant(SchedHint::None),
    }
}

impl Pass for InsertSchedHints {
    fn run(&self, pass: &mut PassRun<'_>, root: Op) -> Result<()> {
        schedule::insert_hints(pass, root, self.variant.0)
    }
}

/// Replaces those marks by intrinsics.
pub static LOWER_INSTRUCTION_SCHED_HINTS: PassDef = PassDef::of::<LowerSchedHints>(
    "triton-amdgpu-lower-insert-instruction-sched-hints",
    "Turn scheduling marks into intrinsics",
);

pass_options! {
    pub(crate) struct LowerSchedHints {
        /// The GPU, such as gfx942; by default the module's target
        "arch" => arch: Option<Arch> = None,
        /// Accepted as in Triton; no strategy depends on it
        "num_stages" => stages: i64 = 2,
    }
}

impl Pass for LowerSchedHints {
    fn run(&self, pass: &mut PassRun<'_>, root: Op) -> Result<()> {
        let arch = arch_or_target(pass, root, self.arch, "arch")?;
        schedule::lower_hints(pass, root, arch)
    }
}

/// Places shared memory, guards it with barriers, and lowers each kernel to the llvm dialect.
pub static TO_LLVMIR: PassDef =
    PassDef::of::<ToLlvm>("convert-triton-amdgpu-to-llvm", "Lower TritonGPU IR to the llvm dialect").on(MODULE);

pass_options! {
    pub(crate) struct ToLlvm {
        /// The GPU, such as gfx942; by default the module's target
        "arch" => arch: Option<Arch> = None,
        /// Let fast functions flush denormal f32 to zero
        "ftz" => ftz: bool = true,
        /// Let a product and a sum be rounded once
        "fp-fusion" => fp_fusion: bool = true,
    }
}

impl Pass for ToLlvm {
    fn run(&self, pass: &mut PassRun<'_>, root: Op) -> Result<()> {
        let arch = arch_or_target(pass, root, self.arch, "arch")?;
        lower::to_llvm(pass, root, LowerOptions { arch, ftz: self.ftz, fp_fusion: self.fp_fusion })
    }
}

/// Expands the calls of `__triton_hip_*`.
pub static BUILTIN_FUNC_TO_LLVMIR: PassDef =
    PassDef::of::<ExpandBuiltins>("convert-builtin-func-to-llvm", "Expand the functions of Triton's library for HIP")
        .on(MODULE);

pass_options! {
    pub(crate) struct ExpandBuiltins {
        /// Let fast functions flush denormal f32 to zero
        "ftz" => ftz: bool = true,
    }
}

impl Pass for ExpandBuiltins {
    fn run(&self, pass: &mut PassRun<'_>, root: Op) -> Result<()> {
        lower::expand_builtins(pass, root, self.ftz)
    }
}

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
