//! What an instruction asks of the compute unit.

use crate::arch::Arch;
use crate::isa::Counter;

#[derive(Clone, PartialEq, Eq)]
pub enum Work {
    /// Scalar arithmetic and branches.
    Scalar,
    /// So many issue slots in which the wave does nothing. A hint to the hardware takes none.
    Idle(u8),
    /// `beside_matrix` says whether it can run while the SIMD's matrix core is busy.
    Vector {
        cycles: u8,
        beside_matrix: bool,
    },
    /// For the first `exclusive` of its cycles, the SIMD runs no vector instruction.
    Matrix {
        cycles: u8,
        exclusive: u8,
    },
    /// An instruction for LDS or global memory. Its trace has the rest.
    Memory,
    ScalarLoad,
    /// Waits until each counter is at most its number.
    Wait(Vec<(Counter, u64)>),
    Barrier(Barrier),
    SetPriority(u8),
}

/// gfx12 splits a barrier in two: a wave signals that it is there, and later waits for the others.
/// `s_barrier` does both.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Barrier {
    pub signals: bool,
    pub waits: bool,
}

impl Work {
    /// For the vector instruction `v_NAME`.
    pub fn of_vector(arch: Arch, name: &str) -> Self {
        let stem = name.split('_').next().unwrap_or(name);
        let is_transcendental = matches!(stem, "exp" | "log" | "rcp" | "rsq" | "sqrt" | "sin" | "cos");
        let is_double = name.contains("f64");
        let is_wide_product =
            ["mul_lo_u32", "mul_hi_", "mad_u64", "mad_i64", "mad_co_"].iter().any(|it| name.starts_with(it));
        let slowdown = match arch {
            _ if is_double && arch.is_rdna() => 32,
            Arch::Gfx950 if is_transcendental && !is_double => 2,
            _ if is_transcendental => 4,
            Arch::Gfx908 if is_double => 2,
            _ if is_wide_product && (arch.is_rdna() || arch == Arch::Gfx908) => 4,
            _ => 1,
        };
        // These use the multipliers of the matrix core.
        let needs_matrix_core = is_double || stem.starts_with("dot") || (stem == "pk" && name.ends_with("32"));
        // A SIMD of CDNA has 16 lanes for a wave of 64, and one of RDNA has all 32.
        let full_rate = if arch.is_rdna() { 1 } else { 4 };
        Self::Vector { cycles: slowdown * full_rate, beside_matrix: !needs_matrix_core }
    }

    /// For an MFMA of `passes`. Those on f32 and f64 do not run `on_matrix_core` alone.
    pub fn of_mfma(passes: u8, on_matrix_core: bool) -> Self {
        let cycles = 4 * passes;
        Self::Matrix { cycles, exclusive: if on_matrix_core { cycles.min(8) } else { cycles } }
    }

    /// For a WMMA on factors of `bits`, which takes the whole SIMD.
    pub fn of_wmma(arch: Arch, bits: u32) -> Self {
        let cycles = match (arch.is_gfx12(), bits) {
            (false, 8..) => 32,
            (false, _) | (true, 16..) => 16,
            (true, _) => 8,
        };
        Self::Matrix { cycles, exclusive: cycles }
    }
}
