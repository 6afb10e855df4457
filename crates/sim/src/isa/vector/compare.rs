//! Comparisons.

use std::cmp::Ordering;

use super::Operation;
use crate::arithmetic::class;
use crate::isa::types::{Type, U32};

/// A bit for each outcome of a comparison in which it holds: less, equal, greater, and unordered.
#[derive(Clone, Copy)]
pub struct Predicate(u8);

impl Predicate {
    /// In the order of their bits.
    const NAMES: [&str; 16] =
        ["f", "lt", "eq", "le", "gt", "lg", "ge", "o", "u", "nge", "nlg", "ngt", "nle", "neq", "nlt", "t"];

    pub fn named(name: &str) -> Option<Self> {
        let name = match name {
            "ne" => "lg",
            "tru" => "t",
            other => other,
        };
        Self::NAMES.iter().position(|&known| known == name).map(|bits| Self(bits as u8))
    }

    #[inline]
    pub fn holds(self, outcome: Option<Ordering>) -> bool {
        let bit = outcome.map_or(3, |ordering| ordering as i8 + 1);
        self.0 >> bit & 1 == 1
    }
}

/// `relation` is what follows `cmp_` in the name.
pub fn operation(predicate: &str, ty: Type) -> Option<Operation> {
    if let ("class", Type::Float(format)) = (predicate, ty) {
        let is_wanted = move |[bits, wanted]: [u64; 2]| (class(format, bits) & wanted != 0).into();
        return Some(Operation::new(Type::Mask, [Type::FloatBits(format), U32], is_wanted));
    }
    let predicate = Predicate::named(predicate)?;
    let holds = move |outcome| u64::from(predicate.holds(outcome));
    Some(match ty {
        Type::Float(_) => {
            Operation::new(Type::Mask, [ty; 2], move |[a, b]| holds(f64::from_bits(a).partial_cmp(&f64::from_bits(b))))
        }
        Type::Signed(_) => Operation::new(Type::Mask, [ty; 2], move |[a, b]| holds(Some((a as i64).cmp(&(b as i64))))),
        _ => Operation::new(Type::Mask, [ty; 2], move |[a, b]| holds(Some(a.cmp(&b)))),
    })
}
