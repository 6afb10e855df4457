//! The figures of each GPU, as far as the cycle model needs them.
//!
//! Sizes, clocks and bandwidths are those of AMD's data sheets for one product of each architecture. The latencies of
//! CDNA are rounded from the traces of gfx950 that AMD has published. Those of RDNA have been compared with no
//! measurement.

use crate::arch::Arch;

/// A compute unit of CDNA and a workgroup processor of RDNA both have four SIMDs.
pub const SIMDS: usize = 4;

/// The bytes that the caches and memory move at once.
pub const CACHE_LINE: u64 = 128;
/// A store moves only the halves of a line that it touches.
pub const SECTOR: u64 = 64;

pub struct Hardware {
    pub product: &'static str,
    pub compute_units: u64,
    pub gigahertz: f64,
    pub terabytes_per_second: f64,
    /// The LDS of a compute unit, and the multiple in which a workgroup gets it.
    pub lds_bytes: u32,
    pub lds_granule: u32,
    /// The vector registers of a SIMD, for each lane, and the multiple in which a wave gets them.
    pub registers: u32,
    pub register_granule: u32,
    pub waves_per_simd: u32,
    pub first_level_cache_bytes: u64,
    pub cycles: Cycles,
}

/// How long things take.
pub struct Cycles {
    /// From one instruction of a wave to the next.
    pub issue: u64,
    /// From a vector instruction to one that uses its result.
    pub vector_latency: u64,
    pub taken_branch: u64,
    /// From the last wave's arrival at a barrier until all go on.
    pub barrier: u64,
    /// From the end of a workgroup to the start of the next in its place.
    pub dispatch: u64,
    /// From the start of one wave to that of the next.
    /// A shader engine starts one at a time, for all of its compute units.
    pub wave_launch: u64,
    /// From the end of an instruction's turn at the banks to its result.
    pub lds_latency: u64,
    pub scalar_cache_hit: u64,
    pub cache_hit: u64,
    pub cache_miss: u64,
}

const CDNA: Cycles = Cycles {
    issue: 4,
    vector_latency: 4,
    taken_branch: 16,
    barrier: 16,
    dispatch: 100,
    wave_launch: 36,
    lds_latency: 56,
    scalar_cache_hit: 48,
    cache_hit: 120,
    cache_miss: 700,
};

const RDNA: Cycles =
    Cycles { issue: 1, vector_latency: 5, taken_branch: 8, wave_launch: 8, lds_latency: 40, cache_hit: 80, ..CDNA };

impl Hardware {
    pub fn of(arch: Arch) -> Self {
        let (product, compute_units, gigahertz, terabytes_per_second) = match arch {
            Arch::Gfx908 => ("MI100", 120, 1.502, 1.229),
            Arch::Gfx90a => ("MI210", 104, 1.7, 1.638),
            Arch::Gfx942 => ("MI300X", 304, 2.1, 5.3),
            Arch::Gfx950 => ("MI355X", 256, 2.4, 8.0),
            Arch::Gfx1100 => ("RX 7900 XTX", 48, 2.5, 0.96),
            Arch::Gfx1101 => ("RX 7800 XT", 30, 2.43, 0.624),
            Arch::Gfx1102 => ("RX 7600", 16, 2.655, 0.288),
            Arch::Gfx1150 => ("Radeon 890M", 8, 2.9, 0.12),
            Arch::Gfx1151 => ("Radeon 8060S", 20, 2.9, 0.256),
            Arch::Gfx1200 => ("RX 9060 XT", 16, 3.13, 0.32),
            Arch::Gfx1201 => ("RX 9070 XT", 32, 2.97, 0.64),
        };
        let (registers, register_granule, waves_per_simd) = match arch {
            Arch::Gfx908 => (256, 4, 10),
            Arch::Gfx90a | Arch::Gfx942 | Arch::Gfx950 => (512, 8, 8),
            Arch::Gfx1102 | Arch::Gfx1150 => (1024, 16, 16),
            Arch::Gfx1100 | Arch::Gfx1101 | Arch::Gfx1151 | Arch::Gfx1200 | Arch::Gfx1201 => (1536, 24, 16),
        };
        let first_level_cache_bytes = match arch {
            Arch::Gfx908 | Arch::Gfx90a => 16 << 10,
            Arch::Gfx942 | Arch::Gfx950 => 32 << 10,
            _ => 64 << 10,
        };
        Self {
            product,
            compute_units,
            gigahertz,
            terabytes_per_second,
            lds_bytes: if arch.is_rdna() { 2 * arch.lds_bytes() } else { arch.lds_bytes() },
            lds_granule: if arch == Arch::Gfx950 { 1280 } else { 512 },
            registers,
            register_granule,
            waves_per_simd,
            first_level_cache_bytes,
            cycles: if arch.is_rdna() { RDNA } else { CDNA },
        }
    }

    /// The bytes that memory gives each of `busy` compute units in a cycle.
    pub fn memory_bytes_per_cycle(&self, busy: u64) -> f64 {
        1000.0 * self.terabytes_per_second / self.gigahertz / busy as f64
    }

    /// How many workgroups a compute unit holds at once.
    pub fn resident_workgroups(&self, waves: u32, registers: u32, lds_bytes: u32) -> u32 {
        let waves_per_simd = self.registers / registers.max(1).next_multiple_of(self.register_granule);
        let by_registers = waves_per_simd.min(self.waves_per_simd) * SIMDS as u32 / waves;
        let by_lds = self.lds_bytes.checked_div(lds_bytes.next_multiple_of(self.lds_granule)).unwrap_or(u32::MAX);
        by_registers.min(by_lds).max(1)
    }
}
