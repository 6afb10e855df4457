//! What a kernel promises about its arguments, and with `tl.multiple_of` and its like about results.

use smalti_ir::{Attr, Function, Ir, Op, Value};

use super::facts::{AxisInfo, Facts, divisibility_of, sizes, unit};

const CONTIGUITY: &str = "tt.contiguity";
const DIVISIBILITY: &str = "tt.divisibility";
const CONSTANCY: &str = "tt.constancy";

/// Whether `op` promises something about its results, which is lost if they are computed in another way.
pub fn has_hints(ir: &Ir, op: Op) -> bool {
    [CONTIGUITY, DIVISIBILITY, CONSTANCY].iter().any(|hint| op.attr(ir, hint).is_some())
}

/// A hint is one number, or one for each axis.
fn number(ir: &Ir, hint: Attr, axis: usize) -> Option<i64> {
    match hint.as_dense(ir) {
        Some(list) => list.get(ir, axis as u64)?.as_int(ir),
        None => hint.as_int(ir),
    }
}

/// Replaces the `facts` about `value`, which `op` defines, by those that are promised.
pub fn apply(ir: &Ir, op: Op, value: Value, facts: &mut Facts) {
    let attributes = match Function::of(ir, op) {
        Some(function) if value.parent_block(ir).is_some_and(|block| block.is_entry(ir)) => {
            function.argument_attrs(ir, value.position(ir))
        }
        None if value.defining_op(ir).is_some() => op.discardable_attrs(ir),
        _ => return,
    };
    if attributes.is_empty() {
        return;
    }
    for (axis, (info, size)) in facts.axes.iter_mut().zip(sizes(ir, value)).enumerate() {
        let promised = |name: &str| number(ir, attributes.get(ir, name)?, axis).map(divisibility_of);
        if let Some(contiguity) = promised(CONTIGUITY) {
            let contiguity = contiguity.min(size);
            *info = AxisInfo { contiguity, ..info.cut(contiguity, unit(ir, value)) };
        }
        if let Some(divisibility) = promised(DIVISIBILITY) {
            info.divisibility = divisibility;
        }
        if let Some(constancy) = promised(CONSTANCY) {
            info.constancy = constancy.min(size);
        }
    }
}
