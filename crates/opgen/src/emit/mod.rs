//! Writes the Rust source of a dialect.

mod kinds;
mod ops;
mod params;
mod syntax;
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
    /// The initializers of shared statics, each with its type. `RULE_N` is the Nth.
    rules: Vec<(&'static str, String)>,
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
    dialect.enums.iter().for_each(|enumeration| emitter.enumeration(enumeration));
    dialect.attrs.iter().try_for_each(|attr| emitter.parameterized(attr, false))?;
    dialect.types.iter().try_for_each(|ty| emitter.parameterized(ty, true))?;
    emitter.op_table()?;
    dialect.ops.iter().enumerate().try_for_each(|(index, op)| emitter.op_view(op, index))?;
    for (index, (ty, initializer)) in std::mem::take(&mut emitter.rules).into_iter().enumerate() {
        emit!(emitter, "{QUIET} static RULE_{index}: smalti_ir::def::{ty} = smalti_ir::def::{ty} {{ {initializer} }};");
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
        emit!(
            self,
            "pub static DIALECT: smalti_ir::def::Dialect = smalti_ir::def::Dialect {{ {fields} ..smalti_ir::def::Dialect::DEFAULT }};"
        );
    }

    /// A reference to a static of this type and value, shared with all equal ones.
    fn rule(&mut self, ty: &'static str, initializer: String) -> String {
        let rule = (ty, initializer);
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
    const KEYWORDS: &str = "abstract as async await become box break const continue crate do dyn else enum extern false final fn for gen \
        if impl in let loop macro match mod move mut override priv pub ref return self static struct super trait true try type typeof \
        unsafe unsized use virtual where while yield";
    let name = name.to_snake_case();
    if KEYWORDS.split(' ').chain(taken.iter().copied()).any(|keyword| keyword == name) { name + "_" } else { name }
}
