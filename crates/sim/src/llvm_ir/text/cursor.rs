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

/// The bytes that a string, with its quotes, stands for. An escape is `\\`, or `\` and two hexadecimal digits.
pub fn unescape(token: &str) -> Vec<u8> {
    let mut rest = token.split('"').nth(1).unwrap_or_default();
    let mut bytes = Vec::new();
    while let Some((plain, escape)) = rest.split_once('\\') {
        bytes.extend(plain.bytes());
        if let Some((digits, after)) = escape.split_at_checked(2)
            && let Ok(byte) = u8::from_str_radix(digits, 16)
        {
            bytes.push(byte);
            rest = after;
        } else {
            bytes.push(b'\\');
            rest = escape.strip_prefix('\\').unwrap_or(escape);
        }
    }
    bytes.extend(rest.bytes());
    bytes
}

/// `text` from its first token on.
fn skip_space_and_comments(text: &str) -> &str {
    let mut text = text.trim_ascii_start();
    while text.starts_with(';') || text.starts_with("/*") {
        let end = if text.starts_with(';') { "\n" } else { "*/" };
        text = text.split_once(end).map_or("", |(_, rest)| rest.trim_ascii_start());
    }
    text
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

    /// Gives the next token, and steps over it.
    pub fn take(&mut self) -> &'a str {
        let text = skip_space_and_comments(self.rest);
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

    /// Steps over `token` if that is next, and gives whether it was.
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
        if self.eat("(") {
            self.skip_to_closer("(", ")");
        }
    }

    /// Steps past the `closer` of a bracket that is open, and gives the last token before it.
    pub fn skip_to_closer(&mut self, opener: &str, closer: &str) -> &'a str {
        let mut depth = 1;
        let mut last = "";
        while !self.token.is_empty() {
            let token = self.take();
            depth += i32::from(token == opener) - i32::from(token == closer);
            if depth == 0 {
                break;
            }
            last = token;
        }
        last
    }

    /// The first of the remaining tokens that starts with `prefix`.
    pub fn first_with_prefix(mut self, prefix: char) -> Option<&'a str> {
        while !self.token.is_empty() {
            let token = self.take();
            if token.starts_with(prefix) {
                return Some(token);
            }
        }
        None
    }

    /// Steps over flags and attributes until `is_end` holds for the next token, and gives the last of them.
    pub fn skip_words(&mut self, is_end: impl Fn(&str) -> bool) -> &'a str {
        let mut last = "";
        while self.token.starts_with(|first: char| first.is_ascii_alphabetic()) && !is_end(self.token) {
            last = self.take();
            // These two have a number after them.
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_are_bytes() {
        assert_eq!(unescape(r#"c"a\0A\\41\5C\FFz""#), b"a\n\\41\\\xFFz");
    }

    #[test]
    fn brackets_nest_and_comments_are_skipped() {
        let mut cursor = Cursor::new("[i8 1] /* ] */, %\"a ]\" ], next ; comment");
        assert_eq!(cursor.skip_to_closer("[", "]"), "%\"a ]\"");
        assert_eq!([cursor.take(), cursor.take(), cursor.take()], [",", "next", ""]);
    }
}
