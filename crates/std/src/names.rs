//! Names for the results of ops.

use smalti_ir::text::Namer;
use smalti_ir::{Ir, Op};

/// Names each result as its definition does.
pub(crate) fn by_definition(ir: &Ir, op: Op, namer: &mut Namer) {
    for (&result, def) in op.results(ir).iter().zip(op.def(ir).results) {
        namer.name(result, def.name);
    }
}
