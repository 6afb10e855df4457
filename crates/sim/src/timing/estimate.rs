//! From replays on one compute unit to the time of a whole launch.
//!
//! Two replays are made. The first keeps the compute unit full, and gives its steady pace, along with all that a
//! profile says of units and lines. The second runs the last round of the launch alone, which may leave the GPU partly
//! idle.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use smalti_ir::{Result, ensure};

use super::compute_unit::{Model, Schedule};
use super::hardware::{Hardware, SIMDS};
use super::{Bound, Profile, Recording, Unit, reuse};
use crate::Launch;
use crate::isa::Code;

/// A unit that is busy for this share of the time bounds the kernel.
const SATURATED: f64 = 0.7;

impl Profile {
    /// Replays the `recording` of a `launch` of `code`.
    pub(crate) fn new(code: &Code, launch: &Launch, recording: Recording) -> Result<Self> {
        let workgroups = launch.workgroups();
        ensure!(workgroups > 0, "the grid has no workgroup whose time could be estimated");
        let mut sample = recording.into_workgroups();
        // A launch that fits the GPU at once ends with its longest workgroups.
        sample.sort_by_key(|waves| Reverse(waves.iter().map(|trace| trace.steps.len()).sum::<usize>()));

        let hardware = &Hardware::of(code.arch());
        let descriptor = &code.object.descriptor;
        let waves = sample[0].len();
        let lds_bytes = descriptor.lds_bytes + launch.lds_bytes;
        let resident = hardware.resident_workgroups(waves as u32, descriptor.allocated_registers, lds_bytes) as usize;
        let shares_from_memory = reuse::shares_from_memory(&sample, workgroups, code.instructions.len());
        let model = Model { hardware, code, sample: &sample, shares_from_memory };

        // The first workgroups start together on an empty unit, and are not measured. By Little's law, the others then
        // follow each other at their mean lifetime divided by the number of slots.
        let measured = (2 * resident).next_multiple_of(sample.len());
        let busy_units = hardware.compute_units;
        let full =
            model.replay(&Schedule { resident, measured: resident..resident + measured, refills: true, busy_units });
        let busy_cycles = full.lifetimes as f64 / resident as f64;
        let cycles_per_workgroup = busy_cycles / measured as f64;
        let cycles = launch_cycles(&model, workgroups, resident as u64, cycles_per_workgroup);

        let busy: BTreeMap<Unit, f64> =
            full.tally.busy_cycles().map(|(unit, cycles)| (unit, (cycles / busy_cycles).min(1.0))).collect();
        // Of units that are equally busy, the first is named.
        let bound = match busy.iter().rev().max_by(|a, b| a.1.total_cmp(b.1)) {
            Some((&unit, &share)) if share >= SATURATED => Bound::Throughput(unit),
            _ => Bound::Latency(full.tally.commonest_stall()),
        };
        let (lines, instructions) = full.tally.costs(code, (measured * waves) as f64);
        Ok(Self {
            product: hardware.product,
            cycles,
            seconds: cycles as f64 / (1e9 * hardware.gigahertz),
            workgroups,
            compute_units: hardware.compute_units,
            cycles_per_workgroup,
            resident_workgroups: resident as u32,
            waves_per_simd: (resident * waves) as f64 / SIMDS as f64,
            bound,
            busy,
            lines,
            instructions,
        })
    }
}

/// The busiest compute unit runs some full rounds of workgroups at the steady pace, and then a last one by itself.
fn launch_cycles(model: &Model<'_>, workgroups: u64, resident: u64, cycles_per_workgroup: f64) -> u64 {
    let units = model.hardware.compute_units;
    let earlier_rounds = (workgroups - 1) / (units * resident);
    let left = workgroups - earlier_rounds * units * resident;
    let in_last_round = left.div_ceil(units) as usize;
    let schedule =
        Schedule { resident: in_last_round, measured: 0..in_last_round, refills: false, busy_units: left.min(units) };
    ((earlier_rounds * resident) as f64 * cycles_per_workgroup) as u64 + model.replay(&schedule).end
}
