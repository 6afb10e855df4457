//! What the runtime and the hardware set up before a wave's first instruction.

use smalti_ir::Result;

use super::memory::SCRATCH_RESOURCE;
use super::object::{ArgumentInfo, UserSgpr};
use super::wave::{Wave, register};
use super::{ARGUMENT_SEGMENT, Code};
use crate::Launch;
use crate::arch::Arch;
use crate::bits::mask;
use crate::bits::read_le;
use crate::machine::{
    AccessKind, DISPATCH_PACKET, HOSTCALL_BUFFER, LDS_APERTURE, PRIVATE_APERTURE, Regions, UNINITIALIZED,
};

/// Fills the argument segment with `values` for the caller's arguments, and the hidden ones from `launch`.
/// Gives a copy.
pub fn write_arguments(code: &Code, launch: &Launch, values: &[u64], regions: &mut Regions<'_>) -> Result<Vec<u8>> {
    let info = &code.object.info;
    let mut segment = vec![0; code.argument_bytes()];
    let mut values = values.iter().copied();
    for argument in &info.arguments {
        let value = if argument.is_hidden() { hidden_value(argument, launch) } else { values.next().unwrap_or(0) };
        let size = argument.size.min(8);
        segment[argument.offset..][..size].copy_from_slice(&value.to_le_bytes()[..size]);
    }
    regions.exclusive().bytes(ARGUMENT_SEGMENT, segment.len(), AccessKind::Write(&segment))?.copy_from_slice(&segment);
    Ok(segment)
}

fn hidden_value(argument: &ArgumentInfo, launch: &Launch) -> u64 {
    match argument.kind.trim_start_matches("hidden_") {
        "block_count_x" => launch.grid[0].into(),
        "block_count_y" => launch.grid[1].into(),
        "block_count_z" => launch.grid[2].into(),
        "group_size_x" => launch.threads.into(),
        "group_size_y" | "group_size_z" => 1,
        "grid_dims" => 3,
        "hostcall_buffer" => HOSTCALL_BUFFER,
        "dynamic_lds_size" => launch.lds_bytes.into(),
        "shared_base" => LDS_APERTURE >> 32,
        "private_base" => PRIVATE_APERTURE >> 32,
        // Offsets and remainders are zero, and there is no heap or queue to point to.
        _ => 0,
    }
}

/// Gives `wave` the registers with which it starts in the workgroup `group`. Some may be preloaded from `arguments`.
pub fn set_registers(wave: &mut Wave, code: &Code, arguments: Option<&[u8]>, group: [u32; 3]) {
    let descriptor = &code.object.descriptor;
    wave.scalars.fill(UNINITIALIZED as u32);
    wave.vectors.fill([UNINITIALIZED as u32; 64]);
    wave.vectors[0] = std::array::from_fn(|lane| wave.status.thread(lane) as u32);
    if code.arch() == Arch::Gfx908 {
        // The thread's y and z have registers of their own.
        for register in wave.vectors.iter_mut().take(3).skip(1) {
            register.fill(0);
        }
    }
    wave.set_scalars(register::EXEC, 2, mask(wave.status.threads as u32));
    wave.scc = false;
    wave.mode = descriptor.mode;

    let mut words = Vec::new();
    for user_sgpr in &descriptor.user_sgprs {
        let pair = |value: u64| [value as u32, (value >> 32) as u32];
        match user_sgpr {
            UserSgpr::ScratchResource => words.extend(SCRATCH_RESOURCE),
            UserSgpr::DispatchPacket => words.extend(pair(DISPATCH_PACKET)),
            UserSgpr::ArgumentSegment => words.extend(pair(ARGUMENT_SEGMENT)),
            UserSgpr::Queue | UserSgpr::DispatchId | UserSgpr::FlatScratch => words.extend(pair(0)),
            UserSgpr::PrivateSize => words.push(descriptor.private_bytes),
        }
    }
    if let Some(arguments) = arguments {
        words.extend(descriptor.preloaded_words.clone().map(|word| read_le(&arguments[4 * word..][..4]) as u32));
    }
    words.resize(descriptor.user_registers, UNINITIALIZED as u32);

    // The ids of the workgroup follow the user SGPRs, unless they have registers of their own.
    if code.arch().has_architected_ids() {
        wave.scalars[register::TTMP + 7] = group[1] & 0xFFFF | group[2] << 16;
        wave.scalars[register::TTMP + 8] = (wave.status.index as u32) << 25;
        wave.scalars[register::TTMP + 9] = group[0];
    } else {
        words.extend((0..3).filter(|&axis| descriptor.has_workgroup_id[axis]).map(|axis| group[axis]));
        // The wave's offset in scratch memory. Here each thread has a memory of its own.
        words.push(0);
    }
    wave.scalars[..words.len()].copy_from_slice(&words);
}
