//! Where a thread is, barriers, waits, traps, and LLVM's own accesses to memory.

use smalti_ir::{Result, bail, ensure};

use super::Call;
use crate::decode::memory::Target;
use crate::decode::wave::{Wave, special};
use crate::decode::{Action, Decoder, Row, Value};
use crate::float::mask;
use crate::machine::{DISPATCH_PACKET, IMPLICIT_ARGUMENTS, Machine, Use};
use crate::text::Type;

/// How `s_setreg` names the bit FP16_OVFL of the register MODE.
const CLAMP_BIT: u64 = 1 | 23 << 6;

impl Decoder<'_> {
    pub(super) fn system_intrinsic(&mut self, call: &Call<'_>) -> Result<Option<Value>> {
        let arch = self.arch();
        let row = match call.stem {
            "amdgcn.workitem.id.x" => Row::Register(special::THREAD),
            "amdgcn.workitem.id.y" | "amdgcn.workitem.id.z" => Row::Constant(0),
            "amdgcn.workgroup.id.x" => Row::Register(special::WORKGROUP),
            "amdgcn.workgroup.id.y" => Row::Register(special::WORKGROUP + 1),
            "amdgcn.workgroup.id.z" => Row::Register(special::WORKGROUP + 2),
            "amdgcn.wave.id" => call.require(arch, arch.is_gfx12()).map(|()| Row::Register(special::WAVE))?,
            "amdgcn.wavefrontsize" => Row::Constant(arch.wave_size() as u64),
            "amdgcn.implicitarg.ptr" => Row::Constant(IMPLICIT_ARGUMENTS),
            "amdgcn.dispatch.ptr" => Row::Constant(DISPATCH_PACKET),
            "expect" | "amdgcn.wqm" => return Ok(Some(call.argument(0)?.clone())),
            "ptrmask" => return self.each(call.ty, call.values()?, |[address, bits]| address & bits).map(Some),
            "masked.load" | "masked.store" | "masked.gather" | "masked.scatter" => {
                return self.masked_access(call).map(Some);
            }
            "memcpy" | "memcpy.inline" | "memmove" | "memset" => return self.fill_bytes(call).map(Some),
            _ => return Ok(self.control(call)?.then_some(Value::VOID)),
        };
        Ok(Some(call.result(vec![row])))
    }

    fn effect(&mut self, run: impl Fn(&mut Wave, &mut Machine<'_>) + Send + Sync + 'static) {
        self.step(move |wave, machine| {
            run(wave, machine);
            Ok(())
        });
    }

    /// Decodes an intrinsic that gives nothing, if `call` is one.
    fn control(&mut self, call: &Call<'_>) -> Result<bool> {
        let arch = self.arch();
        match call.stem {
            "amdgcn.s.barrier" => self.barrier(),
            "amdgcn.s.barrier.signal" | "amdgcn.s.barrier.wait" => {
                let is_workgroup = call.constant(0)? == mask(call.argument(0)?.ty.scalar_bits());
                call.require(arch, arch.is_gfx12() && is_workgroup)?;
                self.act(if call.stem.ends_with("signal") { Action::Signal } else { Action::Wait });
            }
            "amdgcn.s.waitcnt" => {
                // On CDNA, which alone loads straight to LDS, the count of vector accesses is in two fields.
                let bits = call.constant(0)?;
                self.wait_for_loads((bits & 15 | bits >> 10 & 48) as usize);
            }
            "amdgcn.asyncmark" => self.effect(|wave, machine| machine.lds.set_mark(&wave.status)),
            "amdgcn.wait.asyncmark" => {
                let count = call.constant(0)?;
                self.effect(move |wave, machine| machine.lds.wait_for_mark(&wave.status, count));
            }
            "amdgcn.s.sleep" => self.step(|_, machine| machine.host.serve(&mut machine.global)),
            "amdgcn.s.setreg" => {
                ensure!(
                    call.constant(0)? == CLAMP_BIT,
                    "of the hardware's registers, the simulator has only the bit FP16_OVFL"
                );
                let value = self.register(call.argument(1)?.row()?);
                self.effect(move |wave, _| wave.fill(special::CLAMPS, wave.uniform(value) & 1));
            }
            "trap" | "debugtrap" => self.trap(),
            _ => return Ok(false),
        }
        Ok(true)
    }

    pub(super) fn barrier(&mut self) {
        self.act(Action::Signal);
        self.act(Action::Wait);
    }

    pub(super) fn wait_for_loads(&mut self, count: usize) {
        const NO_WAIT: usize = 63;
        if count < NO_WAIT {
            self.effect(move |wave, machine| machine.lds.wait_for_count(&wave.status, count));
        }
    }

    pub(super) fn trap(&mut self) {
        self.step(|wave, machine| Err(machine.trap(&wave.status)));
    }

    /// LLVM 22 has dropped the argument for the alignment, which came before the mask.
    fn masked_access(&mut self, call: &Call<'_>) -> Result<Value> {
        let is_read = *call.ty != Type::Void;
        let (pointers, data, guards) = match (call.arguments, is_read) {
            ([pointers, .., guards, others], true) => (pointers, others, guards),
            ([data, pointers, .., guards], false) => (pointers, data, guards),
            _ => bail!("llvm.{} needs 3 arguments", call.name),
        };
        let (element, mut rows) = (data.ty.scalar(), Vec::new());
        let (size, all) = (element.stored_size(), mask(pointers.ty.scalar_bits()));
        ensure!(guards.rows.len() == data.rows.len() && !pointers.rows.is_empty(), "the mask does not fit the values");
        for (index, (&row, &guard)) in data.rows.iter().zip(&guards.rows).enumerate() {
            let address = match pointers.rows.get(index).filter(|_| pointers.rows.len() > 1) {
                Some(&address) => address,
                None => self.map([pointers.rows[0]], move |[start]| start.wrapping_add(index as u64 * size) & all),
            };
            let target = Target { space: pointers.ty.address_space()?, address, guard, alignment: 1 };
            if is_read {
                let loaded = self.load(target, element)?.row()?;
                rows.push(self.choose(guard, loaded, row));
            } else {
                self.store(target, &Value::scalar(element.clone(), row))?;
            }
        }
        Ok(call.result(rows))
    }

    fn fill_bytes(&mut self, call: &Call<'_>) -> Result<Value> {
        let [to, from, length] = call.values()?;
        let (to_space, from_space) = (to.ty.address_space()?, from.ty.address_space().ok());
        let [to, from, length] = [to.row()?, from.row()?, length.row()?].map(|row| self.register(row));
        self.step(move |wave, machine| {
            machine.start_write();
            for lane in wave.active_lanes().filter(|&lane| wave.get(length, lane) > 0) {
                let (size, source) = (wave.get(length, lane) as usize, wave.get(from, lane));
                ensure!(size <= 1 << 28, "out of bounds: writes {size} bytes at once");
                let data = match from_space {
                    Some(space) => machine.bytes(&wave.status, lane, (space, source), size, Use::Read)?.to_vec(),
                    None => vec![source as u8; size],
                };
                machine
                    .bytes(&wave.status, lane, (to_space, wave.get(to, lane)), size, Use::Write(&data))?
                    .copy_from_slice(&data);
            }
            Ok(())
        });
        Ok(Value::VOID)
    }
}
