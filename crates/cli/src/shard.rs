//! `smalti shard`

use std::path::PathBuf;

use clap::Args;
use smalti::ir::ParseOptions;
use smalti::{Ir, Result};

use crate::input::Input;
use crate::{Failed, output, render};

#[derive(Args)]
pub struct Flags {
    /// The program, as text, bytecode or a portable artifact; - is standard input
    #[arg(value_name = "FILE")]
    input: PathBuf,

    /// Also write the program with every tensor's sharding, as text with locations; - writes it instead of the table
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
}

pub fn run(flags: &Flags) -> Result<(), Failed> {
    let input = Input::read(&flags.input).map_err(|error| render::fail(&error, None))?;
    shard(flags, &input).map_err(|error| render::fail(&error, Some(&input)))
}

fn shard(flags: &Flags, input: &Input) -> Result<()> {
    // The process ends after this, which frees it faster.
    let ir = Box::leak(Box::new(Ir::new(&smalti::context())));
    let module = smalti::read(ir, &input.bytes, &ParseOptions::file(&input.name))?;
    let report = smalti::shard(ir, module)?;
    if let Some(path) = &flags.output {
        output::write(path, |out| ir.display(module).with_locations().write_to(out))?;
    }
    if flags.output.as_ref().is_some_and(|path| path.as_os_str() == "-") {
        Ok(())
    } else {
        output::print(&report.to_string())
    }
}
