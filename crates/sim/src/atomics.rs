//! What atomics make of the numbers in memory.

use smalti_ir::{Result, bail};

use crate::arithmetic::{maximum, minimum};
use crate::float::{Format, signed};

/// Gives the new value for the old one and the operand.
pub type Combiner = Box<dyn Fn(u64, u64) -> u64 + Send + Sync>;

/// The little-endian number in up to eight bytes.
#[inline]
pub fn number(bytes: &[u8]) -> u64 {
    match *bytes {
        [a, b] => u16::from_le_bytes([a, b]).into(),
        [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
        _ => bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)),
    }
}

/// What an atomic update of this name makes of the old value and the operand, which are integers of `bits`, or floats.
pub fn combiner(name: &str, bits: u32, float: Option<Format>) -> Result<Combiner> {
    if let (Some(format), false) = (float, matches!(name, "xchg" | "swap")) {
        let compute: fn(f64, f64) -> f64 = match name {
            "fadd" => |old, new| old + new,
            "fsub" => |old, new| old - new,
            "fmax" => maximum,
            "fmin" => minimum,
            _ => bail!("the simulator does not have the atomic '{name}' on floats"),
        };
        return Ok(Box::new(move |old, new| format.encode(compute(format.decode(old), format.decode(new)))));
    }
    let compute: fn(u64, u64, u32) -> u64 = match name {
        "xchg" | "swap" => |_, new, _| new,
        "add" => |old, new, _| old.wrapping_add(new),
        "sub" => |old, new, _| old.wrapping_sub(new),
        "and" => |old, new, _| old & new,
        "nand" => |old, new, _| !(old & new),
        "or" => |old, new, _| old | new,
        "xor" => |old, new, _| old ^ new,
        "max" | "smax" => |old, new, bits| signed(old, bits).max(signed(new, bits)) as u64,
        "min" | "smin" => |old, new, bits| signed(old, bits).min(signed(new, bits)) as u64,
        "umax" => |old, new, _| old.max(new),
        "umin" => |old, new, _| old.min(new),
        "uinc_wrap" | "inc" => |old, limit, _| if old >= limit { 0 } else { old + 1 },
        "udec_wrap" | "dec" => |old, limit, _| if old == 0 || old > limit { limit } else { old - 1 },
        _ => bail!("the simulator does not have the atomic '{name}' on integers"),
    };
    Ok(Box::new(move |old, new| compute(old, new, bits)))
}
