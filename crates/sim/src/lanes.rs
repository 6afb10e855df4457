//! Which lane gets its value from which, in the instructions that move values within a wave.

use smalti_ir::{Result, bail, ensure};

use crate::arch::Arch;
use crate::float::mask;

/// The lanes of a mask, from the first.
#[inline]
pub fn lanes_of(mut lanes: u64) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let lane = lanes.trailing_zeros() as usize;
        lanes &= lanes.wrapping_sub(1);
        (lane < 64).then_some(lane)
    })
}

/// The lane that a control word of DPP makes `lane` read, if there is one. An error if `arch` lacks the control.
pub fn dpp_source(arch: Arch, control: usize, lane: usize) -> Result<Option<usize>> {
    let (row, column, amount) = (lane & !15, lane & 15, control & 15);
    let in_row = |column: Option<usize>| column.filter(|&column| column < 16).map(|column| row + column);
    Ok(match (control, arch.is_rdna()) {
        (..=0xFF, _) => Some(lane & !3 | control >> (2 * (lane & 3)) & 3),
        (0x101..=0x10F, _) => in_row(Some(column + amount)),
        (0x111..=0x11F, _) => in_row(column.checked_sub(amount)),
        (0x121..=0x12F, _) => in_row(Some((column + 16 - amount) % 16)),
        (0x130, false) => Some(lane + 1).filter(|&source| source < 64),
        (0x134, false) => Some((lane + 1) % 64),
        (0x138, false) => lane.checked_sub(1),
        (0x13C, false) => Some((lane + 63) % 64),
        (0x140, _) => Some(lane ^ 15),
        (0x141, _) => Some(lane ^ 7),
        (0x142, false) => row.checked_sub(1),
        (0x143, false) => Some(31).filter(|_| lane >= 32),
        (0x150..=0x15F, _) => Some(row + amount),
        (0x160..=0x16F, true) => Some(lane ^ amount),
        _ => bail!("{} does not have the DPP control {control:#x}", arch.name()),
    })
}

/// The lane that each lane reads under a pattern of `ds_swizzle`.
pub fn swizzle_sources(pattern: usize) -> Result<[usize; 64]> {
    ensure!(pattern < 0xC000, "the simulator does not have the rotating and FFT patterns of ds_swizzle");
    Ok(std::array::from_fn(|lane| {
        let in_quad = lane & !3 | pattern >> (2 * (lane & 3)) & 3;
        let by_masks = lane & 32 | ((lane & pattern | pattern >> 5) ^ pattern >> 10) & 31;
        if pattern & 0x8000 != 0 { in_quad } else { by_masks }
    }))
}

/// Each run of 16 lanes has `read` rows of 16 elements of `bits` bits, 64 bits to a lane. Each lane gets a column.
pub fn column_of_transpose(lane: usize, bits: usize, read: impl Fn(usize) -> u64) -> u64 {
    let count = 64 / bits;
    let element = |row: usize| read((lane & !15) + (row * 16 + lane % 16) / count) >> (lane % count * bits);
    (0..count).fold(0, |column, row| column | (element(row) & mask(bits as u32)) << (row * bits))
}
