//! The `chlo` dialect: conveniences of the frameworks that XLA lowers to StableHLO.

mod broadcasting;
mod codec;
mod folds;
mod hooks;
mod ragged;
mod scan;

include!(concat!(env!("OUT_DIR"), "/chlo.rs"));
