//! The cycle model, which estimates how long machine code takes.
//!
//! It has two phases. While a launch runs, the waves of a few workgroups keep a [`Trace`]: which instructions they ran,
//! and which banks and cache lines they touched. Then one [compute unit](compute_unit) replays those traces, with as
//! many workgroups at once as its registers and LDS hold. All compute units are taken to do the same, and share the
//! bandwidth of memory evenly.
//!
//! [`estimate`] turns such replays into a [`Profile`]. The figures of the hardware are in [`hardware`].

mod banks;
mod compute_unit;
mod estimate;
mod hardware;
mod lds_pipe;
mod memory_pipe;
mod profile;
mod report;
mod reuse;
mod tally;
mod trace;
mod work;

pub use profile::{Bound, InstructionCost, LineCost, Profile, Stall, Stalls, Unit};
pub use trace::{Direction, Recording, Trace};
pub use work::{Barrier, Work};
