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

const ALL: [Arch; 5] = [Arch::Gfx90a, Arch::Gfx942, Arch::Gfx950, Arch::Gfx1100, Arch::Gfx1201];
const NAMES: [&str; 5] = ["gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201"];
/// The numbers that stand for them in the flags of an ELF header.
const MACHINES: [u32; 5] = [0x3F, 0x4C, 0x4F, 0x41, 0x4E];

impl Arch {
    pub fn parse(name: &str) -> Result<Self> {
        let known = ALL.into_iter().find(|arch| arch.name() == name);
        known.ok_or_else(|| error!("the simulator does not know '{name}', only {}", NAMES.join(", ")))
    }

    pub fn of_machine(machine: u32) -> Result<Self> {
        let known = ALL.into_iter().find(|&arch| MACHINES[arch as usize] == machine);
        known
            .ok_or_else(|| error!("the code object is for the GPU numbered {machine:#x}, not for {}", NAMES.join(", ")))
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

    /// Whether a wave finds the ids of its workgroup in the registers `ttmp`, and not behind those that it has asked for.
    pub fn has_architected_ids(self) -> bool {
        self == Self::Gfx1201
    }

    /// Whether the flags of a buffer resource make it plain bytes with a size: a format, and on RDNA that kind of check.
    pub fn is_raw_buffer(self, flags: u32) -> bool {
        if self.is_rdna() { flags >> 12 & 0x3F != 0 && flags >> 28 & 3 == 3 } else { flags >> 15 & 15 != 0 }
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
