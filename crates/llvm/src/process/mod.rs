//! A child process, which is waited for only until a time limit or an interrupt.
//!
//! Its standard input is a socket to us, and all that it prints goes to a log. A read or write of the socket gives up
//! after a short tick, at which we look at the clock, the interrupt and the child.
//!
//! `Command` starts it with `posix_spawn`, which copies no page tables and runs none of the host's fork handlers. That
//! holds only while the command has no `pre_exec` hook and no other user or group.

mod os;
mod time_limit;

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};
use std::{fmt, thread};

pub use os::above_standard_streams;
use smalti_ir::{Error, Result, error, interrupt};
pub use time_limit::TimeLimit;

const TICK: Duration = Duration::from_millis(20);

/// A child, which is killed and reaped when this is dropped.
pub struct Process {
    /// What errors call it.
    name: &'static str,
    child: Child,
    socket: os::Socket,
    log: File,
}

/// The socket of a process, for one exchange.
pub struct Channel<'p> {
    process: &'p mut Process,
    start: Instant,
    limit: TimeLimit,
}

/// How a process has ended. It displays as the message for an end that was not meant.
pub struct Ending {
    name: &'static str,
    /// A host that ignores `SIGCHLD`, or reaps all its children, leaves none.
    status: Option<ExitStatus>,
    pub log: String,
}

impl Process {
    /// All that it prints goes to its log.
    pub fn spawn(name: &'static str, command: Command) -> io::Result<Self> {
        Self::spawn_into(name, command, None)
    }

    /// Its standard output goes to `output`, if that is given.
    pub fn spawn_into(name: &'static str, mut command: Command, output: Option<File>) -> io::Result<Self> {
        let socket = os::connect(&mut command, TICK)?;
        let log = above_standard_streams(tempfile::tempfile()?)?;
        let output = output.map_or_else(|| log.try_clone(), above_standard_streams)?;
        let child = command.stdout(output).stderr(log.try_clone()?).spawn()?;
        Ok(Self { name, child, socket, log })
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Whether it runs, as a child of this very process.
    pub fn is_running(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    /// The time counts from now.
    pub fn channel(&mut self, limit: TimeLimit) -> Channel<'_> {
        Channel { process: self, start: Instant::now(), limit }
    }

    /// The start of what it has printed since the last call. It must not be printing now.
    pub fn take_log(&mut self) -> Result<String> {
        const MOST_BYTES: u64 = 1 << 20;
        // Both processes share one position in the file.
        let take = |mut log: &File| -> io::Result<Vec<u8>> {
            let mut bytes = Vec::new();
            if log.stream_position()? > 0 {
                log.rewind()?;
                log.take(MOST_BYTES).read_to_end(&mut bytes)?;
                log.set_len(0)?;
                log.rewind()?;
            }
            Ok(bytes)
        };
        let bytes = take(&self.log).map_err(|fault| error!("cannot read what {} printed: {fault}", self.name))?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// Waits for it to end by itself.
    pub fn finish(&mut self, limit: TimeLimit) -> Result<Ending> {
        let start = Instant::now();
        while self.is_running() {
            interrupt::check()?;
            if limit.has_passed_since(start) {
                return Err(limit.error(self.name));
            }
            thread::sleep(Duration::from_millis(1));
        }
        self.ending()
    }

    /// How it has ended, if that is why its channel gave `fault`. Any other reason is the error.
    pub fn ending_after(&mut self, fault: io::Error) -> Result<Ending> {
        if !matches!(fault.kind(), ErrorKind::UnexpectedEof | ErrorKind::BrokenPipe | ErrorKind::ConnectionReset) {
            return Err(fault
                .downcast::<Error>()
                .unwrap_or_else(|fault| error!("cannot talk to {}: {fault}", self.name)));
        }
        // The worker's socket closes only as it exits, so this is quick.
        self.ending()
    }

    fn ending(&mut self) -> Result<Ending> {
        let status = self.child.wait().ok();
        Ok(Ending { name: self.name, status, log: self.take_log()? })
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Once the host has reaped the child by itself, its id may be another process's.
        if self.is_running() && self.child.kill().is_ok() {
            let _ = self.child.wait();
        }
    }
}

impl Channel<'_> {
    /// Tries `transfer` until it gets somewhere. The limit and the interrupt give an `io::Error` around an [`Error`].
    fn retry(&mut self, mut transfer: impl FnMut(&mut os::Socket) -> io::Result<usize>) -> io::Result<usize> {
        loop {
            interrupt::check().map_err(io::Error::other)?;
            // Look before the try, so that an answer wins which came while the host was suspended, or just before the
            // child's end.
            let is_late = self.limit.has_passed_since(self.start);
            let is_running = self.process.is_running();
            match transfer(&mut self.process.socket) {
                Err(fault) if matches!(fault.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
                outcome => return outcome,
            }
            if !is_running {
                // The socket has not closed, because the host forked while it still held the child's end.
                return Err(ErrorKind::UnexpectedEof.into());
            }
            if is_late {
                return Err(io::Error::other(self.limit.error(self.process.name)));
            }
        }
    }
}

impl Read for Channel<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.retry(|socket| socket.read(buffer))
    }
}

impl Write for Channel<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.retry(|socket| socket.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Ending {
    pub fn has_failed(&self) -> bool {
        self.status.is_some_and(|status| !status.success())
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SIGKILL: i32 = 9;
        match self.status.and_then(os::signal) {
            Some(SIGKILL) => write!(f, "{} was killed, perhaps for lack of memory", self.name)?,
            Some(signal) => write!(f, "{} crashed with signal {signal}", self.name)?,
            None => write!(f, "{} gave up", self.name)?,
        }
        for line in self.log.lines().map(str::trim).filter(|line| !line.is_empty()).take(4) {
            write!(f, ": {line:.300}")?;
        }
        Ok(())
    }
}
