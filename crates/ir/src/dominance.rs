//! Dominance: whether every path to one place leads through another.

use std::cell::RefCell;
use std::rc::Rc;

use hashbrown::HashMap;

use crate::def::Traits;
use crate::{Block, Definition, Ir, Op, Region, Value};

/// The dominator tree of the reachable blocks of one region.
#[derive(Debug)]
pub struct DominatorTree {
    /// The blocks in reverse post-order, the entry first.
    order: Vec<Block>,
    positions: HashMap<Block, usize>,
    /// The position of each block's immediate dominator; the entry's is its own.
    parents: Vec<usize>,
    /// For each block, the range of numbers that a walk of the tree gives to it and all that it dominates.
    spans: Vec<(usize, usize)>,
}

/// The blocks that can be reached from the entry of `region`, each before its successors, loops aside.
pub fn reverse_post_order(ir: &Ir, region: Region) -> Vec<Block> {
    let mut seen: hashbrown::HashSet<Block> = region.entry(ir).into_iter().collect();
    let mut path: Vec<_> = region.entry(ir).map(|entry| (entry, entry.successors(ir).iter())).into_iter().collect();
    let mut order = Vec::new();
    while let Some((block, successors)) = path.last_mut() {
        match successors.find(|&&next| next.parent_region(ir) == Some(region) && seen.insert(next)) {
            Some(&next) => path.push((next, next.successors(ir).iter())),
            None => {
                order.push(*block);
                path.pop();
            }
        }
    }
    order.reverse();
    order
}

impl DominatorTree {
    /// Computes the tree by iterating to a fixed point, which takes few rounds on real control flow.
    pub fn new(ir: &Ir, region: Region) -> Self {
        let order = reverse_post_order(ir, region);
        let positions: HashMap<Block, usize> = order.iter().copied().zip(0..).collect();
        let mut parents: Vec<Option<usize>> = (0..order.len()).map(|position| (position == 0).then_some(0)).collect();
        // The last come first, so that the search for what dominates them all climbs the tree only once.
        let mut sources = vec![Vec::new(); order.len()];
        for (from, block) in order.iter().enumerate().rev() {
            for &to in block.successors(ir).iter().filter_map(|next| positions.get(next)) {
                sources[to].push(from);
            }
        }
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (to, sources) in sources.iter().enumerate().skip(1) {
                let known = sources.iter().copied().filter(|&from| parents[from].is_some());
                let parent = known.reduce(|first, second| common_ancestor(&parents, first, second));
                changed |= std::mem::replace(&mut parents[to], parent) != parent;
            }
        }
        let parents: Vec<usize> = parents.into_iter().map(Option::unwrap_or_default).collect();
        Self { spans: number_subtrees(&parents), order, positions, parents }
    }

    /// The reachable blocks, each after its dominators.
    pub fn blocks(&self) -> &[Block] {
        &self.order
    }

    /// Whether a path leads from the entry to `block`.
    pub fn is_reachable(&self, block: Block) -> bool {
        self.positions.contains_key(&block)
    }

    /// The nearest other block that dominates `block`.
    pub fn parent(&self, block: Block) -> Option<Block> {
        self.positions.get(&block).filter(|&&position| position > 0).map(|&position| self.order[self.parents[position]])
    }

    /// Whether every path to `second` leads through `first`. That holds for itself, and if there is no path.
    pub fn dominates(&self, first: Block, second: Block) -> bool {
        let span = |block| self.positions.get(&block).map(|&position| self.spans[position]);
        span(second).is_none_or(|inner| span(first).is_some_and(|outer| (outer.0..outer.1).contains(&inner.0)))
    }
}

fn common_ancestor(parents: &[Option<usize>], mut a: usize, mut b: usize) -> usize {
    while a != b {
        let later = if a > b { &mut a } else { &mut b };
        *later = parents[*later].unwrap_or(0);
    }
    a
}

/// A parent comes before its children, so two sweeps do what a walk of the tree would.
fn number_subtrees(parents: &[usize]) -> Vec<(usize, usize)> {
    let mut sizes = vec![1; parents.len()];
    for (node, &parent) in parents.iter().enumerate().skip(1).rev() {
        sizes[parent] += sizes[node];
    }
    let mut spans: Vec<(usize, usize)> = sizes.iter().map(|&size| (0, size)).collect();
    let mut next_free = vec![1; parents.len()];
    for (node, &parent) in parents.iter().enumerate().skip(1) {
        let start = next_free[parent];
        spans[node] = (start, start + sizes[node]);
        (next_free[parent], next_free[node]) = (spans[node].1, start + 1);
    }
    spans
}

/// Whether the ops of `region` run in order, so that a definition must come before its uses.
pub fn has_ordered_ops(ir: &Ir, region: Region) -> bool {
    let is_graph = |op: Op| op.has(ir, Traits::GRAPH_REGIONS) || !op.def(ir).is_registered();
    region.single_block(ir).is_none() || !region.parent_op(ir).is_some_and(is_graph)
}

/// Answers questions of dominance across regions. It keeps a tree per region, so it is out of date once
/// blocks or branches change.
#[derive(Default, Debug)]
pub struct Dominance {
    trees: RefCell<HashMap<Region, Rc<DominatorTree>>>,
}

impl Dominance {
    /// The tree of `region`.
    pub fn tree(&self, ir: &Ir, region: Region) -> Rc<DominatorTree> {
        self.trees.borrow_mut().entry(region).or_insert_with(|| Rc::new(DominatorTree::new(ir, region))).clone()
    }

    /// Whether a path leads to `block` from the entry of its region.
    pub fn is_reachable(&self, ir: &Ir, block: Block) -> bool {
        block.is_entry(ir) || block.parent_region(ir).is_none_or(|region| self.tree(ir, region).is_reachable(block))
    }

    /// Whether `value` is defined on every path to `op`, so that `op` may use it.
    pub fn is_available(&self, ir: &Ir, value: Value, op: Op) -> bool {
        match value.definition(ir) {
            Definition::Result(first, _) => self.comes_before(ir, first, op),
            Definition::Argument(block, _) => self.reaches(ir, block, op, |_| true),
        }
    }

    /// Whether `first` has finished on every path to `second`.
    pub fn comes_before(&self, ir: &Ir, first: Op, second: Op) -> bool {
        let is_unordered = || first.parent_region(ir).is_some_and(|region| !has_ordered_ops(ir, region));
        first
            .parent_block(ir)
            .is_some_and(|block| self.reaches(ir, block, second, |peer| first.is_before(ir, peer) || is_unordered()))
    }

    /// Whether every path to `op` leads through `block`. If `op` lies in that block, `within` decides.
    fn reaches(&self, ir: &Ir, block: Block, op: Op, within: impl FnOnce(Op) -> bool) -> bool {
        let region = block.parent_region(ir);
        let Some(peer) = std::iter::once(op).chain(op.ancestors(ir)).find(|op| op.parent_region(ir) == region) else {
            return false;
        };
        match (peer.parent_block(ir), region) {
            (Some(other), _) if other == block => within(peer),
            (Some(other), Some(region)) => self.tree(ir, region).dominates(block, other),
            _ => false,
        }
    }
}
