//! Giving buffers and scratch their offsets. Those that are never alive together share memory.

use std::cmp::Reverse;
use std::ops::Range;

use hashbrown::HashMap;
use smalti_ir::{Attr, Ir, Op, Result, Type, Value};
use smalti_triton::ttg;

use super::buffers::{allocation_layout, allocations_behind};
use super::scratch::{Move, ROUNDS, scratch_sizes};
use crate::Arch;
use crate::target::Workgroup;
use crate::tensors::{element, int_attr, is_tensor, result, words_per_thread};

/// The attribute that gives the first byte of an op's buffer or scratch.
pub const OFFSET: &str = "allocation.offset";
/// The attribute of a module that gives the bytes that a workgroup needs.
const TOTAL: &str = "ttg.shared";
/// Below this, shared memory does not limit how many workgroups run at once.
const SMALL: u64 = 4 << 10;
/// Each round of a conversion takes two barriers. So many are worth a further workgroup.
const CHEAP_ROUNDS: i64 = 4;
const LEAST_LDS: u64 = 64 << 10;

struct Need {
    op: Op,
    bytes: u64,
    /// In places of ops.
    life: Range<usize>,
    offset: u64,
}

/// The bytes that `op` itself owns.
pub fn own_bytes(ir: &Ir, op: Op) -> Result<u64> {
    let bytes = match op.is::<ttg::LocalAllocOp>(ir) {
        true => allocation_layout(ir, result(ir, op).ty(ir)).map(|(_, bytes)| bytes.min(1 << 40).next_multiple_of(16)),
        false => scratch_sizes(ir, op).map(|sizes| sizes.iter().sum()),
    };
    bytes.map_err(|error| op.blame(ir, error))
}

fn needs(ir: &Ir, root: Op) -> Result<Vec<Need>> {
    let ops: Vec<Op> = root.walk(ir).collect();
    let places: HashMap<Op, usize> = ops.iter().copied().zip(0..).collect();
    let mut needs = Vec::<Need>::new();
    for (place, &op) in ops.iter().enumerate() {
        let bytes = own_bytes(ir, op)?;
        needs.extend((bytes > 0).then_some(Need { op, bytes, life: place..place + 1, offset: 0 }));
        for allocation in op.operands(ir).iter().flat_map(|&value| allocations_behind(ir, value)) {
            let Some(need) = needs.iter_mut().find(|need| need.op == allocation) else { continue };
            // A buffer that a loop uses from outside, or hands to its next trip, lives as long as the loop.
            let is_handed_on = |owner: Op| op.name(ir) == "scf.yield" && op.parent_op(ir) == Some(owner);
            let owners = op.ancestors(ir).filter(|&owner| !owner.is_ancestor_of(ir, allocation) || is_handed_on(owner));
            let whole = owners.filter(|owner| matches!(owner.name(ir), "scf.for" | "scf.while")).last().unwrap_or(op);
            need.life = need.life.start.min(places[&whole])..need.life.end.max(places[&whole] + whole.walk(ir).count());
        }
    }
    Ok(needs)
}

/// Returns the total. Scratch that shares memory needs one more barrier, so small scratch gets its own where that
/// leaves room for as many workgroups.
fn place(needs: &mut [Need]) -> u64 {
    let (apart, packed) = (place_keeping_apart(needs, SMALL), place_keeping_apart(needs, 0));
    let workgroups = |bytes: u64| LEAST_LDS / bytes.max(SMALL);
    if workgroups(apart) == workgroups(packed) && apart <= LEAST_LDS {
        place_keeping_apart(needs, SMALL)
    } else {
        packed
    }
}

fn place_keeping_apart(needs: &mut [Need], most_bytes: u64) -> u64 {
    needs.sort_by_key(|need| Reverse((need.life.len() > 1, need.bytes)));
    for index in 0..needs.len() {
        let (placed, [need, ..]) = needs.split_at_mut(index) else { break };
        let meets = |other: &&Need| {
            need.bytes.max(other.bytes) <= most_bytes
                || other.life.start < need.life.end && need.life.start < other.life.end
        };
        let mut taken: Vec<Range<u64>> =
            placed.iter().filter(meets).map(|other| other.offset..other.offset + other.bytes).collect();
        taken.sort_by_key(|range| range.start);
        need.offset = taken
            .iter()
            .fold(0, |offset, range| if offset + need.bytes <= range.start { offset } else { offset.max(range.end) });
    }
    needs.iter().map(|need| need.offset + need.bytes).max().unwrap_or(0)
}

pub fn bytes_needed(ir: &Ir, module: Op) -> Result<u64> {
    needs(ir, module).map(|mut needs| place(&mut needs))
}

/// Writes the offsets and their total.
pub fn allocate(ir: &mut Ir, module: Op) -> Result<()> {
    let mut needs = needs(ir, module)?;
    let total = place(&mut needs);
    let number = |ir: &Ir, bytes: u64| ir.wrapping_int(Type::I32, bytes.min(i32::MAX as u64) as i64);
    needs.iter().for_each(|need| ir.set_attr(need.op, OFFSET, number(ir, need.offset)));
    ir.set_attr(module, TOTAL, number(ir, total));
    Ok(())
}

/// Has the conversions whose scratch reaches past `limit` work in as many rounds as it takes, as far as they can. So do
/// those whose scratch would leave room for fewer workgroups, in a few rounds.
pub fn fit_conversions(ir: &mut Ir, module: Op, limit: u64) -> Result<()> {
    split_conversions(ir, module, limit, i64::MAX)?;
    let unsplit: Vec<(Op, Option<Attr>)> =
        needs(ir, module)?.iter().map(|it| (it.op, it.op.attr(ir, ROUNDS))).collect();
    let restore = |ir: &mut Ir| {
        for &(op, rounds) in &unsplit {
            match rounds {
                Some(rounds) => ir.set_attr(op, ROUNDS, rounds),
                None => _ = ir.remove_attr(op, ROUNDS),
            }
        }
    };
    let arch = Arch::around(ir, module)?;
    let warps = Workgroup::around(ir, module)?.warps as u32;
    // The registers of the largest tensor and of what it is made from are a lower bound for those of the kernel.
    let largest = module.walk(ir).flat_map(|op| op.results(ir)).filter(|&&value| is_float_tensor(ir, value));
    let registers = 2 * largest.map(|&value| words_per_thread(ir, value)).max().unwrap_or(0);
    let by_registers = arch.workgroups_by_waves(arch.waves_by_registers(registers), warps);
    let workgroups = |ir: &Ir| Ok(arch.workgroups_by_lds(bytes_needed(ir, module)? as u32).min(by_registers));
    let before: Result<u32> = workgroups(ir);
    if before? == by_registers {
        return Ok(());
    }
    split_conversions(ir, module, 0, CHEAP_ROUNDS)?;
    let most = workgroups(ir)?.max(1);
    restore(ir);
    split_conversions(ir, module, arch.lds_for_workgroups(most).into(), CHEAP_ROUNDS)
}

fn is_float_tensor(ir: &Ir, value: Value) -> bool {
    is_tensor(ir, value) && element(ir, value).as_float(ir).is_some()
}

/// Doubles the rounds of the conversions that reach past `limit`, up to `most_rounds`.
fn split_conversions(ir: &mut Ir, module: Op, limit: u64, most_rounds: i64) -> Result<()> {
    loop {
        let mut needs = needs(ir, module)?;
        place(&mut needs);
        let mut has_changed = false;
        for need in needs.iter().filter(|need| {
            need.offset + need.bytes > limit
                && (need.bytes > SMALL || most_rounds > CHEAP_ROUNDS && need.offset < limit)
        }) {
            let rounds = 2 * int_attr(ir, need.op, ROUNDS).unwrap_or(1).max(1);
            let can_split = Move::of(ir, need.op)?.is_some_and(|moved| moved.can_work_in(rounds));
            if rounds <= most_rounds && can_split {
                ir.set_attr(need.op, ROUNDS, ir.wrapping_int(Type::I32, rounds));
                has_changed = true;
            }
        }
        if !has_changed {
            return Ok(());
        }
    }
}
