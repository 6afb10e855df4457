//! What atomics make of the numbers in memory.

use smalti_ir::{Result, bail};

use crate::arithmetic::{maximum, minimum};
use crate::bits::sign_extend;
use crate::float::Format;

/// Gives the new value for the old one and the operand.
pub type AtomicOperation = Box<dyn Fn(u64, u64) -> u64 + Send + Sync>;

/// What an atomic update of this name makes of the old value and the operand, which are integers of `bits`, or floats.
pub fn atomic_operation(name: &str, bits: u32, float: Option<Format>) -> Result<AtomicOperation> {
    let is_exchange = matches!(name, "xchg" | "swap");
    if let Some(format) = float
        && !is_exchange
    {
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
        "max" | "smax" => |old, new, bits| sign_extend(old, bits).max(sign_extend(new, bits)) as u64,
        "min" | "smin" => |old, new, bits| sign_extend(old, bits).min(sign_extend(new, bits)) as u64,
        "umax" => |old, new, _| old.max(new),
        "umin" => |old, new, _| old.min(new),
        "uinc_wrap" | "inc" => |old, limit, _| if old >= limit { 0 } else { old + 1 },
        "udec_wrap" | "dec" => |old, limit, _| if old == 0 || old > limit { limit } else { old - 1 },
        _ => bail!("the simulator does not have the atomic '{name}' on integers"),
    };
    Ok(Box::new(move |old, new| compute(old, new, bits)))
}
