//! Whether two ops do the same, locations aside.

use std::hash::{BuildHasher, Hash, Hasher};

use hashbrown::HashMap;
use smallvec::SmallVec;
use smalti_ir::{Block, Ir, Op, Traits, Value};

/// A hash that equivalent ops share. Of regions it takes in only the first ops, and what they use from outside.
pub(crate) fn hash(ir: &Ir, op: Op, state: &impl BuildHasher) -> u64 {
    let mut hasher = state.build_hasher();
    (op.op_name(ir), op.properties(ir), op.discardable_attrs(ir)).hash(&mut hasher);
    for ty in op.result_types(ir) {
        ty.hash(&mut hasher);
    }
    if op.has(ir, Traits::COMMUTATIVE) {
        // A sum does not depend on the order.
        op.operands(ir).iter().map(|operand| state.hash_one(operand)).fold(0, u64::wrapping_add).hash(&mut hasher);
    } else {
        op.operands(ir).hash(&mut hasher);
    }
    if !op.regions(ir).is_empty() {
        const NESTED_OPS: usize = 32;
        let is_outer = |value: &&Value| {
            !value.parent_block(ir).and_then(|block| block.parent_op(ir)).is_some_and(|own| op.is_ancestor_of(ir, own))
        };
        for inner in op.walk(ir).skip(1).take(NESTED_OPS) {
            let outer = inner.operands(ir).iter().filter(is_outer).map(|operand| state.hash_one(operand));
            (inner.op_name(ir), inner.properties(ir), outer.fold(0, u64::wrapping_add)).hash(&mut hasher);
        }
    }
    hasher.finish()
}

/// What stands for which value and block of the first op in the second.
#[derive(Default)]
pub(crate) struct Correspondence {
    values: HashMap<Value, Value>,
    blocks: HashMap<Block, Block>,
}

impl Correspondence {
    /// Whether the ops are alike in everything, nested ops included.
    pub fn ops(&mut self, ir: &Ir, first: Op, second: Op) -> bool {
        if first.regions(ir).is_empty() {
            return self.shells(ir, first, second) && self.links(ir, first, second);
        }
        // Uses may come before definitions, so all values are paired before any operand is compared.
        let pairs = || first.walk(ir).zip(second.walk(ir));
        pairs().all(|(a, b)| self.shells(ir, a, b) && self.results(ir, a, b))
            && pairs().all(|(a, b)| self.links(ir, a, b))
    }

    /// Whether the blocks take the same arguments and hold ops that are alike.
    pub fn blocks(&mut self, ir: &Ir, first: Block, second: Block) -> bool {
        self.labels(ir, first, second)
            && first.ops(ir).zip(second.ops(ir)).all(|(a, b)| self.ops(ir, a, b) && self.results(ir, a, b))
    }

    fn results(&mut self, ir: &Ir, first: Op, second: Op) -> bool {
        self.values.extend(first.results(ir).iter().copied().zip(second.results(ir).iter().copied()));
        true
    }

    fn labels(&mut self, ir: &Ir, first: Block, second: Block) -> bool {
        self.blocks.insert(first, second);
        self.values.extend(first.arguments(ir).iter().copied().zip(second.arguments(ir).iter().copied()));
        first.argument_types(ir).eq(second.argument_types(ir)) && first.ops(ir).count() == second.ops(ir).count()
    }

    /// Compares all but operands, successors and the ops in regions.
    fn shells(&mut self, ir: &Ir, first: Op, second: Op) -> bool {
        let head = |op: Op| (op.op_name(ir), op.properties(ir), op.discardable_attrs(ir), op.regions(ir).len());
        head(first) == head(second)
            && first.result_types(ir).eq(second.result_types(ir))
            && first.regions(ir).iter().zip(second.regions(ir)).all(|(a, b)| {
                a.blocks(ir).count() == b.blocks(ir).count()
                    && a.blocks(ir).zip(b.blocks(ir)).all(|(a, b)| self.labels(ir, a, b))
            })
    }

    fn links(&self, ir: &Ir, first: Op, second: Op) -> bool {
        let targets = first.successors(ir).iter().map(|block| self.blocks.get(block).unwrap_or(block));
        let mut left: SmallVec<[Value; 4]> =
            first.operands(ir).iter().map(|value| *self.values.get(value).unwrap_or(value)).collect();
        let mut right: SmallVec<[Value; 4]> = second.operands(ir).into();
        if first.has(ir, Traits::COMMUTATIVE) {
            left.sort_unstable_by_key(|value| value.index());
            right.sort_unstable_by_key(|value| value.index());
        }
        left == right && targets.eq(second.successors(ir))
    }
}
