//! Modules, regions, blocks and values, and the places between ops.

mod blocks;
mod insertion;
mod module;
mod slices;
mod symbols;
mod values;

pub use blocks::Block;
pub use insertion::InsertionPoint;
pub use module::Module;
use pyo3::prelude::*;
pub use slices::{Slice, Source};
pub use values::{AsmState, Value, Variable, operand, push_operands};

pub fn add_classes(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<InsertionPoint>()?;
    module.add_class::<Module>()?;
    module.add_class::<symbols::SymbolTable>()?;
    blocks::add_classes(module)?;
    slices::add_classes(module)?;
    values::add_classes(module)
}
