//! A plugin's table of functions, and the errors and events that they give.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use libloading::Library;
use smalti_ir::{Result, ensure, error};

use super::Setting;
use super::calls::{
    Call, ErrorDestroy, ErrorMessage, EventAwait, EventDestroy, Handle, PluginAttributes, PluginInitialize, Version,
};

/// The oldest version of `pjrt_c_api.h` that has been tried. Within a major version, structs only grow at their end.
const MAJOR: i32 = 0;
const MINOR: i32 = 81;

/// The start of `PJRT_Api`. The functions follow it.
#[repr(C)]
struct Header {
    struct_size: usize,
    extension_start: Handle,
    version: Version,
}

type Function = Option<unsafe extern "C" fn(Handle) -> Handle>;

#[derive(Clone, Copy)]
pub struct Api {
    functions: &'static [Function],
    /// Its major and its minor number.
    pub version: (i32, i32),
}

/// The plugins that are initialised, by the address of their table. A second initialisation would be an error.
static LOADED: Mutex<BTreeMap<usize, Api>> = Mutex::new(BTreeMap::new());

impl Api {
    pub fn load(path: &Path) -> Result<Self> {
        let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: the caller names the library as a plugin, and so trusts its code.
        let library = unsafe { Library::new(path) }.map_err(|fault| error!("it cannot be loaded: {fault}"))?;
        let library = Box::leak(Box::new(library));
        // SAFETY: the interface gives this symbol this type, and a table that lives as long as the library.
        let header = unsafe {
            let entry = library.get::<unsafe extern "C" fn() -> *const Header>(b"GetPjrtApi");
            entry.map_err(|_| error!("it is no PJRT plugin, as it has no function GetPjrtApi"))?().as_ref()
        };
        let header = header.ok_or_else(|| error!("its GetPjrtApi gives nothing"))?;
        let address = std::ptr::from_ref(header);
        if let Some(&api) = loaded.get(&address.addr()) {
            return Ok(api);
        }

        ensure!(header.struct_size >= size_of::<Header>(), "it is too old to have a version");
        let Version { major, minor, .. } = header.version;
        ensure!(
            major == MAJOR && minor >= MINOR,
            "it has version {major}.{minor} of PJRT's interface, and {MAJOR}.{MINOR} or a later {MAJOR}.x is needed"
        );
        let version = (major, minor);
        let count = (header.struct_size - size_of::<Header>()) / size_of::<Function>();
        // SAFETY: the functions fill the table from behind its header to its stated size.
        let api = Self { functions: unsafe { std::slice::from_raw_parts(address.add(1).cast(), count) }, version };
        // SAFETY: this call has no arguments.
        unsafe { api.call(PluginInitialize::default(), |_| {})? };
        loaded.insert(address.addr(), api);
        Ok(api)
    }

    /// Calls the function of `arguments`, which `fill` sets, and gives them back with its results.
    ///
    /// # Safety
    /// The arguments must be what `pjrt_c_api.h` asks for.
    pub(super) unsafe fn call<A: Call>(self, mut arguments: A, fill: impl FnOnce(&mut A)) -> Result<A> {
        fill(&mut arguments);
        // SAFETY: the caller vouches for the arguments.
        let failure = unsafe { self.function::<A>()?(std::ptr::from_mut(&mut arguments).cast()) };
        if failure.is_null() {
            return Ok(arguments);
        }

        let mut asked = ErrorMessage::default();
        let mut destroyed = ErrorDestroy::default();
        asked.error = failure;
        destroyed.error = failure;
        // SAFETY: the error is ours, and its message is copied before it is destroyed.
        // These two functions return nothing.
        let message = unsafe {
            self.procedure::<ErrorMessage>()?(std::ptr::from_mut(&mut asked).cast());
            let message = text(asked.message, asked.message_size);
            self.procedure::<ErrorDestroy>()?(std::ptr::from_mut(&mut destroyed).cast());
            message
        };
        Err(error!("the plugin says: {message}"))
    }

    fn function<A: Call>(self) -> Result<unsafe extern "C" fn(Handle) -> Handle> {
        self.functions.get(A::INDEX).copied().flatten().ok_or_else(|| error!("the plugin has no function {}", A::NAME))
    }

    /// # Safety
    /// The function must be one that returns nothing.
    unsafe fn procedure<A: Call>(self) -> Result<unsafe extern "C" fn(Handle)> {
        // SAFETY: that is its true type.
        Ok(unsafe {
            std::mem::transmute::<unsafe extern "C" fn(Handle) -> Handle, unsafe extern "C" fn(Handle)>(
                self.function::<A>()?,
            )
        })
    }

    /// Waits for `event`, destroys it, and gives the failure of its work.
    ///
    /// # Safety
    /// The event must be one that the caller owns.
    pub(super) unsafe fn finish(self, event: Handle) -> Result<()> {
        // SAFETY: the event is alive until the second call.
        unsafe {
            let outcome = self.call(EventAwait::default(), |call| call.event = event);
            self.call(EventDestroy::default(), |call| call.event = event)?;
            outcome.map(drop)
        }
    }

    pub fn attributes(self) -> Result<BTreeMap<String, Setting>> {
        // SAFETY: the plugin gives a list that lives as long as it does.
        unsafe {
            let listed = self.call(PluginAttributes::default(), |_| {})?;
            Ok(slice(listed.attributes, listed.count).iter().filter_map(|named| Setting::read(named)).collect())
        }
    }
}

/// # Safety
/// `start` must point to `count` values that live for `'a`. It may be null if there are none.
pub(super) unsafe fn slice<'a, T>(start: *const T, count: usize) -> &'a [T] {
    // SAFETY: the caller vouches for that.
    if count == 0 { &[] } else { unsafe { std::slice::from_raw_parts(start, count) } }
}

/// # Safety
/// As for [`slice`].
pub(super) unsafe fn text(start: *const u8, size: usize) -> String {
    // SAFETY: the caller vouches for that.
    String::from_utf8_lossy(unsafe { slice(start, size) }).into_owned()
}
