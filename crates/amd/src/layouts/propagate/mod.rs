//! Propagating the layouts of anchors over the rest of a kernel, so that few conversions remain.
//!
//! A layout says which thread holds which element of a tensor. A conversion between two layouts usually goes through
//! shared memory, and so costs far more than computing an address a second time.
//!
//! 1. [`anchors`] finds the ops whose layouts are fixed, such as dots and large accesses. Then all conversions are
//!    erased.
//! 2. [`assign`] gives each value that depends on an anchor the layout of the heaviest anchor that reaches it.
//! 3. [`rewrite`] gives each op its operands in the layout that it needs. A value with an assigned layout is converted.
//!    Any other, such as an address or a mask, is rematerialized: it is computed anew in each layout that is asked for.
//!
//! ```text
//! %range = tt.make_range                  no layout assigned: made twice, in #a and in #b
//! %x = tt.load (%p + %range)   in #a      anchor
//! %y = math.exp %x                        assigned #a
//! tt.store (%q + %range), %y   in #b      anchor: the one conversion is that of %y, from #a to #b
//! ```
//!
//! After step 2 every tensor either has an assigned layout, or comes from an op that can be rematerialized. So step 3
//! can supply any value in any layout, and the result is valid whichever layouts step 2 has chosen.

mod anchors;
mod assign;
mod rewrite;

use anchors::Anchors;
use hashbrown::HashMap;
use smalti_ir::{Attr, Ir, Op, Result, Value, effects};
use smalti_triton::ttg;

use super::default_layout;
use super::rules::{backward, forward};
use crate::analysis::access::{Access, AccessKind};
use crate::prepare::prune;
use crate::target::Workgroup;
use crate::tensors::{is_tensor, result, shape};

/// Keeps the layouts of the anchors in `root`, and chooses all others anew.
pub fn propagate_layouts(ir: &mut Ir, root: Op) -> Result<()> {
    let group = Workgroup::around(ir, root)?;
    let (conversions, ops): (Vec<Op>, Vec<Op>) = root.walk(ir).partition(|op| op.is::<ttg::ConvertLayoutOp>(ir));
    let anchors = Anchors::find(ir, &ops, group);
    for conversion in conversions {
        let source = conversion.operands(ir)[0];
        ir.replace(conversion, &[source])?;
    }

    let mut propagation = Propagation { group, ops, anchors, assigned: Candidates::default() };
    propagation.assign_layouts(ir)?;
    rewrite::rewrite(ir, &propagation)?;
    prune(ir, root)
}

/// How much it costs to convert away from a layout. The fields compare in their order.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Weight {
    /// Whether the layout comes from a matrix instruction.
    is_matrix: bool,
    /// The size of the tensor that the layout was chosen for.
    elements: i64,
}

#[derive(Clone, Copy)]
struct Candidate {
    layout: Attr,
    weight: Weight,
}

/// For each value, the heaviest layout that has been offered. Among equals the first one counts.
#[derive(Default)]
struct Candidates(HashMap<Value, Candidate>);

impl Candidates {
    fn get(&self, value: Value) -> Option<Candidate> {
        self.0.get(&value).copied()
    }

    /// Tells whether `candidate` is taken for any of `values`.
    fn offer(&mut self, values: impl IntoIterator<Item = Value>, candidate: Candidate) -> bool {
        let mut is_taken = false;
        for value in values {
            if self.get(value).is_none_or(|old| old.weight < candidate.weight) {
                self.0.insert(value, candidate);
                is_taken = true;
            }
        }
        is_taken
    }

    fn heaviest(&self, values: &[Value]) -> Option<Candidate> {
        values.iter().filter_map(|&value| self.get(value)).reduce(|a, b| if b.weight > a.weight { b } else { a })
    }
}

/// Layouts in which an op can work. All of its tensor operands have one, and so have all of its results.
struct OpLayouts {
    operands: Attr,
    results: Attr,
}

/// What the first two steps find out, for the third.
struct Propagation {
    group: Workgroup,
    /// All ops but the conversions, in program order.
    ops: Vec<Op>,
    anchors: Anchors,
    assigned: Candidates,
}

fn tensors_among<'a>(ir: &'a Ir, values: &'a [Value]) -> impl Iterator<Item = Value> + 'a {
    values.iter().copied().filter(|&value| is_tensor(ir, value))
}

fn has_tensor(ir: &Ir, values: &[Value]) -> bool {
    tensors_among(ir, values).next().is_some()
}

impl Propagation {
    /// Whether `op` may be computed again, where it stands, in another layout.
    fn can_rematerialize(&self, ir: &Ir, op: Op) -> bool {
        let is_load = Access::of(ir, op).is_some_and(|access| access.kind == AccessKind::Load);
        !self.anchors.contains(op) && op.regions(ir).is_empty() && (is_load || effects::is_effect_free(ir, op))
    }

    fn or_default(&self, ir: &Ir, layout: Option<Attr>, value: Value) -> Result<Attr> {
        match layout {
            Some(layout) => Ok(layout),
            None => default_layout(ir, shape(ir, value), self.group),
        }
    }

    /// Layouts for `op`, with the `wanted` one for its results if the op can give that.
    fn layouts_for(&self, ir: &Ir, op: Op, wanted: Option<Attr>) -> Result<OpLayouts> {
        let Some(first_operand) = tensors_among(ir, op.operands(ir)).next() else {
            let layout = self.or_default(ir, wanted, result(ir, op))?;
            return Ok(OpLayouts { operands: layout, results: layout });
        };
        let assigned = self.assigned.heaviest(op.operands(ir)).map(|candidate| candidate.layout);
        if let Some(results) = wanted {
            // Several layouts of the operands may lead there. The one that they have needs no conversion.
            if let Some(operands) = assigned
                && forward(ir, op, operands)? == wanted
            {
                return Ok(OpLayouts { operands, results });
            }
            if let Some(operands) = backward(ir, op, results)? {
                return Ok(OpLayouts { operands, results });
            }
        }
        let operands = self.or_default(ir, assigned, first_operand)?;
        let results = if has_tensor(ir, op.results(ir)) { forward(ir, op, operands)? } else { None };
        Ok(OpLayouts { operands, results: results.unwrap_or(operands) })
    }
}
