//! How many waves and workgroups run at once, by their registers and their shared memory.

use crate::Arch;

/// A compute unit of CDNA and a workgroup processor of RDNA both have four SIMDs.
pub const SIMDS: u32 = 4;

/// The vector registers of a SIMD.
struct RegisterFile {
    size: u32,
    /// A wave gets a multiple of this.
    granule: u32,
    most_waves: u32,
}

impl Arch {
    fn register_file(self) -> RegisterFile {
        let (size, granule, most_waves) = match self {
            Self::Gfx908 => (256, 4, 10),
            Self::Gfx90a | Self::Gfx942 | Self::Gfx950 => (512, 8, 8),
            Self::Gfx1102 | Self::Gfx1150 => (1024, 16, 16),
            Self::Gfx1100 | Self::Gfx1101 | Self::Gfx1151 | Self::Gfx1200 | Self::Gfx1201 => (1536, 24, 16),
        };
        RegisterFile { size, granule, most_waves }
    }

    /// How many waves a SIMD holds if each has so many vector `registers`.
    pub(crate) fn waves_by_registers(self, registers: u32) -> u32 {
        let file = self.register_file();
        (file.size / registers.max(1).next_multiple_of(file.granule)).clamp(1, file.most_waves)
    }

    /// The most vector registers with which a SIMD holds so many `waves`, if it can at all.
    pub(crate) fn registers_for_waves(self, waves: u32) -> Option<u32> {
        let file = self.register_file();
        (waves <= file.most_waves).then(|| file.size / waves / file.granule * file.granule)
    }

    /// How many workgroups of so many `warps` fit if each SIMD holds so many `waves`.
    pub(crate) fn workgroups_by_waves(self, waves: u32, warps: u32) -> u32 {
        waves * SIMDS / warps
    }

    /// A workgroup gets its shared memory in multiples of so many bytes.
    fn lds_granule(self) -> u32 {
        if self == Self::Gfx950 { 1280 } else { 512 }
    }

    /// On RDNA, a workgroup can have only half of its processor's shared memory.
    fn lds_of_compute_unit(self) -> u32 {
        if self.is_cdna() { self.lds_limit() } else { 2 * self.lds_limit() }
    }

    /// How many workgroups fit if each has so many `bytes` of shared memory.
    pub(crate) fn workgroups_by_lds(self, bytes: u32) -> u32 {
        let granted = bytes.checked_next_multiple_of(self.lds_granule()).unwrap_or(u32::MAX);
        self.lds_of_compute_unit().checked_div(granted).unwrap_or(u32::MAX)
    }

    /// The most shared memory with which so many `workgroups` fit.
    pub(crate) fn lds_for_workgroups(self, workgroups: u32) -> u32 {
        self.lds_of_compute_unit() / workgroups / self.lds_granule() * self.lds_granule()
    }
}
