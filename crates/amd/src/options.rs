//! What a compilation can be asked, and the passes that follow from it.

use std::path::PathBuf;

use smalti_ir::{Result, ensure};
use smalti_passes::{Pass, PassDef, Pipeline};

use crate::{Arch, SchedHint, passes};

/// How to compile a kernel. The names are Triton's.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The GPU.
    pub arch: Arch,
    /// The warps of a program. TritonGPU IR brings its own.
    pub num_warps: u32,
    /// One more than the number of iterations by which a loop loads the operands of its dots ahead.
    pub num_stages: u32,
    /// How many warps each SIMD should hold, which limits their registers; 0 for any number.
    pub waves_per_eu: u32,
    /// The side of an MFMA instruction's result, 16 or 32; 0 to choose.
    pub matrix_instr_nonkdim: u32,
    /// For how many MFMA instructions an operand is read at once, 1 or 2; 0 to choose.
    pub kpack: u32,
    /// A hint for LLVM's scheduler.
    pub schedule_hint: SchedHint,
    /// With three stages or more: for how many iterations a loaded tile stays in registers.
    pub global_prefetch: u32,
    /// Whether operands leave shared memory one iteration early.
    pub local_prefetch: bool,
    /// Whether to use buffer instructions.
    pub buffer_ops: bool,
    /// Whether tiles go to shared memory without passing through registers.
    pub async_copy: bool,
    /// Whether the warps of a SIMD take turns in a loop around one dot.
    pub pingpong: bool,
    /// Whether a product and a sum may be rounded once.
    pub fp_fusion: bool,
    /// Whether all arithmetic on `f32` may flush denormal numbers to zero.
    pub flush_denormals: bool,
    /// Whether the code object gets a table of source lines.
    pub line_info: bool,
    /// The names of optional passes to leave out.
    pub disabled_passes: Vec<String>,
    /// The folder of `ocml.bc` and `ockl.bc`. Without it they are searched for, if the kernel calls them.
    pub device_libs: Option<PathBuf>,
    /// Further files of bitcode to link.
    pub extern_libs: Vec<PathBuf>,
}

impl Options {
    /// The defaults for `arch`.
    pub fn new(arch: Arch) -> Self {
        Self {
            arch,
            num_warps: 4,
            num_stages: 2,
            waves_per_eu: 0,
            matrix_instr_nonkdim: 0,
            kpack: 0,
            schedule_hint: SchedHint::None,
            global_prefetch: 1,
            local_prefetch: false,
            buffer_ops: true,
            async_copy: arch == Arch::Gfx950,
            pingpong: arch == Arch::Gfx942,
            fp_fusion: true,
            flush_denormals: false,
            line_info: true,
            disabled_passes: Vec::new(),
            device_libs: None,
            extern_libs: Vec::new(),
        }
    }

    /// An empty pipeline that leaves out the disabled passes.
    fn steps(&self) -> Result<Steps<'_>> {
        let optional: Vec<&str> = passes::OPTIONAL.iter().map(|pass| pass.name()).collect();
        for name in &self.disabled_passes {
            ensure!(
                optional.contains(&name.as_str()),
                "'{name}' is no optional pass; those are: {}",
                optional.join(", ")
            );
        }
        Ok(Steps { pipeline: Pipeline::new(), disabled: &self.disabled_passes })
    }

    /// The passes from Triton IR to TritonGPU IR, in which no loop gets more than `most_stages`.
    pub(crate) fn to_ttgir(&self, most_stages: u32) -> Result<Pipeline> {
        let arch = Some(self.arch);
        let mut steps = self.steps()?;
        steps.add(&passes::PREPARE)?;
        if self.buffer_ops {
            steps.add(&passes::CANONICALIZE_POINTERS)?;
        }

        let to_ttgir = passes::ToTtgir {
            target: format!("hip:{}", self.arch),
            warps: self.num_warps.into(),
            warp_size: self.arch.warp_size().into(),
            cluster_size: 1,
        };
        steps.add_with(&passes::TO_TTGIR, to_ttgir);
        steps.add(&passes::COALESCE)?;
        let matmul = passes::AccelerateMatmul {
            arch,
            instruction_size: self.matrix_instr_nonkdim.into(),
            kpack: self.kpack.into(),
        };
        steps.add_with(&passes::ACCELERATE_MATMUL, matmul);
        steps.add(&passes::OPTIMIZE_EPILOGUE)?;
        if !self.async_copy || self.arch == Arch::Gfx950 {
            steps.add(&passes::IN_THREAD_TRANSPOSE)?;
        }
        steps.add(&passes::HOIST_LAYOUT_CONVERSIONS)?;

        let stream = passes::StreamPipeline {
            stages: self.num_stages.into(),
            most_stages: most_stages.into(),
            global_prefetch: self.global_prefetch.into(),
            local_prefetch: self.local_prefetch.into(),
            async_copy: self.async_copy,
        };
        steps.add_with(&passes::STREAM_PIPELINE, stream);
        if self.async_copy {
            steps.add_with(&passes::COALESCE_ASYNC_COPY, passes::CoalesceAsyncCopy { arch });
            // That has chosen the layouts anew.
            steps.add(&passes::HOIST_LAYOUT_CONVERSIONS)?;
        }
        steps.add(&passes::FOLD_TRUE_CMPI)?;
        steps.add(&passes::REORDER_INSTRUCTIONS)?;
        if self.pingpong {
            steps.add_with(&passes::BLOCK_PINGPONG, passes::BlockPingpong { stages: self.num_stages.into() });
        }
        let hints = passes::InsertSchedHints { variant: passes::Variant(self.schedule_hint) };
        steps.add_with(&passes::INSERT_INSTRUCTION_SCHED_HINTS, hints);
        if self.buffer_ops {
            steps.add_with(&passes::CONVERT_TO_BUFFER_OPS, passes::ConvertToBufferOps { arch });
        }
        Ok(steps.pipeline)
    }

    /// The passes from TritonGPU IR to the llvm dialect.
    pub(crate) fn to_llvm(&self) -> Result<Pipeline> {
        let arch = Some(self.arch);
        let mut steps = self.steps()?;
        steps.add_with(&passes::UPDATE_ASYNC_WAIT_COUNT, passes::UpdateAsyncWaitCount { arch });
        steps.add_with(&passes::TO_LLVMIR, passes::ToLlvm { arch, ftz: true, fp_fusion: self.fp_fusion });
        steps.add_with(&passes::LOWER_INSTRUCTION_SCHED_HINTS, passes::LowerSchedHints { arch, ..Default::default() });
        steps.add_with(&passes::BUILTIN_FUNC_TO_LLVMIR, passes::ExpandBuiltins { ftz: true });
        Ok(steps.pipeline)
    }

    /// The pass that makes the conversions of layouts fit into shared memory.
    pub(crate) fn fit_lds(&self) -> Result<Pipeline> {
        let mut steps = self.steps()?;
        steps.add_with(&passes::OPTIMIZE_LDS_USAGE, passes::OptimizeLdsUsage { arch: Some(self.arch), limit: 0 });
        Ok(steps.pipeline)
    }
}

/// A pipeline under construction, which passes over what the user has disabled.
struct Steps<'a> {
    pipeline: Pipeline,
    disabled: &'a [String],
}

impl Steps<'_> {
    fn is_enabled(&self, def: &PassDef) -> bool {
        self.disabled.iter().all(|name| name != def.name())
    }

    fn add(&mut self, def: &'static PassDef) -> Result<()> {
        if self.is_enabled(def) { self.pipeline.add_all(&[def]) } else { Ok(()) }
    }

    fn add_with(&mut self, def: &'static PassDef, pass: impl Pass) {
        if self.is_enabled(def) {
            self.pipeline.add_with(def, pass);
        }
    }
}
