//! Which lane gets its value from which, in the instructions that move values within a wave.

use smalti_ir::{Result, bail, ensure};

use crate::arch::Arch;
use crate::bits::mask;

/// The lanes of a mask, from the first.
#[inline]
pub fn lanes_of(mut lanes: u64) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let lane = lanes.trailing_zeros() as usize;
        lanes &= lanes.wrapping_sub(1);
        (lane < 64).then_some(lane)
    })
}

/// The lane that `lane` reads under the field `dpp_ctrl`, or `None` if it is shifted in from outside. An error if
/// `arch` lacks that control. A *row* is 16 neighbouring lanes, and a *quad* is four.
pub fn dpp_source(arch: Arch, control: usize, lane: usize) -> Result<Option<usize>> {
    let row_start = lane & !15;
    let column = lane & 15;
    let amount = control & 15;
    let is_cdna = !arch.is_rdna();
    Ok(match control {
        ..=0xFF => Some(quad_perm(control, lane)),
        // row_shl, row_shr and row_ror
        0x101..=0x10F => (column + amount < 16).then(|| lane + amount),
        0x111..=0x11F => (column >= amount).then(|| lane - amount),
        0x121..=0x12F => Some(row_start + (column + 16 - amount) % 16),
        // wave_shl, wave_rol, wave_shr and wave_ror
        0x130 if is_cdna => (lane < 63).then_some(lane + 1),
        0x134 if is_cdna => Some((lane + 1) % 64),
        0x138 if is_cdna => lane.checked_sub(1),
        0x13C if is_cdna => Some((lane + 63) % 64),
        // row_mirror and row_half_mirror
        0x140 => Some(lane ^ 15),
        0x141 => Some(lane ^ 7),
        // row_bcast:15 and row_bcast:31
        0x142 if is_cdna => row_start.checked_sub(1),
        0x143 if is_cdna => (lane >= 32).then_some(31),
        // row_newbcast, which RDNA calls row_share, and row_xmask
        0x150..=0x15F => Some(row_start + amount),
        0x160..=0x16F if !is_cdna => Some(lane ^ amount),
        _ => bail!("{} does not have the DPP control {control:#x}", arch.name()),
    })
}

/// `selectors` has two bits for each lane of a quad, which name the lane of that quad that it reads.
fn quad_perm(selectors: usize, lane: usize) -> usize {
    lane & !3 | selectors >> (2 * (lane & 3)) & 3
}

/// Whether DPP writes `lane`. The masks have a bit for each row, and one for each *bank*: each quad within a row.
pub fn dpp_enables(row_mask: u64, bank_mask: u64, lane: usize) -> bool {
    row_mask >> (lane / 16) & 1 == 1 && bank_mask >> (lane / 4 % 4) & 1 == 1
}

/// The lane that `lane` reads in `v_permlane16`, or if it `crosses_rows` in `v_permlanex16`.
///
/// `selectors` have four bits for each lane of a row, eight lanes to a word, which name the column that it reads.
pub fn permlane16_source(selectors: [u64; 2], crosses_rows: bool, lane: usize) -> usize {
    let column = selectors[lane / 8 % 2] >> (4 * (lane % 8)) & 15;
    let own_row = lane & !15;
    let row = if crosses_rows { own_row ^ 16 } else { own_row };
    row | column as usize
}

/// The lane that each lane reads under a pattern of `ds_swizzle`.
pub fn swizzle_sources(pattern: usize) -> Result<[usize; 64]> {
    ensure!(pattern < 0xC000, "the simulator does not have the rotating and FFT patterns of ds_swizzle");
    if pattern & 0x8000 != 0 {
        return Ok(std::array::from_fn(|lane| quad_perm(pattern, lane)));
    }
    // Three masks of five bits change the number of the lane within its half of the wave.
    let [and_mask, or_mask, xor_mask] = [0, 5, 10].map(|start| pattern >> start & 31);
    Ok(std::array::from_fn(|lane| lane & 32 | (lane & and_mask | or_mask) ^ xor_mask))
}

/// What `lane` gets from a transposing read of LDS, where `read` gives the 64 bits that a lane has read.
///
/// What 16 neighbouring lanes have read is taken as a row-major matrix with 16 columns, of elements of `bits`. The
/// lane gets the column with its own number.
pub fn column_of_transpose(lane: usize, bits: usize, read: impl Fn(usize) -> u64) -> u64 {
    let elements_per_lane = 64 / bits;
    let mut column = 0;
    for row in 0..elements_per_lane {
        let index = row * 16 + lane % 16;
        let holder = (lane & !15) + index / elements_per_lane;
        let element = read(holder) >> (index % elements_per_lane * bits) & mask(bits as u32);
        column |= element << (row * bits);
    }
    column
}
