//! Addresses, loads, stores and atomics.

use smalti_ir::{Result, ensure, error};

use super::variables::alignment;
use super::{Decoder, Row, Value};
use crate::atomics::{combiner, number};
use crate::decode::wave::{Register, Wave};
use crate::float::{mask, signed};
use crate::machine::{Machine, Use};
use crate::text::{Cursor, Type, space};

const MAX_PRIVATE_BYTES: u64 = 1 << 18;

/// Where each lane accesses memory.
#[derive(Clone, Copy)]
pub struct Target {
    pub space: u32,
    pub address: Row,
    /// A lane in which this is zero touches nothing, and reads zero.
    pub guard: Row,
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

/// A leaf in memory: its register and its bytes.
type Part = (Register, std::ops::Range<usize>);

impl Target {
    pub fn of(pointer: &Value, alignment: u64) -> Result<Self> {
        Ok(Self { space: pointer.ty.address_space()?, address: pointer.row()?, guard: Row::Constant(1), alignment })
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
        how: Use<'_>,
    ) -> Result<Option<&'m mut [u8]>> {
        let address = wave.get(self.address, lane);
        if wave.get(self.guard, lane) == 0 {
            return Ok(None);
        }
        let bytes = machine.bytes(&wave.status, lane, (self.space, address), self.size, how)?;
        let (wanted, excess) = (self.alignment, address & (self.alignment - 1));
        ensure!(
            excess == 0,
            "misaligned: {} {excess} bytes past the promised multiple of {wanted} (thread {})",
            how.verb(),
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

fn parts(ty: &Type, registers: Vec<Register>) -> Result<Vec<Part>> {
    let leaves = ty.leaves()?;
    ensure!(
        leaves.iter().all(|leaf| leaf.start % 8 == 0),
        "the simulator cannot access a vector whose elements are no whole bytes"
    );
    let bytes = leaves
        .into_iter()
        .map(|leaf| (leaf.start / 8) as usize..(leaf.start + u64::from(leaf.bits)).div_ceil(8) as usize);
    Ok(registers.into_iter().zip(bytes).collect())
}

impl<'a> Decoder<'a> {
    pub fn access(&mut self, target: Target, size: u64) -> Access {
        let Target { space, address, guard, alignment } = target;
        Access { space, address: self.register(address), guard: self.register(guard), alignment, size: size as usize }
    }

    pub fn load(&mut self, target: Target, ty: &Type) -> Result<Value> {
        self.read(target, ty, Use::Read)
    }

    fn read(&mut self, target: Target, ty: &Type, how: Use<'static>) -> Result<Value> {
        if let Some(integer) = packed(ty) {
            return self.read(target, &integer, how).and_then(|bits| self.bits_of(&bits, 0, ty));
        }
        let (value, registers) = self.fresh_value(ty)?;
        let (access, parts) = (self.access(target, ty.stored_size()), parts(ty, registers)?);
        self.step(move |wave, machine| {
            for lane in wave.active_lanes() {
                let bytes = access.bytes(wave, lane, machine, how)?;
                for (register, range) in &parts {
                    wave.set(*register, lane, bytes.as_ref().map_or(0, |bytes| number(&bytes[range.clone()])));
                }
            }
            Ok(())
        });
        match ty.scalar_bits() {
            bits if bits % 8 == 0 || bits > 64 => Ok(value),
            bits => self.each(ty, [&value], move |[bytes]| bytes & mask(bits)),
        }
    }

    pub fn store(&mut self, target: Target, value: &Value) -> Result<Value> {
        if let Some(integer) = packed(&value.ty) {
            return self.bits_of(value, 0, &integer).and_then(|bits| self.store(target, &bits));
        }
        let (access, parts) =
            (self.access(target, value.ty.stored_size()), parts(&value.ty, self.registers(&value.rows))?);
        self.step(move |wave, machine| {
            let mut data = vec![0; access.size];
            machine.start_write();
            for lane in wave.active_lanes() {
                for (register, range) in &parts {
                    data[range.clone()].copy_from_slice(&wave.get(*register, lane).to_le_bytes()[..range.len()]);
                }
                if let Some(bytes) = access.bytes(wave, lane, machine, Use::Write(&data))? {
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
        let (old, registers) = self.fresh_value(ty)?;
        let (access, parts) = (self.access(target, ty.stored_size()), parts(ty, registers)?);
        let operands = operands.map(|operand| self.registers(&operand.rows));
        self.step(move |wave, machine| {
            for lane in wave.active_lanes() {
                let mut bytes = access.bytes(wave, lane, machine, Use::Update)?;
                for (leaf, (register, range)) in parts.iter().enumerate() {
                    let bytes = bytes.as_mut().map_or(&mut [][..], |bytes| &mut bytes[range.clone()]);
                    let new = compute(number(bytes), [0, 1].map(|operand| wave.get(operands[operand][leaf], lane)));
                    wave.set(*register, lane, number(bytes));
                    bytes.copy_from_slice(&new.to_le_bytes()[..bytes.len()]);
                }
            }
            Ok(())
        });
        Ok(old)
    }

    pub fn atomic(&mut self, name: &str, target: Target, operand: &Value) -> Result<Value> {
        let combine = combiner(name, operand.ty.narrow_bits()?, operand.ty.float().ok())?;
        self.update(target, [operand; 2], move |old, [new, _]| combine(old, new))
    }

    pub fn compare_and_swap(&mut self, target: Target, expected: &Value, new: &Value) -> Result<Value> {
        expected.row()?;
        self.update(target, [expected, new], |old, [expected, new]| if old == expected { new } else { old })
    }

    pub(super) fn load_instruction(&mut self, cursor: &mut Cursor<'a>) -> Result<Value> {
        let is_atomic = cursor.eat("atomic");
        let (ty, pointer) = (self.ty(cursor)?, self.next_value(cursor)?);
        let how = if is_atomic && pointer.ty == Type::Pointer(space::LDS) { Use::Update } else { Use::Read };
        self.read(Target::of(&pointer, alignment(*cursor, &ty)?)?, &ty, how)
    }

    pub(super) fn store_instruction(&mut self, cursor: &mut Cursor<'a>) -> Result<Value> {
        let (value, pointer) = (self.typed_value(cursor)?, self.next_value(cursor)?);
        self.store(Target::of(&pointer, alignment(*cursor, &value.ty)?)?, &value)
    }

    pub(super) fn atomic_instruction(&mut self, cursor: &mut Cursor<'a>) -> Result<Value> {
        let name = cursor.skip_words(Type::is_start);
        let (pointer, operand) = (self.typed_value(cursor)?, self.next_value(cursor)?);
        self.atomic(name, Target::of(&pointer, alignment(*cursor, &operand.ty)?)?, &operand)
    }

    pub(super) fn exchange_instruction(&mut self, cursor: &mut Cursor<'a>) -> Result<Value> {
        let (pointer, expected, new) = (self.typed_value(cursor)?, self.next_value(cursor)?, self.next_value(cursor)?);
        let old = self.compare_and_swap(Target::of(&pointer, alignment(*cursor, &new.ty)?)?, &expected, &new)?;
        let has_swapped = self.compare_integers("eq", &old, &expected)?;
        Ok(Value {
            rows: vec![old.row()?, has_swapped.row()?],
            ty: Type::Struct { fields: [old.ty, has_swapped.ty].into(), is_packed: false },
        })
    }

    /// Memory is always in order here. What a release adds is that LLVM waits for the loads to LDS.
    pub(super) fn fence(&mut self, cursor: Cursor<'_>) -> Value {
        if ["acquire", "\"wavefront\"", "\"singlethread\""].iter().all(|weak| cursor.after(weak).is_none()) {
            self.step(|wave, machine| {
                machine.lds.release(&wave.status);
                Ok(())
            });
        }
        Value::VOID
    }

    pub(super) fn allocate(&mut self, cursor: &mut Cursor<'a>) -> Result<Value> {
        let ty = self.ty(cursor)?;
        let has_count = cursor.eat(",") && Type::is_start(cursor.peek());
        let count = if has_count { self.typed_value(cursor)?.constant()? } else { 1 };
        let start = u64::from(self.program.private_bytes).next_multiple_of(alignment(*cursor, &ty)?);
        let end = start.saturating_add(count.saturating_mul(ty.size()));
        ensure!(end <= MAX_PRIVATE_BYTES, "a thread can have at most {MAX_PRIVATE_BYTES} bytes of private memory");
        self.program.private_bytes = end as u32;
        Ok(Value::scalar(Type::Pointer(space::PRIVATE), Row::Constant(start)))
    }

    pub(super) fn element_pointer(&mut self, cursor: &mut Cursor<'a>, depth: usize) -> Result<Value> {
        let mut ty = Type::Array(0, self.ty(cursor)?.into());
        cursor.expect(",")?;
        let mut pointer = self.typed_at(cursor, depth)?;
        let all = mask(pointer.ty.address_space().and_then(|_| pointer.ty.narrow_bits())?);
        while cursor.eat(",") && !cursor.peek().starts_with('!') {
            let mut index = self.typed_at(cursor, depth)?;
            let step = match ty.clone() {
                Type::Array(_, element) | Type::Vector(_, element) => {
                    ty = (*element).clone();
                    ty.size()
                }
                whole => {
                    let field = index.constant()?;
                    ty = whole.member(field)?.0.clone();
                    index.rows[0] = Row::Constant(1);
                    whole.offsets().get(field as usize).copied().ok_or_else(|| error!("this type has no members"))?
                }
            };
            let bits = index.ty.narrow_bits()?;
            spread(&mut pointer, &index.ty);
            spread(&mut index, &pointer.ty);
            pointer = self.each(&pointer.ty, [&pointer, &index], move |[address, index]| {
                address.wrapping_add((signed(index, bits) as u64).wrapping_mul(step)) & all
            })?;
        }
        Ok(pointer)
    }
}

/// Repeats a scalar to go with a vector.
fn spread(value: &mut Value, other: &Type) {
    if let (&Type::Vector(count, _), false) = (other, matches!(value.ty, Type::Vector(..))) {
        *value = Value { ty: other.with_scalar(value.ty.clone()), rows: value.rows.repeat(count as usize) };
    }
}
