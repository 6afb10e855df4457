//! The GPU that code is made for.

use smalti_ir::{Result, ensure, error};

use crate::TargetId;
use crate::protocol::{Machine, TARGET_TRIPLE};

/// LLVM's number for the calling convention of a kernel.
pub const CALLING_CONV_AMDGPU_KERNEL: u32 = 91;

/// An architecture such as `gfx942`, with features such as `+xnack`.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Target {
    arch: String,
    features: String,
    /// Major, minor and stepping.
    version: [u32; 3],
}

fn version_of(arch: &str) -> Option<[u32; 3]> {
    let digits = arch.strip_prefix("gfx").filter(|digits| matches!(digits.len(), 3 | 4))?;
    let (major, rest) = digits.split_at_checked(digits.len() - 2)?;
    let mut rest = rest.chars().map(|digit| digit.to_digit(16));
    // `parse` would accept a sign.
    if major.starts_with('+') {
        return None;
    }
    Some([major.parse().ok()?, rest.next()??, rest.next()??])
}

impl Target {
    /// The architecture of a [`TargetId`], with its default features. Whether LLVM knows it shows when it is first
    /// used.
    pub fn new(name: &str) -> Result<Self> {
        let arch = TargetId::parse(name)?.arch;
        let version = version_of(&arch).ok_or_else(|| error!("'{name}' is no AMD architecture, such as gfx942"))?;
        Ok(Self { arch, features: String::new(), version })
    }

    /// With features that commas separate, each after `+` or `-`.
    pub fn with_features(self, features: &str) -> Result<Self> {
        let is_feature =
            |feature: &str| feature.len() > 1 && feature.starts_with(['+', '-']) && !feature.contains('\0');
        ensure!(
            features.is_empty() || features.split(',').all(is_feature),
            "'{features}' is no list of features, such as +xnack,-sramecc"
        );
        Ok(Self { features: features.to_owned(), ..self })
    }

    /// The architecture's name.
    pub fn arch(&self) -> &str {
        &self.arch
    }

    /// The features.
    pub fn features(&self) -> &str {
        &self.features
    }

    /// The number by which the device libraries know the architecture: 9010 for gfx90a.
    pub fn isa_version(&self) -> u32 {
        let [major, minor, stepping] = self.version;
        major * 1000 + minor * 100 + stepping
    }

    /// The threads of a wave.
    pub fn wave_size(&self) -> u32 {
        if self.version[0] < 10 || self.features.split(',').any(|feature| feature == "+wavefrontsize64") {
            64
        } else {
            32
        }
    }

    pub(crate) fn machine(&self) -> Machine {
        Machine { triple: TARGET_TRIPLE.to_owned(), arch: self.arch.clone(), features: self.features.clone() }
    }

    /// Whether an operand can be half of a register, such as `v0.h`.
    pub(crate) fn has_half_registers(&self) -> bool {
        self.version[0] >= 11
    }

    /// How many waves with these registers one SIMD can hold.
    pub(crate) fn occupancy(&self, vgprs: u32, sgprs: u32, wave_size: u32) -> u32 {
        // The vector registers of a SIMD, the multiple in which a wave gets them, and the most waves.
        let (file, granule, most) = match self.version {
            [9, 0, 10] | [9, 4..=15, _] => (512, 8, 8),
            [..=9, ..] => (256, 4, 10),
            [10, ..=2, _] => (1024, 8, 20),
            [11, 0, 0 | 1] | [11, 5, 1] | [12, 0, _] => (1536, 24, 16),
            _ => (1024, 16, 16),
        };
        let is_rdna = self.version[0] >= 10;
        // A wave of 64 takes the registers of two.
        let halves = if is_rdna && wave_size == 64 { 2 } else { 1 };
        let by_vgprs = (file / halves) / vgprs.clamp(1, file).next_multiple_of(granule / halves);
        let by_sgprs = if is_rdna { most } else { (800 / sgprs.max(1)).max(7) };
        by_vgprs.min(by_sgprs).clamp(1, most)
    }
}
