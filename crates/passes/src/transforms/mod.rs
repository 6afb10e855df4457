//! Passes that work through traits and interfaces, and so on any dialect.

mod canonicalize;
mod symbol_dce;
mod unreachable;

pub use canonicalize::CANONICALIZE;
pub use symbol_dce::{SYMBOL_DCE, erase_dead_symbols};
pub use unreachable::erase_unreachable_blocks;

use crate::PassDef;

/// All of them.
pub static PASSES: &[&PassDef] = &[&CANONICALIZE, &SYMBOL_DCE];
