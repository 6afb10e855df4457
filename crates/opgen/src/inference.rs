//! Works out how the types that are not given follow from those that are.
//!
//! Each `same` and `derive` clause, each `Same...Type` trait and each constraint that allows only one type gives some
//! [`Relation`]s: the type of a group follows from a source.
//! [`solve`] chains them forward from the types that are known.
//!
//! Take `select`, with `same a, b, result` and `derive condition from result by f`, and a format that shows only the
//! type of `a`. The steps are: `b` from `a`, `result` from `a`, and `condition` from `result`. The source of each step
//! is known before it, so a parser can take them in order.

use crate::format::{Group, group_of};
use crate::model::{Arity, Item, Member, Role};
use crate::{Result, fail};

#[derive(Clone, PartialEq, Debug)]
pub enum Source {
    Group(Group),
    Attr(usize),
    /// Rust that makes the type from `cx`.
    Fixed(String),
}

#[derive(Clone, Debug)]
pub struct Relation {
    pub target: Group,
    pub source: Source,
    /// The hook that turns the source's type into the target's, if they are not the same.
    pub map: Option<String>,
}

pub struct Solution {
    pub steps: Vec<Relation>,
    /// The wanted groups that no step gives.
    pub missing: Vec<Group>,
}

/// The operand and result groups of `op`, with their members.
pub fn groups(op: &Item) -> impl Iterator<Item = (Group, &Member)> {
    let operands = op.members_of(Role::Operand).enumerate().map(|(index, member)| (Group::Operand(index), member));
    operands.chain(op.members_of(Role::Result).enumerate().map(|(index, member)| (Group::Result(index), member)))
}

fn source(op: &Item, name: &str) -> Result<Source> {
    match (group_of(op, name), op.member(name)) {
        (Some(group), _) => Ok(Source::Group(group)),
        (None, Some((member, index))) if member.role == Role::Attr => Ok(Source::Attr(index)),
        _ => fail(&op.place, format!("{} has no operand, result or attribute `{name}`", op.name)),
    }
}

/// The sets of things that `same` clauses give one type.
fn declared_classes(op: &Item) -> Result<Vec<Vec<Source>>> {
    let mut classes = Vec::new();
    for clause in op.clauses_of("same") {
        // The first is preferred as a source. So what is always present comes first, and of that the attributes.
        let mut names: Vec<&String> = clause.arguments.iter().collect();
        names.sort_by_key(|name| {
            op.member(name).map(|(member, _)| (member.arity != Arity::One, member.role != Role::Attr))
        });
        classes.push(names.into_iter().map(|name| source(op, name)).collect::<Result<_>>()?);
    }
    Ok(classes)
}

/// The groups that a trait gives one type, if the op has such a trait.
fn trait_class(op: &Item) -> Option<Vec<Source>> {
    let covers_results = op.has("SameOperandsAndResultType");
    if !covers_results && !op.has("SameTypeOperands") {
        return None;
    }
    let mut members: Vec<_> = groups(op).filter(|(_, member)| covers_results || member.role == Role::Operand).collect();
    members.sort_by_key(|(_, member)| member.arity != Arity::One);
    let mut class: Vec<Group> = members.into_iter().map(|(group, _)| group).collect();
    // A format may also speak of all operands or all results at once.
    class.push(Group::Operands);
    if covers_results {
        class.push(Group::Results);
    }
    Some(class.into_iter().map(Source::Group).collect())
}

fn derivations(op: &Item) -> Result<Vec<Relation>> {
    let mut relations = Vec::new();
    for clause in op.clauses_of("derive") {
        let [target, from, hook] = &clause.arguments[..] else { unreachable!("the parser has counted the arguments") };
        let Source::Group(target) = source(op, target)? else {
            return fail(&op.place, "`derive` gives the type of an operand or a result");
        };
        relations.push(Relation { target, source: source(op, from)?, map: Some(hook.clone()) });
    }
    Ok(relations)
}

/// That each other group of `class` follows from `source`.
fn equalities(class: &[Source], source: &Source) -> Vec<Relation> {
    let mut relations = Vec::new();
    for other in class {
        if let Source::Group(target) = *other
            && other != source
        {
            relations.push(Relation { target, source: source.clone(), map: None });
        }
    }
    relations
}

/// What the verifier checks. It checks traits and constraints by themselves.
pub fn checks(op: &Item) -> Result<Vec<Relation>> {
    let mut relations = Vec::new();
    for class in declared_classes(op)? {
        relations.extend(equalities(&class, &class[0]));
    }
    relations.extend(derivations(op)?);
    Ok(relations)
}

/// Finds steps that give as many of `wanted` as possible, each from `known` or from an earlier step.
///
/// `fixed` gives Rust that makes the type of a member, if its constraint allows only one.
pub fn solve(
    op: &Item,
    known: &[Group],
    wanted: &[Group],
    fixed: impl Fn(&Member) -> Option<String>,
) -> Result<Solution> {
    // The first relation that applies is taken, so they are listed from the cheapest.
    let mut candidates = Vec::new();
    for (target, member) in groups(op) {
        if let Some(make) = fixed(member) {
            candidates.push(Relation { target, source: Source::Fixed(make), map: None });
        }
    }
    for class in declared_classes(op)?.into_iter().chain(trait_class(op)) {
        candidates.extend(class.iter().flat_map(|source| equalities(&class, source)));
    }
    candidates.extend(derivations(op)?);

    let mut known = known.to_vec();
    let mut solution = Solution { steps: Vec::new(), missing: wanted.to_vec() };
    loop {
        let is_available = |source: &Source| match source {
            Source::Group(group) => known.contains(group),
            Source::Attr(_) | Source::Fixed(_) => true,
        };
        let next = candidates.iter().find(|step| solution.missing.contains(&step.target) && is_available(&step.source));
        let Some(step) = next else { return Ok(solution) };
        solution.missing.retain(|&group| group != step.target);
        solution.steps.push(step.clone());
        known.push(step.target);
    }
}

#[cfg(test)]
mod tests {
    use super::Group::{Operand, Result};
    use super::*;
    use crate::testing::{assert_errors, op};

    const SELECT: &str = "op t.select {
        operand condition: any; operand a: any; operand b: any; result result: any
        same a, b, result
        derive condition from result by f
    }";

    fn pairs(relations: &[Relation]) -> Vec<(Group, Source)> {
        relations.iter().map(|relation| (relation.target, relation.source.clone())).collect()
    }

    #[test]
    fn a_step_comes_after_that_which_gives_its_source() {
        let solution = solve(&op(SELECT), &[Operand(1)], &[Operand(0), Operand(2), Result(0)], |_| None).unwrap();
        let wanted = [(Operand(2), Operand(1)), (Result(0), Operand(1)), (Operand(0), Result(0))];
        assert_eq!(pairs(&solution.steps), wanted.map(|(target, source)| (target, Source::Group(source))));
        assert_eq!(solution.steps[2].map.as_deref(), Some("f"));
        assert_eq!(solution.missing, []);
    }

    #[test]
    fn a_derivation_does_not_run_backwards() {
        let solution = solve(&op(SELECT), &[Operand(0)], &[Operand(1), Result(0)], |_| None).unwrap();
        assert_eq!(solution.missing, [Operand(1), Result(0)]);
    }

    #[test]
    fn what_may_be_absent_is_the_last_choice_as_a_source() {
        let op =
            op("op t.a { operand x: any?; operand y: any; attr value: Typed; result r: any; same x, y, r, value }");
        let from_value = [Operand(1), Result(0), Operand(0)].map(|target| (target, Source::Attr(0)));
        assert_eq!(pairs(&checks(&op).unwrap()), from_value);
    }

    #[test]
    fn a_trait_covers_the_results_only_if_it_says_so() {
        let missing = |name: &str| {
            let op = op(&format!("op t.a: {name} {{ operand x: any; operand y: any; result r: any }}"));
            solve(&op, &[Operand(0)], &[Operand(1), Result(0)], |_| None).unwrap().missing
        };
        assert_eq!(missing("SameOperandsAndResultType"), []);
        assert_eq!(missing("SameTypeOperands"), [Result(0)]);
    }

    #[test]
    fn a_relation_must_be_between_members_that_have_types() {
        assert_errors(&[
            ("op t.a { operand x: any; same x, y }", "t.ops:1: t.a has no operand, result or attribute `y`"),
            (
                "op t.a { operand x: any; attr n: I64; derive n from x by f }",
                "t.ops:1: `derive` gives the type of an operand or a result",
            ),
        ]);
    }
}
