//! What the ops do to memory. The statics that any op on buffers can use are public.

use smallvec::{SmallVec, smallvec};
use smalti_ir::effects::{Effect, EffectKind, EffectList, Effects, Speculation};
use smalti_ir::interfaces::{Access, RegionFlow, SlotUse, StackSlot, Transfer};
use smalti_ir::{Ir, Op, Type, Value, rules};

use super::StoreOp;
use super::views::buffer;
use crate::slices::Mixed;

/// Adds an effect on each operand that is a memref: of the first kind on the first one, and so on.
pub fn add_effects(ir: &Ir, op: Op, list: &mut EffectList, kinds: &[EffectKind]) {
    let stored = usize::from(op.is::<StoreOp>(ir));
    let buffers = op.operands(ir).iter().skip(stored).filter(|operand| rules::memref(ir, operand.ty(ir), |_, _| true));
    list.extend(kinds.iter().zip(buffers).map(|(&kind, &buffer)| Effect { kind, on: Some(buffer) }));
}

fn allocate(ir: &Ir, op: Op, list: &mut EffectList) {
    list.push(Effect { kind: EffectKind::Allocate, on: op.results(ir).first().copied() });
}

/// The op makes the buffer that is its first result.
pub static ALLOCATES: Effects = Effects(allocate);
/// The op frees its buffer.
pub static FREES: Effects = Effects(|ir, op, list| add_effects(ir, op, list, &[EffectKind::Free]));
/// The op reads its buffer.
pub static READS: Effects = Effects(|ir, op, list| add_effects(ir, op, list, &[EffectKind::Read]));
/// The op writes its buffer.
pub static WRITES: Effects = Effects(|ir, op, list| add_effects(ir, op, list, &[EffectKind::Write]));
/// The op writes its first buffer, and reads its second.
pub static FILLS: Effects = Effects(|ir, op, list| add_effects(ir, op, list, &[EffectKind::Write, EffectKind::Read]));
pub(super) static COPIES: Effects =
    Effects(|ir, op, list| add_effects(ir, op, list, &[EffectKind::Read, EffectKind::Write]));
pub(super) static UPDATES: Effects =
    Effects(|ir, op, list| [&READS, &WRITES].iter().for_each(|part| part.0(ir, op, list)));
pub(super) static REALLOCATES: Effects =
    Effects(|ir, op, list| [&FREES, &ALLOCATES].iter().for_each(|part| part.0(ir, op, list)));
pub(super) static READS_SHAPE: Effects =
    Effects(|ir, op, list| list.push(Effect { kind: EffectKind::Read, on: op.operands(ir).last().copied() }));

pub(super) static DIM_IN_RANGE: Speculation = Speculation(|ir, op| {
    let [source, index] = *op.operands(ir) else { return false };
    constant_index(ir, index).is_some_and(|index| index < buffer(ir, source).shape.len())
});

pub(super) fn constant_index(ir: &Ir, value: Value) -> Option<usize> {
    Mixed::Dynamic(value).folded(ir, |_| true).extent().try_into().ok()
}

pub(super) static RUNS_ONCE: RegionFlow = RegionFlow(|ir, op, from, _| {
    let target = op.regions(ir).first().copied().filter(|_| from == op);
    smallvec![Transfer { target, operands: 0..from.operands(ir).len(), first_input: 0 }]
});

/// The buffer and the indices of an op whose operands end with them.
pub(super) fn accessed(ir: &Ir, op: Op) -> (Value, &[Value]) {
    let operands = &op.operands(ir)[usize::from(op.is::<StoreOp>(ir) || op.is::<super::AtomicRmwOp>(ir))..];
    (operands[0], &operands[1..])
}

/// As in jaxlib, a buffer is never split into its elements.
pub(super) static STACK_SLOT: StackSlot = StackSlot { scalar, undefined: crate::ub::poison, element: |_, _, _| None };

fn scalar(ir: &Ir, op: Op) -> Option<Type> {
    let ty = op.results(ir)[0].ty(ir);
    (ty.element_count(ir) == Some(1)).then(|| ty.element(ir))
}

pub(super) static SLOT_USE: SlotUse = SlotUse { access, redirect: |_, _, _| Ok(()) };

fn access(ir: &Ir, op: Op, slot: Value) -> Option<Access> {
    let stored = op.cast::<StoreOp>(ir).map(|store| store.value(ir));
    (accessed(ir, op).0 == slot && stored != Some(slot)).then(|| Access {
        stored,
        is_address: false,
        path: SmallVec::new(),
    })
}
