//! Telling that two ops are alike, so that work on one need not be done again for the other.
//!
//! A traced program repeats a few hundred ops with other operands and locations: each layer of a model has the same
//! `stablehlo.add` of two `tensor<16x128xf32>`. The *signature* of an op is all of it but those two things. The verifier
//! checks the first op of a signature, and the printer formats the first, if the op's dialect promises that its hooks
//! see no more than that.

use super::{Ir, NIL, Op, OpData, Value};
use crate::def::Traits;
use crate::{Attr, Dict};

/// Implemented by a dialect whose hooks give the same for ops of equal signatures.
///
/// Its `verify`, `infer`, `generic_if` and `print` hooks look only at the op's attributes, types and regions, at which
/// constants its operands are, and at symbols. Its `parse` hooks look only at the text.
#[doc(hidden)]
pub struct HooksAreLocal;

const WORDS: usize = 12;

/// An op's kind, attributes and types, the constants among its operands, and its body if that is a [`Combiner`].
#[derive(Clone, Copy)]
pub(crate) struct Signature {
    def: usize,
    /// The counts of operands and results, and a bit for each operand that is a constant.
    shape: u32,
    attributes: Dict,
    /// The ids of all else, in a fixed order.
    words: [u32; WORDS],
    word_count: usize,
    hash: u64,
}

impl PartialEq for Signature {
    /// Word by word, since wider reads would have to wait for the words that have just been written.
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.def == other.def
            && self.shape == other.shape
            && self.attributes == other.attributes
            && self.word_count == other.word_count
            && (0..self.word_count.min(WORDS)).all(|index| self.words[index] == other.words[index])
    }
}

/// A region that applies one op to its two arguments and yields the result, as the bodies of most reductions do.
/// All its values have one type, and its ops have no attributes.
#[derive(Clone, Copy)]
pub(crate) struct Combiner {
    pub arguments: [Value; 2],
    pub applied: Op,
    pub terminator: Op,
}

impl Combiner {
    /// The body of `op`, if it has one region and that is a combiner of its own dialect.
    #[inline]
    pub fn of(ir: &Ir, op: Op) -> Option<Self> {
        let &[region] = op.regions(ir) else { return None };
        let block = region.single_block(ir)?;
        let arguments = <[Value; 2]>::try_from(block.arguments(ir)).ok()?;
        let applied = block.first_op(ir)?;
        let terminator = applied.next(ir)?;
        let &[result] = applied.results(ir) else { return None };

        let is_bare = |inner: &OpData| {
            inner.def.dialect == op.def(ir).dialect
                && inner.attributes == Dict::EMPTY
                && inner.properties.len + inner.regions.len + inner.successors.len == 0
        };
        let is_combiner = is_bare(applied.data(ir))
            && is_bare(terminator.data(ir))
            && applied.operands(ir) == arguments
            && terminator.operands(ir) == [result]
            && terminator.results(ir).is_empty()
            && terminator.data(ir).next == NIL
            && arguments.iter().all(|argument| argument.ty(ir) == result.ty(ir));
        is_combiner.then_some(Self { arguments, applied, terminator })
    }
}

impl Signature {
    /// `None` for an op that is too large, or that has successors or other regions.
    #[inline(always)]
    pub fn of(ir: &Ir, op: Op) -> Option<Self> {
        let data = op.data(ir);
        if data.successors.len > 0 || data.unregistered_name.is_some() || !data.def.parents.is_empty() {
            return None;
        }
        let def = std::ptr::from_ref(data.def).addr();
        let mut shape = data.operands.len << 24 | data.results.len << 16;
        let mut words = [0; WORDS];
        let mut hash = def as u64;
        let mut count = 0;
        let mut push = |word: u32| {
            *words.get_mut(count)? = word;
            count += 1;
            hash = hash.rotate_left(23).wrapping_add(word.into());
            Some(())
        };

        for (index, operand) in ir.operands[data.operands].iter().enumerate() {
            let value = &ir.values[operand.index];
            push(value.ty.0.bits())?;
            if value.argument_loc.is_none() && ir.ops[value.owner].def.traits.contains(Traits::CONSTANT_LIKE) {
                let [Some(constant)] = ir.properties[ir.ops[value.owner].properties] else { return None };
                push(constant.0.bits())?;
                shape |= 1 << index;
            }
        }
        for result in &ir.results[data.results] {
            push(ir.values[result.index].ty.0.bits())?;
        }
        for property in &ir.properties[data.properties] {
            push(property.map_or(0, |attr| attr.0.bits()))?;
        }
        if data.regions.len > 0 {
            let Combiner { arguments, applied, terminator } = Combiner::of(ir, op)?;
            push(arguments[0].ty(ir).0.bits())?;
            push(u32::from(applied.def(ir).index) << 16 | u32::from(terminator.def(ir).index))?;
        }
        let attributes = data.attributes;
        hash = (hash ^ u64::from(Attr::from(attributes).0.bits()) << 32).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        Some(Self { def, shape, attributes, words, word_count: count, hash })
    }
}

/// Something for each recent signature. A new signature displaces one that has its slot, so memory is bounded.
pub(crate) struct SignatureCache<T> {
    /// One more than the index of an entry, or zero. It stays empty until the first entry comes.
    slots: Vec<u16>,
    entries: Vec<(Signature, T)>,
}

impl<T> Default for SignatureCache<T> {
    fn default() -> Self {
        Self { slots: Vec::new(), entries: Vec::new() }
    }
}

impl<T> SignatureCache<T> {
    const SLOT_BITS: u32 = 13;

    #[inline]
    fn slot(signature: &Signature) -> usize {
        (signature.hash >> (u64::BITS - Self::SLOT_BITS)) as usize
    }

    #[inline(always)]
    pub fn get(&self, signature: &Signature) -> Option<&T> {
        let index = self.slots.get(Self::slot(signature))?.checked_sub(1)?;
        let (known, value) = &self.entries[usize::from(index)];
        (known == signature).then_some(value)
    }

    pub fn insert(&mut self, signature: Signature, value: T) {
        self.slots.resize(1 << Self::SLOT_BITS, 0);
        let slot = &mut self.slots[Self::slot(&signature)];
        match slot.checked_sub(1) {
            Some(index) => self.entries[usize::from(index)] = (signature, value),
            None => {
                self.entries.push((signature, value));
                *slot = self.entries.len() as u16;
            }
        }
    }
}
