//! MLIR bytecode for smalti.
