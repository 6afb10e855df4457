//! Putting a copy of a function's body in the place of a call.

use smalti_ir::interfaces::ReturnAsBranch;
use smalti_ir::{
    Block, Builder, Context, Function, Ir, Loc, LocKind, Mapping, Op, Place, Region, Result, Traits, Value,
};

use crate::calls::call_arguments;

/// Replaces `call` by a copy of the body of `callee`, and gives the copied ops. Of those, the returns are erased.
pub(super) fn inline_call(ir: &mut Ir, call: Op, callee: Function) -> Result<Vec<Op>> {
    let copy = ir.create_region();
    ir.clone_region_into(callee.body(ir), copy, &mut Mapping::new())?;
    let ops: Vec<Op> = copy.walk(ir).collect();
    add_call_site(ir, copy, &ops, call.loc(ir));

    let blocks: Vec<Block> = copy.blocks(ir).collect();
    let operands = call.operands(ir)[call_arguments(ir, call)].to_vec();
    let ends = blocks.iter().filter_map(|block| block.terminator(ir));
    let returns: Vec<Op> = ends.filter(|end| end.has(ir, Traits::RETURN_LIKE)).collect();
    if let ([body], [end]) = (&blocks[..], &returns[..]) {
        ir.inline_block(*body, Place::Before(call), &operands)?;
        let results = end.operands(ir).to_vec();
        ir.erase(*end)?;
        ir.replace(call, &results)?;
    } else {
        splice_blocks(ir, call, &blocks, &returns, &operands)?;
    }
    ir.erase_region(copy)?;
    Ok(ops)
}

/// Makes the locations of `ops`, which are those in `body`, and of all block arguments say that `caller` called them.
fn add_call_site(ir: &mut Ir, body: Region, ops: &[Op], caller: Loc) {
    let nested_blocks = ops.iter().flat_map(|op| op.regions(ir)).flat_map(|region| region.blocks(ir));
    let blocks = body.blocks(ir).chain(nested_blocks);
    let arguments: Vec<Value> = blocks.flat_map(|block| block.arguments(ir)).copied().collect();
    for &op in ops {
        ir.set_loc(op, called_from(ir, op.loc(ir), caller));
    }
    for argument in arguments {
        ir.set_value_loc(argument, called_from(ir, argument.loc(ir), caller));
    }
}

/// `loc` with `caller` added at the outer end of its chain of call sites.
fn called_from(cx: &Context, mut loc: Loc, caller: Loc) -> Loc {
    let mut frames = Vec::new();
    while let LocKind::CallSite { callee, caller } = loc.kind(cx) {
        frames.push(callee);
        loc = caller;
    }
    frames.into_iter().chain([loc]).rfold(caller, |outer, frame| cx.call_site_loc(frame, outer))
}

/// Puts `blocks` in the place of `call`, with each of `returns` turned into a branch to what follows the call.
fn splice_blocks(ir: &mut Ir, call: Op, blocks: &[Block], returns: &[Op], operands: &[Value]) -> Result<()> {
    let (Some(before), Some(region)) = (call.parent_block(ir), call.parent_region(ir)) else { return Ok(()) };
    let after = ir.split_block_before(call)?;
    for &block in blocks {
        ir.insert_block(block, region, Some(after))?;
    }
    for &end in returns {
        let values = end.operands(ir).to_vec();
        let loc = end.loc(ir);
        if let Some(as_branch) = end.interface::<ReturnAsBranch>(ir) {
            as_branch.0(&mut Builder::at(ir, Place::Before(end)).with_loc(loc).unchecked(), after, &values)?;
            ir.erase(end)?;
        }
    }
    let results: Vec<Value> = (0..call.results(ir).len())
        .map(|index| ir.add_argument(after, call.results(ir)[index].ty(ir), call.loc(ir)))
        .collect();
    ir.replace(call, &results)?;
    ir.inline_block(blocks[0], Place::End(before), operands)
}
