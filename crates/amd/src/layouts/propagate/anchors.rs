//! The ops whose layouts are fixed.
//!
//! An access is an anchor unless it is so small that its layout hardly matters. So is every op for which there is no
//! [rule](crate::layouts::rules) that relates the layouts of its operands and results, such as a dot.

use hashbrown::HashMap;
use smalti_ir::{Attr, Ir, Op, Traits, Value};

use crate::analysis::access::{Access, AccessKind};
use crate::analysis::links;
use crate::kind::Kind;
use crate::layouts::feeds::is_scale;
use crate::layouts::rules;
use crate::target::Workgroup;
use crate::tensors::{count, layout, result};

/// Through so many ops a load is followed on its way to a broadcast.
const MOST_OPS_BEFORE_BROADCAST: usize = 4;

/// For each anchor, the layout of each operand that is a tensor.
pub struct Anchors(HashMap<Op, Vec<Option<Attr>>>);

impl Anchors {
    /// The conversions must still be in place, since they give the operands their layouts.
    pub fn find(ir: &Ir, ops: &[Op], group: Workgroup) -> Self {
        let operand_layouts = |op: Op| op.operands(ir).iter().map(|&value| layout(ir, value)).collect();
        let anchors = ops.iter().filter(|&&op| is_anchor(ir, op, group));
        Self(anchors.map(|&op| (op, operand_layouts(op))).collect())
    }

    pub fn contains(&self, op: Op) -> bool {
        self.0.contains_key(&op)
    }

    /// The position and the layout of each tensor operand, if `op` is an anchor.
    pub fn operand_layouts(&self, op: Op) -> Option<impl Iterator<Item = (usize, Attr)>> {
        let layouts = self.0.get(&op)?.iter().enumerate();
        Some(layouts.filter_map(|(index, layout)| Some((index, (*layout)?))))
    }
}

fn is_anchor(ir: &Ir, op: Op, group: Workgroup) -> bool {
    let Some(access) = Access::of(ir, op) else { return !rules::is_known(ir, op) && !links::is_control(ir, op) };
    let is_small = count(ir, access.addresses()) < group.threads();
    match access.kind {
        AccessKind::Load => {
            let loaded = result(ir, op);
            let is_cheap_to_repeat =
                is_small || is_only_broadcast(ir, loaded, 0) || is_shuffled_scale(ir, loaded, false);
            access.is_volatile(ir) || !is_cheap_to_repeat
        }
        AccessKind::Store | AccessKind::Atomic => !is_small || !op.is_unused(ir),
        AccessKind::Copy => true,
    }
}

/// Whether all that is made of `value` is broadcast before anything else needs it.
fn is_only_broadcast(ir: &Ir, value: Value, depth: usize) -> bool {
    value.users(ir).all(|user| {
        let passes_on = match Kind::of(ir, user) {
            Kind::Broadcast => return true,
            Kind::ExpandDims | Kind::Reshape | Kind::ConvertLayout => true,
            _ => user.has(ir, Traits::ELEMENTWISE),
        };
        passes_on
            && depth < MOST_OPS_BEFORE_BROADCAST
            && user.results(ir).iter().all(|&result| is_only_broadcast(ir, result, depth + 1))
    })
}

/// Whether `value` only becomes the scales of dots, by way of a reshape. The kernel's author has then laid it out in
/// memory so that each lane can load its own.
fn is_shuffled_scale(ir: &Ir, value: Value, is_reshaped: bool) -> bool {
    value.uses(ir).all(|used| match Kind::of(ir, used.op) {
        Kind::Reshape => is_shuffled_scale(ir, result(ir, used.op), true),
        Kind::Trans | Kind::ConvertLayout => is_shuffled_scale(ir, result(ir, used.op), is_reshaped),
        _ => is_reshaped && is_scale(ir, used),
    })
}
