//! The callbacks through which a plugin reads and writes a [`KeyValueStore`].

use std::ffi::c_int;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null_mut;
use std::sync::Arc;
use std::time::Duration;

use smalti_ir::Result;

use super::api::{slice, text};
use super::calls::{Answer, ClientCreate, Handle, KeyValueGet, KeyValuePut, KeyValueTryGet, MakeError};
use crate::KeyValueStore;

// Values of `PJRT_Error_Code`.
const DEADLINE_EXCEEDED: c_int = 4;
const NOT_FOUND: c_int = 5;
const INTERNAL: c_int = 13;
const UNAVAILABLE: c_int = 14;

/// The function that frees a value gets only its start, so its size is kept in front of it.
const SIZE_BYTES: usize = size_of::<usize>();

type Store = Arc<dyn KeyValueStore>;
/// A `PJRT_Error_Code` with its message.
type Failure = (c_int, String);

/// A store at an address that stays, which the plugin passes back to each callback.
pub struct Callbacks(Arc<Store>);

impl Callbacks {
    pub fn new(store: Store) -> Self {
        Self(Arc::new(store))
    }

    /// `self` must outlive the client that `call` creates.
    pub fn install(&self, call: &mut ClientCreate) {
        let store: Handle = Arc::as_ptr(&self.0).cast_mut().cast();
        call.kv_get_callback = get as Handle;
        call.kv_get_user_arg = store;
        call.kv_try_get_callback = try_get as Handle;
        call.kv_try_get_user_arg = store;
        call.kv_put_callback = put as Handle;
        call.kv_put_user_arg = store;
    }
}

unsafe extern "C" fn get(call: &mut KeyValueGet) -> Handle {
    // The plugin means no limit by a negative time.
    let timeout = u64::try_from(call.timeout_in_ms).map_or(Duration::MAX, Duration::from_millis);
    // SAFETY: the plugin passes a key, the store that was installed, and its function for errors.
    unsafe {
        let key = text(call.key, call.key_size);
        respond(call.user_arg, call.make_error, |store| {
            let missing = || (DEADLINE_EXCEEDED, format!("no process has set {key:?} within {timeout:?}"));
            call.value = answer(&reached(store.get(&key, timeout))?.ok_or_else(missing)?);
            Ok(())
        })
    }
}

unsafe extern "C" fn try_get(call: &mut KeyValueTryGet) -> Handle {
    // SAFETY: as in `get`.
    unsafe {
        let key = text(call.key, call.key_size);
        respond(call.user_arg, call.make_error, |store| {
            let missing = || (NOT_FOUND, format!("no process has set {key:?}"));
            call.value = answer(&reached(store.get(&key, Duration::ZERO))?.ok_or_else(missing)?);
            Ok(())
        })
    }
}

unsafe extern "C" fn put(call: &mut KeyValuePut) -> Handle {
    // SAFETY: as in `get`, with a value that lives during the call.
    unsafe {
        let key = text(call.key, call.key_size);
        let value = slice(call.value, call.value_size);
        respond(call.user_arg, call.make_error, |store| reached(store.put(&key, value)))
    }
}

fn reached<T>(outcome: Result<T>) -> Result<T, Failure> {
    outcome.map_err(|error| (UNAVAILABLE, error.to_string()))
}

/// Does `work`, and gives its failure as an error of the plugin. No panic crosses into C.
///
/// # Safety
/// Both pointers must be those that the plugin has passed to a callback.
unsafe fn respond(
    store: Handle,
    make_error: *const MakeError,
    work: impl FnOnce(&Store) -> Result<(), Failure>,
) -> Handle {
    // SAFETY: the client that makes this call keeps the store alive.
    let store = unsafe { &*store.cast::<Store>() };
    let panicked = |_| Err((INTERNAL, "the key-value store has panicked".to_owned()));
    match catch_unwind(AssertUnwindSafe(|| work(store))).unwrap_or_else(panicked) {
        Ok(()) => null_mut(),
        // SAFETY: the plugin copies the message.
        Err((code, message)) => unsafe { (*make_error)(code, message.as_ptr(), message.len()) },
    }
}

fn answer(value: &[u8]) -> Answer {
    let block = [&value.len().to_ne_bytes(), value].concat().into_boxed_slice();
    let start = Box::into_raw(block).cast::<u8>().wrapping_add(SIZE_BYTES);
    Answer { start, size: value.len(), free: Some(free) }
}

unsafe extern "C" fn free(start: *mut u8) {
    // SAFETY: `answer` has made this block, and the plugin frees it once.
    unsafe {
        let block = start.sub(SIZE_BYTES);
        let size = block.cast::<usize>().read_unaligned();
        drop(Box::from_raw(std::ptr::slice_from_raw_parts_mut(block, SIZE_BYTES + size)));
    }
}
