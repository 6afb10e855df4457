//! Shardings and rules as plain data, which is what the verifiers and passes compute with.

pub mod axis;
mod mesh;
mod projection;
mod rule;
pub(crate) mod rule_attr;
mod sharding;
#[cfg(test)]
pub(crate) mod testing;

pub use mesh::MeshRef;
pub use projection::Projection;
pub use rule::{Factor, FactorKind, Rule};
pub use sharding::{DimSharding, TensorSharding};
