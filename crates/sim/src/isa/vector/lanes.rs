//! The vector instructions that move values between lanes, or between a lane and a scalar register.

use smalti_ir::Result;

use crate::isa::decoder::{Decoder, Run, in_registers};
use crate::isa::hazards::Unit;
use crate::isa::types::U32;
use crate::lanes::{lanes_of, permlane16_source};

impl Decoder<'_> {
    pub(super) fn between_lanes(&mut self, name: &str) -> Result<Option<Run>> {
        Ok(Some(match name {
            "readfirstlane_b32" => {
                let source = self.read_vectors(1, 1)?.start;
                let result = self.scalar_result(0)?;
                in_registers(move |wave| {
                    let lane = wave.active().trailing_zeros() as usize % 64;
                    result.set(wave, wave.vectors[source][lane].into());
                })
            }
            "readlane_b32" => {
                let source = self.read_vectors(1, 1)?.start;
                let lane = self.uniform(2, U32)?;
                let result = self.scalar_result(0)?;
                in_registers(move |wave| {
                    result.set(wave, wave.vectors[source][lane.get(wave) as usize % wave.size].into())
                })
            }
            "writelane_b32" => {
                let [value, lane] = [self.uniform(1, U32)?, self.uniform(2, U32)?];
                let result = self.write_vectors(0, 1)?.start;
                in_registers(move |wave| {
                    let lane = lane.get(wave) as usize % wave.size;
                    wave.vectors[result][lane] = value.get(wave) as u32;
                })
            }
            "permlane16_b32" | "permlanex16_b32" => self.permute_rows(name == "permlanex16_b32")?,
            "permlane16_swap_b32" => self.swap_groups(16)?,
            "permlane32_swap_b32" => self.swap_groups(32)?,
            _ => return Ok(None),
        }))
    }

    /// Each lane reads a lane of its own row of 16, or if it `crosses_rows` of the other one.
    fn permute_rows(&mut self, crosses_rows: bool) -> Result<Run> {
        let options = self.take_bits("op_sel").unwrap_or_default();
        let [reads_inactive, reads_zero] = [0, 1].map(|position| options.get(position) == Some(&true));
        let source = self.read_vectors(1, 1)?.start;
        let selectors = [self.uniform(2, U32)?, self.uniform(3, U32)?];
        let result = self.write_vectors(0, 1)?.start;
        Ok(in_registers(move |wave| {
            let values = wave.vectors[source];
            let active = wave.active();
            let selectors = selectors.map(|operand| operand.get(wave));
            for lane in lanes_of(active) {
                let other = permlane16_source(selectors, crosses_rows, lane);
                if reads_inactive || active >> other & 1 == 1 {
                    wave.vectors[result][lane] = values[other];
                } else if reads_zero {
                    wave.vectors[result][lane] = 0;
                }
            }
        }))
    }

    /// Swaps the odd groups of `group` lanes of the first operand with the even ones of the second.
    fn swap_groups(&mut self, group: usize) -> Result<Run> {
        self.unit = Unit::Swap;
        self.flag("bound_ctrl");
        self.flag("fi");
        let [a, b] = [self.read_vectors(0, 1)?.start, self.read_vectors(1, 1)?.start];
        self.write_vectors(0, 1)?;
        self.write_vectors(1, 1)?;
        Ok(in_registers(move |wave| {
            let [old_a, old_b] = [wave.vectors[a], wave.vectors[b]];
            for lane in lanes_of(wave.active()) {
                if lane & group != 0 {
                    wave.vectors[a][lane] = old_b[lane ^ group];
                } else {
                    wave.vectors[b][lane] = old_a[lane ^ group];
                }
            }
        }))
    }
}
