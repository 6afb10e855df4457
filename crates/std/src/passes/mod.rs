//! The passes of MLIR's general library that need the meaning of memref, tensor and vector.

mod memory_spaces;
mod runtime_checks;
mod subsets;

use smalti_ir::{Ir, Op, Type, Value};
use smalti_passes::PassDef;

use crate::slices::{Mixed, MixedList};

/// All of them.
pub static PASSES: &[&PassDef] =
    &[&memory_spaces::BUBBLE_DOWN_CASTS, &runtime_checks::GENERATE_RUNTIME_VERIFICATION, &subsets::HOIST_SUBSETS];

/// The offsets, sizes and strides of an op that takes a slice. Its last operands are the dynamic ones among them.
fn slice_of(ir: &Ir, op: Op) -> Option<[MixedList; 3]> {
    let list = |name| op.attr(ir, name)?.as_int_array(ir, Type::I64);
    let statics = [list("static_offsets")?, list("static_sizes")?, list("static_strides")?];
    let counts = statics.map(crate::slices::dynamic_count);
    let operands = op.operands(ir);
    let mut dynamic: &[Value] = &operands[operands.len() - counts.iter().sum::<usize>()..];
    Some([0, 1, 2].map(|index| {
        let (own, rest) = dynamic.split_at(counts[index]);
        dynamic = rest;
        Mixed::join(statics[index], own)
    }))
}
