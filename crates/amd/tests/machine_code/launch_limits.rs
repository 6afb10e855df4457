//! What fits on a GPU, and how a workgroup learns its place in the grid.

use smalti_amd::{Arch, Options, Output};
use smalti_ir::{ErrorKind, GpuResource};

use crate::{assembly, in_a_loop, try_compile};

#[test]
fn only_whole_workgroups_count_for_occupancy() {
    for (num_warps, by_registers, whole) in [(8, 3, 2), (16, 6, 4)] {
        let mut options = Options::new(Arch::Gfx942);
        options.num_warps = num_warps;
        let kernel = try_compile(include_str!("faults/whole_groups.ttir"), &options, &[Output::Resources]).unwrap();
        assert_eq!(kernel.resources.as_ref().unwrap().occupancy, by_registers);
        assert_eq!(kernel.occupancy(), Some(whole));
        assert_eq!(kernel.hsaco, None);
    }
}

#[test]
fn too_many_warps_are_a_shortage_and_an_odd_number_is_not() {
    let shortage = |arch, num_warps| {
        let mut options = Options::new(arch);
        options.num_warps = num_warps;
        let failure = try_compile(&in_a_loop(""), &options, &[Output::Ttgir]).unwrap_err();
        let ErrorKind::OutOfResources(shortage) = failure.kind() else { return None };
        Some((shortage.resource, shortage.needed, shortage.limit))
    };
    assert_eq!(shortage(Arch::Gfx942, 32), Some((GpuResource::Threads, 2048, 1024)));
    assert_eq!(shortage(Arch::Gfx1100, 128), Some((GpuResource::Threads, 4096, 1024)));
    assert_eq!(shortage(Arch::Gfx942, 3), None);
}

#[test]
fn y_leaves_out_the_half_of_its_register_that_has_z() {
    let assembly = assembly(include_str!("faults/y_without_z.ttir"), &Options::new(Arch::Gfx1201));
    let reads: Vec<&str> = assembly.lines().filter(|line| line.contains("ttmp7")).collect();
    assert!(matches!(reads[..], [read] if read.contains("s_and_b32") && read.contains("0xffff")), "{reads:?}");
}
