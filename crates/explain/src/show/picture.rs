//! Which devices hold each piece of a tensor.

use crate::grid::{Cell, Grid};
use crate::partition_spec::{AxisName, listed};
use crate::{Axis, Mesh, Tensor};

/// Only the first pieces are drawn, so the picture is as quick on any mesh.
const MAX_ROWS: i64 = 16;
const MAX_COLUMNS: i64 = 8;
const MAX_DEVICES: i64 = 4;

/// A digit of a device's number.
#[derive(Clone, Copy)]
struct Digit {
    size: i64,
    stride: i64,
}

fn count(digits: &[Digit]) -> i64 {
    digits.iter().map(|digit| digit.size).product()
}

/// What the position `index` along `digits`, from major to minor, adds to a device's number.
fn offset(digits: &[Digit], index: i64) -> i64 {
    digits
        .iter()
        .rev()
        .fold((0, index), |(sum, left), digit| (sum + left % digit.size * digit.stride, left / digit.size))
        .0
}

fn digit(mesh: &Mesh, axis: &Axis) -> Option<Digit> {
    let index = mesh.axes.iter().position(|whole| whole.name == axis.name)?;
    let whole: i64 = mesh.axes[index..].iter().map(|whole| whole.size).product();
    Some(Digit { size: axis.size, stride: (whole / axis.pre_size.unwrap_or(1) / axis.size).max(1) })
}

/// The digits of a device's number that `used` leaves open.
fn spare(mesh: &Mesh, used: &[Digit]) -> Vec<Digit> {
    let mut used = used.to_vec();
    used.sort_by_key(|digit| std::cmp::Reverse(digit.stride));
    used.push(Digit { size: 1, stride: 1 });
    let gap = |above: &mut i64, digit: &Digit| {
        let stride = digit.stride * digit.size;
        Some(Digit { size: (std::mem::replace(above, digit.stride) / stride).max(1), stride })
    };
    used.iter().scan(mesh.devices, gap).collect()
}

/// The last dimension goes across, and all others go down.
pub fn picture(mesh: &Mesh, tensor: &Tensor) -> Grid {
    let digits = |dims: &[Vec<Axis>]| dims.iter().flatten().filter_map(|axis| digit(mesh, axis)).collect::<Vec<_>>();
    let (leading, last) = tensor.dims.split_at(tensor.dims.len().saturating_sub(1));
    let (down, across) = (digits(leading), digits(last));
    let copies = spare(mesh, &[&down[..], &across].concat());
    let (rows, columns) = (count(&down).min(MAX_ROWS), count(&across).min(MAX_COLUMNS));
    let cell = |index: i64| {
        let first = offset(&down, index / columns) + offset(&across, index % columns);
        let device = |copy| (first + offset(&copies, copy)).to_string();
        let label = match count(&copies) {
            all @ ..=MAX_DEVICES => (0..all).map(device).collect::<Vec<_>>().join(","),
            all => format!("{},{},..,{}", device(0), device(1), device(all - 1)),
        };
        Cell { label: format!("{label:^9}"), colour: (index + index / MAX_COLUMNS * 3) as usize }
    };
    let names = |dims: &[Vec<Axis>]| listed(&dims.iter().flatten().map(AxisName::from).collect::<Vec<_>>());
    let sides = [("Down", &down, leading, rows), ("Across", &across, last, columns)];
    let caption = sides.into_iter().filter(|(_, digits, ..)| !digits.is_empty()).map(|(side, digits, dims, drawn)| {
        let cut = if drawn < count(digits) { format!(", of which the first {drawn} are drawn") } else { String::new() };
        format!("{side}: {} pieces along {}{cut}", count(digits), names(dims))
    });
    let holders = format!(
        "Each piece is on {}, numbered in the order of the mesh",
        super::counted(count(&copies).unsigned_abs(), "device")
    );
    Grid {
        caption: caption.chain([holders]).collect(),
        columns: columns as usize,
        cells: (0..rows * columns).map(cell).collect(),
    }
}
