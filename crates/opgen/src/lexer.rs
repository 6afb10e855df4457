//! Splits a `.ops` file into tokens.
//!
//! A clause ends with its line, so the end of a line is a token. It is left out where a line plainly goes on.

use crate::{Result, fail};

#[derive(Clone, PartialEq, Debug)]
pub enum Token {
    /// A name, which may hold `.`, `-` and `::`.
    Word(String),
    Number(String),
    String(String),
    Doc(String),
    Mark(char),
    /// The end of a line, or `;`.
    Break,
    End,
}

pub struct Located {
    pub token: Token,
    /// From 1.
    pub line: usize,
}

/// The tokens of `source`, of which the last is [`Token::End`]. Errors name it `file`.
pub fn tokens(file: &str, source: &str) -> Result<Vec<Located>> {
    let mut tokens = Vec::new();
    for (line, text) in (1..).zip(source.lines()) {
        let mut rest = text.trim_start();
        if let Some(doc) = rest.strip_prefix("///") {
            push(&mut tokens, Token::Doc(doc.trim().to_owned()), line);
            continue;
        }
        while !rest.is_empty() && !rest.starts_with("//") {
            let Some((token, length)) = first_token(rest) else {
                return fail(&format!("{file}:{line}"), "this string does not end on its line");
            };
            push(&mut tokens, token, line);
            rest = rest[length..].trim_start();
        }
        push(&mut tokens, Token::Break, line);
    }
    push(&mut tokens, Token::End, source.lines().count());
    Ok(tokens)
}

/// Adds a token. A line goes on after an operator or a comma, and before an operator or another string.
fn push(tokens: &mut Vec<Located>, token: Token, line: usize) {
    let mut earlier = tokens.iter().rev().map(|located| &located.token);
    let last = earlier.next();
    let before_last = earlier.next();
    let continues_line = match token {
        Token::Break if matches!(last, Some(Token::Break | Token::Doc(_) | Token::Mark('|' | '&' | ',' | '('))) => {
            return;
        }
        Token::Mark('|' | '&' | ')') => true,
        Token::String(_) => matches!(before_last, Some(Token::String(_))),
        _ => false,
    };
    if continues_line && last == Some(&Token::Break) {
        tokens.pop();
    }
    tokens.push(Located { token, line });
}

/// The token at the start of `text`, and its length. `None` if it is a string that does not end.
fn first_token(text: &str) -> Option<(Token, usize)> {
    let first = text.chars().next()?;
    let is_inner = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '-');
    let word_end = |start: usize| text[start..].find(|c| !is_inner(c)).map_or(text.len(), |length| start + length);
    if first == '"' {
        return string(text);
    }
    if text.strip_prefix('-').unwrap_or(text).starts_with(|c: char| c.is_ascii_digit()) {
        let end = word_end(1);
        return Some((Token::Number(text[..end].to_owned()), end));
    }
    if !first.is_ascii_alphabetic() && first != '_' {
        let token = if first == ';' { Token::Break } else { Token::Mark(first) };
        return Some((token, first.len_utf8()));
    }
    // A Rust path is one word, but a single colon ends one.
    let mut end = word_end(0);
    while text[end..].starts_with("::") {
        end = word_end(end + 2);
    }
    Some((Token::Word(text[..end].to_owned()), end))
}

/// Only `\"` is an escape, so that formats can hold `\n` as they are.
fn string(text: &str) -> Option<(Token, usize)> {
    let end = text.match_indices('"').map(|(at, _)| at).find(|&at| at > 0 && !text[..at].ends_with('\\'))?;
    Some((Token::String(text[1..end].replace("\\\"", "\"")), end + 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The tokens with spaces between, where `;` is a break.
    fn shown(source: &str) -> String {
        let show = |located: Located| match located.token {
            Token::Word(text) => text,
            Token::Number(text) => format!("number({text})"),
            Token::String(text) => format!("string({text})"),
            Token::Doc(text) => format!("doc({text})"),
            Token::Mark(mark) => mark.to_string(),
            Token::Break => ";".to_owned(),
            Token::End => "end".to_owned(),
        };
        tokens("t.ops", source).unwrap().into_iter().map(show).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn names_paths_and_numbers_are_one_token_each() {
        assert_eq!(shown("x: a.b-c hooks::f?"), "x : a.b-c hooks::f ? ; end");
        assert_eq!(shown("-1 0x1F 1.5e-3 -x"), "number(-1) number(0x1F) number(1.5e-3) - x ; end");
    }

    #[test]
    fn only_a_quote_is_escaped() {
        assert_eq!(shown(r#""a \"b\" `\n` // c""#), r#"string(a "b" `\n` // c) ; end"#);
    }

    #[test]
    fn comments_go_and_documentation_stays() {
        assert_eq!(shown("  /// One.\n///\n\na // two\n// three\nb"), "doc(One.) doc() a ; b ; end");
    }

    #[test]
    fn a_line_goes_on_around_operators_and_between_strings() {
        assert_eq!(shown("a |\nb\n& f(\nc,\nd\n)"), "a | b & f ( c , d ) ; end");
        assert_eq!(shown("syntax \"a\"\n\"b\"\nc\n\"d\""), "syntax string(a) string(b) ; c ; string(d) ; end");
    }

    #[test]
    fn tokens_know_their_lines() {
        let lines: Vec<usize> = tokens("t.ops", "a\n\nb |\nc").unwrap().iter().map(|located| located.line).collect();
        assert_eq!(lines, [1, 1, 3, 3, 4, 4, 4]);
    }

    #[test]
    fn a_string_must_end_on_its_line() {
        let error = tokens("t.ops", "a\nb \"c\nd\"").err().unwrap();
        assert_eq!(error.to_string(), "t.ops:2: this string does not end on its line");
    }
}
