//! Reads a format, the text of a `syntax` clause, into a tree. The language is that of MLIR's `assemblyFormat`.
//!
//! Names are resolved here: `$x` becomes the index of that member among those of its role.

use crate::model::{Item, Role};
use crate::{Result, fail};

/// How deeply elements may nest.
const MAX_DEPTH: usize = 32;

/// Some of an op's operands or results.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Group {
    Operand(usize),
    Result(usize),
    Operands,
    Results,
}

/// A part of an op. `Debug` prints it as the runtime's `Arg` is written.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Arg {
    Attr(usize),
    Operands(Group),
    Types(Group),
    /// `None` is all of them, here and for successors.
    Regions(Option<usize>),
    Successors(Option<usize>),
    Dict,
}

#[derive(Clone, Debug)]
pub enum Element {
    Literal(String),
    Arg {
        arg: Arg,
        qualified: bool,
    },
    /// An attribute that wraps an enum, as its bare keyword.
    Keyword(usize),
    FunctionType(Group, Group),
    AttrDict {
        keyword: bool,
    },
    PropDict,
    /// `then` if the parts in `anchor` are present, and else `otherwise`.
    Optional {
        anchor: Vec<Arg>,
        then: Vec<Element>,
        otherwise: Vec<Element>,
    },
    /// `oilist`
    Clauses {
        clauses: Vec<Vec<Element>>,
        separator: Option<String>,
    },
    Params,
    Struct(Vec<Element>),
    Custom {
        path: String,
        args: Vec<CustomArg>,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct CustomArg {
    pub arg: Arg,
    /// Whether the hooks only look at it, and an earlier element has read it.
    pub is_ref: bool,
}

/// Elements in a row.
#[derive(Default)]
struct Sequence {
    elements: Vec<Element>,
    /// The parts that the element marked `^` stands for.
    anchor: Option<Vec<Arg>>,
}

/// The parts of an op that `elements` read.
pub fn bound_args(elements: &[Element], item: &Item) -> Vec<Arg> {
    let of_element = |element: &Element| match element {
        Element::Literal(_) | Element::PropDict => Vec::new(),
        Element::Arg { arg, .. } => vec![*arg],
        Element::Keyword(slot) => vec![Arg::Attr(*slot)],
        Element::FunctionType(inputs, results) => vec![Arg::Types(*inputs), Arg::Types(*results)],
        Element::AttrDict { .. } => vec![Arg::Dict],
        Element::Optional { then, otherwise, .. } => [bound_args(then, item), bound_args(otherwise, item)].concat(),
        Element::Clauses { clauses, .. } => clauses.iter().flat_map(|clause| bound_args(clause, item)).collect(),
        Element::Params => all_params(item).collect(),
        Element::Struct(fields) => bound_args(fields, item),
        Element::Custom { args, .. } => args.iter().filter(|custom| !custom.is_ref).map(|custom| custom.arg).collect(),
    };
    elements.iter().flat_map(of_element).collect()
}

/// Every parameter but the type, which follows the attribute.
pub fn all_params(item: &Item) -> impl Iterator<Item = Arg> {
    item.members_of(Role::Attr)
        .enumerate()
        .filter(|(_, member)| member.name != "self_type")
        .map(|(index, _)| Arg::Attr(index))
}

pub fn parse(format: &str, item: &Item) -> Result<Vec<Element>> {
    let mut reader = Reader { rest: format.trim_start(), item, depth: 0 };
    let Sequence { elements, anchor } = reader.sequence()?;
    if !reader.rest.is_empty() {
        return reader.fail("this starts no element");
    }
    if anchor.is_some() {
        return reader.fail("`^` is only for optional groups");
    }
    Ok(elements)
}

struct Reader<'a> {
    rest: &'a str,
    item: &'a Item,
    depth: usize,
}

impl<'a> Reader<'a> {
    fn fail<T>(&self, message: &str) -> Result<T> {
        let near: String = self.rest.chars().take(30).collect();
        fail(&self.item.place, format!("in the syntax of {}, before \"{near}\": {message}", self.item.name))
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest.trim_start();
        taken
    }

    fn eat(&mut self, mark: &str) -> bool {
        self.rest.starts_with(mark) && !self.take(mark.len()).is_empty()
    }

    fn expect(&mut self, mark: &str) -> Result<()> {
        if self.eat(mark) { Ok(()) } else { self.fail(&format!("expected `{mark}`")) }
    }

    fn word(&mut self) -> &'a str {
        let is_inner = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
        self.take(self.rest.find(|c| !is_inner(c)).unwrap_or(self.rest.len()))
    }

    /// The text between `open`, which must be next, and `close`.
    fn enclosed(&mut self, open: char, close: char) -> Result<String> {
        let Some(length) = self.rest.strip_prefix(open).and_then(|inside| inside.find(close)) else {
            return self.fail(&format!("expected {open}...{close}"));
        };
        Ok(self.take(length + 2)[1..=length].to_owned())
    }

    fn parenthesized<T>(&mut self, separator: &str, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.expect("(")?;
        let mut items = Vec::new();
        while !self.eat(")") {
            if !items.is_empty() {
                self.expect(separator)?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Reads elements up to a closing mark.
    fn sequence(&mut self) -> Result<Sequence> {
        let mut sequence = Sequence::default();
        while !self.rest.is_empty() && !self.rest.starts_with([')', '|']) {
            let element = self.element()?;
            if self.eat("^") {
                sequence.anchor = Some(bound_args(std::slice::from_ref(&element), self.item));
            }
            sequence.elements.push(element);
        }
        Ok(sequence)
    }

    fn element(&mut self) -> Result<Element> {
        self.depth += 1;
        let element = match self.rest.chars().next() {
            _ if self.depth > MAX_DEPTH => self.fail("this nests too deeply"),
            Some('`') => self.enclosed('`', '`').map(Element::Literal),
            Some('(') => self.optional_group(),
            Some('$') => self.arg().map(|arg| Element::Arg { arg, qualified: false }),
            _ => self.directive(),
        };
        self.depth -= 1;
        element
    }

    fn optional_group(&mut self) -> Result<Element> {
        let first = self.branch()?;
        let second = if self.eat(":") { self.branch()? } else { Sequence::default() };
        self.expect("?")?;
        // The anchor may be in either branch, and that is the one for when it is present.
        match (first.anchor, second.anchor) {
            (Some(anchor), None) => Ok(Element::Optional { anchor, then: first.elements, otherwise: second.elements }),
            (None, Some(anchor)) => Ok(Element::Optional { anchor, then: second.elements, otherwise: first.elements }),
            _ => self.fail("an optional group needs one anchor, marked `^`"),
        }
    }

    fn branch(&mut self) -> Result<Sequence> {
        self.expect("(")?;
        let sequence = self.sequence()?;
        self.expect(")")?;
        Ok(sequence)
    }

    fn directive(&mut self) -> Result<Element> {
        let start = self.rest;
        Ok(match self.word() {
            "attr-dict" => Element::AttrDict { keyword: false },
            "attr-dict-with-keyword" => Element::AttrDict { keyword: true },
            "prop-dict" => Element::PropDict,
            "params" => Element::Params,
            "qualified" => Element::Arg { arg: self.inner_arg()?, qualified: true },
            "enum" => match self.inner_arg()? {
                Arg::Attr(slot) => Element::Keyword(slot),
                _ => return self.fail("`enum` takes an attribute"),
            },
            "functional-type" => match self.parenthesized(",", Self::group)?[..] {
                [inputs, results] => Element::FunctionType(inputs, results),
                _ => return self.fail("`functional-type` takes two arguments"),
            },
            "struct" => {
                let mut fields = self.parenthesized(",", Self::element)?;
                if let [Element::Params] = fields[..] {
                    fields = all_params(self.item).map(|arg| Element::Arg { arg, qualified: false }).collect();
                }
                Element::Struct(fields)
            }
            "oilist" => {
                let separator =
                    if self.rest.starts_with('<') { Some(self.enclosed('<', '>')?.replace('`', "")) } else { None };
                Element::Clauses {
                    clauses: self.parenthesized("|", |reader| Ok(reader.sequence()?.elements))?,
                    separator,
                }
            }
            "custom" => Element::Custom {
                path: self.enclosed('<', '>')?,
                args: self.parenthesized(",", Self::custom_args)?.concat(),
            },
            _ => {
                self.rest = start;
                Element::Arg { arg: self.arg()?, qualified: false }
            }
        })
    }

    /// Reads one argument of `custom`, which may stand for several.
    fn custom_args(&mut self) -> Result<Vec<CustomArg>> {
        let plain = |arg: Arg| CustomArg { arg, is_ref: false };
        let start = self.rest;
        Ok(match self.word() {
            "params" => all_params(self.item).map(plain).collect(),
            "ref" => vec![CustomArg { arg: self.inner_arg()?, is_ref: true }],
            _ => {
                self.rest = start;
                vec![plain(self.arg()?)]
            }
        })
    }

    fn inner_arg(&mut self) -> Result<Arg> {
        self.expect("(")?;
        let arg = self.arg()?;
        self.expect(")")?;
        Ok(arg)
    }

    fn arg(&mut self) -> Result<Arg> {
        if self.eat("$") {
            return self.variable();
        }
        Ok(match self.word() {
            "operands" => Arg::Operands(Group::Operands),
            "regions" => Arg::Regions(None),
            "successors" => Arg::Successors(None),
            "attr-dict" => Arg::Dict,
            "type" => match self.parenthesized(",", Self::group)?[..] {
                [group] => Arg::Types(group),
                _ => return self.fail("`type` takes one argument"),
            },
            _ => return self.fail("expected a variable or a directive"),
        })
    }

    /// Reads the name after `$`.
    fn variable(&mut self) -> Result<Arg> {
        let name = self.word();
        let Some((member, index)) = self.item.member(name) else { return self.fail(&format!("there is no `{name}`")) };
        Ok(match member.role {
            Role::Operand => Arg::Operands(Group::Operand(index)),
            Role::Attr => Arg::Attr(index),
            Role::Region => Arg::Regions(Some(index)),
            Role::Successor => Arg::Successors(Some(index)),
            Role::Result => return self.fail("a result can only stand in `type(...)`"),
        })
    }

    fn group(&mut self) -> Result<Group> {
        if self.eat("$") {
            let name = self.word();
            let Some(group) = group_of(self.item, name) else {
                return self.fail(&format!("`{name}` is no operand or result"));
            };
            return Ok(group);
        }
        match self.word() {
            "operands" => Ok(Group::Operands),
            "results" => Ok(Group::Results),
            _ => self.fail("expected an operand or a result"),
        }
    }
}

pub fn group_of(item: &Item, name: &str) -> Option<Group> {
    match item.member(name)? {
        (member, index) if member.role == Role::Operand => Some(Group::Operand(index)),
        (member, index) if member.role == Role::Result => Some(Group::Result(index)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::op;

    fn example() -> Item {
        op("op t.a { operand x: any; attr m: I64?; operand y: any; attr n: I64?; result r: any; region body: any }")
    }

    fn bound(format: &str) -> Vec<Arg> {
        bound_args(&parse(format, &example()).unwrap(), &example())
    }

    #[test]
    fn a_variable_is_an_index_among_the_members_of_its_role() {
        let wanted =
            [Arg::Operands(Group::Operand(1)), Arg::Attr(1), Arg::Regions(Some(0)), Arg::Types(Group::Result(0))];
        assert_eq!(bound("$y `,` $n $body `:` type($r)"), wanted);
    }

    #[test]
    fn directives_bind_what_is_in_them_except_for_references() {
        assert_eq!(
            bound("functional-type(operands, results)"),
            [Arg::Types(Group::Operands), Arg::Types(Group::Results)]
        );
        assert_eq!(bound("oilist(`m` $m | `n` $n)"), [Arg::Attr(0), Arg::Attr(1)]);
        assert_eq!(bound("struct(params)"), [Arg::Attr(0), Arg::Attr(1)]);
        assert_eq!(bound("custom<hooks::pair>(ref($m), $n, attr-dict)"), [Arg::Attr(1), Arg::Dict]);
    }

    #[test]
    fn the_branch_with_the_anchor_is_that_for_its_presence() {
        let elements = parse("(`none`) : (`some` $n^)?", &example()).unwrap();
        let [Element::Optional { anchor, then, otherwise }] = &elements[..] else { panic!("{elements:?}") };
        assert_eq!(anchor, &[Arg::Attr(1)]);
        assert_eq!([then.len(), otherwise.len()], [2, 1]);
    }

    #[test]
    fn an_error_shows_where_in_the_format_it_is() {
        let cases = [
            ("$z `,` $x", r#"before "`,` $x": there is no `z`"#),
            ("$r", r#"before "": a result can only stand in `type(...)`"#),
            ("type($m) $x", r#"before ") $x": `m` is no operand or result"#),
            ("type($x, $y)", r#"before "": `type` takes one argument"#),
            ("enum($x)", r#"before "": `enum` takes an attribute"#),
            ("($m)? $x", r#"before "$x": an optional group needs one anchor, marked `^`"#),
            ("($m^) $x", r#"before "$x": expected `?`"#),
            ("$m^", r#"before "": `^` is only for optional groups"#),
            ("$x ) $y", r#"before ") $y": this starts no element"#),
            ("`open", r#"before "`open": expected `...`"#),
            ("attrs $x", r#"before "$x": expected a variable or a directive"#),
            (&"(".repeat(33), r#"before "(": this nests too deeply"#),
        ];
        for (format, message) in cases {
            let error = parse(format, &example()).unwrap_err();
            assert_eq!(error.to_string(), format!("t.ops:1: in the syntax of t.a, {message}"));
        }
    }
}
