//! `mem2reg` and `sroa`: turning stack slots into values.
//!
//! `sroa` splits a slot into one for each element. `mem2reg` is the construction of SSA form by Cytron and others: the
//! blocks on the iterated dominance frontier of the stores get an argument, and a walk down the dominator tree replaces
//! each load by the value that was stored last.

use std::collections::BTreeMap;

use hashbrown::{HashMap, HashSet};
use smalti_ir::dominance::{DominatorTree, has_ordered_ops};
use smalti_ir::interfaces::{Access, Branch, SlotUse, StackSlot};
use smalti_ir::{Block, Builder, Ir, Op, Place, Region, Result, Type, Value};

use crate::{Pass, PassDef, PassRun, pass_options};

/// Replaces stack slots that are only read and written whole by values and block arguments. A slot that is written
/// inside a nested region stays.
pub static MEM2REG: PassDef = PassDef::of::<Mem2Reg>("mem2reg", "Turn stack slots into values").repairing();

/// Splits stack slots that are only accessed at constant indices into one slot per element.
pub static SROA: PassDef = PassDef::new("sroa", "Split stack slots into one per element", |pass, root| {
    until_stable(pass, root, split).map(drop)
});

/// Applies `change` to each slot until it changes none, and tells whether it ever did.
fn until_stable(ir: &mut Ir, root: Op, change: fn(&mut Ir, Op, &StackSlot) -> Result<bool>) -> Result<bool> {
    let mut ever_changed = false;
    loop {
        let slots: Vec<_> = root.walk(ir).filter_map(|op| Some((op, op.interface::<StackSlot>(ir)?))).collect();
        let mut has_changed = false;
        for (op, slot) in slots {
            has_changed |= change(ir, op, slot)?;
        }
        if !has_changed {
            return Ok(ever_changed);
        }
        ever_changed = true;
    }
}

/// What each user does with `pointer`, if that is known for all.
fn accesses(ir: &Ir, pointer: Value) -> Option<Vec<(Op, Access)>> {
    let access = |user: Op| {
        (user.interface::<SlotUse>(ir)?.access)(ir, user, pointer).filter(|access| access.stored != Some(pointer))
    };
    pointer.users(ir).map(|user| Some((user, access(user)?))).collect()
}

fn builder_at(ir: &mut Ir, place: Place, like: Op) -> Builder<'_> {
    let loc = like.loc(ir);
    Builder::at(ir, place).with_loc(loc).unchecked()
}

fn split(ir: &mut Ir, op: Op, slot: &StackSlot) -> Result<bool> {
    let Some(accesses) = accesses(ir, op.results(ir)[0]).filter(|accesses| !accesses.is_empty()) else {
        return Ok(false);
    };
    let stays_inside =
        |(user, access): &(Op, Access)| !access.is_address || self::accesses(ir, user.results(ir)[0]).is_some();
    let mut elements: BTreeMap<&[i64], Option<Value>> =
        accesses.iter().map(|(_, access)| (&access.path[..], None)).collect();
    let overlaps = elements.keys().zip(elements.keys().skip(1)).any(|(outer, inner)| inner.starts_with(outer));
    if overlaps || elements.contains_key(&[][..]) || !accesses.iter().all(stays_inside) {
        return Ok(false);
    }
    let next = op.next(ir);
    let mut builder = builder_at(ir, Place::After(op), op);
    for (path, element) in &mut elements {
        *element = (slot.element)(&mut builder, op, path);
    }
    if elements.values().any(Option::is_none) {
        let built: Vec<Op> =
            std::iter::successors(op.next(ir), |op| op.next(ir)).take_while(|&built| Some(built) != next).collect();
        return ir.erase_all(&built, &[]).map(|()| false);
    }
    for (user, access) in &accesses {
        match (elements[&access.path[..]], user.interface::<SlotUse>(ir)) {
            (Some(element), _) if access.is_address => ir.replace(*user, &[element])?,
            (Some(element), Some(slot_use)) => (slot_use.redirect)(ir, *user, element)?,
            _ => {}
        }
    }
    ir.erase(op).map(|()| true)
}

pass_options! {
    struct Mem2Reg {
        /// Erase dead ops and block arguments afterwards
        "region-simplify" => simplifies: bool = true,
    }
}

impl Pass for Mem2Reg {
    fn run(&self, pass: &mut PassRun<'_>, root: Op) -> Result<()> {
        let has_promoted = until_stable(pass, root, promote)?;
        if has_promoted && self.simplifies {
            for region in root.regions(pass).to_vec() {
                let mut links = super::liveness::Links::default();
                links.add_branches(pass, region);
                _ = super::liveness::erase_dead(pass, region, &links)?;
            }
        }
        Ok(())
    }
}

fn promote(ir: &mut Ir, op: Op, slot: &StackSlot) -> Result<bool> {
    let Some(ty) = (slot.scalar)(ir, op) else { return Ok(false) };
    let Some(region) = op.parent_region(ir) else { return Ok(false) };
    let Some(accesses) = accesses(ir, op.results(ir)[0]) else { return Ok(false) };
    let is_simple = |(user, access): &(Op, Access)| {
        let value = access.stored.or(user.results(ir).first().copied());
        let is_whole = !access.is_address
            && access.path.iter().all(|&index| index == 0)
            && value.is_some_and(|value| value.ty(ir) == ty);
        is_whole && (access.stored.is_none() || user.parent_region(ir) == Some(region))
    };
    let is_plain_end = |block: Block| {
        block.last_op(ir).is_some_and(|end| end.successors(ir).is_empty() || end.interface::<Branch>(ir).is_some())
    };
    if !accesses.iter().all(is_simple) || !has_ordered_ops(ir, region) || !region.blocks(ir).all(is_plain_end) {
        return Ok(false);
    }
    let mut promotion = Promotion { op, slot, ty, undefined: None, exit_values: HashMap::new() };
    promotion.run(ir, region, &accesses)?;
    ir.erase(op).map(|()| true)
}

struct Promotion<'a> {
    op: Op,
    slot: &'a StackSlot,
    ty: Type,
    undefined: Option<Value>,
    /// What the slot holds at the end of each block; `None` if nothing was written.
    exit_values: HashMap<Block, Option<Value>>,
}

impl Promotion<'_> {
    fn or_undefined(&mut self, ir: &mut Ir, value: Option<Value>, region: Region) -> Result<Value> {
        if let Some(value) = value.or(self.undefined) {
            return Ok(value);
        }
        let start = region.entry(ir).map_or(Place::Before(self.op), Place::Start);
        Ok(*self.undefined.insert((self.slot.undefined)(&mut builder_at(ir, start, self.op), self.ty)?))
    }

    fn run(&mut self, ir: &mut Ir, region: Region, accesses: &[(Op, Access)]) -> Result<()> {
        // Each access, with the op of this region that is it or holds it.
        let mut by_block: HashMap<Block, Vec<(Op, Op)>> = HashMap::new();
        for &(user, _) in accesses {
            let outer = std::iter::once(user)
                .chain(user.ancestors(ir))
                .find(|op| op.parent_region(ir) == Some(region))
                .unwrap_or(user);
            if let Some(block) = outer.parent_block(ir) {
                by_block.entry(block).or_default().push((outer, user));
            }
        }
        let tree = DominatorTree::new(ir, region);
        let written =
            accesses.iter().filter(|(_, access)| access.stored.is_some()).filter_map(|(user, _)| user.parent_block(ir));
        let merges = merge_points(ir, &tree, written.collect());
        let unreachable = region.blocks(ir).filter(|&block| !tree.is_reachable(block));
        let blocks: Vec<Block> = tree.blocks().iter().copied().chain(unreachable).collect();
        for &block in &blocks {
            let inherited = tree.parent(block).and_then(|parent| self.exit_values[&parent]);
            let mut current = if merges.contains(&block) {
                Some(ir.add_argument(block, self.ty, self.op.loc(ir)))
            } else {
                inherited
            };
            let mut users = by_block.remove(&block).unwrap_or_default();
            users.sort_by(|&(first, _), &(second, _)| second.is_before(ir, first).cmp(&first.is_before(ir, second)));
            for (_, user) in users {
                current = self.replace_access(ir, user, current, region)?;
            }
            self.exit_values.insert(block, current);
        }
        blocks.into_iter().try_for_each(|block| self.feed_merges(ir, block, &merges, region))
    }

    /// Erases one load or store, and returns what the slot holds after it.
    fn replace_access(
        &mut self,
        ir: &mut Ir,
        user: Op,
        current: Option<Value>,
        region: Region,
    ) -> Result<Option<Value>> {
        // Asked again, since what a store writes may be a load that has been replaced meanwhile.
        let access =
            user.interface::<SlotUse>(ir).and_then(|slot_use| (slot_use.access)(ir, user, self.op.results(ir)[0]));
        if let Some(stored) = access.and_then(|access| access.stored) {
            return ir.erase(user).map(|()| Some(stored));
        }
        let value = self.or_undefined(ir, current, region)?;
        ir.replace(user, &[value]).map(|()| current)
    }

    fn feed_merges(&mut self, ir: &mut Ir, block: Block, merges: &HashSet<Block>, region: Region) -> Result<()> {
        let Some((end, branch)) = block.last_op(ir).and_then(|end| Some((end, end.interface::<Branch>(ir)?))) else {
            return Ok(());
        };
        for index in 0..end.successors(ir).len() {
            if merges.contains(&end.successors(ir)[index]) {
                let mut operands = end.operands(ir)[(branch.operands)(ir, end, index)].to_vec();
                operands.push(self.or_undefined(ir, self.exit_values[&block], region)?);
                (branch.set_operands)(ir, end, index, &operands)?;
            }
        }
        Ok(())
    }
}

/// The blocks where different writes may meet: the iterated dominance frontier of the blocks that write.
fn merge_points(ir: &Ir, tree: &DominatorTree, mut pending: Vec<Block>) -> HashSet<Block> {
    let mut frontiers: HashMap<Block, Vec<Block>> = HashMap::new();
    for &from in tree.blocks() {
        for &to in from.successors(ir) {
            let climb = std::iter::successors(Some(from), |&block| tree.parent(block));
            for block in climb.take_while(|&block| Some(block) != tree.parent(to)) {
                frontiers.entry(block).or_default().push(to);
            }
        }
    }
    let mut merges = HashSet::new();
    while let Some(block) = pending.pop() {
        pending.extend(frontiers.remove(&block).into_iter().flatten().filter(|&frontier| merges.insert(frontier)));
    }
    merges
}
