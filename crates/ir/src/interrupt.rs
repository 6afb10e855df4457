//! Stopping long work from another thread, as Python does on Ctrl-C.
//!
//! A loop that may run for long calls [`check`] in each iteration, and hands its error on like any other.
//!
//! ```
//! use smalti_ir::interrupt::{self, Interrupt};
//!
//! let interrupt = Interrupt::default();
//! assert!(interrupt.watch(interrupt::check).is_ok());
//! interrupt.request();
//! assert_eq!(interrupt.watch(interrupt::check).unwrap_err().kind(), &smalti_ir::ErrorKind::Interrupted);
//! assert!(interrupt::check().is_ok());
//! ```

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::{Error, ErrorKind, Result};

thread_local! {
    static WATCHED: RefCell<Option<Interrupt>> = const { RefCell::new(None) };
}

/// A request to stop, which may come at any time. Clones share it.
#[derive(Clone, Default, Debug)]
pub struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    /// Asks the work that watches this to stop.
    pub fn request(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Runs `work`, in which [`check`] fails on this thread from the request on.
    pub fn watch<T>(&self, work: impl FnOnce() -> T) -> T {
        /// Puts the outer interrupt back, also after a panic.
        struct Restore(Option<Interrupt>);

        impl Drop for Restore {
            fn drop(&mut self) {
                WATCHED.set(self.0.take());
            }
        }

        let _restore = Restore(WATCHED.replace(Some(self.clone())));
        work()
    }
}

/// The interrupt that this thread watches, for the threads that it starts to watch too.
pub fn watched() -> Option<Interrupt> {
    WATCHED.with_borrow(Clone::clone)
}

/// Fails if this thread [watches](Interrupt::watch) an interrupt that is requested. It is cheap enough for each op.
#[inline]
pub fn check() -> Result<()> {
    let is_requested = WATCHED.with_borrow(|watched| watched.as_ref().is_some_and(|it| it.0.load(Ordering::Relaxed)));
    if is_requested {
        return Err(Error::new("interrupted").of_kind(ErrorKind::Interrupted));
    }
    Ok(())
}
