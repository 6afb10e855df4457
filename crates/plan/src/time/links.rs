//! How long a collective takes among a group of devices.
//!
//! A gather first crosses the network, with only each device's own share, and then spreads within a slice. A scatter is
//! its mirror image, and an all-reduce is both. On a torus, the sides of a group work at once.

use super::placement::{Run, Way};
use super::{Fabric, Machine};
use crate::CollectiveKind;

/// How much faster the devices of one chip talk to each other than over a link.
const WITHIN_CHIP: f64 = 6.0;

/// The time of one collective.
#[derive(Clone, Copy, Debug, Default)]
pub struct Exchange {
    pub latency: f64,
    /// The seconds for which it keeps the fabric busy, and the network.
    pub fabric: f64,
    pub network: f64,
}

impl Exchange {
    /// The libraries for GPUs use both at once.
    pub fn seconds(self, machine: &Machine) -> f64 {
        let is_torus = matches!(machine.chip.fabric, Fabric::Torus { .. });
        self.latency + if is_torus { self.fabric + self.network } else { self.fabric.max(self.network) }
    }
}

/// The share of a tensor that comes from the others, among `count` devices.
fn from_others(count: f64) -> f64 {
    1.0 - 1.0 / count
}

struct Group<'a> {
    machine: &'a Machine,
    runs: &'a [Run],
}

/// `bytes` is the larger of what a device puts in and gets out.
pub fn exchange(machine: &Machine, kind: CollectiveKind, runs: &[Run], bytes: f64) -> Exchange {
    let group = Group { machine, runs };
    let chip = &machine.chip;
    let slices = group.count(|way| way == Way::Network);
    let in_slice = group.count(|way| way != Way::Network);
    let network_rate = chip.for_device(chip.network_bandwidth) * chip.efficiency.network;
    let fabric_seconds = match kind {
        CollectiveKind::AllToAll => group.all_to_all(bytes),
        CollectiveKind::Permute => group.permute(bytes),
        _ => group.gather(bytes),
    };
    let network_bytes = match kind {
        CollectiveKind::AllToAll => bytes * from_others(slices),
        CollectiveKind::Permute if slices > 1.0 => bytes,
        CollectiveKind::Permute => 0.0,
        _ => bytes / in_slice * from_others(slices),
    };
    let rounds = if kind == CollectiveKind::AllReduce { 2.0 } else { 1.0 };
    // Among many slices, a tree takes fewer steps than a ring.
    let network_hops = (slices - 1.0).min(2.0 * slices.log2());
    let (hops, network_hops) = match kind {
        CollectiveKind::Permute => (1.0, network_hops.min(1.0)),
        _ => (group.hops(), network_hops),
    };
    let latency = chip.latency;
    Exchange {
        latency: latency.collective + rounds * (hops * latency.hop + network_hops * latency.network_hop),
        fabric: rounds * fabric_seconds / chip.efficiency.links,
        network: rounds * network_bytes / network_rate,
    }
}

impl Group<'_> {
    fn count(&self, is_meant: impl Fn(Way) -> bool) -> f64 {
        self.runs.iter().filter(|run| is_meant(run.way)).map(|run| run.count as f64).product()
    }

    /// The runs along sides, each with the directions in which a chip can send: two if the run closes to a ring.
    fn sides(&self) -> impl Iterator<Item = (Run, f64)> {
        self.runs.iter().filter_map(|&run| {
            let Way::Side(dim) = run.way else { return None };
            let is_ring = self.machine.wraps(dim) && run.count * run.stride == self.machine.topology[dim];
            Some((run, if is_ring { 2.0 } else { 1.0 }))
        })
    }

    fn hops(&self) -> f64 {
        self.sides().map(|(run, directions)| ((run.count - 1) as f64 / directions).ceil()).sum()
    }

    /// The rate of one link of a torus, or of all that a chip has to the others of this group in its node.
    fn chip_rate(&self) -> f64 {
        match self.machine.chip.fabric {
            Fabric::Torus { link_bandwidth, .. } => link_bandwidth,
            Fabric::Switch { bandwidth, .. } => bandwidth,
            Fabric::FullMesh { bandwidth, node } => {
                let others = self.count(|way| matches!(way, Way::Side(_))) - 1.0;
                bandwidth * others.max(1.0) / f64::from(node.max(2) - 1)
            }
        }
    }

    /// The rate along a side, for each device. The groups that lie between its devices use the same links of a torus.
    fn side_rate(&self, run: Run, directions: f64) -> f64 {
        let sharers = if matches!(self.machine.chip.fabric, Fabric::Torus { .. }) { run.stride as f64 } else { 1.0 };
        self.machine.chip.for_device(self.chip_rate()) * directions / sharers
    }

    fn within_chip(&self, bytes: f64) -> f64 {
        bytes * from_others(self.count(|way| way == Way::Chip)) / (WITHIN_CHIP * self.chip_rate())
    }

    fn gather(&self, bytes: f64) -> f64 {
        let chips = self.count(|way| matches!(way, Way::Side(_)));
        let rate: f64 = self.sides().map(|(run, directions)| self.side_rate(run, directions)).sum();
        // The devices of a chip each fetch a part.
        let own_part = bytes / self.count(|way| way == Way::Chip);
        let between_chips = if chips > 1.0 { own_part * from_others(chips) / rate } else { 0.0 };
        between_chips.max(self.within_chip(bytes))
    }

    /// On a torus, the middle of the longest side is the narrowest place: a quarter of all data crosses it each way.
    fn all_to_all(&self, bytes: f64) -> f64 {
        let across = |(run, directions): (Run, f64)| {
            let count = run.count as f64;
            let share =
                if matches!(self.machine.chip.fabric, Fabric::Torus { .. }) { count / 4.0 } else { from_others(count) };
            bytes * share / self.side_rate(run, directions)
        };
        self.sides().map(across).fold(self.within_chip(bytes), f64::max)
    }

    fn permute(&self, bytes: f64) -> f64 {
        self.sides().map(|(run, _)| bytes / self.side_rate(run, 1.0)).fold(self.within_chip(2.0 * bytes), f64::max)
    }
}
