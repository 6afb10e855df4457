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
    let fill = |file: &mut fs::File| {
        produce(file)?;
        existing.as_ref().map_or(Ok(()), |existing| file.set_permissions(existing.permissions()))
    };
    let mut names = tempfile::Builder::new();
    names.prefix(".smalti-");
    #[cfg(target_os = "linux")]
    if let Some(mut file) = nameless::create(folder) {
        fill(&mut file)?;
        return Ok(names.make_in(folder, |path| nameless::name(&file, path))?.persist(&target)?);
    }
    // Made like any new file, so that it gets the usual permissions and not those of a temporary one.
    let mut file = names.make_in(folder, |path| fs::File::create_new(path))?;
    fill(file.as_file_mut())?;
    Ok(file.persist(&target).map(drop)?)
}

/// A file that has no name until it is whole leaves nothing behind when a signal ends the process.
#[cfg(target_os = "linux")]
mod nameless {
    use std::fs::File;
    use std::os::fd::AsRawFd;
    use std::path::{Path, PathBuf};

    use rustix::fs::{AtFlags, CWD, Mode, OFlags};

    fn descriptor_path(file: &File) -> PathBuf {
        format!("/proc/self/fd/{}", file.as_raw_fd()).into()
    }

    /// Not every file system can do this.
    pub fn create(folder: &Path) -> Option<File> {
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        let file = File::from(rustix::fs::open(folder, flags, Mode::from_raw_mode(0o666)).ok()?);
        descriptor_path(&file).exists().then_some(file)
    }

    pub fn name(file: &File, path: &Path) -> std::io::Result<()> {
        Ok(rustix::fs::linkat(CWD, descriptor_path(file), CWD, path, AtFlags::SYMLINK_FOLLOW)?)
    }
}
