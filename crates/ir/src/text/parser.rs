//! The parser's state, and reading single tokens and lists.

use std::borrow::Cow;
use std::ops::Deref;

use super::lexer::{Tok, Token, lex};
use super::parse_repeated::Templates;
use super::parse_value::ValueState;
use super::scopes::OpScopes;
use crate::{Context, Error, Ir, Name, Position, Result, limits};

/// What encloses a comma-separated list.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Delimiter {
    /// Nothing. The list has at least one item.
    None,
    /// `(...)`
    Paren,
    /// `[...]`
    Square,
    /// `<...>`
    Angle,
    /// `{...}`
    Brace,
}

impl Delimiter {
    fn tokens(self) -> Option<(Tok, Tok)> {
        match self {
            Self::None => None,
            Self::Paren => Some((Tok::LParen, Tok::RParen)),
            Self::Square => Some((Tok::LSquare, Tok::RSquare)),
            Self::Angle => Some((Tok::Less, Tok::Greater)),
            Self::Brace => Some((Tok::LBrace, Tok::RBrace)),
        }
    }
}

/// Reads MLIR text. Syntax hooks use it for their part. It dereferences to the [`Ir`] that it builds.
///
/// `eat` and `optional_*` methods read something if it is next; the others fail if it is not.
pub struct Parser<'a> {
    pub(super) cx: &'a Context,
    pub(super) ir: &'a mut Ir,
    pub(super) source: &'a [u8],
    pub(super) token: Token,
    /// Where the last token that was read ends.
    pub(super) previous_end: usize,
    pub(super) file: Name,
    /// The number of the source's first line.
    first_line: u32,
    /// An offset, and the number and start of its line. Ops come in order, so each line is counted once.
    line_cache: std::cell::Cell<(usize, u32, usize)>,
    depth: usize,
    pub(super) values: ValueState<'a>,
    pub(super) scopes: OpScopes<'a>,
    pub(super) templates: Templates,
}

impl Deref for Parser<'_> {
    type Target = Ir;

    fn deref(&self) -> &Ir {
        self.ir
    }
}

impl<'a> Parser<'a> {
    pub(super) fn new(cx: &'a Context, ir: &'a mut Ir, source: &'a [u8], file: &str, first_line: u32) -> Self {
        Self {
            cx,
            ir,
            source,
            token: lex(source, 0),
            previous_end: 0,
            file: cx.intern(file),
            first_line,
            line_cache: (0, first_line, 0).into(),
            depth: 0,
            values: ValueState::default(),
            scopes: OpScopes::default(),
            templates: Templates::default(),
        }
    }

    /// The context, for longer than this borrow of the parser.
    #[inline]
    pub fn cx(&self) -> &'a Context {
        self.cx
    }

    /// The IR under construction, for a hook that makes ops of its own.
    pub fn ir_mut(&mut self) -> &mut Ir {
        self.ir
    }

    /// The kind of the next token.
    #[inline]
    pub fn peek(&self) -> Tok {
        self.token.kind
    }

    /// The kind of the token after the next.
    pub fn peek_second(&self) -> Tok {
        lex(self.source, self.token.end).kind
    }

    /// The bytes of the next token.
    #[inline]
    pub fn spelling(&self) -> &'a [u8] {
        &self.source[self.token.start..self.token.end]
    }

    /// The next token as text, which every token but a string is.
    #[inline]
    pub(super) fn text(&self) -> &'a str {
        str::from_utf8(self.spelling()).unwrap_or_default()
    }

    /// Where the next token starts, for [`error_at`](Self::error_at) and [`seek`](Self::seek).
    #[inline]
    pub fn offset(&self) -> usize {
        self.token.start
    }

    /// Steps over the next token.
    #[inline]
    pub fn advance(&mut self) {
        self.seek(self.token.end);
    }

    /// Goes on reading at `offset`, which may lie behind, or inside a token.
    #[inline]
    pub fn seek(&mut self, offset: usize) {
        self.previous_end = offset;
        self.token = lex(self.source, offset);
    }

    pub(super) fn line_and_column(&self, offset: usize) -> (u32, u32) {
        let offset = offset.min(self.source.len());
        let (known, mut line, mut line_start) = self.line_cache.get();
        if offset >= known {
            for newline in memchr::memchr_iter(b'\n', &self.source[known..offset]) {
                line = line.saturating_add(1);
                line_start = known + newline + 1;
            }
        } else if offset < line_start {
            let lines_back = memchr::memchr_iter(b'\n', &self.source[offset..line_start]).count();
            line = line.saturating_sub(lines_back as u32).max(self.first_line);
            line_start = memchr::memrchr(b'\n', &self.source[..offset]).map_or(0, |newline| newline + 1);
        }
        self.line_cache.set((offset, line, line_start));
        (line, u32::try_from(offset - line_start + 1).unwrap_or(u32::MAX))
    }

    /// Goes on reading after the line feed at `end`, which ends the line with this number.
    #[inline]
    pub(super) fn finish_line(&mut self, line: u32, end: usize) {
        self.line_cache.set((end + 1, line.saturating_add(1), end + 1));
        self.seek(end);
    }

    /// The file, line and column of `offset`.
    pub fn position(&self, offset: usize) -> Position {
        let (line, column) = self.line_and_column(offset);
        Position { file: self.file.as_str(self.cx).to_owned(), line, column }
    }

    /// An error at the next token.
    #[cold]
    pub fn error(&self, message: impl Into<String>) -> Error {
        self.error_at(self.offset(), message)
    }

    /// An error at `offset`.
    #[cold]
    pub fn error_at(&self, offset: usize, message: impl Into<String>) -> Error {
        Error::new(message).at(self.position(offset))
    }

    /// The error "expected `what`, found ...". If a line ends first, it points there: that is where `what` is missing.
    #[cold]
    pub fn expected(&self, what: impl std::fmt::Display) -> Error {
        let spelling = self.spelling();
        let found = match self.peek() {
            Tok::End => Tok::End.description().to_owned(),
            Tok::Invalid if spelling.ends_with(b"\\") && spelling.len() > 1 => {
                return self.error_at(self.token.end - 1, "unknown escape in a string");
            }
            Tok::Invalid if spelling.contains(&b'"') => return self.error("this string does not end on its line"),
            Tok::Invalid => return self.error(format!("unexpected character '{}'", spelling.escape_ascii())),
            _ if spelling.len() > 40 => format!("'{}...'", String::from_utf8_lossy(&spelling[..40])),
            _ => format!("'{}'", String::from_utf8_lossy(spelling)),
        };
        let gap = self.source.get(self.previous_end..self.offset()).unwrap_or_default();
        let on_later_line = self.previous_end > 0 && gap.contains(&b'\n');
        self.error_at(
            if on_later_line { self.previous_end } else { self.offset() },
            format!("expected {what}, found {found}"),
        )
    }

    /// Runs `parse` one level deeper, within the limit on nesting.
    #[inline]
    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= limits::MAX_NESTING {
            return Err(self.error(format!("nesting is deeper than the limit of {} levels", limits::MAX_NESTING)));
        }
        self.depth += 1;
        let result = limits::with_stack(|| parse(self));
        self.depth -= 1;
        result
    }

    /// Steps over a token of this kind if it is next.
    #[inline]
    pub fn eat(&mut self, kind: Tok) -> bool {
        let found = self.peek() == kind;
        if found {
            self.advance();
        }
        found
    }

    /// Steps over a token of this kind.
    #[inline]
    pub fn expect(&mut self, kind: Tok) -> Result<()> {
        if self.eat(kind) { Ok(()) } else { Err(self.expected(kind.description())) }
    }

    /// The next token, if it is a word.
    #[inline]
    pub fn peek_keyword(&self) -> Option<&'a str> {
        (self.peek() == Tok::Word).then(|| self.text())
    }

    /// Whether this word is next.
    #[inline]
    pub fn at_keyword(&self, keyword: &str) -> bool {
        self.peek() == Tok::Word && self.spelling() == keyword.as_bytes()
    }

    /// Steps over this word if it is next.
    #[inline]
    pub fn eat_keyword(&mut self, keyword: &str) -> bool {
        let found = self.at_keyword(keyword);
        if found {
            self.advance();
        }
        found
    }

    /// Steps over this word.
    #[inline]
    pub fn expect_keyword(&mut self, keyword: &str) -> Result<()> {
        if self.eat_keyword(keyword) { Ok(()) } else { Err(self.expected(format_args!("'{keyword}'"))) }
    }

    /// Reads a word if one is next.
    #[inline]
    pub fn optional_keyword(&mut self) -> Option<&'a str> {
        self.peek_keyword().inspect(|_| self.advance())
    }

    /// Reads a word.
    pub fn keyword(&mut self) -> Result<&'a str> {
        self.optional_keyword().ok_or_else(|| self.expected("a keyword"))
    }

    /// Reads a string, with its escapes resolved.
    #[inline]
    pub fn string(&mut self) -> Result<Cow<'a, [u8]>> {
        let quoted = self.spelling();
        self.expect(Tok::String)?;
        Ok(unescape(quoted))
    }

    /// Reads a string, and interns it.
    #[inline]
    pub fn name(&mut self) -> Result<Name> {
        self.string().map(|text| self.cx.intern(text))
    }

    /// Reads a word or a string.
    pub fn keyword_or_string(&mut self) -> Result<Cow<'a, [u8]>> {
        let spelling = self.spelling();
        match self.peek() {
            Tok::String => self.string(),
            _ if self.eat(Tok::Word) => Ok(spelling.into()),
            _ => Err(self.expected("a name or a string")),
        }
    }

    /// Reads `@name`.
    pub fn symbol_name(&mut self) -> Result<Name> {
        let spelling = self.spelling();
        self.expect(Tok::Symbol)?;
        let name = &spelling[1..];
        Ok(self.cx.intern(if name.starts_with(b"\"") { unescape(name) } else { name.into() }))
    }

    /// Reads an integer, with its sign, that fits an `i64`.
    pub fn integer(&mut self) -> Result<i64> {
        let start = self.offset();
        let negative = self.eat(Tok::Minus);
        if self.peek() != Tok::Integer {
            return Err(self.expected("an integer"));
        }
        let digits = self.text();
        let magnitude = digits.strip_prefix("0x").map_or_else(|| digits.parse(), |hex| u64::from_str_radix(hex, 16));
        let value = magnitude.ok().map(i128::from).map(|magnitude| if negative { -magnitude } else { magnitude });
        let value = value.and_then(|value| i64::try_from(value).ok());
        self.advance();
        value.ok_or_else(|| self.error_at(start, "this integer does not fit 64 bits"))
    }

    /// Reads an integer if one is next.
    pub fn optional_integer(&mut self) -> Result<Option<i64>> {
        matches!(self.peek(), Tok::Integer | Tok::Minus).then(|| self.integer()).transpose()
    }

    /// Reads `true` or `false`.
    pub fn boolean(&mut self) -> Result<bool> {
        let value = self.at_keyword("true");
        if !value && !self.at_keyword("false") {
            return Err(self.expected("'true' or 'false'"));
        }
        self.advance();
        Ok(value)
    }

    /// Reads a comma-separated list, calling `item` for each.
    #[inline]
    pub fn list(&mut self, delimiter: Delimiter, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        let tokens = delimiter.tokens();
        if let Some((open, close)) = tokens {
            self.expect(open)?;
            if self.eat(close) {
                return Ok(());
            }
        }
        item(self)?;
        while self.eat(Tok::Comma) {
            item(self)?;
        }
        match tokens {
            Some((_, close)) if !self.eat(close) => Err(self.expected(format_args!("',' or {}", close.description()))),
            _ => Ok(()),
        }
    }

    /// Reads a comma-separated list into a collection.
    #[inline]
    pub fn collect<T, C: Default + Extend<T>>(
        &mut self,
        delimiter: Delimiter,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<C> {
        let mut items = C::default();
        self.list(delimiter, |parser| item(parser).map(|item| items.extend([item])))?;
        Ok(items)
    }
}

/// The bytes that a string token stands for. The lexer has checked its escapes.
pub(super) fn unescape(quoted: &[u8]) -> Cow<'_, [u8]> {
    let mut rest = &quoted[1..quoted.len() - 1];
    if memchr::memchr(b'\\', rest).is_none() {
        return rest.into();
    }
    let digit = |byte: u8| char::from(byte).to_digit(16).unwrap_or(0) as u8;
    let mut bytes = Vec::with_capacity(rest.len());
    loop {
        let (byte, length) = match *rest {
            [] => return bytes.into(),
            [b'\\', b'n', ..] => (b'\n', 2),
            [b'\\', b't', ..] => (b'\t', 2),
            [b'\\', byte @ (b'"' | b'\\'), ..] => (byte, 2),
            [b'\\', high, low, ..] => (digit(high) << 4 | digit(low), 3),
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}
