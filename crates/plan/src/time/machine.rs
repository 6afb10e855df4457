//! Chips of one kind, in slices or nodes of one shape.

use std::fmt;

use smalti_ir::{Result, ensure, error};
use smalti_shardy::pure::axis::gcd;

use super::{Chip, Fabric};

/// More devices than this are refused, which keeps the search for their divisors short.
pub const MAX_DEVICES: i64 = 1 << 24;

/// What a user says about a machine. The rest follows from the number of devices.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Hardware {
    /// The kind of chip.
    pub chip: Chip,
    /// How many slices or nodes there are. The default is as few as can hold the devices.
    pub slices: Option<i64>,
    /// The chips along each side of a slice, or those of a node. The default is the shape nearest to a cube.
    pub topology: Option<Vec<i64>>,
}

/// A number of devices on some [`Hardware`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Machine {
    /// The kind of chip.
    pub chip: Chip,
    /// The devices in all.
    pub devices: i64,
    /// The slices or nodes.
    pub slices: i64,
    /// The chips along each side of a slice. A node has one side.
    pub topology: Vec<i64>,
}

/// The divisors of `number`, from the least.
pub fn divisors(number: i64) -> Vec<i64> {
    let small: Vec<i64> = (1..=number.isqrt()).filter(|it| number % it == 0).collect();
    let large = small.iter().rev().map(|it| number / it).filter(|&it| it > number.isqrt());
    small.iter().copied().chain(large).collect()
}

/// The shape of `chips` with `rank` sides that is nearest to a cube, with its sides in rising order.
fn nearest_to_cube(chips: i64, rank: usize) -> Vec<i64> {
    if rank == 1 {
        return vec![chips];
    }
    let with_shortest = |side: i64| [vec![side], nearest_to_cube(chips / side, rank - 1)].concat();
    let sides = divisors(chips).into_iter().filter(|side| side.saturating_pow(rank as u32) <= chips);
    let shapes = sides.map(with_shortest).filter(|shape| shape.is_sorted());
    shapes.min_by_key(|shape| shape.iter().sum::<i64>()).unwrap_or_else(|| with_shortest(1))
}

impl Hardware {
    /// Chips of this kind in the usual slices or nodes.
    pub fn new(chip: Chip) -> Self {
        Self { chip, slices: None, topology: None }
    }

    /// Reads the sides of a slice, such as `4x4x8`.
    pub fn parse_topology(text: &str) -> Option<Vec<i64>> {
        text.split(['x', 'X', '×', '*', ',']).map(|side| side.trim().parse().ok()).collect()
    }

    /// Fails if that many `devices` do not fill the slices.
    pub fn machine(&self, devices: i64) -> Result<Machine> {
        let Self { chip, slices, topology } = self;
        chip.check()?;
        ensure!((1..=MAX_DEVICES).contains(&devices), "a machine has 1 to {MAX_DEVICES} devices, not {devices}");
        // The most chips of a slice or a node, its number of sides, and its name.
        let (largest, rank, unit) = match &chip.fabric {
            Fabric::Torus { pod, .. } => (pod.iter().copied().map(i64::from).product(), pod.len(), "slice"),
            Fabric::Switch { node, .. } | Fabric::FullMesh { node, .. } => (i64::from(*node), 1, "node"),
        };
        // One device may have a chip to itself.
        let per_chip = i64::from(chip.devices);
        ensure!(
            devices == 1 || devices % per_chip == 0,
            "a chip of {} is {per_chip} devices, so there cannot be {devices}",
            chip.name
        );
        let chips = (devices / per_chip).max(1);

        let mut size = match (topology, *slices) {
            (Some(sides), _) => {
                let is_shape = (1..=rank).contains(&sides.len()) && sides.iter().all(|&side| side >= 1);
                ensure!(
                    is_shape,
                    "a {unit} of {} has {rank} {}, of 1 or more",
                    chip.name,
                    if rank == 1 { "side" } else { "sides" }
                );
                sides.iter().fold(1i64, |size, &side| size.saturating_mul(side))
            }
            (None, Some(slices)) => chips / slices.max(1),
            (None, None) => divisors(chips).into_iter().rfind(|&size| size <= largest).unwrap_or(1),
        };
        size = size.max(1);
        let count = slices.unwrap_or((chips / size).max(1));
        if count.checked_mul(size) != Some(chips) {
            let each = if topology.is_some() { format!(" of {size} chips") } else { String::new() };
            let several = slices.map_or(String::new(), |slices| format!("{slices} "));
            return Err(error!("{devices} devices do not fill {several}equal {unit}s{each}"));
        }
        ensure!(size <= largest, "a {unit} of {} has at most {largest} chips, not {size}", chip.name);

        let mut topology = topology.clone().unwrap_or_else(|| nearest_to_cube(size, rank));
        topology.resize(rank, 1);
        Ok(Machine { chip: chip.clone(), devices, slices: count, topology })
    }
}

impl Machine {
    /// How many slices or nodes each axis of a mesh with these `sizes` crosses. The most major positions do.
    pub fn slices_along(&self, sizes: impl IntoIterator<Item = i64>) -> Vec<i64> {
        let take = |left: &mut i64, size: i64| {
            let count = gcd(*left, size);
            *left /= count;
            Some(count)
        };
        sizes.into_iter().scan(self.slices, take).collect()
    }

    /// Whether the side `dim` of a slice closes to a ring.
    pub(crate) fn wraps(&self, dim: usize) -> bool {
        let Fabric::Torus { wraps_from, .. } = self.chip.fabric else { return false };
        let sides = if self.topology.len() == 3 { &self.topology[..] } else { &self.topology[dim..=dim] };
        sides.iter().all(|side| side % i64::from(wraps_from) == 0)
    }
}

/// `512 tpu-v6e, in 2 slices of 16x16`
impl fmt::Display for Machine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let unit = if matches!(self.chip.fabric, Fabric::Torus { .. }) { "slice" } else { "node" };
        let plural = if self.slices == 1 { "" } else { "s" };
        let sides: Vec<String> = self.topology.iter().map(i64::to_string).collect();
        let chips = self.slices * self.topology.iter().product::<i64>();
        write!(f, "{chips} {}, in {} {unit}{plural} of {}", self.chip.name, self.slices, sides.join("x"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn describe(chip: &str, devices: i64, slices: Option<i64>, topology: &[i64]) -> String {
        let topology = (!topology.is_empty()).then(|| topology.to_vec());
        let machine = Hardware { chip: Chip::named(chip).unwrap(), slices, topology }.machine(devices);
        machine.map_or_else(|error| error.message().to_owned(), |machine| machine.to_string())
    }

    #[test]
    fn slices_have_their_usual_shapes() {
        assert_eq!(describe("v5p", 1024, None, &[]), "1024 tpu-v5p, in 1 slice of 8x8x16");
        assert_eq!(describe("v5e", 1024, None, &[]), "1024 tpu-v5e, in 4 slices of 16x16");
        assert_eq!(describe("v6e", 64, Some(2), &[]), "64 tpu-v6e, in 2 slices of 4x8");
        assert_eq!(describe("v7", 512, None, &[]), "256 tpu-v7, in 1 slice of 4x8x8");
        assert_eq!(describe("h100", 64, None, &[]), "64 h100, in 8 nodes of 8");
        assert_eq!(describe("h100", 64, None, &[4]), "64 h100, in 16 nodes of 4");
        assert_eq!(describe("gb200", 128, None, &[]), "128 gb200, in 2 nodes of 64");
    }

    #[test]
    fn what_does_not_add_up_is_refused() {
        assert_eq!(describe("v5p", 64, Some(3), &[]), "64 devices do not fill 3 equal slices");
        assert_eq!(describe("v5p", 64, Some(0), &[]), "64 devices do not fill 0 equal slices");
        assert_eq!(describe("v5p", 64, None, &[4, 4, 8]), "64 devices do not fill equal slices of 128 chips");
        assert_eq!(describe("v5e", 64, None, &[4, 4, 4]), "a slice of tpu-v5e has 2 sides, of 1 or more");
        assert_eq!(describe("h100", 64, Some(2), &[]), "a node of h100 has at most 8 chips, not 32");
    }
}
