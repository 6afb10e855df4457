//! Blobs that `dense_resource` attributes refer to.

#[derive(Default)]
pub(crate) struct Resources {}
