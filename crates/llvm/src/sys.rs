//! The only unsafe code that runs in the host. All calls of LLVM are in the worker's module of this name.

/// Has `handler` run when the process exits in the ordinary way, or this library is unloaded.
pub fn at_exit(handler: extern "C" fn()) {
    // SAFETY: the handler takes nothing, and cannot unwind.
    unsafe { libc::atexit(handler) };
}
