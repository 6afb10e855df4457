//! Telling a kernel that is too large for the GPU from one that is wrong.

use smalti_ir::Error;

/// Something of which a workgroup can have only so much.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Resource {
    /// Threads.
    Threads,
    /// Bytes of shared memory.
    Lds,
}

/// A workgroup needs more than the GPU has. Other warps or tiles may fit, so an autotuner goes on.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Shortage {
    /// What is short.
    pub resource: Resource,
    /// How much the kernel needs.
    pub needed: u64,
    /// How much there is.
    pub limit: u64,
}

/// Why [`try_compile`](crate::try_compile) gives no kernel.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Failure {
    /// The cause in words, with its place.
    pub error: Error,
    /// The cause, if the kernel is too large.
    pub shortage: Option<Shortage>,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error, shortage: None }
    }
}
