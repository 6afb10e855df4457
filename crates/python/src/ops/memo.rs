//! Remembering inferred result types, since a traced program repeats a few kinds of op on a few types.

use smalti::ir::OpState;
use smalti::ir::def::Traits;
use smalti::{Ir, Type};
use smalti_ir::HooksAreLocal;

const WORDS: usize = 6;
const ENTRIES: usize = 256;

/// All that the `infer` hook of an op can see.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Inputs {
    def: usize,
    operand_count: u32,
    /// The types of the operands, and then the properties.
    words: [u32; WORDS],
}

impl Inputs {
    /// `None` for an op that is too large, or whose hook may look at more. Its operands must be alive.
    #[inline]
    pub fn of(ir: &Ir, state: &OpState) -> Option<Self> {
        let def = state.name.def();
        let operands = &state.operands[..];
        let is_simple = def.regions.is_empty() && def.successors.is_empty() && state.attributes.is_empty();
        if def.infer.is_none() || !is_simple || operands.len() + state.properties.len() > WORDS {
            return None;
        }
        def.dialect.interface::<HooksAreLocal>()?;
        let mut words = [0; WORDS];
        for (word, operand) in words.iter_mut().zip(operands) {
            if operand.defining_op(ir).is_some_and(|producer| producer.has(ir, Traits::CONSTANT_LIKE)) {
                return None;
            }
            *word = operand.ty(ir).index() as u32;
        }
        for (word, property) in words[operands.len()..].iter_mut().zip(&state.properties) {
            *word = property.map_or(0, |attr| attr.index() as u32);
        }
        Some(Self { def: std::ptr::from_ref(def).addr(), operand_count: operands.len() as u32, words })
    }

    #[inline]
    fn place(&self) -> usize {
        let mixed =
            self.words.iter().fold(self.def as u64, |sum, &word| sum.wrapping_mul(31).wrapping_add(word.into()));
        (mixed.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32) as usize % ENTRIES
    }
}

/// The result type of some recent ops that have one result.
#[derive(Default)]
pub struct Memo(Vec<Option<(Inputs, Type)>>);

impl Memo {
    #[inline]
    pub fn get(&self, inputs: &Inputs) -> Option<Type> {
        self.0.get(inputs.place())?.as_ref().filter(|(known, _)| known == inputs).map(|&(_, ty)| ty)
    }

    pub fn insert(&mut self, inputs: Inputs, ty: Type) {
        self.0.resize(ENTRIES, None);
        self.0[inputs.place()] = Some((inputs, ty));
    }
}
