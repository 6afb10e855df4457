//! The architectures, and what differs between them.

use smalti_ir::{Result, error};

use crate::float::Format;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Arch {
    Gfx908,
    Gfx90a,
    Gfx942,
    Gfx950,
    Gfx1100,
    Gfx1101,
    Gfx1102,
    Gfx1150,
    Gfx1151,
    Gfx1200,
    Gfx1201,
}

/// Each architecture in order, with its name, and the number that stands for it in the flags of an ELF header.
const ALL: [(Arch, &str, u32); 11] = [
    (Arch::Gfx908, "gfx908", 0x30),
    (Arch::Gfx90a, "gfx90a", 0x3F),
    (Arch::Gfx942, "gfx942", 0x4C),
    (Arch::Gfx950, "gfx950", 0x4F),
    (Arch::Gfx1100, "gfx1100", 0x41),
    (Arch::Gfx1101, "gfx1101", 0x46),
    (Arch::Gfx1102, "gfx1102", 0x47),
    (Arch::Gfx1150, "gfx1150", 0x43),
    (Arch::Gfx1151, "gfx1151", 0x4A),
    (Arch::Gfx1200, "gfx1200", 0x48),
    (Arch::Gfx1201, "gfx1201", 0x4E),
];

fn all_names() -> String {
    ALL.map(|(_, name, _)| name).join(", ")
}

impl Arch {
    pub fn parse(name: &str) -> Result<Self> {
        let known = ALL.into_iter().find_map(|(arch, known, _)| (known == name).then_some(arch));
        known.ok_or_else(|| error!("the simulator does not know '{name}', only {}", all_names()))
    }

    pub fn of_machine(machine: u32) -> Result<Self> {
        let known = ALL.into_iter().find_map(|(arch, _, known)| (known == machine).then_some(arch));
        known.ok_or_else(|| error!("the code object is for the GPU numbered {machine:#x}, not for {}", all_names()))
    }

    pub fn name(self) -> &'static str {
        ALL[self as usize].1
    }

    /// RDNA 3 and 3.5.
    pub fn is_gfx11(self) -> bool {
        matches!(self, Self::Gfx1100 | Self::Gfx1101 | Self::Gfx1102 | Self::Gfx1150 | Self::Gfx1151)
    }

    /// RDNA 4.
    pub fn is_gfx12(self) -> bool {
        matches!(self, Self::Gfx1200 | Self::Gfx1201)
    }

    pub fn is_rdna(self) -> bool {
        self.is_gfx11() || self.is_gfx12()
    }

    /// CDNA 1 and 2, whose matrix cores are half as fast as the later ones.
    pub fn is_cdna1_or_2(self) -> bool {
        matches!(self, Self::Gfx908 | Self::Gfx90a)
    }

    pub fn wave_size(self) -> usize {
        if self.is_rdna() { 32 } else { 64 }
    }

    /// Whether a wave finds the ids of its workgroup in the registers `ttmp`, and not behind its user SGPRs.
    pub fn has_architected_ids(self) -> bool {
        self.is_gfx12()
    }

    /// Whether `flags`, the last word of a buffer resource, describe plain bytes that are checked against a size.
    pub fn is_raw_buffer(self, flags: u32) -> bool {
        // A format of zero marks a resource as unbound.
        if self.is_rdna() {
            const CHECKS_OFFSET_ONLY: u32 = 3;
            let format = flags >> 12 & 0x3F;
            let oob_select = flags >> 28 & 3;
            format != 0 && oob_select == CHECKS_OFFSET_ONLY
        } else {
            let data_format = flags >> 15 & 15;
            data_format != 0
        }
    }

    /// The most LDS that a workgroup can have.
    pub fn lds_bytes(self) -> u32 {
        if self == Self::Gfx950 { 160 << 10 } else { 64 << 10 }
    }

    /// The format that instructions mean by this part of their name.
    pub fn float_named(self, name: &str) -> Option<Format> {
        // gfx942 has AMD's own 8-bit floats. Later chips have those of the Open Compute Project under the same names.
        let has_ocp = self == Self::Gfx950 || self.is_gfx12();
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
