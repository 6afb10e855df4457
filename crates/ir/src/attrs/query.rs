//! Reading an attribute as a Rust value. Each answer is `None` for another kind.

use super::{Attr, AttrKind, Dict, Name, StoredAttr};
use crate::affine::AffineMap;
use crate::def::ParamDef;
use crate::{Context, Loc, Type};

impl Attr {
    /// The value of an integer of up to 64 bits.
    #[inline]
    pub fn as_int(self, cx: &Context) -> Option<i64> {
        match cx.0.attrs.get(self.0)? {
            StoredAttr::Integer { value, .. } => Some(*value),
            _ => None,
        }
    }

    /// The value of `true` or `false`.
    #[inline]
    pub fn as_bool(self) -> Option<bool> {
        match self {
            Attr::TRUE => Some(true),
            Attr::FALSE => Some(false),
            _ => None,
        }
    }

    /// The value of a float, rounded to `f64`.
    pub fn as_float(self, cx: &Context) -> Option<f64> {
        match self.kind(cx) {
            AttrKind::Float { ty, bits } => Some(ty.as_float(cx)?.to_f64(bits)),
            _ => None,
        }
    }

    /// The interned text of a string.
    #[inline]
    pub fn as_name(self, cx: &Context) -> Option<Name> {
        match *cx.0.attrs.get(self.0)? {
            StoredAttr::Text(_) | StoredAttr::Bytes(_) => Some(Name(self)),
            StoredAttr::TypedString { text, .. } => Some(text),
            _ => None,
        }
    }

    /// The text of a string.
    #[inline]
    pub fn as_str(self, cx: &Context) -> Option<&str> {
        self.as_name(cx).map(|name| name.as_str(cx))
    }

    /// The type that a type attribute holds.
    #[inline]
    pub fn as_type(self, cx: &Context) -> Option<Type> {
        match self.kind(cx) {
            AttrKind::Type(ty) => Some(ty),
            _ => None,
        }
    }

    /// The items of an array.
    #[inline]
    pub fn as_array(self, cx: &Context) -> Option<&[Attr]> {
        match cx.0.attrs.get(self.0)? {
            StoredAttr::Array(items) => Some(items),
            _ => None,
        }
    }

    /// This attribute as a dictionary.
    #[inline]
    pub fn as_dict(self, cx: &Context) -> Option<Dict> {
        matches!(self.kind(cx), AttrKind::Dict(_)).then_some(Dict(self))
    }

    /// The name in a symbol reference that has no nested part.
    #[inline]
    pub fn as_flat_symbol(self, cx: &Context) -> Option<Name> {
        match self.kind(cx) {
            AttrKind::Symbol { root, nested: [] } => Some(root),
            _ => None,
        }
    }

    /// The values of `array<element: ...>`.
    #[inline]
    pub fn as_int_array(self, cx: &Context, element: Type) -> Option<&[i64]> {
        match cx.0.attrs.get(self.0)? {
            StoredAttr::DenseArray { element: own, values } if *own == element => Some(values),
            _ => None,
        }
    }

    /// The map that an affine map attribute holds.
    pub fn as_affine_map(self, cx: &Context) -> Option<&AffineMap> {
        match self.kind(cx) {
            AttrKind::AffineMap(map) => Some(map),
            _ => None,
        }
    }

    /// This attribute as a location.
    #[inline]
    pub fn as_loc(self, cx: &Context) -> Option<Loc> {
        cx.0.attrs.get(self.0)?.loc().map(|_| Loc(self))
    }

    /// The parameters of this attribute, if `def` defines it.
    #[inline]
    pub fn params_of<'a>(self, cx: &'a Context, def: &ParamDef) -> Option<&'a [Option<Attr>]> {
        match cx.0.attrs.get(self.0)? {
            StoredAttr::Dialect { def: own, params } if *own == def => Some(params),
            _ => None,
        }
    }

    /// The type of a number, of elements, or of any other attribute that has one.
    pub fn ty(self, cx: &Context) -> Option<Type> {
        match self.kind(cx) {
            AttrKind::Integer { ty, .. }
            | AttrKind::WideInteger { ty, .. }
            | AttrKind::Float { ty, .. }
            | AttrKind::TypedString { ty, .. }
            | AttrKind::Dense { ty, .. }
            | AttrKind::DenseStrings { ty, .. }
            | AttrKind::Sparse { ty, .. }
            | AttrKind::Resource { ty, .. }
            | AttrKind::Opaque { ty, .. } => Some(ty),
            AttrKind::String(_) => Some(Type::NONE),
            AttrKind::Dialect { def, params } => params.get(def.self_type()?).copied()??.as_type(cx),
            _ => None,
        }
    }

    /// Whether this holds the elements of a shaped type: dense, sparse or a resource.
    pub fn is_elements(self, cx: &Context) -> bool {
        use AttrKind::{Dense, DenseStrings, Resource, Sparse};
        matches!(self.kind(cx), Dense { .. } | DenseStrings { .. } | Sparse { .. } | Resource { .. })
    }
}
