//! Reads format strings.

use crate::model::{Item, Role};
use crate::{Result, fail};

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
    Optional {
        anchor: Vec<Arg>,
        then: Vec<Element>,
        otherwise: Vec<Element>,
    },
    Clauses {
        clauses: Vec<Vec<Element>>,
        separator: Option<String>,
    },
    Params,
    Struct(Vec<Element>),
    /// Each argument, and whether it is a `ref`.
    Custom {
        path: String,
        args: Vec<(Arg, bool)>,
    },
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
        Element::Custom { args, .. } => args.iter().filter(|(_, is_ref)| !is_ref).map(|(arg, _)| *arg).collect(),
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
    let (elements, anchor) = reader.elements()?;
    match anchor {
        _ if !reader.rest.is_empty() => reader.fail("this starts no element"),
        Some(_) => reader.fail("`^` is only for optional groups"),
        None => Ok(elements),
    }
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

    /// The text between the next character and `close`.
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

    /// Elements up to a closing mark, and the parts that the one marked `^` stands for.
    fn elements(&mut self) -> Result<(Vec<Element>, Option<Vec<Arg>>)> {
        let (mut elements, mut anchor) = (Vec::new(), None);
        while !self.rest.is_empty() && !self.rest.starts_with([')', '|']) {
            let element = self.element()?;
            if self.eat("^") {
                anchor = Some(bound_args(std::slice::from_ref(&element), self.item));
            }
            elements.push(element);
        }
        Ok((elements, anchor))
    }

    fn element(&mut self) -> Result<Element> {
        self.depth += 1;
        let element = match self.rest.chars().next() {
            _ if self.depth > 32 => self.fail("this nests too deeply"),
            Some('`') => self.enclosed('`', '`').map(Element::Literal),
            Some('(') => self.optional_group(),
            Some('$') => self.arg().map(|arg| Element::Arg { arg, qualified: false }),
            _ => self.directive(),
        };
        self.depth -= 1;
        element
    }

    fn optional_group(&mut self) -> Result<Element> {
        let branch = |reader: &mut Self| {
            reader.expect("(")?;
            reader.elements().and_then(|branch| reader.expect(")").map(|()| branch))
        };
        let (first, first_anchor) = branch(self)?;
        let (second, second_anchor) = if self.eat(":") { branch(self)? } else { (Vec::new(), None) };
        self.expect("?")?;
        match (first_anchor, second_anchor) {
            (Some(anchor), None) => Ok(Element::Optional { anchor, then: first, otherwise: second }),
            (None, Some(anchor)) => Ok(Element::Optional { anchor, then: second, otherwise: first }),
            _ => self.fail("an optional group needs one anchor, marked `^`"),
        }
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
                let params =
                    || all_params(self.item).map(|arg| Element::Arg { arg, qualified: false }).collect::<Vec<_>>();
                let params = params();
                let fields = self.parenthesized(",", Self::element)?;
                Element::Struct(if matches!(fields[..], [Element::Params]) { params } else { fields })
            }
            "oilist" => {
                let separator =
                    if self.rest.starts_with('<') { Some(self.enclosed('<', '>')?.replace('`', "")) } else { None };
                Element::Clauses { clauses: self.parenthesized("|", |reader| Ok(reader.elements()?.0))?, separator }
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

    fn custom_args(&mut self) -> Result<Vec<(Arg, bool)>> {
        let start = self.rest;
        Ok(match self.word() {
            "params" => all_params(self.item).map(|arg| (arg, false)).collect(),
            "attr-dict" => vec![(Arg::Dict, false)],
            "ref" => vec![(self.inner_arg()?, true)],
            _ => {
                self.rest = start;
                vec![(self.arg()?, false)]
            }
        })
    }

    fn inner_arg(&mut self) -> Result<Arg> {
        self.expect("(")?;
        self.arg().and_then(|arg| self.expect(")").map(|()| arg))
    }

    fn arg(&mut self) -> Result<Arg> {
        let is_variable = self.eat("$");
        Ok(match (self.word(), is_variable) {
            ("operands", false) => Arg::Operands(Group::Operands),
            ("regions", false) => Arg::Regions(None),
            ("successors", false) => Arg::Successors(None),
            ("attr-dict", false) => Arg::Dict,
            ("type", false) => match self.parenthesized(",", Self::group)?[..] {
                [group] => Arg::Types(group),
                _ => return self.fail("`type` takes one argument"),
            },
            (_, false) => return self.fail("expected a variable or a directive"),
            (name, true) => match self.item.member(name).map(|(member, index)| (member.role, index)) {
                Some((Role::Operand, index)) => Arg::Operands(Group::Operand(index)),
                Some((Role::Attr, index)) => Arg::Attr(index),
                Some((Role::Region, index)) => Arg::Regions(Some(index)),
                Some((Role::Successor, index)) => Arg::Successors(Some(index)),
                Some((Role::Result, _)) => return self.fail("a result can only stand in `type(...)`"),
                None => return self.fail(&format!("there is no `{name}`")),
            },
        })
    }

    fn group(&mut self) -> Result<Group> {
        match (self.eat("$"), self.word()) {
            (false, "operands") => Ok(Group::Operands),
            (false, "results") => Ok(Group::Results),
            (true, name) => {
                group_of(self.item, name).map_or_else(|| self.fail(&format!("`{name}` is no operand or result")), Ok)
            }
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
