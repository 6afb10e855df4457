//! Dense arrays, `array<i32: 1, 2>`, to and from their bytes.

use smallvec::SmallVec;

use super::{Attr, AttrKind, Scalar};
use crate::{Context, Result, Type, ensure, error};

impl Scalar {
    /// The scalar that `ty` is, if a dense array can hold it.
    pub(crate) fn of_array_element(cx: &Context, ty: Type) -> Result<Self> {
        let is_stored_whole = |scalar: &Self| scalar.width() == 1 || scalar.width().is_multiple_of(8);
        Self::of(cx, ty)
            .filter(|scalar| ty != Type::INDEX && is_stored_whole(scalar))
            .ok_or_else(|| error!("an array holds i1, or integers or floats of whole bytes, but not {}", ty.brief(cx)))
    }
}

impl Context {
    /// `array<element: ...>`, from little-endian elements of whole bytes each.
    pub fn dense_array_from_bytes(&self, element: Type, data: &[u8]) -> Result<Attr> {
        let scalar = Scalar::of_array_element(self, element)?;
        let bytes = data.len();
        ensure!(bytes.is_multiple_of(scalar.size()), "{bytes} bytes are no whole number of {}", element.brief(self));
        let words = data.chunks(scalar.size().max(1)).flat_map(|element| element.chunks(8));
        let values: SmallVec<[i64; 8]> = words.map(|word| scalar.read_word(word)).collect();
        Ok(self.int_array(element, &values))
    }
}

impl Attr {
    /// The elements of a dense array, as [`Context::dense_array_from_bytes`] takes them.
    pub fn dense_array_bytes(self, cx: &Context) -> Option<Vec<u8>> {
        let AttrKind::DenseArray { element, values } = self.kind(cx) else { return None };
        let size = Scalar::of(cx, element)?.size();
        let elements = values.chunks(size.div_ceil(8).max(1));
        Some(elements.flat_map(|words| words.iter().flat_map(|word| word.to_le_bytes()).take(size)).collect())
    }
}
