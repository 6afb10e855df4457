//! `inline`
//!
//! Functions are visited from the leaves of the call graph up, as in MLIR: each is simplified, gets the bodies of its
//! callees, and is simplified again. A callee is therefore as small as it gets before it is copied.
//!
//! On a chain `f0 -> f1 -> ... -> fn` that alone would copy the ops of `fn` n times, each time with a longer call stack.
//! So a callee that already holds [`DEEP`] levels of calls is *deferred* by a caller that is itself called only once.
//! That caller passes the call on to its own, and the first function that is not called only once inlines all deferred
//! calls from the top down. No op is then copied more than `DEEP + 1` times for one copy in the result.

mod legality;
mod splice;

use hashbrown::{HashMap, HashSet};
pub use legality::AcceptsCallee;
use legality::{can_inline_at, movable_size};
use smalti_ir::{Error, Function, Ir, Op, Result, Traits, interrupt};
use splice::inline_call;

use crate::calls::{Calls, Resolver};
use crate::{Pass, PassDef, PassRun, Pipeline, pass_options};

/// Inlining stops with an error before it makes the IR larger than this.
const MAX_OPS: usize = 20_000_000;
/// Simplifying may keep a deep tree of calls small. So its size is not predicted until the IR has grown by this much.
const GROWTH_BEFORE_PREDICTING: usize = 10_000;
/// The levels of calls in a function from which it is deferred. Real programs stay below, and keep MLIR's order of ops.
const DEEP: usize = 32;

/// Replaces calls by the bodies of their callees, from the leaves of the call graph up, and erases private functions
/// that are no longer used. Recursive calls stay.
pub static INLINE: PassDef =
    PassDef::of::<Inline>("inline", "Replace calls by the bodies of their callees").repairing();

pass_options! {
    struct Inline {
        /// The passes that simplify each function on the way
        "default-pipeline" => default_pipeline: String = "canonicalize".to_owned(),
        /// Pipelines for particular ops, such as func.func(cse)
        "op-pipelines" => op_pipelines: Vec<String> = Vec::new(),
        /// How often to simplify and inline in one function
        "max-iterations" => max_iterations: i64 = 4,
        /// Leave a call if the callee has more ops than this percentage of the caller
        "inlining-threshold" => threshold: i64 = u32::MAX.into(),
    }
}

impl Pass for Inline {
    fn run(&self, pass: &mut PassRun<'_>, root: Op) -> Result<()> {
        if !root.has(pass, Traits::SYMBOL_TABLE) {
            return Err(root.error(pass, "is no symbol table, so inline cannot run on it"));
        }
        let mut inliner = Inliner::new(self, pass, root)?;
        let functions = inliner.callees_first.clone();
        let mut next_prediction = pass.op_count() + GROWTH_BEFORE_PREDICTING;
        for &function in &functions {
            if pass.op_count() > next_prediction && inliner.threshold.is_none() {
                inliner.check_predicted_size(pass)?;
                next_prediction = 2 * pass.op_count();
            }
            inliner.visit(pass, function)?;
        }
        erase_unused_functions(pass, root)?;

        // A function that was not inlined after all has nobody to pass its deferred calls on to.
        inliner.called_once.clear();
        for &function in functions.iter().rev() {
            if pass.contains(*function) && inliner.deferring.remove(&function) {
                inliner.visit(pass, function)?;
                erase_unused_functions(pass, root)?;
            }
        }
        Ok(())
    }
}

struct Inliner {
    default_pipeline: Pipeline,
    op_pipelines: Vec<Pipeline>,
    max_iterations: i64,
    /// The most ops of a callee, in percent of its caller's. `None` lets every call be inlined.
    threshold: Option<u128>,
    resolver: Resolver,
    /// Each function comes after those that it calls, cycles aside.
    callees_first: Vec<Function>,
    /// The position of each function in that order.
    ranks: HashMap<Function, usize>,
    /// The private functions with one call, which comes later in that order. Their bodies only move.
    called_once: HashSet<Function>,
    /// How many levels of calls have been inlined into each function.
    depths: HashMap<Function, usize>,
    /// The functions that hold a deferred call.
    deferring: HashSet<Function>,
}

impl Inliner {
    fn new(options: &Inline, pass: &PassRun<'_>, root: Op) -> Result<Self> {
        let mut registry = pass.registry().clone();
        registry.register(super::PASSES);
        let parse = |text: &String| Pipeline::parse(&registry, text);
        let threshold = u128::try_from(options.threshold).ok().filter(|&percent| percent < u128::from(u32::MAX));

        let calls = Calls::of(pass, root);
        let callees_first = callees_first(pass, root, &calls);
        let ranks: HashMap<Function, usize> = callees_first.iter().copied().zip(0..).collect();
        let is_called_once = |function: &Function| {
            let Some(&[call]) = calls.callers.get(&**function).map(Vec::as_slice) else { return false };
            let caller_rank = function_around(pass, call).and_then(|caller| ranks.get(&caller));
            calls.knows_all_callers(pass, root, *function) && caller_rank > ranks.get(function)
        };
        let called_once = match threshold {
            None => callees_first.iter().copied().filter(is_called_once).collect(),
            Some(_) => HashSet::new(),
        };
        Ok(Self {
            default_pipeline: parse(&options.default_pipeline)?,
            op_pipelines: options.op_pipelines.iter().map(parse).collect::<Result<_>>()?,
            max_iterations: options.max_iterations.max(1),
            threshold,
            resolver: Resolver::default(),
            callees_first,
            ranks,
            called_once,
            depths: HashMap::new(),
            deferring: HashSet::new(),
        })
    }

    fn pipeline_for(&self, ir: &Ir, function: Function) -> &Pipeline {
        let own = self.op_pipelines.iter().find(|pipeline| pipeline.anchor == function.op_name(ir).as_str(ir));
        own.unwrap_or(&self.default_pipeline)
    }

    /// Simplifies `function` and inlines its calls, in turns.
    fn visit(&mut self, pass: &mut PassRun<'_>, function: Function) -> Result<()> {
        for _ in 0..self.max_iterations {
            pass.run_pipeline(self.pipeline_for(pass, function), *function)?;
            let has_inlined = self.inline_calls_in(pass, function)?;
            if !has_inlined || self.pipeline_for(pass, function).is_empty() {
                break;
            }
        }
        Ok(())
    }

    /// Tells whether any call was inlined.
    fn inline_calls_in(&mut self, ir: &mut Ir, caller: Function) -> Result<bool> {
        let may_defer = self.called_once.contains(&caller);
        let mut sizes = HashMap::new();
        let mut has_inlined = false;
        // The next call is the last.
        let mut worklist = self.calls_among(ir, caller.walk(ir));
        worklist.reverse();
        while let Some((call, callee)) = worklist.pop() {
            let size = *sizes.entry(callee).or_insert_with(|| movable_size(ir, callee, &mut self.resolver));
            let Some(size) = size else { continue };
            if callee == caller || !self.is_small_enough(ir, size, caller) || !can_inline_at(ir, call, callee) {
                continue;
            }
            if may_defer && self.depth(callee) >= DEEP {
                self.deferring.insert(caller);
                continue;
            }
            interrupt::check()?;
            if ir.op_count() + size > MAX_OPS {
                return Err(too_large(ir, call));
            }
            let copies = inline_call(ir, call, callee)?;
            has_inlined = true;
            self.depths.insert(caller, self.depth(caller).max(self.depth(callee) + 1));

            if self.deferring.contains(&callee) {
                // Ranks fall along deferred calls, so this ends on a cycle too.
                let mut deferred = self.calls_among(ir, copies.into_iter());
                deferred.retain(|(_, inner)| self.ranks.get(inner) < self.ranks.get(&callee));
                worklist.extend(deferred.into_iter().rev());
            }
        }
        Ok(has_inlined)
    }

    fn depth(&self, function: Function) -> usize {
        self.depths.get(&function).copied().unwrap_or(0)
    }

    /// The calls among `ops`, each with its callee.
    fn calls_among(&mut self, ir: &Ir, ops: impl Iterator<Item = Op>) -> Vec<(Op, Function)> {
        let calls = ops.filter(|&op| ir.contains(op));
        calls.filter_map(|op| Some((op, self.resolver.callee(ir, op)?))).collect()
    }

    fn is_small_enough(&self, ir: &Ir, callee_size: usize, caller: Function) -> bool {
        let Some(most_percent) = self.threshold else { return true };
        let caller_size = caller.walk(ir).count() - 1;
        let percent = (callee_size as u128 * 100).checked_div(caller_size as u128);
        most_percent > 0 && percent.is_none_or(|percent| percent <= most_percent)
    }

    /// Fails if inlining the calls that are left would pass the limit. Nested calls multiply, so that a short text can
    /// ask for more than there is time or memory to find out by trying.
    fn check_predicted_size(&mut self, ir: &Ir) -> Result<()> {
        // What a call of each function that can be inlined adds to its caller.
        let mut sizes: HashMap<Function, usize> = HashMap::new();
        let mut total = 0;
        for &function in &self.callees_first {
            let mut size = 0;
            for op in function.body(ir).walk(ir) {
                let inlined = self.resolver.callee(ir, op).filter(|&callee| can_inline_at(ir, op, callee));
                size += inlined.and_then(|callee| sizes.get(&callee)).unwrap_or(&1);
                if total + size > MAX_OPS {
                    return Err(too_large(ir, op));
                }
            }
            let is_movable = movable_size(ir, function, &mut self.resolver).is_some();
            if is_movable {
                // The terminator is not copied.
                sizes.insert(function, size.saturating_sub(1));
            }
            let is_counted_in_caller = is_movable && self.called_once.contains(&function);
            if !is_counted_in_caller {
                total += size;
            }
        }
        Ok(())
    }
}

fn too_large(ir: &Ir, call: Op) -> Error {
    call.error(ir, format!("inlining would make more than {MAX_OPS} ops"))
}

fn function_around(ir: &Ir, op: Op) -> Option<Function> {
    op.ancestors(ir).find_map(|outer| Function::of(ir, outer))
}

/// The functions in `root`, in the post-order of a depth-first search along calls.
fn callees_first(ir: &Ir, root: Op, calls: &Calls) -> Vec<Function> {
    let callees = |function: Function| function.walk(ir).filter_map(|op| calls.callees.get(&op).copied());
    let mut order = Vec::new();
    let mut seen = HashSet::new();
    for start in root.walk(ir).filter_map(|op| Function::of(ir, op)) {
        if start.is_declaration(ir) || !seen.insert(start) {
            continue;
        }
        // Each function on the way from `start`, with the callees that are still to be searched.
        let mut path = vec![(start, callees(start))];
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

/// Erases the private functions that nothing calls or names, and then those that only they did.
fn erase_unused_functions(ir: &mut Ir, root: Op) -> Result<()> {
    loop {
        let calls = Calls::of(ir, root);
        let may_erase =
            |function: Function| !function.is_declaration(ir) && calls.knows_all_callers(ir, root, function);
        let mut call_counts: HashMap<Op, usize> =
            calls.callers.iter().map(|(&function, callers)| (function, callers.len())).collect();
        let functions = root.walk(ir).filter_map(|op| Function::of(ir, op));
        let mut worklist: Vec<Function> =
            functions.filter(|&function| may_erase(function) && !call_counts.contains_key(&*function)).collect();

        let mut unused = Vec::new();
        let mut lost_calls = HashSet::new();
        while let Some(function) = worklist.pop() {
            unused.push(*function);
            for op in function.walk(ir) {
                // A call in a function inside another must count once.
                if let Some(&callee) = calls.callees.get(&op)
                    && lost_calls.insert(op)
                {
                    let count = call_counts.entry(*callee).or_default();
                    *count -= 1;
                    if *count == 0 && may_erase(callee) {
                        worklist.push(callee);
                    }
                }
            }
        }
        if unused.is_empty() {
            return Ok(());
        }
        // These may have named others without calling them, which the next round finds.
        for function in unused {
            if ir.contains(function) {
                ir.erase(function)?;
            }
        }
    }
}
