//! What the HIP runtime gives a kernel besides its arguments, as code object version 5 lays it out.

use super::{Image, address_of_region, hostcall};
use crate::Launch;

pub const IMPLICIT_ARGUMENTS: u64 = address_of_region(0);
pub const DISPATCH_PACKET: u64 = address_of_region(1);
pub const HOSTCALL_BUFFER: u64 = address_of_region(2);
pub const RUNTIME_REGIONS: usize = 3;

/// A region of zeros but for these fields, each an offset, a size and a value.
pub fn image(name: &str, size: usize, fields: impl IntoIterator<Item = (usize, usize, u64)>) -> Image {
    let mut bytes = vec![0; size];
    for (offset, size, value) in fields {
        bytes[offset..][..size].copy_from_slice(&value.to_le_bytes()[..size]);
    }
    Image { name: name.to_owned(), bytes, is_constant: false }
}

pub fn runtime_images(launch: &Launch) -> [Image; RUNTIME_REGIONS] {
    let (groups, threads) = (launch.grid.map(u64::from), [launch.threads.into(), 1, 1]);
    let implicit = (0..3).flat_map(|axis| [(4 * axis, 4, groups[axis]), (12 + 2 * axis, 2, threads[axis])]);
    let dispatch =
        (0..3).flat_map(|axis| [(4 + 2 * axis, 2, threads[axis]), (12 + 4 * axis, 4, groups[axis] * threads[axis])]);
    [
        image("the implicit arguments", 256, implicit.chain([(64, 2, 3), (80, 8, HOSTCALL_BUFFER)])),
        image("the dispatch packet", 64, dispatch),
        hostcall::image(),
    ]
}
