//! Remembering ops that passed, since large programs repeat a few hundred of them.

use std::cell::Cell;

use crate::def::Traits;
use crate::{Attr, Ir, Op};

/// Implemented by a dialect whose `verify` and `infer` hooks look only at the op's attributes and types, at which
/// constants its operands are, and at symbols. Of equal ops without regions, only the first is then checked.
#[doc(hidden)]
pub struct ChecksAreLocal;

const WORDS: usize = 12;
const ENTRIES: usize = 1024;

/// All that such checks can see of an op.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Signature {
    def: usize,
    /// The counts of operands and results, and which of the operands are constants.
    shape: u32,
    /// Tells the symbol tables apart.
    scope: u32,
    words: [u32; WORDS],
}

impl Signature {
    /// `None` for an op that is too large, or that depends on what is around or inside it.
    #[inline]
    pub fn of(ir: &Ir, op: Op, scope: u32) -> Option<Self> {
        let (def, operands, results, properties) = (op.def(ir), op.operands(ir), op.results(ir), op.properties(ir));
        let is_alone = op.regions(ir).is_empty() && op.successors(ir).is_empty() && def.parents.is_empty();
        if !is_alone
            || def.traits.contains(Traits::TERMINATOR)
            || operands.len() + results.len() + properties.len() >= WORDS
        {
            return None;
        }
        let shape = (operands.len() << 28 | results.len() << 24) as u32;
        let mut signature = Self { def: std::ptr::from_ref(def).addr(), shape, scope, words: [0; WORDS] };
        signature.words[WORDS - 1] = Attr::from(op.discardable_attrs(ir)).index() as u32;
        let (own, rest) = signature.words.split_at_mut(operands.len());
        for (index, (word, operand)) in own.iter_mut().zip(operands).enumerate() {
            *word = operand.ty(ir).index() as u32;
            if let Some(constant) = operand.defining_op(ir).filter(|producer| producer.has(ir, Traits::CONSTANT_LIKE)) {
                let &[Some(value)] = constant.properties(ir) else { return None };
                value.ty(ir).filter(|&ty| ty == operand.ty(ir))?;
                (*word, signature.shape) = (value.index() as u32, signature.shape | 1 << index);
            }
        }
        let (own, rest) = rest.split_at_mut(results.len());
        own.iter_mut().zip(results).for_each(|(word, result)| *word = result.ty(ir).index() as u32);
        rest.iter_mut().zip(properties).for_each(|(word, value)| *word = value.map_or(0, Attr::index) as u32);
        Some(signature)
    }
}

/// A cache in which a new signature displaces the one that had its place.
#[derive(Default)]
pub(super) struct Passed(Vec<Cell<Signature>>);

impl Passed {
    pub fn with_room() -> Self {
        Self(vec![Cell::default(); ENTRIES])
    }

    #[inline]
    pub fn place(&self, signature: &Signature) -> Option<&Cell<Signature>> {
        let sum = signature
            .words
            .iter()
            .zip(1..)
            .fold(signature.def as u32, |sum, (word, turn)| sum ^ word.rotate_left(turn * 5));
        self.0.get((sum.wrapping_mul(0x9E37_79B9) >> (32 - ENTRIES.ilog2())) as usize)
    }
}
