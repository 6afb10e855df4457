//! What `smalti shard` and `smalti plan` have in common: reading a model, and the flags that say what it runs on.

use clap::Args;
use smalti::explain::{Cost, Hardware};
use smalti::exports::Choices;
use smalti::{Ir, Op, Result};
use smalti_explain::parse_bytes;

use crate::chips;
use crate::input::Input;

#[derive(Args)]
pub struct ExportFlags {
    /// Give the dimension variables of a jax.export their sizes, as in batch=32,seq=2048
    #[arg(long, value_name = "NAME=SIZE,...", value_delimiter = ',', value_parser = dim_size, help_heading = "Exports")]
    dim: Vec<(String, i64)>,

    /// The platform to report on, if the program was exported for several [default: the first]
    #[arg(long, value_name = "NAME", help_heading = "Exports")]
    platform: Option<String>,
}

impl ExportFlags {
    pub fn choices(&self, input: &Input) -> Choices {
        let mut choices = Choices::default();
        choices.dims.clone_from(&self.dim);
        choices.platform.clone_from(&self.platform);
        choices.platforms.clone_from(&input.platforms);
        choices
    }
}

/// Each needs the `--chip` of its command.
#[derive(Args)]
pub struct MachineFlags {
    /// The slices of TPUs, or the nodes of GPUs [default: as few as hold the devices]
    #[arg(long, value_name = "N", requires = "chip", help_heading = "Time")]
    slices: Option<i64>,

    /// The shape of a slice, or the GPUs of a node [default: the nearest to a cube]
    #[arg(long, value_name = "AxBxC", value_parser = topology, requires = "chip", help_heading = "Time")]
    topology: Option<Topology>,

    /// The work of a kernel that is not known, as in my_kernel=3TFLOP,2GB or my_kernel=1.5ms
    #[arg(long, value_name = "KERNEL=WORK", value_parser = cost, requires = "chip", help_heading = "Time")]
    pub cost: Vec<(String, Cost)>,
}

/// Clap would take a `Vec` for a list of flags.
type Topology = Vec<i64>;

impl MachineFlags {
    pub fn hardware(&self, chip: &str) -> Result<Hardware> {
        let mut hardware = Hardware::new(chips::find(chip)?);
        hardware.slices = self.slices;
        hardware.topology.clone_from(&self.topology);
        Ok(hardware)
    }
}

pub fn read_module(input: &Input) -> Result<(&'static mut Ir, Op)> {
    // The process ends after this, which frees it faster.
    let ir = Box::leak(Box::new(Ir::new(&smalti::context())));
    let module = input.module(ir)?;
    Ok((ir, module))
}

pub type Parsed<T> = std::result::Result<T, &'static str>;

pub fn axis_size(text: &str) -> Parsed<(String, i64)> {
    let parts =
        text.rsplit_once('=').and_then(|(name, size)| Some((name.trim().to_owned(), size.trim().parse().ok()?)));
    parts.ok_or("expected an axis and its size, as in data=512")
}

fn dim_size(text: &str) -> Parsed<(String, i64)> {
    axis_size(text).or(Err("expected a dimension variable and its size, as in batch=32"))
}

pub fn rule(text: &str) -> Parsed<(String, String)> {
    let parts = text.split_once('=').map(|(target, rule)| (target.trim().to_owned(), rule.to_owned()));
    parts.ok_or("expected a target and its rule, as in 'norm=batch _, _ -> batch _'")
}

pub fn size(text: &str) -> Parsed<u64> {
    parse_bytes(text).ok_or("expected a size, such as 4096, 80GB or 1.5GiB")
}

fn topology(text: &str) -> Parsed<Topology> {
    Hardware::parse_topology(text).ok_or("expected the sides of a slice, as in 4x4x8")
}

fn cost(text: &str) -> Parsed<(String, Cost)> {
    let (name, work) = text.rsplit_once('=').ok_or("expected a kernel and its work, as in my_kernel=3TFLOP")?;
    Ok((name.trim().to_owned(), work.parse()?))
}
