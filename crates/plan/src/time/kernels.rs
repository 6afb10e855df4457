//! How long a kernel takes: the longer of its matrix work and its traffic to memory, and the time to start it.

use std::str::FromStr;

use super::Chip;
use crate::problem::work::{Numbers, Work, WorkKind};

/// What a user says of a kernel that smalti does not know. It is for one call with the tensors that the program has.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Cost {
    /// Its matrix work, at the rate of bf16.
    pub flops: f64,
    /// What it reads and writes, if that is not its operands and results once.
    pub bytes: Option<f64>,
    /// The time that it takes, whatever the chip.
    pub seconds: Option<f64>,
}

/// Reads amounts with their units, between commas: `4e12flops,2GB`, `3TFLOP` or `1.5ms`.
impl FromStr for Cost {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const EXPECTED: &str = "expected FLOPs, bytes or a time, such as 3TFLOP,2GB or 1.5ms";
        let mut cost = Self::default();
        for amount in text.split(',') {
            let amount = amount.trim().to_lowercase();
            let number = amount.trim_end_matches(char::is_alphabetic);
            let unit = &amount[number.len()..];
            let number = number.trim().parse::<f64>().ok().filter(|it| (0.0..1e30).contains(it)).ok_or(EXPECTED)?;
            let scaled = |prefix: &str| {
                let (prefix, base) = prefix.strip_suffix('i').map_or((prefix, 1000f64), |prefix| (prefix, 1024.0));
                let power = ["", "k", "m", "g", "t", "p"].iter().position(|&it| it == prefix).ok_or(EXPECTED)?;
                Ok(number * base.powi(power as i32))
            };
            match (unit, unit.trim_end_matches('s').strip_suffix("flop"), unit.strip_suffix('b')) {
                ("s", ..) => cost.seconds = Some(number),
                ("ms", ..) => cost.seconds = Some(number / 1e3),
                ("us" | "µs", ..) => cost.seconds = Some(number / 1e6),
                (_, Some(prefix), _) => cost.flops = scaled(prefix)?,
                (.., Some(prefix)) => cost.bytes = Some(scaled(prefix)?),
                _ => return Err(EXPECTED),
            }
        }
        Ok(cost)
    }
}

/// What takes a kernel the longest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bound {
    /// Its products.
    Matrix,
    /// Reading and writing.
    Memory,
    /// Starting it.
    Latency,
}

/// One run of a kernel.
#[derive(Clone, Copy, Debug)]
pub struct KernelTime {
    pub seconds: f64,
    /// What its products would take at the chip's peak.
    pub at_peak: f64,
    pub bound: Bound,
}

/// The peak of one device for products of `numbers`. A type that the chip lacks is computed in a wider one.
fn peak(chip: &Chip, numbers: Numbers) -> f64 {
    /// A TPU makes an exact product of f32 from this many of bf16. f64 is taken to cost twice an exact f32.
    const PASSES: f64 = 6.0;
    let rate = |names: &[&str]| names.iter().find_map(|&name| chip.flops.get(name).copied());
    let bf16 = rate(&["bf16"]).unwrap_or(1.0);
    let exact = || rate(&["f32"]).unwrap_or(bf16 / PASSES);
    chip.for_device(match numbers {
        Numbers::F64 => rate(&["f64"]).unwrap_or_else(|| exact() / 2.0),
        Numbers::ExactF32 => exact(),
        Numbers::F32 => rate(&["tf32", "f32"]).unwrap_or(bf16),
        Numbers::Half => bf16,
        Numbers::Fp8 => rate(&["fp8"]).unwrap_or(bf16),
        Numbers::Int8 => rate(&["int8"]).unwrap_or(bf16),
        Numbers::Fp4 => rate(&["fp4", "fp8"]).unwrap_or(bf16),
        Numbers::Int4 => rate(&["int4", "int8"]).unwrap_or(bf16),
    })
}

/// How many times `size` the next multiple of the matrix units' width is.
fn padded(chip: &Chip, size: f64) -> f64 {
    let width = f64::from(chip.matrix_width);
    ((size / width).ceil() * width / size).max(1.0)
}

/// How many times its useful work a product of `[m, n, k]` takes. Either side of the result may be the one that is
/// padded.
fn padding(chip: &Chip, sizes: [f64; 3]) -> f64 {
    let [m, n, k] = sizes.map(|size| padded(chip, size));
    k * m.min(n)
}

/// `cost` is what a user has said of it.
pub fn kernel_time(chip: &Chip, work: Option<&Work>, cost: Option<&Cost>, mut bytes: f64) -> KernelTime {
    let efficiency = chip.efficiency;
    let mut at_peak = 0.0;
    let mut share = efficiency.matrix;
    match (work, cost) {
        (Some(work), Some(cost)) => {
            at_peak = work.piece * cost.flops / peak(chip, Numbers::Half);
            bytes = cost.bytes.map_or(bytes, |bytes| work.piece * bytes);
            if let Some(seconds) = cost.seconds {
                let bound = if at_peak > 0.0 { Bound::Matrix } else { Bound::Memory };
                return KernelTime { seconds: work.piece * seconds, at_peak, bound };
            }
        }
        (Some(work), None) => {
            at_peak = work.flops / peak(chip, work.numbers);
            bytes *= work.filled;
            match work.kind {
                WorkKind::Product(sizes) => share /= padding(chip, sizes),
                WorkKind::Attention(depth) => share = efficiency.attention / padded(chip, depth),
                WorkKind::Stated { bytes: stated } => bytes = bytes.max(stated),
                WorkKind::Unknown => {}
            }
        }
        (None, _) => {}
    }
    let matrix = at_peak / share;
    let memory = bytes / (chip.for_device(chip.memory_bandwidth) * efficiency.memory);
    let bound = if chip.latency.kernel > matrix.max(memory) {
        Bound::Latency
    } else if matrix > memory {
        Bound::Matrix
    } else {
        Bound::Memory
    };
    // Where the two are alike, neither hides all of the other.
    KernelTime { seconds: chip.latency.kernel + matrix.hypot(memory), at_peak, bound }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cost_is_read_with_its_units() {
        let cost = |flops, bytes, seconds| Ok(Cost { flops, bytes, seconds });
        assert_eq!("3TFLOP, 2GiB".parse(), cost(3e12, Some(2147483648.0), None));
        assert_eq!("4e12 flops".parse(), cost(4e12, None, None));
        assert_eq!("1.5ms".parse(), cost(0.0, None, Some(0.0015)));
        assert!(["", "3", "-1ms", "3 apples", "1xb"].iter().all(|text| text.parse::<Cost>().is_err()));
    }
}
