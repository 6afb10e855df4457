//! Triton for smalti: the dialects in which its kernels are written, as Triton 3.9.0 prints them.
//!
//! The spellings of Triton 3.4.0 and later are read too.

pub mod amdg;
mod effects;
pub mod layout;
pub mod tt;
pub mod ttg;
mod types;
