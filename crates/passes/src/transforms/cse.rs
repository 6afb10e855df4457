//! `cse`
//!
//! Common subexpressions are found with a scoped hash table along the dominator tree. The table holds exactly the ops
//! that dominate the current one, so an equal op in it can stand for the current one.
//!
//! An op that reads memory is equal to another only in the same *epoch*, a stretch of one block without a write.

use hashbrown::{DefaultHashBuilder, HashMap, HashTable};
use smalti_ir::dominance::{DominatorTree, has_ordered_ops};
use smalti_ir::effects::{self, EffectKind};
use smalti_ir::{Block, Ir, Loc, Op, Region, Result, Traits, limits};

use crate::PassDef;
use crate::equivalence::{self, Correspondence};
use crate::rewrite::Outcome;

/// Replaces each op by an equal one that dominates it, and erases dead ops on the way.
pub static CSE: PassDef = PassDef::new("cse", "Merge ops that compute the same", |pass, root| {
    root.regions(pass).to_vec().into_iter().try_for_each(|region| merge_equal_ops(pass, region).map(drop))
})
.repairing();

/// Does what `cse` does, in one region.
#[doc(hidden)]
pub fn merge_equal_ops(ir: &mut Ir, region: Region) -> Result<Outcome> {
    let revision = ir.revision();
    let mut merger = Merger {
        ir,
        hasher: DefaultHashBuilder::default(),
        known: HashTable::new(),
        scope: Vec::new(),
        dead: Vec::new(),
        epochs: 0,
    };
    merger.region(region);
    for op in merger.dead {
        if ir.contains(op) && op.is_unused(ir) {
            ir.erase(op)?;
        }
    }
    Ok((ir.revision() != revision).into())
}

#[derive(Clone, Copy)]
struct Known {
    op: Op,
    hash: u64,
    /// For an op that reads memory, the stretch of its block without writes that it is in; else zero.
    epoch: u64,
}

/// What an op does to memory, as far as merging goes.
enum MemoryUse {
    None,
    Reads,
    /// It allocates or frees, so that two equal ops do different things.
    Manages,
    /// It writes, or its effects are unknown.
    MayWrite,
}

impl MemoryUse {
    fn of(ir: &Ir, op: Op) -> Self {
        let mut found = Self::None;
        let never_writes = effects::all_effects(ir, op, |_, effect| {
            match (effect.kind, &found) {
                (EffectKind::Write, _) => return false,
                (EffectKind::Read, Self::Manages) => {}
                (EffectKind::Read, _) => found = Self::Reads,
                (EffectKind::Allocate | EffectKind::Free, _) => found = Self::Manages,
            }
            true
        });
        if never_writes { found } else { Self::MayWrite }
    }
}

struct Merger<'a> {
    ir: &'a mut Ir,
    hasher: DefaultHashBuilder,
    known: HashTable<Known>,
    /// The entries of `known` in order, so that leaving a scope can take its own out.
    scope: Vec<Known>,
    /// Erased at the end, so that an op which only dead ops use does not count as dead yet, as in MLIR.
    dead: Vec<Op>,
    epochs: u64,
}

impl Merger<'_> {
    fn leave_scope(&mut self, size: usize) {
        for Known { op, hash, .. } in self.scope.drain(size..) {
            if let Ok(entry) = self.known.find_entry(hash, |known| known.op == op) {
                entry.remove();
            }
        }
    }

    fn region(&mut self, region: Region) {
        let Some(entry) = region.entry(self.ir) else { return };
        let mut children: HashMap<Block, Vec<Block>> = HashMap::new();
        if entry.next(self.ir).is_some() {
            let tree = DominatorTree::new(self.ir, region);
            for &block in tree.blocks() {
                if let Some(parent) = tree.parent(block) {
                    children.entry(parent).or_default().push(block);
                }
            }
        }
        let outer = self.scope.len();
        let is_ordered = has_ordered_ops(self.ir, region);
        // Each block, with how many entries of the scope dominate it.
        let mut pending = vec![(entry, outer)];
        while let Some((block, visible)) = pending.pop() {
            self.leave_scope(visible);
            self.block(block, is_ordered);
            pending.extend(children.remove(&block).into_iter().flatten().rev().map(|child| (child, self.scope.len())));
        }
        self.leave_scope(outer);
    }

    fn new_epoch(&mut self) -> u64 {
        self.epochs += 1;
        self.epochs
    }

    fn block(&mut self, block: Block, is_ordered: bool) {
        let mut next = block.first_op(self.ir);
        let mut epoch = self.new_epoch();
        while let Some(op) = next {
            next = op.next(self.ir);
            if effects::is_trivially_dead(self.ir, op) {
                self.dead.push(op);
                continue;
            }
            self.regions_of(op);
            let has_branches = op.regions(self.ir).iter().any(|region| region.blocks(self.ir).nth(1).is_some());
            match MemoryUse::of(self.ir, op) {
                MemoryUse::MayWrite => epoch = self.new_epoch(),
                MemoryUse::Manages => {}
                _ if has_branches || op.has(self.ir, Traits::TERMINATOR) => {}
                MemoryUse::Reads => self.merge(op, epoch, is_ordered),
                MemoryUse::None => self.merge(op, 0, is_ordered),
            }
        }
    }

    fn regions_of(&mut self, op: Op) {
        if op.regions(self.ir).is_empty() {
            return;
        }
        let may_be_isolated = op.has(self.ir, Traits::ISOLATED) || !op.def(self.ir).is_registered();
        let hidden = may_be_isolated.then(|| std::mem::take(&mut self.known));
        for region in op.regions(self.ir).to_vec() {
            limits::with_stack(|| self.region(region));
        }
        if let Some(outer) = hidden {
            self.known = outer;
        }
    }

    fn merge(&mut self, op: Op, epoch: u64, is_ordered: bool) {
        let ir = &mut *self.ir;
        let hash = equivalence::hash(ir, op, &self.hasher).wrapping_add(epoch.wrapping_mul(0x9E37_79B9_7F4A_7C15));
        let is_equal = |known: &Known| {
            known.hash == hash && known.epoch == epoch && Correspondence::default().ops(ir, known.op, op)
        };
        let Some(&Known { op: kept, .. }) = self.known.find(hash, is_equal) else {
            self.known.insert_unique(hash, Known { op, hash, epoch }, |known| known.hash);
            return self.scope.push(Known { op, hash, epoch });
        };
        for index in 0..op.results(ir).len() {
            // In a graph an earlier op may use this one; it is known by its operands, which must stay.
            let old = op.results(ir)[index];
            let new = kept.results(ir)[index];
            ir.replace_uses_if(old, new, |ir, used| is_ordered || !used.op.is_before(ir, op));
        }
        if kept.loc(ir) == Loc::UNKNOWN {
            ir.set_loc(kept, op.loc(ir));
        }
        // At once, so that the region around it can be found equal to another.
        if ir.erase(op).is_err() {
            self.dead.push(op);
        }
    }
}
