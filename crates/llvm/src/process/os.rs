//! What a child process needs of the operating system.

#[cfg(not(unix))]
pub use other::*;
#[cfg(unix)]
pub use unix::*;

#[cfg(unix)]
mod unix {
    use std::io;
    use std::os::fd::OwnedFd;
    pub use std::os::unix::net::UnixStream as Socket;
    use std::os::unix::process::{CommandExt, ExitStatusExt};
    use std::process::{Command, ExitStatus};
    use std::time::Duration;

    /// Makes a socket the standard input of `command`, and gives our end, whose reads and writes give up after `tick`.
    pub fn connect(command: &mut Command, tick: Duration) -> io::Result<Socket> {
        let (ours, theirs) = Socket::pair()?;
        ours.set_read_timeout(Some(tick))?;
        ours.set_write_timeout(Some(tick))?;
        command.stdin(OwnedFd::from(theirs));
        // The terminal sends Ctrl-C to a whole group. What it means is for the host to decide.
        command.process_group(0);
        above_standard_streams(ours)
    }

    /// The same file under a number above 2. In a host that has closed a standard stream, a new file takes its place:
    /// the host would print into it, and a child would lose it to its own streams.
    pub fn above_standard_streams<F: From<OwnedFd> + Into<OwnedFd>>(file: F) -> io::Result<F> {
        Ok(file.into().try_clone()?.into())
    }

    /// The signal that has ended a process, if one did.
    pub fn signal(status: ExitStatus) -> Option<i32> {
        status.signal()
    }
}

#[cfg(not(unix))]
mod other {
    pub use std::fs::File as Socket;
    use std::io;
    use std::process::{Command, ExitStatus};
    use std::time::Duration;

    pub fn connect(_: &mut Command, _: Duration) -> io::Result<Socket> {
        Err(io::Error::new(io::ErrorKind::Unsupported, "it needs a Unix system, such as Linux"))
    }

    pub fn above_standard_streams<F>(file: F) -> io::Result<F> {
        Ok(file)
    }

    pub fn signal(_: ExitStatus) -> Option<i32> {
        None
    }
}
