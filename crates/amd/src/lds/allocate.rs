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
use crate::tensors::{element, int_attr, is_tensor, layout, result, words_per_thread};

/// The attribute that gives the first byte of an op's buffer or scratch.
pub const OFFSET: &str = "allocation.offset";
/// The attribute of a module that gives the bytes that a workgroup needs.
const TOTAL: &str = "ttg.shared";
/// Below this, shared memory does not limit how many workgroups run at once.
const SMALL: u64 = 4 << 10;
/// Each round of a conversion takes two barriers. So many are worth a further workgroup.
const CHEAP_ROUNDS: i64 = 4;

struct Need {
    op: Op,
    bytes: u64,
    /// In places of ops.
    life: Range<usize>,
    /// For scratch, how many ops before it have any.
    turn: Option<usize>,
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
    let mut turns = (0..).peekable();
    for (place, &op) in ops.iter().enumerate() {
        let bytes = own_bytes(ir, op)?;
        if bytes > 0 {
            let turn = turns.next_if(|_| !op.is::<ttg::LocalAllocOp>(ir));
            needs.push(Need { op, bytes, life: place..place + 1, turn, offset: 0 });
        }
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

/// Which scratch gets memory of its own although it could share.
#[derive(Clone, Copy)]
enum Apart {
    /// That of each op and of the next.
    Neighbours,
    /// All that is small.
    Small,
    Nothing,
}

/// Returns the total. An op whose scratch was the last one's needs a further barrier, so scratch is kept apart where that
/// leaves room for as many workgroups.
fn place(ir: &Ir, module: Op, needs: &mut [Need]) -> Result<u64> {
    let budget = Budget::of(ir, module)?;
    let packed = place_keeping_apart(needs, Apart::Nothing);
    let is_free =
        |bytes: u64| bytes <= budget.arch.lds_limit().into() && budget.workgroups(bytes) == budget.workgroups(packed);
    for apart in [Apart::Neighbours, Apart::Small] {
        let bytes = place_keeping_apart(needs, apart);
        if is_free(bytes) {
            return Ok(bytes);
        }
    }
    Ok(place_keeping_apart(needs, Apart::Nothing))
}

/// How many workgroups can run at once.
struct Budget {
    arch: Arch,
    /// An upper bound, from the registers of the largest tensor and of what it is made from.
    by_registers: u32,
}

impl Budget {
    fn of(ir: &Ir, module: Op) -> Result<Self> {
        let (arch, warps) = (Arch::around(ir, module)?, Workgroup::around(ir, module)?.warps as u32);
        // The operands of a dot are read from a buffer piece by piece.
        let is_held_whole = |&value: &Value| {
            let is_operand = layout(ir, value).is_some_and(|layout| ttg::DotOperandAttr::cast(ir, layout).is_some());
            let is_converted = value.producer::<ttg::ConvertLayoutOp>(ir).is_some();
            is_tensor(ir, value) && element(ir, value).as_float(ir).is_some() && (!is_operand || is_converted)
        };
        let values = module.walk(ir).flat_map(|op| op.results(ir)).copied().filter(is_held_whole);
        let types: HashMap<Type, Value> = values.map(|value| (value.ty(ir), value)).collect();
        let registers = types.into_values().map(|value| words_per_thread(ir, value)).max().unwrap_or(0) * 3 / 2;
        Ok(Self { arch, by_registers: arch.workgroups_by_waves(arch.waves_by_registers(registers), warps) })
    }

    fn workgroups(&self, bytes: u64) -> u32 {
        self.arch.workgroups_by_lds(bytes.try_into().unwrap_or(u32::MAX)).min(self.by_registers)
    }
}

fn place_keeping_apart(needs: &mut [Need], apart: Apart) -> u64 {
    needs.sort_by_key(|need| Reverse((need.life.len() > 1, need.bytes, Reverse(need.life.start))));
    for index in 0..needs.len() {
        let (placed, [need, ..]) = needs.split_at_mut(index) else { break };
        let meets = |other: &&Need| {
            let is_kept_apart = match apart {
                Apart::Neighbours => need.turn.zip(other.turn).is_some_and(|(own, other)| own.abs_diff(other) == 1),
                Apart::Small => need.bytes.max(other.bytes) <= SMALL,
                Apart::Nothing => false,
            };
            is_kept_apart || other.life.start < need.life.end && need.life.start < other.life.end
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
    place(ir, module, &mut needs(ir, module)?)
}

/// Writes the offsets and their total.
pub fn allocate(ir: &mut Ir, module: Op) -> Result<()> {
    let mut needs = needs(ir, module)?;
    let total = place(ir, module, &mut needs)?;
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
    let budget = Budget::of(ir, module)?;
    let workgroups =
        |ir: &Ir| needs(ir, module).map(|mut needs| budget.workgroups(place_keeping_apart(&mut needs, Apart::Nothing)));
    if workgroups(ir)? == budget.by_registers {
        return Ok(());
    }
    split_conversions(ir, module, 0, CHEAP_ROUNDS)?;
    let most = workgroups(ir)?.max(1);
    restore(ir);
    split_conversions(ir, module, budget.arch.lds_for_workgroups(most).into(), CHEAP_ROUNDS)
}

/// Doubles the rounds of the conversions that reach past `limit`, up to `most_rounds`.
fn split_conversions(ir: &mut Ir, module: Op, limit: u64, most_rounds: i64) -> Result<()> {
    loop {
        let mut needs = needs(ir, module)?;
        place_keeping_apart(&mut needs, Apart::Nothing);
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
