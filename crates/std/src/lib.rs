//! MLIR's standard dialects for smalti.

pub mod func;
