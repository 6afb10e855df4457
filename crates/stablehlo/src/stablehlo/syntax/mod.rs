//! The parts of the dialect's text that formats cannot express.

mod attrs;
mod convolution;
mod operands;
mod regions;

pub(super) use attrs::*;
pub(super) use convolution::*;
pub(super) use operands::*;
pub(super) use regions::*;
