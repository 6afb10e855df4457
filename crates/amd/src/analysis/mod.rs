//! What can be known about a kernel without changing it.

pub mod access;
pub mod axes;
pub mod links;
pub mod ranges;
