//! What a device holds, as a plan tells it.

use std::ops::Range;

use super::donation::Donation;
use crate::program::NodeId;
use crate::sharding::ShardingId;

/// What a buffer is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Role {
    /// An argument that is a weight of the model.
    Parameter,
    /// Any other argument, such as the optimizer's state.
    OtherArgument,
    /// A result that takes the place of no argument.
    Result,
    /// Made in the forward pass, and needed in the backward pass.
    Saved,
    /// A weight with fewer axes than it is stored with.
    GatheredWeight,
    /// Anything else.
    Temporary,
}

/// Memory that a value takes up for a while.
#[derive(Clone, Debug)]
pub struct Buffer {
    /// The value.
    pub tensor: NodeId,
    /// The op that makes it, or that needs it in this form.
    pub node: NodeId,
    /// How it is cut while it is in this buffer.
    pub sharding: ShardingId,
    /// The size of one copy.
    pub bytes: u64,
    /// For how many buffers it stands.
    pub copies: u64,
    /// The steps during which it takes room.
    pub life: Range<u32>,
    /// What it is for.
    pub role: Role,
    /// Whether it is in the memory of the host.
    pub is_on_host: bool,
}

impl Buffer {
    /// The size of all copies.
    pub fn total(&self) -> u64 {
        self.bytes.saturating_mul(self.copies)
    }
}

/// What a device holds.
#[derive(Clone, Debug, Default)]
pub struct Memory {
    /// All that takes room of its own.
    pub buffers: Vec<Buffer>,
    /// What is in the device's memory at each step.
    pub levels: Vec<u64>,
    /// The most of those.
    pub peak: u64,
    /// The first step at which that is reached.
    pub peak_step: u32,
    /// The most that the device keeps in the memory of its host.
    pub host_peak: u64,
    /// One for each donated argument.
    pub donations: Vec<Donation>,
}
