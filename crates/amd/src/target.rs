//! The GPUs that kernels are compiled for.

use std::fmt;
use std::str::FromStr;

use smalti_ir::{Error, Ir, Op, Result, bail, ensure, error};
use smalti_llvm::TargetId;
use smalti_triton::layout::Banks;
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
    /// CDNA 1: MI100.
    Gfx908,
    /// RDNA 3: RX 7700 and 7800.
    Gfx1101,
    /// RDNA 3: RX 7600.
    Gfx1102,
    /// RDNA 3.5: Radeon 880M and 890M.
    Gfx1150,
    /// RDNA 3.5: Radeon 8060S.
    Gfx1151,
    /// RDNA 4: RX 9060.
    Gfx1200,
}

/// The architectures of one generation have the same instructions, as far as the compiler must know them.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Generation {
    Cdna1,
    Cdna2,
    Cdna3,
    Cdna4,
    Rdna3,
    Rdna4,
}

impl Arch {
    /// All that are supported.
    pub const ALL: &[Self] = &[
        Self::Gfx908,
        Self::Gfx90a,
        Self::Gfx942,
        Self::Gfx950,
        Self::Gfx1100,
        Self::Gfx1101,
        Self::Gfx1102,
        Self::Gfx1150,
        Self::Gfx1151,
        Self::Gfx1200,
        Self::Gfx1201,
    ];

    /// The name, such as `gfx942`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Gfx908 => "gfx908",
            Self::Gfx90a => "gfx90a",
            Self::Gfx942 => "gfx942",
            Self::Gfx950 => "gfx950",
            Self::Gfx1100 => "gfx1100",
            Self::Gfx1101 => "gfx1101",
            Self::Gfx1102 => "gfx1102",
            Self::Gfx1150 => "gfx1150",
            Self::Gfx1151 => "gfx1151",
            Self::Gfx1200 => "gfx1200",
            Self::Gfx1201 => "gfx1201",
        }
    }

    pub(crate) fn generation(self) -> Generation {
        match self {
            Self::Gfx908 => Generation::Cdna1,
            Self::Gfx90a => Generation::Cdna2,
            Self::Gfx942 => Generation::Cdna3,
            Self::Gfx950 => Generation::Cdna4,
            Self::Gfx1100 | Self::Gfx1101 | Self::Gfx1102 | Self::Gfx1150 | Self::Gfx1151 => Generation::Rdna3,
            Self::Gfx1200 | Self::Gfx1201 => Generation::Rdna4,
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

    pub(crate) fn is_cdna(self) -> bool {
        !matches!(self.generation(), Generation::Rdna3 | Generation::Rdna4)
    }

    pub(crate) fn banks(self) -> Banks {
        if self == Self::Gfx950 { Banks::Gfx950 } else { Banks::Amd }
    }

    /// The bytes that a lane can copy from global straight to shared memory with one instruction, the most first.
    pub(crate) fn copy_bytes(self) -> &'static [u32] {
        match self {
            Self::Gfx950 => &[16, 4],
            Self::Gfx942 => &[4],
            _ => &[],
        }
    }

    /// That of the module at or around `op`, or gfx942 if it names none.
    pub(crate) fn around(ir: &Ir, op: Op) -> Result<Self> {
        let module = op.ancestors(ir).last().unwrap_or(op);
        Ok(Self::of_module(ir, module)?.unwrap_or(Self::Gfx942))
    }

    /// The architecture that a module of TritonGPU IR names.
    pub(crate) fn of_module(ir: &Ir, module: Op) -> Result<Option<Self>> {
        let Some(target) = module.attr(ir, ttg::TARGET).and_then(|target| target.as_str(ir)) else { return Ok(None) };
        let Some(name) = target.strip_prefix("hip:") else {
            bail!("this IR is for the target '{target}', not for an AMD GPU: compile its Triton IR (.ttir)");
        };
        name.parse().map(Some)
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

    pub fn check_suits(self, arch: Arch) -> Result<()> {
        ensure!(self.lanes == arch.warp_size().into(), "a warp of {arch} does not have {} threads", self.lanes);
        Ok(())
    }

    pub fn threads(self) -> i64 {
        self.warps * self.lanes
    }
}
