//! What a compilation can be asked, and the passes that follow from it.

use std::path::PathBuf;

use smalti_ir::{Result, ensure};
use smalti_passes::{PassDef, Pipeline};

use crate::{Arch, SchedHint, passes};

/// How to compile a kernel. The names are Triton's.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The GPU.
    pub arch: Arch,
    /// The warps of a program. TritonGPU IR brings its own.
    pub num_warps: u32,
    /// One more than the number of trips by which a loop loads the operands of its dots ahead.
    pub num_stages: u32,
    /// How many warps each SIMD should hold, which limits their registers; 0 for any number.
    pub waves_per_eu: u32,
    /// The side of an MFMA instruction's result, 16 or 32; 0 to choose.
    pub matrix_instr_nonkdim: u32,
    /// For how many MFMA instructions an operand is read at once, 1 or 2; 0 to choose.
    pub kpack: u32,
    /// A hint for LLVM's scheduler.
    pub schedule_hint: SchedHint,
    /// With three stages or more: for how many trips a loaded tile stays in registers.
    pub global_prefetch: u32,
    /// Whether operands leave shared memory one trip early.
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

    fn pipeline(&self, steps: Vec<(bool, &'static PassDef, String)>) -> Result<Pipeline> {
        for name in &self.disabled_passes {
            let names: Vec<_> = passes::OPTIONAL.iter().map(|pass| pass.name()).collect();
            ensure!(names.contains(&name.as_str()), "'{name}' is no optional pass; those are: {}", names.join(", "));
        }
        let mut pipeline = Pipeline::new();
        for (is_on, pass, options) in steps {
            if is_on && !self.disabled_passes.iter().any(|name| name == pass.name()) {
                pipeline.add(pass, &options)?;
            }
        }
        Ok(pipeline)
    }

    /// The passes from Triton IR to TritonGPU IR, in which no loop gets more than `most_stages`.
    pub(crate) fn to_ttgir(&self, most_stages: u32) -> Result<Pipeline> {
        let Self {
            arch,
            num_warps,
            num_stages,
            matrix_instr_nonkdim,
            kpack,
            global_prefetch,
            local_prefetch,
            async_copy,
            ..
        } = self;
        let (on_arch, always) = (format!("arch-generation-name={arch}"), |pass| (true, pass, String::new()));
        let stream = format!(
            "num_stages={num_stages} max_stages={most_stages} global_prefetch={global_prefetch} local_prefetch={} use_async_copy={async_copy}",
            u8::from(*local_prefetch)
        );
        self.pipeline(vec![
            always(&passes::PREPARE),
            (self.buffer_ops, &passes::CANONICALIZE_POINTERS, String::new()),
            (
                true,
                &passes::TO_TTGIR,
                format!("target=hip:{arch} num-warps={num_warps} threads-per-warp={}", arch.warp_size()),
            ),
            always(&passes::COALESCE),
            (
                true,
                &passes::ACCELERATE_MATMUL,
                format!("{on_arch} matrix-instruction-size={matrix_instr_nonkdim} kPack={kpack}"),
            ),
            always(&passes::OPTIMIZE_EPILOGUE),
            (!async_copy || *arch == Arch::Gfx950, &passes::IN_THREAD_TRANSPOSE, String::new()),
            always(&passes::HOIST_LAYOUT_CONVERSIONS),
            (true, &passes::STREAM_PIPELINE, stream),
            (*async_copy, &passes::COALESCE_ASYNC_COPY, on_arch.clone()),
            // That has chosen the layouts anew.
            (*async_copy, &passes::HOIST_LAYOUT_CONVERSIONS, String::new()),
            always(&passes::FOLD_TRUE_CMPI),
            always(&passes::REORDER_INSTRUCTIONS),
            (self.pingpong, &passes::BLOCK_PINGPONG, format!("num-stages={num_stages}")),
            (true, &passes::INSERT_INSTRUCTION_SCHED_HINTS, format!("variant={}", self.schedule_hint.keyword())),
            (self.buffer_ops, &passes::CONVERT_TO_BUFFER_OPS, on_arch),
        ])
    }

    /// The passes from TritonGPU IR to the llvm dialect.
    pub(crate) fn to_llvm(&self) -> Result<Pipeline> {
        let arch = self.arch;
        self.pipeline(vec![
            (true, &passes::UPDATE_ASYNC_WAIT_COUNT, format!("arch-generation-name={arch}")),
            (true, &passes::TO_LLVMIR, format!("arch={arch} ftz=true fp-fusion={}", self.fp_fusion)),
            (true, &passes::LOWER_INSTRUCTION_SCHED_HINTS, format!("arch={arch}")),
            (true, &passes::BUILTIN_FUNC_TO_LLVMIR, "ftz=true".to_owned()),
        ])
    }

    pub(crate) fn fit_lds(&self) -> Result<Pipeline> {
        self.pipeline(vec![(true, &passes::OPTIMIZE_LDS_USAGE, format!("target-arch={}", self.arch))])
    }
}
