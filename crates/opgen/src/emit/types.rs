//! Type constraints as Rust tests and as words.

use heck::ToSnakeCase;

use super::{Emitter, QUIET, def_name, emit, list, option};
use crate::model::{Expr, Item, Named};
use crate::{Result, fail};

/// The builtin constraints, each with its words. A function of the same name in `smalti_ir::rules` tests it.
const PLAIN: &[(&str, &str)] = &[
    ("float", "a float"),
    ("integer", "an integer"),
    ("signless", "a signless integer"),
    ("signed", "a signed integer"),
    ("unsigned", "an unsigned integer"),
    ("function", "a function"),
    ("static_shape", "of a static shape"),
];
/// These may have a constraint on their elements.
const CONTAINERS: &[(&str, &str)] = &[
    ("complex", "a complex number"),
    ("tuple", "a tuple"),
    ("nested_tuple", "a nested tuple"),
    ("tensor", "a tensor"),
    ("ranked_tensor", "a ranked tensor"),
    ("vector", "a vector"),
    ("memref", "a memref"),
    ("ranked_memref", "a ranked memref"),
    ("shaped", "a tensor, vector or memref"),
    ("like", "a scalar, vector or tensor"),
];
/// These take the numbers that they allow.
const NUMERIC: &[(&str, &str)] = &[("width", "of width"), ("rank", "of rank"), ("count", "of element count")];

fn words(table: &[(&str, &'static str)], name: &str) -> Option<&'static str> {
    table.iter().find(|entry| entry.0 == name).map(|entry| entry.1)
}

/// Rust that makes the builtin type of this name from `cx`.
pub(super) fn builtin_type(name: &str) -> Option<String> {
    const CONSTANTS: &str = "i1 i8 i16 i32 i64 ui8 ui16 ui32 ui64 si32 si64 index none f16 bf16 f32 f64";
    if CONSTANTS.split(' ').any(|constant| constant == name) {
        return Some(format!("smalti_ir::Type::{}", name.to_uppercase()));
    }
    let (prefix, rest) = name.split_at(name.find(|c: char| c.is_ascii_digit())?);
    let signedness = match prefix {
        "f" | "tf" => return Some(format!("cx.float_type(smalti_ir::FloatFormat::{})", name.to_uppercase())),
        "i" => "Signless",
        "si" => "Signed",
        "ui" => "Unsigned",
        _ => return None,
    };
    Some(format!("cx.integer_type({}, smalti_ir::Signedness::{signedness})", rest.parse::<u32>().ok()?))
}

fn test_name(constraint: &str) -> String {
    format!("meets_{}", constraint.to_snake_case())
}

impl<'a> Emitter<'a> {
    fn constraint(&self, name: &str) -> Option<&'a Named> {
        self.dialect.constraints.iter().find(|named| named.name == name)
    }

    fn own_type(&self, name: &str) -> Option<&'a Item> {
        self.dialect.types.iter().find(|ty| ty.rust_name == name)
    }

    pub(super) fn named_constraints(&mut self) -> Result<()> {
        for named in &self.dialect.constraints {
            self.check_not_circular(&named.value, named, 0)?;
            let test = self.type_test(&named.value, &named.place)?;
            emit!(
                self,
                "{QUIET} fn {}(cx: &smalti_ir::Context, ty: smalti_ir::Type) -> bool {{ {test} }}",
                test_name(&named.name)
            );
        }
        Ok(())
    }

    /// A chain of more names than there are constraints must have one twice.
    /// `depth` counts those from `start` to `expr`.
    fn check_not_circular(&self, expr: &Expr, start: &Named, depth: usize) -> Result<()> {
        if depth > self.dialect.constraints.len() {
            return fail(&start.place, format!("`{}` is defined by itself", start.name));
        }
        if let Expr::Name(name, _) = expr
            && let Some(named) = self.constraint(name)
        {
            return self.check_not_circular(&named.value, start, depth + 1);
        }
        let parts = match expr {
            Expr::Name(_, parts) | Expr::All(parts) | Expr::Any(parts) => parts.as_slice(),
            Expr::Not(inner) => std::slice::from_ref(&**inner),
            _ => &[],
        };
        for part in parts {
            self.check_not_circular(part, start, depth)?;
        }
        Ok(())
    }

    /// A Rust condition on `cx` and `ty`.
    pub(super) fn type_test(&self, expr: &Expr, place: &str) -> Result<String> {
        let joined = |parts: &[Expr], operator: &str| {
            let tests = parts.iter().map(|part| self.type_test(part, place)).collect::<Result<Vec<_>>>()?;
            Ok(format!("({})", tests.join(operator)))
        };
        let (name, arguments) = match expr {
            Expr::Any(parts) => return joined(parts, " || "),
            Expr::All(parts) => return joined(parts, " && "),
            Expr::Not(inner) => return Ok(format!("!({})", self.type_test(inner, place)?)),
            Expr::Hook(path) => return Ok(format!("{path}(cx, ty)")),
            Expr::Name(name, arguments) => (name.as_str(), &arguments[..]),
            _ => return fail(place, "a value is no type constraint"),
        };
        Ok(match (name, arguments, builtin_type(name)) {
            (_, [], Some(ty)) => format!("ty == {ty}"),
            ("any", [], _) => "true".to_owned(),
            (_, [], _) if words(PLAIN, name).is_some() => format!("smalti_ir::rules::{name}(cx, ty)"),
            (_, [], _) if words(CONTAINERS, name).is_some() => format!("smalti_ir::rules::{name}(cx, ty, |_, _| true)"),
            (_, [element], _) if words(CONTAINERS, name).is_some() => {
                format!("smalti_ir::rules::{name}(cx, ty, |cx, ty| {})", self.type_test(element, place)?)
            }
            (_, [_, ..], _) if words(NUMERIC, name).is_some() => {
                format!("smalti_ir::rules::{name}(cx, ty, &[{}])", list(numbers(arguments)))
            }
            (_, [], _) if self.constraint(name).is_some() => format!("{}(cx, ty)", test_name(name)),
            (_, [], _) if is_rust_type(name) => format!("{name}::cast(cx, ty).is_some()"),
            _ if is_rust_type(name) => format!("ty == {}", dialect_type(name, arguments)),
            _ => return fail(place, format!("`{name}` with {} arguments is no type constraint", arguments.len())),
        })
    }

    /// What an error says was expected.
    pub(super) fn type_words(&self, expr: &Expr) -> String {
        let joined =
            |parts: &[Expr], word: &str| parts.iter().map(|part| self.type_words(part)).collect::<Vec<_>>().join(word);
        let (name, arguments) = match expr {
            Expr::Any(parts) => return joined(parts, " or "),
            Expr::All(parts) => return joined(parts, ", "),
            Expr::Not(inner) => return format!("not {}", self.type_words(inner)),
            Expr::Hook(path) => return hook_words(path),
            Expr::Name(name, arguments) => (name.as_str(), &arguments[..]),
            _ => return String::new(),
        };
        if let Some(named) = self.constraint(name) {
            return if named.doc.is_empty() { self.type_words(&named.value) } else { super::summary(&named.doc) };
        }
        match (words(PLAIN, name).or(words(CONTAINERS, name)), words(NUMERIC, name), arguments) {
            (Some(container), _, [element]) => format!("{container} of ({})", self.type_words(element)),
            (Some(words), ..) => words.to_owned(),
            (_, Some(words), _) => format!("{words} {}", numbers(arguments).collect::<Vec<_>>().join(" or ")),
            _ if name == "any" => "any type".to_owned(),
            _ => self.own_type(name).map_or_else(|| name.to_owned(), |ty| format!("!{}", ty.name)),
        }
    }

    /// The name and arguments that `expr` comes down to, if it allows only one kind of type.
    fn sole_name<'e>(&self, expr: &'e Expr) -> Option<(&'e str, &'e [Expr])>
    where
        'a: 'e,
    {
        match expr {
            Expr::Name(name, arguments) if arguments.is_empty() || is_rust_type(name) => {
                self.constraint(name).map_or(Some((name, arguments)), |named| self.sole_name(&named.value))
            }
            Expr::All(parts) => self.sole_name(parts.first()?),
            _ => None,
        }
    }

    /// Rust that makes, from `cx`, the only type that meets `expr`.
    pub(super) fn fixed_type(&self, expr: &Expr) -> Option<String> {
        let (name, arguments) = self.sole_name(expr)?;
        if !arguments.is_empty() {
            return Some(dialect_type(name, arguments));
        }
        if let Some(builtin) = builtin_type(name) {
            return Some(builtin);
        }
        // A type with parameters stands for its default only if it asks for that.
        let ty = self.own_type(name)?;
        let is_buildable = ty.clause("note").is_some_and(|note| note.first() == "buildable");
        let has_defaults = ty.members.iter().all(|param| param.default.is_some());
        let is_fixed = ty.members.is_empty() || (is_buildable && has_defaults);
        is_fixed.then(|| format!("{}.default_type(cx)", def_name(&ty.rust_name)))
    }

    pub(super) fn type_rule(&mut self, expr: &Expr, place: &str) -> Result<String> {
        let dialect_type =
            self.sole_name(expr).filter(|(name, _)| is_rust_type(name)).map(|(name, _)| format!("{name}::def()"));
        let summary = self.type_words(expr);
        let test = self.type_test(expr, place)?;
        Ok(self.rule(
            "TypeRule",
            format!("summary: {summary:?}, test: |cx, ty| {test}, dialect_type: {}", option(dialect_type)),
        ))
    }
}

/// Rust that makes the dialect type with these numbers as parameters from `cx`.
fn dialect_type(name: &str, arguments: &[Expr]) -> String {
    format!("smalti_ir::Type::from({name}::new_unchecked(cx, {}))", list(numbers(arguments)))
}

pub(super) fn is_rust_type(name: &str) -> bool {
    name.rsplit("::").next().is_some_and(|last| last.starts_with(|first: char| first.is_ascii_uppercase()))
}

/// `hooks::is_sorted` reads as "sorted".
pub(super) fn hook_words(path: &str) -> String {
    path.rsplit("::").next().unwrap_or(path).trim_start_matches("is_").replace('_', " ")
}

pub(super) fn numbers(arguments: &[Expr]) -> impl Iterator<Item = &str> {
    arguments
        .iter()
        .filter_map(|argument| if let Expr::Number(digits) = argument { Some(digits.as_str()) } else { None })
}
