//! Constructors of the builtin attributes.

use std::sync::atomic::{AtomicU64, Ordering};

use super::{Attr, AttrKind, Name};
use crate::affine::{AffineMap, IntegerSet};
use crate::{Context, Type, TypeKind};

impl From<bool> for Attr {
    fn from(value: bool) -> Self {
        if value { Attr::TRUE } else { Attr::FALSE }
    }
}

impl Context {
    /// Interns a string. It converts to a string attribute with `into()`.
    pub fn intern(&self, text: impl AsRef<[u8]>) -> Name {
        Name(self.intern_string(text.as_ref()))
    }

    /// `"text"`
    pub fn string(&self, text: impl AsRef<[u8]>) -> Attr {
        self.intern(text).into()
    }

    /// `value : i64`
    pub fn i64_attr(&self, value: i64) -> Attr {
        self.intern_attr(AttrKind::Integer { ty: Type::I64, value })
    }

    /// `value : ty`, rounded to the nearest. A `ty` that is no float type stands for `f64`.
    pub fn float(&self, ty: Type, value: f64) -> Attr {
        self.intern_attr(match ty.as_float(self) {
            Some(format) => AttrKind::Float { ty, bits: format.from_f64(value) },
            // The verifier must get to see it.
            None if ty.kind(self) == TypeKind::Foreign => AttrKind::Float { ty, bits: 0 },
            None => AttrKind::Float { ty: Type::F64, bits: value.to_bits().into() },
        })
    }

    /// `ty`, as an attribute.
    pub fn type_attr(&self, ty: Type) -> Attr {
        self.intern_attr(AttrKind::Type(ty))
    }

    /// `[items]`
    pub fn array(&self, items: &[Attr]) -> Attr {
        self.intern_attr(AttrKind::Array(items))
    }

    /// `@name`
    pub fn symbol(&self, name: Name) -> Attr {
        self.intern_attr(AttrKind::Symbol { root: name, nested: &[] })
    }

    /// `array<element: values>`, for an integer type of up to 64 bits that holds every value.
    pub fn int_array(&self, element: Type, values: &[i64]) -> Attr {
        self.intern_attr(AttrKind::DenseArray { element, values })
    }

    /// `"text" : ty`. With `none` for a type it is a plain string.
    pub fn typed_string(&self, text: Name, ty: Type) -> Attr {
        if ty == Type::NONE { text.into() } else { self.intern_attr(AttrKind::TypedString { text, ty }) }
    }

    /// `affine_map<map>`
    pub fn affine_map(&self, map: &AffineMap) -> Attr {
        self.intern_attr(AttrKind::AffineMap(map))
    }

    /// `affine_set<set>`
    pub fn integer_set(&self, set: &IntegerSet) -> Attr {
        self.intern_attr(AttrKind::IntegerSet(set))
    }

    /// `strided<[strides], offset: offset>`. Any of them may be [`DYNAMIC`](crate::DYNAMIC).
    pub fn strided(&self, offset: i64, strides: &[i64]) -> Attr {
        self.intern_attr(AttrKind::Strided { offset, strides })
    }

    /// `distinct[n]<value>`: an attribute that equals no other.
    pub fn distinct(&self, value: Attr) -> Attr {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        self.intern_attr(AttrKind::Distinct { id: NEXT_ID.fetch_add(1, Ordering::Relaxed), value })
    }
}
