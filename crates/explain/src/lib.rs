//! Reports on how a program is sharded and what that costs, and pictures of layouts.
//!
//! [`shard`] makes a [`ShardReport`], which is plain data and shows itself as text, JSON or a page.

mod bytes;
#[doc(hidden)]
pub mod grid;
mod options;
mod report;
mod show;
mod study;

pub use bytes::{parse_bytes, readable as readable_bytes};
pub use options::ShardOptions;
pub use report::*;
pub use study::{shard, shard_with};
