//! Attribute kinds: their Rust types, their tests and their defaults.

use super::types::{hook_words, is_rust_type, numbers};
use super::{Accessor, Emitter, Parameter, def_name, list, option, summary};
use crate::model::{Arity, Enum, Expr, Item, Member, Role};
use crate::{Result, fail};

/// A kind that takes more steps than this to resolve is taken to be circular.
const MAX_DEPTH: usize = 64;

/// Each builtin kind: its name, its Rust value and what an error calls it.
const BUILTIN: &[(&str, &str, &str)] = &[
    ("Any", "smalti_ir::Attr", "an attribute"),
    ("Typed", "smalti_ir::Attr", "an attribute that has a type"),
    ("Elements", "smalti_ir::Attr", "the elements of a tensor or vector"),
    ("Symbol", "smalti_ir::Attr", "a symbol reference"),
    ("AffineMap", "smalti_ir::Attr", "an affine map"),
    ("Unit", "bool", "a unit attribute"),
    ("Bool", "bool", "true or false"),
    ("I8", "i64", "an i8"),
    ("I16", "i64", "an i16"),
    ("I32", "i64", "an i32"),
    ("I64", "i64", "an i64"),
    ("UI8", "i64", "a ui8"),
    ("UI16", "i64", "a ui16"),
    ("UI32", "i64", "a ui32"),
    ("UI64", "i64", "a ui64"),
    ("SI32", "i64", "an si32"),
    ("SI64", "i64", "an si64"),
    ("Index", "i64", "an index"),
    ("F32", "f64", "an f32"),
    ("F64", "f64", "an f64"),
    ("Str", "&str", "a string"),
    ("Name", "smalti_ir::Name", "a string"),
    ("SymbolName", "smalti_ir::Name", "a string"),
    ("Keyword", "&str", "a keyword"),
    ("FlatSymbol", "smalti_ir::Name", "a flat symbol reference"),
    ("Type", "smalti_ir::Type", "a type"),
    ("Dict", "smalti_ir::Dict", "a dictionary"),
    ("Loc", "smalti_ir::Loc", "a location"),
    ("AnyArray", "&[smalti_ir::Attr]", "an array"),
    ("Ints", "&[i64]", "an array<i64>"),
    ("I64Array", "&[i64]", "an array<i64>"),
    ("I32Array", "&[i64]", "an array<i32>"),
    ("I16Array", "&[i64]", "an array<i16>"),
    ("I8Array", "&[i64]", "an array<i8>"),
    ("BoolArray", "&[i64]", "an array<i1>"),
];

/// What the generated code needs to know of a kind. All fields but the last two are Rust source.
#[derive(Clone, Default)]
pub(super) struct Kind<'a> {
    /// The type that implements `smalti_ir::kinds::Kind`.
    pub marker: String,
    /// The types that builders take and that accessors give.
    pub input: String,
    pub output: String,
    /// The `smalti_ir::def::Form` that reads and prints it.
    pub form: String,
    /// Conditions on `cx` and `attr`.
    tests: Vec<String>,
    /// What an error says was expected.
    words: String,
    /// The enum that its Rust value is, if this dialect defines it.
    enumeration: Option<&'a Enum>,
}

impl Kind<'_> {
    fn simple(marker: String, value: &str, words: String) -> Self {
        let form = format!("<{marker} as smalti_ir::kinds::Kind>::FORM");
        Self { marker, input: value.to_owned(), output: value.to_owned(), form, words, ..Self::default() }
    }

    pub fn is_unit(&self) -> bool {
        self.marker == "smalti_ir::kinds::Unit"
    }

    /// Rust for the slot's content, given Rust for the context and for the value.
    pub fn store(&self, cx: &str, value: &str) -> String {
        format!("<{} as smalti_ir::kinds::Kind>::store({cx}, {value})", self.marker)
    }

    /// The required parameter `name` of a builder, whose argument is the slot's content.
    pub fn parameter(&self, cx: &str, name: &str) -> Parameter {
        if self.input == "smalti_ir::Name" {
            let interned = format!("smalti_ir::IntoName::into_name({name}, {cx})");
            Parameter { ty: "impl smalti_ir::IntoName".to_owned(), argument: self.store(cx, &interned) }
        } else {
            Parameter { ty: self.input.clone(), argument: self.store(cx, name) }
        }
    }
}

impl<'a> Emitter<'a> {
    pub(super) fn kind(&self, expr: &Expr, place: &str) -> Result<Kind<'a>> {
        self.nested_kind(expr, place, 0)
    }

    fn nested_kind(&self, expr: &Expr, place: &str, depth: usize) -> Result<Kind<'a>> {
        let inner = |expr| self.nested_kind(expr, place, depth + 1);
        let (name, arguments) = match expr {
            _ if depth > MAX_DEPTH => return fail(place, "a kind is defined by itself"),
            Expr::All(parts) => {
                let mut kind = inner(&parts[0])?;
                for refinement in &parts[1..] {
                    kind = refined(kind, refinement, place)?;
                }
                return Ok(kind);
            }
            Expr::Name(name, arguments) => (name.as_str(), &arguments[..]),
            _ => return fail(place, "a kind starts with a name; `Any & @hook` allows several"),
        };
        if let Some(named) = self.dialect.kinds.iter().find(|named| named.name == name) {
            let kind = inner(&named.value)?;
            return Ok(if named.doc.is_empty() { kind } else { Kind { words: summary(&named.doc), ..kind } });
        }
        match (name, arguments) {
            ("Array" | "List", [item]) => Ok(array(name, inner(item)?)),
            ("Array", []) => inner(&Expr::name("AnyArray")),
            ("Type", [constraint]) => Ok(Kind {
                tests: vec![format!("attr.as_type(cx).is_some_and(|ty| {})", self.type_test(constraint, place)?)],
                words: format!("a type that is {}", self.type_words(constraint)),
                ..inner(&Expr::name("Type"))?
            }),
            (_, []) if is_rust_type(name) => Ok(self.kind_by_name(name)),
            _ => fail(place, format!("`{name}` with {} arguments is no kind", arguments.len())),
        }
    }

    fn kind_by_name(&self, name: &str) -> Kind<'a> {
        if let Some((_, value, words)) = BUILTIN.iter().find(|builtin| builtin.0 == name) {
            return Kind::simple(format!("smalti_ir::kinds::{name}"), value, (*words).to_owned());
        }
        if let Some(enumeration) = self.dialect.enums.iter().find(|enumeration| enumeration.name == name) {
            let words = format!("a {name} stored as an {}", enumeration.storage);
            return Kind { enumeration: Some(enumeration), ..Kind::simple(name.to_owned(), name, words) };
        }
        if let Some(attr) = self.dialect.attrs.iter().find(|attr| attr.rust_name == name) {
            let enumeration = self.wrapped_enum(attr);
            let kind = Kind::simple(
                name.to_owned(),
                enumeration.map_or(name, |enumeration| &enumeration.name),
                format!("a #{}", attr.name),
            );
            return Kind { form: format!("smalti_ir::def::Form::Attr(&{})", def_name(name)), enumeration, ..kind };
        }
        // Any other name is a Rust type in scope, so the compiler is left to find out the rest.
        let projected = |member: &str| format!("<{name} as smalti_ir::kinds::Kind>::{member}<'_>");
        Kind { output: projected("Out"), ..Kind::simple(name.to_owned(), &projected("In"), format!("a {name}")) }
    }

    /// The enum that is the only parameter of `attr`.
    pub(super) fn wrapped_enum(&self, attr: &Item) -> Option<&'a Enum> {
        let [Member { rule: Expr::Name(name, _), arity: Arity::One, .. }] = &attr.members[..] else { return None };
        self.dialect.enums.iter().find(|enumeration| enumeration.name == *name)
    }

    /// Rust that makes the default from `cx`.
    pub(super) fn default_attr(&self, kind: &Kind<'_>, default: &Expr, place: &str) -> Result<String> {
        let value = match default {
            Expr::Hook(path) => return Ok(format!("{path}(cx)")),
            Expr::List(items) if items.is_empty() && kind.input == "smalti_ir::Attr" => {
                "smalti_ir::Attr::EMPTY_ARRAY".to_owned()
            }
            Expr::List(items) => format!("&[{}]", list(numbers(items))),
            Expr::Number(digits) if kind.input == "f64" => format!("{digits}f64"),
            Expr::Number(digits) => digits.clone(),
            Expr::Name(word, _) if kind.input == "bool" => word.clone(),
            Expr::String(text) if kind.input == "&str" => format!("{text:?}"),
            Expr::String(text) if kind.input.starts_with("smalti_ir::") => format!("cx.intern({text:?}).into()"),
            Expr::Name(keyword, _) | Expr::String(keyword) => match kind.enumeration {
                Some(Enum { name, cases, .. }) => match cases.iter().find(|case| case.keyword == *keyword) {
                    Some(case) => format!("{name}::{}", case.rust_name),
                    None => return fail(place, format!("{name} has no case `{keyword}`")),
                },
                // The enum is of another dialect, so its cases are known only at run time.
                None => format!(
                    "<{0}>::def().value({keyword:?}).and_then(<{0}>::from_value).expect(\"the default is a case\")",
                    kind.input
                ),
            },
            _ => return fail(place, "this is no default"),
        };
        Ok(format!("<{} as smalti_ir::kinds::Kind>::encode(cx, {value})", kind.marker))
    }

    /// The table of an item's attributes or parameters.
    pub(super) fn attr_slots(&mut self, item: &Item) -> Result<String> {
        let mut slots = Vec::new();
        for member in item.members_of(Role::Attr) {
            let kind = self.kind(&member.rule, &item.place)?;
            let default = match &member.default {
                Some(default) => format!("Some(|cx| {})", self.default_attr(&kind, default, &item.place)?),
                None => "None".to_owned(),
            };
            let test = option((!kind.tests.is_empty()).then(|| format!("|cx, attr| {}", kind.tests.join(" && "))));
            let rule = self.rule("AttrRule", format!("summary: {:?}, form: {}, test: {test}", kind.words, kind.form));
            let name = &member.name;
            let optional = member.arity == Arity::Optional;
            slots.push(format!(
                "smalti_ir::def::AttrSlot {{ name: {name:?}, rule: {rule}, optional: {optional}, default: {default} }}"
            ));
        }
        Ok(format!("&[{}]", list(slots)))
    }

    /// The accessor of an attribute, given Rust for the slot's content. `cx` is in scope.
    pub(super) fn accessor(&self, member: &Member, slot: &str, place: &str) -> Result<Accessor> {
        let kind = self.kind(&member.rule, place)?;
        let read = |function: &str, slot: &str| format!("smalti_ir::kinds::{function}::<{}>(cx, {slot})", kind.marker);
        Ok(if kind.is_unit() {
            Accessor { output: "bool".to_owned(), body: format!("{slot}.is_some()") }
        } else if let Some(default) = &member.default {
            let slot = format!("{slot}.or_else(|| Some({}))", self.default_attr(&kind, default, place)?);
            Accessor { output: kind.output.clone(), body: read("required", &slot) }
        } else if member.arity == Arity::One {
            Accessor { output: kind.output.clone(), body: read("required", slot) }
        } else {
            Accessor { output: format!("Option<{}>", kind.output), body: read("optional", slot) }
        })
    }
}

/// `Array(item)` or `List(item)`, as `variant` says. They differ only in their text.
fn array<'a>(variant: &str, item: Kind<'a>) -> Kind<'a> {
    let each = format!("attr.as_array(cx).is_some_and(|items| items.iter().all(|&attr| {}))", item.tests.join(" && "));
    Kind {
        marker: format!("smalti_ir::kinds::Array<{}>", item.marker),
        input: format!("&[{}]", item.input),
        output: format!("smalti_ir::kinds::List<'_, {}>", item.marker),
        form: format!("smalti_ir::def::Form::{variant}(&{})", item.form),
        tests: if item.tests.is_empty() { Vec::new() } else { vec![each] },
        words: format!("an array in which each item is {}", item.words),
        enumeration: None,
    }
}

/// `kind & refinement`
fn refined<'a>(mut kind: Kind<'a>, refinement: &Expr, place: &str) -> Result<Kind<'a>> {
    let (test, words) = match refinement {
        Expr::Hook(path) => (format!("{path}(cx, attr)"), hook_words(path)),
        Expr::Name(name, arguments) => match (name.as_str(), &numbers(arguments).collect::<Vec<_>>()[..]) {
            ("min", [bound]) => {
                (format!("attr.as_int(cx).is_some_and(|value| value >= {bound})"), format!("at least {bound}"))
            }
            ("max", [bound]) => {
                (format!("attr.as_int(cx).is_some_and(|value| value <= {bound})"), format!("at most {bound}"))
            }
            ("len", [count]) => {
                (format!("smalti_ir::rules::length(cx, attr) == Some({count})"), format!("of length {count}"))
            }
            _ => return fail(place, format!("`{name}` does not refine a kind")),
        },
        _ => return fail(place, "expected `min`, `max`, `len` or a hook"),
    };
    kind.tests.push(test);
    kind.words += &format!(", {words}");
    Ok(kind)
}
