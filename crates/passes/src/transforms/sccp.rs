//! `sccp`: sparse conditional constant propagation, after Wegman and Zadeck.
//!
//! Each value has a [`Fact`] in the lattice `Unreached < Constant < Varies`, and each block is reached or not. Both start
//! at the bottom and only rise, so the solver ends. An op is evaluated only in a reached block, and a branch on a
//! constant reaches only one successor. So in `if true { 1 } else { 2 }` the result is the constant 1, and a value that a
//! loop hands to itself keeps its first constant.

use std::collections::VecDeque;

use hashbrown::{HashMap, HashSet};
use smallvec::SmallVec;
use smalti_ir::def::Dialect;
use smalti_ir::interfaces::Branch;
use smalti_ir::{Attr, Block, Function, Ir, Op, Region, Result, SideTable, Traits, Value, effects};

use crate::PassDef;
use crate::calls::{self, Calls};
use crate::flow;
use crate::rewrite::{ConstantPool, FoldResult, Folded, constant_of, fold};

/// Finds values that are constant on every path that can run, through branches, loops and calls of private
/// functions, and replaces them.
pub static SCCP: PassDef =
    PassDef::new("sccp", "Replace values that are constant on every path that can run", |pass, root| {
        let facts = Solver::solve(pass, root);
        rewrite(pass, root, &facts)
    })
    .repairing();

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fact {
    /// Nothing that can run has defined it yet.
    Unreached,
    /// With the dialect that can build it.
    Constant(Attr, &'static Dialect),
    Varies,
}

impl Fact {
    fn join(self, other: Self) -> Self {
        match (self, other) {
            (Self::Unreached, known) | (known, Self::Unreached) => known,
            (Self::Constant(first, _), Self::Constant(second, _)) if first == second => self,
            _ => Self::Varies,
        }
    }
}

struct Solver<'a> {
    ir: &'a mut Ir,
    root: Op,
    calls: Calls,
    facts: SideTable<Value, Fact>,
    reached: HashSet<Block>,
    /// Ops that folded to a value which is not their operand, and so must hear when it changes.
    watchers: HashMap<Value, HashSet<Op>>,
    pending: Queue,
}

/// Holds each op once, in order of arrival, so that one with many operands is not visited for each.
#[derive(Default)]
struct Queue {
    ops: VecDeque<Op>,
    is_queued: SideTable<Op, bool>,
}

impl Queue {
    fn extend(&mut self, ops: impl Iterator<Item = Op>) {
        self.ops.extend(ops.filter(|&op| !std::mem::replace(&mut self.is_queued[op], true)));
    }

    fn pop(&mut self) -> Option<Op> {
        self.ops.pop_front().inspect(|&op| self.is_queued[op] = false)
    }
}

impl<'a> Solver<'a> {
    fn solve(ir: &'a mut Ir, root: Op) -> SideTable<Value, Fact> {
        let calls = Calls::of(ir, root);
        let mut solver = Self {
            ir,
            root,
            calls,
            facts: SideTable::new(Fact::Unreached),
            reached: HashSet::new(),
            watchers: HashMap::new(),
            pending: Queue::default(),
        };
        solver.enter_blindly(root);
        while let Some(op) = solver.pending.pop() {
            if op.parent_block(solver.ir).is_some_and(|block| solver.reached.contains(&block)) {
                solver.visit(op);
            }
        }
        solver.facts
    }

    fn learn(&mut self, value: Value, fact: Fact) {
        let joined = self.facts[value].join(fact);
        debug_assert!(self.facts[value].join(joined) == joined, "a fact only rises");
        if std::mem::replace(&mut self.facts[value], joined) != joined {
            self.pending.extend(value.users(self.ir).chain(self.watchers.get(&value).into_iter().flatten().copied()));
        }
    }

    fn all_vary(&mut self, values: Vec<Value>) {
        for value in values {
            self.learn(value, Fact::Varies);
        }
    }

    /// Joins what is known of the first value of each pair into the second.
    fn hand_on(&mut self, pairs: Vec<(Value, Value)>) {
        for (source, target) in pairs {
            self.learn(target, self.facts[source]);
        }
    }

    fn reach(&mut self, block: Option<Block>) {
        if let Some(block) = block
            && self.reached.insert(block)
        {
            self.pending.extend(block.ops(self.ir));
        }
    }

    /// For an op of which nothing is known about when its regions run.
    fn enter_blindly(&mut self, op: Op) {
        for region in op.regions(self.ir).to_vec() {
            self.all_vary(region.arguments(self.ir).to_vec());
            self.reach(region.entry(self.ir));
        }
    }

    fn visit(&mut self, op: Op) {
        let ir = &*self.ir;
        let constant = |value: &Value| if let Fact::Constant(attr, _) = self.facts[*value] { Some(attr) } else { None };
        if op.operands(ir).iter().any(|&operand| self.facts[operand] == Fact::Unreached) {
            return;
        }
        let constants: SmallVec<[_; 4]> = op.operands(ir).iter().map(constant).collect();
        if let Some(&callee) = self.calls.callees.get(&op) {
            self.call(op, callee);
        } else if let Some(function) = Function::of(ir, op) {
            if !self.calls.knows_all_callers(ir, self.root, function) {
                self.enter_blindly(op);
            }
        } else if !op.successors(ir).is_empty() {
            self.branch(op, &constants);
        } else if let Some(owner) = op.parent_op(ir).filter(|_| op.has(ir, Traits::TERMINATOR)) {
            self.pending.extend(self.calls.callers.get(&owner).into_iter().flatten().copied());
            self.transfer(owner, op, &constants);
        } else if op.regions(ir).is_empty() {
            self.evaluate(op, &constants);
        } else if !self.transfer(op, op, &constants) {
            self.enter_blindly(op);
            self.all_vary(op.results(self.ir).to_vec());
        }
    }

    fn call(&mut self, call: Op, callee: Function) {
        let ir = &*self.ir;
        let arguments = call.operands(ir)[calls::call_arguments(ir, call)].iter().zip(callee.arguments(ir));
        let reached_returns = calls::returns(ir, callee)
            .filter(|end| end.parent_block(ir).is_some_and(|block| self.reached.contains(&block)));
        let results = reached_returns.flat_map(|end| end.operands(ir).iter().zip(call.results(ir)));
        let pairs = arguments.chain(results).map(|(&source, &target)| (source, target)).collect();
        let entry = callee.body(ir).entry(ir);
        self.hand_on(pairs);
        self.reach(entry);
    }

    fn branch(&mut self, op: Op, constants: &[Option<Attr>]) {
        let branch = op.interface::<Branch>(self.ir);
        let chosen = branch.and_then(|branch| (branch.choose)(self.ir, op, constants));
        self.all_vary(op.results(self.ir).to_vec());
        for index in (0..op.successors(self.ir).len()).filter(|&index| chosen.is_none_or(|chosen| chosen == index)) {
            let ir = &*self.ir;
            let target = op.successors(ir)[index];
            let pairs: Vec<_> = flow::branch_links(ir, op, index)
                .map(|(source, argument)| (op.operands(ir)[source.index], argument))
                .collect();
            self.all_vary(target.arguments(ir)[pairs.len()..].to_vec());
            self.hand_on(pairs);
            self.reach(Some(target));
        }
    }

    /// Follows control from `from` within `owner`, and tells whether `owner` says how.
    fn transfer(&mut self, owner: Op, from: Op, constants: &[Option<Attr>]) -> bool {
        if owner == self.root {
            return false;
        }
        let Some(transfers) = flow::transfers(self.ir, owner, from, Some(constants)) else { return false };
        for transfer in transfers {
            let ir = &*self.ir;
            let inputs = flow::inputs(ir, owner, &transfer);
            let all = transfer.target.map_or(owner.results(ir), |region| region.arguments(ir));
            // These get no operand, as the counter of a loop does not.
            let linked = transfer.first_input..transfer.first_input + inputs.len();
            let others = (0..all.len()).filter(|index| !linked.contains(index)).map(|index| all[index]).collect();
            self.hand_on(from.operands(ir)[transfer.operands].iter().copied().zip(inputs.iter().copied()).collect());
            self.all_vary(others);
            self.reach(transfer.target.and_then(|region| region.entry(self.ir)));
        }
        true
    }

    fn evaluate(&mut self, op: Op, constants: &[Option<Attr>]) {
        let results = op.results(self.ir).to_vec();
        let dialect = op.def(self.ir).dialect;
        if results.iter().all(|&result| self.facts[result] == Fact::Varies) {
            return;
        }
        let folded = constant_of(self.ir, op).map_or_else(|| fold_on_trial(self.ir, op, constants), Folded::from);
        let Folded::Into(outcomes) = folded else { return self.all_vary(results) };
        for (result, outcome) in results.into_iter().zip(outcomes) {
            match outcome {
                FoldResult::Attr(attr) => self.learn(result, Fact::Constant(attr, dialect)),
                FoldResult::Value(value) => {
                    self.watchers.entry(value).or_default().insert(op);
                    self.learn(result, self.facts[value]);
                }
            }
        }
    }
}

/// Folds `op` with constants that may not hold in the end, so whatever the folder changes is undone.
fn fold_on_trial(ir: &mut Ir, op: Op, constants: &[Option<Attr>]) -> Folded {
    let before = smalti_ir::OpState::like(ir, op);
    let revision = ir.revision();
    let folded = fold(ir, op, constants);
    if ir.revision() != revision {
        ir.set_operands(op, &before.operands);
        for (slot, &value) in before.properties.iter().enumerate() {
            ir.set_property(op, slot, value);
        }
        ir.set_discardable_attrs(op, ir.dict(&before.attributes));
        for (result, ty) in op.results(ir).to_vec().into_iter().zip(before.result_types) {
            ir.set_type(result, ty);
        }
    }
    folded
}

/// Replaces each value that is constant, and erases the ops that this leaves without a purpose.
fn rewrite(ir: &mut Ir, root: Op, facts: &SideTable<Value, Fact>) -> Result<()> {
    let blocks_of =
        |ir: &Ir, regions: &[Region]| regions.iter().flat_map(|region| region.blocks(ir).rev()).collect::<Vec<_>>();
    // New values may take the slots of erased ones, so facts are read before anything changes.
    let defined = root.walk(ir).flat_map(|op| {
        op.results(ir).iter().chain(blocks_of(ir, op.regions(ir)).into_iter().flat_map(|block| block.arguments(ir)))
    });
    let known: HashMap<Value, Fact> =
        defined.map(|&value| (value, facts[value])).filter(|(_, fact)| matches!(fact, Fact::Constant(..))).collect();
    let mut constants = ConstantPool::default();
    let mut replace = |ir: &mut Ir, block: Block, value: Value| {
        let Some(&Fact::Constant(attr, dialect)) = known.get(&value) else { return false };
        let Some(constant) = constants.get_or_build(ir, block, dialect, attr, value.ty(ir)) else { return false };
        ir.replace_all_uses(value, constant);
        true
    };
    let mut pending = blocks_of(ir, root.regions(ir));
    while let Some(block) = pending.pop() {
        for op in block.ops(ir).collect::<Vec<_>>() {
            let results = op.results(ir).to_vec();
            let replaced = results.iter().filter(|&&result| replace(ir, block, result)).count();
            if replaced > 0 && replaced == results.len() && effects::is_dead_if_unused(ir, op) {
                ir.erase(op)?;
            } else {
                pending.extend(blocks_of(ir, op.regions(ir)));
            }
        }
        for argument in block.arguments(ir).to_vec() {
            replace(ir, block, argument);
        }
    }
    Ok(())
}
