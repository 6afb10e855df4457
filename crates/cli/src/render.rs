//! Errors and warnings as the user sees them: the place, the cause, and the line itself.

use std::fmt::Write;

use smalti::Error;
use smalti::ir::Position;

use crate::input::Input;
use crate::{Failed, output};

/// How much of a long line is shown on each side of the column.
const CONTEXT: usize = 70;

/// Shows `error`, which is about `input` if there is one.
pub fn fail(error: &Error, input: Option<&Input>) -> Failed {
    show("error", error, input);
    Failed
}

/// Shows an error or a warning, with its notes.
pub fn show(level: &str, diagnostic: &Error, input: Option<&Input>) {
    let mut text = String::new();
    for (level, part) in
        std::iter::once((level, diagnostic)).chain(diagnostic.notes().iter().map(|note| ("note", note)))
    {
        let place = part.position().map(|position| format!("{position}: ")).unwrap_or_default();
        let excerpt = part.position().zip(input).and_then(|(position, input)| excerpt(input, position));
        let _ = write!(text, "{place}{level}: {}\n{}", part.message(), excerpt.unwrap_or_default());
    }
    output::report(&text);
}

/// The line at `position` with a mark under its column, if `input` is that file and is text.
fn excerpt(input: &Input, position: &Position) -> Option<String> {
    let line = input.bytes.split(|&byte| byte == b'\n').nth((position.line as usize).checked_sub(1)?)?;
    if position.file != input.name || line.contains(&0) {
        return None;
    }
    let (before, after) = line.split_at((position.column as usize).saturating_sub(1).min(line.len()));
    let printable = |bytes: &[u8]| String::from_utf8_lossy(bytes).replace(char::is_control, " ");
    let shown_before = &before[before.len().saturating_sub(CONTEXT)..];
    let shown_after = &after[..after.len().min(2 * CONTEXT)];
    let head = format!("{}{}", if shown_before.len() < before.len() { "..." } else { "" }, printable(shown_before));
    let tail =
        format!("{}{}", printable(shown_after).trim_end(), if shown_after.len() < after.len() { "..." } else { "" });
    Some(format!("{head}{tail}\n{}^\n", " ".repeat(head.chars().count())))
}
