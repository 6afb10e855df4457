//! `--verify-diagnostics`: comments such as `// expected-error @+1 {{text}}`, checked against what happened.

use smalti::Error;
use smalti::ir::{Position, error};

use super::Chunk;
use crate::input::Input;
use crate::{Failed, render};

struct Expectation<'a> {
    level: &'a str,
    line: i64,
    text: &'a str,
    /// The line of the comment.
    written_at: u32,
}

/// The level, the `@` designator and the text of the expectation on a line.
fn parts(line: &str) -> Option<(&str, &str, &str)> {
    let (head, rest) = line.split_once("expected-")?.1.split_once("{{")?;
    let (level, designator) = head.split_once('@').unwrap_or((head, ""));
    ["error", "warning", "note"].contains(&level.trim()).then_some((
        level.trim(),
        designator.trim(),
        rest.rsplit_once("}}")?.0,
    ))
}

fn expectations(text: &str, first_line: u32) -> Vec<Expectation<'_>> {
    let lines: Vec<_> = (first_line..).zip(text.lines().map(parts)).collect();
    let is_plain = |line: &&(u32, Option<_>)| line.1.is_none();
    let expectation = |(index, &(written_at, parts)): (usize, &(u32, Option<_>))| {
        let (level, designator, text): (_, &str, _) = parts?;
        let line = match designator {
            "below" => lines[index..].iter().find(is_plain).map_or(0, |line| line.0.into()),
            "above" => lines[..index].iter().rfind(is_plain).map_or(0, |line| line.0.into()),
            offset => i64::from(written_at) + i64::from(offset.parse::<i32>().unwrap_or(0)),
        };
        Some(Expectation { level, line, text, written_at })
    };
    lines.iter().enumerate().filter_map(expectation).collect()
}

/// Fails unless each error and warning was expected, and each expectation met. Notes need not be expected.
pub fn check(input: &Input, chunk: &Chunk<'_>, error: Option<&Error>, warnings: &[Error]) -> Result<(), Failed> {
    let text = String::from_utf8_lossy(chunk.text);
    let mut unmet = expectations(&text, chunk.first_line);
    let mut meets = |level: &str, actual: &Error| {
        let line = actual.position().map_or(0, |position| position.line.into());
        let found = unmet
            .iter()
            .position(|wanted| wanted.level == level && wanted.line == line && actual.message().contains(wanted.text));
        found.map(|index| unmet.remove(index)).is_some()
    };
    let mut outcome = Ok(());
    for (level, actual) in
        warnings.iter().map(|warning| ("warning", warning)).chain(error.map(|error| ("error", error)))
    {
        for note in actual.notes().iter() {
            meets("note", note);
        }
        if !meets(level, actual) {
            outcome = Err(render::fail(&actual.clone().about(format_args!("unexpected {level}")), Some(input)));
        }
    }
    for Expectation { level, text, written_at, .. } in unmet {
        let position = Position { file: input.name.clone(), line: written_at, column: 1 };
        outcome = Err(render::fail(&error!("the expected {level} \"{text}\" did not occur").at(position), Some(input)));
    }
    outcome
}
