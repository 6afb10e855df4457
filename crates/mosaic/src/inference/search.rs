//! Finds layouts that satisfy some constraints.
//!
//! *Propagation* gives a variable a layout where a relation leaves no choice, until nothing more follows. The variables
//! that are left fall into *components* which share no constraint, and each is solved by itself: a *guess* is made and
//! propagated, and what remains splits again. A guess that leads nowhere is taken back and *refuted*, which bans it
//! from all other attempts at that component. So no set of guesses is tried in two orders.
//!
//! Take a load whose result is stored again, with nothing else to go by. Propagation finds nothing. The first guess is
//! the default layout for the loaded vector, which then flows to the store and leaves only the buffers to be guessed.
//!
//! Invariant: between guesses, every relation whose variables all have layouts holds.

use std::collections::VecDeque;

use hashbrown::{HashMap, HashSet};
use smalti_ir::limits::with_stack;

use super::layouts::{Layout, Misfit};
use super::problem::{Constraint, Problem, Var};
use super::relation::{Relation, Verdict};
use super::suggestions;
use crate::layout::gcd;

/// The kernels of JAX's tests need at most a few hundred.
pub const MAX_GUESSES: usize = 100_000;

/// The layout of each variable that is in the scope.
pub struct Solution(Vec<Option<Layout>>);

impl Solution {
    pub fn layout(&self, var: Var) -> &Layout {
        self.0[var.0].as_ref().expect("the variable was solved for")
    }
}

/// How much to look for.
pub enum Scope {
    /// A layout for every variable.
    Everything,
    /// Layouts for the variables of the constraints. These further ones are tried where nothing else works.
    Constrained(Vec<Layout>),
    /// Only what follows without a guess.
    Propagation,
}

/// What stands in the way of a solution.
#[derive(Clone)]
pub enum Obstacle {
    /// The constraint at this index does not hold for these layouts of its variables.
    Broken {
        index: usize,
        layouts: [Option<Layout>; 2],
    },
    /// The constraint at this index needs `var` to have a layout, but it has `other`.
    Clash {
        index: usize,
        var: Var,
        layout: Layout,
        other: Layout,
    },
    /// `var` is to have a layout that its type does not allow.
    Misfit {
        var: Var,
        layout: Layout,
        misfit: Misfit,
    },
    /// There is no layout to try for `var`.
    NoLayout(Var),
    TooManyGuesses,
}

pub struct Failure {
    /// What the best guesses met, if it took any.
    pub obstacle: Box<Obstacle>,
    /// Whether propagation alone has failed.
    pub is_immediate: bool,
}

pub fn solve(problem: &Problem, constraints: &[&Constraint], scope: &Scope) -> Result<Solution, Failure> {
    let mut search = Search::new(problem, constraints);
    match search.propagate((0..constraints.len()).collect()) {
        Ok(()) => {}
        Err(DeadEnd::Obstacle(obstacle)) => return Err(Failure { obstacle, is_immediate: true }),
        Err(DeadEnd::Refuted) => unreachable!("nothing is refuted before the first guess"),
    }
    let all = (0..problem.variables.len()).map(Var);
    let vars: Vec<Var> = match scope {
        Scope::Everything => all.collect(),
        Scope::Constrained(last_resorts) => {
            search.last_resorts = last_resorts;
            all.filter(|var| !search.watchers[var.0].is_empty()).collect()
        }
        Scope::Propagation => Vec::new(),
    };
    match search.solve(&vars) {
        Ok(()) => Ok(Solution(search.layouts)),
        Err(obstacle) => Err(Failure { obstacle, is_immediate: false }),
    }
}

/// Why an assignment leads nowhere.
enum DeadEnd {
    /// An earlier attempt has shown that already.
    Refuted,
    Obstacle(Box<Obstacle>),
}

impl From<Obstacle> for DeadEnd {
    fn from(obstacle: Obstacle) -> Self {
        Self::Obstacle(Box::new(obstacle))
    }
}

struct Search<'a> {
    problem: &'a Problem,
    constraints: &'a [&'a Constraint],
    /// For each variable, the indices of its constraints.
    watchers: Vec<Vec<usize>>,
    may_be_splat: Vec<bool>,
    last_resorts: &'a [Layout],
    layouts: Vec<Option<Layout>>,
    /// The variables in the order in which they got their layouts.
    trail: Vec<Var>,
    refuted: HashMap<Var, Vec<Layout>>,
    guesses: usize,
}

impl<'a> Search<'a> {
    fn new(problem: &'a Problem, constraints: &'a [&'a Constraint]) -> Self {
        let count = problem.variables.len();
        let mut watchers = vec![Vec::new(); count];
        let mut not_splat = Vec::new();
        for (index, constraint) in constraints.iter().enumerate() {
            let [first, second] = constraint.relation.vars();
            watchers[first.0].push(index);
            if second != first {
                watchers[second.0].push(index);
            }
            if let Relation::NotSplat(var) = constraint.relation {
                not_splat.push(var);
            }
        }
        // What is no splat does not become one on its way.
        let mut may_be_splat = vec![true; count];
        while let Some(var) = not_splat.pop() {
            if std::mem::replace(&mut may_be_splat[var.0], false) {
                not_splat.extend(watchers[var.0].iter().filter_map(|&index| match constraints[index].relation {
                    Relation::Flow { from, to } if from == var => Some(to),
                    _ => None,
                }));
            }
        }
        Self {
            problem,
            constraints,
            watchers,
            may_be_splat,
            last_resorts: &[],
            layouts: vec![None; count],
            trail: Vec::new(),
            refuted: HashMap::new(),
            guesses: 0,
        }
    }

    fn known(&self, index: usize) -> [Option<&Layout>; 2] {
        self.constraints[index].relation.vars().map(|var| self.layouts[var.0].as_ref())
    }

    fn verdict(&self, index: usize) -> Verdict {
        let relation = &self.constraints[index].relation;
        let [first, _] = relation.vars();
        relation.judge(self.problem, self.known(index), self.may_be_splat[first.0])
    }

    /// Gives `var` its layout, and returns the constraints that may now say more.
    fn assign(&mut self, var: Var, layout: Layout) -> Result<&[usize], DeadEnd> {
        debug_assert!(self.layouts[var.0].is_none());
        if let Err(misfit) = layout.check_fits(self.problem.array(var)) {
            return Err(Obstacle::Misfit { var, layout, misfit }.into());
        }
        if self.refuted.get(&var).is_some_and(|refuted| refuted.contains(&layout)) {
            return Err(DeadEnd::Refuted);
        }
        self.layouts[var.0] = Some(layout);
        self.trail.push(var);
        Ok(&self.watchers[var.0])
    }

    /// Judges the `pending` constraints, and all that their consequences touch.
    fn propagate(&mut self, mut pending: VecDeque<usize>) -> Result<(), DeadEnd> {
        while let Some(index) = pending.pop_front() {
            match self.verdict(index) {
                Verdict::Open => {}
                Verdict::Broken => {
                    return Err(Obstacle::Broken { index, layouts: self.known(index).map(|it| it.cloned()) }.into());
                }
                Verdict::Needs(var, layout) => match &self.layouts[var.0] {
                    None => pending.extend(self.assign(var, layout)?),
                    Some(other) if *other == layout => {}
                    Some(other) => {
                        return Err(Obstacle::Clash { index, var, layout, other: other.clone() }.into());
                    }
                },
            }
        }
        Ok(())
    }

    /// Finds layouts for those of `vars` that have none. Their neighbours must be among them, or have layouts.
    fn solve(&mut self, vars: &[Var]) -> Result<(), Box<Obstacle>> {
        let mut seen = HashSet::new();
        for &start in vars {
            if self.layouts[start.0].is_none() && !seen.contains(&start) {
                let component = self.reach(start, |_| true);
                seen.extend(component.iter().copied());
                with_stack(|| self.solve_component(&component))?;
            }
        }
        Ok(())
    }

    /// In order, the variables without a layout that `start` reaches through the relations that `connects` chooses.
    fn reach(&self, start: Var, connects: fn(&Relation) -> bool) -> Vec<Var> {
        let mut found = vec![start];
        let mut seen: HashSet<Var> = HashSet::from([start]);
        let mut next = 0;
        while let Some(&var) = found.get(next) {
            let relations = self.watchers[var.0].iter().map(|&index| &self.constraints[index].relation);
            let neighbours = relations.filter(|relation| connects(relation)).flat_map(Relation::vars);
            found.extend(neighbours.filter(|other| self.layouts[other.0].is_none() && seen.insert(*other)));
            next += 1;
        }
        found.sort_unstable();
        found
    }

    fn solve_component(&mut self, vars: &[Var]) -> Result<(), Box<Obstacle>> {
        let mut refuted = Vec::new();
        let mut first_obstacle = None;
        let mut is_solved = false;
        for (var, layout) in self.guesses_for(vars) {
            let before = self.trail.len();
            match self.guess(var, layout.clone(), vars) {
                Ok(()) => {
                    is_solved = true;
                    break;
                }
                Err(DeadEnd::Obstacle(obstacle)) if matches!(*obstacle, Obstacle::TooManyGuesses) => {
                    return Err(obstacle);
                }
                // The first guess is the best, so what it met is what the user should hear of.
                Err(DeadEnd::Obstacle(obstacle)) => _ = first_obstacle.get_or_insert(obstacle),
                Err(DeadEnd::Refuted) => {}
            }
            for var in self.trail.drain(before..) {
                self.layouts[var.0] = None;
            }
            self.refuted.entry(var).or_default().push(layout);
            refuted.push(var);
        }
        // The refutations rest on the guesses that led here, so they must not outlive this component.
        for var in refuted {
            self.refuted.entry(var).or_default().pop();
        }
        if is_solved { Ok(()) } else { Err(first_obstacle.unwrap_or_else(|| Obstacle::NoLayout(vars[0]).into())) }
    }

    fn guess(&mut self, var: Var, layout: Layout, component: &[Var]) -> Result<(), DeadEnd> {
        let touched = self.assign(var, layout)?.iter().copied().collect();
        self.guesses += 1;
        if self.guesses > MAX_GUESSES {
            return Err(Obstacle::TooManyGuesses.into());
        }
        self.propagate(touched)?;
        debug_assert!(self.watchers[var.0].iter().all(|&index| !matches!(self.verdict(index), Verdict::Broken)));
        self.solve(component).map_err(DeadEnd::Obstacle)
    }

    /// The guesses for a component, best first: what a neighbour has, what else a relation suggests, and the defaults.
    /// A splat or strided layout comes after all tiled ones, since it is of no use to the tensor cores.
    fn guesses_for(&self, vars: &[Var]) -> Vec<(Var, Layout)> {
        let mut indices: Vec<usize> = vars.iter().flat_map(|var| &self.watchers[var.0]).copied().collect();
        let is_flow =
            |index: usize| matches!(self.constraints[index].relation, Relation::Flow { .. } | Relation::Cast { .. });
        indices.sort_unstable_by_key(|&index| (!is_flow(index), index));
        indices.dedup();

        let mut guesses = Vec::new();
        for index in indices {
            let relation = &self.constraints[index].relation;
            if let Some((var, layouts)) =
                suggestions::of(self.problem, relation, self.known(index), |var| self.tile_divisors(var))
            {
                guesses.extend(layouts.into_iter().map(|layout| (var, layout)));
            }
        }
        guesses.sort_by_key(|(_, layout)| layout.is_splat() || layout.is_strided());
        guesses.extend(vars.iter().filter_map(|&var| Some((var, suggestions::default(self.problem, var)?))));
        for &var in vars {
            let fitting = self.last_resorts.iter().filter(|layout| layout.check_fits(self.problem.array(var)).is_ok());
            guesses.extend(fitting.map(|layout| (var, layout.clone())));
        }
        guesses
    }

    /// What the last two sizes of a tile of `buffer` must divide, for it and all views that share its transforms.
    fn tile_divisors(&self, buffer: Var) -> [i64; 2] {
        let views = self.reach(buffer, |relation| matches!(relation, Relation::Same(..)));
        let mut divisors = [0; 2];
        for &index in views.iter().flat_map(|view| &self.watchers[view.0]) {
            if let Relation::TileDivides(_, multiples) = &self.constraints[index].relation {
                for (divisor, multiple) in divisors.iter_mut().zip(multiples.iter().rev()) {
                    *divisor = gcd(*divisor, multiple.value);
                }
            }
        }
        divisors
    }
}
