//! Triton's dialects, and the algebra of their layouts.
//!
//! ```
//! use smalti::triton::layout::Distributed;
//!
//! let cx = smalti::context();
//! let blocked = "#ttg.blocked<{sizePerThread = [4], threadsPerWarp = [64], warpsPerCTA = [1], order = [0]}>";
//! let layout = Distributed::new(&cx, cx.parse_attr(blocked)?, &[256])?;
//! let holder = layout.holder(9).unwrap();
//! assert_eq!((holder.lane, holder.register), (2, 1));
//! # Ok::<(), smalti::Error>(())
//! ```

pub use smalti_triton::{amdg, layout, tt, ttg};
