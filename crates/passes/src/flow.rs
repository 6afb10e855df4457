//! How values are handed on by branches and by ops with regions, as [`Branch`] and [`RegionFlow`] describe it.
//!
//! A *link* is an operand together with an argument or result that gets its value. An `scf.for` with one iteration
//! argument has four: its initial value and the operand of its `scf.yield` each go to the argument and to the result.

use smalti_ir::interfaces::{Branch, RegionFlow, Transfer, Transfers};
use smalti_ir::{Attr, Ir, Op, Use, Value};

/// The ops that end the blocks of `op` and branch to no other block.
pub fn exits(ir: &Ir, op: Op) -> impl Iterator<Item = Op> {
    let blocks = op.regions(ir).iter().flat_map(|region| region.blocks(ir));
    blocks.filter_map(|block| block.terminator(ir)).filter(|end| end.successors(ir).is_empty())
}

/// Where control may go from `from`, which is `owner` or one of its [`exits`]. Without `constants`, every way counts.
pub fn transfers(ir: &Ir, owner: Op, from: Op, constants: Option<&[Option<Attr>]>) -> Option<Transfers> {
    owner.interface::<RegionFlow>(ir).map(|flow| flow.0(ir, owner, from, constants))
}

/// The arguments or results that get the operands of a transfer in `owner`.
pub fn inputs<'a>(ir: &'a Ir, owner: Op, transfer: &Transfer) -> &'a [Value] {
    let all = transfer.target.map_or(owner.results(ir), |region| region.arguments(ir));
    all.get(transfer.first_input..transfer.first_input + transfer.operands.len()).unwrap_or_default()
}

/// The links of `owner` and of its exits. An op without [`RegionFlow`] has none.
pub fn region_links(ir: &Ir, owner: Op) -> Vec<(Use, Value)> {
    let mut links = Vec::new();
    for op in std::iter::once(owner).chain(exits(ir, owner)) {
        for transfer in transfers(ir, owner, op, None).unwrap_or_default() {
            let operands = transfer.operands.clone().map(|index| Use { op, index });
            links.extend(operands.zip(inputs(ir, owner, &transfer).iter().copied()));
        }
    }
    links
}

/// The links from the branch `op` to its successor at `index`.
pub fn branch_links(ir: &Ir, op: Op, index: usize) -> impl Iterator<Item = (Use, Value)> {
    let positions = op.interface::<Branch>(ir).map_or(0..0, |branch| (branch.operands)(ir, op, index));
    positions.map(move |index| Use { op, index }).zip(op.successors(ir)[index].arguments(ir).iter().copied())
}
