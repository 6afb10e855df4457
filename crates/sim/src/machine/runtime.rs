//! What the HIP runtime gives a kernel besides its arguments, as code object version 5 lays it out.

use super::{Image, address_of_region, hostcall};
use crate::Launch;

pub const IMPLICIT_ARGUMENTS: u64 = address_of_region(0);
pub const DISPATCH_PACKET: u64 = address_of_region(1);
pub const HOSTCALL_BUFFER: u64 = address_of_region(2);
pub const RUNTIME_REGIONS: usize = 3;

/// The regions at the three addresses above.
pub fn runtime_images(launch: &Launch) -> [Image; RUNTIME_REGIONS] {
    let mut implicit = Image::zeroed("the implicit arguments", 256);
    let mut dispatch = Image::zeroed("the dispatch packet", 64);
    for axis in 0..3 {
        let workgroups = u64::from(launch.grid[axis]);
        let threads = if axis == 0 { launch.threads.into() } else { 1 };
        implicit.set(4 * axis, 4, workgroups); // hidden_block_count
        implicit.set(12 + 2 * axis, 2, threads); // hidden_group_size
        dispatch.set(4 + 2 * axis, 2, threads); // workgroup_size
        dispatch.set(12 + 4 * axis, 4, workgroups * threads); // grid_size
    }
    implicit.set(64, 2, 3); // hidden_grid_dims
    implicit.set(80, 8, HOSTCALL_BUFFER); // hidden_hostcall_buffer
    [implicit, dispatch, hostcall::image()]
}
