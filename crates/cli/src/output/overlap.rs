//! Finding two paths that are one file.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use file_id::FileId;
use smalti::Result;
use smalti::ir::bail;

use super::destination::{Destination, folder_of};

/// What all the names of a file have in common.
#[derive(PartialEq, Eq, Hash)]
enum Identity {
    Existing(FileId),
    /// The path of a file that does not exist yet, without links, `.` and `..`.
    New(PathBuf),
}

impl Identity {
    /// `None` unless `path` leads to a regular file. Writing to a terminal or a pipe destroys nothing.
    fn existing(path: &Path) -> Option<Self> {
        if !path.is_file() {
            return None;
        }
        file_id::get_file_id(path).ok().map(Self::Existing)
    }

    fn new(path: &Path) -> Option<Self> {
        let folder = fs::canonicalize(folder_of(path)).ok()?;
        Some(Self::New(folder.join(path.file_name()?)))
    }

    fn of_input(path: &Path) -> Option<Self> {
        Self::existing(if path == Path::new("-") { Path::new("/dev/stdin") } else { path })
    }

    fn of_output(path: &Path, destination: &Destination) -> Option<Self> {
        match destination {
            Destination::Stdout => Self::existing(Path::new("/dev/stdout")),
            Destination::Stderr | Destination::Stream => Self::existing(path),
            Destination::File(target) => Self::existing(target).or_else(|| Self::new(target)),
        }
    }
}

/// Fails if one of `outputs` is the same file as one of `inputs` or as another output, under whatever name.
///
/// `-` is standard input or output, which the shell may have opened on a file. Call this before anything is written, but
/// after [`make_folder`](super::make_folder), so that the folders of the outputs exist.
pub fn check_apart(inputs: &[impl AsRef<Path>], outputs: &[impl AsRef<Path>]) -> Result<()> {
    let inputs: HashMap<Identity, &Path> =
        inputs.iter().map(AsRef::as_ref).filter_map(|path| Some((Identity::of_input(path)?, path))).collect();
    let mut earlier_outputs = HashMap::new();
    for path in outputs.iter().map(AsRef::as_ref) {
        let destination = Destination::of(path);
        let Some(identity) = Identity::of_output(path, &destination) else { continue };
        let name = output_name(path);
        if let Some(input) = inputs.get(&identity) {
            bail!("{name} would overwrite the input {}: write to another path", input.display());
        }
        // Streams add to their file, so several can share it.
        let replaces = matches!(destination, Destination::File(_));
        if let Some((other, other_replaces)) = earlier_outputs.insert(identity, (path, replaces))
            && (replaces || other_replaces)
        {
            bail!("{} and {name} are the same file: give each its own path", output_name(other));
        }
    }
    Ok(())
}

fn output_name(path: &Path) -> String {
    if path == Path::new("-") { "standard output".to_owned() } else { format!("the output {}", path.display()) }
}
