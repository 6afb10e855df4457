//! Blobs that `dense_resource` attributes refer to.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use hashbrown::HashMap;

use crate::{Attr, AttrKind, Bytes, Context, Name, Result, Type, ensure};

/// The resource that stands in for elements left out of a printout. It never has data.
pub(crate) const ELIDED_RESOURCE: &str = "__elided__";

/// The data of a resource. Clones share it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Blob {
    data: Bytes,
    alignment: u32,
}

impl Blob {
    /// `data`, which other tools must place at a multiple of `alignment`, a power of two.
    pub fn new(data: impl Into<Arc<[u8]>>, alignment: u32) -> Result<Self> {
        Self::from_bytes(Bytes::from_owner(data.into()), alignment)
    }

    /// Like [`new`](Self::new), with no copy if `data` lies in an input that `cx` [shares](Context::share_input).
    #[doc(hidden)]
    pub fn read_from(cx: &Context, data: &[u8], alignment: u32) -> Result<Self> {
        Self::from_bytes(cx.shared_or_copied(data), alignment)
    }

    fn from_bytes(data: Bytes, alignment: u32) -> Result<Self> {
        ensure!(alignment.is_power_of_two(), "the alignment of a resource must be a power of two, not {alignment}");
        Ok(Self { data, alignment })
    }

    /// The bytes.
    pub fn data(&self) -> &[u8] {
        &self.data
    }

    /// The bytes, without a copy.
    #[doc(hidden)]
    pub fn shared_data(&self) -> Bytes {
        self.data.clone()
    }

    /// The alignment, in bytes.
    pub fn alignment(&self) -> u32 {
        self.alignment
    }
}

#[derive(Default)]
struct Entry {
    blob: Option<Blob>,
    /// How many other resources have asked for this name.
    namesakes: u64,
}

#[derive(Default)]
pub(crate) struct Resources(Mutex<HashMap<Name, Entry>>);

impl Context {
    fn resource_table(&self) -> MutexGuard<'_, HashMap<Name, Entry>> {
        self.0.resources.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Makes a resource with no data yet, and returns its name: `wanted`, with a number added if that is taken.
    pub fn declare_resource(&self, wanted: impl AsRef<[u8]>) -> Name {
        let wanted = wanted.as_ref();
        let first_choice = self.intern(wanted);
        let mut table = self.resource_table();
        let mut name = first_choice;
        while table.contains_key(&name) && wanted != ELIDED_RESOURCE.as_bytes() {
            let namesakes = &mut table.entry(first_choice).or_default().namesakes;
            *namesakes += 1;
            name = self.intern([wanted, format!("_{namesakes}").as_bytes()].concat());
        }
        table.entry(name).or_default();
        name
    }

    /// Gives the resource `name` its data.
    pub fn set_resource(&self, name: Name, blob: Blob) {
        self.resource_table().entry(name).or_default().blob = Some(blob);
    }

    /// The data of the resource `name`, if it has any.
    pub fn resource(&self, name: Name) -> Option<Blob> {
        self.resource_table().get(&name)?.blob.clone()
    }

    /// `dense_resource<name> : ty`
    pub fn dense_resource(&self, ty: Type, name: Name) -> Result<Attr> {
        ensure!(ty.is_shaped(self), "a resource needs a tensor, vector or memref type, not {}", ty.brief(self));
        Ok(self.intern_attr(AttrKind::Resource { ty, name }))
    }
}
