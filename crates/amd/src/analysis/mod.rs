//! What can be known about a kernel without changing it.

pub mod access;
pub mod alignment;
#[cfg(test)]
mod checker;
pub mod links;
pub mod origins;
pub mod ranges;
pub mod writes;
