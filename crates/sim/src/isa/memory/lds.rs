//! The instructions for LDS, and those that use its crossbar to move values between lanes.

use smalti_ir::{Result, ensure};

use super::atomics::Operands;
use super::{Address, Part, Width};
use crate::isa::counters::{Counter, Effect};
use crate::isa::decoder::{Decoder, Run};
use crate::isa::registers::Span;
use crate::isa::wave::{Vgpr, Wave};
use crate::lanes::{column_of_transpose, lanes_of, swizzle_sources};
use crate::machine::space;

impl Decoder<'_> {
    pub(super) fn lds(&mut self, name: &str) -> Result<Option<Run>> {
        // RDNA's names for what CDNA calls `read2st64` and `write`.
        let renamings = [("load_", "read_"), ("store_", "write_"), ("_2addr", "2"), ("_stride64", "st64")];
        let older = renamings.iter().fold(name.to_owned(), |name, (newer, older)| name.replace(newer, older));
        let (verb, rest) = older.split_once('_').unwrap_or((&older, ""));
        if let Some(element) = older.strip_prefix("read_b64_tr_b").and_then(|bits| bits.parse().ok()) {
            return self.read_transposed(element).map(Some);
        }
        Ok(Some(match (verb, Width::named(rest)) {
            ("read" | "read2" | "read2st64", Some(width)) => {
                let address = self.lds_address(1)?;
                let offsets = self.part_offsets(verb, width)?;
                let registers = self.vectors(0, offsets.len() * width.registers())?.step_by(width.registers());
                self.load(
                    address,
                    width,
                    offsets.into_iter().zip(registers).map(|(offset, first)| Part { offset, first }).collect(),
                )
            }
            ("write" | "write2" | "write2st64", Some(width)) => {
                let address = self.lds_address(0)?;
                let mut parts = Vec::new();
                for (index, offset) in self.part_offsets(verb, width)?.into_iter().enumerate() {
                    parts.push(Part { offset, first: self.vectors(1 + index, width.registers())?.start });
                }
                self.store(address, width, parts)
            }
            ("bpermute" | "permute", _) => self.permute(verb == "bpermute")?,
            ("swizzle", _) => {
                self.take("offset");
                let sources = swizzle_sources(self.immediate() as usize)?;
                self.through_crossbar(1, move |_| sources.map(Some))?
            }
            _ => return self.lds_atomic(name),
        }))
    }

    fn lds_address(&mut self, index: usize) -> Result<Address> {
        Ok(Address::in_lds(self.read_vectors(index, 1)?.start, self.take_number("offset")?.unwrap_or(0)))
    }

    /// The two offsets of a `read2` or `write2` count values, or with `st64` steps of 64 values.
    fn part_offsets(&mut self, verb: &str, width: Width) -> Result<Vec<u64>> {
        if !verb.contains('2') {
            return Ok(vec![0]);
        }
        let unit = width.bytes as u64 * if verb.ends_with("st64") { 64 } else { 1 };
        ["offset0", "offset1"].into_iter().map(|name| Ok(self.take_number(name)?.unwrap_or(0) as u64 * unit)).collect()
    }

    fn lds_atomic(&mut self, name: &str) -> Result<Option<Run>> {
        let Some(update) = self.update_named(&name.replace("_rtn", "")) else { return Ok(None) };
        let returns = name.contains("_rtn");
        let result = if returns { Some(self.vectors(0, update.registers)?.start) } else { None };
        let first = usize::from(returns);
        let address = self.lds_address(first)?;
        let mut data = self.read_vectors(first + 1, update.registers)?.start;
        let mut expected = self.read_vectors(first + 1 + usize::from(update.compares()), update.registers)?.start;
        // CDNA's `cmpst` names the value to compare with first, and RDNA's `cmpstore` last.
        if name.starts_with("cmpst_") {
            std::mem::swap(&mut data, &mut expected);
        }
        Ok(Some(self.atomic(address, update, Operands { data, expected, result })))
    }

    /// Each lane names a lane by its address: the one that it reads if it `pulls`, or else the one that it sends to.
    fn permute(&mut self, pulls: bool) -> Result<Run> {
        let address = self.read_vectors(1, 1)?.start;
        let offset = self.take_number("offset")?.unwrap_or(0) as u32;
        self.through_crossbar(2, move |wave| {
            let named = wave.vectors[address].map(|address| address.wrapping_add(offset) as usize / 4 % wave.size);
            if pulls {
                return named.map(Some);
            }
            let mut senders = [None; 64];
            for sender in lanes_of(wave.active()) {
                senders[named[sender]] = Some(sender);
            }
            senders
        })
    }

    /// Each lane gets the operand `data` of the lane that `sources` gives it, or zero if that is not active.
    fn through_crossbar(
        &mut self,
        data: usize,
        sources: impl Fn(&Wave) -> [Option<usize>; 64] + Send + Sync + 'static,
    ) -> Result<Run> {
        let data = self.read_vectors(data, 1)?.start;
        let result = self.vectors(0, 1)?.start;
        let filled = Span::of_vectors(result, 1);
        self.write_on_return(filled, space::LDS);
        Ok(Box::new(move |wave, machine, _| {
            let active = wave.active();
            let values: Vgpr = sources(wave).map(|source| match source {
                Some(source) if active >> source & 1 == 1 => wave.vectors[data][source],
                _ => 0,
            });
            for lane in lanes_of(active) {
                wave.vectors[result][lane] = values[lane];
            }
            if let Some(trace) = &mut wave.trace {
                trace.through_crossbar();
            }
            wave.counters.issue(Counter::Lds, filled, Effect::None, &wave.status, machine);
            Ok(())
        }))
    }

    /// Each lane reads 64 bits, and gets a column of what its row of lanes has read, in elements of `bits`.
    fn read_transposed(&mut self, bits: usize) -> Result<Run> {
        let address = self.lds_address(1)?;
        let first = self.vectors(0, 2)?.start;
        let read =
            self.load(address, Width { bytes: 8, is_signed: false, half: None }, vec![Part { offset: 0, first }]);
        Ok(Box::new(move |wave, machine, listing| {
            ensure!(
                wave.active() == wave.all_lanes(),
                "a transposing read needs all lanes of wave {}",
                wave.status.index
            );
            read(wave, machine, listing)?;
            let rows: [u64; 64] = std::array::from_fn(|lane| wave.get_vectors(first, 2, lane));
            for lane in 0..wave.size {
                wave.set_vectors(first, 2, lane, column_of_transpose(lane, bits, |source| rows[source]));
            }
            Ok(())
        }))
    }
}
