//! Erasing what no effect depends on, also where it only feeds itself around a loop.
//!
//! This is mark and sweep. Ops with effects are live, and so is all that a live op uses. The exception are operands that
//! are only handed on, such as those of an `scf.yield`: they become live with an argument or result that gets them. So
//! in `for (%i = 0) { yield %i + 1 }` with an unused result, neither the sum nor `%i` is ever marked.

use hashbrown::{HashMap, HashSet};
use smallvec::SmallVec;
use smalti_ir::interfaces::{Branch, PerResult};
use smalti_ir::{AttrKind, Block, Function, Ir, Op, Region, Result, SideTable, Use, Value, effects};

use crate::calls::{self, Calls};
use crate::flow;
use crate::rewrite::Outcome;

/// Operands that are only handed on, and the values that get them. Such an operand matters only if one of those does,
/// and then all of them stay.
#[derive(Default)]
pub(super) struct Links {
    targets: HashMap<Use, SmallVec<[Value; 2]>>,
    sources: HashMap<Value, SmallVec<[Use; 2]>>,
    /// The arguments and results that can be erased, because all that feeds them is known.
    removable: Vec<Value>,
    /// The functions whose signatures may shrink.
    functions: Vec<Function>,
}

impl Links {
    fn add(&mut self, links: impl IntoIterator<Item = (Use, Value)>) {
        for (source, target) in links {
            self.targets.entry(source).or_default().push(target);
            self.sources.entry(target).or_default().push(source);
        }
    }

    /// Adds the branches in `root`.
    pub fn add_branches(&mut self, ir: &Ir, root: Region) {
        let nested = root.walk(ir).flat_map(|op| op.regions(ir)).copied();
        for region in std::iter::once(root).chain(nested).filter(|region| region.blocks(ir).nth(1).is_some()) {
            let ends = || region.blocks(ir).filter_map(|block| block.last_op(ir));
            // It is not known what an op that is no `Branch` hands to its successors, so their arguments stay.
            let opaque: HashSet<Block> = ends()
                .filter(|end| end.interface::<Branch>(ir).is_none())
                .flat_map(|end| end.successors(ir))
                .copied()
                .collect();
            for end in ends() {
                for (index, target) in end.successors(ir).iter().enumerate() {
                    if !opaque.contains(target) {
                        self.add(flow::branch_links(ir, end, index));
                    }
                }
            }
            self.removable.extend(
                region.blocks(ir).skip(1).filter(|block| !opaque.contains(block)).flat_map(|block| block.arguments(ir)),
            );
        }
    }

    /// Adds what the op `owner` hands between its regions.
    pub fn add_region_flow(&mut self, ir: &Ir, owner: Op) {
        let links = flow::region_links(ir, owner);
        self.removable.extend(links.iter().map(|&(_, target)| target));
        self.add(links);
    }

    /// Adds the arguments and results of a function all of whose calls are in `calls`.
    pub fn add_function(&mut self, ir: &Ir, function: Function, calls: &Calls) {
        let uses_of = |op: Op, positions: std::ops::Range<usize>| positions.map(move |index| Use { op, index });
        let returns: Vec<Op> = calls::returns(ir, function).collect();
        for &end in &returns {
            self.targets.extend(uses_of(end, 0..end.operands(ir).len()).map(|source| (source, SmallVec::new())));
        }
        for &call in calls.callers.get(&*function).into_iter().flatten() {
            self.add(uses_of(call, calls::call_arguments(ir, call)).zip(function.arguments(ir).iter().copied()));
            for &end in &returns {
                self.add(uses_of(end, 0..end.operands(ir).len()).zip(call.results(ir).iter().copied()));
            }
            if !returns.is_empty() {
                self.removable.extend(call.results(ir));
            }
        }
        self.removable.extend(function.arguments(ir));
        self.functions.push(function);
    }
}

struct Liveness<'a> {
    ir: &'a Ir,
    links: &'a Links,
    ops: SideTable<Op, bool>,
    values: SideTable<Value, bool>,
    handed_on: HashSet<Use>,
    pending_ops: Vec<Op>,
    pending_values: Vec<Value>,
}

impl Liveness<'_> {
    fn enter(&mut self, region: Region) {
        self.pending_ops.extend(region.ops(self.ir).filter(|&op| !effects::is_dead_if_unused(self.ir, op)));
    }

    fn propagate(&mut self) {
        loop {
            if let Some(value) = self.pending_values.pop() {
                self.mark_value(value);
            } else if let Some(op) = self.pending_ops.pop() {
                self.mark_op(op);
            } else {
                return;
            }
        }
    }

    fn mark_value(&mut self, value: Value) {
        if std::mem::replace(&mut self.values[value], true) {
            return;
        }
        let Self { ir, links, .. } = *self;
        self.pending_ops.extend(value.defining_op(ir));
        for &source in links.sources.get(&value).into_iter().flatten() {
            if self.handed_on.insert(source) {
                self.pending_values.extend(&links.targets[&source]);
                self.pending_values.push(source.op.operands(ir)[source.index]);
            }
        }
    }

    fn mark_op(&mut self, op: Op) {
        if std::mem::replace(&mut self.ops[op], true) {
            return;
        }
        let Self { ir, links, .. } = *self;
        for (index, &operand) in op.operands(ir).iter().enumerate() {
            if !links.targets.contains_key(&Use { op, index }) {
                self.pending_values.push(operand);
            }
        }
        for &region in op.regions(ir) {
            self.enter(region);
        }
    }
}

/// Erases the dead ops in `root`, and the dead ones among the arguments, results and operands that `links` covers.
pub(super) fn erase_dead(ir: &mut Ir, root: Region, links: &Links) -> Result<Outcome> {
    let mut liveness = Liveness {
        ir,
        links,
        ops: SideTable::new(false),
        values: SideTable::new(false),
        handed_on: HashSet::new(),
        pending_ops: Vec::new(),
        pending_values: Vec::new(),
    };
    liveness.enter(root);
    liveness.propagate();
    let Liveness { ops: live_ops, values: live_values, handed_on, .. } = liveness;

    let revision = ir.revision();
    let is_dead_operand = |source: Use| links.targets.contains_key(&source) && !handed_on.contains(&source);
    for &function in &links.functions {
        shrink_signature(ir, function, &live_values, is_dead_operand);
    }
    let all: Vec<Op> = root.walk(ir).collect();
    if !links.targets.is_empty() {
        for &op in all.iter().filter(|&&op| live_ops[op]) {
            erase_operands(ir, op, |index| is_dead_operand(Use { op, index }))?;
        }
    }
    let is_outermost =
        |op: Op| op.parent_region(ir) == Some(root) || op.parent_op(ir).is_some_and(|parent| live_ops[parent]);
    let dead_ops: Vec<Op> = all.into_iter().filter(|&op| !live_ops[op] && is_outermost(op)).collect();
    if !dead_ops.is_empty() {
        ir.erase_all(&dead_ops, &[])?;
    }
    let dead_values: Vec<Value> = links.removable.iter().copied().filter(|&value| !live_values[value]).collect();
    erase_values(ir, &dead_values)?;
    Ok((ir.revision() != revision).into())
}

fn shrink_signature(
    ir: &mut Ir,
    function: Function,
    live: &SideTable<Value, bool>,
    is_dead_operand: impl Fn(Use) -> bool,
) {
    let end = calls::returns(ir, function).next();
    let inputs = (0..function.inputs(ir).len()).filter(|&index| live[function.arguments(ir)[index]]);
    let outputs =
        (0..function.outputs(ir).len()).filter(|&index| end.is_none_or(|op| !is_dead_operand(Use { op, index })));
    let (inputs, input_attrs): (Vec<_>, Vec<_>) =
        inputs.map(|index| (function.inputs(ir)[index], function.argument_attrs(ir, index))).unzip();
    let (outputs, output_attrs): (Vec<_>, Vec<_>) =
        outputs.map(|index| (function.outputs(ir)[index], function.result_attrs(ir, index))).unzip();
    function.set_type(ir, ir.function_type(&inputs, &outputs));
    function.set_argument_attrs(ir, &input_attrs);
    function.set_result_attrs(ir, &output_attrs);
}

/// Erases operands that `op` only hands on.
pub(crate) fn erase_operands(ir: &mut Ir, op: Op, chosen: impl Fn(usize) -> bool) -> Result<()> {
    let Some(branch) = op.interface::<Branch>(ir) else { return ir.erase_operands(op, chosen) };
    let kept = |index| {
        let positions = (branch.operands)(ir, op, index);
        positions
            .clone()
            .any(&chosen)
            .then(|| (index, positions.filter(|&at| !chosen(at)).map(|at| op.operands(ir)[at]).collect()))
    };
    let changes: Vec<(usize, Vec<Value>)> = (0..op.successors(ir).len()).filter_map(kept).collect();
    changes.into_iter().try_for_each(|(index, operands)| (branch.set_operands)(ir, op, index, &operands))
}

/// Shortens the attributes of `op` that have an entry for each result.
fn erase_entries(ir: &mut Ir, op: Op, erased_results: &[bool]) {
    for entry in op.discardable_attrs(ir).entries(ir).to_vec() {
        let AttrKind::Dialect { def, .. } = entry.value.kind(ir) else { continue };
        let Some(PerResult(without)) = def.interface() else { continue };
        let name = entry.name.as_str(ir).to_owned();
        let rest = without(ir, entry.value, erased_results);
        match op.results(ir) {
            [] => _ = ir.remove_attr(op, &name),
            _ => ir.set_attr(op, &name, rest),
        }
    }
}

/// Erases unused arguments and results. Those that are gone already are passed over.
pub(crate) fn erase_values(ir: &mut Ir, values: &[Value]) -> Result<()> {
    let erased: HashSet<Value> = values.iter().copied().collect();
    for &value in values {
        let chosen_of =
            |siblings: &[Value]| siblings.iter().map(|sibling| erased.contains(sibling)).collect::<Vec<bool>>();
        match ir.contains(value).then(|| value.definition(ir)) {
            Some(smalti_ir::Definition::Result(op, _)) => {
                let chosen = chosen_of(op.results(ir));
                ir.erase_results(op, |index| chosen[index])?;
                erase_entries(ir, op, &chosen);
            }
            Some(smalti_ir::Definition::Argument(block, _)) => {
                let chosen = chosen_of(block.arguments(ir));
                ir.erase_arguments(block, |index| chosen[index])?;
            }
            None => {}
        }
    }
    Ok(())
}
