//! What each instruction means for the accesses that are outstanding.

use super::listing::{Instruction, Listing, number};
use crate::Arch;
use crate::target::Generation;

/// What the hardware counts. The instructions of one counter complete in order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Counter {
    /// `lgkmcnt` or `dscnt`
    Lds,
    /// `vmcnt` or `loadcnt`. On CDNA it has the stores too.
    Loads,
    /// `vscnt` or `storecnt`
    Stores,
}

/// An access that something may have to wait for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Lds,
    LoadToLds,
    /// Also an atomic that returns a value.
    Load,
    /// Also an atomic that returns nothing.
    Store,
    WriteBack,
}

impl Kind {
    pub const ALL: [Self; 5] = [Self::Lds, Self::LoadToLds, Self::Load, Self::Store, Self::WriteBack];

    pub fn name(self) -> &'static str {
        match self {
            Self::Lds => "an access to LDS",
            Self::LoadToLds => "a load to LDS",
            Self::Load => "a load",
            Self::Store => "a store",
            Self::WriteBack => "a write-back of the cache",
        }
    }
}

#[derive(Default)]
pub struct Effect {
    /// The accesses that it orders, which must be complete by now.
    pub orders: &'static [Kind],
    /// For each [`Counter`], how many instructions may still be outstanding after it.
    pub waits: [Option<u32>; 3],
    /// The counter that it adds to.
    pub counter: Option<Counter>,
    /// The access that it starts.
    pub starts: Option<Kind>,
    /// Where it may jump to.
    pub target: Option<usize>,
    /// Whether the next instruction never follows it.
    pub ends_block: bool,
}

pub fn of(listing: &Listing, arch: Arch) -> Vec<Effect> {
    let instructions = &listing.instructions;
    let effect = |(index, instruction): (usize, &Instruction)| match instruction.mnemonic().split('_').next() {
        Some("s") => scalar(instruction, &instructions[index + 1..], arch),
        Some("ds") => lds(instruction),
        Some("global" | "buffer" | "flat" | "scratch") => vector_memory(instruction, arch),
        _ => Effect::default(),
    };
    instructions.iter().enumerate().map(effect).collect()
}

fn store_counter(arch: Arch) -> Counter {
    if arch.is_cdna() { Counter::Loads } else { Counter::Stores }
}

fn scalar(instruction: &Instruction, later: &[Instruction], arch: Arch) -> Effect {
    let mut effect = Effect { target: instruction.target, ..Effect::default() };
    match instruction.mnemonic() {
        "s_branch" | "s_setpc_b64" | "s_endpgm" => effect.ends_block = true,
        "s_barrier" | "s_barrier_signal" if !arch.is_cdna() && starts_with_invalidation(later) => {
            effect.orders = &[Kind::Lds, Kind::Load, Kind::Store];
        }
        "s_barrier" | "s_barrier_signal" => effect.orders = &[Kind::Lds],
        "s_sleep" if number(instruction.operands()) == Some(0) => effect.orders = &Kind::ALL,
        // On RDNA a function returns without waiting for its stores.
        "s_swappc_b64" if !arch.is_cdna() => {
            effect.counter = Some(Counter::Stores);
            effect.starts = Some(Kind::Store);
        }
        _ => effect.waits = waits(instruction),
    }
    effect
}

fn is_invalidation(mnemonic: &str) -> bool {
    (mnemonic.starts_with("buffer_") || mnemonic.starts_with("global_")) && mnemonic.contains("inv")
}

/// Whether the acquire fence of a barrier comes first in `instructions`. Any other acquire first waits for stores.
fn starts_with_invalidation(instructions: &[Instruction]) -> bool {
    for instruction in instructions {
        let mnemonic = instruction.mnemonic();
        if is_invalidation(mnemonic) {
            return true;
        }
        let is_passed = match mnemonic {
            "s_barrier" | "s_barrier_signal" | "s_setpc_b64" | "s_swappc_b64" | "s_endpgm" => false,
            _ if instruction.target.is_some() => false,
            _ if mnemonic.starts_with("s_") => waits(instruction)[Counter::Stores as usize].is_none(),
            _ => mnemonic.starts_with("v_") || mnemonic.starts_with("scratch_"),
        };
        if !is_passed {
            break;
        }
    }
    false
}

fn waits(instruction: &Instruction) -> [Option<u32>; 3] {
    let Some(name) = instruction.mnemonic().strip_prefix("s_wait") else { return [None; 3] };
    let operands = instruction.operands();
    let count = |text: &str| number(text.trim()).map(|count| count as u32);
    let field = |name: &str| count(operands.split_once(name)?.1.split_once(')')?.0);
    let only = count(operands.trim_start_matches("null,"));
    // A wait for two counters has that of LDS in its low byte.
    let low = only.map(|both| both & 0x3F);
    let high = only.map(|both| both >> 8 & 0x3F);
    match name {
        "cnt" if only == Some(0) => [only, only, None],
        "cnt" => [field("lgkmcnt("), field("vmcnt("), None],
        "cnt_lgkmcnt" | "_dscnt" => [only, None, None],
        "cnt_vmcnt" | "_loadcnt" => [None, only, None],
        "cnt_vscnt" | "_storecnt" => [None, None, only],
        "_loadcnt_dscnt" => [low, high, None],
        "_storecnt_dscnt" => [low, None, high],
        _ => [None; 3],
    }
}

fn lds(instruction: &Instruction) -> Effect {
    let mnemonic = instruction.mnemonic();
    let is_between_lanes = mnemonic.contains("permute") || mnemonic.contains("swizzle");
    let starts = if is_between_lanes { None } else { Some(Kind::Lds) };
    Effect { counter: Some(Counter::Lds), starts, ..Effect::default() }
}

fn vector_memory(instruction: &Instruction, arch: Arch) -> Effect {
    let mnemonic = instruction.mnemonic();
    if is_invalidation(mnemonic) {
        return Effect::default();
    }
    let operands = instruction.operands();
    let has = |modifier: &str| operands.split(' ').any(|word| word == modifier);
    let is_load = mnemonic.contains("_load");
    let returns =
        if arch.generation() == Generation::Rdna4 { operands.contains("_RETURN") } else { has("glc") || has("sc0") };
    let kind = match mnemonic {
        "buffer_wbl2" | "global_wb" => Kind::WriteBack,
        _ if is_load && (mnemonic.contains("_lds") || has("lds")) => Kind::LoadToLds,
        _ if is_load || mnemonic.contains("_atomic") && returns => Kind::Load,
        _ => Kind::Store,
    };
    let counter = if matches!(kind, Kind::Load | Kind::LoadToLds) { Counter::Loads } else { store_counter(arch) };

    // No other thread sees a spill. gfx908 and gfx90a make them with buffer instructions that have no register for the
    // offset.
    let is_spill = mnemonic.starts_with("scratch_")
        || matches!(arch, Arch::Gfx908 | Arch::Gfx90a)
            && mnemonic.starts_with("buffer_")
            && has("off,")
            && has("s[0:3],");
    if is_spill {
        return Effect { counter: Some(counter), ..Effect::default() };
    }
    let is_write = !is_load && kind != Kind::WriteBack;
    let orders: &[Kind] = if is_write { &[Kind::WriteBack] } else { &[] };
    Effect { orders, counter: Some(counter), starts: Some(kind), ..Effect::default() }
}
