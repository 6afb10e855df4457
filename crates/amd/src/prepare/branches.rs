//! Turning the branches that early returns leave into `scf.if`.
//!
//! Each block runs under a flag that says whether control has reached it, inside the block that dominates it. So
//! nothing is copied, and every value is still in scope where it is used.
//!
//! ```text
//! cond_br %c, ^a, ^b                scf.if %c { A; go_to_b = true } else { go_to_b = !%c }
//! ^a: A; br ^b               =>     scf.if go_to_b { B }
//! ^b: B; return                     return
//! ```

use std::collections::BTreeMap;

use hashbrown::HashMap;
use smalti_ir::{Block, Builder, Function, Ir, Op, Place, Region, Result, Type, Value, limits};
use smalti_passes::transforms::erase_unreachable_blocks;
use smalti_std::{arith, cf, scf, ub};
use smalti_triton::tt;

use crate::edit::builder;
use crate::kind::Kind;

/// By the number of a block: the flag that says whether control goes there, and then its arguments.
type Jumps = BTreeMap<usize, Vec<Value>>;

/// Blocks are numbered so that each comes after its predecessors. The next number stands for leaving the region.
struct Graph {
    blocks: Vec<Block>,
    numbers: HashMap<Block, usize>,
    /// For each block, those whose immediate dominator it is, in order.
    dominated: Vec<Vec<usize>>,
}

impl Graph {
    /// Sorts the blocks topologically, and finds their dominators on the way. `None` if they form a cycle.
    fn new(ir: &Ir, region: Region) -> Option<Self> {
        let mut unseen_branches: HashMap<Block, usize> =
            region.blocks(ir).map(|block| (block, block.branch_count(ir))).collect();
        let mut blocks = vec![region.entry(ir)?];
        // The immediate dominator of each numbered block, and of the others as far as their branches have been seen.
        let mut parents = vec![0];
        let mut dominators = HashMap::<Block, usize>::new();
        for number in 0..unseen_branches.len() {
            for &next in blocks.get(number)?.successors(ir) {
                let dominator = common_ancestor(&parents, number, *dominators.get(&next).unwrap_or(&number));
                dominators.insert(next, dominator);
                let count = unseen_branches.get_mut(&next)?;
                *count -= 1;
                if *count == 0 {
                    blocks.push(next);
                    parents.push(dominator);
                }
            }
        }
        let mut dominated = vec![Vec::new(); blocks.len()];
        for number in 1..blocks.len() {
            dominated[parents[number]].push(number);
        }
        Some(Self { numbers: blocks.iter().copied().zip(0..).collect(), blocks, dominated })
    }

    /// Moves a block and those that it dominates to the builder's place, and returns where control goes from them.
    fn emit(&self, b: &mut Builder<'_>, number: usize) -> Result<Jumps> {
        let mut ops: Vec<Op> = self.blocks[number].ops(b).collect();
        let end = ops.pop();
        for op in ops {
            b.push(op)?;
        }
        let mut jumps = end.map_or(Ok(Jumps::new()), |end| self.jumps_of(b, end))?;
        for &inner in &self.dominated[number] {
            let entering = jumps.remove(&inner).unwrap_or_default();
            for (argument, &value) in self.blocks[inner].arguments(b).to_vec().into_iter().zip(&entering[1..]) {
                b.replace_all_uses(argument, value);
            }
            let mut leaving = Jumps::new();
            let guarded = scf::IfOp::builder(b, entering[0]).result_types(&[]).region(&[], |b, _| {
                leaving = limits::with_stack(|| self.emit(b, inner))?;
                scf::yield_(b, &leaving.values().flatten().copied().collect::<Vec<_>>()).map(drop)
            });
            // Where the block does not run, control goes where it was going before.
            let guarded = guarded.region(&[], |b, _| {
                let mut unchanged = Vec::new();
                for (target, values) in &leaving {
                    unchanged.extend(jumps.remove(target).map_or_else(|| not_taken(b, values), Ok)?);
                }
                scf::yield_(b, &unchanged).map(drop)
            });
            let guarded = guarded.build()?;
            // Only now are the types of the results known.
            for (target, values) in leaving {
                let first = guarded.results(b).len();
                let types: Vec<Type> = b.types_of(&values).collect();
                b.add_results(guarded, &types);
                jumps.insert(target, guarded.results(b)[first..].to_vec());
            }
        }
        Ok(jumps)
    }

    fn jumps_of(&self, b: &mut Builder<'_>, end: Op) -> Result<Jumps> {
        let yes = arith::constant_of(b, true, Type::I1)?;
        let targets: Vec<usize> = end.successors(b).iter().map(|block| self.numbers[block]).collect();
        let Some(choice) = end.cast::<cf::CondBranchOp>(b) else {
            if targets.len() > 1 || Kind::of(b, end) == Kind::CfSwitch {
                return Err(end.error(b, "is not supported in a kernel"));
            }
            let target = targets.first().copied().unwrap_or(self.blocks.len());
            return Ok([(target, [&[yes], end.operands(b)].concat())].into());
        };
        let condition = choice.condition(b);
        let taken = choice.true_dest_operands(b).to_vec();
        let otherwise = choice.false_dest_operands(b).to_vec();
        if targets[0] == targets[1] {
            let chosen = taken.into_iter().zip(otherwise).map(|(x, y)| arith::select(b, condition, x, y));
            return Ok([(targets[0], std::iter::once(Ok(yes)).chain(chosen).collect::<Result<_>>()?)].into());
        }
        let opposite = arith::xori(b, condition, yes)?;
        Ok([(targets[0], [vec![condition], taken].concat()), (targets[1], [vec![opposite], otherwise].concat())].into())
    }
}

/// The nearest common ancestor in a tree in which each parent has a smaller number than its children.
fn common_ancestor(parents: &[usize], mut a: usize, mut b: usize) -> usize {
    while a != b {
        if a > b {
            a = parents[a];
        } else {
            b = parents[b];
        }
    }
    a
}

/// What stands for a jump `like` this one where it does not happen: a flag that is off, and poison.
fn not_taken(b: &mut Builder<'_>, like: &[Value]) -> Result<Vec<Value>> {
    let types: Vec<Type> = b.types_of(&like[1..]).collect();
    let no = arith::constant_of(b, false, Type::I1);
    std::iter::once(no).chain(types.into_iter().map(|ty| ub::poison(b, ty))).collect()
}

/// Makes one block of each region in `function`.
pub fn structure(ir: &mut Ir, function: Op) -> Result<()> {
    let has_blocks = |region: &Region| region.blocks(ir).nth(1).is_some();
    let regions: Vec<Region> =
        function.walk_post_order(ir).flat_map(|op| op.regions(ir)).copied().filter(has_blocks).collect();
    for region in regions {
        structure_region(ir, region)?;
    }
    Ok(())
}

fn structure_region(ir: &mut Ir, region: Region) -> Result<()> {
    let _ = erase_unreachable_blocks(ir, region)?;
    let Some(owner) = region.parent_op(ir) else { return Ok(()) };
    let graph =
        Graph::new(ir, region).ok_or_else(|| owner.error(ir, "loops made of branches are not supported: use scf"))?;
    let ends: Vec<Op> = graph.blocks.iter().filter_map(|block| block.last_op(ir)).collect();
    let mut b = builder(ir, Place::Before(ends[0]), owner);
    let results = graph.emit(&mut b, 0)?.remove(&graph.blocks.len()).unwrap_or_default();
    match Function::of(&b, owner) {
        Some(_) => drop(tt::return_(&mut b, &results[1..])?),
        None if owner.is::<tt::MapElementwiseOp>(&b) => drop(tt::map_elementwise_return(&mut b, &results[1..])?),
        None => return Err(owner.error(ir, "a region of several blocks is not supported here")),
    }
    ir.erase_all(&ends[..1], &graph.blocks[1..])
}
