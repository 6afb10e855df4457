//! The cf dialect: branches between blocks.

mod canonical;
mod hooks;
mod switch;

pub use switch::{Case, switch};

include!(concat!(env!("OUT_DIR"), "/cf.rs"));
