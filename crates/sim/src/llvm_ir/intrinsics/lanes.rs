//! Instructions that move values between the lanes of a wave.

use smalti_ir::Result;

use super::Call;
use crate::arch::Arch;
use crate::bits::mask;
use crate::lanes::{column_of_transpose, dpp_enables, dpp_source, permlane16_source, swizzle_sources};
use crate::llvm_ir::memory::Target;
use crate::llvm_ir::text::Type;
use crate::llvm_ir::wave::{Wave, special};
use crate::llvm_ir::{Decoder, Leaf, Value};

/// Where a lane gets its result.
enum Pick {
    Lane(usize),
    /// It keeps its own value of the other operand.
    Old,
    Zero,
}

/// `source` if that lane is active, and else zero, as the crossbar of LDS gives it.
fn if_active(wave: &Wave, source: usize) -> Pick {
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
        let pairs: Vec<_> = self.registers(&source.leaves).into_iter().zip(self.registers(&old.leaves)).collect();
        let leaves = pairs.into_iter().map(|(source, old)| {
            let pick = pick.clone();
            self.emit_wave_op(move |wave, lanes| {
                for (lane, result) in lanes[..wave.size].iter_mut().enumerate() {
                    *result = match pick(wave, lane) {
                        Pick::Lane(other) => wave.get(source, other % wave.size),
                        Pick::Old => wave.get(old, lane),
                        Pick::Zero => 0,
                    };
                }
            })
        });
        Ok(Value { ty: source.ty.clone(), leaves: leaves.collect() })
    }

    pub(super) fn lane_intrinsic(&mut self, call: &Call<'_>) -> Result<Option<Value>> {
        let Some(name) = call.stem.strip_prefix("amdgcn.") else { return Ok(None) };
        let mut register = |index: usize| call.argument(index).and_then(Value::leaf).map(|leaf| self.register(leaf));
        let value = match name {
            // These count the set bits that belong to lower lanes, in one half of a mask.
            "mbcnt.lo" | "mbcnt.hi" => {
                let start = if name == "mbcnt.lo" { 0 } else { 32 };
                let [bits, base] = call.values()?;
                let count = self.lanewise(
                    [bits.leaf()?, base.leaf()?, Leaf::Register(special::LANE)],
                    move |[bits, base, lane]| {
                        base.wrapping_add((bits & mask(lane as u32) >> start).count_ones().into()) & mask(32)
                    },
                );
                call.result(vec![count])
            }
            "ballot" => {
                let condition = register(0)?;
                let all = mask(call.ty.narrow_bits()?);
                call.result(vec![self.emit_wave_op(move |wave, lanes| lanes.fill(wave.ballot(condition) & all))])
            }
            "readfirstlane" => {
                let [source] = call.values()?;
                self.permute(source, source, |wave, _| Pick::Lane(wave.active.trailing_zeros() as usize))?
            }
            "readlane" => {
                let index = register(1)?;
                let [source] = call.values()?;
                self.permute(source, source, move |wave, _| Pick::Lane(wave.uniform(index) as usize))?
            }
            "writelane" => {
                let index = register(1)?;
                let [value, _, old] = call.values()?;
                let first = |wave: &Wave| Pick::Lane(wave.active.trailing_zeros() as usize);
                self.permute(value, old, move |wave, lane| {
                    if wave.uniform(index) as usize % wave.size == lane { first(wave) } else { Pick::Old }
                })?
            }
            "ds.bpermute" => {
                let address = register(0)?;
                let [_, source] = call.values()?;
                self.permute(source, source, move |wave, lane| {
                    if_active(wave, wave.get(address, lane) as usize / 4 % wave.size)
                })?
            }
            "ds.permute" => {
                let address = register(0)?;
                let [_, source] = call.values()?;
                self.permute(source, source, move |wave, lane| {
                    // Of several lanes that send to one, the last wins.
                    let senders = wave
                        .active_lanes()
                        .filter(|&sender| wave.get(address, sender) as usize / 4 % wave.size == lane);
                    senders.last().map_or(Pick::Zero, Pick::Lane)
                })?
            }
            "ds.swizzle" => self.swizzle(call)?,
            "update.dpp" => self.dpp(call, 1)?,
            "mov.dpp" => self.dpp(call, 0)?,
            "permlane16" | "permlanex16" => self.permute_rows(call, name == "permlanex16")?,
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
        let source = call.argument(0)?;
        let pattern = call.constant(1)? as usize;
        let sources = swizzle_sources(pattern)?;
        self.permute(source, source, move |wave, lane| if_active(wave, sources[lane]))
    }

    /// `first` is the position of the source among the arguments. The old value is the first of all.
    fn dpp(&mut self, call: &Call<'_>, first: usize) -> Result<Value> {
        let control = call.constant(first + 1)? as usize;
        let row_mask = call.constant(first + 2)?;
        let bank_mask = call.constant(first + 3)?;
        // `bound_ctrl` says that a lane with nothing to read gets zero.
        let reads_zero = call.constant(first + 4)? != 0;
        let sources = (0..64).map(|lane| dpp_source(self.arch(), control, lane)).collect::<Result<Vec<_>>>()?;
        self.permute(call.argument(first)?, call.argument(0)?, move |wave, lane| match sources[lane] {
            _ if !dpp_enables(row_mask, bank_mask, lane) => Pick::Old,
            Some(source) if wave.is_active(source) => Pick::Lane(source),
            _ if reads_zero => Pick::Zero,
            _ => Pick::Old,
        })
    }

    /// Each lane reads a lane of its own row of 16, or if it `crosses_rows` of the other one.
    fn permute_rows(&mut self, call: &Call<'_>, crosses_rows: bool) -> Result<Value> {
        call.require(self.arch(), self.arch().is_rdna())?;
        let [old, source, low, high] = call.values()?;
        let selectors = [self.register(low.leaf()?), self.register(high.leaf()?)];
        let reads_inactive = call.constant(4)? != 0;
        let zeroes = call.constant(5)? != 0;
        self.permute(source, old, move |wave, lane| {
            let source = permlane16_source(selectors.map(|register| wave.uniform(register)), crosses_rows, lane);
            if reads_inactive || wave.is_active(source) {
                Pick::Lane(source)
            } else if zeroes {
                Pick::Zero
            } else {
                Pick::Old
            }
        })
    }

    /// Swaps the odd groups of `group` lanes of the first operand with the even ones of the second, and gives both.
    fn swap_halves(&mut self, call: &Call<'_>, group: usize) -> Result<Value> {
        call.require(self.arch(), self.arch() == Arch::Gfx950)?;
        let [a, b] = call.values()?;
        let new_a =
            self.permute(b, a, move |_, lane| if lane & group != 0 { Pick::Lane(lane ^ group) } else { Pick::Old })?;
        let new_b =
            self.permute(a, b, move |_, lane| if lane & group == 0 { Pick::Lane(lane ^ group) } else { Pick::Old })?;
        Ok(call.result([new_a.leaves, new_b.leaves].concat()))
    }

    fn read_transposed(&mut self, call: &Call<'_>, bits: usize) -> Result<Value> {
        call.require(self.arch(), self.arch() == Arch::Gfx950)?;
        let read = self.load(Target::of(call.argument(0)?, 8)?, &Type::Int(64))?.leaf()?;
        let read = self.register(read);
        let column = self.emit_wave_op(move |wave, lanes| {
            for (lane, result) in lanes.iter_mut().enumerate() {
                *result = column_of_transpose(lane, bits, |source| wave.get(read, source));
            }
        });
        self.extract_bits(&Value::scalar(Type::Int(64), column), 0, call.ty)
    }
}
