//! The `smalti` binary. The Python package calls the same entry point.

use std::process::ExitCode;

/// It maps memory in huge pages. With the system's allocator, page faults take a fifth of the time of a large module.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    ExitCode::from(smalti_cli::run(std::env::args_os().collect()))
}
