//! Loads to scalar registers.

use smalti_ir::{Result, ensure};

use super::Width;
use crate::bits::mask;
use crate::isa::counters::{Counter, Effect};
use crate::isa::decoder::{Decoder, Run, Uniform};
use crate::isa::registers::Span;
use crate::isa::syntax::OperandKind;
use crate::isa::types::{U32, U64};
use crate::isa::{ARGUMENT_SEGMENT, IMAGE};
use crate::machine::AccessKind;
use crate::timing::{Direction, Work};

const MAX_BYTES: usize = 64;

impl Decoder<'_> {
    pub(in crate::isa) fn scalar_load(&mut self, name: &str) -> Result<Option<Run>> {
        let width = Width::named(name.trim_start_matches("load_")).filter(|width| width.bytes <= MAX_BYTES);
        let Some(width) = width else { return Ok(None) };
        let OperandKind::Scalars { first, count } = self.operand(0)?.kind else {
            return Err(self.unsupported_operands());
        };
        self.take_cache_policy();
        let base = self.uniform(1, U64)?;
        let offset = self.uniform(2, U32)?;
        let constant = self.take_number("offset")?.unwrap_or(0);
        self.write_scalars(first, count);
        self.work = Some(Work::ScalarLoad);

        Ok(Some(Box::new(move |wave, machine, _| {
            let offset = if let Uniform::Constant(signed) = offset { signed } else { offset.get(wave) & mask(32) };
            let address = base.get(wave).wrapping_add(offset).wrapping_add_signed(constant);
            let alignment = width.bytes.min(4);
            ensure!(
                address % alignment as u64 == 0,
                "misaligned: a scalar load is at {address:#x}, which is no multiple of {alignment}"
            );

            // The arguments and the constants of the code stay in the scalar cache.
            let is_cached = [IMAGE, ARGUMENT_SEGMENT].iter().any(|&start| address.wrapping_sub(start) < 1 << 28);
            if !is_cached && let Some(trace) = &mut wave.trace {
                trace.in_global(Direction::Read, width.bytes, &[(0, address)]);
            }

            let size = needed_bytes(width.bytes, machine.global.room(address));
            let mut bytes = [0; MAX_BYTES];
            bytes[..size].copy_from_slice(machine.global.bytes(address, size, AccessKind::Read)?);
            for (register, word) in wave.scalars[first..first + count].iter_mut().zip(bytes.as_chunks().0) {
                *register = if width.bytes < 4 { width.extend(word) } else { u32::from_le_bytes(*word) };
            }
            wave.counters.issue(Counter::Scalar, Span::of_scalars(first, count), Effect::None, &wave.status, machine);
            Ok(())
        })))
    }
}

/// How many of the `bytes` of a load must be in a buffer that has `room` for so many.
///
/// LLVM loads a whole word for a part of it, and four words for three, so these may hang over the end.
fn needed_bytes(bytes: usize, room: usize) -> usize {
    let least = if bytes == 16 { 9 } else { bytes.saturating_sub(3).max(1) };
    if bytes >= 4 && (least..bytes).contains(&room) { room } else { bytes }
}
