//! How much a lane loads or stores, and where that lies in its registers.

use crate::bits::read_le;
use crate::bits::sign_extend;
use crate::isa::registers::Half;
use crate::isa::wave::Vgpr;

/// No lane moves more at once.
pub const MAX_BYTES: usize = 16;

#[derive(Clone, Copy)]
pub struct Width {
    pub bytes: usize,
    pub is_signed: bool,
    /// For `d16`, the half of a register that it uses.
    pub half: Option<Half>,
}

impl Width {
    /// Reads the end of a name, such as `dwordx4`, `u8` or `d16_hi_b16`.
    pub fn named(name: &str) -> Option<Self> {
        let mut words = name.split('_').filter(|word| !matches!(*word, "d16" | "hi"));
        let size = words.next()?;
        if words.next().is_some() {
            return None;
        }
        let bytes = match size {
            "byte" | "ubyte" | "sbyte" | "b8" | "u8" | "i8" => 1,
            "short" | "ushort" | "sshort" | "b16" | "u16" | "i16" => 2,
            "dword" | "b32" => 4,
            _ => match size.strip_prefix("dwordx") {
                Some(words) => 4 * usize::from(words.parse::<u8>().ok()?),
                None => usize::from(size.strip_prefix('b')?.parse::<u16>().ok()?) / 8,
            },
        };
        let is_signed = matches!(size, "sbyte" | "sshort" | "i8" | "i16");
        let half = if name.contains("_hi") { Half::High } else { Half::Low };
        Some(Self { bytes, is_signed, half: name.contains("d16").then_some(half) })
    }

    pub fn registers(self) -> usize {
        self.bytes.div_ceil(4)
    }

    /// The word that fewer than four bytes stand for.
    #[inline]
    pub fn extend(self, bytes: &[u8]) -> u32 {
        let value = read_le(&bytes[..self.bytes]);
        if self.is_signed { sign_extend(value, 8 * self.bytes as u32) as u32 } else { value as u32 }
    }

    /// Puts `bytes` into a lane of `registers`. A half replaces the whole register, unless it `keeps` the other half.
    #[inline]
    pub fn fill(self, registers: &mut [Vgpr], lane: usize, bytes: &[u8; MAX_BYTES], keeps: bool) {
        if self.bytes >= 4 {
            for (register, word) in registers.iter_mut().zip(&bytes.as_chunks().0[..self.bytes / 4]) {
                register[lane] = u32::from_le_bytes(*word);
            }
            return;
        }
        let value = self.extend(bytes);
        let old = if keeps { registers[0][lane] } else { 0 };
        registers[0][lane] = match self.half {
            None => value,
            Some(Half::Low) => old & 0xFFFF_0000 | value & 0xFFFF,
            Some(Half::High) => old & 0xFFFF | value << 16,
        };
    }

    /// The bytes that a lane of `registers` has for a store.
    #[inline]
    pub fn gather(self, registers: &[Vgpr], lane: usize) -> [u8; MAX_BYTES] {
        let shift = self.half.map_or(0, Half::shift);
        let mut bytes = [0; MAX_BYTES];
        for (word, register) in bytes.as_chunks_mut().0.iter_mut().zip(&registers[..self.registers()]) {
            *word = (register[lane] >> shift).to_le_bytes();
        }
        bytes
    }
}
