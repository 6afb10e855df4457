//! `smalti compile`

mod amd;
mod flags;
mod nvidia;

use std::collections::HashSet;

pub use flags::{Flags, Knobs};
use smalti::ir::{error, printable};
use smalti_explain::columns::{self, Alignment};

use crate::{Failed, render};

pub fn run(flags: &Flags) -> Result<(), Failed> {
    match flags.arch.iter().filter(|name| smalti::nvidia::Arch::is_nvidia(name)).count() {
        0 => amd::run(flags),
        count if count == flags.arch.len() => nvidia::run(flags),
        _ => Err(render::fail(&error!("--arch names GPUs of AMD and of NVIDIA, which take different kernels"), None)),
    }
}

/// A name for the file of a kernel that is not yet `taken`, such as `matmul.gfx942.warps8`.
fn file_stem(name: &str, arch: &str, labels: &[String], taken: &mut HashSet<String>) -> String {
    // The name comes from the program, and must not lead out of the folder.
    let name = name.replace(|c: char| !c.is_alphanumeric(), "_");
    let plain = [&[name, arch.to_owned()], labels].concat().join(".");
    let mut stem = plain.clone();
    let mut count = 1;
    while !taken.insert(stem.clone()) {
        count += 1;
        stem = format!("{plain}.{count}");
    }
    stem
}

/// A user's text for a table. It is escaped here, and not only when printed, because that changes its width.
fn cell(text: &str) -> String {
    printable(text).replace(['\n', '\t'], " ")
}

/// The lines of a table whose first two columns are text, and the others numbers.
fn aligned(headings: Vec<String>, rows: Vec<Vec<String>>) -> String {
    let alignment = |column| if column < 2 { Alignment::Left } else { Alignment::Right };
    columns::aligned([headings].into_iter().chain(rows), alignment).join("\n") + "\n"
}
