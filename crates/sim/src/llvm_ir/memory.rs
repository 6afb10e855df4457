//! Loads, stores, atomics and fences.

use smalti_ir::{Result, ensure};

use super::variables::alignment;
use super::{Decoder, Leaf, Value};
use crate::atomics::atomic_operation;
use crate::bits::mask;
use crate::bits::read_le;
use crate::llvm_ir::text::{Cursor, Type};
use crate::llvm_ir::wave::{Register, Wave};
use crate::machine::space;
use crate::machine::{AccessKind, Machine, Pointer};

/// Where each lane accesses memory.
#[derive(Clone, Copy)]
pub struct Target {
    pub space: u32,
    pub address: Leaf,
    /// A lane in which this is zero touches nothing, and reads zero.
    pub guard: Leaf,
    pub alignment: u64,
}

/// A [`Target`] in registers.
#[derive(Clone, Copy)]
pub struct Access {
    space: u32,
    address: Register,
    guard: Register,
    alignment: u64,
    size: usize,
}

/// A leaf in memory.
struct Part {
    register: Register,
    /// Its bytes among those of the access.
    bytes: std::ops::Range<usize>,
}

impl Target {
    pub fn of(pointer: &Value, alignment: u64) -> Result<Self> {
        Ok(Self { space: pointer.ty.address_space()?, address: pointer.leaf()?, guard: Leaf::Constant(1), alignment })
    }
}

impl Access {
    /// The bytes of a lane, unless its guard is off.
    #[inline]
    pub fn bytes<'m>(
        self,
        wave: &Wave,
        lane: usize,
        machine: &'m mut Machine<'_>,
        kind: AccessKind<'_>,
    ) -> Result<Option<&'m mut [u8]>> {
        let address = wave.get(self.address, lane);
        if wave.get(self.guard, lane) == 0 {
            return Ok(None);
        }
        let bytes = machine.bytes(&wave.status, lane, Pointer { space: self.space, address }, self.size, kind)?;
        let wanted = self.alignment;
        let excess = address & (self.alignment - 1);
        ensure!(
            excess == 0,
            "misaligned: {} {excess} bytes past the promised multiple of {wanted} (thread {})",
            kind.verb(),
            wave.status.thread(lane)
        );
        Ok(Some(bytes))
    }
}

/// The integer that a vector is in memory, if its elements are no whole bytes.
fn packed(ty: &Type) -> Option<Type> {
    let is_packed = matches!(ty, Type::Vector(..)) && !ty.scalar_bits().is_multiple_of(8);
    is_packed.then(|| Type::Int(ty.stored_size() as u32 * 8))
}

/// Where the leaves of a value of `ty`, which are in `registers`, lie in memory.
fn parts(ty: &Type, registers: &[Register]) -> Result<Vec<Part>> {
    let mut parts = Vec::new();
    for (layout, &register) in ty.leaf_layouts()?.into_iter().zip(registers) {
        ensure!(layout.start % 8 == 0, "the simulator cannot access a vector whose elements are no whole bytes");
        let start = (layout.start / 8) as usize;
        parts.push(Part { register, bytes: start..start + layout.bits.div_ceil(8) as usize });
    }
    Ok(parts)
}

impl<'a> Decoder<'a> {
    pub fn access(&mut self, target: Target, size: u64) -> Access {
        let Target { space, address, guard, alignment } = target;
        Access { space, address: self.register(address), guard: self.register(guard), alignment, size: size as usize }
    }

    pub fn load(&mut self, target: Target, ty: &Type) -> Result<Value> {
        self.read(target, ty, AccessKind::Read)
    }

    fn read(&mut self, target: Target, ty: &Type, kind: AccessKind<'static>) -> Result<Value> {
        if let Some(integer) = packed(ty) {
            let bits = self.read(target, &integer, kind)?;
            return self.extract_bits(&bits, 0, ty);
        }
        let result = self.new_variable(ty)?;
        let access = self.access(target, ty.stored_size());
        let parts = parts(ty, &result.registers)?;
        self.emit(move |wave, machine| {
            for lane in wave.active_lanes() {
                let memory = access.bytes(wave, lane, machine, kind)?;
                for part in &parts {
                    wave.set(
                        part.register,
                        lane,
                        memory.as_ref().map_or(0, |memory| read_le(&memory[part.bytes.clone()])),
                    );
                }
            }
            Ok(())
        });
        // An integer such as `i1` does not fill its last byte, and a leaf must be zero beyond its width.
        match ty.scalar_bits() {
            bits if bits % 8 == 0 || bits > 64 => Ok(result.value()),
            bits => self.elementwise(ty, [&result.value()], move |[bytes]| bytes & mask(bits)),
        }
    }

    pub fn store(&mut self, target: Target, value: &Value) -> Result<Value> {
        if let Some(integer) = packed(&value.ty) {
            let bits = self.extract_bits(value, 0, &integer)?;
            return self.store(target, &bits);
        }
        let access = self.access(target, value.ty.stored_size());
        let parts = parts(&value.ty, &self.registers(&value.leaves))?;
        self.emit(move |wave, machine| {
            let mut data = vec![0; access.size];
            machine.start_write();
            for lane in wave.active_lanes() {
                for Part { register, bytes } in &parts {
                    data[bytes.clone()].copy_from_slice(&wave.get(*register, lane).to_le_bytes()[..bytes.len()]);
                }
                if let Some(bytes) = access.bytes(wave, lane, machine, AccessKind::Write(&data))? {
                    bytes.copy_from_slice(&data);
                }
            }
            Ok(())
        });
        Ok(Value::VOID)
    }

    /// Lane after lane, replaces each leaf by `compute` of it and of the leaves of `operands`. Gives the old value.
    fn update(
        &mut self,
        target: Target,
        operands: [&Value; 2],
        compute: impl Fn(u64, [u64; 2]) -> u64 + Send + Sync + 'static,
    ) -> Result<Value> {
        let ty = &operands[0].ty;
        operands[1].check_type(ty)?;
        let old = self.new_variable(ty)?;
        let access = self.access(target, ty.stored_size());
        let parts = parts(ty, &old.registers)?;
        let operands = operands.map(|operand| self.registers(&operand.leaves));
        self.emit(move |wave, machine| {
            for lane in wave.active_lanes() {
                let mut memory = access.bytes(wave, lane, machine, AccessKind::Atomic)?;
                for (index, part) in parts.iter().enumerate() {
                    // A lane whose guard is off has no bytes, which read as zero.
                    let bytes = memory.as_mut().map_or(&mut [][..], |memory| &mut memory[part.bytes.clone()]);
                    let old = read_le(bytes);
                    let new = compute(old, operands.each_ref().map(|registers| wave.get(registers[index], lane)));
                    wave.set(part.register, lane, old);
                    bytes.copy_from_slice(&new.to_le_bytes()[..bytes.len()]);
                }
            }
            Ok(())
        });
        Ok(old.value())
    }

    pub fn atomic(&mut self, name: &str, target: Target, operand: &Value) -> Result<Value> {
        let combine = atomic_operation(name, operand.ty.narrow_bits()?, operand.ty.float().ok())?;
        self.update(target, [operand; 2], move |old, [new, _]| combine(old, new))
    }

    pub fn compare_and_swap(&mut self, target: Target, expected: &Value, new: &Value) -> Result<Value> {
        expected.leaf()?;
        self.update(target, [expected, new], |old, [expected, new]| if old == expected { new } else { old })
    }

    pub(super) fn load_instruction(&mut self, cursor: &mut Cursor<'a>) -> Result<Value> {
        let is_atomic = cursor.eat("atomic");
        let ty = self.ty(cursor)?;
        let pointer = self.next_value(cursor)?;
        // Only LDS is checked for races, so only there does it matter that a load is atomic.
        let kind =
            if is_atomic && pointer.ty == Type::Pointer(space::LDS) { AccessKind::Atomic } else { AccessKind::Read };
        self.read(Target::of(&pointer, alignment(*cursor, &ty)?)?, &ty, kind)
    }

    pub(super) fn store_instruction(&mut self, cursor: &mut Cursor<'a>) -> Result<Value> {
        let value = self.typed_value(cursor)?;
        let pointer = self.next_value(cursor)?;
        self.store(Target::of(&pointer, alignment(*cursor, &value.ty)?)?, &value)
    }

    pub(super) fn atomic_instruction(&mut self, cursor: &mut Cursor<'a>) -> Result<Value> {
        let name = cursor.skip_words(Type::is_start);
        let pointer = self.typed_value(cursor)?;
        let operand = self.next_value(cursor)?;
        self.atomic(name, Target::of(&pointer, alignment(*cursor, &operand.ty)?)?, &operand)
    }

    pub(super) fn exchange_instruction(&mut self, cursor: &mut Cursor<'a>) -> Result<Value> {
        let pointer = self.typed_value(cursor)?;
        let expected = self.next_value(cursor)?;
        let new = self.next_value(cursor)?;
        let old = self.compare_and_swap(Target::of(&pointer, alignment(*cursor, &new.ty)?)?, &expected, &new)?;
        let has_swapped = self.compare_integers("eq", &old, &expected)?;
        Ok(Value {
            leaves: vec![old.leaf()?, has_swapped.leaf()?],
            ty: Type::Struct { fields: [old.ty, has_swapped.ty].into(), is_packed: false },
        })
    }

    /// Memory is always in order here. What a release adds is that LLVM waits for the loads to LDS.
    pub(super) fn fence(&mut self, cursor: Cursor<'_>) -> Value {
        if ["acquire", "\"wavefront\"", "\"singlethread\""].iter().all(|weak| cursor.after(weak).is_none()) {
            self.emit(|wave, machine| {
                machine.lds.wait_implicitly(&wave.status);
                Ok(())
            });
        }
        Value::VOID
    }
}
