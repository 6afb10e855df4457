//! Writing a command's results. A file is written whole or not at all, and [`check_apart`] keeps it off the inputs.

mod destination;
mod overlap;
mod replace;

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use destination::Destination;
pub use overlap::check_apart;
use smalti::ir::{error, printable};
use smalti::{Error, Result};

/// The path that stands for standard output.
pub fn stdout() -> &'static Path {
    Path::new("-")
}

/// Writes what `produce` gives to `path`, or to standard output for `-`. A reader that has left is no error.
pub fn write(path: &Path, produce: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let outcome = match Destination::of(path) {
        Destination::Stdout => write_stream(io::stdout().lock(), produce),
        Destination::Stderr => write_stream(io::stderr().lock(), produce),
        Destination::Stream => fs::OpenOptions::new().append(true).open(path).and_then(|it| write_stream(it, produce)),
        Destination::File(target) => replace::replace(&target, produce),
    };
    match outcome.map_err(io::Error::downcast::<Error>) {
        // The printer has refused the IR.
        Err(Ok(error)) => Err(error),
        Err(Err(fault)) if fault.kind() != io::ErrorKind::BrokenPipe => {
            Err(error!("cannot write {}: {fault}", path.display()))
        }
        _ => Ok(()),
    }
}

fn write_stream(mut stream: impl Write, produce: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    produce(&mut stream)?;
    stream.flush()
}

/// Makes a folder for outputs, with its parents, unless it exists.
pub fn make_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path).map_err(|fault| error!("cannot make the folder {}: {fault}", path.display()))
}

/// Writes `text` to standard output. Control characters are escaped, since names in it may come from any file.
pub fn print(text: &str) -> Result<()> {
    print_verbatim(&printable(text))
}

/// Writes `text` to standard output, with its control characters.
pub fn print_verbatim(text: &str) -> Result<()> {
    write(stdout(), |out| out.write_all(text.as_bytes()))
}

/// Like [`print`], for standard error. If even that fails, there is nowhere left to say so.
pub fn report(text: &str) {
    let _ = io::stderr().lock().write_all(printable(text).as_bytes());
}

/// The forms in which a report is asked for: as JSON, and as a program and a page at these paths.
#[derive(Clone, Copy)]
pub struct Forms<'a> {
    pub json: bool,
    pub paths: [&'a Option<std::path::PathBuf>; 2],
}

impl<'a> Forms<'a> {
    pub fn paths(self) -> impl Iterator<Item = &'a Path> {
        self.paths.into_iter().filter_map(Option::as_deref)
    }

    /// How many of them go to standard output.
    pub fn on_stdout(self) -> usize {
        self.paths().filter(|&path| path == stdout()).count() + usize::from(self.json)
    }

    pub fn check(self) -> Result<()> {
        smalti::ir::ensure!(self.on_stdout() <= 1, "only one of --json, --html - and -o - can have standard output");
        Ok(())
    }
}
