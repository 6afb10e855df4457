//! The attributes of recent constants. A traced program repeats a few numbers, and to intern one takes a lock.

use smalti::arith::Number;
use smalti::ir::{Attr, Context, Result, Type};

const ENTRIES: usize = 32;

/// A number by its bits, so that 0.0 differs from -0.0 and a NaN equals itself.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Key {
    bits: u64,
    is_float: bool,
    ty: Type,
}

/// A direct-mapped cache for one context.
#[derive(Default)]
pub struct RecentConstants([Option<(Key, Attr)>; ENTRIES]);

impl RecentConstants {
    /// As [`Number::to_attr`].
    #[inline]
    pub fn attr(&mut self, cx: &Context, number: &Number, ty: Type) -> Result<Attr> {
        let key = match *number {
            Number::Int(value) => Key { bits: value as u64, is_float: false, ty },
            Number::Float(value) => Key { bits: value.to_bits(), is_float: true, ty },
            Number::Bool(_) | Number::BigInt(_) => return number.to_attr(cx, ty),
        };
        // Small integers differ in their lowest bits, and round floats around the end of their exponent.
        let hash = (key.bits ^ (key.bits >> 50)) as usize ^ ty.index();
        let entry = &mut self.0[hash % ENTRIES];
        if let Some((known, attr)) = *entry
            && known == key
        {
            return Ok(attr);
        }
        let attr = number.to_attr(cx, ty)?;
        *entry = Some((key, attr));
        Ok(attr)
    }
}
