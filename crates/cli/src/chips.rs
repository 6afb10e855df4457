//! `smalti chips`, and the chip that a flag names.

use std::path::Path;

use clap::Args;
use smalti::Result;
use smalti::explain::{Chip, Fabric};
use smalti_explain::columns::{self, Alignment};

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

/// The spaces in a title make its column wider.
const COLUMNS: [(&str, Alignment); 7] = [
    ("Chip    ", Alignment::Left),
    ("bf16 TFLOP/s", Alignment::Right),
    ("    GB", Alignment::Right),
    ("Memory GB/s", Alignment::Right),
    ("Network GB/s", Alignment::Right),
    ("Fabric                        ", Alignment::Left),
    ("Also called", Alignment::Left),
];

fn table() -> String {
    let mut rows = vec![COLUMNS.map(|(title, _)| title.to_owned()).to_vec()];
    for chip in Chip::all().iter() {
        rows.push(vec![
            chip.name.clone(),
            (chip.flops["bf16"] / 1e12).to_string(),
            (chip.memory / 1e9).round().to_string(),
            (chip.memory_bandwidth / 1e9).round().to_string(),
            (chip.network_bandwidth / 1e9).to_string(),
            fabric(&chip.fabric),
            chip.aliases.join(", "),
        ]);
    }
    columns::aligned(rows, |column| COLUMNS[column].1).join("\n") + "\n"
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
