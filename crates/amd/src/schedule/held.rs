//! Loads that run ahead, and whose results wait in registers.
//!
//! ```text
//!                                  next = load(0)
//! for i { use(load(i)) }    =>     for i { now = next; next = load(i + 1); use(now) }
//! ```

use smalti_ir::{Ir, Op, Result};

use super::prefetch::Prefetch;
use crate::analysis::links;
use crate::tensors::result;

/// Runs `loads`, which `prefetch` has, `distance` trips ahead: before the op `spot`, or else where they stand.
pub fn hold(ir: &mut Ir, prefetch: &Prefetch, loads: &[Op], distance: i64, spot: Option<Op>) -> Result<()> {
    if loads.is_empty() {
        return Ok(());
    }
    let (first_trips, state) = prefetch.before_loop(ir, distance)?;
    let (ahead, _) = prefetch.in_loop(ir, state, distance, spot)?;
    for &load in loads {
        let loaded = result(ir, load);
        let mut newer = ahead.value(loaded);
        for trip in first_trips.iter().rev() {
            let (older, next) = prefetch.carry(ir, trip.value(loaded));
            links::set_input(ir, next, newer);
            newer = older;
        }
        ir.replace(load, &[newer])?;
    }
    Ok(())
}
