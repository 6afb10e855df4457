//! Definitions of attribute kinds, enums, and dialect attributes and types.

use std::any::Any;

use super::{Dialect, Element, Interfaces, NO_DIALECT, find_interface, find_note};
use crate::{Attr, AttrKind, Context, Result, Type, ensure};

/// How an attribute is stored, and so how a custom form writes it.
#[derive(Clone, Copy, PartialEq, Debug)]
#[non_exhaustive]
#[doc(hidden)]
pub enum Form {
    /// Any attribute.
    Any,
    /// Any attribute that has a type.
    Typed,
    /// Dense, sparse or resource elements.
    Elements,
    /// `unit`
    Unit,
    /// An integer of this type; `i1` is a boolean.
    Int(Type),
    /// A float of this type.
    Float(Type),
    /// A string.
    Str,
    /// A string that is written `@text`.
    SymbolName,
    /// A string, written without quotes.
    Keyword,
    /// A reference to a symbol, with no nested part.
    FlatSymbol,
    /// A reference to a symbol.
    Symbol,
    /// A type.
    Type,
    /// A dictionary.
    Dict,
    /// An array of such items, written in brackets.
    Array(&'static Form),
    /// An array of such items, written bare.
    List(&'static Form),
    /// A dense array of this element type, written in brackets.
    DenseArray(Type),
    /// A dense array of `i64`, written bare.
    Ints,
    /// An affine map.
    AffineMap,
    /// A location.
    Loc,
    /// An integer that is a value of this enum, written as its keyword.
    Enum(&'static EnumDef),
    /// A dialect attribute, written without its prefix.
    Attr(&'static ParamDef),
}

impl Form {
    /// The definitions of the attribute and of its enum, if this is an attribute that only wraps one.
    pub fn wrapped_enum(self) -> Option<(&'static ParamDef, &'static EnumDef)> {
        let Self::Attr(def @ ParamDef { params: [only], .. }) = self else { return None };
        if let Self::Enum(values) = only.rule.form { Some((def, values)) } else { None }
    }

    /// Whether `attr` has this form.
    pub fn accepts(self, cx: &Context, attr: Attr) -> bool {
        match (self, attr.kind(cx)) {
            (Self::Any, _)
            | (Self::Unit, AttrKind::Unit)
            | (Self::Str | Self::SymbolName | Self::Keyword, AttrKind::String(_) | AttrKind::TypedString { .. })
            | (Self::FlatSymbol, AttrKind::Symbol { nested: [], .. })
            | (Self::Symbol, AttrKind::Symbol { .. })
            | (Self::Type, AttrKind::Type(_))
            | (Self::Dict, AttrKind::Dict(_))
            | (Self::Ints, AttrKind::DenseArray { element: Type::I64, .. })
            | (Self::AffineMap, AttrKind::AffineMap(_))
            | (Self::Loc, AttrKind::Loc(_)) => true,
            (Self::Typed, _) => attr.ty(cx).is_some(),
            (Self::Elements, _) => attr.is_elements(cx),
            (Self::Int(wanted), AttrKind::Integer { ty, .. })
            | (Self::Float(wanted), AttrKind::Float { ty, .. })
            | (Self::DenseArray(wanted), AttrKind::DenseArray { element: ty, .. }) => ty == wanted,
            (Self::Array(form) | Self::List(form), AttrKind::Array(items)) => {
                items.iter().all(|&item| form.accepts(cx, item))
            }
            (Self::Enum(def), AttrKind::Integer { ty, value }) => ty == def.storage && def.holds(value),
            (Self::Attr(wanted), AttrKind::Dialect { def, .. }) => def == wanted,
            _ => false,
        }
    }
}

/// A constraint on an attribute.
#[doc(hidden)]
pub struct AttrRule {
    /// What the attribute must be, in words.
    pub summary: &'static str,
    /// How it is stored.
    pub form: Form,
    /// A further test, for attributes of that form.
    pub test: Option<fn(&Context, Attr) -> bool>,
}

impl AttrRule {
    /// Whether `attr` meets the constraint.
    #[inline]
    pub fn accepts(&self, cx: &Context, attr: Attr) -> bool {
        self.form.accepts(cx, attr) && self.test.is_none_or(|test| test(cx, attr))
    }
}

/// An inherent attribute of an op, or a parameter of a dialect attribute or type.
pub struct AttrSlot {
    /// Its name.
    pub name: &'static str,
    /// What it must be.
    #[doc(hidden)]
    pub rule: &'static AttrRule,
    /// Whether it may be absent.
    pub optional: bool,
    /// What it is when it is not given. The default is stored unless the slot is optional.
    #[doc(hidden)]
    pub default: Option<fn(&Context) -> Attr>,
}

impl AttrSlot {
    /// Whether `value` is absent or the default, so that text may leave it out.
    #[inline]
    pub fn is_implied(&self, cx: &Context, value: Option<Attr>) -> bool {
        value.is_none_or(|value| self.default.is_some_and(|default| default(cx) == value))
    }

    /// Checks that `value` is there if it must be, and meets the constraint.
    #[inline]
    pub fn check(&self, cx: &Context, value: Option<Attr>) -> Result<()> {
        let Some(value) = value else {
            ensure!(self.optional, "'{}' is missing", self.name);
            return Ok(());
        };
        let wanted = self.rule.summary;
        ensure!(self.rule.accepts(cx, value), "'{}' must be {wanted}, but is {}", self.name, value.brief(cx));
        Ok(())
    }
}

/// Keywords that stand for integers.
pub struct EnumDef {
    /// The Rust name.
    pub name: &'static str,
    /// One line of documentation.
    pub summary: &'static str,
    /// The integer type that stores a value.
    #[doc(hidden)]
    pub storage: Type,
    /// Each keyword and its value.
    pub cases: &'static [(&'static str, i64)],
    /// For a set of flags, what stands between them in text.
    #[doc(hidden)]
    pub separator: Option<&'static str>,
}

impl EnumDef {
    /// The keyword of exactly this value.
    pub fn keyword(&self, value: i64) -> Option<&'static str> {
        self.cases.iter().find(|case| case.1 == value).map(|case| case.0)
    }

    /// The value of this keyword.
    pub fn value(&self, keyword: &str) -> Option<i64> {
        self.cases.iter().find(|case| case.0 == keyword).map(|case| case.1)
    }

    /// Whether `value` is a case, or a set of the flags.
    pub fn holds(&self, value: i64) -> bool {
        match self.separator {
            Some(_) => self.cases.iter().fold(value, |rest, case| rest & !case.1) == 0,
            None => self.keyword(value).is_some(),
        }
    }

    /// The text of `value`. Flags that together have a keyword of their own are written as that.
    pub fn text(&self, value: i64) -> std::borrow::Cow<'static, str> {
        if let Some(keyword) = self.keyword(value) {
            return keyword.into();
        }
        let groups = self.cases.iter().rev().filter(|case| case.1.count_ones() > 1);
        let singles = self.cases.iter().filter(|case| case.1.count_ones() == 1);
        let mut rest = value;
        let mut keywords = Vec::new();
        for &(keyword, bits) in groups.chain(singles) {
            if rest & bits == bits {
                rest &= !bits;
                keywords.push(keyword);
            }
        }
        keywords.join(self.separator.unwrap_or_default()).into()
    }
}

/// A hook on a dialect attribute or type. A type is passed as a type attribute.
#[doc(hidden)]
pub type ParamHook<T> = fn(&Context, Attr) -> T;

type Normalizer = fn(&Context, &mut [Option<Attr>]);

/// The definition of a dialect attribute or type.
pub struct ParamDef {
    /// The Rust name.
    pub name: &'static str,
    /// Its name after the dialect's.
    pub mnemonic: &'static str,
    /// Other names under which it is read.
    #[doc(hidden)]
    pub also: &'static [&'static str],
    /// One line of documentation.
    pub summary: &'static str,
    /// The dialect that holds it.
    pub dialect: &'static Dialect,
    /// Whether it defines a type, and not an attribute.
    pub is_type: bool,
    /// Its parameters.
    pub params: &'static [AttrSlot],
    /// What follows the mnemonic in text.
    #[doc(hidden)]
    pub syntax: &'static [Element],
    /// Refuses what cannot exist.
    #[doc(hidden)]
    pub verify: Option<ParamHook<Result<()>>>,
    /// Refuses what can be read, but that no valid op can use.
    #[doc(hidden)]
    pub validate: Option<ParamHook<Result<()>>>,
    /// Brings the parameters that a constructor is given into the form in which they are stored.
    #[doc(hidden)]
    pub normalize: Option<Normalizer>,
    /// Names an alias.
    #[doc(hidden)]
    pub alias: Option<ParamHook<Option<String>>>,
    /// What it implements.
    #[doc(hidden)]
    pub interfaces: Interfaces,
    /// Free data.
    #[doc(hidden)]
    pub notes: &'static [(&'static str, &'static str)],
}

impl ParamDef {
    /// The values of the fields that a definition does not mention.
    #[doc(hidden)]
    pub const DEFAULT: ParamDef = ParamDef {
        name: "",
        mnemonic: "",
        also: &[],
        summary: "",
        dialect: &NO_DIALECT,
        is_type: false,
        params: &[],
        syntax: &[],
        verify: None,
        validate: None,
        normalize: None,
        alias: None,
        interfaces: &[],
        notes: &[],
    };

    pub(super) fn is_written_as(&self, mnemonic: &str) -> bool {
        self.mnemonic == mnemonic || self.also.contains(&mnemonic)
    }

    /// The attached static of type `T`.
    pub fn interface<T: Any>(&self) -> Option<&'static T> {
        find_interface(self.interfaces)
    }

    /// The value of a `note` clause.
    pub fn note(&self, key: &str) -> Option<&'static str> {
        find_note(self.notes, key)
    }

    /// The index of the parameter `self_type`, which text writes after the attribute as `: type`.
    pub fn self_type(&self) -> Option<usize> {
        self.params.iter().position(|param| param.name == "self_type")
    }

    /// The attribute with these parameters, as a reader makes it: defaults are filled in, and the parameters
    /// and `verify` are checked. For the definition of a type, a type attribute.
    pub fn make_attr(&'static self, cx: &Context, params: &mut [Option<Attr>]) -> Result<Attr> {
        let mut make = || {
            ensure!(params.len() == self.params.len(), "takes {} parameters, not {}", self.params.len(), params.len());
            for (slot, value) in self.params.iter().zip(params.iter_mut()) {
                *value = value.or_else(|| slot.default.map(|default| default(cx)));
                slot.check(cx, *value)?;
            }
            let attr = match self.is_type {
                true => cx.type_attr(cx.intern_type(crate::TypeKind::Dialect { def: self, params })),
                false => cx.intern_attr(AttrKind::Dialect { def: self, params }),
            };
            self.verify.map_or(Ok(()), |verify| verify(cx, attr))?;
            Ok(attr)
        };
        make().map_err(|error| error.about(self))
    }

    /// The type with these parameters, made as [`make_attr`](Self::make_attr) makes an attribute.
    pub fn make_type(&'static self, cx: &Context, params: &mut [Option<Attr>]) -> Result<Type> {
        self.make_attr(cx, params)?.as_type(cx).ok_or_else(|| crate::error!("{self} is not a type"))
    }

    /// The type in which every parameter is absent or its default, unchecked.
    pub fn default_type(&'static self, cx: &Context) -> Type {
        let params: Vec<_> = self.params.iter().map(|param| param.default.map(|default| default(cx))).collect();
        cx.intern_type(crate::TypeKind::Dialect { def: self, params: &params })
    }

    /// Like [`make_attr`](Self::make_attr), after `normalize`. It takes all that the parser takes.
    pub fn make_normal(&'static self, cx: &Context, params: &mut [Option<Attr>]) -> Result<Attr> {
        if let Some(normalize) = self.normalize {
            normalize(cx, params);
        }
        self.make_attr(cx, params)
    }

    /// Like [`make_normal`](Self::make_normal), and also runs `validate`, as a constructor does.
    pub fn make_valid(&'static self, cx: &Context, params: &mut [Option<Attr>]) -> Result<Attr> {
        let attr = self.make_normal(cx, params)?;
        self.validate.map_or(Ok(()), |validate| validate(cx, attr)).map_err(|error| error.about(self))?;
        Ok(attr)
    }
}

impl std::fmt::Display for ParamDef {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}{}.{}", if self.is_type { '!' } else { '#' }, self.dialect.name, self.mnemonic)
    }
}
