//! The custom calls whose traffic or memory the program does not tell.

use super::Problem;
use crate::program::{Kernel, NodeId};

/// Why a plan may miss something of a custom call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Opacity {
    /// The kernel sends data to other devices itself.
    Communicates,
    /// Python says what each device does. The plan has the sums that the call's sharding rule implies.
    CustomPartitioning,
    /// The same, but there is no rule. The plan gathers the operands.
    CustomPartitioningWithoutRule,
    /// It is cuDNN's attention, which needs a workspace.
    CudnnAttention,
}

impl Problem {
    /// Each such call, in the order of the program.
    pub fn opaque_calls(&self) -> impl Iterator<Item = (Opacity, NodeId)> {
        self.nodes().filter_map(|id| {
            let opacity = match self.program.kind(id).custom_call()?.kernel {
                Kernel::Communicating => Opacity::Communicates,
                Kernel::CustomPartitioning if self.rules[id].is_some() => Opacity::CustomPartitioning,
                Kernel::CustomPartitioning => Opacity::CustomPartitioningWithoutRule,
                Kernel::CudnnAttention => Opacity::CudnnAttention,
                Kernel::Batched(_) | Kernel::Allocation | Kernel::Other => return None,
            };
            Some((opacity, id))
        })
    }
}
