//! Which calls may be inlined.

use smalti_ir::def::{RegionDef, RegionRule};
use smalti_ir::interfaces::{Inlinable, ReturnAsBranch};
use smalti_ir::symbols::{self, References};
use smalti_ir::{Function, Ir, Op, Traits};

use crate::calls::{Resolver, call_arguments, returns};

/// Implemented by an op inside which not every op is valid: tells whether the body of a function may be put there.
/// If not, the calls of that function inside the op stay.
pub struct AcceptsCallee(pub fn(&Ir, Op, Function) -> bool);

/// The number of ops in `callee`, if all may be moved and it does not call itself.
pub(super) fn movable_size(ir: &Ir, callee: Function, resolver: &mut Resolver) -> Option<usize> {
    let is_movable = callee.walk(ir).all(|op| may_move(ir, op) && resolver.callee(ir, op) != Some(callee));
    is_movable.then(|| callee.walk(ir).count() - 1)
}

/// Whether the body of `callee` would be valid in the place of `call`, and mean the same.
pub(super) fn can_inline_at(ir: &Ir, call: Op, callee: Function) -> bool {
    let Some(host) = call.parent_op(ir) else { return false };
    let accepts_callee =
        |outer: Op| outer.interface(ir).is_none_or(|AcceptsCallee(accepts)| accepts(ir, outer, callee));
    let keeps_symbols =
        || symbols::nearest_table(ir, call) == symbols::nearest_table(ir, callee) || !names_symbols(ir, callee);
    may_move(ir, call)
        && !call.has(ir, Traits::TERMINATOR)
        && host.def(ir).dialect.interface::<Inlinable>().is_some()
        && call.ancestors(ir).all(accepts_callee)
        && types_fit(ir, call, callee)
        && keeps_symbols()
        && (is_straight_line(ir, callee) || can_branch(ir, host, callee))
}

fn may_move(ir: &Ir, op: Op) -> bool {
    let rule = op.interface::<Inlinable>(ir).or_else(|| op.def(ir).dialect.interface());
    rule.is_some_and(|rule| rule.0(ir, op))
}

fn types_fit(ir: &Ir, call: Op, callee: Function) -> bool {
    let arguments = &call.operands(ir)[call_arguments(ir, call)];
    ir.types_of(arguments).eq(ir.types_of(callee.arguments(ir)))
        && returns(ir, callee).all(|end| end.operand_types(ir).eq(call.result_types(ir)))
}

fn names_symbols(ir: &Ir, function: Function) -> bool {
    let mut references = References::default();
    let mut is_found = false;
    for op in function.body(ir).walk(ir) {
        references.of_op(ir, op, &mut |_| is_found = true);
    }
    is_found
}

/// Whether `callee` is one block that returns.
fn is_straight_line(ir: &Ir, callee: Function) -> bool {
    let end = callee.body(ir).single_block(ir).and_then(|body| body.terminator(ir));
    end.is_some_and(|end| end.has(ir, Traits::RETURN_LIKE))
}

/// Whether `host` can take the blocks of `callee`, with a branch for each return.
fn can_branch(ir: &Ir, host: Op, callee: Function) -> bool {
    let allows_blocks = |region: &RegionDef| matches!(region.rule, RegionRule::Any | RegionRule::NonEmpty);
    !host.has(ir, Traits::SINGLE_BLOCK)
        && host.def(ir).terminator.is_none()
        && host.def(ir).regions.iter().all(allows_blocks)
        && returns(ir, callee).all(|end| end.interface::<ReturnAsBranch>(ir).is_some())
}
