//! What an op does besides computing its results.

use smallvec::SmallVec;

use crate::def::Traits;
use crate::{Ir, Op, Value};

/// What an op does to memory.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum EffectKind {
    /// It reads.
    Read,
    /// It writes.
    Write,
    /// It allocates.
    Allocate,
    /// It frees.
    Free,
}

/// One effect of an op.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Effect {
    /// What happens.
    pub kind: EffectKind,
    /// The value whose memory it happens to, if that is known.
    pub on: Option<Value>,
}

/// A short list of effects.
pub type EffectList = SmallVec<[Effect; 2]>;

/// Implemented by an op that knows all its effects: adds them to the list. An op without this or a trait
/// about effects may do anything.
pub struct Effects(pub fn(&Ir, Op, &mut EffectList));

/// Implemented by an op that is speculatable only sometimes: tells whether this one is.
pub struct Speculation(pub fn(&Ir, Op) -> bool);

/// Calls `accept` with each effect of `root` and of the ops inside it whose effects count as its own.
/// False if `accept` refuses one, or if some are unknown.
pub fn all_effects(ir: &Ir, root: Op, mut accept: impl FnMut(Op, Effect) -> bool) -> bool {
    let mut walk = root.walk(ir);
    while let Some(op) = walk.next() {
        let is_recursive = op.has(ir, Traits::RECURSIVE_EFFECTS);
        if let Some(effects) = op.interface::<Effects>(ir) {
            let mut list = EffectList::new();
            effects.0(ir, op, &mut list);
            if !list.into_iter().all(|effect| accept(op, effect)) {
                return false;
            }
        } else if !is_recursive && !op.has(ir, Traits::NO_EFFECT) {
            return false;
        }
        if !is_recursive {
            walk.skip_regions();
        }
    }
    true
}

/// Whether `op` has no effect at all.
#[inline]
pub fn is_effect_free(ir: &Ir, op: Op) -> bool {
    all_effects(ir, op, |_, _| false)
}

/// Whether `op` may run where the program would not have run it, its effects aside.
pub fn is_speculatable(ir: &Ir, root: Op) -> bool {
    let mut walk = root.walk(ir);
    while let Some(op) = walk.next() {
        let is_recursive = op.has(ir, Traits::RECURSIVELY_SPECULATABLE);
        let by_trait = is_recursive || op.has(ir, Traits::SPECULATABLE);
        if !op.interface::<Speculation>(ir).map_or(by_trait, |hook| hook.0(ir, op)) {
            return false;
        }
        if !is_recursive {
            walk.skip_regions();
        }
    }
    true
}

/// Whether `op` has no effect and is speculatable.
pub fn is_pure(ir: &Ir, op: Op) -> bool {
    is_effect_free(ir, op) && is_speculatable(ir, op)
}

/// Whether erasing `op` would change nothing if its results had no uses: it only reads, or allocates its results.
pub fn is_dead_if_unused(ir: &Ir, op: Op) -> bool {
    let is_harmless = |owner: Op, effect: Effect| match effect.kind {
        EffectKind::Read => true,
        EffectKind::Allocate => effect.on.is_some_and(|value| value.defining_op(ir) == Some(owner)),
        EffectKind::Write | EffectKind::Free => false,
    };
    !op.has(ir, Traits::TERMINATOR) && !op.has(ir, Traits::SYMBOL) && all_effects(ir, op, is_harmless)
}

/// Whether `op` can simply be erased.
#[inline]
pub fn is_trivially_dead(ir: &Ir, op: Op) -> bool {
    op.is_unused(ir) && is_dead_if_unused(ir, op)
}
