//! Accesses through buffer resources, and loads from global memory straight to LDS.
//!
//! A resource has 128 bits: a base of 48, a stride of 16, a size of 32, and 32 of flags. The hardware drops an access
//! beyond the size, word by word. One within it must still hit a buffer of the launch.

use smalti_ir::{Result, bail, ensure};

use super::Call;
use crate::arch::Arch;
use crate::decode::memory::Target;
use crate::decode::{Decoder, Row, Value};
use crate::float::mask;
use crate::machine::Use;
use crate::text::{Type, space};

/// A resource with the offsets of an access: one that is checked against the size, and a scalar one that is not.
#[derive(Clone, Copy)]
struct Place {
    resource: [Row; 2],
    offset: Row,
    scalar_offset: Row,
}

impl Decoder<'_> {
    pub(super) fn buffer_intrinsic(&mut self, call: &Call<'_>) -> Result<Option<Value>> {
        let operation =
            ["amdgcn.raw.ptr.buffer.", "amdgcn.raw.buffer."].iter().find_map(|prefix| call.stem.strip_prefix(prefix));
        let value = match (operation, call.stem) {
            (_, "amdgcn.make.buffer.rsrc") => {
                let [base, stride, size, flags] = call.values()?.map(Value::row);
                let low = self.map([base?, stride?], |[base, stride]| base & mask(48) | stride << 48);
                call.result(vec![low, self.map([size?, flags?], |[size, flags]| size & mask(32) | flags << 32)])
            }
            (Some("load"), _) => {
                let place = self.place(call, 0, 1)?;
                self.buffer_load(place, call.ty, 0)?
            }
            (Some("store"), _) => {
                let (place, data) = (self.place(call, 1, 2)?, call.argument(0)?);
                for (start, ty) in words(&data.ty) {
                    let (target, word) = (self.target(place, start, &ty), self.bits_of(data, start as i64 * 8, &ty)?);
                    self.store(target, &word)?;
                }
                Value::VOID
            }
            (Some("atomic.cmpswap"), _) => {
                let (place, [new, expected]) = (self.place(call, 2, 3)?, call.values()?);
                let target = self.target(place, 0, call.ty);
                self.compare_and_swap(target, expected, new)?
            }
            (Some(operation), _) if operation.starts_with("atomic.") => {
                let place = self.place(call, 1, 2)?;
                let target = self.target(place, 0, call.ty);
                self.atomic(&operation["atomic.".len()..], target, call.argument(0)?)?
            }
            (Some("load.lds" | "load.async.lds"), _) => {
                let (place, ty, offset) = (self.place(call, 0, 3)?, self.transfer_type(call)?, call.constant(5)?);
                let data = self.buffer_load(place, &ty, offset & mask(32))?;
                self.transfer(call, &data, offset)?
            }
            (
                _,
                "amdgcn.global.load.lds"
                | "amdgcn.global.load.async.lds"
                | "amdgcn.load.to.lds"
                | "amdgcn.load.async.to.lds",
            ) => {
                let (ty, offset) = (self.transfer_type(call)?, call.constant(3)? as i32 as u64);
                let address = self.map([call.argument(0)?.row()?], move |[address]| address.wrapping_add(offset));
                let data =
                    self.load(Target { space: space::GLOBAL, address, guard: Row::Constant(1), alignment: 1 }, &ty)?;
                self.transfer(call, &data, offset)?
            }
            _ => return Ok(None),
        };
        Ok(Some(value))
    }

    /// Reads the resource and the two offsets from these positions among the arguments.
    fn place(&mut self, call: &Call<'_>, resource: usize, offsets: usize) -> Result<Place> {
        let [low, high] = self.bits_of(call.argument(resource)?, 0, &Type::Int(128))?.rows[..] else {
            bail!("expected a resource")
        };
        let (arch, flags) = (self.arch(), self.register(high));
        if !matches!(high, Row::Constant(bits) if arch.is_raw_buffer((bits >> 32) as u32)) {
            self.step(move |wave, _| {
                let flags = (wave.uniform(flags) >> 32) as u32;
                ensure!(arch.is_raw_buffer(flags), "the flags {flags:#x} do not make a raw buffer on {}", arch.name());
                Ok(())
            });
        }
        Ok(Place {
            resource: [low, high],
            offset: call.argument(offsets)?.row()?,
            scalar_offset: call.argument(offsets + 1)?.row()?,
        })
    }

    /// Where a value of `ty` lies that starts `start` bytes into an access.
    fn target(&mut self, place: Place, start: u64, ty: &Type) -> Target {
        let (Place { resource: [low, high], offset, scalar_offset }, size) = (place, ty.stored_size());
        let moved = move |offset: u64| offset.wrapping_add(start) & mask(32);
        Target {
            space: space::GLOBAL,
            address: self.map([low, offset, scalar_offset], move |[low, offset, more]| {
                (low & mask(48)) + moved(offset) + (more & mask(32))
            }),
            guard: self.map([high, offset], move |[high, offset]| (moved(offset) + size <= high & mask(32)).into()),
            alignment: 1,
        }
    }

    fn buffer_load(&mut self, place: Place, ty: &Type, offset: u64) -> Result<Value> {
        let (mut rows, mut fields) = (Vec::new(), Vec::new());
        for (start, word) in words(ty) {
            let target = self.target(place, offset + start, &word);
            rows.extend(self.load(target, &word)?.rows);
            fields.push(word);
        }
        self.bits_of(&Value { ty: Type::Struct { fields: fields.into(), is_packed: true }, rows }, 0, ty)
    }

    /// What each lane brings to LDS.
    fn transfer_type(&self, call: &Call<'_>) -> Result<Type> {
        let (arch, size) = (self.arch(), call.constant(2)?);
        call.require(
            arch,
            if matches!(size, 12 | 16) { arch == Arch::Gfx950 } else { matches!(size, 1 | 2 | 4) && !arch.is_rdna() },
        )?;
        Ok(Type::Int(size as u32 * 8))
    }

    /// Writes the lanes' data one after another from the first lane's pointer on, each padded to 4 or 16 bytes.
    fn transfer(&mut self, call: &Call<'_>, data: &Value, offset: u64) -> Result<Value> {
        let (size, is_async) = (data.ty.stored_size() as usize, call.stem.contains("async"));
        let (base, leaves) = (self.register(call.argument(1)?.row()?), self.registers(&data.rows));
        self.step(move |wave, machine| {
            let mut ranges = Vec::new();
            machine.start_write();
            for lane in wave.active_lanes() {
                let address = wave
                    .uniform(base)
                    .wrapping_add(offset)
                    .wrapping_add((lane * size.next_power_of_two().max(4)) as u64)
                    & mask(32);
                let data: Vec<u8> =
                    leaves.iter().flat_map(|&leaf| wave.get(leaf, lane).to_le_bytes()).take(size.max(4)).collect();
                machine
                    .bytes(&wave.status, lane, (space::LDS, address), data.len(), Use::Write(&data))?
                    .copy_from_slice(&data);
                ranges.push(address as usize..address as usize + data.len());
            }
            machine.lds.start_transfer(&wave.status, ranges, is_async);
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
