//! The greedy driver, which rewrites until nothing changes.
//!
//! An iteration puts all ops on a worklist, and takes them off one by one. An op is erased if it is dead, else folded, or
//! else given to the patterns. The `Ir` keeps a journal of what that changes, and the ops concerned go on the worklist
//! again, with the ops around them. Iterations repeat until one changes nothing.
//!
//! Ops are visited in MLIR's order, so that the same patterns give the same IR.

use hashbrown::HashSet;
use smallvec::{SmallVec, smallvec};
use smalti_ir::{Attr, Change, Ir, Op, Region, Result, SideTable, Traits, Value, effects, interrupt};

use super::fold::{fold, may_fold};
use super::{
    Canonical, ConstantPool, FoldResult, Folded, Outcome, Pattern, Rewriter, constant_of, constant_value, materialize,
};

type RegionSimplifier<'a> = &'a dyn Fn(&mut Ir, Region) -> Result<Outcome>;

/// How the driver works.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Config<'a> {
    /// Patterns to try on every op.
    pub patterns: &'a [Pattern],
    /// Chooses, by label, which of each op's [`Canonical`] patterns are tried too.
    pub canonical: Option<&'a dyn Fn(&str) -> bool>,
    /// Whether to start at the first op, and not at the last.
    pub top_down: bool,
    /// Whether to fold ops, and to gather equal constants at the start of their function.
    pub folds: bool,
    /// How often to go over all ops, at most.
    pub max_iterations: Option<u64>,
    /// How many patterns may apply in one iteration.
    pub max_rewrites: Option<u64>,
    /// Runs on each outermost region after each iteration.
    pub simplify_region: Option<RegionSimplifier<'a>>,
    /// Whether it is an error to reach `max_iterations` while the IR still changes.
    pub must_converge: bool,
}

impl Default for Config<'_> {
    fn default() -> Self {
        Self {
            patterns: &[],
            canonical: None,
            top_down: false,
            folds: true,
            max_iterations: Some(10),
            max_rewrites: None,
            simplify_region: None,
            must_converge: false,
        }
    }
}

/// Applies `patterns` to the ops inside `root`, folds ops and erases dead ones, until nothing changes.
pub fn greedily(ir: &mut Ir, root: impl Into<Op>, patterns: &[Pattern]) -> Result<Outcome> {
    greedily_with(ir, root, &Config { patterns, ..Config::default() })
}

/// Like [`greedily`], as `config` says.
pub fn greedily_with(ir: &mut Ir, root: impl Into<Op>, config: &Config<'_>) -> Result<Outcome> {
    let root: Op = root.into();
    ir.check(&[root])?;
    let revision = ir.revision();
    let outer_journal = ir.replace_journal(Some(Vec::new()));
    let outcome = root.regions(ir).to_vec().into_iter().try_for_each(|region| {
        let mut driver =
            Driver { ir, config, region, worklist: Vec::new(), queued: SideTable::new(None), spare: Vec::new() };
        let converged = driver.run()?;
        if converged || !config.must_converge {
            Ok(())
        } else {
            Err(root.error(ir, "rewriting did not come to an end"))
        }
    });
    ir.replace_journal(outer_journal);
    outcome.map(|()| (ir.revision() != revision).into())
}

struct Driver<'d, 'c> {
    ir: &'d mut Ir,
    config: &'d Config<'c>,
    region: Region,
    /// The next op is the last. Ops that were erased meanwhile are skipped.
    worklist: Vec<Op>,
    /// The handle under which a slot is in the worklist.
    queued: SideTable<Op, Option<Op>>,
    /// An empty journal, kept for its memory.
    spare: Vec<Change>,
}

impl Driver<'_, '_> {
    /// Tells whether a fixed point was reached.
    fn run(&mut self) -> Result<bool> {
        for _ in 0..self.config.max_iterations.unwrap_or(u64::MAX) {
            self.fill_worklist()?;
            let mut changed = crate::transforms::erase_unreachable_blocks(self.ir, self.region)? == Outcome::Changed;
            changed |= self.drain_worklist()?;
            if let Some(simplify) = self.config.simplify_region {
                changed |= simplify(self.ir, self.region)? == Outcome::Changed;
            }
            if !changed {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn fill_worklist(&mut self) -> Result<()> {
        self.ir.replace_journal(Some(Vec::new()));
        for op in self.worklist.drain(..) {
            self.queued[op] = None;
        }
        let ir = &*self.ir;
        let ops: Vec<Op> = match self.config.top_down {
            true => self.region.walk(ir).collect(),
            false => self.region.ops(ir).flat_map(|op| op.walk_post_order(ir)).collect(),
        };
        let mut constants = ConstantPool::default();
        for op in ops {
            if self.config.folds
                && let Some(value) = constant_of(self.ir, op)
            {
                let is_kept = constants.adopt(self.ir, op, value)?;
                self.follow_changes();
                if !is_kept {
                    continue;
                }
            }
            if self.config.top_down { self.push(op) } else { self.push_with_ancestors(op) }
        }
        if self.config.top_down {
            self.worklist.reverse();
        }
        Ok(())
    }

    #[inline]
    fn push(&mut self, op: Op) {
        if self.queued[op].replace(op) != Some(op) {
            self.worklist.push(op);
        }
    }

    /// An op's change may enable a pattern on any op around it.
    fn push_with_ancestors(&mut self, op: Op) {
        if !self.ir.contains(op) {
            return;
        }
        let mut chain: SmallVec<[Op; 8]> = smallvec![op];
        let mut outermost = op;
        while outermost.parent_region(self.ir) != Some(self.region) {
            // An op outside the driver's region is none of its business.
            let Some(parent) = outermost.parent_op(self.ir) else { return };
            chain.push(parent);
            outermost = parent;
        }
        for op in chain {
            self.push(op);
        }
    }

    fn follow_changes(&mut self) {
        let spare = std::mem::take(&mut self.spare);
        let mut changes = self.ir.replace_journal(Some(spare)).unwrap_or_default();
        // An op that had a value as many operands releases it as many times. Its users are counted only once.
        let mut counted = HashSet::new();
        for change in changes.drain(..) {
            match change {
                Change::Inserted(op) | Change::Modified(op) => self.push_with_ancestors(op),
                // Patterns often ask whether a value has no user, or only one.
                Change::Released(value) if self.ir.contains(value) => {
                    let has_several_uses = value.uses(self.ir).nth(1).is_some();
                    if (!has_several_uses || (counted.insert(value) && has_at_most_one_user(self.ir, value)))
                        && let Some(producer) = value.defining_op(self.ir)
                    {
                        self.push_with_ancestors(producer);
                    }
                }
                _ => {}
            }
        }
        self.spare = changes;
    }

    fn drain_worklist(&mut self) -> Result<bool> {
        let mut changed = false;
        let mut rewrites_left = self.config.max_rewrites.unwrap_or(u64::MAX);
        while rewrites_left > 0
            && let Some(op) = self.worklist.pop()
        {
            if !self.ir.contains(op) {
                continue;
            }
            interrupt::check()?;
            self.queued[op] = None;
            if effects::is_trivially_dead(self.ir, op) {
                self.ir.erase(op)?;
            } else if self.config.folds && may_fold(self.ir, op) && self.fold(op)? {
                // A fold does not count as a rewrite.
            } else if self.apply_patterns(op)? {
                rewrites_left -= 1;
            } else {
                continue;
            }
            changed = true;
            self.follow_changes();
        }
        Ok(changed)
    }

    fn fold(&mut self, op: Op) -> Result<bool> {
        let ir = &mut *self.ir;
        if is_near_loose_types(ir, op) {
            return Ok(false);
        }
        let constants: SmallVec<[Option<Attr>; 4]> =
            op.operands(ir).iter().map(|&operand| constant_value(ir, operand)).collect();
        let results = match fold(ir, op, &constants) {
            Folded::No => return Ok(false),
            Folded::InPlace => return Ok(true),
            Folded::Into(results) => results,
        };
        let dialect = op.def(ir).dialect;
        let previous = op.previous(ir);
        let types: SmallVec<[_; 2]> = op.result_types(ir).collect();
        let mut rewriter = Rewriter::new(ir);
        let value = |(result, ty): (FoldResult, _)| match result {
            FoldResult::Value(value) => Some(value),
            FoldResult::Attr(attr) => materialize(&mut rewriter.before(op), dialect, attr, ty),
        };
        if let Some(values) = results.into_iter().zip(types).map(value).collect::<Option<SmallVec<[Value; 2]>>>() {
            return ir.replace(op, &values).map(|()| true);
        }
        // One of the constants could not be built, so those that were go again.
        while let Some(unneeded) = op.previous(ir).filter(|&built| Some(built) != previous) {
            ir.erase(unneeded)?;
        }
        Ok(false)
    }

    fn apply_patterns(&mut self, op: Op) -> Result<bool> {
        let config = self.config;
        let canonical = match op.interface(self.ir) {
            Some(&Canonical(patterns)) if config.canonical.is_some() && !is_near_loose_types(self.ir, op) => patterns,
            _ => &[],
        };
        let is_enabled = |pattern: &&Pattern| config.canonical.is_some_and(|is_on| is_on(pattern.label));
        for pattern in canonical.iter().filter(is_enabled).chain(config.patterns) {
            if (pattern.rewrite)(&mut Rewriter::new(self.ir), op)? == Outcome::Changed {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn has_at_most_one_user(ir: &Ir, value: Value) -> bool {
    let mut users = value.users(ir);
    users.next().is_none_or(|first| users.all(|user| user == first))
}

/// Whether `op`, or one that defines an operand of it, claims one type for all its values but has types that are only
/// compatible, such as `tensor<?xf32>` and `tensor<4xf32>`. Folders and canonical patterns put the operand of such an
/// op in the place of its result, which would change the type that the users see.
fn is_near_loose_types(ir: &Ir, op: Op) -> bool {
    let is_loose = |op: Op| {
        let mut types = op.operand_types(ir).chain(op.result_types(ir));
        op.has(ir, Traits::SAME_OPERANDS_AND_RESULT_TYPE)
            && types.next().is_some_and(|first| types.any(|ty| ty != first))
    };
    is_loose(op) || op.operands(ir).iter().filter_map(|operand| operand.defining_op(ir)).any(is_loose)
}
