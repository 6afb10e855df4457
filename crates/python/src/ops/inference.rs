//! Result types that jaxlib's builders infer, where the op's definition leaves them open.

use smalti::ir::{Shape, Type, Types, ensure, error};
use smalti::nvvm::{self, OpKind};
use smalti::{Ir, Op, llvm, tt};

/// The address space of the shared memory of another block in the cluster.
const SHARED_CLUSTER: i64 = 7;

pub fn result_types(ir: &Ir, op: Op) -> smalti::Result<Types> {
    if op.def(ir).infers_results() {
        return ir.infer_results(op);
    }
    if let Some(kind) = tt::OpKind::of(ir, op) {
        return rearranged(ir, op, kind).map_err(|error| op.blame(ir, error));
    }
    match OpKind::of(ir, op) {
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

/// The results of a Triton op that rearranges a tensor which has no layout yet.
fn rearranged(ir: &Ir, op: Op, kind: tt::OpKind) -> smalti::Result<Types> {
    let types: Types = op.operand_types(ir).collect();
    ensure!(
        types.iter().all(|ty| ty.encoding(ir).is_none()),
        "a result with a layout is not inferred: give `results=`"
    );
    let shape_of = |index: usize| types.get(index).and_then(|ty| ty.shape(ir)).map(Shape::from_slice);
    let at = |number: i64| usize::try_from(number).ok();
    let shape = shape_of(0).and_then(|mut source| match kind {
        tt::OpKind::Gather => shape_of(1),
        tt::OpKind::Split => source.pop().map(|_| source),
        tt::OpKind::Trans => {
            let order = op.attr(ir, "order")?.as_int_array(ir, Type::I32)?;
            order.iter().map(|&dim| source.get(at(dim)?).copied()).collect()
        }
        tt::OpKind::ExpandDims => {
            source.insert(at(op.attr(ir, "axis")?.as_int(ir)?).filter(|&axis| axis <= source.len())?, 1);
            Some(source)
        }
        _ => None,
    });
    let shape = shape.ok_or_else(|| error!("its operands and attributes give no result type"))?;
    let element = types[0].element(ir);
    let ty = if shape.is_empty() { element } else { ir.tensor(&shape, element) };
    Ok(smallvec::smallvec![ty; op.def(ir).results.len()])
}

fn is_canceled(ir: &Ir) -> smalti::Attr {
    nvvm::LaunchQueryAttr::new_unchecked(ir, nvvm::LaunchQuery::IsCanceled).into()
}

/// An arrival gives the barrier's state unless the barrier is another block's, or the arrival has a predicate.
fn returns_state(ir: &Ir, op: Op) -> bool {
    let pointer = op.operand_types(ir).next().and_then(|ty| llvm::PointerType::cast(ir, ty));
    pointer.is_none_or(|pointer| pointer.address_space(ir) != SHARED_CLUSTER) && op.operands(ir).len() < 3
}
