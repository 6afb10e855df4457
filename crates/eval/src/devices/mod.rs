//! Simulated devices: how they are numbered, which piece of a tensor each holds, and what they exchange.
//!
//! Nothing here uses the partitioner's own arithmetic, so that each is a check on the other.

pub(crate) mod collectives;
pub(crate) mod manual;
mod mesh;
mod placement;
mod transfers;

use smalti_ir::{Result, ensure};

pub use self::placement::Placement;
pub(crate) use self::placement::require_equal_copies;
pub(crate) use self::transfers::Transfers;
use crate::limits::MAX_DEVICES;

/// StableHLO's grid of processes. A device's id is `replica * partitions + partition`.
#[derive(Clone, Copy)]
pub(crate) struct Grid {
    pub replicas: usize,
    pub partitions: usize,
}

impl Grid {
    pub fn len(self) -> usize {
        self.replicas.saturating_mul(self.partitions)
    }

    pub fn id(self, replica: usize, partition: usize) -> usize {
        replica * self.partitions + partition
    }

    pub fn replica(self, id: usize) -> usize {
        id / self.partitions
    }

    pub fn partition(self, id: usize) -> usize {
        id % self.partitions
    }
}

pub(crate) fn check_device_count(count: usize) -> Result<()> {
    ensure!(count <= MAX_DEVICES, "{count} devices are too many to simulate: the limit is {MAX_DEVICES}");
    Ok(())
}
