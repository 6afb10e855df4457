//! Accesses through buffer resources, and loads from global memory straight to LDS.
//!
//! A resource has 128 bits: a base of 48, a stride of 16, a size of 32, and 32 of flags. The hardware drops an access
//! beyond the size, word by word. One within it must still hit a buffer of the launch.

use smalti_ir::{Result, bail, ensure};

use super::Call;
use crate::arch::Arch;
use crate::bits::mask;
use crate::llvm_ir::memory::Target;
use crate::llvm_ir::text::Type;
use crate::llvm_ir::{Decoder, Leaf, Value};
use crate::machine::Pointer;
use crate::machine::space;

/// A resource with the offsets of an access: one that is checked against the size, and a scalar one that is not.
#[derive(Clone, Copy)]
struct BufferAddress {
    resource: [Leaf; 2],
    offset: Leaf,
    scalar_offset: Leaf,
}

impl Decoder<'_> {
    pub(super) fn buffer_intrinsic(&mut self, call: &Call<'_>) -> Result<Option<Value>> {
        let operation =
            ["amdgcn.raw.ptr.buffer.", "amdgcn.raw.buffer."].iter().find_map(|prefix| call.stem.strip_prefix(prefix));
        let value = match (operation, call.stem) {
            (_, "amdgcn.make.buffer.rsrc") => {
                let [base, stride, size, flags] = call.values()?.map(Value::leaf);
                let low = self.lanewise([base?, stride?], |[base, stride]| base & mask(48) | stride << 48);
                call.result(vec![low, self.lanewise([size?, flags?], |[size, flags]| size & mask(32) | flags << 32)])
            }
            (Some("load"), _) => {
                let address = self.buffer_address(call, 0, 1)?;
                self.buffer_load(address, call.ty, 0)?
            }
            (Some("store"), _) => {
                let address = self.buffer_address(call, 1, 2)?;
                let data = call.argument(0)?;
                for (start, ty) in words(&data.ty) {
                    let target = self.target(address, start, &ty);
                    let word = self.extract_bits(data, start as i64 * 8, &ty)?;
                    self.store(target, &word)?;
                }
                Value::VOID
            }
            (Some("atomic.cmpswap"), _) => {
                let address = self.buffer_address(call, 2, 3)?;
                let [new, expected] = call.values()?;
                let target = self.target(address, 0, call.ty);
                self.compare_and_swap(target, expected, new)?
            }
            (Some(operation), _) if operation.starts_with("atomic.") => {
                let address = self.buffer_address(call, 1, 2)?;
                let target = self.target(address, 0, call.ty);
                self.atomic(&operation["atomic.".len()..], target, call.argument(0)?)?
            }
            (Some("load.lds" | "load.async.lds"), _) => {
                let address = self.buffer_address(call, 0, 3)?;
                let ty = self.direct_load_type(call)?;
                let offset = call.constant(5)?;
                let data = self.buffer_load(address, &ty, offset & mask(32))?;
                self.write_to_lds(call, &data, offset)?
            }
            (
                _,
                "amdgcn.global.load.lds"
                | "amdgcn.global.load.async.lds"
                | "amdgcn.load.to.lds"
                | "amdgcn.load.async.to.lds",
            ) => {
                let ty = self.direct_load_type(call)?;
                let offset = call.constant(3)? as i32 as u64;
                let address = self.lanewise([call.argument(0)?.leaf()?], move |[address]| address.wrapping_add(offset));
                let data =
                    self.load(Target { space: space::GLOBAL, address, guard: Leaf::Constant(1), alignment: 1 }, &ty)?;
                self.write_to_lds(call, &data, offset)?
            }
            _ => return Ok(None),
        };
        Ok(Some(value))
    }

    /// Reads the resource and the two offsets from these positions among the arguments.
    fn buffer_address(&mut self, call: &Call<'_>, resource: usize, offsets: usize) -> Result<BufferAddress> {
        let [low, high] = self.extract_bits(call.argument(resource)?, 0, &Type::Int(128))?.leaves[..] else {
            bail!("expected a resource")
        };
        let arch = self.arch();
        let flags = self.register(high);
        // Flags that are constant and right need no check when the kernel runs.
        if !matches!(high, Leaf::Constant(bits) if arch.is_raw_buffer((bits >> 32) as u32)) {
            self.emit(move |wave, _| {
                let flags = (wave.uniform(flags) >> 32) as u32;
                ensure!(arch.is_raw_buffer(flags), "the flags {flags:#x} do not make a raw buffer on {}", arch.name());
                Ok(())
            });
        }
        Ok(BufferAddress {
            resource: [low, high],
            offset: call.argument(offsets)?.leaf()?,
            scalar_offset: call.argument(offsets + 1)?.leaf()?,
        })
    }

    /// Where a value of `ty` lies that starts `start` bytes into an access.
    fn target(&mut self, address: BufferAddress, start: u64, ty: &Type) -> Target {
        let BufferAddress { resource: [low, high], offset, scalar_offset } = address;
        let size = ty.stored_size();
        let moved = move |offset: u64| offset.wrapping_add(start) & mask(32);
        Target {
            space: space::GLOBAL,
            address: self.lanewise([low, offset, scalar_offset], move |[low, offset, more]| {
                (low & mask(48)) + moved(offset) + (more & mask(32))
            }),
            guard: self
                .lanewise([high, offset], move |[high, offset]| (moved(offset) + size <= high & mask(32)).into()),
            alignment: 1,
        }
    }

    fn buffer_load(&mut self, address: BufferAddress, ty: &Type, offset: u64) -> Result<Value> {
        let mut leaves = Vec::new();
        let mut fields = Vec::new();
        for (start, word) in words(ty) {
            let target = self.target(address, offset + start, &word);
            leaves.extend(self.load(target, &word)?.leaves);
            fields.push(word);
        }
        self.extract_bits(&Value { ty: Type::Struct { fields: fields.into(), is_packed: true }, leaves }, 0, ty)
    }

    /// What each lane brings to LDS.
    fn direct_load_type(&self, call: &Call<'_>) -> Result<Type> {
        let arch = self.arch();
        let size = call.constant(2)?;
        let is_there = match size {
            1 | 2 | 4 => !arch.is_rdna(),
            12 | 16 => arch == Arch::Gfx950,
            _ => false,
        };
        call.require(arch, is_there)?;
        Ok(Type::Int(size as u32 * 8))
    }

    /// Writes the lanes' data one after another from the first lane's pointer on, each padded to 4 or 16 bytes.
    fn write_to_lds(&mut self, call: &Call<'_>, data: &Value, offset: u64) -> Result<Value> {
        let size = data.ty.stored_size() as usize;
        let is_async = call.stem.contains("async");
        let base = self.register(call.argument(1)?.leaf()?);
        let leaves = self.registers(&data.leaves);
        self.emit(move |wave, machine| {
            let mut ranges = Vec::new();
            machine.start_write();
            let start = wave.uniform(base).wrapping_add(offset);
            let stride = size.next_power_of_two().max(4);
            for lane in wave.active_lanes() {
                let address = start.wrapping_add((lane * stride) as u64) & mask(32);
                let data: Vec<u8> =
                    leaves.iter().flat_map(|&leaf| wave.get(leaf, lane).to_le_bytes()).take(size.max(4)).collect();
                machine.store(&wave.status, lane, Pointer { space: space::LDS, address }, &data)?;
                ranges.push(address as usize..address as usize + data.len());
            }
            machine.lds.start_direct_load(&wave.status, ranges, is_async);
            Ok(())
        });
        Ok(Value::VOID)
    }
}

/// The pieces of an access that are checked against the size: where each starts, and its type.
fn words(ty: &Type) -> impl Iterator<Item = (u64, Type)> + use<> {
    let size = ty.stored_size().min(1 << 12);
    (0..size).step_by(4).map(move |start| (start, Type::Int((size - start).min(4) as u32 * 8)))
}
