//! Splits a `.ops` file into tokens.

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

/// Each token, and its line.
pub fn tokens(file: &str, source: &str) -> Result<Vec<(Token, usize)>> {
    let mut tokens = Vec::new();
    for (number, line) in (1..).zip(source.lines()) {
        let mut rest = line.trim_start();
        if let Some(doc) = rest.strip_prefix("///") {
            tokens.push((Token::Doc(doc.trim().to_owned()), number));
            continue;
        }
        while !rest.is_empty() && !rest.starts_with("//") {
            let Some((token, length)) = next(rest) else {
                return fail(&format!("{file}:{number}"), "this string does not end on its line");
            };
            push(&mut tokens, token, number);
            rest = rest[length..].trim_start();
        }
        push(&mut tokens, Token::Break, number);
    }
    tokens.push((Token::End, source.lines().count()));
    Ok(tokens)
}

/// Adds a token. A line goes on after an operator or a comma, and before an operator or another string.
fn push(tokens: &mut Vec<(Token, usize)>, token: Token, line: usize) {
    let joins_previous_line = match (&token, &tokens[..]) {
        (Token::Break, [.., (Token::Break | Token::Doc(_) | Token::Mark('|' | '&' | ',' | '('), _)]) => return,
        (Token::Mark('|' | '&' | ')'), [.., (Token::Break, _)]) => true,
        (Token::String(_), [.., (Token::String(_), _), (Token::Break, _)]) => true,
        _ => false,
    };
    if joins_previous_line {
        tokens.pop();
    }
    tokens.push((token, line));
}

fn next(text: &str) -> Option<(Token, usize)> {
    let first = text.chars().next()?;
    let is_inner = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '-');
    let length_from = |start: usize| text[start..].find(|c| !is_inner(c)).map_or(text.len(), |length| start + length);
    if first == '"' {
        return string(text);
    }
    if text.strip_prefix('-').unwrap_or(text).starts_with(|c: char| c.is_ascii_digit()) {
        return Some((Token::Number(text[..length_from(1)].to_owned()), length_from(1)));
    }
    if !first.is_ascii_alphabetic() && first != '_' {
        return Some((if first == ';' { Token::Break } else { Token::Mark(first) }, first.len_utf8()));
    }
    let mut end = length_from(0);
    while text[end..].starts_with("::") {
        end = length_from(end + 2);
    }
    Some((Token::Word(text[..end].to_owned()), end))
}

/// Only `\"` is an escape, so that formats can hold `\n` as they are.
fn string(text: &str) -> Option<(Token, usize)> {
    let end = text.match_indices('"').map(|(at, _)| at).find(|&at| at > 0 && !text[..at].ends_with('\\'))?;
    Some((Token::String(text[1..end].replace("\\\"", "\"")), end + 1))
}
