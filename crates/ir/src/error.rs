//! Errors and warnings. They own their text, so they outlive the context and cross threads.

use std::borrow::Cow;
use std::fmt;

/// The result of anything that input can make fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A place in a source file. Lines and columns count from 1; columns count bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Position {
    /// The file's name, `-` for standard input.
    pub file: String,
    /// The line.
    pub line: u32,
    /// The column.
    pub column: u32,
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", printable(&self.file), self.line, self.column)
    }
}

/// `text` with each control character but line feeds and tabs written as JSON writes it, such as `\u001b`.
///
/// A name in a file may hold any character, and a terminal would obey these.
pub fn printable(text: &str) -> Cow<'_, str> {
    let needs_escape = |character: char| character.is_control() && !matches!(character, '\n' | '\t');
    if !text.contains(needs_escape) {
        return text.into();
    }
    let mut escaped = String::new();
    for character in text.chars() {
        if needs_escape(character) {
            escaped += &format!("\\u{:04x}", u32::from(character));
        } else {
            escaped.push(character);
        }
    }
    escaped.into()
}

/// The kind of an [`Error`], for a caller that treats some differently. The wording of a message may change; this stays.
#[derive(Clone, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Text or bytecode is malformed.
    Syntax,
    /// The input uses the dialect of this name, which is not registered.
    UnknownDialect(String),
    /// The verifier refuses an op.
    Invalid,
    /// A kernel needs more of something than the GPU has. Other tiles or warps may fit, so an autotuner goes on.
    OutOfResources(Shortage),
    /// Another thread has [asked to stop](crate::interrupt).
    Interrupted,
    /// Any other cause.
    Other,
}

/// How far a kernel is from fitting a GPU.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Shortage {
    /// What is short.
    pub resource: GpuResource,
    /// How much one workgroup needs.
    pub needed: u64,
    /// How much it can have.
    pub limit: u64,
}

/// Something of which a workgroup can have only so much.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum GpuResource {
    /// Threads.
    Threads,
    /// Bytes of shared memory, which AMD calls LDS.
    SharedMemory,
}

/// What went wrong, where, and notes that point at related places.
#[derive(Clone, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    message: String,
    position: Option<Position>,
    notes: Vec<Error>,
    /// Whether the message already names the op that it is about.
    attributed: bool,
}

impl Error {
    /// An error with no position yet. Its message is made [`printable`].
    #[cold]
    pub fn new(message: impl Into<String>) -> Self {
        let message = printable(&message.into()).into_owned();
        Self(Box::new(Details {
            kind: ErrorKind::Other,
            message,
            position: None,
            notes: Vec::new(),
            attributed: false,
        }))
    }

    /// What kind of error it is.
    ///
    /// ```
    /// use smalti_ir::{Context, ErrorKind, Ir};
    ///
    /// let mut ir = Ir::new(&Context::new());
    /// assert_eq!(ir.parse("module {").unwrap_err().kind(), &ErrorKind::Syntax);
    /// assert_eq!(ir.parse("tpu.wait").unwrap_err().kind(), &ErrorKind::UnknownDialect("tpu".to_owned()));
    /// assert_eq!(ir.parse("module { module @a {} module @a {} }").unwrap_err().kind(), &ErrorKind::Invalid);
    /// ```
    pub fn kind(&self) -> &ErrorKind {
        &self.0.kind
    }

    /// Sets the kind, unless the error has one: the innermost cause is the most exact.
    #[must_use]
    pub fn of_kind(mut self, kind: ErrorKind) -> Self {
        if self.0.kind == ErrorKind::Other {
            self.0.kind = kind;
        }
        self
    }

    /// The cause, without its position.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Where it happened, if that is known.
    pub fn position(&self) -> Option<&Position> {
        self.0.position.as_ref()
    }

    /// Related places and advice.
    pub fn notes(&self) -> &[Error] {
        &self.0.notes
    }

    /// Sets the position, unless the error has one: the innermost place is the most exact.
    #[must_use]
    pub fn at(mut self, position: impl Into<Option<Position>>) -> Self {
        if self.0.position.is_none() {
            self.0.position = position.into();
        }
        self
    }

    /// Adds a note.
    #[must_use]
    pub fn with_note(mut self, note: Error) -> Self {
        self.0.notes.push(note);
        self
    }

    /// Puts `subject: ` before the message.
    #[must_use]
    pub fn about(mut self, subject: impl fmt::Display) -> Self {
        self.0.message = format!("{}: {}", printable(&subject.to_string()), self.0.message);
        self
    }

    /// Marks the error as naming its op, and tells whether it did already.
    pub(crate) fn attribute(&mut self) -> bool {
        std::mem::replace(&mut self.0.attributed, true)
    }

    fn write_line(&self, f: &mut fmt::Formatter<'_>, label: &str) -> fmt::Result {
        if let Some(position) = self.position() {
            write!(f, "{position}: ")?;
        }
        write!(f, "{label}{}", self.message())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_line(f, "")?;
        self.notes().iter().try_for_each(|note| {
            f.write_str("\n")?;
            note.write_line(f, "note: ")
        })
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

/// Makes an [`Error`] from a format string.
#[macro_export]
macro_rules! error {
    ($($format:tt)*) => { $crate::Error::new(format!($($format)*)) };
}

/// Returns an [`Error`] made from a format string.
#[macro_export]
macro_rules! bail {
    ($($format:tt)*) => { return Err($crate::error!($($format)*)) };
}

/// Returns an [`Error`] made from a format string unless the condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($format:tt)*) => {{
        let holds: bool = $condition;
        if !holds {
            $crate::bail!($($format)*);
        }
    }};
}
