//! The sizes on the two sides of a `shard_map`.

use smalti_ir::{Ir, Op, Result};
use smalti_shardy::{self as sdy, ManualComputationOp, TensorShardingAttr};

use super::Input;
use super::types::{set_shape, shape_of};
use crate::returned;

/// Into how many pieces the manual axes of `op` cut each dimension.
fn piece_counts(ir: &Ir, op: ManualComputationOp, sharding: TensorShardingAttr) -> Vec<i64> {
    let mesh = sdy::mesh_of(ir, op, sharding);
    let is_manual = |axis: &sdy::AxisRefAttr| op.manual_axes(ir).axes(ir).iter().any(|it| it.name(ir) == axis.name(ir));
    let pieces = |dim: sdy::DimensionShardingAttr| {
        dim.axes(ir).iter().filter(is_manual).filter_map(|axis| axis.size(ir, mesh?)).product()
    };
    sharding.dim_shardings(ir).iter().map(pieces).collect()
}

/// What the body of `op` gets.
pub fn local_inputs(ir: &Ir, op: ManualComputationOp) -> Result<Vec<Input>> {
    let mut inputs = Input::operands(ir, *op);
    for (input, sharding) in inputs.iter_mut().zip(op.in_shardings(ir).shardings(ir).iter()) {
        let Some(whole) = input.ty.shape(ir) else { continue };
        let mut local = Vec::new();
        for (&size, pieces) in whole.iter().zip(piece_counts(ir, op, sharding)) {
            if size % pieces != 0 {
                return Err(op.error(ir, format!("cannot cut a dimension of size {size} into {pieces} pieces")));
            }
            local.push(size / pieces);
        }
        input.ty = input.ty.with_shape(ir, &local);
    }
    Ok(inputs)
}

/// Gives the results of `op` their sizes, once its body is refined.
pub fn refine_results(ir: &mut Ir, op: ManualComputationOp) -> Result<()> {
    let shardings: Vec<TensorShardingAttr> = op.out_shardings(ir).shardings(ir).iter().collect();
    for (index, sharding) in shardings.into_iter().enumerate() {
        let result = Op::from(op).results(ir)[index];
        if !result.ty(ir).is_tensor(ir) {
            continue;
        }
        let local = shape_of(ir, returned(ir, op.body(ir))[index]);
        let sizes =
            local.into_iter().zip(piece_counts(ir, op, sharding)).map(|(size, pieces)| size.checked_mul(pieces));
        let whole: Vec<i64> = sizes.collect::<Option<_>>().ok_or_else(|| op.error(ir, "a result's size overflows"))?;
        set_shape(ir, result, &whole)?;
    }
    Ok(())
}
