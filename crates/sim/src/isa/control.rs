//! Branches, calls, waits, barriers, and the hardware's own registers.

use smalti_ir::{Result, bail, ensure, error};

use super::IMAGE;
use super::counters::{Counter, Effect};
use super::decoder::{Decoder, Run, Uniform, in_registers};
use super::hazards::Unit;
use super::registers::Span;
use super::types::{U32, U64};
use super::wave::{Wave, register};
use crate::bits::mask;
use crate::machine::State;
use crate::timing::{Barrier, Work};

/// The number of MODE among the hardware's registers.
const MODE: u32 = 1;
/// The registers that say where a wave runs, which here is always the first compute unit: HW_ID, XCC_ID, HW_ID1 and
/// HW_ID2.
const HARDWARE_IDS: [u32; 4] = [4, 20, 23, 24];

impl Decoder<'_> {
    pub(super) fn control(&mut self, name: &str) -> Result<Option<Run>> {
        let immediate = self.immediate();
        Ok(Some(match name {
            "endpgm" => in_registers(|wave| wave.status.state = State::Ended),
            "branch" => self.branch(|_| true)?,
            "cbranch_scc0" => self.branch(|wave| !wave.scc)?,
            "cbranch_scc1" => self.branch(|wave| wave.scc)?,
            "cbranch_execz" => self.branch(|wave| wave.active() == 0)?,
            "cbranch_execnz" => self.branch(|wave| wave.active() != 0)?,
            "cbranch_vccz" | "cbranch_vccnz" => {
                self.read_scalars(register::VCC, self.mask_registers());
                let wants_zero = name == "cbranch_vccz";
                self.branch(move |wave| (wave.lane_mask(register::VCC) == 0) == wants_zero)?
            }
            "getpc_b64" => {
                let result = self.scalar_result(0)?;
                let address = IMAGE + self.next_address;
                in_registers(move |wave| result.set(wave, address))
            }
            "setpc_b64" => self.jump(0, Uniform::Constant(0))?,
            "swappc_b64" => {
                let link = self.scalar_result(0)?;
                self.jump(1, link)?
            }
            "nop" => {
                self.unit = Unit::Idle(immediate as u8 % 16 + 1);
                in_registers(|_| {})
            }
            "setprio" => {
                self.work = Some(Work::SetPriority(immediate as u8 & 3));
                in_registers(|_| {})
            }
            // These only tune the timing, or settle hazards that RDNA's ISA does not list.
            "clause"
            | "delay_alu"
            | "wait_alu"
            | "waitcnt_depctr"
            | "inst_prefetch"
            | "set_inst_prefetch_distance"
            | "icache_inv"
            | "dcache_inv"
            | "dcache_wb"
            | "wakeup"
            | "wait_expcnt"
            | "wait_samplecnt"
            | "wait_bvhcnt"
            | "waitcnt_expcnt"
            | "ttracedata"
            | "ttracedata_imm" => {
                self.take_all();
                self.work = Some(Work::Idle(0));
                in_registers(|_| {})
            }
            // A release atomic is the same instruction as a relaxed one. smalti marks it with this sleep of no time.
            "sleep" if immediate == 0 => {
                Box::new(|wave, _, listing| wave.counters.check_release(&wave.status, listing))
            }
            "sleep" => Box::new(|_, machine, _| machine.host.serve(&mut machine.global)),
            "trap" | "sethalt" => Box::new(|wave, machine, _| Err(machine.trap(&wave.status))),
            // An interrupt only wakes the host, which here answers when the wave sleeps.
            "sendmsg" => {
                let message = self.take("sendmsg").unwrap_or_default();
                ensure!(
                    matches!(message, "MSG_INTERRUPT" | "MSG_DEALLOC_VGPRS"),
                    "the simulator does not have the message '{message}'"
                );
                in_registers(|_| {})
            }
            "sendmsg_rtn_b32" | "sendmsg_rtn_b64" => match self.take("sendmsg").unwrap_or_default() {
                "MSG_RTN_GET_REALTIME" => self.query(|wave| wave.status.steps)?,
                "MSG_RTN_GET_DOORBELL" => self.query(|_| 0)?,
                other => bail!("the simulator does not have the message '{other}'"),
            },
            "memtime" | "memrealtime" => self.query(|wave| wave.status.steps)?,
            "barrier" => self.barrier(Barrier { signals: true, waits: true }),
            "barrier_signal" | "barrier_wait" => {
                // The workgroup's barrier has a negative number, and inline constants below zero are encoded from 0xC1
                // on.
                let is_negative = self.operand_count() > 0 && immediate & 0xFF >= 0xC1;
                ensure!(is_negative, "the simulator has only the workgroup's barrier");
                self.barrier(Barrier { signals: name == "barrier_signal", waits: name == "barrier_wait" })
            }
            "round_mode" => set_mode(0, 4, Uniform::Constant(immediate.into())),
            "denorm_mode" => set_mode(4, 4, Uniform::Constant(immediate.into())),
            "setreg_b32" | "setreg_imm32_b32" => {
                let (start, bits) = self.mode_field()?;
                set_mode(start, bits, self.uniform(self.operand_count().saturating_sub(1), U32)?)
            }
            "getreg_b32" => {
                let result = self.scalar_result(0)?;
                if HARDWARE_IDS.contains(&(immediate & 63)) && self.flag("hwreg") {
                    return Ok(Some(in_registers(move |wave| result.set(wave, 0))));
                }
                let (start, bits) = self.mode_field()?;
                in_registers(move |wave| result.set(wave, u64::from(wave.mode.0) >> start & mask(bits)))
            }
            _ => return self.wait(name),
        }))
    }

    fn branch(&mut self, is_taken: impl Fn(&Wave) -> bool + Send + Sync + 'static) -> Result<Run> {
        let address = self.next_address.wrapping_add_signed(4 * i64::from(self.immediate() as i16));
        let target = self.listing.index_of(address)?;
        Ok(in_registers(move |wave| {
            if is_taken(wave) {
                wave.next = target;
            }
        }))
    }

    /// Goes to the address in the operand `index`, and leaves the return address in `link`.
    fn jump(&mut self, index: usize, link: Uniform) -> Result<Run> {
        let target = self.uniform(index, U64)?;
        let return_address = IMAGE + self.next_address;
        Ok(Box::new(move |wave, _, listing| {
            let address = target.get(wave);
            let index = listing.index_of(address.wrapping_sub(IMAGE));
            wave.next = index
                .map_err(|_| error!("wave {} jumps to {address:#x}, where no instruction starts", wave.status.index))?;
            link.set(wave, return_address);
            Ok(())
        }))
    }

    /// An instruction whose `answer` comes back like a scalar load.
    fn query(&mut self, answer: fn(&Wave) -> u64) -> Result<Run> {
        let result = self.scalar_result(0)?;
        let filled = self.registers.writes.first().copied().unwrap_or(Span::default());
        Ok(Box::new(move |wave, machine, _| {
            result.set(wave, answer(wave));
            wave.counters.issue(Counter::Scalar, filled, Effect::None, &wave.status, machine);
            Ok(())
        }))
    }

    /// The first bit and the width of the field that `hwreg(…)` names.
    fn mode_field(&mut self) -> Result<(u32, u32)> {
        let name = self.take("hwreg").unwrap_or_default();
        // From its low bits on, this has the number of the register, the first bit, and the width less one.
        let field = self.immediate();
        ensure!(field & 63 == MODE, "of the hardware's registers, the simulator has only MODE, not {name}");
        Ok((field >> 6 & 31, (field >> 11) + 1))
    }

    fn wait(&mut self, name: &str) -> Result<Option<Run>> {
        let count = u64::from(self.immediate());
        let waits = match name {
            "waitcnt" => {
                let vmcnt = self.take_number("vmcnt")?;
                let lgkmcnt = self.take_number("lgkmcnt")?;
                self.take("expcnt");
                // LDS and scalar loads share a counter.
                // Waiting for each by itself completes no more than the hardware would.
                let all = [(Counter::Load, vmcnt), (Counter::Lds, lgkmcnt), (Counter::Scalar, lgkmcnt)];
                all.into_iter().filter_map(|(counter, count)| Some((counter, count? as u64))).collect()
            }
            "waitcnt_vmcnt" | "wait_loadcnt" => vec![(Counter::Load, count)],
            "waitcnt_vscnt" | "wait_storecnt" => vec![(Counter::Store, count)],
            "waitcnt_lgkmcnt" => vec![(Counter::Lds, count), (Counter::Scalar, count)],
            "wait_dscnt" => vec![(Counter::Lds, count)],
            "wait_kmcnt" => vec![(Counter::Scalar, count)],
            "wait_loadcnt_dscnt" => vec![(Counter::Load, count >> 8 & 63), (Counter::Lds, count & 63)],
            "wait_storecnt_dscnt" => vec![(Counter::Store, count >> 8 & 63), (Counter::Lds, count & 63)],
            "wait_idle" => {
                [Counter::Load, Counter::Store, Counter::Lds, Counter::Scalar].map(|counter| (counter, 0)).to_vec()
            }
            _ => return Ok(None),
        };
        self.work = Some(Work::Wait(waits.clone()));
        Ok(Some(Box::new(move |wave, machine, _| {
            for &(counter, count) in &waits {
                wave.counters.wait(counter, count, &wave.status, machine);
            }
            Ok(())
        })))
    }

    fn barrier(&mut self, barrier: Barrier) -> Run {
        self.work = Some(Work::Barrier(barrier));
        let Barrier { signals, waits } = barrier;
        Box::new(move |wave, machine, listing| {
            if signals {
                wave.counters.reach_barrier(&wave.status, machine, listing)?;
                wave.status.barriers_reached += 1;
            }
            if waits {
                wave.status.state = State::AtBarrier;
            }
            Ok(())
        })
    }
}

/// Sets the `bits` of MODE from `start` on.
fn set_mode(start: u32, bits: u32, value: Uniform) -> Run {
    let field = (mask(bits) << start) as u32;
    in_registers(move |wave| wave.mode.0 = wave.mode.0 & !field | (value.get(wave) << start) as u32 & field)
}
