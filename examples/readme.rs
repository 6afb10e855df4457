//! Makes a test of the README's Rust.

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
