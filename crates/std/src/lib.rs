//! MLIR's standard dialects for smalti.
