//! `inline`

use hashbrown::{HashMap, HashSet};
use smalti_ir::def::{RegionDef, RegionRule};
use smalti_ir::interfaces::{Inlinable, ReturnAsBranch};
use smalti_ir::symbols::{self, References};
use smalti_ir::{
    Block, Builder, Context, Error, Function, Ir, Loc, LocKind, Mapping, Op, Place, Result, Traits, Value, interrupt,
};

use crate::flow::{self, Calls, Resolver};
use crate::{PassDef, PassOption, PassRun, Pipeline};

/// Inlining stops with an error before it makes the IR larger than this.
const MAX_OPS: usize = 20_000_000;
/// Simplifying may keep a deep tree of calls small. So its size is not predicted until the IR has grown by this much.
const GROWTH_BEFORE_PREDICTING: usize = 10_000;

/// Implemented by an op inside which not every op is valid: tells whether the body of a function may be put there.
/// If not, the calls of that function inside the op stay.
pub struct AcceptsCallee(pub fn(&Ir, Op, Function) -> bool);

/// Replaces calls by the bodies of their callees, from the leaves of the call graph up, and erases private functions
/// that are no longer used. Recursive calls stay.
pub static INLINE: PassDef =
    PassDef::new("inline", "Replace calls by the bodies of their callees", run).repairing().with_options(&[
        PassOption::text("default-pipeline", "canonicalize", "The passes that simplify each function on the way"),
        PassOption::text("op-pipelines", "", "Pipelines for particular ops, such as func.func(cse)"),
        PassOption::int("max-iterations", 4, "How often to simplify and inline in one function"),
        PassOption::int(
            "inlining-threshold",
            4_294_967_295,
            "Leave a call if the callee has more ops than this percentage of the caller",
        ),
    ]);

fn run(pass: &mut PassRun<'_>, root: Op) -> Result<()> {
    if !root.has(pass, Traits::SYMBOL_TABLE) {
        return Err(root.error(pass, "is no symbol table, so inline cannot run on it"));
    }
    let mut registry = pass.registry().clone();
    registry.register(super::PASSES);
    let default = Pipeline::parse(&registry, pass.text("default-pipeline"))?;
    let special = pass
        .options()
        .list("op-pipelines")
        .into_iter()
        .map(|text| Pipeline::parse(&registry, text))
        .collect::<Result<Vec<_>>>()?;
    let mut resolver = Resolver::default();
    let functions = callees_first(pass, root);
    let mut next_prediction = pass.op_count() + GROWTH_BEFORE_PREDICTING;
    for &function in &functions {
        if pass.op_count() > next_prediction && size_threshold(pass).is_none() {
            check_predicted_size(pass, &functions, &mut resolver)?;
            next_prediction = 2 * pass.op_count();
        }
        let pipeline =
            special.iter().find(|pipeline| pipeline.anchor == function.op_name(pass).as_str(pass)).unwrap_or(&default);
        for _ in 0..pass.int("max-iterations").max(1) {
            pass.run_pipeline(pipeline, *function)?;
            if !inline_calls_in(pass, function, &mut resolver)? || pipeline.is_empty() {
                break;
            }
        }
    }
    erase_unused_functions(pass, root)
}

/// The functions in `root`, each after those that it calls, cycles aside.
fn callees_first(ir: &Ir, root: Op) -> Vec<Function> {
    let calls = Calls::of(ir, root);
    let callees = |function: Function| function.walk(ir).filter_map(|op| calls.callees.get(&op).copied());
    let (mut order, mut seen) = (Vec::new(), HashSet::new());
    for start in root.walk(ir).filter_map(|op| Function::of(ir, op)).filter(|function| !function.is_declaration(ir)) {
        let mut path: Vec<_> = seen.insert(start).then(|| (start, callees(start))).into_iter().collect();
        while let Some((function, rest)) = path.last_mut() {
            match rest.find(|&callee| seen.insert(callee)) {
                Some(callee) => path.push((callee, callees(callee))),
                None => {
                    order.push(*function);
                    path.pop();
                }
            }
        }
    }
    order
}

/// Fails if inlining the calls that are left would pass the limit. Nested calls multiply, so that a short text can ask
/// for more than there is time or memory to find out by trying.
fn check_predicted_size(ir: &Ir, callees_first: &[Function], resolver: &mut Resolver) -> Result<()> {
    // What a call of each function that can be inlined adds to its caller.
    let mut sizes: HashMap<Function, usize> = HashMap::new();
    let mut total = 0;
    for &function in callees_first {
        let mut size = 0;
        for op in function.body(ir).walk(ir) {
            let inlined = resolver.callee(ir, op).filter(|&callee| can_inline_at(ir, op, callee));
            size += inlined.and_then(|callee| sizes.get(&callee)).unwrap_or(&1);
            if total + size > MAX_OPS {
                return Err(too_large(ir, op));
            }
        }
        total += size;
        if movable_size(ir, function, resolver).is_some() {
            // The terminator is not copied.
            sizes.insert(function, size.saturating_sub(1));
        }
    }
    Ok(())
}

fn too_large(ir: &Ir, call: Op) -> Error {
    call.error(ir, format!("inlining would make more than {MAX_OPS} ops"))
}

/// The option `inlining-threshold`, unless it lets every call be inlined.
fn size_threshold(pass: &PassRun<'_>) -> Option<u128> {
    u128::try_from(pass.int("inlining-threshold")).ok().filter(|&percent| percent < u128::from(u32::MAX))
}

/// Tells whether any call was inlined.
fn inline_calls_in(pass: &mut PassRun<'_>, caller: Function, resolver: &mut Resolver) -> Result<bool> {
    let threshold = size_threshold(pass);
    let calls: Vec<(Op, Function)> =
        caller.walk(pass).filter_map(|op| Some((op, resolver.callee(pass, op)?))).collect();
    let (mut sizes, mut changed) = (HashMap::new(), false);
    for (call, callee) in calls {
        let Some(size) = *sizes.entry(callee).or_insert_with(|| movable_size(pass, callee, resolver)) else { continue };
        let is_small = |percent| {
            percent > 0
                && (size as u128 * 100)
                    .checked_div(caller.walk(pass).count() as u128 - 1)
                    .is_none_or(|ratio| ratio <= percent)
        };
        if callee != caller && threshold.is_none_or(is_small) && can_inline_at(pass, call, callee) {
            interrupt::check()?;
            if pass.op_count() + size > MAX_OPS {
                return Err(too_large(pass, call));
            }
            inline_call(pass, call, callee)?;
            changed = true;
        }
    }
    Ok(changed)
}

fn may_move(ir: &Ir, op: Op) -> bool {
    let rule = op.interface::<Inlinable>(ir).or_else(|| op.def(ir).dialect.interface());
    rule.is_some_and(|rule| rule.0(ir, op))
}

/// The number of ops in `callee`, if all may be moved and it does not call itself.
fn movable_size(ir: &Ir, callee: Function, resolver: &mut Resolver) -> Option<usize> {
    let is_fit = |op: Op| may_move(ir, op) && resolver.callee(ir, op) != Some(callee);
    callee.walk(ir).all(is_fit).then(|| callee.walk(ir).count() - 1)
}

fn names_symbols(ir: &Ir, function: Function) -> bool {
    let (mut references, mut found) = (References::default(), false);
    function.body(ir).walk(ir).for_each(|op| references.of_op(ir, op, &mut |_| found = true));
    found
}

fn can_inline_at(ir: &Ir, call: Op, callee: Function) -> bool {
    let Some(host) = call.parent_op(ir) else { return false };
    let arguments = &call.operands(ir)[flow::call_arguments(ir, call)];
    let types_fit = ir.types_of(arguments).eq(ir.types_of(callee.arguments(ir)))
        && flow::returns(ir, callee).all(|end| end.operand_types(ir).eq(call.result_types(ir)));
    let is_one_block = callee
        .body(ir)
        .single_block(ir)
        .and_then(|body| body.terminator(ir))
        .is_some_and(|end| end.has(ir, Traits::RETURN_LIKE));
    let allows_blocks = |region: &RegionDef| matches!(region.rule, RegionRule::Any | RegionRule::NonEmpty);
    let host_allows_blocks = !host.has(ir, Traits::SINGLE_BLOCK)
        && host.def(ir).terminator.is_none()
        && host.def(ir).regions.iter().all(allows_blocks);
    let can_branch =
        host_allows_blocks && flow::returns(ir, callee).all(|end| end.interface::<ReturnAsBranch>(ir).is_some());
    let host_accepts = host.def(ir).dialect.interface::<Inlinable>().is_some();
    let is_accepted = |outer: Op| outer.interface(ir).is_none_or(|AcceptsCallee(accepts)| accepts(ir, outer, callee));
    let has_same_table =
        symbols::nearest_table(ir, call) == symbols::nearest_table(ir, callee) || !names_symbols(ir, callee);
    may_move(ir, call)
        && !call.has(ir, Traits::TERMINATOR)
        && host_accepts
        && call.ancestors(ir).all(is_accepted)
        && types_fit
        && has_same_table
        && (is_one_block || can_branch)
}

/// `loc` with `caller` added at the outer end of its chain of call sites.
fn called_from(cx: &Context, mut loc: Loc, caller: Loc) -> Loc {
    let mut frames = Vec::new();
    while let LocKind::CallSite { callee, caller } = loc.kind(cx) {
        frames.push(callee);
        loc = caller;
    }
    frames.into_iter().chain([loc]).rfold(caller, |outer, frame| cx.call_site_loc(frame, outer))
}

/// Replaces `call` by a copy of the body of `callee`, whose locations become call sites.
fn inline_call(ir: &mut Ir, call: Op, callee: Function) -> Result<()> {
    let (copy, call_loc) = (ir.create_region(), call.loc(ir));
    ir.clone_region_into(callee.body(ir), copy, &mut Mapping::new())?;
    let ops: Vec<Op> = copy.walk(ir).collect();
    let nested_blocks = ops.iter().flat_map(|op| op.regions(ir)).flat_map(|region| region.blocks(ir));
    let arguments: Vec<Value> =
        copy.blocks(ir).chain(nested_blocks).flat_map(|block| block.arguments(ir)).copied().collect();
    ops.iter().for_each(|&op| ir.set_loc(op, called_from(ir, op.loc(ir), call_loc)));
    arguments.into_iter().for_each(|argument| ir.set_value_loc(argument, called_from(ir, argument.loc(ir), call_loc)));

    let blocks: Vec<Block> = copy.blocks(ir).collect();
    let operands = call.operands(ir)[flow::call_arguments(ir, call)].to_vec();
    let returns: Vec<Op> =
        blocks.iter().filter_map(|block| block.terminator(ir)).filter(|end| end.has(ir, Traits::RETURN_LIKE)).collect();
    if let ([body], [end]) = (&blocks[..], &returns[..]) {
        ir.inline_block(*body, Place::Before(call), &operands)?;
        let results = end.operands(ir).to_vec();
        ir.erase(*end)?;
        ir.replace(call, &results)?;
    } else {
        splice_blocks(ir, call, &blocks, &returns, &operands)?;
    }
    ir.erase_region(copy)
}

/// Puts `blocks` in the place of `call`, with each of `returns` turned into a branch to what follows the call.
fn splice_blocks(ir: &mut Ir, call: Op, blocks: &[Block], returns: &[Op], operands: &[Value]) -> Result<()> {
    let (Some(before), Some(region)) = (call.parent_block(ir), call.parent_region(ir)) else { return Ok(()) };
    let after = ir.split_block_before(call)?;
    blocks.iter().try_for_each(|&block| ir.insert_block(block, region, Some(after)))?;
    for &end in returns {
        let (values, loc) = (end.operands(ir).to_vec(), end.loc(ir));
        if let Some(as_branch) = end.interface::<ReturnAsBranch>(ir) {
            as_branch.0(&mut Builder::at(ir, Place::Before(end)).with_loc(loc).unchecked(), after, &values)?;
            ir.erase(end)?;
        }
    }
    let results: Vec<Value> = (0..call.results(ir).len())
        .map(|index| ir.add_argument(after, call.results(ir)[index].ty(ir), call.loc(ir)))
        .collect();
    ir.replace(call, &results)?;
    ir.inline_block(blocks[0], Place::End(before), operands)
}

fn erase_unused_functions(ir: &mut Ir, root: Op) -> Result<()> {
    loop {
        let calls = Calls::of(ir, root);
        let is_unused = |function: &Function| {
            !function.is_declaration(ir)
                && calls.knows_all_callers(ir, root, *function)
                && !calls.callers.contains_key(&**function)
        };
        let unused: Vec<Op> =
            root.walk(ir).filter_map(|op| Function::of(ir, op)).filter(is_unused).map(Op::from).collect();
        if unused.is_empty() {
            return Ok(());
        }
        unused.into_iter().try_for_each(|op| if ir.contains(op) { ir.erase(op) } else { Ok(()) })?;
    }
}
