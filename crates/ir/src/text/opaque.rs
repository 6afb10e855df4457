//! Types and attributes of unknown dialects, which are kept as text. Only their brackets show where that text ends.

use super::lexer::lex;
use crate::{Result, ensure};

/// Why some text has no end.
pub(super) enum Unbalanced {
    NeverClosed,
    /// The bracket at this offset closes nothing.
    StrayCloser(usize),
}

/// Where the bracket that opens at `start` has closed.
pub(super) fn balanced_end(source: &[u8], start: usize) -> Result<usize, Unbalanced> {
    let mut closers = Vec::new();
    let mut at = start;
    loop {
        match source[at..] {
            [] => return Err(Unbalanced::NeverClosed),
            [b'-', b'>', ..] => at += 1,
            [b'"', ..] => at = lex(source, at).end - 1,
            [b'<', ..] => closers.push(b'>'),
            [b'(', ..] => closers.push(b')'),
            [b'[', ..] => closers.push(b']'),
            [b'{', ..] => closers.push(b'}'),
            [byte @ (b'>' | b')' | b']' | b'}'), ..] if closers.pop() != Some(byte) => {
                return Err(Unbalanced::StrayCloser(at));
            }
            _ => {}
        }
        at += 1;
        if closers.is_empty() {
            return Ok(at);
        }
    }
}

/// Refuses a dialect's name and a text that could not be read as one type or attribute.
pub(crate) fn check_opaque(dialect: &str, text: &[u8]) -> Result<()> {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$');
    let starts_well = dialect.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_');
    ensure!(starts_well && dialect.bytes().all(is_plain), "'{dialect}' cannot be the name of a dialect");
    // Bytecode ends such text with a NUL.
    ensure!(!text.contains(&0), "a type or attribute cannot hold a NUL byte");

    // A bare name can follow a dot, and so needs no brackets.
    if text.iter().all(|&byte| is_plain(byte) || matches!(byte, b'.' | b'-')) {
        return Ok(());
    }
    let enclosed = [b"<", text, b">"].concat();
    let is_balanced = balanced_end(&enclosed, 0).is_ok_and(|end| end == enclosed.len());
    ensure!(is_balanced, "the brackets and quotes of '{}' do not pair up", text.escape_ascii());
    Ok(())
}
