//! Long work that Ctrl-C can end.
//!
//! Python handles signals only on its main thread, and only when asked. So the work gets a thread of its own, while the
//! caller waits and asks. After an interrupt the caller goes on at once. The work ends at its next
//! [`check`](smalti::ir::interrupt::check), and until then keeps any lock that it holds.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use pyo3::prelude::*;
use smalti::ir::interrupt::Interrupt;

use crate::errors::{contained, runtime_error};

const TIME_BETWEEN_CHECKS: Duration = Duration::from_millis(50);
/// That of a main thread on Linux.
const STACK_BYTES: usize = 8 << 20;

/// Runs `work` while other Python threads go on. What a signal's handler raises, such as `KeyboardInterrupt`, ends it.
pub fn interruptibly<T: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce() -> PyResult<T> + Send + 'static,
) -> PyResult<T> {
    let interrupt = Interrupt::default();
    let watched = interrupt.clone();
    let (sender, mut receiver) = mpsc::channel();
    thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
        // After an interrupt, nobody receives.
        let _ = sender.send(watched.watch(|| contained(work)));
    })?;

    loop {
        // A receiver can be lent to another thread only mutably.
        let waiting = &mut receiver;
        match py.detach(move || waiting.recv_timeout(TIME_BETWEEN_CHECKS)) {
            Ok(outcome) => return outcome,
            Err(RecvTimeoutError::Timeout) => py.check_signals().inspect_err(|_| interrupt.request())?,
            Err(RecvTimeoutError::Disconnected) => return Err(runtime_error("internal error: the work has no result")),
        }
    }
}
