//! Generates a smalti dialect from its op definitions. `docs/op-definitions.md` describes the language.
//!
//! `lexer` and `parse` read `.ops` files into the `model`, `family` merges families into their ops, and `emit` writes
//! Rust. On the way it has `format` read the syntax of each item, and `inference` find the types that this leaves out.
//! So all that can be decided once is decided here, and the tables need no analysis when they are interpreted.

mod emit;
mod family;
mod format;
mod inference;
mod lexer;
#[doc(hidden)]
pub mod model;
mod parse;
#[cfg(test)]
mod testing;

use std::fmt;
use std::path::{Path, PathBuf};

/// A mistake in a `.ops` file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub struct Error {
    /// The file and line, as `file:line`.
    pub place: String,
    /// What is wrong there.
    pub message: String,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.place, self.message)
    }
}

impl std::error::Error for Error {}

type Result<T, E = Error> = std::result::Result<T, E>;

fn fail<T>(place: &str, message: impl Into<String>) -> Result<T> {
    Err(Error { place: place.to_owned(), message: message.into() })
}

/// Reads the dialect in the file `path`, through `read`, which also gets each included file.
#[doc(hidden)]
pub fn load(path: &Path, read: &mut dyn FnMut(&Path) -> std::io::Result<String>) -> Result<model::Dialect> {
    let mut dialect = parse::dialect(path, read)?;
    family::merge(&mut dialect)?;
    Ok(dialect)
}

/// The Rust source of a dialect.
#[doc(hidden)]
pub fn generate(dialect: &model::Dialect) -> Result<String> {
    emit::dialect(dialect)
}

/// For a build script: turns `NAME.ops` into `$OUT_DIR/NAME.rs`. A mistake in it fails the build.
pub fn build(path: impl AsRef<Path>) {
    let path = path.as_ref();
    let mut read = |path: &Path| {
        println!("cargo::rerun-if-changed={}", path.display());
        std::fs::read_to_string(path)
    };
    let folder = PathBuf::from(std::env::var_os("OUT_DIR").unwrap_or_default());
    let target = folder.join(path.with_extension("rs").file_name().unwrap_or_default());
    let write = |source: String| {
        std::fs::write(&target, source).or_else(|error| fail(&target.display().to_string(), error.to_string()))
    };
    if let Err(error) = load(path, &mut read).and_then(|dialect| generate(&dialect)).and_then(write) {
        println!("cargo::error={error}");
    }
}
