//! The rates and sizes of an accelerator. Those that smalti knows are in `chips.json`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use smalti_ir::{Result, ensure, error};

/// The types for which a chip may have a rate, from the widest.
pub const NUMBER_TYPES: [&str; 8] = ["f64", "f32", "tf32", "bf16", "fp8", "int8", "fp4", "int4"];

/// The words that say nothing about which chip is meant, as in `NVIDIA H100 80GB HBM3`.
const FILLERS: [&str; 12] =
    ["tpu", "nvidia", "amd", "google", "instinct", "gpu", "sxm", "sxm4", "sxm5", "80gb", "hbm3", "hbm3e"];

static KNOWN: LazyLock<Vec<Chip>> =
    LazyLock::new(|| serde_json::from_str(include_str!("chips.json")).expect("a test reads the chips"));

/// An accelerator. Rates are for the whole chip and one direction, in FLOP/s and bytes/s. Times are in seconds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Chip {
    /// Such as `tpu-v5p` or `h100`.
    pub name: String,
    /// What else people call it.
    #[serde(default)]
    pub aliases: Vec<String>,
    /// The peak of dense matrix work for each type: `bf16`, which also stands for f16, and any of `f64`, `f32`, `tf32`,
    /// `fp8`, `int8`, `fp4` and `int4`.
    pub flops: BTreeMap<String, f64>,
    /// In bytes.
    pub memory: f64,
    /// The peak of that memory.
    pub memory_bandwidth: f64,
    /// As how many devices JAX sees it.
    pub devices: u32,
    /// A product is padded to a multiple of this, along its sum and along one side of its result.
    pub matrix_width: u32,
    /// What joins the chips of a slice or a node.
    pub fabric: Fabric,
    /// Between slices or nodes.
    pub network_bandwidth: f64,
    /// To the memory of the host.
    pub host_bandwidth: f64,
    /// What takes time however little there is to do.
    pub latency: Latency,
    /// The share of each peak that programs reach.
    pub efficiency: Efficiency,
    /// How much communication hides behind compute.
    pub overlap: Overlap,
}

/// See [`Chip::fabric`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
pub enum Fabric {
    /// Each chip has a link to its neighbours in a grid.
    Torus {
        /// To one neighbour.
        link_bandwidth: f64,
        /// The largest slice.
        pod: Vec<u32>,
        /// A side closes to a ring if it is a multiple of this. In three dimensions, all sides must be.
        wraps_from: u32,
    },
    /// A chip can send at its full rate to any other of its node.
    Switch {
        /// That rate.
        bandwidth: f64,
        /// The most chips of a node.
        node: u32,
    },
    /// A chip has a link to each other of its node, so a small group uses only a part of them.
    FullMesh {
        /// The rate of all its links.
        bandwidth: f64,
        /// The chips of a node.
        node: u32,
    },
}

/// See [`Chip::latency`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Latency {
    /// To start a kernel.
    pub kernel: f64,
    /// To start a collective.
    pub collective: f64,
    /// For each step from a chip to the next.
    pub hop: f64,
    /// For each step between slices or nodes.
    pub network_hop: f64,
}

/// See [`Chip::efficiency`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Efficiency {
    /// Large products.
    pub matrix: f64,
    /// The products in an attention kernel.
    pub attention: f64,
    /// Reading and writing memory.
    pub memory: f64,
    /// The fabric, and the way to the host.
    pub links: f64,
    /// The network.
    pub network: f64,
}

/// See [`Chip::overlap`]. Each is the share of its time that a collective hides, if there is enough to compute.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Overlap {
    /// Those of weights and gradients, for which nothing waits at once, and copies to and from the host.
    pub weights: f64,
    /// Those of them that cross the network.
    pub network: f64,
    /// All others, which hide only where XLA splits them and a product into pieces.
    pub activations: f64,
}

/// `name` without what people may add or leave out.
fn plain(name: &str) -> String {
    let name = name.to_ascii_lowercase();
    let words = name.split(|it: char| !it.is_ascii_alphanumeric()).filter(|word| !FILLERS.contains(word));
    words.collect::<String>().trim_start_matches("tpu").to_owned()
}

/// Puts the values of `changes` into `base`, key by key.
fn overlay(base: &mut Value, changes: Value) {
    match (base, changes) {
        (Value::Object(base), Value::Object(changes))
            if changes.get("kind").is_none_or(|it| Some(it) == base.get("kind")) =>
        {
            for (key, change) in changes {
                overlay(base.entry(key).or_insert(Value::Null), change);
            }
        }
        (base, changes) => *base = changes,
    }
}

impl Chip {
    /// The chips that smalti knows.
    pub fn all() -> &'static [Self] {
        &KNOWN
    }

    /// One of those, by its name or by one that people type, such as `v5p` or `H100`.
    pub fn named(name: &str) -> Result<Self> {
        let wanted = plain(name);
        let is_meant = |chip: &&Self| chip.aliases.iter().chain([&chip.name]).any(|known| plain(known) == wanted);
        Self::all().iter().find(is_meant).cloned().ok_or_else(|| {
            let names: Vec<&str> = Self::all().iter().map(|chip| &chip.name[..]).collect();
            error!("there is no chip {name:?}; there are {}", names.join(", "))
        })
    }

    /// Reads a chip of one's own. With the key `like`, it is that known chip but for the keys that are given.
    pub fn from_json(text: &str) -> Result<Self> {
        let invalid = |cause: serde_json::Error| error!("this is no chip: {cause}");
        let mut given: Value = serde_json::from_str(text).map_err(invalid)?;
        if let Some(like) = given.as_object_mut().and_then(|keys| keys.remove("like")) {
            let base = Self::named(like.as_str().ok_or_else(|| error!("'like' must be the name of a chip"))?)?;
            let changes = std::mem::replace(&mut given, serde_json::to_value(base).map_err(invalid)?);
            overlay(&mut given, changes);
        }
        let chip: Self = serde_json::from_value(given).map_err(invalid)?;
        chip.check().map(|()| chip)
    }

    /// The same as JSON.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a chip has only strings as keys")
    }

    /// Fails if a number makes no sense.
    pub(crate) fn check(&self) -> Result<()> {
        ensure!(self.flops.contains_key("bf16"), "'flops' needs a rate for bf16");
        if let Some(other) = self.flops.keys().find(|name| !NUMBER_TYPES.contains(&name.as_str())) {
            return Err(error!("'flops' has {other:?}, which is none of {}", NUMBER_TYPES.join(", ")));
        }
        let (bandwidth, counts) = match &self.fabric {
            Fabric::Torus { link_bandwidth, pod, wraps_from } => {
                ensure!((1..=3).contains(&pod.len()), "'pod' must have one to three sides");
                (link_bandwidth, [&pod[..], &[*wraps_from]].concat())
            }
            Fabric::Switch { bandwidth, node } | Fabric::FullMesh { bandwidth, node } => (bandwidth, vec![*node]),
        };
        let mut counts = counts.into_iter().chain([self.devices, self.matrix_width]);
        ensure!(counts.all(|count| (1..=1 << 16).contains(&count)), "a chip's counts must be from 1 to 65536");
        let rates = [&self.memory, &self.memory_bandwidth, &self.network_bandwidth, &self.host_bandwidth, bandwidth];
        ensure!(
            self.flops.values().chain(rates).all(|&rate| rate >= 1.0),
            "a chip's rates and its memory must be 1 or more"
        );

        let Efficiency { matrix, attention, memory, links, network } = self.efficiency;
        let is_share = |share: &f64| (0.001..=1.0).contains(share);
        ensure!(
            [matrix, attention, memory, links, network].iter().all(is_share),
            "an efficiency must be from 0.001 to 1"
        );
        let Overlap { weights, network, activations } = self.overlap;
        ensure!(
            [weights, network, activations].iter().all(|share| (0.0..=1.0).contains(share)),
            "an overlap must be from 0 to 1"
        );
        let Latency { kernel, collective, hop, network_hop } = self.latency;
        ensure!(
            [kernel, collective, hop, network_hop].iter().all(|time| (0.0..=1.0).contains(time)),
            "a latency must be from 0 to 1"
        );
        Ok(())
    }

    /// The bytes of memory of one device.
    pub fn device_memory(&self) -> u64 {
        self.for_device(self.memory) as u64
    }

    /// One device's share of a rate.
    pub(crate) fn for_device(&self, rate: f64) -> f64 {
        rate / f64::from(self.devices)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_known_chips_make_sense_and_have_the_names_that_people_type() {
        assert_eq!(Chip::all().iter().filter(|chip| chip.check().is_ok()).count(), 14);
        let typed = ["v5p", "TPU v5 lite", "tpu7x", "NVIDIA H100 80GB HBM3", "A100-SXM4-80GB", "AMD Instinct MI300X"];
        let names = typed.map(|name| Chip::named(name).unwrap().name);
        assert_eq!(names, ["tpu-v5p", "tpu-v5e", "tpu-v7", "h100", "a100", "mi300x"]);
        assert!(Chip::named("H100 PCIe").is_err() && Chip::named("tpu").is_err());
    }

    #[test]
    fn a_chip_of_ones_own_may_start_from_a_known_one() {
        let own = Chip::from_json(r#"{"like": "H100", "network_bandwidth": 25e9, "fabric": {"node": 4}}"#).unwrap();
        assert_eq!((own.network_bandwidth, &own.fabric), (25e9, &Fabric::Switch { bandwidth: 450e9, node: 4 }));
        assert_eq!(Chip::from_json(&own.to_json()).unwrap(), own);
        for (changes, words) in [(r#""memroy": 1"#, "unknown field `memroy`"), (r#""flops": {"bf16": 0}"#, "1 or more")]
        {
            let error = Chip::from_json(&format!(r#"{{"like": "h100", {changes}}}"#)).unwrap_err();
            assert!(error.message().contains(words), "{error}");
        }
    }
}
