//! Canonical patterns for any op that implements [`RegionFlow`](smalti_ir::interfaces::RegionFlow).

use hashbrown::{HashMap, HashSet};
use smalti_ir::dominance::Dominance;
use smalti_ir::interfaces::Transfer;
use smalti_ir::{Attr, Ir, Op, Place, Region, Result, Use, Value};

use super::{Outcome, Rewriter, constant_value};
use crate::flow;
use crate::transforms::liveness::{erase_operands, erase_values};

/// The arguments and results of one op that get values handed to them, in order, with the operands that do so.
struct Inputs {
    order: Vec<Value>,
    sources: HashMap<Value, Vec<Use>>,
}

fn value_at(ir: &Ir, source: Use) -> Value {
    source.op.operands(ir)[source.index]
}

impl Inputs {
    fn of(ir: &Ir, op: Op) -> Self {
        let mut sources: HashMap<Value, Vec<Use>> = HashMap::new();
        flow::region_links(ir, op)
            .into_iter()
            .for_each(|(source, input)| sources.entry(input).or_default().push(source));
        let all = op.regions(ir).iter().flat_map(|region| region.arguments(ir)).chain(op.results(ir));
        Self { order: all.copied().filter(|input| sources.contains_key(input)).collect(), sources }
    }

    /// The one value that `input` can ever be, followed through other inputs.
    fn only_origin(&self, ir: &Ir, input: Value) -> Option<Value> {
        let (mut pending, mut seen, mut origin) = (vec![input], HashSet::<Value>::from([input]), None);
        while let Some(value) = pending.pop() {
            match self.sources.get(&value) {
                Some(sources) => pending
                    .extend(sources.iter().map(|&source| value_at(ir, source)).filter(|&given| seen.insert(given))),
                None if origin.replace(value).is_some() => return None,
                None => {}
            }
        }
        origin
    }
}

/// Replaces the uses of an argument or result that can only ever be one value from outside the op.
#[doc(hidden)]
pub fn replace_unchanging_inputs(rewriter: &mut Rewriter<'_>, op: Op) -> Result<Outcome> {
    let (inputs, dominance, revision) = (Inputs::of(rewriter, op), Dominance::default(), rewriter.revision());
    for &input in &inputs.order {
        let origin = (!input.is_unused(rewriter)).then(|| inputs.only_origin(rewriter, input)).flatten();
        if let Some(origin) = origin.filter(|&origin| dominance.is_available(rewriter, origin, op)) {
            rewriter.replace_all_uses(input, origin);
        }
    }
    Ok((rewriter.revision() != revision).into())
}

/// Replaces the uses of an argument or result that always gets the same values as an earlier one beside it.
#[doc(hidden)]
pub fn replace_repeated_inputs(rewriter: &mut Rewriter<'_>, op: Op) -> Result<Outcome> {
    let (inputs, revision) = (Inputs::of(rewriter, op), rewriter.revision());
    let mut first_with = HashMap::new();
    for &input in &inputs.order {
        let given: Vec<(Op, Value)> =
            inputs.sources[&input].iter().map(|&source| (source.op, value_at(rewriter, source))).collect();
        let first = *first_with.entry((input.parent_block(rewriter), given)).or_insert(input);
        rewriter.replace_all_uses(input, first);
    }
    Ok((rewriter.revision() != revision).into())
}

/// Erases arguments and results that are unused, together with the operands that are handed only to them.
#[doc(hidden)]
pub fn erase_unused_inputs(rewriter: &mut Rewriter<'_>, op: Op) -> Result<Outcome> {
    let links = flow::region_links(rewriter, op);
    let (mut targets, mut sources) = (HashMap::<Use, Vec<Value>>::new(), HashMap::<Value, Vec<Use>>::new());
    for &(source, input) in &links {
        targets.entry(source).or_default().push(input);
        sources.entry(input).or_default().push(source);
    }
    let is_really_used = |input: &Value| input.uses(rewriter).any(|used| !targets.contains_key(&used));
    let (mut pending, mut needed): (Vec<Value>, _) =
        (sources.keys().copied().filter(is_really_used).collect(), HashSet::new());
    while let Some(value) = pending.pop() {
        for source in sources.remove(&value).into_iter().flatten().filter(|&source| needed.insert(source)) {
            pending.extend(targets[&source].iter().copied().chain([value_at(rewriter, source)]));
        }
    }
    let unused: Vec<Value> = links.iter().map(|link| link.1).filter(|input| sources.contains_key(input)).collect();
    if unused.is_empty() {
        return Ok(Outcome::Unchanged);
    }
    for op in std::iter::once(op).chain(flow::exits(rewriter, op)).collect::<Vec<_>>() {
        erase_operands(rewriter, op, |index| {
            targets.contains_key(&Use { op, index }) && !needed.contains(&Use { op, index })
        })?;
    }
    erase_values(rewriter, &unused)?;
    Ok(Outcome::Changed)
}

/// The steps that control takes through `op`, if constants decide each and no region runs twice.
fn only_path(ir: &Ir, op: Op) -> Option<Vec<(Op, Transfer)>> {
    let (mut path, mut from, mut entered) = (Vec::new(), op, Vec::<Region>::new());
    loop {
        let constants: Vec<Option<Attr>> =
            from.operands(ir).iter().map(|&operand| constant_value(ir, operand)).collect();
        let [transfer] = &flow::transfers(ir, op, from, Some(&constants))?[..] else { return None };
        path.push((from, transfer.clone()));
        let Some(region) = transfer.target else { return Some(path) };
        from = region.single_block(ir)?.terminator(ir).filter(|_| !entered.contains(&region))?;
        entered.push(region);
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
