//! `control-flow-sink`
//!
//! An op without effects whose results only one branch uses moves to the start of that branch, where it runs only when
//! it is needed. The ops that feed it may then follow. A branching op can sink too, which makes the program deeper.

use hashbrown::HashMap;
use smalti_ir::interfaces::{Loop, RegionFlow};
use smalti_ir::{Ir, Op, Place, Region, Result, effects};

use crate::PassDef;

/// No op with regions sinks to more levels than this. A long chain of them would pass the limit on nesting, and every
/// later step would take time for each level.
const DEEPEST: usize = 128;

/// Moves ops without effects into the only branch that uses them.
pub static CONTROL_FLOW_SINK: PassDef =
    PassDef::new("control-flow-sink", "Move ops into the conditional region that alone uses them", |pass, root| {
        let mut sinker = Sinker::new(pass, root);
        let runs_regions_once =
            |op: &Op| op.interface::<RegionFlow>(pass).is_some() && op.interface::<Loop>(pass).is_none();
        let regions: Vec<Region> =
            root.walk_post_order(pass).filter(runs_regions_once).flat_map(|op| op.regions(pass)).copied().collect();
        regions.into_iter().try_for_each(|region| sinker.sink_into(pass, region))
    });

/// What is known of an op with regions, so that what has sunk into it need not be visited again.
#[derive(Clone, Copy)]
struct Nest {
    /// This stays as it is, since only ops without effects move.
    is_effect_free: bool,
    /// The levels of regions in it, its own included.
    height: usize,
}

struct Sinker {
    nests: HashMap<Op, Nest>,
}

impl Sinker {
    fn new(ir: &Ir, root: Op) -> Self {
        let mut sinker = Self { nests: HashMap::new() };
        for op in root.walk_post_order(ir).filter(|op| !op.regions(ir).is_empty()) {
            let height = 1 + op.children(ir).map(|child| sinker.height(child)).max().unwrap_or(0);
            sinker.nests.insert(op, Nest { is_effect_free: effects::is_effect_free(ir, op), height });
        }
        sinker
    }

    fn height(&self, op: Op) -> usize {
        self.nests.get(&op).map_or(0, |nest| nest.height)
    }

    /// Whether `op` may go into a region that has `depth` ops around it.
    fn may_sink(&self, ir: &Ir, op: Op, depth: usize) -> bool {
        match self.nests.get(&op) {
            Some(nest) => nest.is_effect_free && depth + nest.height <= DEEPEST,
            None => effects::is_effect_free(ir, op),
        }
    }

    fn sink_into(&mut self, ir: &mut Ir, region: Region) -> Result<()> {
        let (Some(entry), Some(owner)) = (region.entry(ir), region.parent_op(ir)) else { return Ok(()) };
        let depth = 1 + owner.ancestors(ir).count();
        let is_inside = |ir: &Ir, op: Op| op.parent_region(ir).is_some_and(|own| region.is_ancestor_of(ir, own));
        // For an op that could not sink, the user that was outside. As long as that is, the others need not be asked.
        let mut outside_users: HashMap<Op, Op> = HashMap::new();

        let mut worklist: Vec<Op> = region.ops(ir).flat_map(|op| op.walk_post_order(ir)).collect();
        while let Some(user) = worklist.pop() {
            for operand in user.operands(ir).to_vec() {
                let Some(op) = operand.defining_op(ir) else { continue };
                if is_inside(ir, op) || !self.may_sink(ir, op, depth) {
                    continue;
                }
                let mut users = outside_users.get(&op).copied().into_iter().chain(op.users(ir));
                if let Some(outside) = users.find(|&user| !is_inside(ir, user)) {
                    outside_users.insert(op, outside);
                    continue;
                }
                drop(users);
                ir.insert(op, Place::Start(entry))?;
                self.raise_ancestors(ir, op);
                worklist.push(op);
            }
        }
        Ok(())
    }

    fn raise_ancestors(&mut self, ir: &Ir, sunk: Op) {
        for (ancestor, height) in sunk.ancestors(ir).zip(self.height(sunk) + 1..) {
            match self.nests.get_mut(&ancestor) {
                Some(nest) if nest.height < height => nest.height = height,
                _ => return,
            }
        }
    }
}
