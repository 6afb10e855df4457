//! Answers the host's requests.

use std::convert::Infallible;
use std::io;
use std::os::unix::net::UnixStream;
use std::path::Path;

use crate::disassemble::disassemble;
use crate::protocol::{Function, Job, Step, Wire, receive, send};
use crate::sys::{Api, Context, Global, Linkage};
use crate::{Result, edit};

/// Loads LLVM, and does one job after another until the socket fails or closes.
pub fn serve(socket: &mut UnixStream, library: &Path, flags: &[String]) -> io::Result<Infallible> {
    let api = match Api::load(library) {
        Ok(api) => api,
        Err(failure) => {
            answer::<()>(socket, Err(failure))?;
            return Err(io::Error::other("LLVM is not loaded"));
        }
    };
    answer(socket, Ok(api.version()))?;
    api.initialize(flags)?;

    loop {
        match receive(socket)? {
            Job::Open { text, name } => serve_module(socket, api, &text, &name)?,
            Job::Disassemble { machine, code, address } => answer(socket, disassemble(api, &machine, &code, address))?,
        }
    }
}

/// Each module has a context of its own, so nothing of it outlives the job.
fn serve_module(socket: &mut UnixStream, api: &'static Api, text: &str, name: &str) -> io::Result<()> {
    let context = Context::new(api);
    let mut module = match context.parse(text, name) {
        Ok(module) => module,
        Err(failure) => return answer::<()>(socket, Err(failure)),
    };
    answer(socket, Ok(()))?;

    loop {
        match receive(socket)? {
            Step::Edit { edit } => answer(socket, edit::apply(&context, &mut module, edit))?,
            Step::Verify => answer(socket, module.verify())?,
            Step::Print => answer(socket, Ok(module.text()))?,
            Step::ListFunctions => answer(socket, Ok(module.functions().map(describe).collect::<Vec<_>>()))?,
            Step::Emit { machine, kind, on_copy: true } => answer(socket, module.copy().emit(&machine, kind))?,
            Step::Emit { machine, kind, on_copy: false } => answer(socket, module.emit(&machine, kind))?,
            Step::Close => return Ok(()),
        }
    }
}

fn answer<T: Wire>(socket: &mut UnixStream, outcome: Result<T>) -> io::Result<()> {
    send(socket, &outcome)
}

fn describe(function: Global<'_>) -> Function {
    Function {
        name: function.name(),
        is_declaration: function.is_declaration(),
        is_external: function.has_linkage(Linkage::External),
        calling_convention: function.calling_convention(),
        attributes: function.attributes(),
    }
}
