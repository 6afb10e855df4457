//! The settings and the end of the worker's process.

use std::ffi::c_int;
use std::fs;

use crate::protocol::WORKER_NAME;

unsafe extern "C" {
    fn close(descriptor: c_int) -> c_int;
    fn setrlimit(resource: c_int, limits: *const [u64; 2]) -> c_int;
    safe fn _exit(status: c_int) -> !;
}

/// Must run first, while there is one thread and no open file of ours. LLVM works whichever of these fails.
pub fn prepare_process() {
    const RLIMIT_CORE: c_int = 4;
    close_inherited_files();
    // A crash is an error message, not a core dump.
    // SAFETY: the two limits are as wide as on any system.
    unsafe { setrlimit(RLIMIT_CORE, &[0, 0]) };
    // Linux would name the process after the number of the file in memory.
    let _ = fs::write("/proc/self/comm", WORKER_NAME);
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    grow_heap();
}

/// A pipe that the host closes must not stay open here, or its reader would wait for as long as the worker lives.
fn close_inherited_files() {
    const STANDARD_ERROR: c_int = 2;
    let entries = fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let descriptors: Vec<c_int> = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    for descriptor in descriptors {
        if descriptor > STANDARD_ERROR {
            // SAFETY: nothing in this process owns it. That of the listing is closed already, and not yet reused.
            unsafe { close(descriptor) };
        }
    }
}

/// Gives the heap huge pages and makes it keep them. With small ones, LLVM spends a third of the time of a small
/// kernel in page faults.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn grow_heap() {
    unsafe extern "C" {
        fn mallopt(parameter: c_int, value: c_int) -> c_int;
        fn malloc(bytes: usize) -> *mut u8;
        fn free(block: *mut u8);
        fn madvise(start: *mut u8, bytes: usize, advice: c_int) -> c_int;
    }
    const M_TRIM_THRESHOLD: c_int = -1;
    const M_MMAP_THRESHOLD: c_int = -3;
    const M_ARENA_MAX: c_int = -8;
    const MADV_HUGEPAGE: c_int = 14;
    const BYTES: usize = 24 << 20;
    const HUGE_PAGE: usize = 2 << 20;
    // SAFETY: the advice is about the inside of a block that we own, and changes no contents.
    unsafe {
        // LLVM's thread would otherwise get a heap of its own.
        mallopt(M_ARENA_MAX, 1);
        mallopt(M_MMAP_THRESHOLD, (BYTES + HUGE_PAGE) as c_int);
        mallopt(M_TRIM_THRESHOLD, c_int::MAX);
        let block = malloc(BYTES);
        if !block.is_null() {
            let aligned = block.add(block.addr().wrapping_neg() % HUGE_PAGE);
            madvise(aligned, BYTES - HUGE_PAGE, MADV_HUGEPAGE);
            free(block);
        }
    }
}

/// Ends the process with a line for its log. LLVM's destructors do not run, since another thread may be inside it.
pub fn exit_with(message: &str) -> ! {
    eprintln!("{message}");
    _exit(1)
}
