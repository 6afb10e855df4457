//! The architectures, and what differs between them.

use smalti_ir::{Result, error};

use crate::float::Format;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Arch {
    Gfx90a,
    Gfx942,
    Gfx950,
    Gfx1100,
    Gfx1201,
}

const NAMES: [&str; 5] = ["gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201"];

impl Arch {
    pub fn parse(name: &str) -> Result<Self> {
        let all = [Self::Gfx90a, Self::Gfx942, Self::Gfx950, Self::Gfx1100, Self::Gfx1201];
        let known = all.into_iter().find(|arch| arch.name() == name);
        known.ok_or_else(|| error!("the simulator does not know '{name}', only {}", NAMES.join(", ")))
    }

    pub fn name(self) -> &'static str {
        NAMES[self as usize]
    }

    pub fn is_rdna(self) -> bool {
        matches!(self, Self::Gfx1100 | Self::Gfx1201)
    }

    pub fn wave_size(self) -> usize {
        if self.is_rdna() { 32 } else { 64 }
    }

    /// The most LDS that a workgroup can have.
    pub fn lds_bytes(self) -> u32 {
        if self == Self::Gfx950 { 160 << 10 } else { 64 << 10 }
    }

    /// The format that instructions mean by this part of their name.
    pub fn float_named(self, name: &str) -> Option<Format> {
        let has_ocp = matches!(self, Self::Gfx950 | Self::Gfx1201);
        Some(match name {
            "f64" => Format::F64,
            "f32" => Format::F32,
            "f16" => Format::F16,
            "bf16" => Format::BF16,
            "fp8" if self == Self::Gfx942 => Format::E4M3_FNUZ,
            "bf8" if self == Self::Gfx942 => Format::E5M2_FNUZ,
            "fp8" if has_ocp => Format::E4M3,
            "bf8" if has_ocp => Format::E5M2,
            "fp4" if self == Self::Gfx950 => Format::E2M1,
            _ => return None,
        })
    }
}
