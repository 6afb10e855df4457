//! Attribute kinds as Rust types: how generated accessors and builders convert attributes.

use std::marker::PhantomData;

use crate::def::Form;
use crate::{Attr, AttrKind, Context};

/// A kind of attribute with a Rust value.
pub trait Kind: 'static {
    /// What a builder takes.
    type In<'a>: Copy;
    /// What an accessor gives.
    type Out<'a>: Copy;
    /// How the attribute is stored.
    const FORM: Form;

    /// The attribute for `value`.
    fn encode(cx: &Context, value: Self::In<'_>) -> Attr;

    /// The value of `attr`, if it is of this kind.
    fn decode(cx: &Context, attr: Attr) -> Option<Self::Out<'_>>;

    /// What a slot holds for `value`. Only a `Unit` that is off holds nothing.
    #[inline]
    fn store(cx: &Context, value: Self::In<'_>) -> Option<Attr> {
        Some(Self::encode(cx, value))
    }
}

/// The value of a required attribute.
///
/// # Panics
/// If the attribute is missing or of another kind, which the verifier rules out.
#[inline]
#[track_caller]
pub fn required<K: Kind>(cx: &Context, attr: Option<Attr>) -> K::Out<'_> {
    optional::<K>(cx, attr).expect("an op's attribute is missing or of the wrong kind: verify the op first")
}

/// The value of an optional attribute.
#[inline]
pub fn optional<K: Kind>(cx: &Context, attr: Option<Attr>) -> Option<K::Out<'_>> {
    K::decode(cx, attr?)
}

macro_rules! kinds {
    ($($(#[$doc:meta])* $name:ident: $value:ty, $form:expr, |$cx:pat_param, $item:pat_param| $encode:expr, $decode:expr;)*) => {$(
        $(#[$doc])*
        pub enum $name {}

        impl Kind for $name {
            type In<'a> = $value;
            type Out<'a> = $value;
            const FORM: Form = $form;

            #[inline]
            fn encode($cx: &Context, $item: Self::In<'_>) -> Attr {
                $encode
            }

            #[inline]
            fn decode($cx: &Context, $item: Attr) -> Option<Self::Out<'_>> {
                $decode
            }
        }
    )*};
}

kinds! {
    /// Any attribute.
    Any: Attr, Form::Any, |_, it| it, Some(it);
    /// An attribute that has a type.
    Typed: Attr, Form::Typed, |_, it| it, Some(it);
    /// Dense, sparse or resource elements.
    Elements: Attr, Form::Elements, |_, it| it, Some(it);
    /// A reference to a symbol.
    Symbol: Attr, Form::Symbol, |_, it| it, Some(it);
    /// An affine map.
    AffineMap: Attr, Form::AffineMap, |_, it| it, Some(it);
    /// `true` or `false`.
    Bool: bool, Form::Int(crate::Type::I1), |_, it| it.into(), it.as_bool();
    /// An `f32`.
    F32: f64, Form::Float(crate::Type::F32), |cx, it| cx.float(crate::Type::F32, it), it.as_float(cx);
    /// An `f64`.
    F64: f64, Form::Float(crate::Type::F64), |cx, it| cx.float(crate::Type::F64, it), it.as_float(cx);
    /// A string, as text.
    Str: &'a str, Form::Str, |cx, it| cx.string(it), it.as_str(cx);
    /// A string, interned.
    Name: crate::Name, Form::Str, |_cx, it| it.into(), it.as_name(_cx);
    /// A string that is written without quotes.
    Keyword: &'a str, Form::Keyword, |cx, it| cx.string(it), it.as_str(cx);
    /// The name of a symbol, where it is defined.
    SymbolName: crate::Name, Form::SymbolName, |_cx, it| it.into(), it.as_name(_cx);
    /// A reference to a symbol, with no nested part.
    FlatSymbol: crate::Name, Form::FlatSymbol, |cx, it| cx.symbol(it), it.as_flat_symbol(cx);
    /// A type.
    Type: crate::Type, Form::Type, |cx, it| cx.type_attr(it), it.as_type(cx);
    /// A dictionary.
    Dict: crate::Dict, Form::Dict, |_cx, it| it.into(), it.as_dict(_cx);
    /// A location.
    Loc: crate::Loc, Form::Loc, |_cx, it| it.into(), it.as_loc(_cx);
    /// An array of any attributes.
    AnyArray: &'a [Attr], Form::Array(&Form::Any), |cx, it| cx.array(it), it.as_array(cx);
    /// Integers that are written without brackets.
    Ints: &'a [i64], Form::Ints, |cx, it| cx.int_array(crate::Type::I64, it), it.as_int_array(cx, crate::Type::I64);
}

macro_rules! integer_kinds {
    ($($name:ident $ty:ident),*) => {
        kinds! {$(
            #[doc = concat!("An integer of type [`Type::", stringify!($ty), "`](crate::Type::", stringify!($ty), ").")]
            $name: i64, Form::Int(crate::Type::$ty), |cx, it| exact_int(cx, crate::Type::$ty, it), it.as_int(cx);
        )*}
    };
}

integer_kinds!(I8 I8, I16 I16, I32 I32, I64 I64, UI8 UI8, UI16 UI16, UI32 UI32, UI64 UI64, SI32 SI32, SI64 SI64, Index INDEX);

macro_rules! array_kinds {
    ($($name:ident $ty:ident),*) => {
        kinds! {$(
            #[doc = concat!("A dense array of [`Type::", stringify!($ty), "`](crate::Type::", stringify!($ty), ").")]
            $name: &'a [i64], Form::DenseArray(crate::Type::$ty),
                |cx, it| exact_ints(cx, crate::Type::$ty, it), it.as_int_array(cx, crate::Type::$ty);
        )*}
    };
}

array_kinds!(BoolArray I1, I8Array I8, I16Array I16, I32Array I32, I64Array I64);

/// `value` as `ty` stores it, if it fits. A signless type takes both signed and unsigned values.
fn fitted(cx: &Context, ty: crate::Type, value: i64) -> Option<i64> {
    use crate::Signedness::{Signed, Signless, Unsigned};
    let Some((width @ 1..64, signedness)) = ty.as_integer(cx) else { return Some(value) };
    let unused = 64 - width;
    let signed = value << unused >> unused;
    let unsigned = ((value as u64) << unused >> unused) as i64;
    match signedness {
        Signless if value == signed || value == unsigned => Some(if width == 1 { unsigned } else { signed }),
        Signed if value == signed => Some(value),
        Unsigned if value == unsigned => Some(value),
        _ => None,
    }
}

/// A value that does not fit stays an `i64`, so the constraint refuses it instead of wrapping it.
fn exact_int(cx: &Context, ty: crate::Type, value: i64) -> Attr {
    fitted(cx, ty, value).map_or_else(|| cx.i64_attr(value), |value| cx.intern_attr(AttrKind::Integer { ty, value }))
}

fn exact_ints(cx: &Context, ty: crate::Type, values: &[i64]) -> Attr {
    if ty == crate::Type::I64 {
        return cx.int_array(ty, values);
    }
    match values.iter().map(|&value| fitted(cx, ty, value)).collect::<Option<crate::Shape>>() {
        Some(fitted) => cx.int_array(ty, &fitted),
        None => cx.int_array(crate::Type::I64, values),
    }
}

/// A flag that is on when the attribute is present.
pub enum Unit {}

impl Kind for Unit {
    type In<'a> = bool;
    type Out<'a> = bool;
    const FORM: Form = Form::Unit;

    fn encode(_: &Context, _: bool) -> Attr {
        Attr::UNIT
    }

    fn decode(_: &Context, _: Attr) -> Option<bool> {
        Some(true)
    }

    fn store(_: &Context, on: bool) -> Option<Attr> {
        on.then_some(Attr::UNIT)
    }
}

/// An array whose items are of kind `K`.
pub struct Array<K>(PhantomData<K>);

impl<K: Kind> Kind for Array<K> {
    type In<'a> = &'a [K::In<'a>];
    type Out<'a> = List<'a, K>;
    const FORM: Form = Form::Array(&K::FORM);

    fn encode(cx: &Context, values: Self::In<'_>) -> Attr {
        let items: smallvec::SmallVec<[Attr; 8]> = values.iter().map(|&value| K::encode(cx, value)).collect();
        cx.array(&items)
    }

    #[inline]
    fn decode(cx: &Context, attr: Attr) -> Option<List<'_, K>> {
        Some(List { cx, items: attr.as_array(cx)?, kind: PhantomData })
    }
}

/// The items of an array attribute, read as kind `K`.
pub struct List<'a, K> {
    cx: &'a Context,
    items: &'a [Attr],
    kind: PhantomData<K>,
}

impl<'a, K: Kind> List<'a, K> {
    /// The items as attributes.
    #[inline]
    pub fn attrs(&self) -> &'a [Attr] {
        self.items
    }

    /// Whether there is no item.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    /// The item at `index`.
    #[inline]
    pub fn get(&self, index: usize) -> Option<K::Out<'a>> {
        K::decode(self.cx, *self.items.get(index)?)
    }

    /// A fresh iterator over the items.
    #[inline]
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = K::Out<'a>> + ExactSizeIterator + Clone + use<'a, K> {
        self.into_iter()
    }

    /// The number of items.
    #[inline]
    pub fn len(&self) -> usize {
        self.items.len()
    }
}

impl<K> Clone for List<'_, K> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K> Copy for List<'_, K> {}

impl<'a, K: Kind> IntoIterator for List<'a, K> {
    type Item = K::Out<'a>;
    type IntoIter = Items<'a, K>;

    fn into_iter(self) -> Items<'a, K> {
        Items(self)
    }
}

/// The iterator of a [`List`].
pub struct Items<'a, K>(List<'a, K>);

impl<K> Clone for Items<'_, K> {
    fn clone(&self) -> Self {
        Self(self.0)
    }
}

impl<'a, K: Kind> Iterator for Items<'a, K> {
    type Item = K::Out<'a>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let &first = self.0.items.split_off_first()?;
        Some(required::<K>(self.0.cx, Some(first)))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.0.len(), Some(self.0.len()))
    }
}

impl<K: Kind> DoubleEndedIterator for Items<'_, K> {
    fn next_back(&mut self) -> Option<Self::Item> {
        let &last = self.0.items.split_off_last()?;
        Some(required::<K>(self.0.cx, Some(last)))
    }
}

impl<K: Kind> ExactSizeIterator for Items<'_, K> {}

/// Names the inherent attribute of kind `K` of the op `V`.
pub struct Key<V, K> {
    pub(crate) slot: usize,
    marker: PhantomData<fn() -> (V, K)>,
}

impl<V, K> Key<V, K> {
    /// The key of the attribute at this index of the definition.
    pub const fn new(slot: usize) -> Self {
        Self { slot, marker: PhantomData }
    }

    /// The attribute's index among the op's properties.
    pub const fn slot(self) -> usize {
        self.slot
    }
}

impl<V, K> Clone for Key<V, K> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<V, K> Copy for Key<V, K> {}

impl crate::Op {
    /// An inherent attribute as it is stored.
    ///
    /// # Panics
    /// If the op is not a `V`.
    #[inline]
    #[track_caller]
    pub fn get<V: crate::OpView, K>(self, ir: &crate::Ir, key: Key<V, K>) -> Option<Attr> {
        assert!(self.is::<V>(ir), "this key is for '{}', not '{}'", V::def().name, self.name(ir));
        self.properties(ir)[key.slot]
    }

    /// Sets an inherent attribute.
    ///
    /// # Panics
    /// If the op is not a `V`.
    #[track_caller]
    pub fn set<V: crate::OpView, K: Kind>(self, ir: &mut crate::Ir, key: Key<V, K>, value: K::In<'_>) {
        let new = K::store(ir, value);
        if self.get(ir, key) != new {
            ir.set_property(self, key.slot, new);
        }
    }
}
