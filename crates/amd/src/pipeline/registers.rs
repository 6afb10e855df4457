//! Loads that run ahead, and whose results wait in registers.
//!
//! The loop carries a queue with one value for each iteration of the distance. With a distance of 2:
//!
//! ```text
//! for i { use(load(i)) }    =>    for i, a = load(0), b = load(1) { use(a); yield b, load(i + 2) }
//! ```

use smalti_ir::{Ir, Op, Result};

use super::slice::Slice;
use crate::tensors::result;

/// Runs `loads`, which `slice` has, `distance` iterations ahead: before the op `before`, or else where they stand.
pub fn prefetch(ir: &mut Ir, slice: &Slice, loads: &[Op], distance: i64, before: Option<Op>) -> Result<()> {
    let prologue = slice.emit_prologue(ir, distance)?;
    let ahead = slice.emit_ahead(ir, &prologue, before)?;
    for &load in loads {
        let loaded = result(ir, load);
        let mut newer = ahead.values.value(loaded);
        for iteration in prologue.iterations.iter().rev() {
            let older = slice.carry(ir, iteration.value(loaded));
            older.set_next(ir, newer);
            newer = older.current;
        }
        ir.replace(load, &[newer])?;
    }
    Ok(())
}
