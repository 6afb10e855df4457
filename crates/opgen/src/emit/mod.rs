//! Writes the Rust source of a dialect.
//!
//! The source is put together from strings, and is not formatted. Every path in it starts at `smalti_ir`, so that it
//! can be included in any module. Many mistakes in a `.ops` file are found only here, where names get their meanings.

mod kinds;
mod op_syntax;
mod ops;
mod params;
mod syntax;
#[cfg(test)]
mod tests;
mod types;
mod views;

use heck::{ToShoutySnakeCase, ToSnakeCase};

use crate::Result;
use crate::model::{Dialect, Item};

/// Generated items are not held to the lints of the crate that includes them.
const QUIET: &str = "#[allow(clippy::all, dead_code, unused_variables, unused_parens, non_upper_case_globals)]";

struct Emitter<'a> {
    dialect: &'a Dialect,
    out: String,
    /// The statics that the tables share. `RULE_N` is the Nth.
    rules: Vec<Rule>,
}

/// A constraint on a type or an attribute, as the source of a static.
#[derive(PartialEq)]
struct Rule {
    ty: &'static str,
    fields: String,
}

/// Which kind of item is being written, where they differ.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ItemKind {
    Op,
    Attr,
    Type,
}

/// A parameter of a generated function.
struct Parameter {
    ty: String,
    /// The expression that turns it into what the runtime takes.
    argument: String,
}

/// A generated method that reads a member.
struct Accessor {
    output: String,
    body: String,
}

macro_rules! emit {
    ($emitter:expr, $($format:tt)*) => {{
        let line = format!($($format)*);
        $emitter.out.push_str(&line);
        $emitter.out.push('\n');
    }};
}
use emit;

pub fn dialect(dialect: &Dialect) -> Result<String> {
    let mut emitter = Emitter { dialect, out: String::new(), rules: Vec::new() };
    emitter.header();
    emitter.named_constraints()?;
    for enumeration in &dialect.enums {
        emitter.enumeration(enumeration);
    }
    for attr in &dialect.attrs {
        emitter.parameterized(attr, ItemKind::Attr)?;
    }
    for ty in &dialect.types {
        emitter.parameterized(ty, ItemKind::Type)?;
    }
    emitter.op_table()?;
    emitter.op_kinds();
    for (index, op) in dialect.ops.iter().enumerate() {
        emitter.op_view(op, index)?;
    }
    for (index, Rule { ty, fields }) in std::mem::take(&mut emitter.rules).into_iter().enumerate() {
        emit!(emitter, "{QUIET} static RULE_{index}: smalti_ir::def::{ty} = smalti_ir::def::{ty} {{ {fields} }};");
    }
    Ok(emitter.out)
}

impl Emitter<'_> {
    fn header(&mut self) {
        let Dialect { header, attrs, types, enums, .. } = self.dialect;
        let defs = |items: &[Item]| list(items.iter().map(|item| format!("&{}", def_name(&item.rust_name))));
        let mut fields = format!("name: {:?}, summary: {:?}, ops: &OPS, ", header.name, summary(&header.doc));
        fields += &format!("attrs: &[{}], types: &[{}], interfaces: {},", defs(attrs), defs(types), interfaces(header));
        fields += &format!(" enums: &[{}],", list(enums.iter().map(|item| format!("&{}", def_name(&item.name)))));
        for (hook, arguments) in [
            ("verify_attr", "v, op, attr"),
            ("verify_argument_attr", "v, op, index, attr"),
            ("verify_result_attr", "v, op, index, attr"),
        ] {
            if let Some(path) = header.setting(hook) {
                fields += &format!(" {hook}: Some(|{arguments}| {path}({arguments})),");
            }
        }
        emit!(self, "{} {QUIET}", doc(&header.doc, &header.name));
        let ty = "smalti_ir::def::Dialect";
        emit!(self, "pub static DIALECT: {ty} = {ty} {{ {fields} ..{ty}::DEFAULT }};");
    }

    /// A reference to a static of this type and value, shared with all equal ones.
    fn rule(&mut self, ty: &'static str, fields: String) -> String {
        let rule = Rule { ty, fields };
        let index = self.rules.iter().position(|known| *known == rule).unwrap_or_else(|| {
            self.rules.push(rule);
            self.rules.len() - 1
        });
        format!("&RULE_{index}")
    }
}

fn list(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    items.into_iter().map(|item| item.as_ref().to_owned()).collect::<Vec<_>>().join(", ")
}

/// A reference to an array of `items`.
fn slice(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    format!("&[{}]", list(items))
}

fn quoted<'a>(items: impl IntoIterator<Item = &'a String>) -> String {
    format!("&[{}]", list(items.into_iter().map(|item| format!("{item:?}"))))
}

fn option(value: Option<impl AsRef<str>>) -> String {
    value.map_or_else(|| "None".to_owned(), |value| format!("Some({})", value.as_ref()))
}

/// The first paragraph of some documentation, on one line.
fn summary(doc: &str) -> String {
    doc.split("\n\n").next().unwrap_or_default().replace('\n', " ")
}

/// A `#[doc]` attribute, which names the item if it has no documentation.
fn doc(text: &str, name: &str) -> String {
    format!("#[doc = {:?}]", if text.is_empty() { format!("`{name}`") } else { text.to_owned() })
}

/// The name of the static that defines the item called `rust_name`.
fn def_name(rust_name: &str) -> String {
    format!("{}_DEF", rust_name.to_shouty_snake_case())
}

fn interfaces(item: &Item) -> String {
    // An op's own come first, so that they are found before its family's.
    let paths: Vec<&String> = item.clauses_of("implements").flat_map(|clause| &clause.arguments).collect();
    format!("&[{}]", list(paths.into_iter().rev().map(|path| format!("&{path}"))))
}

fn notes(item: &Item) -> String {
    let notes: Vec<String> =
        item.clauses_of("note").map(|note| format!("({:?}, {:?})", note.arguments[0], note.arguments[1])).collect();
    format!("&[{}]", list(notes.into_iter().rev()))
}

/// `name` as a Rust function or variable. Keywords and `taken` names get a trailing `_`.
fn identifier(name: &str, taken: &[&str]) -> String {
    const KEYWORDS: &str = "abstract as async await become box break const continue crate do dyn else enum extern \
        false final fn for gen if impl in let loop macro match mod move mut override priv pub ref return self static \
        struct super trait true try type typeof unsafe unsized use virtual where while yield";
    let name = name.to_snake_case();
    let is_taken = taken.contains(&name.as_str()) || KEYWORDS.split(' ').any(|keyword| keyword == name);
    if is_taken { name + "_" } else { name }
}
