//! Reading the builtin types, attributes and locations.

mod affine;
mod attrs;
mod elements;
mod locs;
mod numbers;
mod resources;
mod types;

use hashbrown::HashMap;

use super::parser::Parser;
use crate::{Attr, Name, Result};

/// Names that mean the same thing throughout one piece of text.
#[derive(Default)]
pub(in crate::text) struct BuiltinState {
    distinct: HashMap<i64, Attr>,
    /// The context's name for each resource of the text.
    resources: HashMap<Name, Name>,
}

impl Parser<'_> {
    /// Places an error that has no position yet at `offset`.
    #[inline]
    fn locate<T>(&self, offset: usize, result: Result<T>) -> Result<T> {
        result.map_err(|error| error.at(self.position(offset)))
    }
}
