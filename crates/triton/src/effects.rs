//! The effects that ops of the three dialects share.

use smalti_ir::effects::{Effect, EffectKind, EffectList, Effects, Speculation};
use smalti_ir::{Attr, Ir, Op};

fn anywhere(kinds: &[EffectKind], effects: &mut EffectList) {
    effects.extend(kinds.iter().map(|&kind| Effect { kind, on: None }));
}

fn is_set(ir: &Ir, op: Op, name: &str) -> bool {
    op.attr(ir, name).and_then(Attr::as_bool) == Some(true)
}

const BOTH: &[EffectKind] = &[EffectKind::Read, EffectKind::Write];

pub static WRITES: Effects = Effects(|_, _, effects| anywhere(&[EffectKind::Write], effects));
pub static UPDATES: Effects = Effects(|_, _, effects| anywhere(BOTH, effects));

/// A volatile load counts as a write too, so that nothing merges or drops it.
pub static READS: Effects = Effects(|ir, op, effects| {
    anywhere(if is_set(ir, op, "isVolatile") { BOTH } else { &[EffectKind::Read] }, effects);
});

/// For foreign code, which says with `pure` that it has no effect.
pub static UNLESS_PURE: Effects =
    Effects(|ir, op, effects| anywhere(if is_set(ir, op, "pure") { &[] } else { BOTH }, effects));
pub static IF_PURE: Speculation = Speculation(|ir, op| is_set(ir, op, "pure"));

pub static ALLOCATES: Effects = Effects(|ir, op, effects| {
    let on = op.results(ir).first().copied();
    effects.push(Effect { kind: EffectKind::Allocate, on });
});

pub static FREES: Effects = Effects(|ir, op, effects| {
    let on = op.operands(ir).first().copied();
    effects.push(Effect { kind: EffectKind::Free, on });
});
