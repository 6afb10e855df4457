//! Writing a file whole or not at all: it gets its name only when all of it is written.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

/// Makes `target`, which is no link, hold what `produce` gives.
pub fn replace(target: &Path, produce: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let permissions = permissions_to_keep(target)?;
    let fill = |file: &mut fs::File| {
        produce(file)?;
        permissions.map_or(Ok(()), |permissions| file.set_permissions(permissions))
    };
    let folder = super::destination::folder_of(target);
    let mut names = tempfile::Builder::new();
    names.prefix(".smalti-");
    #[cfg(target_os = "linux")]
    if let Some(mut file) = nameless::create(folder) {
        fill(&mut file)?;
        return Ok(names.make_in(folder, |path| nameless::name(&file, path))?.persist(target)?);
    }
    // Made like any new file, so that it gets the usual permissions and not those of a temporary one.
    let mut file = names.make_in(folder, |path| fs::File::create_new(path))?;
    fill(file.as_file_mut())?;
    Ok(file.persist(target).map(drop)?)
}

/// Those of `target`, if it exists. Fails if they forbid writing, since a rename asks only for those of the folder.
fn permissions_to_keep(target: &Path) -> io::Result<Option<fs::Permissions>> {
    let permissions = match fs::OpenOptions::new().write(true).open(target) {
        Ok(file) => file.metadata()?.permissions(),
        Err(fault) if fault.kind() == io::ErrorKind::NotFound => return Ok(None),
        Err(fault) => return Err(fault),
    };
    // The superuser can open any file, and is the usual user in a container.
    if permissions.readonly() {
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, "Permission denied: the file is read-only"));
    }
    Ok(Some(permissions))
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
