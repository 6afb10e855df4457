//! Formats as tables, with every space decided.
//!
//! MLIR's printers put a space before each element, but for rules that depend on the element before it. Those rules are
//! applied here, once, and each space becomes an element of its own. The format
//! `` $a `[` $b `]` `:` type($a) `` so gives ` %a[%b] : i32`. An optional group leaves the spacing as if it were
//! printed, whether it is or not, as in MLIR.

use super::{Emitter, ItemKind, list, option};
use crate::format::{Arg, Element, all_params, bound_args};
use crate::model::{Item, Role};
use crate::{Result, fail};

const PUNCTUATION: &[(&str, &str)] = &[
    ("->", "Arrow"),
    (":", "Colon"),
    (",", "Comma"),
    ("...", "Ellipsis"),
    ("=", "Equal"),
    (">", "Greater"),
    ("<", "Less"),
    ("{", "LBrace"),
    ("}", "RBrace"),
    ("(", "LParen"),
    (")", "RParen"),
    ("[", "LSquare"),
    ("]", "RSquare"),
    ("-", "Minus"),
    ("+", "Plus"),
    ("?", "Question"),
    ("/", "Slash"),
    ("*", "Star"),
    ("|", "Bar"),
];

const ELEMENT: &str = "smalti_ir::def::Element";

/// `Operand(0)` and the like, with their Rust paths.
pub(super) fn group_source(group: crate::format::Group) -> String {
    format!("smalti_ir::def::Group::{group:?}")
}

fn arg_source(arg: Arg) -> String {
    match arg {
        Arg::Operands(group) => format!("smalti_ir::def::Arg::Operands({})", group_source(group)),
        Arg::Types(group) => format!("smalti_ir::def::Arg::Types({})", group_source(group)),
        other => format!("smalti_ir::def::Arg::{other:?}"),
    }
}

fn args_source(args: impl IntoIterator<Item = Arg>) -> String {
    format!("&[{}]", list(args.into_iter().map(arg_source)))
}

/// What MLIR's rules for spaces remember of the last element.
#[derive(Clone, Copy)]
struct Spacing {
    /// False after an opening bracket, and after a literal that is only white space or empty.
    wants_space: bool,
    after_punctuation: bool,
}

impl Spacing {
    const AFTER_VALUE: Self = Self { wants_space: true, after_punctuation: false };
}

fn is_keyword(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
}

fn is_one_of(text: &str, marks: &str) -> bool {
    text.len() == 1 && marks.contains(text)
}

struct Writer<'e, 'a> {
    emitter: &'e Emitter<'a>,
    item: &'e Item,
    item_kind: ItemKind,
    spacing: Spacing,
    /// How many optional groups and clauses are open.
    optional_depth: usize,
}

impl Emitter<'_> {
    pub(super) fn elements(&self, elements: &[Element], item: &Item, item_kind: ItemKind) -> Result<String> {
        let spacing = Spacing::AFTER_VALUE;
        Writer { emitter: self, item, item_kind, spacing, optional_depth: 0 }.sequence(elements)
    }
}

impl Writer<'_, '_> {
    fn sequence(&mut self, elements: &[Element]) -> Result<String> {
        let mut out = Vec::new();
        for element in elements {
            self.element(element, &mut out)?;
        }
        Ok(format!("&[{}]", list(out)))
    }

    fn optional_sequence(&mut self, elements: &[Element]) -> Result<String> {
        self.optional_depth += 1;
        let sequence = self.sequence(elements)?;
        self.optional_depth -= 1;
        Ok(sequence)
    }

    fn space_before_value(&mut self, out: &mut Vec<String>) {
        if self.spacing.wants_space || !self.spacing.after_punctuation {
            out.push(format!("{ELEMENT}::Space"));
        }
        self.spacing = Spacing::AFTER_VALUE;
    }

    fn token(&self, text: &str) -> Result<String> {
        match PUNCTUATION.iter().find(|mark| mark.0 == text) {
            Some((_, name)) => Ok(format!("{ELEMENT}::Punctuation(smalti_ir::text::Tok::{name}, {text:?})")),
            None if is_keyword(text) => Ok(format!("{ELEMENT}::Keyword({text:?})")),
            None => fail(&self.item.place, format!("`{text}` is neither a keyword nor punctuation")),
        }
    }

    fn literal(&mut self, text: &str, out: &mut Vec<String>) -> Result<()> {
        match text {
            "" => {}
            " " => out.push(format!("{ELEMENT}::Space")),
            "\\n" => out.push(format!("{ELEMENT}::Newline")),
            _ => return self.visible_literal(text, out),
        }
        self.spacing = Spacing { wants_space: false, after_punctuation: text != " " };
        Ok(())
    }

    fn visible_literal(&mut self, text: &str, out: &mut Vec<String>) -> Result<()> {
        // A closing bracket or a comma never has a space before it. An opening bracket has one only after punctuation.
        let without_space = if self.spacing.after_punctuation { ">)}]," } else { "<>(){}[]," };
        if self.spacing.wants_space && !is_one_of(text, without_space) {
            out.push(format!("{ELEMENT}::Space"));
        }
        out.push(self.token(text)?);
        self.spacing = Spacing { wants_space: !is_one_of(text, "<({["), after_punctuation: !is_keyword(text) };
        Ok(())
    }

    fn element(&mut self, element: &Element, out: &mut Vec<String>) -> Result<()> {
        match element {
            Element::Literal(text) => self.literal(text, out)?,
            Element::Arg { arg: Arg::Attr(slot), .. } | Element::Keyword(slot) => {
                self.attribute(element, *slot, out)?
            }
            // A dictionary prints its own space, if it prints anything.
            Element::AttrDict { keyword } => {
                out.push(format!("{ELEMENT}::AttrDict {{ keyword: {keyword} }}"));
                self.spacing.after_punctuation = false;
            }
            Element::PropDict => {
                out.push(format!("{ELEMENT}::PropDict"));
                self.spacing.after_punctuation = false;
            }
            Element::Optional { anchor, then, otherwise } => {
                let before = self.spacing;
                let then = self.optional_sequence(then)?;
                // MLIR's two generators differ here. That for ops goes on with the spacing that the first branch left.
                if self.item_kind != ItemKind::Op && !otherwise.is_empty() {
                    self.spacing = before;
                }
                let anchor = args_source(anchor.iter().copied());
                let otherwise = self.optional_sequence(otherwise)?;
                out.push(format!("{ELEMENT}::Optional {{ anchor: {anchor}, then: {then}, otherwise: {otherwise} }}"));
            }
            Element::Clauses { clauses, separator } => out.push(self.clauses(clauses, separator.as_deref())?),
            Element::Params => {
                for (index, arg) in all_params(self.item).enumerate() {
                    if index > 0 {
                        self.literal(",", out)?;
                    }
                    self.element(&Element::Arg { arg, qualified: false }, out)?;
                }
            }
            _ => {
                self.space_before_value(out);
                out.push(self.value(element)?);
            }
        }
        Ok(())
    }

    /// An `oilist`. A clause is printed if any part that it reads is present.
    fn clauses(&mut self, clauses: &[Vec<Element>], separator: Option<&str>) -> Result<String> {
        let mut entries = Vec::new();
        for clause in clauses {
            let anchor = args_source(bound_args(clause, self.item));
            let elements = self.optional_sequence(clause)?;
            entries.push(format!("smalti_ir::def::Clause {{ anchor: {anchor}, elements: {elements} }}"));
        }
        let separator = separator.map(|text| self.token(text)).transpose()?;
        let separator = option(separator.map(|token| format!("&{token}")));
        Ok(format!("{ELEMENT}::Clauses {{ clauses: &[{}], separator: {separator} }}", list(entries)))
    }

    /// An optional attribute outside any group is a group of its own. A unit attribute has no text.
    fn attribute(&mut self, element: &Element, slot: usize, out: &mut Vec<String>) -> Result<()> {
        let Some(member) = self.item.members_of(Role::Attr).nth(slot) else { return Ok(()) };
        if self.emitter.kind(&member.rule, &self.item.place)?.is_unit() {
            return Ok(());
        }
        if self.optional_depth == 0 && member.may_be_absent() {
            let group =
                Element::Optional { anchor: vec![Arg::Attr(slot)], then: vec![element.clone()], otherwise: Vec::new() };
            return self.element(&group, out);
        }
        self.space_before_value(out);
        out.push(self.value(element)?);
        Ok(())
    }

    fn value(&self, element: &Element) -> Result<String> {
        Ok(match element {
            Element::Arg { arg, qualified } => {
                format!("{ELEMENT}::Arg {{ arg: {}, qualified: {qualified} }}", arg_source(*arg))
            }
            Element::Keyword(slot) => format!("{ELEMENT}::Enum({slot})"),
            Element::FunctionType(inputs, results) => {
                format!("{ELEMENT}::FunctionType({}, {})", group_source(*inputs), group_source(*results))
            }
            Element::Struct(fields) => {
                let field = |field: &Element| match bound_args(std::slice::from_ref(field), self.item)[..] {
                    [Arg::Attr(slot)] => {
                        Ok(format!("smalti_ir::def::Field {{ slot: {slot}, element: {} }}", self.value(field)?))
                    }
                    _ => fail(&self.item.place, "a field of a `struct` is one parameter"),
                };
                format!("{ELEMENT}::Struct(&[{}])", list(fields.iter().map(field).collect::<Result<Vec<_>>>()?))
            }
            Element::Custom { path, args } => {
                let (module, name) = path.split_at(path.rfind("::").map_or(0, |at| at + 2));
                let hooks = format!("parse: {module}parse_{name}, print: {module}print_{name}");
                // Hooks that get only attributes have a simpler signature.
                let slots = args
                    .iter()
                    .map(|custom| if let Arg::Attr(slot) = custom.arg { Some(slot.to_string()) } else { None });
                match slots.collect::<Option<Vec<_>>>() {
                    Some(slots) => format!("{ELEMENT}::CustomAttrs {{ slots: &[{}], {hooks} }}", list(slots)),
                    None => {
                        format!(
                            "{ELEMENT}::Custom {{ args: {}, {hooks} }}",
                            args_source(args.iter().map(|custom| custom.arg))
                        )
                    }
                }
            }
            _ => return fail(&self.item.place, "a field of a `struct` is a parameter or a `custom`"),
        })
    }
}
