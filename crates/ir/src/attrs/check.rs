//! Which builtin attributes can exist: those that the parser would read.

use super::{AttrKind, Dense, NamedAttr, Scalar};
use crate::text::check_opaque;
use crate::{Context, Result, Type, bail, ensure};

impl Context {
    /// Refuses a builtin attribute that cannot exist. The types and attributes inside it are taken to be valid.
    pub(crate) fn check_attr_kind(&self, kind: AttrKind<'_>) -> Result<()> {
        match kind {
            AttrKind::Integer { ty, value } => {
                let scalar = Scalar::require(self, ty)?;
                let is_narrow = matches!(scalar, Scalar::Int { width: ..=64, .. });
                ensure!(is_narrow && scalar.holds_word(value), "{value} is not a value of {}", ty.brief(self));
            }
            AttrKind::WideInteger { ty, .. } => {
                let is_wide = matches!(Scalar::of(self, ty), Some(Scalar::Int { width: 65.., .. }));
                ensure!(is_wide, "{} is no integer type of more than 64 bits", ty.brief(self));
            }
            AttrKind::Float { ty, bits } => {
                let fits = ty.as_float(self).is_some_and(|format| format.holds(bits));
                ensure!(fits, "{bits:#X} is not a float of the type {}", ty.brief(self));
            }
            AttrKind::Dict(entries) => self.check_entries(entries)?,
            AttrKind::DenseArray { element, values } => self.check_array(element, values)?,
            AttrKind::Dense { ty, data } => Dense::layout(self, ty)?.check_length(self, data.len())?,
            AttrKind::DenseStrings { ty, strings } => _ = self.dense_strings(ty, strings)?,
            AttrKind::Sparse { ty, indices, values } => _ = self.sparse(ty, indices, values)?,
            AttrKind::Resource { ty, name } => _ = self.dense_resource(ty, name)?,
            AttrKind::AffineMap(map) => map.results().iter().try_for_each(|result| result.check())?,
            AttrKind::IntegerSet(set) => set.constraints().iter().try_for_each(|constraint| constraint.expr.check())?,
            AttrKind::Opaque { dialect, text, .. } => check_opaque(dialect.as_str(self), text.bytes(self))?,
            _ => {}
        }
        Ok(())
    }

    fn check_entries(&self, entries: &[NamedAttr]) -> Result<()> {
        let names = || entries.iter().map(|entry| entry.name.bytes(self));
        ensure!(names().all(|name| !name.is_empty()), "the name of an attribute cannot be empty");
        ensure!(names().is_sorted_by(|a, b| a < b), "the names in a dictionary must be sorted, and must differ");
        Ok(())
    }

    fn check_array(&self, element: Type, values: &[i64]) -> Result<()> {
        let scalar = Scalar::of_array_element(self, element)?;
        let words_each = scalar.size().div_ceil(8);
        ensure!(values.len().is_multiple_of(words_each), "each {} takes {words_each} words", element.brief(self));
        match values.iter().find(|&&value| !scalar.holds_word(value)) {
            Some(value) => bail!("{value} is not a value of {}", element.brief(self)),
            None => Ok(()),
        }
    }
}

impl Scalar {
    /// Whether `word` stands for a value. A scalar of 64 bits or more uses all of each word.
    fn holds_word(self, word: i64) -> bool {
        let magnitude = if word < 0 { !word } else { word };
        let bits = i64::BITS - magnitude.leading_zeros();
        self.wrap(word) == word || self.holds(word < 0, bits.into())
    }
}
