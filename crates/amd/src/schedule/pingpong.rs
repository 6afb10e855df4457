//! Letting the two warps that share a SIMD take turns: one multiplies while the other moves data.
//!
//! Barriers cut the loop into phases, and half of the warps run one barrier behind. A phase that writes shared memory
//! is two barriers away from each that reads it, so that the halves do not race. With two parts of K:
//!
//! | First half | Second half |
//! |---|---|
//! | Loads the next tiles, and reads both parts | Multiplies part 1 of the iteration before |
//! | Multiplies part 0 | Loads the next tiles, and reads both parts |
//! | Stores the next tiles | Multiplies part 0 |
//! | Multiplies part 1 | Stores the next tiles |

use smalti_ir::{Builder, Ir, Op, Place, Result, Type, Value};
use smalti_std::{arith, scf};
use smalti_triton::{amdg, tt, ttg};

use super::hints::{fence_scheduler, set_priority};
use crate::analysis::access::{Access, has_write};
use crate::barriers::{local_barrier, touches_lds};
use crate::edit::{after, before};
use crate::target::Workgroup;
use crate::tensors::{self, all, result, shape, total_bytes};

/// The warps of a workgroup go to four SIMDs in turn.
const SIMDS: i64 = 4;
/// The bytes of operands from which the registers no longer hold half of them beside the result.
const LARGE_TILES: i64 = 48 << 10;

/// A loop that reads two operands from shared memory, multiplies them, and then stores the next ones.
struct Body {
    dot: tt::DotOp,
    reads: [ttg::LocalLoadOp; 2],
    last_store: Op,
    /// The load whose tile that stores, if it stands before the dot.
    last_load: Option<Op>,
    /// The depth along K that a lane's vectors cover.
    depth_step: i64,
}

impl Body {
    fn of(ir: &Ir, for_op: scf::ForOp) -> Option<Self> {
        let &[dot] = &all::<tt::DotOp>(ir, *for_op)[..] else { return None };
        let read = |value: Value| value.single_use(ir).and(value.producer::<ttg::LocalLoadOp>(ir));
        let reads = [read(dot.a(ir))?, read(dot.b(ir))?];
        let stores: Vec<Op> =
            for_op.walk(ir).filter(|&op| touches_lds(ir, op) && reads.iter().all(|read| **read != op)).collect();
        let &last_store = stores.last()?;
        // The last multiplication moves to after the stores, so nothing before them may need the result.
        let fits = dot.parent_op(ir) == Some(*for_op)
            && reads.iter().all(|read| read.is_before(ir, *dot))
            && stores.iter().all(|&op| op.is::<ttg::LocalStoreOp>(ir) && dot.is_before(ir, op))
            && dot.users(ir).all(|user| last_store.is_before(ir, user))
            && shape(ir, dot.a(ir)).len() == 2;
        if !fits {
            return None;
        }

        let operand = ttg::DotOperandAttr::cast(ir, tensors::layout(ir, dot.a(ir))?)?;
        let side = ttg::MfmaAttr::cast(ir, operand.parent(ir))?.instr_shape(ir)[0];
        let can_move_down = |&op: &Op| {
            let is_before_dot = op.parent_op(ir) == Some(*for_op) && op.is_before(ir, *dot);
            Access::of(ir, op).is_some() && is_before_dot && op.users(ir).count() == 1 && !has_write(ir, *for_op)
        };
        let last_load = last_store.operands(ir)[0].defining_op(ir).filter(can_move_down);
        Some(Self { dot, reads, last_store, last_load, depth_step: operand.k_width(ir) * 64 / side })
    }

    /// Reads part `index` of `count` along K of both operands.
    fn read_part(&self, b: &mut Builder<'_>, index: i64, count: i64) -> Result<[Value; 2]> {
        let mut part = |read: ttg::LocalLoadOp, axis: usize| {
            let buffer = read.src(b);
            let ty = result(b, read).ty(b);
            let mut sizes = shape(b, result(b, read)).to_vec();
            let mut offsets = [0; 2];
            sizes[axis] /= count;
            offsets[axis] = index * sizes[axis];
            let whole = ttg::MemDescType::cast(b, buffer.ty(b)).ok_or_else(|| read.error(b, "reads no buffer"))?;
            let view = ttg::MemDescType::new(
                b,
                &sizes,
                whole.element(b),
                whole.layout(b),
                whole.space(b),
                whole.is_mutable(b),
                whole.alloc_shape(b),
            )?;
            let view = ttg::memdesc_subslice(b, view.into(), buffer, &offsets)?;
            let ty = ty.with_shape(b, &sizes);
            ttg::LocalLoadOp::builder(b, view, None).result_types(&[ty]).value()
        };
        Ok([part(self.reads[0], 1)?, part(self.reads[1], 0)?])
    }

    /// A phase of its own that adds the product of `operands` to `sum`.
    fn multiply(&self, b: &mut Builder<'_>, operands: [Value; 2], sum: Value) -> Result<Value> {
        end_phase(b)?;
        set_priority(b, 1)?;
        let part = b.clone_op(self.dot);
        b.set_operands(part, &[operands[0], operands[1], sum]);
        b.push(part)?;
        set_priority(b, 0)?;
        end_phase(b)?;
        Ok(result(b, part))
    }

    /// Replaces the dot by one for each of `count` parts of K.
    fn cut_into_phases(&self, ir: &mut Ir, count: i64) -> Result<()> {
        let mut sum = self.dot.c(ir);
        let b = &mut before(ir, self.dot);
        for index in 0..count - 2 {
            let operands = self.read_part(b, index, count)?;
            sum = self.multiply(b, operands, sum)?;
            if index == 0
                && let Some(load) = self.last_load
            {
                // Each half of the loads has a phase of its own.
                b.push(load)?;
                fence_scheduler(b)?;
            }
        }
        // The last part is read early, since the stores overwrite it before it is multiplied.
        let operands = self.read_part(b, count - 2, count)?;
        let last = self.read_part(b, count - 1, count)?;
        sum = self.multiply(b, operands, sum)?;
        b.move_to(Place::After(self.last_store));
        sum = self.multiply(b, last, sum)?;
        ir.replace(self.dot, &[sum])?;
        ir.erase_all(&self.reads.map(Op::from), &[])
    }
}

fn end_phase(b: &mut Builder<'_>) -> Result<()> {
    fence_scheduler(b)?;
    local_barrier(b)?;
    fence_scheduler(b)
}

/// Has the warps wait for one more barrier whose number compares with the middle one as `half` says.
fn hold_back(b: &mut Builder<'_>, half: arith::IntPredicate) -> Result<()> {
    let warp = ttg::WarpIdOp::builder(b).value()?;
    let middle = arith::constant_of(b, SIMDS, Type::I32)?;
    let waits = arith::cmpi(b, half, warp, middle)?;
    amdg::cond_barrier(b, waits).map(drop)
}

pub fn block_pingpong(ir: &mut Ir, root: Op, stages: i64) -> Result<()> {
    let warps = Workgroup::around(ir, root)?.warps;
    if stages <= 1 {
        return Ok(());
    }
    for for_op in all::<scf::ForOp>(ir, root) {
        let Some(body) = Body::of(ir, for_op) else { continue };
        let operands = [body.dot.a(ir), body.dot.b(ir)];
        let size: i64 = operands.iter().map(|&value| total_bytes(ir, value)).sum();
        let count = (shape(ir, operands[0])[1] / body.depth_step).min(if size >= LARGE_TILES { 4 } else { 2 });
        if warps != 2 * SIMDS || count < 2 {
            // The other warp of the SIMD belongs to another workgroup, and can only be asked to give way.
            set_priority(&mut before(ir, body.dot), 1)?;
            set_priority(&mut after(ir, body.dot), 0)?;
            continue;
        }
        body.cut_into_phases(ir, count)?;
        // The second half falls one barrier behind, and after the loop the first waits for it to catch up.
        let b = &mut before(ir, for_op);
        local_barrier(b)?;
        hold_back(b, arith::IntPredicate::Uge)?;
        hold_back(&mut after(ir, for_op), arith::IntPredicate::Ult)?;
    }
    Ok(())
}
