//! Custom forms, compiled from format strings. Spaces are explicit, so printing decides nothing.

use super::{Group, Relation};
use crate::text::{ParseArgs, Parser, PrintArgs, Printer, Tok};
use crate::{Attr, Op, OpState, Result};

/// How an op is written.
#[derive(Clone, Copy)]
#[doc(hidden)]
pub enum Syntax {
    /// Only in the generic form.
    Generic,
    /// By a format.
    Format(&'static Format),
    /// By Rust hooks.
    Hooks { parse: fn(&mut Parser<'_>, &mut OpState) -> Result<()>, print: fn(&mut Printer<'_>, Op) },
}

/// The format of an op.
#[doc(hidden)]
pub struct Format {
    /// What follows the op's name.
    pub elements: &'static [Element],
    /// A bit for each inherent attribute that the dictionary leaves out.
    pub shown_attrs: u64,
    /// Whether the other inherent attributes go to `prop-dict`, and not to `attr-dict`.
    pub has_prop_dict: bool,
    /// Steps that give the types that the text leaves out.
    pub plan: &'static [Relation],
    /// Whether the result types come from the `infer` hook.
    pub infers_results: bool,
}

/// A part of an op that an element reads and writes. An index of `None` means all of them.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[doc(hidden)]
pub enum Arg {
    /// An attribute or parameter.
    Attr(u8),
    /// Operands.
    Operands(Group),
    /// The types of operands or results.
    Types(Group),
    /// Regions.
    Regions(Option<u8>),
    /// Successors.
    Successors(Option<u8>),
    /// The attribute dictionary.
    Dict,
}

/// One step of a format.
#[derive(Clone, Copy)]
#[doc(hidden)]
pub enum Element {
    /// Prints a space.
    Space,
    /// Prints a line break.
    Newline,
    /// A word.
    Keyword(&'static str),
    /// Punctuation.
    Punctuation(Tok, &'static str),
    /// Part of the op. A dialect attribute or type keeps its prefix if `qualified`.
    Arg { arg: Arg, qualified: bool },
    /// An attribute that wraps an enum, as its bare keyword.
    Enum(u8),
    /// `(inputs) -> results`
    FunctionType(Group, Group),
    /// The attributes that are not shown elsewhere, after the word `attributes` if `keyword`.
    AttrDict { keyword: bool },
    /// The inherent attributes that are not shown elsewhere.
    PropDict,
    /// `then` if any of `anchor` is present, else `otherwise`. A `unit` anchor is set by the choice alone.
    Optional { anchor: &'static [Arg], then: &'static [Element], otherwise: &'static [Element] },
    /// Optional clauses in any order, with punctuation between them or not.
    Clauses { clauses: &'static [Clause], separator: Option<&'static Element> },
    /// `name = value` pairs in any order.
    Struct(&'static [Field]),
    /// Hooks for attributes alone.
    CustomAttrs {
        slots: &'static [u8],
        parse: fn(&mut Parser<'_>, &mut [Option<Attr>]) -> Result<()>,
        print: fn(&mut Printer<'_>, &[Option<Attr>]),
    },
    /// Hooks for any parts of an op.
    Custom {
        args: &'static [Arg],
        parse: fn(&mut Parser<'_>, &mut ParseArgs<'_>) -> Result<()>,
        print: fn(&mut Printer<'_>, &PrintArgs<'_>),
    },
}

/// A clause of an `oilist`.
#[doc(hidden)]
pub struct Clause {
    /// The clause is printed if any of these is present.
    pub anchor: &'static [Arg],
    /// Its keyword, and the rest.
    pub elements: &'static [Element],
}

/// A field of a `struct`.
#[doc(hidden)]
pub struct Field {
    /// The parameter that names it.
    pub slot: u8,
    /// Its value.
    pub element: Element,
}
