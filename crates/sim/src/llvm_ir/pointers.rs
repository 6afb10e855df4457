//! The instructions that make pointers: `alloca` and `getelementptr`.

use smalti_ir::{Result, ensure, error};

use super::text::{Cursor, Type};
use super::variables::alignment;
use super::{Decoder, Leaf, Value};
use crate::bits::{mask, sign_extend};
use crate::machine::space;

const MAX_PRIVATE_BYTES: u64 = 1 << 18;

impl<'a> Decoder<'a> {
    /// No function is recursive, so each `alloca` has one fixed place in a thread's private memory.
    pub(super) fn allocate(&mut self, cursor: &mut Cursor<'a>) -> Result<Value> {
        let ty = self.ty(cursor)?;
        let has_count = cursor.eat(",") && Type::is_start(cursor.peek());
        let count = if has_count { self.typed_value(cursor)?.constant()? } else { 1 };
        let start = u64::from(self.program.private_bytes).next_multiple_of(alignment(*cursor, &ty)?);
        let end = start.saturating_add(count.saturating_mul(ty.size()));
        ensure!(end <= MAX_PRIVATE_BYTES, "a thread can have at most {MAX_PRIVATE_BYTES} bytes of private memory");
        self.program.private_bytes = end as u32;
        Ok(Value::scalar(Type::Pointer(space::PRIVATE), Leaf::Constant(start)))
    }

    pub(super) fn element_pointer(&mut self, cursor: &mut Cursor<'a>, depth: usize) -> Result<Value> {
        // The first index steps over whole values of the type, as if the pointer were to an array of them.
        let mut ty = Type::Array(0, self.ty(cursor)?.into());
        cursor.expect(",")?;
        let mut pointer = self.typed_at(cursor, depth)?;
        pointer.ty.address_space()?;
        let address_mask = mask(pointer.ty.narrow_bits()?);
        while cursor.eat(",") && !cursor.peek().starts_with('!') {
            let mut index = self.typed_at(cursor, depth)?;
            let stride = match ty.clone() {
                Type::Array(_, element) | Type::Vector(_, element) => {
                    ty = (*element).clone();
                    ty.size()
                }
                whole => {
                    // A field is one stride away, and the stride is its offset.
                    let field = index.constant()?;
                    ty = whole.member(field)?.0.clone();
                    index.leaves[0] = Leaf::Constant(1);
                    whole.offsets().get(field as usize).copied().ok_or_else(|| error!("this type has no members"))?
                }
            };
            let index_bits = index.ty.narrow_bits()?;
            splat_to_match(&mut pointer, &index.ty);
            splat_to_match(&mut index, &pointer.ty);
            pointer = self.elementwise(&pointer.ty, [&pointer, &index], move |[address, index]| {
                let offset = (sign_extend(index, index_bits) as u64).wrapping_mul(stride);
                address.wrapping_add(offset) & address_mask
            })?;
        }
        Ok(pointer)
    }
}

/// Repeats `value` if it is a scalar and `other` is a vector.
fn splat_to_match(value: &mut Value, other: &Type) {
    if let Type::Vector(count, _) = *other
        && !matches!(value.ty, Type::Vector(..))
    {
        *value = Value { ty: other.with_scalar(value.ty.clone()), leaves: value.leaves.repeat(count as usize) };
    }
}
