//! The flags of `smalti compile`, and the compilations that they ask for.

use std::path::PathBuf;

use clap::{ArgAction, Args, ValueEnum};
use smalti::Result;
use smalti::amd::{Arch, Options, Output, SchedHint};
use smalti::ir::bail;
use smalti::sim::Case;

use crate::lists::item;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Emit {
    /// TritonGPU IR
    Ttgir,
    /// Optimised LLVM IR
    Llir,
    /// Assembly for AMD
    Amdgcn,
    /// A code object for AMD
    Hsaco,
    /// Assembly for NVIDIA
    Ptx,
    /// Machine code for NVIDIA
    Cubin,
}

impl Emit {
    pub fn for_amd(self) -> Result<Output> {
        Ok(match self {
            Self::Ttgir => Output::Ttgir,
            Self::Llir => Output::Llir,
            Self::Amdgcn => Output::Amdgcn,
            Self::Hsaco => Output::Hsaco,
            Self::Ptx | Self::Cubin => bail!("--emit {} is for NVIDIA's GPUs, such as sm_90a", self.extension()),
        })
    }

    pub fn extension(self) -> &'static str {
        match self {
            Self::Ttgir => "ttgir",
            Self::Llir => "ll",
            Self::Amdgcn => "s",
            Self::Hsaco => "hsaco",
            Self::Ptx => "ptx",
            Self::Cubin => "cubin",
        }
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Hint {
    None,
    Attention,
    #[value(alias = "local_prefetch")]
    LocalPrefetch,
}

/// The knobs that have one value for all compilations.
#[derive(Args)]
#[command(next_help_heading = "Tuning")]
pub struct Knobs {
    /// A strategy for LLVM's scheduler in loops with dots
    #[arg(long, value_name = "HINT", default_value = "none")]
    schedule_hint: Hint,

    /// With three stages or more: for how many iterations a loaded tile stays in registers
    #[arg(long, value_name = "N", default_value_t = 1)]
    global_prefetch: u32,

    /// Read operands from LDS one iteration early
    #[arg(long)]
    local_prefetch: bool,

    /// Use buffer instructions [default: true]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    buffer_ops: Option<bool>,

    /// Copy tiles to LDS without passing through registers [default: true on gfx950]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    async_copy: Option<bool>,

    /// Let the warps of a SIMD take turns [default: true on gfx942]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pingpong: Option<bool>,

    /// Round each product and each sum by itself
    #[arg(long)]
    no_fp_fusion: bool,

    /// Let all arithmetic on f32 flush denormal numbers to zero
    #[arg(long)]
    flush_denormals: bool,

    /// Leave out the table of source lines
    #[arg(long)]
    pub no_line_info: bool,

    /// Leave out an optional pass
    #[arg(long, value_name = "PASS", value_delimiter = ',', value_parser = item::<String>, action = ArgAction::Append)]
    disable_pass: Vec<String>,
}

impl Knobs {
    pub fn apply(&self, options: &mut Options) {
        options.schedule_hint = match self.schedule_hint {
            Hint::None => SchedHint::None,
            Hint::Attention => SchedHint::Attention,
            Hint::LocalPrefetch => SchedHint::LocalPrefetch,
        };
        (options.global_prefetch, options.local_prefetch) = (self.global_prefetch, self.local_prefetch);
        options.buffer_ops = self.buffer_ops.unwrap_or(options.buffer_ops);
        options.async_copy = self.async_copy.unwrap_or(options.async_copy);
        options.pingpong = self.pingpong.unwrap_or(options.pingpong);
        (options.fp_fusion, options.flush_denormals) = (!self.no_fp_fusion, self.flush_denormals);
        options.line_info = !self.no_line_info;
        options.disabled_passes.clone_from(&self.disable_pass);
    }
}

#[derive(Args)]
#[command(
    after_help = "With several files, or several values of a flag that takes a list, each combination is compiled."
)]
pub struct Flags {
    /// Triton IR or TritonGPU IR; for NVIDIA, a lowered Mosaic GPU kernel, its payload, or a program of JAX. - is standard input
    #[arg(value_name = "FILE", required = true)]
    pub inputs: Vec<PathBuf>,

    /// Architectures such as gfx942, gfx1100 and sm_90a, or a product such as MI300X or H100
    #[arg(long, value_name = "ARCH,...", value_delimiter = ',', required = true)]
    pub arch: Vec<String>,

    /// The warps of a program [default: those of the launch, or 4]
    #[arg(long, value_name = "N,...", value_delimiter = ',', value_parser = item::<u32>)]
    num_warps: Vec<u32>,

    /// One more than the iterations by which loops load operands of dots ahead [default: those of the launch, or 2]
    #[arg(long, value_name = "N,...", value_delimiter = ',', value_parser = item::<u32>)]
    num_stages: Vec<u32>,

    /// Rank the compilations by the modelled time of this launch. Give it once, or once for each FILE
    #[arg(long, value_name = "JSON")]
    pub launch: Vec<PathBuf>,

    /// The folder of the .npy files that a launch names [default: that of the launch]
    #[arg(long, value_name = "DIR", requires = "launch")]
    pub data: Option<PathBuf>,

    /// The folder of ocml.bc and ockl.bc
    #[arg(long, value_name = "DIR")]
    device_libs: Option<PathBuf>,

    /// What to write [default: hsaco for AMD, cubin for NVIDIA]
    #[arg(long)]
    pub emit: Option<Emit>,

    /// Report as JSON
    #[arg(long)]
    pub json: bool,

    /// The file to write, - for standard output; for several compilations, a folder. Without it, only report
    #[arg(short, long, value_name = "OUT")]
    pub output: Option<PathBuf>,

    /// How many warps each SIMD should hold; 0 for any number
    #[arg(long, value_name = "N,...", value_delimiter = ',', value_parser = item::<u32>, default_value = "0", help_heading = "Tuning")]
    waves_per_eu: Vec<u32>,

    /// The side of an MFMA result, 16 or 32; 0 to choose
    #[arg(
        long,
        alias = "matrix-instr-nonkdim",
        value_name = "N,...",
        value_delimiter = ',',
        value_parser = item::<u32>,
        default_value = "0",
        help_heading = "Tuning"
    )]
    mfma_size: Vec<u32>,

    /// For how many MFMA instructions an operand is read at once, 1 or 2; 0 to choose
    #[arg(long, value_name = "N,...", value_delimiter = ',', value_parser = item::<u32>, default_value = "0", help_heading = "Tuning")]
    kpack: Vec<u32>,

    #[command(flatten)]
    pub knobs: Knobs,
}

/// One set of options, and the values that tell it from the others, such as `warps8`.
#[derive(Clone)]
pub struct Configuration {
    pub options: Options,
    pub labels: Vec<String>,
}

impl Flags {
    /// A flag that is set, and that only the compiler for AMD's GPUs has.
    pub fn one_for_amd(&self) -> Option<&'static str> {
        let knobs = &self.knobs;
        let flags = [
            ("--num-warps", !self.num_warps.is_empty()),
            ("--num-stages", !self.num_stages.is_empty()),
            ("--launch", !self.launch.is_empty()),
            ("--device-libs", self.device_libs.is_some()),
            ("--waves-per-eu", self.waves_per_eu != [0]),
            ("--mfma-size", self.mfma_size != [0]),
            ("--kpack", self.kpack != [0]),
            ("--schedule-hint", knobs.schedule_hint != Hint::None),
            ("--global-prefetch", knobs.global_prefetch != 1),
            ("--local-prefetch", knobs.local_prefetch),
            ("--buffer-ops", knobs.buffer_ops.is_some()),
            ("--async-copy", knobs.async_copy.is_some()),
            ("--pingpong", knobs.pingpong.is_some()),
            ("--no-fp-fusion", knobs.no_fp_fusion),
            ("--flush-denormals", knobs.flush_denormals),
            ("--disable-pass", !knobs.disable_pass.is_empty()),
        ];
        flags.into_iter().find_map(|(name, is_set)| is_set.then_some(name))
    }

    pub fn configurations(&self, launch: Option<&Case>) -> Result<Vec<Configuration>> {
        let start = |name: &String| {
            let mut options = Options::new(name.parse::<Arch>()?);
            options.device_libs.clone_from(&self.device_libs);
            if let Some(launch) = launch {
                options.num_warps = launch.num_warps.unwrap_or(options.num_warps);
                options.num_stages = launch.num_stages.unwrap_or(options.num_stages);
            }
            self.knobs.apply(&mut options);
            Ok(Configuration { options, labels: Vec::new() })
        };
        let mut all = self.arch.iter().map(start).collect::<Result<Vec<_>>>()?;
        type Field = fn(&mut Options) -> &mut u32;
        let lists: [(&str, &[u32], Field); 5] = [
            ("warps", &self.num_warps, |options| &mut options.num_warps),
            ("stages", &self.num_stages, |options| &mut options.num_stages),
            ("waves", &self.waves_per_eu, |options| &mut options.waves_per_eu),
            ("mfma", &self.mfma_size, |options| &mut options.matrix_instr_nonkdim),
            ("kpack", &self.kpack, |options| &mut options.kpack),
        ];
        for (name, values, field) in lists.into_iter().filter(|(_, values, _)| !values.is_empty()) {
            let with = |earlier: &Configuration, value: u32| {
                let mut next = earlier.clone();
                *field(&mut next.options) = value;
                next.labels.extend((values.len() > 1).then(|| format!("{name}{value}")));
                next
            };
            all = all.iter().flat_map(|earlier| values.iter().map(move |&value| with(earlier, value))).collect();
        }
        Ok(all)
    }
}
