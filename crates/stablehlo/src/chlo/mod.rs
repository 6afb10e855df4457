//! The `chlo` dialect: conveniences of the frameworks that XLA lowers to StableHLO.

mod broadcasting;
mod codec;
mod folds;
mod hooks;
mod legalize;
mod ragged;
mod scan;

#[doc(hidden)]
pub use legalize::expand_fma;
pub use legalize::{PASSES, legalize};

include!(concat!(env!("OUT_DIR"), "/chlo.rs"));
