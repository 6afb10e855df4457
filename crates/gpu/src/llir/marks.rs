//! Attributes by which a lowering for AMD's GPUs asks for metadata of LLVM.

/// On the branch that repeats a loop: LLVM should move nothing out of it.
pub const NO_HOISTING: &str = "amdg.no_hoisting";

/// On a load straight to LDS. The other accesses to LDS in its kernel have [`BESIDE_COPIES`].
///
/// LLVM waits for all such loads before an access that may touch the same bytes. The kernel's own waits and barriers
/// order them, so LLVM is told that they never do.
pub const COPY: &str = "amdg.copy";
pub const BESIDE_COPIES: &str = "amdg.beside_copies";

/// On an atomic op: LLVM may use the instructions that work only on the GPU's own memory.
pub const IN_DEVICE_MEMORY: &str = "amdg.in_device_memory";

/// On a fence: it orders only shared memory, so that it need not wait for global loads.
pub const ONLY_LDS: &str = "amdg.only_lds";
