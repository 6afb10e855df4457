//! Writing a command's result. A file is written whole or not at all.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use smalti::Result;
use smalti::ir::error;

/// Writes what `produce` gives to `path`, or to standard output for `-`. A reader that has left is no error.
pub fn write(path: &Path, produce: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let outcome = if path == Path::new("-") {
        let mut stdout = io::stdout().lock();
        produce(&mut stdout).and_then(|()| stdout.flush())
    } else {
        write_file(path, produce)
    };
    match outcome {
        Err(fault) if fault.kind() != io::ErrorKind::BrokenPipe => {
            Err(error!("cannot write {}: {fault}", path.display()))
        }
        _ => Ok(()),
    }
}

/// Writes `text` to standard output.
pub fn print(text: &str) -> Result<()> {
    write(Path::new("-"), |out| out.write_all(text.as_bytes()))
}

/// Writes `text` to standard error. If even that fails, there is nowhere left to say so.
pub fn report(text: &str) {
    let _ = io::stderr().lock().write_all(text.as_bytes());
}

fn write_file(path: &Path, produce: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        // A device or a pipe cannot be replaced.
        return produce(&mut fs::OpenOptions::new().write(true).open(path)?);
    }
    let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let folder = target.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    // Made like any new file, so that it gets the usual permissions and not those of a temporary one.
    let mut file = tempfile::Builder::new().prefix(".smalti-").make_in(folder, |path| fs::File::create_new(path))?;
    produce(file.as_file_mut())?;
    if let Some(existing) = existing {
        file.as_file().set_permissions(existing.permissions())?;
    }
    file.persist(&target).map(drop).map_err(|failure| failure.error)
}
