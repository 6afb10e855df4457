//! Reading the file that a command works on.

mod folder;

use std::borrow::Cow;
use std::io::Read;
use std::path::Path;

pub use folder::Endings;
use smalti::ir::{Bytes, ParseOptions, error};
use smalti::{Context, Ir, Op, Result, Unwrapped, bytecode};

/// A file's name and contents.
pub struct Input {
    pub name: String,
    pub bytes: Bytes,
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
        let file = Bytes::from(bytes.map_err(|fault| error!("cannot read {name}: {fault}"))?);
        let Unwrapped { program, platforms, .. } = Unwrapped::new(&file).map_err(|error| error.about(&name))?;
        let bytes = match program {
            Cow::Borrowed(part) => file.slice_ref(part),
            Cow::Owned(decoded) => decoded.into(),
        };
        Ok(Self { name, bytes, platforms })
    }

    /// Lets the large constants that `cx` gets from this input stay where they are.
    pub fn share_with(&self, cx: &Context) {
        if bytecode::is_bytecode(&self.bytes) {
            cx.share_input(self.bytes.clone());
        }
    }

    /// Reads and verifies the module that this input holds.
    pub fn module(&self, ir: &mut Ir) -> Result<Op> {
        self.share_with(ir);
        smalti::read(ir, &self.bytes, &ParseOptions::file(&self.name))
    }
}
