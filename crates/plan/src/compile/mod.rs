//! What XLA's back end for GPUs does with a device's program, as far as memory depends on it.
//!
//! [`fuse`] decides which values get a buffer, [`combine`] joins small collectives, [`schedule`] orders the kernels and
//! collectives, and [`buffers`] finds when each buffer lives and which can share their place.

mod buffers;
mod combine;
mod donation;
mod fuse;
mod graph;
mod memory;
mod schedule;
mod siblings;

pub use donation::Donation;
pub use memory::{Buffer, Memory, Role};
pub use schedule::{Schedule, Step, StepKind};
use smalti_ir::{Result, ensure, interrupt};

use crate::partition::DeviceProgram;
use crate::problem::Problem;

pub fn compile(problem: &Problem, device: &mut DeviceProgram) -> Result<(Schedule, Memory)> {
    let fusion = fuse::fuse(problem, device);
    interrupt::check()?;
    let schedule = schedule::schedule(problem, device, &fusion);
    interrupt::check()?;
    let memory = buffers::assign(problem, device, &fusion, &schedule);
    ensure!(memory.peak < u64::MAX, "the memory that this program needs overflows");
    Ok((schedule, memory))
}
