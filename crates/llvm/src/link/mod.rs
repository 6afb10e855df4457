//! Linking an object into a code object.

mod direct;
mod elf;

use std::fs;
use std::process::Command;

use smalti_ir::{Result, ensure, error};

use crate::lld_path;

/// Links a relocatable object into a code object that the HIP runtime loads.
///
/// Starting lld takes longer than compiling a small kernel, so the usual object is linked here, to the same loaded
/// bytes at the same addresses. Any other goes to [`link_with_lld`].
pub fn link_hsaco(object: &[u8]) -> Result<Vec<u8>> {
    direct::link(object).map_or_else(|| link_with_lld(object), Ok)
}

/// Links a relocatable object into a code object with lld.
pub fn link_with_lld(object: &[u8]) -> Result<Vec<u8>> {
    let lld = lld_path()?;
    let broken = |fault: std::io::Error| error!("cannot run {}: {fault}", lld.display());
    let folder = tempfile::tempdir().map_err(broken)?;
    let (input, output) = (folder.path().join("kernel.o"), folder.path().join("kernel.hsaco"));
    fs::write(&input, object).map_err(broken)?;
    let flags = ["-flavor", "gnu", "-shared", "--no-undefined", "--threads=1", "-o"];
    let run = Command::new(&lld).args(flags).args([&output, &input]).output().map_err(broken)?;
    let log = String::from_utf8_lossy(&run.stderr);
    let first = log.lines().next().unwrap_or_default();
    ensure!(run.status.success(), "linking failed: {}", first.split_once("error: ").map_or(first, |parts| parts.1));
    fs::read(output).map_err(broken)
}
