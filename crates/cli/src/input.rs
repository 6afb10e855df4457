//! Reading the file that a command works on.

use std::io::Read;
use std::path::Path;

use smalti::Result;
use smalti::ir::error;

/// A file's name and contents.
pub struct Input {
    pub name: String,
    pub bytes: Vec<u8>,
}

impl Input {
    /// Reads `path`, or standard input for `-`, and unpacks and decodes it.
    pub fn read(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let bytes = if name == "-" {
            let mut bytes = Vec::new();
            std::io::stdin().lock().read_to_end(&mut bytes).map(|_| bytes)
        } else {
            std::fs::read(path)
        };
        let bytes = bytes.map_err(|fault| error!("cannot read {name}: {fault}"))?;
        let inner = smalti::unwrap_input(&bytes).map_err(|error| error.about(&name))?;
        let inner = (!std::ptr::eq(&*inner, &*bytes)).then(|| inner.into_owned());
        Ok(Self { bytes: inner.unwrap_or(bytes), name })
    }
}
