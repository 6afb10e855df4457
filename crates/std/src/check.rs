//! Checks that several dialects make.

use smalti_ir::{Ir, Result, Value, ensure};

/// Checks that two lists of values, each with what a message calls it, have the same types.
pub(crate) fn types_match(
    ir: &Ir,
    (name, values): (&str, &[Value]),
    (other_name, others): (&str, &[Value]),
) -> Result<()> {
    let text = |values: &[Value]| ir.display_with(|printer| printer.types(ir.types_of(values))).to_string();
    ensure!(
        ir.types_of(values).eq(ir.types_of(others)),
        "{name} ({}) must have the types of {other_name} ({})",
        text(values),
        text(others)
    );
    Ok(())
}
