//! The flags of `smalti opt`, among them one for each pass.

use std::ffi::OsString;
use std::fmt::Write;
use std::path::PathBuf;

use clap::Args;
use smalti::Result;
use smalti::bytecode::{self, WriteOptions};
use smalti::ir::{PrintOptions, ensure};
use smalti::passes::Pipeline;
use smalti::portable::Version;

#[derive(Args)]
#[command(
    after_help = "Each pass is also a flag: --symbol-dce, --canonicalize='top-down=false'. They run in the order given."
)]
pub struct Flags {
    /// The module to read; - is standard input
    #[arg(default_value = "-", value_name = "FILE")]
    pub input: PathBuf,

    /// Where to write the result
    #[arg(short, long, default_value = "-", value_name = "FILE")]
    pub output: PathBuf,

    /// The passes to run, such as 'builtin.module(symbol-dce,func.func(canonicalize))'
    #[arg(short, long, value_name = "PIPELINE")]
    pass_pipeline: Option<String>,

    /// List the passes with their options, and exit
    #[arg(long)]
    pub list_passes: bool,

    /// Print every op in the generic form
    #[arg(long)]
    mlir_print_op_generic: bool,

    /// Print locations
    #[arg(long)]
    mlir_print_debuginfo: bool,

    /// Print no aliases
    #[arg(long)]
    mlir_print_local_scope: bool,

    /// Leave out constants with more elements than this
    #[arg(long, value_name = "COUNT")]
    mlir_elide_elementsattrs_if_larger: Option<usize>,

    /// Write MLIR bytecode
    #[arg(long)]
    emit_bytecode: bool,

    /// Write this version of MLIR bytecode, from 0 to 6
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(..=bytecode::NEWEST_VERSION))]
    emit_bytecode_version: Option<u64>,

    /// Write a portable artifact for this version of StableHLO, from 0.9.0 to 1.25.3
    #[arg(long, value_name = "VERSION", conflicts_with_all = ["emit_bytecode", "emit_bytecode_version"])]
    pub serialize: Option<Version>,

    /// Read a portable artifact as StableHLO, and not as the VHLO that it holds
    #[arg(long)]
    pub deserialize: bool,

    /// Let ops, types and attributes of unknown dialects pass unchecked
    #[arg(long)]
    pub allow_unregistered_dialect: bool,

    /// Treat the parts between `// -----` lines as separate modules
    #[arg(long)]
    pub split_input_file: bool,

    /// Succeed only if the errors and warnings are those that `// expected-error {{text}}` comments announce
    #[arg(long)]
    pub verify_diagnostics: bool,

    /// Verify after every pass, and not only after the last
    #[arg(long)]
    pub verify_each: bool,

    /// Report the time of each step on standard error
    #[arg(long)]
    pub mlir_timing: bool,

    /// Print the IR after each pass on standard error
    #[arg(long)]
    pub mlir_print_ir_after_all: bool,
}

/// `--name` or `--name=options`, where `name` is a pass.
pub struct PassFlag {
    name: String,
    options: String,
}

/// Takes the flags that name passes out of the arguments of `smalti opt`. Like mlir-opt, it also accepts long
/// flags with one dash.
pub fn take_pass_flags(arguments: &mut Vec<OsString>) -> Vec<PassFlag> {
    let mut passes = Vec::new();
    if arguments.get(1).is_none_or(|command| command != "opt") {
        return passes;
    }
    let registry = smalti::pass_registry();
    let known = Flags::augment_args(clap::Command::new("opt"));
    let mut are_flags_over = false;
    arguments.retain_mut(|argument| {
        are_flags_over |= argument == "--";
        let Some(flag) = argument.to_str().and_then(|text| text.strip_prefix('-')).filter(|_| !are_flags_over) else {
            return true;
        };
        let flag = flag.strip_prefix('-').unwrap_or(flag);
        let (name, options) = flag.split_once('=').unwrap_or((flag, ""));
        if registry.get(name).is_some() {
            passes.push(PassFlag { name: name.to_owned(), options: options.to_owned() });
            return false;
        }
        if known.get_arguments().any(|known| known.get_long() == Some(name)) {
            *argument = format!("--{flag}").into();
        }
        true
    });
    passes
}

impl Flags {
    pub fn pipeline(&self, passes: &[PassFlag]) -> Result<Pipeline> {
        ensure!(
            self.pass_pipeline.is_none() || passes.is_empty(),
            "give either --pass-pipeline or flags for passes, not both"
        );
        let from_flags = || {
            passes.iter().map(|PassFlag { name, options }| format!("{name}{{{options}}}")).collect::<Vec<_>>().join(",")
        };
        Pipeline::parse(&smalti::pass_registry(), &self.pass_pipeline.clone().unwrap_or_else(from_flags))
    }

    /// How to write bytecode, if that is asked for.
    pub fn bytecode_options(&self) -> Option<WriteOptions> {
        self.emit_bytecode_version
            .map(WriteOptions::for_version)
            .or_else(|| self.emit_bytecode.then(WriteOptions::default))
    }

    pub fn print_options(&self) -> PrintOptions {
        let mut options = PrintOptions::default();
        options.generic = self.mlir_print_op_generic;
        options.locations = self.mlir_print_debuginfo;
        options.local_scope = self.mlir_print_local_scope;
        options.elide_elements_above = self.mlir_elide_elementsattrs_if_larger;
        options
    }
}

pub fn pass_list() -> String {
    let mut list = String::new();
    for pass in smalti::pass_registry().passes() {
        let anchor = pass.anchor().map(|anchor| format!(" (on {anchor})")).unwrap_or_default();
        let _ = writeln!(list, "{}{anchor}\n    {}", pass.name(), pass.summary());
        for option in pass.options() {
            let _ = writeln!(list, "      {}={}: {}", option.name, option.default, option.summary);
        }
    }
    list
}
