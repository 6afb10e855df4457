//! The pass manager, the rewriter and the dialect-free transforms of smalti.
