//! Instructions that pick from vectors, arrays and structs.

use std::ops::Range;

use smalti_ir::{Result, bail, ensure};

use super::{Decoder, Leaf, Value};
use crate::llvm_ir::text::{Cursor, Type};

/// The element type of a vector, and the leaves of each element.
fn elements(vector: &Value) -> Result<(&Type, std::slice::Chunks<'_, Leaf>)> {
    let Type::Vector(_, element) = &vector.ty else { bail!("expected a vector") };
    Ok((element, vector.leaves.chunks(element.leaf_count() as usize)))
}

/// Reads indices into an aggregate, and gives the type and the leaves of that member.
fn member(cursor: &mut Cursor<'_>, mut ty: &Type) -> Result<(Type, Range<usize>)> {
    let mut start = 0;
    while cursor.eat(",") && !cursor.peek().starts_with('!') {
        let (inner, before) = ty.member(cursor.number()?)?;
        ty = inner;
        start += before;
    }
    Ok((ty.clone(), start..start + ty.leaf_count() as usize))
}

impl<'a> Decoder<'a> {
    /// `a` in the lanes where `condition` is not zero, and `b` in the others.
    pub fn choose(&mut self, condition: Leaf, a: Leaf, b: Leaf) -> Leaf {
        match condition {
            Leaf::Constant(0) => b,
            Leaf::Constant(_) => a,
            _ => self.lanewise([condition, a, b], |[condition, a, b]| if condition != 0 { a } else { b }),
        }
    }

    pub fn select(&mut self, condition: &Value, a: &Value, b: &Value) -> Result<Value> {
        b.check_type(&a.ty)?;
        let conditions = condition.leaves.len();
        let count = a.leaves.len();
        ensure!(conditions > 0 && count.is_multiple_of(conditions), "the condition does not fit the values");
        // There is one condition for all leaves, or one for those of each element.
        let leaves = (0..count)
            .map(|index| self.choose(condition.leaves[index * conditions / count], a.leaves[index], b.leaves[index]));
        Ok(Value { ty: a.ty.clone(), leaves: leaves.collect() })
    }

    /// `chosen` where `index` is `position`, and `others` elsewhere.
    fn where_index_is(&mut self, index: Leaf, position: u64, chosen: &[Leaf], others: &[Leaf]) -> Vec<Leaf> {
        let is_chosen = self.lanewise([index], move |[index]| (index == position).into());
        chosen.iter().zip(others).map(|(&chosen, &other)| self.choose(is_chosen, chosen, other)).collect()
    }

    pub(super) fn extract_element(&mut self, cursor: &mut Cursor<'a>) -> Result<Value> {
        let vector = self.typed_value(cursor)?;
        let index = self.next_value(cursor)?.leaf()?;
        let (ty, mut elements) = elements(&vector)?;
        // This is a chain of selects, which all fold away if the index is a constant.
        let mut leaves = elements.next().unwrap_or_default().to_vec();
        for (position, element) in (1..).zip(elements) {
            leaves = self.where_index_is(index, position, element, &leaves);
        }
        Ok(Value { ty: ty.clone(), leaves })
    }

    pub(super) fn insert_element(&mut self, cursor: &mut Cursor<'a>) -> Result<Value> {
        let vector = self.typed_value(cursor)?;
        let element = self.next_value(cursor)?;
        let index = self.next_value(cursor)?.leaf()?;
        let (ty, elements) = elements(&vector)?;
        element.check_type(ty)?;
        let leaves =
            (0..).zip(elements).flat_map(|(position, old)| self.where_index_is(index, position, &element.leaves, old));
        Ok(Value { ty: vector.ty.clone(), leaves: leaves.collect() })
    }

    pub(super) fn shuffle(&mut self, cursor: &mut Cursor<'a>) -> Result<Value> {
        let a = self.typed_value(cursor)?;
        let b = self.next_value(cursor)?;
        let picks = self.next_value(cursor)?;
        b.check_type(&a.ty)?;
        ensure!(picks.ty.scalar() == &Type::Int(32), "the mask must be of i32");
        let both: Vec<&[Leaf]> = elements(&a)?.1.chain(elements(&b)?.1).collect();
        let mut leaves = Vec::new();
        for pick in picks.leaves {
            let Leaf::Constant(position) = pick else { bail!("the mask must be constant") };
            // A position that is poison may give anything.
            leaves.extend(both[position as usize % both.len()]);
        }
        Ok(Value { ty: picks.ty.with_scalar(a.ty.scalar().clone()), leaves })
    }

    pub(super) fn extract_value(&mut self, cursor: &mut Cursor<'a>) -> Result<Value> {
        let whole = self.typed_value(cursor)?;
        let (ty, range) = member(cursor, &whole.ty)?;
        Ok(Value { ty, leaves: whole.leaves[range].to_vec() })
    }

    pub(super) fn insert_value(&mut self, cursor: &mut Cursor<'a>) -> Result<Value> {
        let mut whole = self.typed_value(cursor)?;
        let part = self.next_value(cursor)?;
        let (ty, range) = member(cursor, &whole.ty)?;
        part.check_type(&ty)?;
        whole.leaves[range].copy_from_slice(&part.leaves);
        Ok(whole)
    }
}
