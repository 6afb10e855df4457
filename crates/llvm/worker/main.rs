//! The program in which LLVM runs. The library embeds it, and talks to it as [`protocol`] says.
//!
//! One thread serves the host, and ends the process when the socket closes. But that thread may be inside LLVM for
//! long, and a fork of the host may hold the socket open. So the main thread ends the process once the host is gone.

mod disassemble;
mod edit;
#[path = "../src/protocol/mod.rs"]
mod protocol;
mod serve;
#[allow(unsafe_code)]
mod sys;

use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::parent_id;
use std::path::PathBuf;
use std::time::Duration;
use std::{env, io, thread};

use protocol::Failure;

/// LLVM recurses over the IR.
const STACK_BYTES: usize = 256 << 20;

const LOOK_FOR_HOST_EVERY: Duration = Duration::from_millis(100);

type Result<T, E = Failure> = std::result::Result<T, E>;

fn refuse<T>(message: String) -> Result<T> {
    Err(Failure::Refused { message })
}

fn main() -> io::Result<()> {
    let mut arguments = env::args_os().skip(1);
    let host: Option<u32> = arguments.next().and_then(|id| id.to_str()?.parse().ok());
    let (Some(host), Some(library)) = (host, arguments.next().map(PathBuf::from)) else {
        return Err(io::Error::other("only smalti starts this program"));
    };
    let flags: Vec<String> = arguments.map(|flag| flag.to_string_lossy().into_owned()).collect();

    sys::prepare_process();
    let mut socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    thread::Builder::new().name("LLVM".to_owned()).stack_size(STACK_BYTES).spawn(move || {
        let Err(fault) = serve::serve(&mut socket, &library, &flags);
        sys::exit_with(&fault.to_string())
    })?;

    while parent_id() == host {
        thread::sleep(LOOK_FOR_HOST_EVERY);
    }
    sys::exit_with("the host is gone")
}
