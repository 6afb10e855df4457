//! Ordering the work of loops so that memory and matrix cores are busy at once.

mod copies;
mod held;
mod hints;
mod order;
mod overlap;
mod pingpong;
mod pipeline;
mod prefetch;
mod pressure;
mod streams;

pub use copies::{coalesce_async_copies, count_async_instructions, direct_copy_width};
pub use hints::{insert_hints, lower_hints};
pub use order::reorder_instructions;
pub use pingpong::block_pingpong;
pub use pipeline::{PipelineOptions, STAGES, stream_pipeline};
