//! Ordering the work of loops so that memory and matrix cores are busy at once, after they are
//! [pipelined](crate::pipeline).

mod copies;
mod hints;
mod order;
mod pingpong;

pub use copies::{coalesce_async_copies, count_async_instructions, direct_copy_width};
pub use hints::{insert_hints, lower_hints};
pub use order::reorder_instructions;
pub use pingpong::block_pingpong;
