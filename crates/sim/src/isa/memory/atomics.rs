//! Atomics, in every memory. The lanes update it one after another.

use smalti_ir::{Result, ensure};

use super::Address;
use super::loads_and_stores::part_of_last_word;
use crate::atomics::{AtomicOperation, atomic_operation};
use crate::bits::mask;
use crate::bits::read_le;
use crate::isa::counters::{Counter, Effect};
use crate::isa::decoder::{Decoder, Run};
use crate::isa::registers::Span;
use crate::isa::types::{Type, U32, U64, split_types};
use crate::lanes::lanes_of;
use crate::machine::space;
use crate::machine::{AccessKind, Pointer};
use crate::timing::Direction;

/// What an atomic does to memory.
pub struct Update {
    pub registers: usize,
    /// `None` compares and swaps.
    combine: Option<AtomicOperation>,
}

impl Update {
    pub fn compares(&self) -> bool {
        self.combine.is_none()
    }
}

/// The first registers of an atomic's operands.
pub struct Operands {
    pub data: usize,
    /// What memory is compared with. Without a comparison it is not used.
    pub expected: usize,
    pub result: Option<usize>,
}

impl Decoder<'_> {
    /// Reads the end of a name, such as `add_x2`, `max_num_f32` or `pk_add_f16`.
    pub(super) fn update_named(&self, name: &str) -> Option<Update> {
        let name = name.replace("_num", "");
        let (stem, types) = split_types(name.trim_end_matches("_x2"), self.arch);
        let ty = types.first().copied().unwrap_or(if name.ends_with("_x2") { U64 } else { U32 });
        let operation = match (stem, ty) {
            ("cmpswap" | "cmpst" | "cmpstore", Type::Unsigned(bits)) => {
                return Some(Update { registers: bits as usize / 32, combine: None });
            }
            ("pk_add", Type::Float(format)) => {
                let add = atomic_operation("fadd", 16, Some(format)).ok()?;
                let add_halves =
                    move |old: u64, new: u64| add(old >> 16, new >> 16) << 16 | add(old & mask(16), new & mask(16));
                return Some(Update { registers: 1, combine: Some(Box::new(add_halves)) });
            }
            ("wrxchg" | "storexchg", _) => "swap".to_owned(),
            (_, Type::Float(_)) => format!("f{stem}"),
            ("min" | "max", Type::Unsigned(_)) => format!("u{stem}"),
            _ => stem.to_owned(),
        };
        if ty.bits() < 32 {
            return None;
        }
        let combine = atomic_operation(&operation, ty.bits(), ty.float()).ok()?;
        Some(Update { registers: ty.bits() as usize / 32, combine: Some(combine) })
    }

    pub(super) fn memory_atomic(&mut self, family: &str, name: &str, returns: bool) -> Result<Option<Run>> {
        let Some(update) = self.update_named(name) else { return Ok(None) };
        // A buffer instruction names its data first, and returns to there.
        // The others name a result before their address.
        let (vector, data, scalar) = match (family, returns) {
            ("buffer", _) => (1, 0, 2),
            (_, false) => (0, 1, 2),
            (_, true) => (1, 2, 3),
        };
        let address = self.address(family, vector, scalar)?;
        let data = self.read_vectors(data, update.registers * (1 + usize::from(update.compares())))?.start;
        let result = if returns { Some(self.vectors(0, update.registers)?.start) } else { None };
        let operands = Operands { data, expected: data + update.registers, result };
        Ok(Some(self.atomic(address, update, operands)))
    }

    pub(super) fn atomic(
        &mut self,
        address: Address,
        update: Update,
        Operands { data, expected, result }: Operands,
    ) -> Run {
        let count = update.registers;
        let size = 4 * count;
        let filled = result.map_or(Span::default(), |first| Span::of_vectors(first, count));
        self.write_on_return(filled, address.space());
        let counter = if result.is_some() { Counter::Load } else { self.counter_of_stores() };
        Box::new(move |wave, machine, listing| {
            let addresses = address.resolve(wave)?;
            addresses.record(wave, Direction::Write, size, std::iter::once(0));
            // The memory that the lanes have reached, if any was active and in bounds.
            let mut reached = None;
            for lane in lanes_of(wave.active()) {
                let mut old = 0;
                if addresses.inside(lane, size) == size {
                    let pointer @ Pointer { space, address } = addresses.of(lane, 0);
                    ensure!(address % size as u64 == 0, "misaligned: an atomic of {size} bytes is at {address:#x}");
                    let own = part_of_last_word(machine, pointer, size).unwrap_or(size);
                    let bytes = machine.bytes(&wave.status, lane, pointer, own, AccessKind::Atomic)?;
                    let operand = wave.get_vectors(data, count, lane);
                    old = read_le(bytes);
                    let new = match &update.combine {
                        Some(combine) => combine(old, operand),
                        None if old == wave.get_vectors(expected, count, lane) => operand,
                        None => old,
                    };
                    let new = new.to_le_bytes();
                    ensure!(
                        new[own..size].iter().all(|&byte| byte == 0),
                        "out of bounds: an atomic changes the bytes behind a buffer"
                    );
                    bytes.copy_from_slice(&new[..own]);
                    reached = Some(space);
                }
                if let Some(first) = result {
                    wave.set_vectors(first, count, lane, old);
                }
            }
            let (counter, effect) = match (reached, address.space()) {
                (Some(space::LDS), _) => (Counter::Lds, Effect::WritesLds),
                (None, space::LDS) => (Counter::Lds, Effect::None),
                (None, _) => (counter, Effect::None),
                (Some(_), _) => {
                    wave.counters.check_write_backs(&wave.status, listing)?;
                    (counter, Effect::None)
                }
            };
            wave.counters.issue(counter, filled, effect, &wave.status, machine);
            Ok(())
        })
    }
}
