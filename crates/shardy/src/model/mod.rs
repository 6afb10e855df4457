//! Shardings and rules as plain data, which is what the verifiers and passes compute with.

pub mod axis;
mod layout;
mod mesh;
mod projection;
mod rule;
pub(crate) mod rule_attr;

pub use layout::{Dim, Layout};
pub use mesh::MeshRef;
pub use projection::Projection;
pub use rule::Rule;
pub use rule::{Factor, FactorKind};
