//! `loop-invariant-subset-hoisting`
//!
//! A loop may carry a whole tensor only to read and rewrite the same part of it in each iteration. It can then carry that
//! part, which is read once before the loop and written once after it.
//!
//! The *chain* of a carried tensor leads from the loop's argument through insertions to the value that it yields. A pair of
//! an extraction and a later insertion leaves the chain if both name one subset, which does not change in the loop and
//! which no other op on the chain overlaps.

use smalti_ir::{Ir, Op, Place, Result, Value, bail};
use smalti_passes::PassDef;
use smalti_passes::rewrite::constant_value;

use super::slice_of;
use crate::scf::ForOp;
use crate::slices::Mixed;
use crate::tensor::{ExtractSliceOp, InsertSliceOp};
use crate::vector::{TransferReadOp, TransferWriteOp};

/// Has an `scf.for` carry the part of a tensor that it updates, in place of the whole.
pub static HOIST_SUBSETS: PassDef = PassDef::new(
    "loop-invariant-subset-hoisting",
    "Move the reading and writing of a fixed part of a tensor out of loops",
    |pass, root| {
        let loops: Vec<ForOp> =
            root.walk_post_order(pass).filter(|&op| op != root).filter_map(|op| op.cast(pass)).collect();
        for op in loops {
            // A hoisted part is carried as a new last value, and may have parts of its own.
            let mut position = 0;
            while position < op.results(pass).len() {
                match hoistable_pair(pass, op, position) {
                    Some([extraction, insertion]) => hoist(pass, op, position, extraction, insertion)?,
                    None => position += 1,
                }
            }
        }
        Ok(())
    },
);

/// The offset, the size and the stride in each dimension.
type Subset = Vec<[Mixed; 3]>;

// The operands of an insertion. An extraction has its tensor first.
const PART: usize = 0;
const DESTINATION: usize = 1;

/// What an extraction or an insertion names. `None` for any other op, and for a transfer that may leave out elements.
fn subset_of(ir: &Ir, op: Op) -> Option<Subset> {
    let folded = |index: Mixed| index.folded(ir, |constant| constant >= 0);
    if op.is::<ExtractSliceOp>(ir) || op.is::<InsertSliceOp>(ir) {
        let [offsets, sizes, strides] = slice_of(ir, op)?;
        return Some((0..offsets.len()).map(|dim| [offsets[dim], sizes[dim], strides[dim]].map(folded)).collect());
    }
    let (indices, mask, vector) = match (op.cast::<TransferReadOp>(ir), op.cast::<TransferWriteOp>(ir)) {
        (Some(read), _) => (read.indices(ir), read.mask(ir), op.results(ir)[0]),
        (_, Some(write)) => (write.indices(ir), write.mask(ir), op.operands(ir)[PART]),
        _ => return None,
    };
    if mask.is_some() || !crate::vector::is_plain_transfer(ir, op) {
        return None;
    }
    let shape = vector.ty(ir).shape(ir)?;
    let sizes = std::iter::repeat_n(1, indices.len().checked_sub(shape.len())?).chain(shape.iter().copied());
    Some(
        indices
            .iter()
            .zip(sizes)
            .map(|(&index, size)| [folded(Mixed::Dynamic(index)), Mixed::Static(size), Mixed::Static(1)])
            .collect(),
    )
}

fn is_insertion(ir: &Ir, op: Op) -> bool {
    op.is::<InsertSliceOp>(ir) || op.is::<TransferWriteOp>(ir)
}

/// The first index and the one after the last, if both are constants.
fn span(dim: [Mixed; 3]) -> Option<[i64; 2]> {
    let [Mixed::Static(offset), Mixed::Static(size), Mixed::Static(stride @ 1..)] = dim else { return None };
    Some([offset, (size - 1).checked_mul(stride)?.checked_add(offset)?.checked_add(1)?])
}

fn are_disjoint(first: &Subset, second: &Subset) -> bool {
    let mut spans = first.iter().zip(second).filter_map(|(&first, &second)| span(first).zip(span(second)));
    spans.any(|([start, end], [other_start, other_end])| end <= other_start || other_end <= start)
}

/// The ops on the chain of the carried value at `position`, in order. `None` if anything else uses the tensor.
fn chain(ir: &Ir, op: ForOp, position: usize) -> Option<Vec<(Op, Subset)>> {
    let body = op.regions(ir)[0].entry(ir)?;
    let end = body.terminator(ir)?;
    let mut tensor = body.arguments(ir)[1 + position];
    let mut ops = Vec::new();
    while tensor != end.operands(ir)[position] {
        let mut next = None;
        for user in tensor.users(ir) {
            let subset = subset_of(ir, user).filter(|_| user.parent_block(ir) == Some(body))?;
            if !is_insertion(ir, user) {
                ops.push((user, subset));
            } else if user.operands(ir)[PART] == tensor || next.replace((user, subset)).is_some() {
                return None;
            }
        }
        let (insertion, subset) = next?;
        ops.push((insertion, subset));
        tensor = insertion.results(ir)[0];
    }
    (tensor.users(ir).count() == 1).then_some(ops)
}

fn hoistable_pair(ir: &Ir, op: ForOp, position: usize) -> Option<[Op; 2]> {
    let shape = op.results(ir)[position].ty(ir).shape(ir).filter(|_| op.results(ir)[position].ty(ir).is_tensor(ir))?;
    let chain = chain(ir, op, position)?;
    let is_invariant = |value: &Value| {
        let owner = value.parent_block(ir).and_then(|block| block.parent_op(ir));
        !owner.is_some_and(|owner| op.is_ancestor_of(ir, owner))
    };
    for (extraction, subset) in &chain {
        let mut overlapping = chain.iter().filter(|(_, other)| !are_disjoint(subset, other));
        let (Some((first, _)), Some((insertion, written)), None) =
            (overlapping.next(), overlapping.next(), overlapping.next())
        else {
            continue;
        };
        let is_pair = first == extraction
            && !is_insertion(ir, *extraction)
            && is_insertion(ir, *insertion)
            && written == subset
            && extraction.results(ir)[0].ty(ir) == insertion.operands(ir)[PART].ty(ir);
        let mut other_operands =
            extraction.operands(ir)[1..].iter().chain(insertion.operands(ir).iter().skip(DESTINATION + 1));
        if is_pair && other_operands.all(is_invariant) && (runs_once_at_least(ir, op) || is_within(shape, subset)) {
            return Some([*extraction, *insertion]);
        }
    }
    None
}

/// A loop with no iterations would not have touched a subset that lies outside the tensor.
fn runs_once_at_least(ir: &Ir, op: ForOp) -> bool {
    let bound = |index: usize| constant_value(ir, op.operands(ir)[index])?.as_int(ir);
    bound(0).zip(bound(1)).is_some_and(|(lower, upper)| (0..upper).contains(&lower))
}

fn is_within(shape: &[i64], subset: &Subset) -> bool {
    subset.iter().zip(shape).all(|(&dim, &size)| span(dim).is_some_and(|[start, end]| start >= 0 && end <= size))
}

fn hoist(ir: &mut Ir, op: ForOp, position: usize, extraction: Op, insertion: Op) -> Result<()> {
    let Some(body) = op.regions(ir)[0].entry(ir) else { bail!("the loop has no body") };
    let Some(end) = body.terminator(ir) else { bail!("the body of the loop does not end") };
    let part = extraction.results(ir)[0];
    let [updated, destination] = [PART, DESTINATION].map(|index| insertion.operands(ir)[index]);
    let ty = part.ty(ir);

    // The loop carries the part as one more value.
    ir.set_operands(end, &[end.operands(ir), &[updated]].concat());
    let carried = ir.add_argument(body, ty, extraction.loc(ir));
    ir.replace_all_uses(part, carried);
    ir.insert(extraction, Place::Before(*op))?;
    ir.set_operand(extraction, 0, op.init_args(ir)[position]);
    ir.set_operands(op, &[op.operands(ir), &[part]].concat());
    ir.add_results(op, &[ty]);

    let whole = op.results(ir)[position];
    let last_part = op.results(ir)[op.results(ir).len() - 1];
    let written = insertion.results(ir)[0];
    ir.replace_all_uses(written, destination);
    ir.replace_all_uses(whole, written);
    ir.insert(insertion, Place::After(*op))?;
    ir.set_operand(insertion, PART, last_part);
    // If the loop no longer changes the tensor, an outer loop sees a chain that passes it by.
    let is_unchanged = end.operands(ir)[position] == body.arguments(ir)[1 + position];
    ir.set_operand(insertion, DESTINATION, if is_unchanged { op.init_args(ir)[position] } else { whole });
    if is_unchanged && body.arguments(ir)[1 + position].users(ir).count() == 1 {
        let first_init = op.operands(ir).len() - op.results(ir).len();
        ir.erase_operands(end, |index| index == position)?;
        ir.erase_arguments(body, |index| index == 1 + position)?;
        ir.erase_operands(op, |index| index == first_init + position)?;
        ir.erase_results(op, |index| index == position)?;
    }
    Ok(())
}
