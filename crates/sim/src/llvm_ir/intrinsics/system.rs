//! Where a thread is, barriers, waits, traps, and LLVM's own accesses to memory.

use smalti_ir::{Result, bail, ensure};

use super::Call;
use crate::bits::mask;
use crate::llvm_ir::memory::Target;
use crate::llvm_ir::text::Type;
use crate::llvm_ir::wave::{Wave, special};
use crate::llvm_ir::{Action, Decoder, Leaf, Value};
use crate::machine::{AccessKind, DISPATCH_PACKET, IMPLICIT_ARGUMENTS, Machine, Pointer};

/// How `s_setreg` names the bit FP16_OVFL of the register MODE.
const FP16_OVFL_FIELD: u64 = 1 | 23 << 6;

impl Decoder<'_> {
    pub(super) fn system_intrinsic(&mut self, call: &Call<'_>) -> Result<Option<Value>> {
        let arch = self.arch();
        let leaf = match call.stem {
            "amdgcn.workitem.id.x" => Leaf::Register(special::THREAD),
            "amdgcn.workitem.id.y" | "amdgcn.workitem.id.z" => Leaf::Constant(0),
            "amdgcn.workgroup.id.x" => Leaf::Register(special::WORKGROUP),
            "amdgcn.workgroup.id.y" => Leaf::Register(special::WORKGROUP + 1),
            "amdgcn.workgroup.id.z" => Leaf::Register(special::WORKGROUP + 2),
            "amdgcn.wave.id" => {
                call.require(arch, arch.is_gfx12())?;
                Leaf::Register(special::WAVE)
            }
            "amdgcn.wavefrontsize" => Leaf::Constant(arch.wave_size() as u64),
            "amdgcn.implicitarg.ptr" => Leaf::Constant(IMPLICIT_ARGUMENTS),
            "amdgcn.dispatch.ptr" => Leaf::Constant(DISPATCH_PACKET),
            "expect" | "amdgcn.wqm" => return Ok(Some(call.argument(0)?.clone())),
            "ptrmask" => return self.elementwise(call.ty, call.values()?, |[address, bits]| address & bits).map(Some),
            "masked.load" | "masked.store" | "masked.gather" | "masked.scatter" => {
                return self.masked_access(call).map(Some);
            }
            "memcpy" | "memcpy.inline" | "memmove" | "memset" => return self.fill_bytes(call).map(Some),
            _ => return Ok(self.control(call)?.then_some(Value::VOID)),
        };
        Ok(Some(call.result(vec![leaf])))
    }

    fn effect(&mut self, run: impl Fn(&mut Wave, &mut Machine<'_>) + Send + Sync + 'static) {
        self.emit(move |wave, machine| {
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
                // The barrier of the whole workgroup has the number -1.
                let is_workgroup = call.constant(0)? == mask(call.argument(0)?.ty.scalar_bits());
                call.require(arch, arch.is_gfx12() && is_workgroup)?;
                self.emit_action(if call.stem.ends_with("signal") { Action::Signal } else { Action::Wait });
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
            // A wave sleeps while it waits for the host.
            "amdgcn.s.sleep" => self.emit(|_, machine| machine.host.serve(&mut machine.global)),
            "amdgcn.s.setreg" => {
                ensure!(
                    call.constant(0)? == FP16_OVFL_FIELD,
                    "of the hardware's registers, the simulator has only the bit FP16_OVFL"
                );
                let value = self.register(call.argument(1)?.leaf()?);
                self.effect(move |wave, _| wave.fill(special::FP16_OVFL, wave.uniform(value) & 1));
            }
            "trap" | "debugtrap" => self.trap(),
            _ => return Ok(false),
        }
        Ok(true)
    }

    pub(super) fn barrier(&mut self) {
        self.emit_action(Action::Signal);
        self.emit_action(Action::Wait);
    }

    pub(super) fn wait_for_loads(&mut self, count: usize) {
        const NO_WAIT: usize = 63;
        if count < NO_WAIT {
            self.effect(move |wave, machine| machine.lds.wait_for_count(&wave.status, count));
        }
    }

    pub(super) fn trap(&mut self) {
        self.emit(|wave, machine| Err(machine.trap(&wave.status)));
    }

    /// LLVM 22 has dropped the argument for the alignment, which came before the mask.
    fn masked_access(&mut self, call: &Call<'_>) -> Result<Value> {
        let is_read = *call.ty != Type::Void;
        let (pointers, data, guards) = match (call.arguments, is_read) {
            ([pointers, .., guards, others], true) => (pointers, others, guards),
            ([data, pointers, .., guards], false) => (pointers, data, guards),
            _ => bail!("llvm.{} needs 3 arguments", call.name),
        };
        let element = data.ty.scalar();
        let mut leaves = Vec::new();
        let size = element.stored_size();
        let all = mask(pointers.ty.scalar_bits());
        ensure!(
            guards.leaves.len() == data.leaves.len() && !pointers.leaves.is_empty(),
            "the mask does not fit the values"
        );
        for (index, (&leaf, &guard)) in data.leaves.iter().zip(&guards.leaves).enumerate() {
            // A gather or scatter has a pointer for each element, and a load or store one for all.
            let address = match pointers.leaves.get(index) {
                Some(&address) if pointers.leaves.len() > 1 => address,
                _ => self.lanewise([pointers.leaves[0]], move |[start]| start.wrapping_add(index as u64 * size) & all),
            };
            let target = Target { space: pointers.ty.address_space()?, address, guard, alignment: 1 };
            if is_read {
                let loaded = self.load(target, element)?.leaf()?;
                leaves.push(self.choose(guard, loaded, leaf));
            } else {
                self.store(target, &Value::scalar(element.clone(), leaf))?;
            }
        }
        Ok(call.result(leaves))
    }

    /// `memcpy` and `memmove`, or `memset` if the source is no pointer.
    fn fill_bytes(&mut self, call: &Call<'_>) -> Result<Value> {
        let [to, from, length] = call.values()?;
        let to_space = to.ty.address_space()?;
        let from_space = from.ty.address_space().ok();
        let [to, from, length] = [to.leaf()?, from.leaf()?, length.leaf()?].map(|leaf| self.register(leaf));
        self.emit(move |wave, machine| {
            machine.start_write();
            for lane in wave.active_lanes().filter(|&lane| wave.get(length, lane) > 0) {
                let size = wave.get(length, lane) as usize;
                let source = wave.get(from, lane);
                ensure!(size <= 1 << 28, "out of bounds: writes {size} bytes at once");
                let data = match from_space {
                    Some(space) => machine
                        .bytes(&wave.status, lane, Pointer { space, address: source }, size, AccessKind::Read)?
                        .to_vec(),
                    None => vec![source as u8; size],
                };
                machine.store(&wave.status, lane, Pointer { space: to_space, address: wave.get(to, lane) }, &data)?;
            }
            Ok(())
        });
        Ok(Value::VOID)
    }
}
