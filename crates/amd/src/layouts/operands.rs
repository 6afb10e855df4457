//! Shortening the ways of a dot's operands and result through shared memory.

use smalti_ir::{Ir, Op, Place, Result, Use, Value};
use smalti_triton::layout::Distributed;
use smalti_triton::{tt, ttg};

use super::{blocked, is_matrix, settle};
use crate::Arch;
use crate::analysis::access::{Access, Kind, WIDEST_BYTES};
use crate::analysis::axes::Axes;
use crate::prepare::forbids_hoisting;
use crate::target::Workgroup;
use crate::tensors::{self, all, bytes, element, is_inside, result, work_in};

/// The way from a load to an operand of a dot.
#[derive(Clone)]
pub struct Feed {
    pub load: Access,
    /// The transpositions on the way, from the first.
    pub transposes: Vec<tt::TransOp>,
    /// The last op, which gives the operand's layout.
    pub conversion: ttg::ConvertLayoutOp,
    /// That layout, unless this is the way of a scale.
    operand: Option<ttg::DotOperandAttr>,
}

/// Whether `used` is as the scales of a dot.
pub fn is_scale(ir: &Ir, used: Use) -> bool {
    used.op.is::<tt::DotScaledOp>(ir) && used.index > 2
}

impl Feed {
    pub fn inside(ir: &Ir, root: Op) -> Vec<Self> {
        all(ir, root).into_iter().filter_map(|conversion| Self::ending_in(ir, conversion)).collect()
    }

    fn ending_in(ir: &Ir, conversion: ttg::ConvertLayoutOp) -> Option<Self> {
        let converted = result(ir, conversion);
        let operand = ttg::DotOperandAttr::cast(ir, tensors::layout(ir, converted)?);
        if operand.is_none() && !converted.uses(ir).all(|used| is_scale(ir, used)) {
            return None;
        }
        let (mut source, mut transposes) = (conversion.src(ir), Vec::new());
        while let Some(trans) = source.producer::<tt::TransOp>(ir) {
            transposes.insert(0, trans);
            source = trans.src(ir);
        }
        let load = Access::of(ir, source.defining_op(ir)?).filter(|access| access.kind == Kind::Load)?;
        Some(Self { load, transposes, conversion, operand })
    }

    /// The ops behind the load.
    pub fn ops(&self) -> impl Iterator<Item = Op> {
        self.transposes.iter().map(|trans| **trans).chain([*self.conversion])
    }

    /// The axis of the load that becomes this `axis` of the operand.
    pub fn loaded_axis(&self, ir: &Ir, axis: usize) -> usize {
        self.transposes.iter().rev().fold(axis, |axis, trans| trans.order(ir)[axis] as usize)
    }
}

/// Where an operand is not consecutive along the axis that is summed over, has each thread load several rows of it.
/// The thread then transposes them in its registers, and both sides of shared memory use wide accesses.
pub fn transpose_in_threads(ir: &mut Ir, root: Op) -> Result<()> {
    let (group, arch) = (Workgroup::around(ir, root)?, Arch::around(ir, root)?);
    let mut changes = Vec::new();
    for feed in Feed::inside(ir, root) {
        let (loaded, Some(operand)) = (result(ir, feed.load.op), feed.operand) else { continue };
        // gfx950 transposes such elements as it reads them.
        if arch == Arch::Gfx950 && bytes(ir, element(ir, loaded)) <= 2 {
            continue;
        }
        let axis = feed.loaded_axis(ir, tensors::shape(ir, loaded).len() - 1 - operand.op_idx(ir) as usize);
        let Some(old) = tensors::layout(ir, loaded).and_then(|layout| ttg::BlockedAttr::cast(ir, layout)) else {
            continue;
        };
        let (shape, mut per_thread) = (tensors::shape(ir, loaded), old.size_per_thread(ir).to_vec());
        let spare = tensors::count(ir, loaded) / group.threads() / per_thread.iter().product::<i64>();
        let widest = i64::from(WIDEST_BYTES / bytes(ir, element(ir, loaded)));
        let rows = spare.min(operand.k_width(ir)).min(widest).min(shape[axis]);
        if old.order(ir)[0] != axis as i64 && per_thread[axis] == 1 && rows > 1 {
            per_thread[axis] = rows;
            changes.push((feed.load.op, blocked(ir, shape, &per_thread, old.order(ir), group)?));
        }
    }
    apply(ir, root, changes)
}

fn apply(ir: &mut Ir, root: Op, changes: Vec<(Op, smalti_ir::Attr)>) -> Result<()> {
    changes.iter().try_for_each(|&(op, layout)| work_in(ir, op, layout))?;
    if changes.is_empty() { Ok(()) } else { settle(ir, root) }
}

/// Stores the result of a dot from its own layout, if neighbouring lanes then write neighbouring memory, or if a
/// thread has only one store to make. Otherwise each store touches many cache lines, and a conversion is cheaper, unless
/// the result is larger than shared memory.
pub fn store_from_matrix_layouts(ir: &mut Ir, root: Op) -> Result<()> {
    let axes = Axes::new(ir, root);
    let lds_limit = i64::from(Arch::around(ir, root)?.lds_limit());
    let mut changes = Vec::new();
    for store in Access::inside(ir, root).into_iter().filter(|access| access.kind == Kind::Store) {
        let Some(source) = store.written(ir).and_then(|value| converted_from(ir, value)) else { continue };
        let Some(layout) = tensors::layout(ir, source).filter(|&layout| is_matrix(ir, layout)) else { continue };
        let (from, addresses) = (Distributed::of_type(ir, source.ty(ir))?, axes.of(ir, store.addresses()));
        let runs_along = |axis: usize| addresses.along(axis).run > 1;
        let stored = store.written(ir).unwrap_or(source);
        let exceeds_lds = tensors::count(ir, stored) * i64::from(bytes(ir, element(ir, stored))) > lds_limit;
        let is_near = |axis: usize| {
            let neighbours = from.run_length(axis);
            let is_one_store = neighbours == from.register_count();
            is_one_store || from.lane[0] == neighbours << from.extents.shift(axis) || exceeds_lds && neighbours > 1
        };
        let rank = from.extents.sizes().len();
        if rank > 1
            && rank == tensors::shape(ir, store.addresses()).len()
            && (0..rank).all(|axis| !runs_along(axis) || is_near(axis))
        {
            changes.push((store.op, layout));
        }
    }
    apply(ir, root, changes)
}

/// The operand of the conversion that `value` comes from, directly or through a cast.
pub fn converted_from(ir: &Ir, mut value: Value) -> Option<Value> {
    loop {
        let op = value.defining_op(ir)?;
        match *op.operands(ir) {
            [source] if op.is::<ttg::ConvertLayoutOp>(ir) => return Some(source),
            [source] if op.has(ir, smalti_ir::Traits::ELEMENTWISE) => value = source,
            _ => return None,
        }
    }
}

/// Lifts the conversions of dot operands, and the casts after them, out of the loops in which they do not change.
pub fn hoist_conversions(ir: &mut Ir, root: Op) -> Result<()> {
    let is_operand =
        |value: Value| tensors::layout(ir, value).is_some_and(|layout| ttg::DotOperandAttr::cast(ir, layout).is_some());
    let is_movable = |op: &Op| {
        op.is::<ttg::ConvertLayoutOp>(ir)
            || op.has(ir, smalti_ir::Traits::ELEMENTWISE) && smalti_ir::effects::is_pure(ir, *op)
    };
    let ops: Vec<Op> =
        root.walk(ir).filter(is_movable).filter(|op| op.results(ir).iter().any(|&value| is_operand(value))).collect();
    for op in ops {
        while let Some(owner) = op.parent_op(ir).filter(|owner| matches!(owner.name(ir), "scf.for" | "scf.while")) {
            if forbids_hoisting(ir, owner) || op.operands(ir).iter().any(|&value| is_inside(ir, value, owner)) {
                break;
            }
            ir.insert(op, Place::Before(start_of_pipeline(ir, owner, op)))?;
        }
    }
    Ok(())
}

/// The first buffer of `loop_op` that comes behind the operands of `user`, or the loop itself. A conversion that stands
/// before the buffers can have their memory.
fn start_of_pipeline(ir: &Ir, loop_op: Op, user: Op) -> Op {
    let is_needed = |op: Op| user.operands(ir).iter().any(|value| value.defining_op(ir) == Some(op));
    let earlier = std::iter::successors(loop_op.previous(ir), |op| op.previous(ir));
    let passed = earlier.take_while(|&op| !is_needed(op) && op.regions(ir).is_empty());
    passed.filter(|op| op.is::<ttg::LocalAllocOp>(ir)).last().unwrap_or(loop_op)
}
