//! Reads `.ops` files into the model, by recursive descent.
//!
//! Only the form is checked here. Whether a name stands for a trait, a constraint or a kind is found out later, so
//! items may come in any order.

use std::path::Path;

use heck::{ToShoutySnakeCase, ToUpperCamelCase};

use crate::lexer::{Located, Token, tokens};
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
    if let Some(stray) = dialect.definitions().find(|item| !item.name.starts_with(&prefix)) {
        return fail(&stray.place, format!("the name {} must start with {prefix}", stray.name));
    }
    Ok(dialect)
}

/// Adds the items of a file to `dialect`. `depth` counts the includes that have led to it.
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
                if let Some(name) = attr_name {
                    dialect.attrs.push(wrapper(&enumeration, name, parser.place()));
                }
                dialect.enums.push(enumeration);
            }
            other => return parser.fail(format!("`{other}` starts no item")),
        }
    }
}

/// The attribute `#name<keyword>` that holds a value of `enumeration`.
fn wrapper(enumeration: &Enum, name: String, place: String) -> Item {
    let syntax = Clause { keyword: "syntax".to_owned(), arguments: vec!["`<` $value `>`".to_owned()], is_quoted: true };
    Item {
        name,
        rust_name: format!("{}Attr", enumeration.name),
        doc: enumeration.doc.clone(),
        place,
        members: vec![Member::implicit_attr("value", Expr::name(&enumeration.name))],
        clauses: vec![syntax],
        ..Item::default()
    }
}

fn default_rust_name(item: &Item, suffix: &str) -> String {
    item.short_name().to_upper_camel_case() + suffix
}

struct Parser {
    file: String,
    tokens: Vec<Located>,
    /// The index of the next token.
    at: usize,
    /// How many expressions are open.
    depth: usize,
}

impl Parser {
    fn peek(&self) -> &Token {
        &self.tokens[self.at].token
    }

    fn next(&mut self) -> Token {
        let token = self.peek().clone();
        self.at += usize::from(token != Token::End);
        token
    }

    /// The file and line of the token that was read last.
    fn place(&self) -> String {
        format!("{}:{}", self.file, self.tokens[self.at.saturating_sub(1)].line)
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
        let mut ops = vec![self.item_named(names.remove(0), doc, "Op", OP_CLAUSES)?];
        for name in names {
            let mut op = Item { name, ..ops[0].clone() };
            op.rust_name = default_rust_name(&op, "Op");
            ops.push(op);
        }
        Ok(ops)
    }

    fn item(&mut self, doc: String, suffix: &str, keywords: &[&str]) -> Result<Item> {
        let name = self.word()?;
        self.item_named(name, doc, suffix, keywords)
    }

    /// Reads what follows the name of an item.
    /// Its name in Rust ends in `suffix`, and its clauses start with `keywords`.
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
        let rule = if role == Role::Successor {
            // A successor has no constraint.
            Expr::List(Vec::new())
        } else {
            self.expect(':')?;
            self.expr()?
        };
        let arity = if self.eat_mark('?') {
            Arity::Optional
        } else if role != Role::Attr && self.eat_mark('*') {
            Arity::Many
        } else if rule == Expr::name("Unit") {
            // A unit attribute says all that it can by being there or not.
            Arity::Optional
        } else {
            Arity::One
        };
        let default = if role == Role::Attr && self.eat_mark('=') { Some(self.expr()?) } else { None };
        Ok(Member { role, name, doc, rule, arity, default })
    }

    fn clause(&mut self, keyword: String) -> Result<Clause> {
        let mut clause = Clause { keyword, arguments: Vec::new(), is_quoted: false };
        while !matches!(self.peek(), Token::Break | Token::Mark('}')) {
            match (self.next(), clause.arguments.last_mut()) {
                (Token::Mark(','), _) => {}
                // A long format is written as several strings.
                (Token::String(text), Some(format)) if clause.is_quoted && clause.keyword == "syntax" => {
                    format.push(' ');
                    format.push_str(&text);
                }
                (Token::String(text), _) => {
                    clause.is_quoted = true;
                    clause.arguments.push(text);
                }
                (Token::Word(word), _) => clause.arguments.push(word),
                _ => return self.fail(format!("`{}` takes names and strings", clause.keyword)),
            }
        }

        if clause.keyword == "derive" {
            let words: Vec<&str> = clause.arguments.iter().map(String::as_str).collect();
            let [target, "from", source, "by", hook] = words[..] else {
                return self.fail("expected `derive TARGET from SOURCE by HOOK`");
            };
            clause.arguments = [target, source, hook].map(str::to_owned).into();
        }
        let allowed_counts = match clause.keyword.as_str() {
            "derive" => 3..=3,
            "note" => 2..=2,
            "same" => 2..=usize::MAX,
            "parent" | "also" | "implements" => 1..=usize::MAX,
            _ => 1..=1,
        };
        if !allowed_counts.contains(&clause.arguments.len()) {
            return self.fail(format!("`{}` has the wrong number of arguments", clause.keyword));
        }
        Ok(clause)
    }

    fn named(&mut self, doc: String) -> Result<Named> {
        let name = self.word()?;
        let place = self.place();
        self.expect('=')?;
        Ok(Named { name, doc, place, value: self.expr()? })
    }

    /// `~` binds tightest, then `&`, and then `|`.
    fn expr(&mut self) -> Result<Expr> {
        let mut choices = self.separated('|', Self::conjunction)?;
        Ok(if choices.len() == 1 { choices.remove(0) } else { Expr::Any(choices) })
    }

    fn conjunction(&mut self) -> Result<Expr> {
        let mut factors = self.separated('&', Self::factor)?;
        Ok(if factors.len() == 1 { factors.remove(0) } else { Expr::All(factors) })
    }

    fn factor(&mut self) -> Result<Expr> {
        self.depth += 1;
        let factor = match self.next() {
            _ if self.depth > MAX_DEPTH => return self.fail("this nests too deeply"),
            Token::Mark('~') => Expr::Not(Box::new(self.factor()?)),
            Token::Mark('@') => Expr::Hook(self.word()?),
            Token::Mark('(') => {
                let inner = self.expr()?;
                self.expect(')')?;
                inner
            }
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
        self.expect(close)?;
        Ok(items)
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
        let value = match text.strip_prefix("0x") {
            Some(digits) => i64::from_str_radix(digits, 16),
            None => text.parse(),
        };
        value.or_else(|_| self.fail(format!("`{text}` is no 64-bit integer")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{assert_errors, dialect, load_files, op};

    #[test]
    fn an_op_has_its_members_in_order() {
        let op = op("/// Does it.\nop t.do_it: Pure {
            /// The inputs.
            operand xs: any*
            attr flag: Unit; attr count: I64? = 2
            successor next
            result y: i32
        }");
        assert_eq!([&op.rust_name, &op.doc, &op.place, &op.traits[0]], ["DoItOp", "Does it.", "t.ops:2", "Pure"]);
        let members: Vec<_> =
            op.members.iter().map(|member| (member.name.as_str(), member.role, member.arity)).collect();
        let wanted = [
            ("xs", Role::Operand, Arity::Many),
            ("flag", Role::Attr, Arity::Optional),
            ("count", Role::Attr, Arity::Optional),
            ("next", Role::Successor, Arity::One),
            ("y", Role::Result, Arity::One),
        ];
        assert_eq!(members, wanted);
        assert_eq!(op.members[0].doc, "The inputs.");
        assert_eq!(op.members[2].default, Some(Expr::Number("2".to_owned())));
    }

    #[test]
    fn lists_in_a_name_give_an_op_for_each_choice() {
        let ops = dialect(r#"op t.read.[size, id][".x", ".y"] { result r: i32 }"#).ops;
        let names: Vec<&str> = ops.iter().map(|op| op.rust_name.as_str()).collect();
        assert_eq!(names, ["ReadIdXOp", "ReadIdYOp", "ReadSizeXOp", "ReadSizeYOp"]);
        assert!(ops.iter().all(|op| op.member("r").is_some()));
    }

    #[test]
    fn clauses_lose_their_filler_words_and_formats_join() {
        let op = op("op t.a { derive y from x by hooks::f\n syntax \"one\"\n \"two\"\n note key \"value\" }");
        let arguments: Vec<_> = op.clauses.iter().map(|clause| clause.arguments.join("/")).collect();
        assert_eq!(arguments, ["y/x/hooks::f", "one two", "key/value"]);
    }

    #[test]
    fn not_binds_before_and_and_that_before_or() {
        let value = |text: &str| dialect(&format!("types T = {text}")).constraints.remove(0).value;
        let not_b = Expr::Not(Box::new(Expr::name("b")));
        let both = Expr::All(vec![not_b, Expr::Hook("c".to_owned())]);
        assert_eq!(value("a | ~b & @c"), Expr::Any(vec![Expr::name("a"), both]));
        assert_eq!(value("a | ((~b) & @c)"), value("a | ~b & @c"));
    }

    #[test]
    fn cases_count_on_from_the_last_value() {
        let dialect =
            dialect(r#"enum E: i8 in t.e { first, not_next = 0x10, "2x" as Twice }; flags F { no_wrap = 1 }"#);
        let [plain, flags] = &dialect.enums[..] else { panic!("there should be two enums") };
        let cases: Vec<_> = plain.cases.iter().map(|case| (case.rust_name.as_str(), case.value)).collect();
        assert_eq!(cases, [("First", 0), ("NotNext", 16), ("Twice", 17)]);
        assert_eq!([&plain.storage, &flags.storage], ["i8", "i32"]);
        assert_eq!([&dialect.attrs[0].name, &dialect.attrs[0].rust_name], ["t.e", "EAttr"]);
        assert_eq!(flags.cases[0].rust_name, "NO_WRAP");
        assert_eq!(flags.separator.as_deref(), Some("|"));
    }

    #[test]
    fn an_include_is_relative_to_its_file() {
        let main = ("src/t.ops", "dialect t\ninclude \"more.ops\"");
        let error = |included: &str| load_files(&[main, ("src/more.ops", included)]).unwrap_err().to_string();
        assert_eq!(load_files(&[main, ("src/more.ops", "\nop t.a")]).unwrap().ops[0].place, "src/more.ops:2");
        assert_eq!(error("\n\nwhat"), "src/more.ops:3: `what` starts no item");
        assert_eq!(error("include \"more.ops\""), "src/more.ops: this file includes itself");
        assert!(error("include \"none.ops\"").starts_with("src/none.ops: "));
    }

    #[test]
    fn mistakes_are_reported_at_their_lines() {
        assert_eq!(load_files(&[("t.ops", "op t.a")]).unwrap_err().to_string(), "t.ops: there is no `dialect NAME`");
        assert_errors(&[
            ("\nop u.a", "t.ops:2: the name u.a must start with t."),
            ("op t.a {\n operand x any\n}", "t.ops:2: expected `:`"),
            ("op t.a {\n operand x:\n}", "t.ops:2: expected a constraint, a kind or a value"),
            ("op t.a {\n operand x: any\n result x: any\n}", "t.ops:3: `x` is defined twice"),
            ("op t.a {\n same x\n}", "t.ops:2: `same` has the wrong number of arguments"),
            ("op t.a {\n verify f, g\n}", "t.ops:2: `verify` has the wrong number of arguments"),
            ("op t.a {\n verify 3\n}", "t.ops:2: `verify` takes names and strings"),
            ("op t.a {\n derive y by f\n}", "t.ops:2: expected `derive TARGET from SOURCE by HOOK`"),
            ("op t.[a, *]", "t.ops:1: expected the rest of a name"),
            ("enum E {\n a,\n \"2x\"\n}", "t.ops:3: `2x` needs a Rust name: add `as NAME`"),
            ("enum E {\n a = 1.5\n}", "t.ops:2: `1.5` is no 64-bit integer"),
            (&format!("types T = {}any", "~".repeat(40)), "t.ops:1: this nests too deeply"),
            (
                "type t.a {\n operand x: any\n}",
                &format!("t.ops:2: `operand` is not one of {}", PARAM_CLAUSES.join(", ")),
            ),
        ]);
    }
}
