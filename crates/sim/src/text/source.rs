//! From a line of LLVM IR to the kernel's source, by its debug information. This is only read for an error.

use smalti_ir::{Error, Position};

use super::{Cursor, unescape};
use crate::machine::Places;

/// More steps through inlined calls than a real program needs.
const MAX_CALLS: usize = 100;

pub struct Source {
    pub name: String,
    pub text: String,
}

impl Source {
    /// The value of `field` in the metadata `node`.
    fn field(&self, node: &str, field: &str) -> Option<&str> {
        let definition =
            self.text.lines().find_map(|line| line.trim_start().strip_prefix(node)?.strip_prefix(" = "))?;
        let mut value = Cursor::new(definition).after(field)?;
        value.eat(":").then(|| value.peek())
    }

    fn position(&self, location: &str) -> Option<Position> {
        let number = |field| self.field(location, field).and_then(|digits| digits.parse().ok());
        let file = self.field(self.field(self.field(location, "scope")?, "file")?, "filename")?;
        let (line, column) = (number("line").filter(|&line| line > 0)?, number("column").unwrap_or(1));
        Some(Position { file: String::from_utf8_lossy(&unescape(file)).into_owned(), line, column })
    }

    /// The places that `line` stands for: in the kernel, then in what was inlined there, and last in the IR.
    fn positions(&self, line: u32) -> Vec<Position> {
        let text = self.text.lines().nth(line as usize - 1).unwrap_or_default();
        let innermost = Cursor::new(text).after("!dbg").map(|rest| rest.peek());
        let calls = std::iter::successors(innermost, |location| self.field(location, "inlinedAt")).take(MAX_CALLS);
        let column = (text.len() - text.trim_start().len()) as u32 + 1;
        let mut positions = vec![Position { file: self.name.clone(), line, column }];
        positions.extend(calls.filter_map(|location| self.position(location)));
        positions.reverse();
        positions
    }
}

impl Places for Source {
    fn blame(&self, error: Error, line: u32) -> Error {
        let positions = self.positions(line);
        positions.iter().enumerate().skip(1).fold(error.at(positions[0].clone()), |error, (index, position)| {
            let note = if index + 1 == positions.len() { "in this LLVM IR" } else { "in this inlined code" };
            error.with_note(Error::new(note).at(position.clone()))
        })
    }

    fn note(&self, message: &str, line: u32) -> Error {
        let positions = self.positions(line);
        let in_ir = if positions.len() > 1 { format!(", in line {line} of the LLVM IR") } else { String::new() };
        Error::new(format!("{message}{in_ir}")).at(positions[0].clone())
    }
}
