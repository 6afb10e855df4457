//! Works out how the types that are not given follow from those that are.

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
    pub map: Option<String>,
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

/// Sets of things that have one type, from `same` clauses. Those that are always present come first.
fn declared_classes(op: &Item) -> Result<Vec<Vec<Source>>> {
    let class = |names: &[String]| {
        let mut names: Vec<&String> = names.iter().collect();
        names.sort_by_key(|name| {
            op.member(name).map(|(member, _)| (member.arity != Arity::One, member.role != Role::Attr))
        });
        names.into_iter().map(|name| source(op, name)).collect()
    };
    op.clauses_of("same").map(|clause| class(&clause.arguments)).collect()
}

fn derivations(op: &Item) -> Result<Vec<Relation>> {
    let derivation = |arguments: &[String]| match source(op, &arguments[0])? {
        Source::Group(target) => {
            Ok(Relation { target, source: source(op, &arguments[1])?, map: Some(arguments[2].clone()) })
        }
        _ => fail(&op.place, "`derive` gives the type of an operand or a result"),
    };
    op.clauses_of("derive").map(|clause| derivation(&clause.arguments)).collect()
}

/// Each group of `class` follows from each of `sources`.
fn equalities<'a>(class: &'a [Source], sources: &'a [Source]) -> impl Iterator<Item = Relation> + 'a {
    sources.iter().flat_map(move |source| {
        class.iter().filter(move |other| *other != source).filter_map(move |other| match *other {
            Source::Group(target) => Some(Relation { target, source: source.clone(), map: None }),
            _ => None,
        })
    })
}

/// What the verifier checks.
pub fn checks(op: &Item) -> Result<Vec<Relation>> {
    let same: Vec<Relation> = declared_classes(op)?.iter().flat_map(|class| equalities(class, &class[..1])).collect();
    Ok([same, derivations(op)?].concat())
}

/// Steps that give as many of `wanted` as possible, each from `known` or an earlier step, and those that none gives.
pub fn solve(
    op: &Item,
    known: &[Group],
    wanted: &[Group],
    fixed: impl Fn(&Member) -> Option<String>,
) -> Result<(Vec<Relation>, Vec<Group>)> {
    let mut classes = declared_classes(op)?;
    let covers_results = op.has("SameOperandsAndResultType");
    if covers_results || op.has("SameTypeOperands") {
        let mut members: Vec<_> =
            groups(op).filter(|(_, member)| covers_results || member.role == Role::Operand).collect();
        members.sort_by_key(|(_, member)| member.arity != Arity::One);
        let wholes = [Group::Operands].into_iter().chain(covers_results.then_some(Group::Results));
        classes.push(members.into_iter().map(|(group, _)| group).chain(wholes).map(Source::Group).collect());
    }
    let constants = groups(op)
        .filter_map(|(target, member)| Some(Relation { target, source: Source::Fixed(fixed(member)?), map: None }));
    let candidates: Vec<Relation> =
        constants.chain(classes.iter().flat_map(|class| equalities(class, class))).chain(derivations(op)?).collect();

    let (mut known, mut missing, mut steps) = (known.to_vec(), wanted.to_vec(), Vec::new());
    while let Some(step) = candidates.iter().find(|step| {
        missing.contains(&step.target)
            && if let Source::Group(group) = step.source { known.contains(&group) } else { true }
    }) {
        missing.retain(|&group| group != step.target);
        known.push(step.target);
        steps.push(step.clone());
    }
    Ok((steps, missing))
}
