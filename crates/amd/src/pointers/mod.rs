//! Addressing memory as one base and small offsets.

mod buffers;
mod chains;
mod split;
mod terms;

pub use buffers::convert_to_buffer_ops;
pub use chains::collapse_long_chains;
use smalti_ir::{Function, Ir, Value};
pub use split::canonicalize_pointers;

/// Whether `pointer` is an argument whose accesses are promised to lie in the 2 GiB that follow it.
fn is_small_argument(ir: &Ir, pointer: Value) -> bool {
    if pointer.defining_op(ir).is_some() {
        return false;
    }
    let owner = pointer.parent_block(ir).and_then(|block| block.parent_op(ir));
    let Some(function) = owner.and_then(|owner| Function::of(ir, owner)) else { return false };
    let range = function.argument_attrs(ir, pointer.position(ir)).get(ir, "tt.pointer_range");
    range.and_then(|bits| bits.as_int(ir)) == Some(32)
}
