//! Makes the worker's bytes something that the system can execute.
//!
//! On Linux they go to a file in memory. Where that is missing or forbidden, they go to a private file in the first
//! folder that allows execution. Each start writes its own copy, which is removed once the worker runs: nothing is left
//! that could be stale, or that another user could replace.

use std::ffi::OsString;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, thread};

use smalti_ir::{Result, error};
use tempfile::TempPath;

use crate::find::variable;
use crate::process::Process;
use crate::protocol::WORKER_NAME;

static BYTES: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/worker"));

/// A worker that has just been started.
pub struct Started {
    pub process: Process,
    /// Its file on disk, if it has one. Dropping it removes the file, which some systems read until `main` begins.
    pub file: Option<TempPath>,
}

pub fn start(arguments: &[OsString]) -> Result<Started> {
    let mut failure = error!("cannot start the process in which LLVM runs");
    #[cfg(target_os = "linux")]
    match start_from_memory(arguments) {
        Ok(started) => return Ok(started),
        Err(fault) => failure = failure.with_note(error!("from memory: {fault}")),
    }
    for folder in folders() {
        match start_from_folder(&folder, arguments) {
            Ok(started) => return Ok(started),
            Err(fault) => failure = failure.with_note(error!("from {}: {fault}", folder.display())),
        }
    }
    Err(failure)
}

fn folders() -> impl Iterator<Item = PathBuf> {
    let home = env::home_dir();
    let cache = variable("XDG_CACHE_HOME").or_else(|| Some(home.as_ref()?.join(".cache")));
    [Some(env::temp_dir()), variable("XDG_RUNTIME_DIR"), cache, home].into_iter().flatten()
}

fn spawn(path: &Path, arguments: &[OsString]) -> io::Result<Process> {
    let mut command = Command::new(path);
    #[cfg(unix)]
    std::os::unix::process::CommandExt::arg0(&mut command, WORKER_NAME);
    command.args(arguments);
    Process::spawn("LLVM", command)
}

#[cfg(target_os = "linux")]
fn start_from_memory(arguments: &[OsString]) -> io::Result<Started> {
    use std::os::fd::AsRawFd;

    use rustix::fs::{MemfdFlags, memfd_create};

    // Linux before 6.3 does not know the flag `EXEC`, and needs none.
    let descriptor = memfd_create(WORKER_NAME, MemfdFlags::CLOEXEC | MemfdFlags::EXEC)
        .or_else(|_| memfd_create(WORKER_NAME, MemfdFlags::CLOEXEC))?;
    let mut file = crate::process::above_standard_streams(std::fs::File::from(descriptor))?;
    file.write_all(BYTES)?;
    let path = PathBuf::from(format!("/proc/self/fd/{}", file.as_raw_fd()));
    Ok(Started { process: spawn(&path, arguments)?, file: None })
}

fn start_from_folder(folder: &Path, arguments: &[OsString]) -> io::Result<Started> {
    const MOST_TRIES: u32 = 10;
    let mut tries = 1;
    loop {
        let file = write_to(folder)?;
        match spawn(&file, arguments) {
            // Another thread made a child while the file was open for writing, and that child holds it still.
            Err(fault) if fault.kind() == ErrorKind::ExecutableFileBusy && tries < MOST_TRIES => {
                thread::sleep(Duration::from_millis(tries.into()));
                tries += 1;
            }
            outcome => return Ok(Started { process: outcome?, file: Some(file) }),
        }
    }
}

fn write_to(folder: &Path) -> io::Result<TempPath> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(".smalti-llvm-");
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    let mut file = builder.tempfile_in(folder)?;
    file.write_all(BYTES)?;
    Ok(file.into_temp_path())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::process::TimeLimit;

    #[test]
    fn the_worker_runs_from_a_folder_and_leaves_nothing_there() {
        let folder = tempfile::tempdir().unwrap();
        let mut started = start_from_folder(folder.path(), &[]).unwrap();
        let ending = started.process.finish(TimeLimit::new(None).unwrap()).unwrap();
        assert!(ending.log.contains("only smalti starts this program"), "{ending}");
        drop(started);
        assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    }
}
