//! Reads `.ops` files into the model.

use std::path::Path;

use heck::{ToShoutySnakeCase, ToUpperCamelCase};

use crate::lexer::{Token, tokens};
use crate::model::{Arity, Case, Clause, Dialect, Enum, Expr, Item, Member, Named, Role};
use crate::{Result, fail};

/// How deeply files may include each other, and expressions nest.
const MAX_DEPTH: usize = 32;

const OP_CLAUSES: &[&str] = &[
    "operand",
    "result",
    "attr",
    "region",
    "successor",
    "same",
    "derive",
    "syntax",
    "parse",
    "print",
    "generic_if",
    "infer",
    "compatible",
    "verify",
    "verify_regions",
    "verify_symbols",
    "parent",
    "terminator",
    "default_dialect",
    "names",
    "argument_names",
    "implements",
    "note",
    "builder",
];
const PARAM_CLAUSES: &[&str] =
    &["param", "syntax", "verify", "validate", "normalize", "alias", "also", "implements", "note"];
const DIALECT_CLAUSES: &[&str] =
    &["verify_attr", "verify_argument_attr", "verify_result_attr", "compatible", "implements"];

type Read<'a> = &'a mut dyn FnMut(&Path) -> std::io::Result<String>;

pub fn dialect(path: &Path, read: Read<'_>) -> Result<Dialect> {
    let mut dialect = Dialect::default();
    file(path, read, &mut dialect, 0)?;
    if dialect.header.name.is_empty() {
        return fail(&path.display().to_string(), "there is no `dialect NAME`");
    }
    let prefix = format!("{}.", dialect.header.name);
    let stray = [&dialect.ops, &dialect.attrs, &dialect.types]
        .into_iter()
        .flatten()
        .find(|item| !item.name.starts_with(&prefix));
    match stray {
        Some(item) => fail(&item.place, format!("the name {} must start with {prefix}", item.name)),
        None => Ok(dialect),
    }
}

fn file(path: &Path, read: Read<'_>, dialect: &mut Dialect, depth: usize) -> Result<()> {
    let name = path.display().to_string();
    if depth > MAX_DEPTH {
        return fail(&name, "this file includes itself");
    }
    let source = read(path).or_else(|error| fail(&name, error.to_string()))?;
    let mut parser = Parser { tokens: tokens(&name, &source)?, file: name, at: 0, depth: 0 };
    loop {
        let doc = parser.doc();
        if *parser.peek() == Token::End {
            return Ok(());
        }
        match parser.word()?.as_str() {
            "include" => file(&path.with_file_name(parser.string()?), read, dialect, depth + 1)?,
            "dialect" => dialect.header = parser.item(doc, "", DIALECT_CLAUSES)?,
            "op" => dialect.ops.extend(parser.ops(doc)?),
            "family" => dialect.families.push(parser.item(doc, "", OP_CLAUSES)?),
            "attr" => dialect.attrs.push(parser.item(doc, "Attr", PARAM_CLAUSES)?),
            "type" => dialect.types.push(parser.item(doc, "Type", PARAM_CLAUSES)?),
            "types" => dialect.constraints.push(parser.named(doc)?),
            "kind" => dialect.kinds.push(parser.named(doc)?),
            keyword @ ("enum" | "flags") => {
                let (enumeration, attr_name) = parser.enumeration(doc, keyword == "flags")?;
                dialect.attrs.extend(attr_name.map(|name| wrapper(&enumeration, name, parser.place())));
                dialect.enums.push(enumeration);
            }
            other => return parser.fail(format!("`{other}` starts no item")),
        }
    }
}

/// The attribute `#name<keyword>` that holds a value of `enumeration`.
fn wrapper(enumeration: &Enum, name: String, place: String) -> Item {
    let Enum { name: enum_name, doc, .. } = enumeration;
    let rule = Expr::Name(enum_name.clone(), Vec::new());
    let value = Member {
        role: Role::Attr,
        name: "value".to_owned(),
        doc: String::new(),
        rule,
        arity: Arity::One,
        default: None,
    };
    let syntax = Clause { keyword: "syntax".to_owned(), arguments: vec!["`<` $value `>`".to_owned()], is_quoted: true };
    let (rust_name, doc) = (format!("{enum_name}Attr"), doc.clone());
    Item { name, rust_name, doc, place, members: vec![value], clauses: vec![syntax], ..Item::default() }
}

fn default_rust_name(item: &Item, suffix: &str) -> String {
    item.short_name().to_upper_camel_case() + suffix
}

struct Parser {
    file: String,
    tokens: Vec<(Token, usize)>,
    at: usize,
    depth: usize,
}

impl Parser {
    fn peek(&self) -> &Token {
        &self.tokens[self.at].0
    }

    fn next(&mut self) -> Token {
        let token = self.peek().clone();
        self.at += usize::from(token != Token::End);
        token
    }

    fn place(&self) -> String {
        format!("{}:{}", self.file, self.tokens[self.at.saturating_sub(1)].1)
    }

    fn fail<T>(&self, message: impl Into<String>) -> Result<T> {
        fail(&self.place(), message)
    }

    fn eat(&mut self, token: &Token) -> bool {
        let found = self.peek() == token;
        self.at += usize::from(found);
        found
    }

    fn eat_mark(&mut self, mark: char) -> bool {
        self.eat(&Token::Mark(mark))
    }

    fn eat_word(&mut self, word: &str) -> bool {
        self.eat(&Token::Word(word.to_owned()))
    }

    fn expect(&mut self, mark: char) -> Result<()> {
        if self.next() == Token::Mark(mark) { Ok(()) } else { self.fail(format!("expected `{mark}`")) }
    }

    fn word(&mut self) -> Result<String> {
        if let Token::Word(word) = self.next() { Ok(word) } else { self.fail("expected a name") }
    }

    fn string(&mut self) -> Result<String> {
        if let Token::String(text) = self.next() { Ok(text) } else { self.fail("expected a string") }
    }

    /// Steps over line breaks, and returns the documentation among them.
    fn doc(&mut self) -> String {
        let mut lines = Vec::new();
        while matches!(self.peek(), Token::Break | Token::Doc(_)) {
            if let Token::Doc(line) = self.next() {
                lines.push(line);
            }
        }
        lines.join("\n")
    }

    fn separated<T>(&mut self, mark: char, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat_mark(mark) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// One op, or for `prefix[a, b][x, y]` one for each way to choose from the lists.
    fn ops(&mut self, doc: String) -> Result<Vec<Item>> {
        let mut names = vec![self.word()?];
        while self.eat_mark('[') {
            let endings = self.separated(',', |parser| {
                parser.doc();
                match parser.next() {
                    Token::Word(text) | Token::Number(text) | Token::String(text) => Ok(text),
                    _ => parser.fail("expected the rest of a name"),
                }
            })?;
            self.expect(']')?;
            names = names.iter().flat_map(|name| endings.iter().map(move |ending| format!("{name}{ending}"))).collect();
        }
        let first = self.item_named(names.remove(0), doc, "Op", OP_CLAUSES)?;
        let others = names.into_iter().map(|name| Item { name, ..first.clone() });
        let others: Vec<_> = others.map(|op| Item { rust_name: default_rust_name(&op, "Op"), ..op }).collect();
        Ok([vec![first], others].concat())
    }

    fn item(&mut self, doc: String, suffix: &str, keywords: &[&str]) -> Result<Item> {
        self.word().and_then(|name| self.item_named(name, doc, suffix, keywords))
    }

    fn item_named(&mut self, name: String, doc: String, suffix: &str, keywords: &[&str]) -> Result<Item> {
        let mut item = Item { name, doc, place: self.place(), ..Item::default() };
        item.rust_name = if self.eat_word("as") { self.word()? } else { default_rust_name(&item, suffix) };
        if self.eat_mark(':') {
            item.traits = self.separated(',', Self::word)?;
        }
        if !self.eat_mark('{') {
            return Ok(item);
        }
        loop {
            let doc = self.doc();
            if self.eat_mark('}') {
                return Ok(item);
            }
            let keyword = self.word()?;
            let role = match keyword.as_str() {
                other if !keywords.contains(&other) => {
                    return self.fail(format!("`{other}` is not one of {}", keywords.join(", ")));
                }
                "operand" => Role::Operand,
                "result" => Role::Result,
                "attr" | "param" => Role::Attr,
                "region" => Role::Region,
                "successor" => Role::Successor,
                _ => {
                    item.clauses.push(self.clause(keyword)?);
                    continue;
                }
            };
            let member = self.member(role, doc)?;
            if item.member(&member.name).is_some() {
                return self.fail(format!("`{}` is defined twice", member.name));
            }
            item.members.push(member);
        }
    }

    fn member(&mut self, role: Role, doc: String) -> Result<Member> {
        let name = self.word()?;
        let rule = match role {
            Role::Successor => Expr::List(Vec::new()),
            _ => self.expect(':').and_then(|()| self.expr())?,
        };
        let arity = match () {
            () if self.eat_mark('?') => Arity::Optional,
            () if role != Role::Attr && self.eat_mark('*') => Arity::Many,
            () if rule == Expr::Name("Unit".to_owned(), Vec::new()) => Arity::Optional,
            () => Arity::One,
        };
        let default = if role == Role::Attr && self.eat_mark('=') { Some(self.expr()?) } else { None };
        Ok(Member { role, name, doc, rule, arity, default })
    }

    fn clause(&mut self, keyword: String) -> Result<Clause> {
        let mut clause = Clause { keyword, arguments: Vec::new(), is_quoted: false };
        while !matches!(self.peek(), Token::Break | Token::Mark('}')) {
            match (self.next(), clause.arguments.last_mut()) {
                (Token::Mark(','), _) => {}
                (Token::String(text), Some(last)) if clause.is_quoted && clause.keyword == "syntax" => {
                    *last += &format!(" {text}")
                }
                (Token::String(text), _) => (clause.is_quoted, _) = (true, clause.arguments.push(text)),
                (Token::Word(word), _) => clause.arguments.push(word),
                _ => return self.fail(format!("`{}` takes names and strings", clause.keyword)),
            }
        }
        let words: Vec<&str> = clause.arguments.iter().map(String::as_str).collect();
        match (clause.keyword.as_str(), &words[..]) {
            ("derive", &[target, "from", source, "by", hook]) => {
                clause.arguments = [target, source, hook].map(str::to_owned).into()
            }
            ("derive", _) => return self.fail("expected `derive TARGET from SOURCE by HOOK`"),
            ("same", [_, _, ..]) | ("note", [_, _]) | ("parent" | "also" | "implements", [_, ..]) => {}
            ("same" | "note", _) | (_, [] | [_, _, ..]) => {
                return self.fail(format!("`{}` has the wrong number of arguments", clause.keyword));
            }
            _ => {}
        }
        Ok(clause)
    }

    fn named(&mut self, doc: String) -> Result<Named> {
        let (name, place) = (self.word()?, self.place());
        self.expect('=')?;
        Ok(Named { name, doc, place, value: self.expr()? })
    }

    fn expr(&mut self) -> Result<Expr> {
        let only_or = |mut parts: Vec<Expr>, join: fn(Vec<Expr>) -> Expr| {
            if parts.len() == 1 { parts.remove(0) } else { join(parts) }
        };
        let choices = self.separated('|', |parser| Ok(only_or(parser.separated('&', Self::factor)?, Expr::All)))?;
        Ok(only_or(choices, Expr::Any))
    }

    fn factor(&mut self) -> Result<Expr> {
        self.depth += 1;
        let factor = match self.next() {
            _ if self.depth > MAX_DEPTH => return self.fail("this nests too deeply"),
            Token::Mark('~') => Expr::Not(Box::new(self.factor()?)),
            Token::Mark('@') => Expr::Hook(self.word()?),
            Token::Mark('(') => self.expr().and_then(|inner| self.expect(')').map(|()| inner))?,
            Token::Mark('[') => Expr::List(self.exprs_until(']')?),
            Token::Word(name) if self.eat_mark('(') => Expr::Name(name, self.exprs_until(')')?),
            Token::Word(name) => Expr::Name(name, Vec::new()),
            Token::Number(digits) => Expr::Number(digits),
            Token::String(text) => Expr::String(text),
            _ => return self.fail("expected a constraint, a kind or a value"),
        };
        self.depth -= 1;
        Ok(factor)
    }

    fn exprs_until(&mut self, close: char) -> Result<Vec<Expr>> {
        let items = if *self.peek() == Token::Mark(close) { Vec::new() } else { self.separated(',', Self::expr)? };
        self.expect(close).map(|()| items)
    }

    /// The enum, and the name of the attribute that wraps it, if it asks for one.
    fn enumeration(&mut self, doc: String, is_flags: bool) -> Result<(Enum, Option<String>)> {
        let name = self.word()?;
        let storage = if self.eat_mark(':') { self.word()? } else { "i32".to_owned() };
        let separator = if is_flags && self.eat_word("separator") {
            Some(self.string()?)
        } else {
            is_flags.then(|| "|".to_owned())
        };
        let attr_name = if self.eat_word("in") { Some(self.word()?) } else { None };
        let mut cases: Vec<Case> = Vec::new();
        self.expect('{')?;
        loop {
            self.doc();
            let keyword = match self.next() {
                Token::Mark('}') => return Ok((Enum { name, doc, storage, separator, cases }, attr_name)),
                Token::Mark(',') => continue,
                Token::Word(keyword) | Token::String(keyword) => keyword,
                _ => return self.fail("expected a keyword"),
            };
            let derived = if is_flags { keyword.to_shouty_snake_case() } else { keyword.to_upper_camel_case() };
            let rust_name = if self.eat_word("as") { self.word()? } else { derived };
            if !rust_name.starts_with(|first: char| first.is_ascii_alphabetic()) {
                return self.fail(format!("`{keyword}` needs a Rust name: add `as NAME`"));
            }
            let value = if self.eat_mark('=') {
                self.integer()?
            } else {
                cases.last().map_or(0, |last| last.value.wrapping_add(1))
            };
            cases.push(Case { keyword, rust_name, value });
        }
    }

    fn integer(&mut self) -> Result<i64> {
        let Token::Number(text) = self.next() else { return self.fail("expected a number") };
        let value = text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| i64::from_str_radix(digits, 16));
        value.or_else(|_| self.fail(format!("`{text}` is no 64-bit integer")))
    }
}
