//! The host's end of a worker: the process in which LLVM runs. Its program is in the crate's folder `worker`.

mod executable;
mod pool;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, io, process};

pub use pool::with_worker;
use smalti_ir::{Error, Position, Result, bail, error};

use crate::find::{chosen_llvm, llvm_candidates};
use crate::process::{Process, TimeLimit};
use crate::protocol::{Failure, OLDEST_LLVM, Version, Wire, receive, send};

/// What a job asks of its worker.
#[derive(Clone, Copy)]
pub struct Needs<'a> {
    /// LLVM's options, or `None` for a job that depends neither on them nor on the current folder.
    pub flags: Option<&'a [String]>,
    /// In place of the usual time limit.
    pub time_limit: Option<Duration>,
}

impl Needs<'_> {
    pub const ANY_FLAGS: Self = Self { flags: None, time_limit: None };
    pub const NO_FLAGS: Self = Self { flags: Some(&[]), time_limit: None };
}

/// What is fixed when a worker starts.
#[derive(PartialEq)]
struct Setup {
    /// The LLVM that the user has named.
    library: Option<PathBuf>,
    /// LLVM cannot take an option back.
    flags: Vec<String>,
    /// Where `.include` in assembly looks.
    folder: Option<PathBuf>,
}

impl Setup {
    fn now(flags: &[String]) -> Self {
        Self { library: chosen_llvm(), flags: flags.to_vec(), folder: env::current_dir().ok() }
    }
}

/// A process that has loaded LLVM.
pub struct Worker {
    pub library: PathBuf,
    pub version: Version,
    process: Process,
    setup: Setup,
    /// The id of the process that has started it.
    host: u32,
    /// How many jobs it has done.
    jobs: u32,
    /// For each request of the current job.
    time_limit: TimeLimit,
}

impl Worker {
    /// Starts one with the first LLVM that loads. Each is tried in a new process, since loading may crash.
    fn start(setup: Setup) -> Result<Self> {
        let time_limit = TimeLimit::new(None)?;
        let mut failure = error!(
            "cannot find LLVM {OLDEST_LLVM} or later with the AMDGPU target: install Rust 1.95 or later with rustup, or \
             the package libllvm{OLDEST_LLVM}, or set SMALTI_LLVM to the path of a libLLVM"
        );
        for library in llvm_candidates() {
            let executable::Started { mut process, file } = executable::start(&arguments(&library, &setup.flags))?;
            let greeting = receive(&mut process.channel(time_limit));
            drop(file);
            let reason = match greeting {
                Ok(Ok(version)) => {
                    return Ok(Self { library, version, process, setup, host: process::id(), jobs: 0, time_limit });
                }
                Ok(Err(refusal)) => to_error(refusal).to_string(),
                Err(fault) => process.ending_after(fault)?.to_string(),
            };
            failure = failure.with_note(error!("{}: {reason}", library.display()));
        }
        Err(failure)
    }

    /// Sends a request that has no answer.
    pub fn tell(&mut self, request: &impl Wire) -> Result<()> {
        let sent = send(&mut self.process.channel(self.time_limit), request);
        sent.or_else(|fault| self.fail(fault))
    }

    /// Sends a request, and waits for its answer.
    pub fn ask<T: Wire>(&mut self, request: &impl Wire) -> Result<T> {
        self.tell(request)?;
        let answer = receive(&mut self.process.channel(self.time_limit));
        let answer: Result<T, Failure> = answer.or_else(|fault| self.fail(fault))?;
        check_target_is_known(&self.process.take_log()?)?;
        answer.map_err(to_error)
    }

    /// Says why the socket has failed.
    fn fail<T>(&mut self, fault: io::Error) -> Result<T> {
        let ending = self.process.ending_after(fault)?;
        check_target_is_known(&ending.log)?;
        bail!("{ending}")
    }
}

fn arguments(library: &Path, flags: &[String]) -> Vec<OsString> {
    let mut arguments = vec![process::id().to_string().into(), library.into()];
    arguments.extend(flags.iter().map(OsString::from));
    arguments
}

/// For an architecture or a feature that it does not know, LLVM only prints a line, and goes on with a default.
fn check_target_is_known(log: &str) -> Result<()> {
    if let Some((name, rest)) = log.lines().find_map(|line| line.split_once(" is not a recognized ")) {
        bail!("LLVM knows no {} {name}", if rest.starts_with("processor") { "architecture" } else { "feature" });
    }
    Ok(())
}

fn to_error(failure: Failure) -> Error {
    match failure {
        Failure::Refused { message } => Error::new(message),
        Failure::Reported { text } => {
            let line = text.lines().next().unwrap_or_default();
            located(line).unwrap_or_else(|| Error::new(line))
        }
    }
}

/// The error for a line that starts with `FILE:LINE:COLUMN:`.
fn located(line: &str) -> Option<Error> {
    line.match_indices(": ").find_map(|(end, separator)| {
        let message = line[end + separator.len()..].trim_start_matches("error: ");
        let (rest, column) = line[..end].rsplit_once(':')?;
        let (file, number) = rest.rsplit_once(':')?;
        let position = Position { file: file.to_owned(), line: number.parse().ok()?, column: column.parse().ok()? };
        Some(Error::new(message).at(position))
    })
}
