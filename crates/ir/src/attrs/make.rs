//! Constructors of the builtin attributes.

use super::{Attr, AttrKind, Name};
use crate::{Context, Signedness, Type};

impl From<bool> for Attr {
    fn from(value: bool) -> Self {
        if value { Attr::TRUE } else { Attr::FALSE }
    }
}

impl Context {
    /// Interns a string. It converts to a string attribute with `into()`.
    pub fn intern(&self, text: impl AsRef<[u8]>) -> Name {
        Name(self.intern_attr(AttrKind::String(text.as_ref())))
    }

    /// `"text"`
    pub fn string(&self, text: impl AsRef<[u8]>) -> Attr {
        self.intern(text).into()
    }

    /// `value : ty`, wrapped to the width of `ty`, which is an integer type or `index`.
    pub fn wrapping_int(&self, ty: Type, value: i64) -> Attr {
        let (width, signedness) = ty.as_integer(self).unwrap_or((64, Signedness::Signless));
        let unused = 64u32.saturating_sub(width);
        let value = match width {
            0 => 0,
            65.. => todo!("wide integers"),
            _ if signedness == Signedness::Unsigned || ty == Type::I1 => ((value as u64) << unused >> unused) as i64,
            _ => value << unused >> unused,
        };
        self.intern_attr(AttrKind::Integer { ty, value })
    }

    /// `value : i64`
    pub fn i64_attr(&self, value: i64) -> Attr {
        self.intern_attr(AttrKind::Integer { ty: Type::I64, value })
    }

    /// `value : ty`, rounded to the nearest. A `ty` that is no float type stands for `f64`.
    pub fn float(&self, ty: Type, value: f64) -> Attr {
        self.intern_attr(match ty.as_float(self) {
            Some(format) => AttrKind::Float { ty, bits: format.from_f64(value) },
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
}
