//! Reading blocks and regions.

use super::{Block, Ir, NIL, Op, Region, Value, linked};
use crate::Type;
use crate::def::Traits;

macro_rules! list_iterators {
    ($($(#[$doc:meta])* $name:ident $item:ident $arena:ident $at:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone)]
        pub struct $name<'a> {
            ir: &'a Ir,
            front: u32,
            back: u32,
        }

        impl Iterator for $name<'_> {
            type Item = $item;

            #[inline]
            fn next(&mut self) -> Option<$item> {
                let index = linked(self.front)?;
                self.front = if index == self.back { NIL } else { self.ir.$arena[index].next };
                Some(self.ir.$at(index))
            }
        }

        impl DoubleEndedIterator for $name<'_> {
            #[inline]
            fn next_back(&mut self) -> Option<$item> {
                let index = linked(self.front).map(|_| self.back)?;
                if index == self.front {
                    self.front = NIL;
                }
                self.back = self.ir.$arena[index].prev;
                Some(self.ir.$at(index))
            }
        }
    )*};
}

list_iterators! {
    /// The ops of a block.
    Ops Op ops op_at;
    /// The blocks of a region.
    Blocks Block blocks block_at;
}

impl Block {
    /// The arguments.
    #[inline]
    pub fn arguments(self, ir: &Ir) -> &[Value] {
        &self.data(ir).arguments
    }

    /// The types of the arguments.
    pub fn argument_types(self, ir: &Ir) -> impl DoubleEndedIterator<Item = Type> + ExactSizeIterator + Clone {
        ir.types_of(self.arguments(ir))
    }

    /// The ops, in order.
    #[inline]
    pub fn ops(self, ir: &Ir) -> Ops<'_> {
        let data = self.data(ir);
        Ops { ir, front: data.first_op, back: data.last_op }
    }

    /// The first op.
    #[inline]
    pub fn first_op(self, ir: &Ir) -> Option<Op> {
        self.ops(ir).next()
    }

    /// The last op.
    #[inline]
    pub fn last_op(self, ir: &Ir) -> Option<Op> {
        self.ops(ir).next_back()
    }

    /// The last op, if it is a terminator.
    #[inline]
    pub fn terminator(self, ir: &Ir) -> Option<Op> {
        self.last_op(ir).filter(|op| op.has(ir, Traits::TERMINATOR))
    }

    /// Whether the block holds no op.
    pub fn is_empty(self, ir: &Ir) -> bool {
        self.data(ir).first_op == NIL
    }

    /// The region that holds the block.
    #[inline]
    pub fn parent_region(self, ir: &Ir) -> Option<Region> {
        linked(self.data(ir).parent).map(|index| ir.region_at(index))
    }

    /// The op that holds the block.
    #[inline]
    pub fn parent_op(self, ir: &Ir) -> Option<Op> {
        self.parent_region(ir)?.parent_op(ir)
    }

    /// Whether this is the first block of a region.
    pub fn is_entry(self, ir: &Ir) -> bool {
        let data = self.data(ir);
        data.parent != NIL && data.prev == NIL
    }

    /// The next block of the region.
    pub fn next(self, ir: &Ir) -> Option<Block> {
        linked(self.data(ir).next).map(|index| ir.block_at(index))
    }

    /// The blocks that the last op branches to.
    pub fn successors(self, ir: &Ir) -> &[Block] {
        self.last_op(ir).map_or(&[], |op| op.successors(ir))
    }

    /// How many branches lead here.
    pub fn branch_count(self, ir: &Ir) -> usize {
        self.data(ir).branch_count as usize
    }

    /// The block of each branch that leads here, in the region's order. This looks at every block of the region.
    pub fn predecessors(self, ir: &Ir) -> impl Iterator<Item = Block> {
        let blocks = self.parent_region(ir).into_iter().flat_map(|region| region.blocks(ir));
        let branches = move |from: Block| from.successors(ir).iter().filter(move |&&to| to == self).map(move |_| from);
        blocks.flat_map(branches).take(self.branch_count(ir))
    }

    /// The op of this block that is `op` or holds it.
    pub fn ancestor_of(self, ir: &Ir, op: Op) -> Option<Op> {
        std::iter::once(op).chain(op.ancestors(ir)).find(|op| op.parent_block(ir) == Some(self))
    }
}

impl Region {
    /// The blocks, in order.
    #[inline]
    pub fn blocks(self, ir: &Ir) -> Blocks<'_> {
        let data = self.data(ir);
        Blocks { ir, front: data.first_block, back: data.last_block }
    }

    /// The first block.
    #[inline]
    pub fn entry(self, ir: &Ir) -> Option<Block> {
        self.blocks(ir).next()
    }

    /// The only block, if there is exactly one.
    #[inline]
    pub fn single_block(self, ir: &Ir) -> Option<Block> {
        self.entry(ir).filter(|block| block.next(ir).is_none())
    }

    /// Whether the region holds no block.
    #[inline]
    pub fn is_empty(self, ir: &Ir) -> bool {
        self.data(ir).first_block == NIL
    }

    /// The arguments of the first block.
    pub fn arguments(self, ir: &Ir) -> &[Value] {
        self.entry(ir).map_or(&[], |block| block.arguments(ir))
    }

    /// The ops of all blocks, without nested ones.
    pub fn ops(self, ir: &Ir) -> impl DoubleEndedIterator<Item = Op> {
        self.blocks(ir).flat_map(|block| block.ops(ir))
    }

    /// The op that holds the region.
    #[inline]
    pub fn parent_op(self, ir: &Ir) -> Option<Op> {
        linked(self.data(ir).parent).map(|index| ir.op_at(index))
    }

    /// The region around the op that holds this one.
    #[inline]
    pub fn parent_region(self, ir: &Ir) -> Option<Region> {
        self.parent_op(ir)?.parent_region(ir)
    }

    /// Whether `other` is this region or lies inside it.
    pub fn is_ancestor_of(self, ir: &Ir, other: Region) -> bool {
        std::iter::successors(Some(other), |region| region.parent_region(ir)).any(|region| region == self)
    }
}
