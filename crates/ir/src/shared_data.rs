//! Large constants that stay in the input which they were read from.
//!
//! Bytecode holds the weights of a model just as an attribute does. A context that has been [given](Context::share_input)
//! the whole input recognises such data by its address, and keeps a reference to it in place of a copy.

use std::sync::{PoisonError, RwLock};

pub use bytes::Bytes;

use crate::attrs::StoredAttr;
use crate::{Attr, Context};

/// The number of bytes from which data is shared.
pub(crate) const LARGE_DATA: usize = 16 << 10;

#[derive(Default)]
pub(crate) struct Inputs(RwLock<Vec<Bytes>>);

impl Context {
    /// Lets resources, and constants of 16 KiB or more, that are read from `input` refer to it, so that they are not
    /// copied. The context keeps `input` for as long as it lives.
    ///
    /// This gains something only for bytecode, since text holds its data as digits.
    pub fn share_input(&self, input: Bytes) {
        self.0.inputs.0.write().unwrap_or_else(PoisonError::into_inner).push(input);
    }

    /// `data` as a part of a shared input, or else as a copy.
    pub(crate) fn shared_or_copied(&self, data: &[u8]) -> Bytes {
        let wanted = data.as_ptr_range();
        let holds_data = |input: &&Bytes| {
            let whole = input.as_ptr_range();
            whole.start <= wanted.start && wanted.end <= whole.end
        };
        let inputs = self.0.inputs.0.read().unwrap_or_else(PoisonError::into_inner);
        match inputs.iter().rfind(holds_data) {
            Some(input) => input.slice_ref(data),
            None => Bytes::copy_from_slice(data),
        }
    }
}

impl Attr {
    /// The data of dense numbers, without a copy, if it is large.
    #[doc(hidden)]
    pub fn large_data(self, cx: &Context) -> Option<Bytes> {
        match cx.0.attrs.get(self.0)? {
            StoredAttr::LargeDense { data, .. } => Some(Bytes::clone(data)),
            _ => None,
        }
    }
}
