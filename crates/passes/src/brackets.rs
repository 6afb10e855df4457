//! Cutting the text of a pipeline into its parts, where brackets and quotes hold a part together.

use smalti_ir::{Result, bail};

/// Splits `text` at each separator that is outside all brackets and quotes. Empty parts are left out.
pub(crate) fn split_outside(text: &str, is_separator: impl Fn(char) -> bool) -> Result<Vec<&str>> {
    let mut parts = Vec::new();
    let mut start = 0;
    // What closes each bracket or quote that is open, the innermost last.
    let mut closers = Vec::new();
    for (at, character) in text.char_indices() {
        match (closers.last(), character) {
            (Some(&closer), _) if closer == character => _ = closers.pop(),
            (Some('"' | '\''), _) => {}
            (_, '"' | '\'') => closers.push(character),
            (_, '{') => closers.push('}'),
            (_, '(') => closers.push(')'),
            (_, '}' | ')') => bail!("the '{character}' in '{text}' closes nothing"),
            (None, _) if is_separator(character) => {
                parts.push(&text[start..at]);
                start = at + character.len_utf8();
            }
            _ => {}
        }
    }
    if let Some(closer) = closers.last() {
        bail!("a {closer} is missing in '{text}'");
    }
    parts.push(&text[start..]);
    Ok(parts.into_iter().map(str::trim).filter(|part| !part.is_empty()).collect())
}

/// `text` without the braces or quotes around it.
pub(crate) fn unwrapped(text: &str) -> &str {
    let inside = |(open, close)| text.strip_prefix(open)?.strip_suffix(close);
    [('{', '}'), ('"', '"'), ('\'', '\'')].into_iter().find_map(inside).unwrap_or(text)
}

/// The text that [`unwrapped`] turns into `text`, and that is not split at a separator.
pub(crate) fn wrapped(text: &str, is_separator: impl Fn(char) -> bool) -> String {
    if text.contains(is_separator) || unwrapped(text) != text { format!("{{{text}}}") } else { text.to_owned() }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(text: &str) -> Result<Vec<&str>> {
        split_outside(text, |character| character == ',')
    }

    #[test]
    fn brackets_and_quotes_hold_a_part_together() {
        assert_eq!(split("a, b(c,d) ,e{f,g},'h,)',").unwrap(), ["a", "b(c,d)", "e{f,g}", "'h,)'"]);
    }

    #[test]
    fn brackets_must_match() {
        assert_eq!(split("a(b").unwrap_err().message(), "a ) is missing in 'a(b'");
        assert_eq!(split("a(b}").unwrap_err().message(), "the '}' in 'a(b}' closes nothing");
    }
}
