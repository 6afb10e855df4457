//! Canonical patterns for any op that implements [`RegionFlow`](smalti_ir::interfaces::RegionFlow).
//!
//! They work on the graph of the op's [links](crate::flow). Its *sources* are the operands that the op and its
//! terminators hand on, and its *inputs* are the arguments and results that get them. A source may itself be an input,
//! as when a loop yields its own argument, so the graph has cycles.
//!
//! The driver tries these patterns again after each change inside a loop. The graph therefore uses plain indices.

use hashbrown::HashMap;
use smallvec::{SmallVec, smallvec};
use smalti_ir::dominance::Dominance;
use smalti_ir::interfaces::Transfer;
use smalti_ir::{Attr, Block, Definition, Ir, Op, Place, Region, Result, Use, Value};

use super::{Outcome, Rewriter, constant_value};
use crate::flow;
use crate::transforms::liveness::{erase_operands, erase_values};

struct Input {
    value: Value,
    /// It is empty for a value that gets no operand, such as the counter of a loop.
    sources: SmallVec<[usize; 2]>,
}

struct Source {
    operand: Use,
    /// It is empty for an operand that is not handed on, such as a condition.
    inputs: SmallVec<[usize; 2]>,
}

struct FlowGraph {
    owner: Op,
    /// The arguments of each region, and then the results.
    inputs: Vec<Input>,
    /// The operands of the owner, and then those of each exit.
    sources: Vec<Source>,
    first_argument: HashMap<Block, usize>,
    first_result: usize,
    first_operand: HashMap<Op, usize>,
}

impl FlowGraph {
    fn of(ir: &Ir, owner: Op) -> Self {
        let unlinked = |&value: &Value| Input { value, sources: SmallVec::new() };
        let mut inputs = Vec::new();
        let mut first_argument = HashMap::new();
        for block in owner.regions(ir).iter().filter_map(|region| region.entry(ir)) {
            first_argument.insert(block, inputs.len());
            inputs.extend(block.arguments(ir).iter().map(unlinked));
        }
        let first_result = inputs.len();
        inputs.extend(owner.results(ir).iter().map(unlinked));

        let mut sources = Vec::new();
        let mut first_operand = HashMap::new();
        for op in std::iter::once(owner).chain(flow::exits(ir, owner)) {
            first_operand.insert(op, sources.len());
            let operands = (0..op.operands(ir).len()).map(|index| Use { op, index });
            sources.extend(operands.map(|operand| Source { operand, inputs: SmallVec::new() }));
        }

        let mut graph = Self { owner, inputs, sources, first_argument, first_result, first_operand };
        for (operand, value) in flow::region_links(ir, owner) {
            let source = graph.first_operand[&operand.op] + operand.index;
            let input = graph.position(ir, value).expect("a link ends at an argument or a result of its op");
            graph.inputs[input].sources.push(source);
            graph.sources[source].inputs.push(input);
        }
        graph
    }

    fn position(&self, ir: &Ir, value: Value) -> Option<usize> {
        match value.definition(ir) {
            Definition::Result(op, index) => (op == self.owner).then_some(self.first_result + index),
            Definition::Argument(block, index) => Some(self.first_argument.get(&block)? + index),
        }
    }

    /// The input that `value` is, if operands are handed to it.
    fn linked_input(&self, ir: &Ir, value: Value) -> Option<usize> {
        self.position(ir, value).filter(|&input| !self.inputs[input].sources.is_empty())
    }

    fn linked_inputs(&self) -> impl Iterator<Item = (usize, &Input)> {
        self.inputs.iter().enumerate().filter(|(_, input)| !input.sources.is_empty())
    }

    fn value_of(&self, ir: &Ir, source: usize) -> Value {
        let Use { op, index } = self.sources[source].operand;
        op.operands(ir)[index]
    }

    /// The source that `operand` is, if it is handed on.
    fn linked_source(&self, operand: Use) -> Option<usize> {
        let source = self.first_operand.get(&operand.op)? + operand.index;
        (!self.sources[source].inputs.is_empty()).then_some(source)
    }

    /// The one value that `start` can ever be, followed through other inputs. `seen_from` has, for each input, the start
    /// of the last search that met it.
    fn only_origin(&self, ir: &Ir, start: usize, seen_from: &mut [Option<usize>]) -> Option<Value> {
        let mut origin = None;
        let mut worklist: SmallVec<[usize; 4]> = smallvec![start];
        seen_from[start] = Some(start);
        while let Some(input) = worklist.pop() {
            for &source in &self.inputs[input].sources {
                let value = self.value_of(ir, source);
                match self.linked_input(ir, value) {
                    Some(earlier) if seen_from[earlier].replace(start) != Some(start) => worklist.push(earlier),
                    Some(_) => {}
                    None if *origin.get_or_insert(value) != value => return None,
                    None => {}
                }
            }
        }
        origin
    }

    /// For each input and for each source, whether something needs it that does not just hand it on.
    ///
    /// An operand can only go together with all inputs that it is handed to, so a needed source needs all its inputs.
    fn needed(&self, ir: &Ir) -> (Vec<bool>, Vec<bool>) {
        let has_real_use = |input: &Input| input.value.uses(ir).any(|used| self.linked_source(used).is_none());
        let mut worklist: Vec<usize> =
            self.linked_inputs().filter(|(_, input)| has_real_use(input)).map(|(index, _)| index).collect();
        let mut needs_input = vec![false; self.inputs.len()];
        let mut needs_source = vec![false; self.sources.len()];
        while let Some(input) = worklist.pop() {
            needs_input[input] = true;
            for &source in &self.inputs[input].sources {
                if !std::mem::replace(&mut needs_source[source], true) {
                    worklist.extend(&self.sources[source].inputs);
                    worklist.extend(self.linked_input(ir, self.value_of(ir, source)));
                }
            }
        }
        (needs_input, needs_source)
    }
}

/// Replaces the uses of an argument or result that can only ever be one value from outside the op.
#[doc(hidden)]
pub fn replace_unchanging_inputs(rewriter: &mut Rewriter<'_>, op: Op) -> Result<Outcome> {
    let revision = rewriter.revision();
    let graph = FlowGraph::of(rewriter, op);
    let dominance = Dominance::default();
    let mut seen_from = vec![None; graph.inputs.len()];
    for (index, input) in graph.linked_inputs() {
        if !input.value.is_unused(rewriter)
            && let Some(origin) = graph.only_origin(rewriter, index, &mut seen_from)
            && dominance.is_available(rewriter, origin, op)
        {
            rewriter.replace_all_uses(input.value, origin);
        }
    }
    Ok((rewriter.revision() != revision).into())
}

/// Replaces the uses of an argument or result that always gets the same values as an earlier one beside it.
#[doc(hidden)]
pub fn replace_repeated_inputs(rewriter: &mut Rewriter<'_>, op: Op) -> Result<Outcome> {
    let revision = rewriter.revision();
    let graph = FlowGraph::of(rewriter, op);
    let mut first_with = HashMap::with_capacity(graph.inputs.len());
    for (_, input) in graph.linked_inputs() {
        let sender_and_value = |&source: &usize| (graph.sources[source].operand.op, graph.value_of(rewriter, source));
        let given: SmallVec<[(Op, Value); 2]> = input.sources.iter().map(sender_and_value).collect();
        let first = *first_with.entry((input.value.parent_block(rewriter), given)).or_insert(input.value);
        rewriter.replace_all_uses(input.value, first);
    }
    Ok((rewriter.revision() != revision).into())
}

/// Erases arguments and results that are unused, together with the operands that are handed only to them.
#[doc(hidden)]
pub fn erase_unused_inputs(rewriter: &mut Rewriter<'_>, op: Op) -> Result<Outcome> {
    let graph = FlowGraph::of(rewriter, op);
    let (needs_input, needs_source) = graph.needed(rewriter);
    let unused: Vec<Value> =
        graph.linked_inputs().filter(|&(index, _)| !needs_input[index]).map(|(_, input)| input.value).collect();
    if unused.is_empty() {
        return Ok(Outcome::Unchanged);
    }
    for op in std::iter::once(op).chain(flow::exits(rewriter, op)).collect::<Vec<_>>() {
        let is_unneeded = |index| graph.linked_source(Use { op, index }).is_some_and(|source| !needs_source[source]);
        erase_operands(rewriter, op, is_unneeded)?;
    }
    erase_values(rewriter, &unused)?;
    Ok(Outcome::Changed)
}

/// The steps that control takes through `op`, if constants decide each and no region runs twice.
fn only_path(ir: &Ir, op: Op) -> Option<Vec<(Op, Transfer)>> {
    let mut path = Vec::new();
    let mut entered = Vec::<Region>::new();
    let mut from = op;
    loop {
        let constants: Vec<Option<Attr>> =
            from.operands(ir).iter().map(|&operand| constant_value(ir, operand)).collect();
        let [transfer] = &flow::transfers(ir, op, from, Some(&constants))?[..] else { return None };
        path.push((from, transfer.clone()));
        let Some(region) = transfer.target else { return Some(path) };
        if entered.contains(&region) {
            return None;
        }
        entered.push(region);
        from = region.single_block(ir)?.terminator(ir)?;
    }
}

/// Replaces `op` by the contents of the regions that run, if only one way leads through it. Arguments that get no
/// operand, such as a loop's counter, become `leading`.
#[doc(hidden)]
pub fn inline_only_path(rewriter: &mut Rewriter<'_>, op: Op, leading: &[Value]) -> Result<Outcome> {
    let Some(path) = only_path(rewriter, op) else { return Ok(Outcome::Unchanged) };
    for (from, transfer) in path {
        let given = from.operands(rewriter)[transfer.operands].to_vec();
        if from != op {
            rewriter.erase(from)?;
        }
        match transfer.target.and_then(|region| region.entry(rewriter)) {
            Some(block) => {
                rewriter.inline_block(block, Place::Before(op), &[&leading[..transfer.first_input], &given].concat())?
            }
            None => rewriter.replace(op, &given)?,
        }
    }
    Ok(Outcome::Changed)
}
