//! Limits on input, which lie far above real use.

/// How deeply regions, types, attributes and locations may nest in one piece of text or bytecode.
pub const MAX_NESTING: usize = 1000;

/// Runs one level of a recursion, on a fresh piece of stack if this one is nearly used up.
#[inline]
pub fn with_stack<T>(level: impl FnOnce() -> T) -> T {
    const RESERVE: usize = 128 << 10;
    const PIECE: usize = 2 << 20;
    stacker::maybe_grow(RESERVE, PIECE, level)
}
