//! The IR core of smalti: types, attributes, ops, the verifier and MLIR's text.
