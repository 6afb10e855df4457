//! The tokens of a statement. A token is its text, whose first byte tells its kind.

use std::str::FromStr;

use smalti_ir::{Error, Result, error};

#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    /// The next token; empty at the end.
    token: &'a str,
    rest: &'a str,
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | b'+' | b'-')
}

/// The bytes that a string, with its quotes, stands for.
pub fn unescape(token: &str) -> Vec<u8> {
    let inner = token.split('"').nth(1).unwrap_or_default();
    let mut pieces = inner.split("\\\\").map(|piece| {
        let mut parts = piece.split('\\');
        let mut bytes = parts.next().unwrap_or_default().as_bytes().to_vec();
        for (digits, rest) in parts.filter_map(|part| part.split_at_checked(2)) {
            bytes.extend(u8::from_str_radix(digits, 16).ok().into_iter().chain(rest.bytes()));
        }
        bytes
    });
    let first = pieces.next().unwrap_or_default();
    pieces.fold(first, |all, piece| [all, vec![b'\\'], piece].concat())
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut cursor = Self { token: "", rest: text };
        cursor.take();
        cursor
    }

    pub fn peek(&self) -> &'a str {
        self.token
    }

    pub fn take(&mut self) -> &'a str {
        let mut text = self.rest.trim_ascii_start();
        while text.starts_with(';') || text.starts_with("/*") {
            let end = if text.starts_with(';') { "\n" } else { "*/" };
            text = text.split_once(end).map_or("", |parts| parts.1.trim_ascii_start());
        }
        let word_end = |start: usize| {
            text.bytes().skip(start).position(|byte| !is_in_word(byte)).map_or(text.len(), |end| start + end)
        };
        let string_end = |start: usize| text[start..].find('"').map_or(text.len(), |end| start + end + 1);
        let length = match *text.as_bytes() {
            [] => 0,
            [b'"', ..] => string_end(1),
            [b'%' | b'@' | b'!' | b'c', b'"', ..] => string_end(2),
            [first, ..] if is_in_word(first) || b"%@!#".contains(&first) => word_end(1),
            _ => text.chars().next().map_or(0, char::len_utf8),
        };
        let taken = self.token;
        (self.token, self.rest) = text.split_at(length);
        taken
    }

    pub fn eat(&mut self, token: &str) -> bool {
        self.token == token && !self.take().is_empty()
    }

    pub fn expected(&self, what: &str) -> Error {
        if self.token.is_empty() {
            error!("expected {what} before the line ends")
        } else {
            error!("expected {what}, found '{}'", self.token)
        }
    }

    pub fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("'{token}'"))) }
    }

    pub fn number<T: FromStr>(&mut self) -> Result<T> {
        let number = self.token.parse().map_err(|_| self.expected("a number"))?;
        self.take();
        Ok(number)
    }

    /// Steps over `( ... )`, if that is next.
    pub fn skip_parentheses(&mut self) {
        let mut depth = 0;
        while self.token == "(" || (depth > 0 && !self.token.is_empty()) {
            depth += i32::from(self.token == "(") - i32::from(self.token == ")");
            if self.take() == ")" && depth == 0 {
                return;
            }
        }
    }

    /// Steps over flags and attributes until `is_end` holds for the next token, and gives the last of them.
    pub fn skip_words(&mut self, is_end: impl Fn(&str) -> bool) -> &'a str {
        let mut last = "";
        while self.token.starts_with(|first: char| first.is_ascii_alphabetic()) && !is_end(self.token) {
            last = self.take();
            if matches!(last, "align" | "cc") && self.token != "(" {
                self.take();
            }
            self.skip_parentheses();
        }
        last
    }

    /// The rest of the statement from behind the next `token`, if there is one.
    pub fn after(mut self, token: &str) -> Option<Self> {
        while !self.token.is_empty() {
            if self.take() == token {
                return Some(self);
            }
        }
        None
    }

    /// Reads items, which commas separate, up to and with `closer`.
    pub fn list<T>(&mut self, closer: &str, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(closer) {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }
}
