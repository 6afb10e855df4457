//! Numbers for ops, blocks and values, and which ops are isolated.

use smalti_ir::def::Traits;
use smalti_ir::{Block, Ir, Op, Region, Result, SideTable, Value, limits};

/// The depth of a region that is not around the current op.
const CLOSED: u32 = u32::MAX;

#[derive(Default)]
pub(super) struct ValueNumbers {
    /// The place of each op in the file.
    pub ranks: SideTable<Op, u32>,
    /// Whether nothing in the op uses a value from outside, so that its values count from 0.
    pub is_isolated: SideTable<Op, bool>,
    pub values: SideTable<Value, u32>,
    /// The place of each block in its region.
    pub blocks: SideTable<Block, u32>,
    /// How many values each region defines, nested regions aside.
    pub value_counts: SideTable<Region, u32>,
    op_count: u32,
}

impl ValueNumbers {
    /// Ranks the ops and finds the isolated ones.
    pub fn new(ir: &Ir, root: Op) -> Result<Self> {
        if !root.results(ir).is_empty() {
            return Err(root.error(ir, "the outermost op in bytecode cannot have results"));
        }
        let mut numbers = Self::default();
        numbers.survey(ir, root, 0, &mut SideTable::new(CLOSED))?;
        Ok(numbers)
    }

    /// Returns the depth of the outermost region whose values `op`, which is at `depth`, or an op in it uses.
    fn survey(&mut self, ir: &Ir, op: Op, depth: u32, depths: &mut SideTable<Region, u32>) -> Result<u32> {
        self.ranks[op] = self.op_count;
        self.op_count += 1;
        let mut outermost = CLOSED;
        for operand in op.operands(ir) {
            if depth > 0 && operand.defining_op(ir).is_some_and(|producer| producer.is_before(ir, op)) {
                outermost = outermost.min(depth);
                continue;
            }
            match operand.parent_region(ir).map_or(CLOSED, |region| depths[region]) {
                CLOSED => return Err(op.error(ir, "uses a value from a region that is not around it in the file")),
                defined_at => outermost = outermost.min(defined_at),
            }
        }
        if op.successors(ir).iter().any(|block| depth == 0 || block.parent_region(ir) != op.parent_region(ir)) {
            return Err(op.error(ir, "branches to a block outside its region"));
        }
        if op.regions(ir).is_empty() {
            return Ok(outermost);
        }
        let inside = limits::with_stack(|| self.survey_regions(ir, op, depth + 1, depths))?;
        self.is_isolated[op] = inside > depth;
        if inside <= depth && op.has(ir, Traits::ISOLATED) {
            return Err(op.error(ir, "uses a value from outside, but must be isolated"));
        }
        Ok(outermost.min(inside))
    }

    fn survey_regions(&mut self, ir: &Ir, op: Op, depth: u32, depths: &mut SideTable<Region, u32>) -> Result<u32> {
        let mut outermost = CLOSED;
        for &region in op.regions(ir) {
            depths[region] = depth;
            for child in region.ops(ir) {
                outermost = outermost.min(self.survey(ir, child, depth, depths)?);
            }
            depths[region] = CLOSED;
        }
        Ok(outermost)
    }
}
