//! `smalti asm`

use std::path::PathBuf;

use clap::Args;
use smalti::Result;
use smalti::toolchain::{Target, TargetId, assemble_file, link_hsaco, target_of_assembly};

use crate::input::{Endings, Input};
use crate::{Failed, output, render};

#[derive(Args)]
pub struct Flags {
    /// The AMDGCN assembly; - is standard input
    #[arg(value_name = "FILE")]
    input: PathBuf,

    /// The architecture, such as gfx942, gfx942:xnack- or MI300X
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
    let input = Input::read(&flags.input, Endings::ASSEMBLY).map_err(|error| render::fail(&error, None))?;
    assemble(flags, &input).map_err(|error| render::fail(&error, Some(&input)))
}

fn target(flags: &Flags, text: &str) -> Result<Target> {
    let TargetId { arch, mut features, .. } = TargetId::parse(&flags.arch)?;
    // Text whose `.amdgcn_target` names no mode runs in all, and LLVM would refuse to assemble it for one.
    if target_of_assembly(text) == Some(&arch) {
        features.clear();
    }
    features.extend(flags.features.split_terminator(',').map(|feature| feature.trim().to_owned()));
    Target::new(&flags.arch)?.with_features(&features.join(","))
}

fn assemble(flags: &Flags, input: &Input) -> Result<()> {
    output::check_apart(&[&flags.input], &[&flags.output])?;
    let text = String::from_utf8_lossy(&input.bytes);
    let object = assemble_file(&text, &input.name, &target(flags, &text)?)?;
    let object = if flags.link { link_hsaco(&object)? } else { object };
    output::write(&flags.output, |out| out.write_all(&object))
}
