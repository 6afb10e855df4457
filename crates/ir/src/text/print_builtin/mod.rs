//! Writing the builtin types, attributes and locations.

mod attrs;
mod elements;
mod locs;
mod resources;
mod types;

use hashbrown::HashMap;

use crate::{Attr, Name};

/// What has been written so far, each with its rank in order of appearance.
#[derive(Default)]
pub(in crate::text) struct BuiltinState {
    distinct: HashMap<Attr, usize>,
    resources: HashMap<Name, usize>,
    /// Where the text of the outermost location that is being written starts.
    loc_start: Option<usize>,
    /// Whether a location was too long. It and all later ones are left out.
    has_long_loc: bool,
}

fn rank_of_appearance<K: Eq + std::hash::Hash>(ranks: &mut HashMap<K, usize>, key: K) -> usize {
    let next = ranks.len();
    *ranks.entry(key).or_insert(next)
}
