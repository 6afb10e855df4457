//! `smalti chips`, and the chip that a flag names.

use std::path::Path;

use clap::Args;
use smalti::Result;
use smalti::explain::{Chip, Fabric};

use crate::input::{Endings, Input};
use crate::{Failed, output, render};

#[derive(Args)]
pub struct Flags {
    /// Print all figures of this chip, as a JSON file that --chip takes
    #[arg(value_name = "NAME|FILE")]
    chip: Option<String>,

    /// Print all figures of all chips as JSON
    #[arg(long)]
    json: bool,
}

/// The file that `chip` names, unless it is the name of a chip.
pub fn file(chip: &str) -> Option<&Path> {
    let path = Path::new(chip);
    let is_file = path.exists() || chip.contains(['/', '\\']) || chip.ends_with(".json");
    (is_file && Chip::named(chip).is_err()).then_some(path)
}

pub fn find(chip: &str) -> Result<Chip> {
    let Some(path) = file(chip) else { return Chip::named(chip) };
    let input = Input::read(path, Endings::JSON)?;
    Chip::from_json(&String::from_utf8_lossy(&input.bytes)).map_err(|error| error.about(&input.name))
}

pub fn run(flags: &Flags) -> Result<(), Failed> {
    let text = match &flags.chip {
        Some(chip) => find(chip).map(|chip| chip.to_json() + "\n"),
        None if flags.json => {
            Ok(format!("[{}]\n", Chip::all().iter().map(Chip::to_json).collect::<Vec<_>>().join(", ")))
        }
        None => Ok(table()),
    };
    text.and_then(|text| output::print(&text)).map_err(|error| render::fail(&error, None))
}

fn table() -> String {
    let line = |[name, flops, memory, rate, network, fabric, aliases]: [&str; 7]| {
        format!("{name:8}  {flops:>12}  {memory:>6}  {rate:>11}  {network:>12}  {fabric:30}  {aliases}")
            .trim_end()
            .to_owned()
            + "\n"
    };
    let row = |chip: &Chip| {
        let [memory, rate] = [chip.memory, chip.memory_bandwidth].map(|bytes| (bytes / 1e9).round().to_string());
        let [flops, network] = [chip.flops["bf16"] / 1e12, chip.network_bandwidth / 1e9].map(|it| it.to_string());
        line([&chip.name, &flops, &memory, &rate, &network, &fabric(&chip.fabric), &chip.aliases.join(", ")])
    };
    let titles = line(["Chip", "bf16 TFLOP/s", "GB", "Memory GB/s", "Network GB/s", "Fabric", "Also called"]);
    titles + &Chip::all().iter().map(row).collect::<String>()
}

fn fabric(fabric: &Fabric) -> String {
    match fabric {
        Fabric::Torus { link_bandwidth, pod, .. } => {
            format!("{}D torus, {} GB/s a link", pod.len(), link_bandwidth / 1e9)
        }
        Fabric::Switch { bandwidth, node } => format!("switch of {node}, {} GB/s", bandwidth / 1e9),
        Fabric::FullMesh { bandwidth, node } => format!("full mesh of {node}, {} GB/s", bandwidth / 1e9),
    }
}
