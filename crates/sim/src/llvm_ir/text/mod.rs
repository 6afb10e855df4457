//! Reading LLVM IR as LLVM prints it: one statement to a line.

mod cursor;
mod outline;
mod source;
mod types;

pub use cursor::{Cursor, unescape};
pub use outline::{Block, Body, Outline, Statement};
pub use source::Source;
pub use types::{LeafLayout, MAX_DEPTH, Type, address_space};
