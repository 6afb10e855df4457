//! Instructions that move values between the lanes of a wave.

use smalti_ir::Result;

use super::Call;
use crate::arch::Arch;
use crate::decode::memory::Target;
use crate::decode::wave::{Wave, special};
use crate::decode::{Decoder, Row, Value};
use crate::float::mask;
use crate::lanes::{column_of_transpose, dpp_source, swizzle_sources};
use crate::text::Type;

/// Where a lane gets its result.
enum Pick {
    Lane(usize),
    /// It keeps its own value of the other operand.
    Old,
    Zero,
}

/// `source` if that lane is active, and else zero, as the crossbar of LDS gives it.
fn through_lds(wave: &Wave, source: usize) -> Pick {
    if wave.is_active(source) { Pick::Lane(source) } else { Pick::Zero }
}

impl Decoder<'_> {
    /// Each leaf of `source`, or of `old`, as `pick` says for each lane.
    fn permute(
        &mut self,
        source: &Value,
        old: &Value,
        pick: impl Fn(&Wave, usize) -> Pick + Clone + Send + Sync + 'static,
    ) -> Result<Value> {
        old.check_type(&source.ty)?;
        let pairs: Vec<_> = self.registers(&source.rows).into_iter().zip(self.registers(&old.rows)).collect();
        let rows = pairs.into_iter().map(|(source, old)| {
            let pick = pick.clone();
            self.across(move |wave, lanes| {
                for (lane, result) in lanes[..wave.size].iter_mut().enumerate() {
                    *result = match pick(wave, lane) {
                        Pick::Lane(other) => wave.get(source, other % wave.size),
                        Pick::Old => wave.get(old, lane),
                        Pick::Zero => 0,
                    };
                }
            })
        });
        Ok(Value { ty: source.ty.clone(), rows: rows.collect() })
    }

    pub(super) fn lane_intrinsic(&mut self, call: &Call<'_>) -> Result<Option<Value>> {
        let Some(name) = call.stem.strip_prefix("amdgcn.") else { return Ok(None) };
        let mut register = |index: usize| call.argument(index).and_then(Value::row).map(|row| self.register(row));
        let value = match name {
            "mbcnt.lo" | "mbcnt.hi" => {
                let (start, [bits, base]) = (if name == "mbcnt.lo" { 0 } else { 32 }, call.values()?);
                let count =
                    self.map([bits.row()?, base.row()?, Row::Register(special::LANE)], move |[bits, base, lane]| {
                        base.wrapping_add((bits & mask(lane as u32) >> start).count_ones().into()) & mask(32)
                    });
                call.result(vec![count])
            }
            "ballot" => {
                let (condition, all) = (register(0)?, mask(call.ty.narrow_bits()?));
                call.result(vec![self.across(move |wave, lanes| lanes.fill(wave.ballot(condition) & all))])
            }
            "readfirstlane" => {
                let [source] = call.values()?;
                self.permute(source, source, |wave, _| Pick::Lane(wave.active.trailing_zeros() as usize))?
            }
            "readlane" => {
                let (index, [source]) = (register(1)?, call.values()?);
                self.permute(source, source, move |wave, _| Pick::Lane(wave.uniform(index) as usize))?
            }
            "writelane" => {
                let (index, [value, _, old]) = (register(1)?, call.values()?);
                let first = |wave: &Wave| Pick::Lane(wave.active.trailing_zeros() as usize);
                self.permute(value, old, move |wave, lane| {
                    if wave.uniform(index) as usize % wave.size == lane { first(wave) } else { Pick::Old }
                })?
            }
            "ds.bpermute" => {
                let (address, [_, source]) = (register(0)?, call.values()?);
                self.permute(source, source, move |wave, lane| {
                    through_lds(wave, wave.get(address, lane) as usize / 4 % wave.size)
                })?
            }
            "ds.permute" => {
                let (address, [_, source]) = (register(0)?, call.values()?);
                self.permute(source, source, move |wave, lane| {
                    let senders = wave
                        .active_lanes()
                        .filter(|&sender| wave.get(address, sender) as usize / 4 % wave.size == lane);
                    senders.last().map_or(Pick::Zero, Pick::Lane)
                })?
            }
            "ds.swizzle" => self.swizzle(call)?,
            "update.dpp" => self.dpp(call, 1)?,
            "mov.dpp" => self.dpp(call, 0)?,
            "permlane16" | "permlanex16" => self.permute_rows(call, if name == "permlane16" { 0 } else { 16 })?,
            "permlane16.swap" => self.swap_halves(call, 16)?,
            "permlane32.swap" => self.swap_halves(call, 32)?,
            "ds.read.tr16.b64" => self.read_transposed(call, 16)?,
            "ds.read.tr8.b64" => self.read_transposed(call, 8)?,
            "ds.read.tr4.b64" => self.read_transposed(call, 4)?,
            _ => return Ok(None),
        };
        Ok(Some(value))
    }

    fn swizzle(&mut self, call: &Call<'_>) -> Result<Value> {
        let (source, pattern) = (call.argument(0)?, call.constant(1)? as usize);
        let sources = swizzle_sources(pattern)?;
        self.permute(source, source, move |wave, lane| through_lds(wave, sources[lane]))
    }

    /// `first` is the position of the source among the arguments. The old value is the first of all.
    fn dpp(&mut self, call: &Call<'_>, first: usize) -> Result<Value> {
        let [control, rows, banks, zeroes] = [1, 2, 3, 4].map(|index| call.constant(first + index));
        let (control, rows, banks, zeroes) = (control? as usize, rows?, banks?, zeroes? != 0);
        let sources = (0..64).map(|lane| dpp_source(self.arch(), control, lane)).collect::<Result<Vec<_>>>()?;
        self.permute(call.argument(first)?, call.argument(0)?, move |wave, lane| {
            match sources[lane].filter(|&source| wave.is_active(source)) {
                _ if rows >> (lane / 16) & banks >> (lane / 4 % 4) & 1 == 0 => Pick::Old,
                Some(source) => Pick::Lane(source),
                None if zeroes => Pick::Zero,
                None => Pick::Old,
            }
        })
    }

    /// Each lane reads a lane of its own row of 16, or with `flip` of the other one, which four bits choose.
    fn permute_rows(&mut self, call: &Call<'_>, flip: usize) -> Result<Value> {
        call.require(self.arch(), self.arch().is_rdna())?;
        let [old, source, low, high] = call.values()?;
        let choices = [self.register(low.row()?), self.register(high.row()?)];
        let (reads_inactive, zeroes) = (call.constant(4)? != 0, call.constant(5)? != 0);
        self.permute(source, old, move |wave, lane| {
            let source = (lane & !15 ^ flip) | (wave.uniform(choices[lane / 8 % 2]) >> (4 * (lane % 8)) & 15) as usize;
            if reads_inactive || wave.is_active(source) {
                Pick::Lane(source)
            } else if zeroes {
                Pick::Zero
            } else {
                Pick::Old
            }
        })
    }

    /// Swaps the odd runs of `run` lanes of the first operand with the even ones of the second.
    fn swap_halves(&mut self, call: &Call<'_>, run: usize) -> Result<Value> {
        call.require(self.arch(), self.arch() == Arch::Gfx950)?;
        let [a, b] = call.values()?;
        let taking = |wanted: usize| {
            move |_: &Wave, lane: usize| if lane & run == wanted { Pick::Lane(lane ^ run) } else { Pick::Old }
        };
        Ok(call.result([self.permute(b, a, taking(run))?.rows, self.permute(a, b, taking(0))?.rows].concat()))
    }

    fn read_transposed(&mut self, call: &Call<'_>, bits: usize) -> Result<Value> {
        call.require(self.arch(), self.arch() == Arch::Gfx950)?;
        let read = self.load(Target::of(call.argument(0)?, 8)?, &Type::Int(64))?.row()?;
        let read = self.register(read);
        let column = self.across(move |wave, lanes| {
            for (lane, result) in lanes.iter_mut().enumerate() {
                *result = column_of_transpose(lane, bits, |source| wave.get(read, source));
            }
        });
        self.bits_of(&Value::scalar(Type::Int(64), column), 0, call.ty)
    }
}
