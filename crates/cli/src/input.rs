//! Reading the file that a command works on.

mod folder;

use std::io::Read;
use std::path::Path;

pub use folder::Endings;
use smalti::ir::error;
use smalti::{Result, Unwrapped};

/// A file's name and contents.
pub struct Input {
    pub name: String,
    pub bytes: Vec<u8>,
    /// The platforms of a serialized `jax.export.Exported`.
    pub platforms: Vec<String>,
}

impl Input {
    /// Reads `path`, or standard input for `-`, and unpacks and decodes it. A folder is refused, with the files in it that
    /// have one of `endings`.
    pub fn read(path: &Path, endings: Endings) -> Result<Self> {
        let name = path.display().to_string();
        let bytes = if name == "-" {
            let mut bytes = Vec::new();
            std::io::stdin().lock().read_to_end(&mut bytes).map(|_| bytes)
        } else if path.is_dir() {
            return Err(folder::refuse(path, endings));
        } else {
            std::fs::read(path)
        };
        let bytes = bytes.map_err(|fault| error!("cannot read {name}: {fault}"))?;
        let Unwrapped { program, platforms, .. } = Unwrapped::new(&bytes).map_err(|error| error.about(&name))?;
        // Most programs are all of their file, which may be too large to copy.
        let bytes = if std::ptr::eq(&*program, &*bytes) { bytes } else { program.into_owned() };
        Ok(Self { name, bytes, platforms })
    }
}
