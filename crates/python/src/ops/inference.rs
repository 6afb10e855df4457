//! Result types that jaxlib's builders infer, where the op's definition leaves them open.

use smalti::ir::{Type, Types};
use smalti::nvvm::{self, OpKind};
use smalti::{Ir, Op, llvm};

/// The address space of the shared memory of another block in the cluster.
const SHARED_CLUSTER: i64 = 7;

pub fn result_types(ir: &Ir, op: Op) -> smalti::Result<Types> {
    match OpKind::of(ir, op).filter(|_| !op.def(ir).infers_results()) {
        Some(OpKind::ConvertF32x4ToF4x4) => Ok([Type::I16][..].into()),
        Some(OpKind::ClusterlaunchcontrolQueryCancel) => {
            let is_flag = op.attr(ir, "query_type").is_some_and(|query| query == is_canceled(ir));
            Ok([if is_flag { Type::I1 } else { Type::I32 }][..].into())
        }
        Some(
            OpKind::MbarrierArrive
            | OpKind::MbarrierArriveDrop
            | OpKind::MbarrierArriveExpectTx
            | OpKind::MbarrierArriveDropExpectTx,
        ) => Ok(returns_state(ir, op).then_some(Type::I64).into_iter().collect()),
        _ => ir.infer_results(op),
    }
}

fn is_canceled(ir: &Ir) -> smalti::Attr {
    nvvm::LaunchQueryAttr::new_unchecked(ir, nvvm::LaunchQuery::IsCanceled).into()
}

/// An arrival gives the barrier's state unless the barrier is another block's, or the arrival has a predicate.
fn returns_state(ir: &Ir, op: Op) -> bool {
    let pointer = op.operand_types(ir).next().and_then(|ty| llvm::PointerType::cast(ir, ty));
    pointer.is_none_or(|pointer| pointer.address_space(ir) != SHARED_CLUSTER) && op.operands(ir).len() < 3
}
