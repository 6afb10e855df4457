//! `smalti asm`

use std::path::PathBuf;

use clap::Args;
use smalti::Result;
use smalti::toolchain::{Target, assemble_file, link_hsaco};

use crate::input::Input;
use crate::{Failed, output, render};

#[derive(Args)]
pub struct Flags {
    /// The AMDGCN assembly; - is standard input
    #[arg(value_name = "FILE")]
    input: PathBuf,

    /// The architecture, such as gfx942
    #[arg(long)]
    arch: String,

    /// Features of the architecture, such as +xnack,-sramecc
    #[arg(long, default_value = "", hide_default_value = true, allow_hyphen_values = true)]
    features: String,

    /// Link the object into a code object that can be loaded
    #[arg(long)]
    link: bool,

    /// Where to write the object; - is standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
}

pub fn run(flags: &Flags) -> Result<(), Failed> {
    let input = Input::read(&flags.input).map_err(|error| render::fail(&error, None))?;
    assemble(flags, &input).map_err(|error| render::fail(&error, Some(&input)))
}

fn assemble(flags: &Flags, input: &Input) -> Result<()> {
    let target = Target::new(&flags.arch)?.with_features(&flags.features)?;
    let object = assemble_file(&String::from_utf8_lossy(&input.bytes), &input.name, &target)?;
    let object = if flags.link { link_hsaco(&object)? } else { object };
    output::write(&flags.output, |out| out.write_all(&object))
}
