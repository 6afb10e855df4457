//! The `smalti` binary. The Python package calls the same entry point.

use std::process::ExitCode;

fn main() -> ExitCode {
    ExitCode::from(smalti_cli::run(std::env::args_os().collect()))
}
