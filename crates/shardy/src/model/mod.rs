//! Shardings and rules as plain data, which is what the verifiers and passes compute with.

pub(crate) mod axis;
mod layout;
mod mesh;
mod projection;
mod rule;
pub(crate) mod rule_attr;

pub(crate) use layout::{Dim, Layout};
pub(crate) use mesh::MeshRef;
pub(crate) use projection::Projection;
pub(crate) use rule::Rule;
pub use rule::{Factor, FactorKind};
