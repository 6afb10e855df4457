//! From a line of LLVM IR to the kernel's source, by its debug information. This is only read for an error.

use smalti_ir::{Error, Position};

use super::{Cursor, unescape};
use crate::machine::SourceMap;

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
        // Line 0 stands for code that the compiler has made.
        let line = number("line").filter(|&line| line > 0)?;
        let column = number("column").unwrap_or(1);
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

impl SourceMap for Source {
    fn locate(&self, error: Error, line: u32) -> Error {
        let mut positions = self.positions(line).into_iter();
        let mut error = error.at(positions.next());
        while let Some(position) = positions.next() {
            let note = if positions.len() == 0 { "in this LLVM IR" } else { "in this inlined code" };
            error = error.with_note(Error::new(note).at(position));
        }
        error
    }

    fn note(&self, message: &str, line: u32) -> Error {
        let positions = self.positions(line);
        let in_ir = if positions.len() > 1 { format!(", in line {line} of the LLVM IR") } else { String::new() };
        Error::new(format!("{message}{in_ir}")).at(positions[0].clone())
    }
}
