//! Naming the file to give, when the input is the folder into which XLA, JAX or Triton has dumped it.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use smalti::Error;
use smalti::ir::error;
use walkdir::{DirEntry, WalkDir};

/// Deep enough for `shardy/MODULE/FILE` in XLA's dump, and for `HASH/FILE` in Triton's cache.
const MAX_DEPTH: usize = 3;
/// Keeps the search short in a folder that is no dump.
const MAX_ENTRIES: usize = 100_000;
const MAX_SHOWN: usize = 5;

/// The ends of the names of the files that a command takes, the best first.
#[derive(Clone, Copy)]
pub struct Endings(&'static [&'static str]);

impl Endings {
    /// XLA's dump has each program as it came in `module.mlir`, and Shardy's stages of it in other files.
    pub const PROGRAM: Self = Self(&["/module.mlir", ".mlir", ".mlirbc"]);
    pub const KERNEL: Self = Self(&[".ttir", ".ttgir"]);
    pub const MOSAIC: Self = Self(&[".mlirbc", ".mlir"]);
    pub const ANY_IR: Self = Self(&["/module.mlir", ".ttir", ".mlir", ".mlirbc", ".ttgir"]);
    pub const ASSEMBLY: Self = Self(&[".amdgcn", ".s"]);
    pub const JSON: Self = Self(&[".json"]);
    pub const LAUNCH: Self = Self(&["launch.json"]);
}

/// The error for an input that is a folder.
pub fn refuse(folder: &Path, Endings(endings): Endings) -> Error {
    let entries = WalkDir::new(folder).max_depth(MAX_DEPTH).sort_by_file_name().into_iter().take(MAX_ENTRIES);
    let files: Vec<PathBuf> = entries.flatten().map(DirEntry::into_path).filter(|path| path.is_file()).collect();
    let ending_in = |ending: &str| -> Vec<&PathBuf> {
        files.iter().filter(|path| path.to_string_lossy().ends_with(ending)).collect()
    };
    let name = folder.display();

    let Some(mut candidates) = endings.iter().map(|ending| ending_in(ending)).find(|found| !found.is_empty()) else {
        let kinds: Vec<&str> = endings.iter().copied().filter(|ending| !ending.starts_with('/')).collect();
        let error = error!("{name} is a folder, and has no {} file", kinds.join(" or "));
        if ending_in(".before_optimizations.txt").is_empty() {
            return error;
        }
        return error
            .with_note(error!("this dump has only XLA's HLO: set JAX_DUMP_IR_TO=FOLDER to have JAX dump MLIR"));
    };
    if let [only] = candidates[..] {
        return error!("{name} is a folder: give the file {}", only.display());
    }
    // A dump also has the many tiny programs that JAX runs for single operations.
    candidates.sort_by_cached_key(|path| Reverse(path.metadata().map_or(0, |file| file.len())));
    let mut list: String = candidates.iter().take(MAX_SHOWN).map(|path| format!("\n  {}", path.display())).collect();
    if candidates.len() > MAX_SHOWN {
        list += &format!("\n  and {} more", candidates.len() - MAX_SHOWN);
    }
    error!("{name} is a folder: give one of its files, here the largest first{list}")
}
