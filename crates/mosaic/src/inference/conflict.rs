//! Shrinks a problem that has no solution to a few ops that have none, and looks for a cast that gives it one.
//!
//! The ops are ordered by their distance from the obstacle, and then halved again and again as in Junker's QuickXplain.
//! That leaves a set from which no op can be taken, and prefers near ops to far ones, which keeps it small.

use hashbrown::{HashMap, HashSet};
use smalti_ir::Op;

use super::layouts::{Layout, Space};
use super::problem::{Constraint, Problem, Var};
use super::relation::{Relation, can_cast};
use super::search::{self, Failure, Obstacle, Scope};
use crate::layout::TiledLayout;

/// For how many uses of vectors a cast is tried.
const MAX_CAST_PLACES: usize = 6;

/// Ops that have no solution by themselves.
pub struct Conflict<'a> {
    /// All their constraints.
    pub constraints: Vec<&'a Constraint>,
    /// Its index is among those constraints.
    pub obstacle: Obstacle,
}

/// The indices of the constraints that `start` reaches, breadth first.
fn around(problem: &Problem, start: [Var; 2]) -> Vec<usize> {
    let mut watchers = vec![Vec::new(); problem.variables.len()];
    for (index, constraint) in problem.constraints.iter().enumerate() {
        for var in constraint.relation.vars() {
            watchers[var.0].push(index);
        }
    }
    let mut found: Vec<usize> = Vec::new();
    let mut seen = HashSet::new();
    let mut vars = start;
    for next in 0.. {
        for var in vars {
            found.extend(std::mem::take(&mut watchers[var.0]).into_iter().filter(|&index| seen.insert(index)));
        }
        let Some(&index) = found.get(next) else { break };
        vars = problem.constraints[index].relation.vars();
    }
    found
}

/// The variables of `obstacle`, which was met among `constraints`.
pub fn vars_of(obstacle: &Obstacle, constraint: impl Fn(usize) -> [Var; 2]) -> Option<[Var; 2]> {
    match *obstacle {
        Obstacle::Broken { index, .. } | Obstacle::Clash { index, .. } => Some(constraint(index)),
        Obstacle::Misfit { var, .. } | Obstacle::NoLayout(var) => Some([var, var]),
        Obstacle::TooManyGuesses => None,
    }
}

struct Shrinker<'a> {
    problem: &'a Problem,
    by_op: HashMap<Op, Vec<usize>>,
    scope: Scope,
}

impl<'a> Shrinker<'a> {
    fn conflict_of(&self, ops: &[Op]) -> Option<Conflict<'a>> {
        let mut indices: Vec<usize> = ops.iter().flat_map(|op| &self.by_op[op]).copied().collect();
        indices.sort_unstable();
        let constraints: Vec<_> = indices.into_iter().map(|index| &self.problem.constraints[index]).collect();
        match *search::solve(self.problem, &constraints, &self.scope).err()?.obstacle {
            Obstacle::TooManyGuesses => None,
            obstacle => Some(Conflict { constraints, obstacle }),
        }
    }

    /// Those of `candidates` that `kept` needs in order to have no solution. All of them together are enough.
    ///
    /// Without `may_suffice`, `kept` alone is known to have a solution, which saves a search.
    fn needed(&self, kept: &[Op], candidates: &[Op], may_suffice: bool) -> Vec<Op> {
        if may_suffice && self.conflict_of(kept).is_some() {
            return Vec::new();
        }
        if candidates.len() <= 1 {
            return candidates.to_vec();
        }
        let (near, far) = candidates.split_at(candidates.len() / 2);
        // First take all near ops for granted, and find the far ones that are still needed. Then do the reverse.
        let of_far = self.needed(&[kept, near].concat(), far, true);
        let of_near = self.needed(&[kept, &of_far].concat(), near, !of_far.is_empty());
        [of_near, of_far].concat()
    }
}

pub fn shrink(problem: &Problem, failure: Failure) -> Conflict<'_> {
    let whole = Conflict { constraints: problem.constraints.iter().collect(), obstacle: *failure.obstacle };
    let Some(start) = vars_of(&whole.obstacle, |index| problem.constraints[index].relation.vars()) else {
        return whole;
    };
    let mut shrinker = Shrinker { problem, by_op: HashMap::new(), scope: Scope::Propagation };
    let mut ops = Vec::new();
    // The layouts that some op names.
    let mut stated = Vec::new();
    for index in around(problem, start) {
        let Constraint { op, ref relation } = problem.constraints[index];
        if !shrinker.by_op.contains_key(&op) {
            ops.push(op);
        }
        shrinker.by_op.entry(op).or_default().push(index);
        if let Relation::OneOf(_, layouts) = relation {
            let new: Vec<Layout> = layouts.iter().filter(|layout| !stated.contains(*layout)).cloned().collect();
            stated.extend(new);
        }
    }
    if !failure.is_immediate {
        // An op that is left out takes its suggestions along. The rest must not count as a conflict only for that.
        shrinker.scope = Scope::Constrained(stated);
        if shrinker.conflict_of(&ops).is_none() {
            shrinker.scope = Scope::Constrained(Vec::new());
        }
    }
    let few = shrinker.needed(&[], &ops, false);
    shrinker
        .conflict_of(&few)
        .or_else(|| shrinker.conflict_of(&ops))
        .unwrap_or(Conflict { constraints: Vec::new(), ..whole })
}

/// An op, and a layout to which a vector can be cast on its way there so that the whole kernel has a solution.
pub fn saving_cast(problem: &Problem, conflict: &Conflict<'_>) -> Option<(Op, Layout)> {
    let involved: HashSet<Var> = conflict.constraints.iter().flat_map(|it| it.relation.vars()).collect();
    let is_near = |constraint: &Constraint| constraint.relation.vars().iter().any(|var| involved.contains(var));
    let mut flows: Vec<_> = problem
        .constraints
        .iter()
        .enumerate()
        .filter(|(_, it)| matches!(it.relation, Relation::Flow { .. }) && is_near(it))
        .collect();
    flows.sort_by_key(|(_, flow)| !conflict.constraints.iter().any(|it| it.op == flow.op));
    for (index, &Constraint { op, ref relation }) in flows.into_iter().take(MAX_CAST_PLACES) {
        let [from, to] = relation.vars();
        let array = problem.array(to);
        debug_assert_eq!(array.space, Space::Registers);
        let named = TiledLayout::named(array.columns()).into_iter().map(|(_, layout)| layout);
        let layouts = named.flat_map(|layout| {
            let is_row = array.shape.len() == 1 && layout.tile().len() == 2;
            if is_row { vec![layout.reduce(2, &[1]), layout.reduce(2, &[0])] } else { vec![layout] }
        });
        for layout in layouts.map(Layout::tiled).filter(|layout| layout.check_fits(array).is_ok()) {
            let cast = [Relation::OneOf(to, vec![layout.clone()]), Relation::Cast { from, to }]
                .map(|relation| Constraint { relation, op });
            let before = &problem.constraints[..index];
            let after = &problem.constraints[index + 1..];
            let changed: Vec<&Constraint> = cast.iter().chain(before).chain(after).collect();
            if let Ok(solution) = search::solve(problem, &changed, &Scope::Everything) {
                debug_assert!(can_cast(solution.layout(from), &layout, array.bits));
                return Some((op, layout));
            }
        }
    }
    None
}
