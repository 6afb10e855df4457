//! The tables that describe a dialect. `smalti-opgen` writes them from a `.ops` file.
//!
//! Read them, but do not build them by hand: any release may add fields.

mod attr;
mod op;
mod syntax;

use std::any::Any;
use std::fmt;
use std::hash::{Hash, Hasher};

pub use attr::{AttrRule, AttrSlot, EnumDef, Form, ParamDef, ParamHook};
pub use op::{
    Arity, Group, OpDef, RegionDef, RegionRule, Relation, Source, SuccessorDef, Traits, TypeRule, ValueDef, VerifyHook,
};
pub use syntax::{Arg, Clause, Element, Field, Format, Syntax};

use crate::{Context, NamedAttr, Op, Result, Type, Verifier};

/// Statics attached to a definition with `implements`, found again by their type.
#[doc(hidden)]
pub type Interfaces = &'static [&'static (dyn Any + Sync)];

/// Tells whether inferred result types (first) agree with actual ones (second).
#[doc(hidden)]
pub type CompatibleHook = fn(&Context, &[Type], &[Type]) -> bool;

/// Checks a dialect's attribute on an argument or result of a function.
#[doc(hidden)]
pub type SignatureAttrHook = fn(&Verifier<'_>, Op, usize, NamedAttr) -> Result<()>;

static NO_DIALECT: Dialect = Dialect::DEFAULT;

fn find_interface<T: Any>(interfaces: Interfaces) -> Option<&'static T> {
    interfaces.iter().find_map(|&interface| (interface as &dyn Any).downcast_ref())
}

fn find_note(notes: &[(&str, &'static str)], key: &str) -> Option<&'static str> {
    notes.iter().find(|note| note.0 == key).map(|note| note.1)
}

/// Checks a discardable attribute of an op.
#[doc(hidden)]
pub type OpAttrHook = fn(&Verifier<'_>, Op, NamedAttr) -> Result<()>;

/// A namespace of ops, attributes and types.
pub struct Dialect {
    /// The prefix of all its names.
    pub name: &'static str,
    /// One line of documentation.
    pub summary: &'static str,
    /// Its ops, sorted by name.
    pub ops: &'static [OpDef],
    /// Its attributes.
    pub attrs: &'static [&'static ParamDef],
    /// Its types.
    pub types: &'static [&'static ParamDef],
    /// Its enums and sets of flags.
    pub enums: &'static [&'static EnumDef],
    /// Checks one of its discardable attributes on any op.
    #[doc(hidden)]
    pub verify_attr: Option<OpAttrHook>,
    /// Checks one of its attributes on a function's argument.
    #[doc(hidden)]
    pub verify_argument_attr: Option<SignatureAttrHook>,
    /// Checks one of its attributes on a function's result.
    #[doc(hidden)]
    pub verify_result_attr: Option<SignatureAttrHook>,
    /// What it implements.
    #[doc(hidden)]
    pub interfaces: Interfaces,
}

impl Dialect {
    /// The values of the fields that a definition does not mention.
    #[doc(hidden)]
    pub const DEFAULT: Dialect = Dialect {
        name: "",
        summary: "",
        ops: &[],
        attrs: &[],
        types: &[],
        enums: &[],
        verify_attr: None,
        verify_argument_attr: None,
        verify_result_attr: None,
        interfaces: &[],
    };

    /// The op of this full name.
    pub fn op(&self, name: &str) -> Option<&'static OpDef> {
        self.ops.binary_search_by_key(&name, |op| op.name).ok().map(|index| &self.ops[index])
    }

    /// The attribute that is written with this mnemonic.
    pub fn attr(&self, mnemonic: &str) -> Option<&'static ParamDef> {
        self.attrs.iter().copied().find(|def| def.is_written_as(mnemonic))
    }

    /// The type that is written with this mnemonic.
    pub fn ty(&self, mnemonic: &str) -> Option<&'static ParamDef> {
        self.types.iter().copied().find(|def| def.is_written_as(mnemonic))
    }

    /// The attached static of type `T`.
    pub fn interface<T: Any>(&self) -> Option<&'static T> {
        find_interface(self.interfaces)
    }
}

/// A definition is a static, so it is equal only to itself.
macro_rules! compare_by_address {
    ($($def:ty: $name:ident),*) => {$(
        impl PartialEq for $def {
            #[inline]
            fn eq(&self, other: &Self) -> bool {
                std::ptr::eq(self, other)
            }
        }

        impl Eq for $def {}

        impl Hash for $def {
            fn hash<H: Hasher>(&self, state: &mut H) {
                std::ptr::hash(self, state);
            }
        }

        impl fmt::Debug for $def {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(self.$name)
            }
        }
    )*};
}

compare_by_address!(Dialect: name, OpDef: name, ParamDef: mnemonic, EnumDef: name);
