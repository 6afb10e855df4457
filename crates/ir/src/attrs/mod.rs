//! Attributes: interned ids, and the view of what each one is.

mod check;
mod dense;
mod dense_array;
mod dict;
mod element;
mod make;
mod number;
mod query;
mod sparse;
mod stored;

pub use dense::Dense;
pub use dict::{Dict, NamedAttr};
pub use element::DenseElement;
pub use number::Scalar;
pub(crate) use stored::StoredAttr;

use crate::affine::{AffineMap, IntegerSet};
use crate::def::ParamDef;
use crate::id::Id;
use crate::{Context, Loc, LocKind, Type};

/// An attribute. Equal attributes of one context have equal ids.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Attr(pub(crate) Id);

/// An interned string: a string attribute that has no type.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Name(pub(crate) Attr);

/// What a builder takes as a name: a [`Name`], or text that it interns.
pub trait IntoName {
    /// The name in `cx`.
    fn into_name(self, cx: &Context) -> Name;
}

impl IntoName for Name {
    #[inline]
    fn into_name(self, _: &Context) -> Name {
        self
    }
}

impl<T: AsRef<str> + ?Sized> IntoName for &T {
    fn into_name(self, cx: &Context) -> Name {
        cx.intern(self.as_ref())
    }
}

/// What an [`Attr`] is.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub enum AttrKind<'a> {
    /// `unit`
    Unit,
    /// An integer of up to 64 bits, or an index. Unsigned types and `i1` are zero-extended, others sign-extended.
    Integer { ty: Type, value: i64 },
    /// An integer of more than 64 bits, least significant word first, with unused bits clear
    /// and no zero word at the top.
    WideInteger { ty: Type, words: &'a [u64] },
    /// A float, as its bits.
    Float { ty: Type, bits: u128 },
    /// `"text"`: any bytes.
    String(&'a [u8]),
    /// `"text" : type`
    TypedString { text: Name, ty: Type },
    /// A type used as an attribute.
    Type(Type),
    /// `[a, b]`
    Array(&'a [Attr]),
    /// `{name = value}`, sorted by name.
    Dict(&'a [NamedAttr]),
    /// `@root::@nested`
    Symbol { root: Name, nested: &'a [Name] },
    /// `array<i32: 1, 2>`. Integers are extended as in [`Integer`](Self::Integer), floats are their bits,
    /// and an element of more than 64 bits takes several words.
    DenseArray { element: Type, values: &'a [i64] },
    /// `dense<[1, 2]>`: little-endian elements of whole bytes each; a single element stands for all.
    Dense { ty: Type, data: &'a [u8] },
    /// `dense<["a", "b"]>`; a single string stands for all.
    DenseStrings { ty: Type, strings: &'a [Name] },
    /// `sparse<indices, values>`
    Sparse { ty: Type, indices: Attr, values: Attr },
    /// `dense_resource<name>`
    Resource { ty: Type, name: Name },
    /// `affine_map<(d0) -> (d0)>`
    AffineMap(&'a AffineMap),
    /// `affine_set<(d0) : (d0 >= 0)>`
    IntegerSet(&'a IntegerSet),
    /// `strided<[4, 1], offset: ?>`
    Strided { offset: i64, strides: &'a [i64] },
    /// `distinct[0]<value>`
    Distinct { id: u64, value: Attr },
    /// `loc(...)`
    Loc(LocKind<'a>),
    /// An attribute of an unregistered dialect, kept as text.
    Opaque { dialect: Name, text: Name, ty: Type },
    /// An attribute of a registered dialect, with one entry per parameter of its definition.
    Dialect { def: &'static ParamDef, params: &'a [Option<Attr>] },
    /// An attribute of another context, of which nothing is known here. The verifier refuses it.
    Foreign,
}

impl Attr {
    /// What this attribute is.
    #[inline]
    pub fn kind(self, cx: &Context) -> AttrKind<'_> {
        match cx.0.attrs.get(self.0) {
            Some(stored) => stored.view(),
            None => AttrKind::Foreign,
        }
    }

    /// A small number that is unique in the context, for side tables. Nothing may depend on its order.
    #[inline]
    pub fn index(self) -> usize {
        self.0.index()
    }
}

impl Name {
    /// The string's bytes.
    #[inline]
    pub fn bytes(self, cx: &Context) -> &[u8] {
        cx.0.attrs.get(self.0.0).and_then(StoredAttr::bytes).unwrap_or_default()
    }

    /// The string, with U+FFFD in place of bytes that are not UTF-8.
    #[inline]
    pub fn as_str(self, cx: &Context) -> &str {
        cx.0.attrs.get(self.0.0).map_or("", StoredAttr::text)
    }
}

impl From<Name> for Attr {
    fn from(name: Name) -> Self {
        name.0
    }
}

impl Context {
    /// The attribute of this kind, which is neither checked nor brought to its normal form.
    /// The verifier refuses one that cannot exist.
    pub fn intern_attr(&self, kind: AttrKind<'_>) -> Attr {
        match kind {
            AttrKind::String(text) => self.intern_string(text),
            AttrKind::Loc(kind) => self.intern_loc(kind).into(),
            _ => Attr(self.0.attrs.intern(kind, |stored| stored.view() == kind, || StoredAttr::new(self, kind))),
        }
    }

    /// Strings and locations are most of a program's attributes, so they do not go through [`AttrKind`].
    pub(crate) fn intern_string(&self, text: &[u8]) -> Attr {
        Attr(self.0.attrs.intern(text, |stored| stored.bytes() == Some(text), || StoredAttr::string(text)))
    }

    pub(crate) fn intern_loc(&self, kind: LocKind<'_>) -> Loc {
        Loc(Attr(self.0.attrs.intern(kind, |stored| stored.loc() == Some(kind), || StoredAttr::from_loc(kind))))
    }
}

macro_rules! constants {
    ($($id:literal $name:ident $text:literal $kind:expr;)*) => {
        impl Attr {
            $(
                #[doc = concat!("`", $text, "`, in every context.")]
                pub const $name: Attr = Attr(Id::constant($id));
            )*
        }

        pub(crate) const CONSTANT_COUNT: usize = [$($id),*].len();

        pub(crate) fn intern_constants(cx: &Context) {
            $(assert_eq!(cx.intern_attr($kind), Attr::$name);)*
        }
    };
}

constants! {
    1 UNIT "unit" AttrKind::Unit;
    2 FALSE "false" AttrKind::Integer { ty: Type::I1, value: 0 };
    3 TRUE "true" AttrKind::Integer { ty: Type::I1, value: 1 };
    4 EMPTY_ARRAY "[]" AttrKind::Array(&[]);
    5 EMPTY_DICT "{}" AttrKind::Dict(&[]);
    6 UNKNOWN_LOC "loc(unknown)" AttrKind::Loc(LocKind::Unknown);
}
