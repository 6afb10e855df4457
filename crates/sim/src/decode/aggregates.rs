//! Instructions that pick from vectors, arrays and structs.

use std::ops::Range;

use smalti_ir::{Result, bail, ensure};

use super::{Decoder, Row, Value};
use crate::text::{Cursor, Type};

/// The element type of a vector, and the leaves of each element.
fn elements(vector: &Value) -> Result<(&Type, std::slice::Chunks<'_, Row>)> {
    let Type::Vector(_, element) = &vector.ty else { bail!("expected a vector") };
    Ok((element, vector.rows.chunks(element.leaf_count() as usize)))
}

/// Reads indices into an aggregate, and gives the type and the leaves of that member.
fn member(cursor: &mut Cursor<'_>, mut ty: &Type) -> Result<(Type, Range<usize>)> {
    let mut start = 0;
    while cursor.eat(",") && !cursor.peek().starts_with('!') {
        let (inner, before) = ty.member(cursor.number()?)?;
        (ty, start) = (inner, start + before);
    }
    Ok((ty.clone(), start..start + ty.leaf_count() as usize))
}

impl<'a> Decoder<'a> {
    pub fn choose(&mut self, condition: Row, a: Row, b: Row) -> Row {
        match condition {
            Row::Constant(0) => b,
            Row::Constant(_) => a,
            _ => self.map([condition, a, b], |[condition, a, b]| if condition != 0 { a } else { b }),
        }
    }

    pub fn select(&mut self, condition: &Value, a: &Value, b: &Value) -> Result<Value> {
        b.check_type(&a.ty)?;
        let (conditions, leaves) = (condition.rows.len(), a.rows.len());
        ensure!(conditions > 0 && leaves % conditions == 0, "the condition does not fit the values");
        let rows =
            (0..leaves).map(|leaf| self.choose(condition.rows[leaf * conditions / leaves], a.rows[leaf], b.rows[leaf]));
        Ok(Value { ty: a.ty.clone(), rows: rows.collect() })
    }

    /// `chosen` where `index` is `position`, and `others` elsewhere.
    fn where_index_is(&mut self, index: Row, position: u64, chosen: &[Row], others: &[Row]) -> Vec<Row> {
        let is_chosen = self.map([index], move |[index]| (index == position).into());
        chosen.iter().zip(others).map(|(&chosen, &other)| self.choose(is_chosen, chosen, other)).collect()
    }

    pub(super) fn extract_element(&mut self, cursor: &mut Cursor<'a>) -> Result<Value> {
        let (vector, index) = (self.typed_value(cursor)?, self.next_value(cursor)?.row()?);
        let (ty, mut elements) = elements(&vector)?;
        let first = elements.next().unwrap_or_default().to_vec();
        let rows = (1..)
            .zip(elements)
            .fold(first, |rows, (position, element)| self.where_index_is(index, position, element, &rows));
        Ok(Value { ty: ty.clone(), rows })
    }

    pub(super) fn insert_element(&mut self, cursor: &mut Cursor<'a>) -> Result<Value> {
        let (vector, element, index) =
            (self.typed_value(cursor)?, self.next_value(cursor)?, self.next_value(cursor)?.row()?);
        let (ty, elements) = elements(&vector)?;
        element.check_type(ty)?;
        let rows =
            (0..).zip(elements).flat_map(|(position, old)| self.where_index_is(index, position, &element.rows, old));
        Ok(Value { ty: vector.ty.clone(), rows: rows.collect() })
    }

    pub(super) fn shuffle(&mut self, cursor: &mut Cursor<'a>) -> Result<Value> {
        let (a, b, picks) = (self.typed_value(cursor)?, self.next_value(cursor)?, self.next_value(cursor)?);
        b.check_type(&a.ty)?;
        ensure!(picks.ty.scalar() == &Type::Int(32), "the mask must be of i32");
        let both: Vec<&[Row]> = elements(&a)?.1.chain(elements(&b)?.1).collect();
        let mut rows = Vec::new();
        for pick in picks.rows {
            let Row::Constant(position) = pick else { bail!("the mask must be constant") };
            // A position that is poison may give anything.
            rows.extend(both[position as usize % both.len()]);
        }
        Ok(Value { ty: picks.ty.with_scalar(a.ty.scalar().clone()), rows })
    }

    pub(super) fn extract_value(&mut self, cursor: &mut Cursor<'a>) -> Result<Value> {
        let whole = self.typed_value(cursor)?;
        member(cursor, &whole.ty).map(|(ty, leaves)| Value { ty, rows: whole.rows[leaves].to_vec() })
    }

    pub(super) fn insert_value(&mut self, cursor: &mut Cursor<'a>) -> Result<Value> {
        let (mut whole, part) = (self.typed_value(cursor)?, self.next_value(cursor)?);
        let (ty, leaves) = member(cursor, &whole.ty)?;
        part.check_type(&ty)?;
        whole.rows[leaves].copy_from_slice(&part.rows);
        Ok(whole)
    }
}
