//! The attributes of one op, argument or result, on their way to LLVM IR.
//!
//! The translation gets at an attribute only by taking it from here, and what is left at the end is an error. So an
//! attribute that it does not know, also one that the dialect gains later, cannot vanish.

use smallvec::SmallVec;
use smalti_ir::def::{AttrSlot, Form};
use smalti_ir::{Attr, AttrKind, Dict, Ir, Op, Result, bail};

struct Entry<'a> {
    name: &'a str,
    value: Attr,
    /// The definition of an inherent attribute.
    slot: Option<&'static AttrSlot>,
}

/// The attributes that have not been translated yet. A value of another kind than was asked for stays among them.
pub struct Attributes<'a> {
    ir: &'a Ir,
    left: SmallVec<[Entry<'a>; 6]>,
}

impl<'a> Attributes<'a> {
    /// Runs `translate` on the attributes of `op`, and fails unless it takes them all. An error names the op.
    pub fn of_op<T>(ir: &'a Ir, op: Op, translate: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let mut attributes = Self::new(ir, op.discardable_attrs(ir));
        for (slot, value) in op.def(ir).attrs.iter().zip(op.properties(ir)) {
            attributes.left.extend(value.map(|value| Entry { name: slot.name, value, slot: Some(slot) }));
        }
        // This only says which operand is which.
        attributes.take("operandSegmentSizes");
        attributes.run(translate).map_err(|error| op.blame(ir, error))
    }

    /// The same for the attributes of an argument or a result.
    pub fn of_dict<T>(ir: &'a Ir, dict: Dict, translate: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        Self::new(ir, dict).run(translate)
    }

    fn new(ir: &'a Ir, dict: Dict) -> Self {
        let entries = dict.entries(ir).iter();
        let left = entries.map(|entry| Entry { name: entry.name.as_str(ir), value: entry.value, slot: None });
        Self { ir, left: left.collect() }
    }

    fn run<T>(mut self, translate: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let translated = translate(&mut self)?;
        let ir = self.ir;
        // The dialect's defaults are LLVM's, so they need no text.
        let is_default = |entry: &Entry<'_>| entry.slot.is_some_and(|slot| slot.is_implied(ir, Some(entry.value)));
        match self.left.iter().find(|entry| !is_default(entry)) {
            None => Ok(translated),
            Some(Entry { name, value: Attr::UNIT, .. }) => bail!("the attribute '{name}' cannot be written as LLVM IR"),
            Some(Entry { name, value, .. }) => {
                bail!("the attribute '{name}' = {} cannot be written as LLVM IR", value.brief(ir))
            }
        }
    }

    /// Takes `name` if `read` can make something of its value.
    pub fn take_as<T>(&mut self, name: &str, read: impl FnOnce(Attr) -> Option<T>) -> Option<T> {
        let index = self.left.iter().position(|entry| entry.name == name)?;
        let value = read(self.left[index].value)?;
        self.left.remove(index);
        Some(value)
    }

    pub fn take(&mut self, name: &str) -> Option<Attr> {
        self.take_as(name, Some)
    }

    /// Takes all that have the prefix of one of these dialects.
    pub fn take_all_of(&mut self, dialects: &[&str]) {
        self.left.retain(|entry| entry.name.split_once('.').is_none_or(|(prefix, _)| !dialects.contains(&prefix)));
    }

    pub fn flag(&mut self, name: &str) -> bool {
        self.take_as(name, |value| (value == Attr::UNIT).then_some(())).is_some()
    }

    /// `text` if the flag `name` is set, and otherwise nothing.
    pub fn text_if(&mut self, name: &str, text: &'static str) -> &'static str {
        if self.flag(name) { text } else { "" }
    }

    /// An integer, also that of an enum, or of an attribute that only wraps one.
    pub fn int(&mut self, name: &str) -> Option<i64> {
        let ir = self.ir;
        self.take_as(name, |value| match value.kind(ir) {
            AttrKind::Dialect { params: &[Some(inner)], .. } => inner.as_int(ir),
            _ => value.as_int(ir),
        })
    }

    /// The keyword of an enum, without the underscore that keeps the dialect's clear of C++'s.
    pub fn keyword(&mut self, name: &str) -> Option<&'static str> {
        let values = match self.left.iter().find(|entry| entry.name == name)?.slot?.rule.form {
            Form::Enum(values) => values,
            form => form.wrapped_enum()?.1,
        };
        values.keyword(self.int(name)?).map(|keyword| keyword.trim_start_matches('_'))
    }

    /// The bytes of a string, or of the name in a reference to a symbol.
    pub fn string(&mut self, name: &str) -> Option<&'a [u8]> {
        let ir = self.ir;
        self.take_as(name, |value| Some(value.as_name(ir).or(value.as_flat_symbol(ir))?.bytes(ir)))
    }

    pub fn array(&mut self, name: &str) -> Option<&'a [Attr]> {
        let ir = self.ir;
        self.take_as(name, |value| value.as_array(ir))
    }

    /// The values of a dense array of integers, or none if it is absent.
    pub fn ints(&mut self, name: &str) -> &'a [i64] {
        let ir = self.ir;
        let read = |value: Attr| match value.kind(ir) {
            AttrKind::DenseArray { values, .. } => Some(values),
            _ => None,
        };
        self.take_as(name, read).unwrap_or_default()
    }

    pub fn ty(&mut self, name: &str) -> Option<smalti_ir::Type> {
        let ir = self.ir;
        self.take_as(name, |value| value.as_type(ir))
    }
}
