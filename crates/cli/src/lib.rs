//! The `smalti` command: flags and rendering. The library does the work.

mod asm;
mod chips;
mod compile;
mod doctor;
mod eval;
mod input;
mod launch;
mod layout;
mod lists;
mod model;
mod opt;
mod output;
mod plan;
mod render;
mod run;
mod shard;

use std::ffi::OsString;

use clap::{CommandFactory, Parser, Subcommand};

/// Reads, checks, transforms and writes the MLIR of JAX, XLA and Triton.
#[derive(Parser)]
#[command(name = "smalti", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Explain how a JAX program is sharded: its collectives, its memory per device, and likely mistakes
    Shard(shard::Flags),
    /// Search the mesh and the shardings with which a JAX program is the fastest
    Plan(plan::Flags),
    /// List the chips whose time smalti predicts, or print one as a file to start from
    Chips(chips::Flags),
    /// Compile Triton kernels for AMD's GPUs, and Mosaic GPU kernels for NVIDIA's
    Compile(compile::Flags),
    /// Compute the results of a StableHLO program, whole or on simulated devices
    Eval(eval::Flags),
    /// Verify a module, run passes on it and print it, as mlir-opt does
    Opt(opt::Flags),
    /// Draw which thread and register, or which byte of shared memory, holds each element of an array
    Layout(layout::Flags),
    /// Assemble AMDGCN text into an object
    Asm(asm::Flags),
    /// Run a kernel for an AMD GPU on the CPU, and check its accesses, barriers and results
    Run(run::Flags),
    /// Print a script that makes a shell complete these commands and flags
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Show which LLVM, linker and device libraries are found, and what to install
    Doctor(doctor::Flags),
}

/// The command has failed, and has said why.
struct Failed;

fn completions(shell: clap_complete::Shell) -> Result<(), Failed> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "smalti", &mut script);
    output::print(&String::from_utf8_lossy(&script)).map_err(|error| render::fail(&error, None))
}

/// Runs the command with `arguments`, of which the first is its own name, and returns the exit status.
pub fn run(mut arguments: Vec<OsString>) -> u8 {
    let pass_flags = opt::take_pass_flags(&mut arguments);
    let outcome = match Cli::parse_from(arguments).command {
        Command::Shard(flags) => shard::run(&flags),
        Command::Plan(flags) => plan::run(&flags),
        Command::Chips(flags) => chips::run(&flags),
        Command::Compile(flags) => compile::run(&flags),
        Command::Eval(flags) => eval::run(&flags),
        Command::Opt(flags) => opt::run(&flags, &pass_flags),
        Command::Asm(flags) => asm::run(&flags),
        Command::Run(flags) => run::run(&flags),
        Command::Doctor(flags) => doctor::run(&flags),
        Command::Layout(flags) => layout::run(&flags),
        Command::Completions { shell } => completions(shell),
    };
    u8::from(outcome.is_err())
}
