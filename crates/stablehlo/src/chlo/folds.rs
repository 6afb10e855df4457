//! What `canonicalize` does to the dialect.

use smalti_ir::{Attr, Ir};
use smalti_passes::rewrite::{Fold, Materialize};

use super::{ConstantLikeOp, ConstantOp};

pub(super) static CONSTANTS: Materialize = Materialize(|b, value, ty| {
    value.is_elements(b).then(|| ConstantOp::builder(b, value).result_types(&[ty]).value().ok())?
});

pub(super) static CONSTANT_LIKE: Fold = Fold(|ir, op, _| op.cast(ir).and_then(|op| splat(ir, op)).into());

fn splat(ir: &Ir, op: ConstantLikeOp) -> Option<Attr> {
    let ty = op.result(ir).ty(ir);
    let value = op.value(ir);
    let is_known = ty.has_static_shape(ir) && ty.shape(ir) == op.operand(ir).ty(ir).shape(ir);
    is_known.then(|| ir.dense_from_attrs(ty, &[value]).ok())?
}
