//! What the definitions of the nvvm dialect cannot say as data.

use smallvec::smallvec;
use smalti_ir::def::Group;
use smalti_ir::interfaces::{Inlinable, UnknownOps};
use smalti_ir::{Attr, Context, Ir, Op, Result, Type, Types, ensure};

use super::{
    CacheModifier, CpAsyncSharedGlobalOp, FenceProxyOp, LdmatrixOp, MatchKind, MatchSyncOp, Proxy, Reduction,
    ReduxSyncOp, ShflSyncOp, StmatrixOp, VoteKind, VoteSyncOp,
};
use crate::llvm::struct_of;

pub static UNKNOWN_OPS: UnknownOps = UnknownOps;
pub static INLINABLE: Inlinable = Inlinable::ALWAYS;

pub fn is_multiple_of_8(cx: &Context, attr: Attr) -> bool {
    attr.as_int(cx).is_some_and(|value| value % 8 == 0)
}

/// `ty`, or if `has_flag` a struct of it and an i1.
fn flagged(cx: &Context, ty: Type, has_flag: bool) -> Result<Types> {
    Ok(smallvec![if has_flag { struct_of(cx, &[ty, Type::I1])? } else { ty }])
}

pub fn infer_shuffle(ir: &Ir, op: ShflSyncOp) -> Result<Types> {
    flagged(ir, op.val(ir).ty(ir), op.return_value_and_is_valid(ir))
}

pub fn infer_match(ir: &Ir, op: MatchSyncOp) -> Result<Types> {
    flagged(ir, Type::I32, op.kind(ir) == MatchKind::All)
}

pub fn infer_vote(ir: &Ir, op: VoteSyncOp) -> Result<Types> {
    Ok(smallvec![if op.kind(ir) == VoteKind::Ballot { Type::I32 } else { Type::I1 }])
}

pub fn verify_reduction(ir: &Ir, op: ReduxSyncOp) -> Result<()> {
    let kind = op.kind(ir);
    let is_float = op.val(ir).ty(ir) == Type::F32;
    let wants_float = matches!(kind, Reduction::Fmin | Reduction::Fmax);
    ensure!(is_float == wants_float, "'{}' needs {}", kind.keyword(), if wants_float { "f32" } else { "i32" });
    ensure!(is_float || !op.abs(ir) && !op.nan(ir), "'abs' and 'nan' need f32");
    Ok(())
}

pub fn verify_proxy_fence(ir: &Ir, op: FenceProxyOp) -> Result<()> {
    let kind = op.kind(ir);
    ensure!(!matches!(kind, Proxy::Tensormap | Proxy::Generic), "cannot fence the proxy '{}'", kind.keyword());
    ensure!(
        (kind == Proxy::AsyncShared) == op.space(ir).is_some(),
        "needs a 'space' with 'async.shared', and only then"
    );
    Ok(())
}

pub fn verify_small_copy(ir: &Ir, op: CpAsyncSharedGlobalOp) -> Result<()> {
    let is_valid = matches!((op.modifier(ir), op.size(ir)), (CacheModifier::Ca, 4 | 8 | 16) | (CacheModifier::Cg, 16));
    ensure!(is_valid, "can copy 4, 8 or 16 bytes with 'ca', and 16 with 'cg'");
    Ok(())
}

pub fn verify_box(ir: &Ir, op: Op) -> Result<()> {
    let group = op.def(ir).operands.iter().position(|operand| operand.name == "coordinates").unwrap_or_default();
    let rank = op.group(ir, Group::Operand(group as u8)).len();
    ensure!((1..=5).contains(&rank), "a box must have 1 to 5 coordinates, but has {rank}");
    Ok(())
}

fn check_matrix_count(count: i64) -> Result<()> {
    ensure!(matches!(count, 1 | 2 | 4), "can move 1, 2 or 4 matrices, not {count}");
    Ok(())
}

pub fn infer_matrices(ir: &Ir, op: LdmatrixOp) -> Result<Types> {
    check_matrix_count(op.num(ir))?;
    let registers = op.num(ir) as usize * if op.shape(ir).m(ir) == 16 { 2 } else { 1 };
    Ok(smallvec![if registers == 1 { Type::I32 } else { struct_of(ir, &vec![Type::I32; registers])? }])
}

pub fn verify_stored_matrices(ir: &Ir, op: StmatrixOp) -> Result<()> {
    check_matrix_count(op.sources(ir).len() as i64)
}
