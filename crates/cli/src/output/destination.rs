//! What a path leads to when it is written.

use std::fs;
use std::path::{Path, PathBuf};

/// As many links as Linux follows. After these, opening the path reports the loop.
const MAX_LINKS: usize = 40;

pub enum Destination {
    Stdout,
    Stderr,
    /// A device, a pipe, or another descriptor that the shell has opened. It cannot be replaced.
    Stream,
    /// A file, which need not exist yet. The last part of its path is no link.
    File(PathBuf),
}

impl Destination {
    pub fn of(path: &Path) -> Self {
        if path == Path::new("-") {
            return Self::Stdout;
        }
        // One link at a time: `/dev/stdout` leads through a descriptor and on to the file that the shell has opened.
        let mut target = path.to_owned();
        for _ in 0..MAX_LINKS {
            if let Some(descriptor) = Self::descriptor(&target) {
                return descriptor;
            }
            match fs::read_link(&target) {
                Ok(next) => target = folder_of(&target).join(next),
                Err(_) => break,
            }
        }
        match fs::metadata(&target) {
            Ok(existing) if !existing.is_file() => Self::Stream,
            _ => Self::File(target),
        }
    }

    fn descriptor(path: &Path) -> Option<Self> {
        if fs::canonicalize(folder_of(path)).ok()? != fs::canonicalize("/dev/fd").ok()? {
            return None;
        }
        Some(match path.file_name()?.to_str()? {
            "1" => Self::Stdout,
            "2" => Self::Stderr,
            _ => Self::Stream,
        })
    }
}

/// The folder in which `path` lies.
pub fn folder_of(path: &Path) -> &Path {
    match path.parent() {
        Some(folder) if !folder.as_os_str().is_empty() => folder,
        _ => Path::new("."),
    }
}
