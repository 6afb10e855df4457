//! Formats as tables, with every space decided.

use super::{Emitter, list, option};
use crate::format::{Arg, Element, all_params, bound_args};
use crate::model::{Arity, Item, Role};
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
    wants_space: bool,
    after_punctuation: bool,
}

struct Writer<'e, 'a> {
    emitter: &'e Emitter<'a>,
    item: &'e Item,
    is_op: bool,
    spacing: Spacing,
    /// How many optional groups and clauses are open.
    optional_depth: usize,
}

impl Emitter<'_> {
    pub(super) fn elements(&self, elements: &[Element], item: &Item, is_op: bool) -> Result<String> {
        let spacing = Spacing { wants_space: true, after_punctuation: false };
        Writer { emitter: self, item, is_op, spacing, optional_depth: 0 }.sequence(elements)
    }
}

impl Writer<'_, '_> {
    fn sequence(&mut self, elements: &[Element]) -> Result<String> {
        let mut out = Vec::new();
        elements.iter().try_for_each(|element| self.element(element, &mut out))?;
        Ok(format!("&[{}]", list(out)))
    }

    fn optional_sequence(&mut self, elements: &[Element]) -> Result<String> {
        self.optional_depth += 1;
        self.sequence(elements).inspect(|_| self.optional_depth -= 1)
    }

    fn space_before_value(&mut self, out: &mut Vec<String>) {
        if self.spacing.wants_space || !self.spacing.after_punctuation {
            out.push(format!("{ELEMENT}::Space"));
        }
        self.spacing = Spacing { wants_space: true, after_punctuation: false };
    }

    fn token(&self, text: &str) -> Result<String> {
        match PUNCTUATION.iter().find(|mark| mark.0 == text) {
            Some((_, name)) => Ok(format!("{ELEMENT}::Punctuation(smalti_ir::text::Tok::{name}, {text:?})")),
            None if text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') => {
                Ok(format!("{ELEMENT}::Keyword({text:?})"))
            }
            None => fail(&self.item.place, format!("`{text}` is neither a keyword nor punctuation")),
        }
    }

    fn literal(&mut self, text: &str, out: &mut Vec<String>) -> Result<()> {
        if matches!(text, "" | " " | "\\n") {
            out.extend(
                (!text.is_empty()).then(|| format!("{ELEMENT}::{}", if text == " " { "Space" } else { "Newline" })),
            );
            self.spacing = Spacing { wants_space: false, after_punctuation: text != " " };
            return Ok(());
        }
        let clings = if self.spacing.after_punctuation { ">)}]," } else { "<>(){}[]," };
        if self.spacing.wants_space && !(text.len() == 1 && clings.contains(text)) {
            out.push(format!("{ELEMENT}::Space"));
        }
        out.push(self.token(text)?);
        let is_word = text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
        self.spacing =
            Spacing { wants_space: !(text.len() == 1 && "<({[".contains(text)), after_punctuation: !is_word };
        Ok(())
    }

    fn element(&mut self, element: &Element, out: &mut Vec<String>) -> Result<()> {
        match element {
            Element::Literal(text) => self.literal(text, out)?,
            Element::Arg { arg: Arg::Attr(slot), .. } | Element::Keyword(slot) => {
                self.attribute(element, *slot, out)?
            }
            Element::AttrDict { .. } | Element::PropDict => {
                out.push(match element {
                    Element::AttrDict { keyword } => format!("{ELEMENT}::AttrDict {{ keyword: {keyword} }}"),
                    _ => format!("{ELEMENT}::PropDict"),
                });
                self.spacing.after_punctuation = false;
            }
            Element::Optional { anchor, then, otherwise } => {
                let before = self.spacing;
                let then = self.optional_sequence(then)?;
                if !self.is_op && !otherwise.is_empty() {
                    self.spacing = before;
                }
                let (anchor, otherwise) = (args_source(anchor.iter().copied()), self.optional_sequence(otherwise)?);
                out.push(format!("{ELEMENT}::Optional {{ anchor: {anchor}, then: {then}, otherwise: {otherwise} }}"));
            }
            Element::Clauses { clauses, separator } => {
                let clause = |elements: &Vec<Element>| {
                    let anchor = args_source(bound_args(elements, self.item));
                    Ok(format!(
                        "smalti_ir::def::Clause {{ anchor: {anchor}, elements: {} }}",
                        self.optional_sequence(elements)?
                    ))
                };
                let clauses = list(clauses.iter().map(clause).collect::<Result<Vec<_>>>()?);
                let separator =
                    separator.as_ref().map(|text| self.token(text)).transpose()?.map(|token| format!("&{token}"));
                out.push(format!("{ELEMENT}::Clauses {{ clauses: &[{clauses}], separator: {} }}", option(separator)));
            }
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

    /// An optional attribute outside any group is a group of its own. A unit attribute has no text.
    fn attribute(&mut self, element: &Element, slot: usize, out: &mut Vec<String>) -> Result<()> {
        let Some(member) = self.item.members_of(Role::Attr).nth(slot) else { return Ok(()) };
        if self.emitter.kind(&member.rule, &self.item.place)?.is_unit() {
            return Ok(());
        }
        if self.optional_depth == 0 && member.arity == Arity::Optional && member.default.is_none() {
            return self.element(
                &Element::Optional {
                    anchor: vec![Arg::Attr(slot)],
                    then: vec![element.clone()],
                    otherwise: Vec::new(),
                },
                out,
            );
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
                let slots =
                    args.iter().map(|(arg, _)| if let Arg::Attr(slot) = arg { Some(slot.to_string()) } else { None });
                match slots.collect::<Option<Vec<_>>>() {
                    Some(slots) => format!("{ELEMENT}::CustomAttrs {{ slots: &[{}], {hooks} }}", list(slots)),
                    None => {
                        format!("{ELEMENT}::Custom {{ args: {}, {hooks} }}", args_source(args.iter().map(|arg| arg.0)))
                    }
                }
            }
            _ => return fail(&self.item.place, "a field of a `struct` is a parameter or a `custom`"),
        })
    }
}
