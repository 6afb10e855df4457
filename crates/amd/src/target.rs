//! The GPUs that kernels are compiled for.

use std::fmt;
use std::str::FromStr;

use smalti_ir::{Error, Ir, Op, Result, ensure, error};
use smalti_llvm::TargetId;
use smalti_triton::ttg;

/// An AMD GPU architecture.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub enum Arch {
    /// CDNA 2: MI210 and MI250.
    Gfx90a,
    /// CDNA 3: MI300.
    Gfx942,
    /// CDNA 4: MI350 and MI355.
    Gfx950,
    /// RDNA 3: RX 7900.
    Gfx1100,
    /// RDNA 4: RX 9070.
    Gfx1201,
}

impl Arch {
    /// All that are supported.
    pub const ALL: &[Self] = &[Self::Gfx90a, Self::Gfx942, Self::Gfx950, Self::Gfx1100, Self::Gfx1201];

    /// The name, such as `gfx942`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Gfx90a => "gfx90a",
            Self::Gfx942 => "gfx942",
            Self::Gfx950 => "gfx950",
            Self::Gfx1100 => "gfx1100",
            Self::Gfx1201 => "gfx1201",
        }
    }

    /// The threads of a warp.
    pub fn warp_size(self) -> u32 {
        if self.is_cdna() { 64 } else { 32 }
    }

    /// The most shared memory that a workgroup can have, in bytes.
    pub fn lds_limit(self) -> u32 {
        if self == Self::Gfx950 { 160 << 10 } else { 64 << 10 }
    }

    /// A workgroup gets its shared memory in multiples of so many bytes.
    pub(crate) fn lds_granule(self) -> u32 {
        if self == Self::Gfx950 { 1280 } else { 512 }
    }

    pub(crate) fn is_cdna(self) -> bool {
        matches!(self, Self::Gfx90a | Self::Gfx942 | Self::Gfx950)
    }

    /// The architecture that a module of TritonGPU IR names.
    pub(crate) fn of_module(ir: &Ir, module: Op) -> Result<Option<Self>> {
        let Some(target) = module.attr(ir, ttg::TARGET).and_then(|target| target.as_str(ir)) else { return Ok(None) };
        let name = target.strip_prefix("hip:");
        name.ok_or_else(|| {
            error!("this IR is for the target '{target}', not for an AMD GPU: compile its Triton IR (.ttir)")
        })?
        .parse()
        .map(Some)
    }
}

impl FromStr for Arch {
    type Err = Error;

    /// Takes any name of a [`TargetId`]. Its modes do not matter, because kernels are compiled to run in all.
    fn from_str(name: &str) -> Result<Self> {
        let id = TargetId::parse(name)?;
        Self::ALL.iter().copied().find(|arch| arch.name() == id.arch).ok_or_else(|| {
            let names: Vec<_> = Self::ALL.iter().map(|arch| arch.name()).collect();
            error!("the architecture '{name}' is not supported; those that are: {}", names.join(", "))
        })
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// The threads that run one program.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct Workgroup {
    pub warps: i64,
    pub lanes: i64,
}

impl Workgroup {
    pub const MOST_THREADS: i64 = 1024;

    pub fn new(warps: i64, lanes: i64) -> Result<Self> {
        ensure!(matches!(lanes, 32 | 64), "a warp has 32 or 64 threads, not {lanes}");
        let most = Self::MOST_THREADS / lanes;
        let fits = (1..=most).contains(&warps) && warps.count_ones() == 1;
        ensure!(fits, "the number of warps must be a power of two from 1 to {most}, not {warps}");
        Ok(Self { warps, lanes })
    }

    /// That of the module at or around `op`.
    pub fn around(ir: &Ir, op: Op) -> Result<Self> {
        let number = |name| std::iter::once(op).chain(op.ancestors(ir)).find_map(|op| op.attr(ir, name)?.as_int(ir));
        ensure!(number(ttg::NUM_CTAS).unwrap_or(1) == 1, "clusters of several workgroups are not supported");
        let warps = number(ttg::NUM_WARPS);
        let warps =
            warps.ok_or_else(|| error!("this needs TritonGPU IR, but the module has no '{}'", ttg::NUM_WARPS))?;
        Self::new(warps, number(ttg::THREADS_PER_WARP).unwrap_or(32))
    }

    pub fn threads(self) -> i64 {
        self.warps * self.lanes
    }
}
