//! Names for the results of ops.

use smalti_ir::text::Namer;
use smalti_ir::{Ir, Op};

/// Names each result as its definition does.
pub(crate) fn by_definition(ir: &Ir, op: Op, namer: &mut Namer) {
    op.results(ir).iter().zip(op.def(ir).results).for_each(|(&result, def)| namer.name(result, def.name));
}
