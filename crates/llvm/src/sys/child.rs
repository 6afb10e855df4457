//! Runs a job on LLVM in a forked process, whose failure of any kind is only an error to the caller.

use std::fs::File;
use std::io::{self, Read, Seek};

use rmpv::Value;
use smalti_ir::{Error, Position, Result, bail, error};

use super::{Api, Session};

/// LLVM recurses over the IR, and the caller's thread may have little stack.
#[cfg(unix)]
const STACK_BYTES: usize = 256 << 20;

/// Runs `job` with LLVM, to which `flags` are given as on the command line of `llc`.
///
/// Nothing that `job` changes is seen by the caller. It must not take a lock that another thread may hold: those of
/// the environment and of the standard streams, for example.
pub fn isolated(flags: &[String], job: impl FnOnce(&Session) -> Result<Value>) -> Result<Value> {
    let api = Api::get()?;
    let broken = |fault: io::Error| error!("cannot run LLVM: {fault}");
    let (answer, log) = (tempfile::tempfile().map_err(broken)?, tempfile::tempfile().map_err(broken)?);
    let signal = in_child(&log, || {
        let outcome = Session::start(api, flags).and_then(|session| job(&session));
        // If this fails there is no answer, which the parent reports.
        let _ = rmpv::encode::write_value(&mut io::BufWriter::new(&answer), &pack(outcome));
    });
    let (signal, answer, log) =
        (signal.map_err(broken)?, contents(answer).map_err(broken)?, contents(log).map_err(broken)?);
    let log = String::from_utf8_lossy(&log);
    // For these LLVM only prints a line, and goes on with a default.
    if let Some((name, rest)) = log.lines().find_map(|line| line.split_once(" is not a recognized ")) {
        bail!("LLVM knows no {} {name}", if rest.starts_with("processor") { "architecture" } else { "feature" });
    }
    match (rmpv::decode::read_value(&mut answer.as_slice()), signal) {
        (Ok(answer), _) => unpack(answer),
        (_, Some(signal)) => bail!("LLVM crashed with signal {signal}{}", excerpt(&log)),
        (_, None) => bail!("LLVM gave up{}", excerpt(&log)),
    }
}

fn excerpt(log: &str) -> String {
    log.lines().take(4).map(|line| format!(": {}", line.trim().chars().take(300).collect::<String>())).collect()
}

fn contents(mut file: File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes).map(|_| bytes)
}

/// `[value]`, `[nil, message]` or `[nil, message, file, line, column]`.
fn pack(outcome: Result<Value>) -> Value {
    Value::Array(outcome.map_or_else(
        |error| {
            let place = error.position().map(|at| [at.file.as_str().into(), at.line.into(), at.column.into()]);
            [Value::Nil, error.message().into()].into_iter().chain(place.into_iter().flatten()).collect()
        },
        |value| vec![value],
    ))
}

fn unpack(answer: Value) -> Result<Value> {
    let Some(message) = answer[1].as_str() else {
        return Ok(Vec::try_from(answer).ok().and_then(|mut items: Vec<Value>| items.pop()).unwrap_or(Value::Nil));
    };
    let number = |index: usize| answer[index].as_u64().unwrap_or(0) as u32;
    let position =
        answer[2].as_str().map(|file| Position { file: file.to_owned(), line: number(3), column: number(4) });
    Err(Error::new(message).at(position))
}

/// Runs `work` in a child whose output goes to `log`, and gives the signal that ended it, if one did.
#[cfg(unix)]
fn in_child(log: &File, work: impl FnOnce()) -> io::Result<Option<i32>> {
    use std::os::fd::AsRawFd;
    use std::panic::{AssertUnwindSafe, catch_unwind};

    // SAFETY: the child runs only LLVM, which no other thread is inside, and the allocator, which the C library keeps
    // usable across a fork. It never returns from here.
    let child = unsafe { libc::fork() };
    if child == 0 {
        // SAFETY: plain system calls with valid arguments, which affect only the child.
        unsafe {
            #[cfg(target_os = "linux")]
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            for signal in
                [libc::SIGINT, libc::SIGTERM, libc::SIGABRT, libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE]
            {
                libc::signal(signal, libc::SIG_DFL);
            }
            libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
            libc::dup2(log.as_raw_fd(), libc::STDOUT_FILENO);
            libc::dup2(log.as_raw_fd(), libc::STDERR_FILENO);
        }
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        grow_heap();
        let _ = catch_unwind(AssertUnwindSafe(|| stacker::grow(STACK_BYTES, work)));
        exit_with("");
    }
    if child < 0 {
        return Err(io::Error::last_os_error());
    }
    let mut status = 0;
    // SAFETY: `status` is valid to write. A program that ignores SIGCHLD gets an error once the child has ended.
    while unsafe { libc::waitpid(child, &raw mut status, 0) } < 0
        && io::Error::last_os_error().kind() == io::ErrorKind::Interrupted
    {}
    Ok(libc::WIFSIGNALED(status).then(|| libc::WTERMSIG(status)))
}

/// Gives the child's heap huge pages and makes it keep them. With small ones, LLVM spends a third of the time of a
/// small kernel in page faults.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn grow_heap() {
    const BYTES: usize = 24 << 20;
    const HUGE_PAGE: usize = 2 << 20;
    // SAFETY: the advice is about the inside of a block that we own, and changes no contents.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, (BYTES + HUGE_PAGE) as i32);
        libc::mallopt(libc::M_TRIM_THRESHOLD, i32::MAX);
        let block = libc::malloc(BYTES);
        if !block.is_null() {
            libc::madvise(
                block.byte_add(block.addr().wrapping_neg() % HUGE_PAGE),
                BYTES - HUGE_PAGE,
                libc::MADV_HUGEPAGE,
            );
            libc::free(block);
        }
    }
}

#[cfg(not(unix))]
fn in_child(_: &File, _: impl FnOnce()) -> io::Result<Option<i32>> {
    Err(io::Error::new(io::ErrorKind::Unsupported, "it needs a system that has fork, such as Linux"))
}

/// Ends the child with a line for its log, and without the exit handlers, which are the parent's.
pub(super) fn exit_with(message: &str) -> ! {
    // SAFETY: the pointer and the length are those of `message`.
    unsafe {
        libc::write(2, message.as_ptr().cast(), message.len() as _);
        libc::_exit(0)
    }
}
