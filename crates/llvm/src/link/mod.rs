//! Linking an object into a code object.

mod direct;
mod output;

use std::fs;
use std::process::Command;
use std::time::Duration;

use smalti_ir::{Result, bail, ensure, error};

use crate::lld_path;
use crate::process::{Process, TimeLimit};

/// Links a relocatable object into a code object that the HIP runtime loads.
///
/// Starting lld takes longer than compiling a small kernel, so the usual object is linked here, to the same loaded
/// bytes at the same addresses. Any other goes to [`link_with_lld`].
pub fn link_hsaco(object: &[u8]) -> Result<Vec<u8>> {
    link_within(object, None)
}

/// Like [`link_hsaco`], with a time limit for lld in place of the usual one.
pub fn link_within(object: &[u8], time_limit: Option<Duration>) -> Result<Vec<u8>> {
    match direct::link(object) {
        Some(hsaco) => Ok(hsaco),
        None => run_lld(object, time_limit),
    }
}

/// Links a relocatable object into a code object with lld.
pub fn link_with_lld(object: &[u8]) -> Result<Vec<u8>> {
    run_lld(object, None)
}

fn run_lld(object: &[u8], time_limit: Option<Duration>) -> Result<Vec<u8>> {
    let time_limit = TimeLimit::new(time_limit)?;
    let lld = lld_path()?;
    let broken = |fault: std::io::Error| error!("cannot run {}: {fault}", lld.display());
    let folder = tempfile::tempdir().map_err(broken)?;
    let input = folder.path().join("kernel.o");
    let output = folder.path().join("kernel.hsaco");
    fs::write(&input, object).map_err(broken)?;

    let mut command = Command::new(&lld);
    command.args(["-flavor", "gnu", "-shared", "--no-undefined", "--threads=1", "-o"]).args([&output, &input]);
    let mut process = Process::spawn("lld", command).map_err(broken)?;
    let ending = process.finish(time_limit)?;
    if let Some((_, reason)) = ending.log.lines().find_map(|line| line.split_once("error: ")) {
        bail!("linking failed: {reason}");
    }
    ensure!(!ending.has_failed(), "{ending}");
    fs::read(output).map_err(broken)
}
