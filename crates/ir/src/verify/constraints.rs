//! Checking an op's attributes, operands, results and regions against its definition, and inferring result types.

use super::Verifier;
use crate::def::{Arity, Group, RegionRule, Relation, Source, ValueDef};
use crate::{Op, Result, Type, Types, Value, bail, ensure, error};

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Checks a number of things against groups of which at most the last is variadic.
#[inline]
fn check_count(actual: usize, arities: impl Iterator<Item = Arity> + Clone, noun: &str) -> Result<()> {
    let fixed = arities.clone().filter(|&arity| arity == Arity::One).count();
    let is_open = arities.clone().any(|arity| arity != Arity::One);
    if actual == fixed || is_open && actual > fixed {
        return Ok(());
    }
    bail!("needs {}{}, but has {actual}", if is_open { "at least " } else { "" }, counted(fixed, noun))
}

impl crate::Ir {
    /// The result types of an op that has none yet. It checks only what inference relies on: the op may still be
    /// invalid, and unless it has an `infer` hook its regions may be empty.
    pub fn infer_results(&self, op: impl Into<Op>) -> Result<Types> {
        let op: Op = op.into();
        self.check(&[op])?;
        let verifier = Verifier::for_one_op(self);
        verifier.check_contents(op).map_err(|error| op.blame(self, error))?;
        let checked = if op.def(self).infer.is_some() { verifier.check_inputs(op) } else { Ok(()) };
        checked.and_then(|()| verifier.infer(op)).map_err(|error| op.blame(self, error))
    }
}

impl Verifier<'_> {
    /// Checks all that `infer` hooks rely on.
    #[inline]
    pub(super) fn check_inputs(&self, op: Op) -> Result<()> {
        let def = op.def(self);
        for (slot, &value) in def.attrs.iter().zip(op.properties(self)) {
            slot.check(self, value).map_err(|error| error!("the attribute {}", error.message()))?;
        }
        self.check_values(op, def.operands, Group::Operand, "operand")?;
        check_count(op.successors(self).len(), def.successors.iter().map(|successor| successor.arity), "successor")?;
        check_count(op.regions(self).len(), def.regions.iter().map(|region| region.arity), "region")?;
        for (index, region) in op.regions(self).iter().enumerate() {
            let wanted = &def.regions[index.min(def.regions.len() - 1)];
            let (fits, amount) = match (wanted.rule, region.blocks(self).take(2).count()) {
                (RegionRule::Any, _) => continue,
                (RegionRule::Single, blocks) => (blocks == 1, "exactly"),
                (RegionRule::Optional, blocks) => (blocks <= 1, "at most"),
                (RegionRule::NonEmpty, blocks) => (blocks >= 1, "at least"),
            };
            ensure!(fits, "region #{index} ('{}') must have {amount} one block", wanted.name);
        }
        Ok(())
    }

    #[inline]
    pub(super) fn check_results(&self, op: Op) -> Result<()> {
        let def = op.def(self);
        self.check_values(op, def.results, Group::Result, "result")?;
        def.relations.iter().try_for_each(|relation| self.check_relation(op, relation))
    }

    #[inline]
    fn check_values(&self, op: Op, groups: &'static [ValueDef], group: fn(u8) -> Group, noun: &str) -> Result<()> {
        let values = if group(0) == Group::Operand(0) { op.operands(self) } else { op.results(self) };
        if groups.len() == values.len() && groups.iter().all(|group| group.arity == Arity::One) {
            return groups
                .iter()
                .zip(values)
                .enumerate()
                .try_for_each(|(index, (group, &value))| self.check_type(group, value, noun, index));
        }
        check_count(values.len(), groups.iter().map(|group| group.arity), noun)?;
        let mismatch = || {
            error!(
                "its {} do not split into the groups of its definition: check {noun}SegmentSizes",
                counted(values.len(), noun)
            )
        };
        let mut end = 0;
        for (index, wanted) in groups.iter().enumerate() {
            let range = op
                .group_range(self, group(index as u8))
                .filter(|range| range.end <= values.len())
                .ok_or_else(mismatch)?;
            let fits = match wanted.arity {
                Arity::One => range.len() == 1,
                Arity::Optional => range.len() <= 1,
                Arity::Many => true,
            };
            ensure!(fits, "'{}' cannot be {}", wanted.name, counted(range.len(), noun));
            end = range.end;
            range.into_iter().try_for_each(|index| self.check_type(wanted, values[index], noun, index))?;
        }
        if end == values.len() { Ok(()) } else { Err(mismatch()) }
    }

    #[inline]
    fn check_type(&self, group: &ValueDef, value: Value, noun: &str, index: usize) -> Result<()> {
        let ty = value.ty(self);
        ensure!(
            self.accepts(group.rule, ty),
            "{noun} #{index} ('{}') must be {}, but is {}",
            group.name,
            group.rule.summary,
            ty.display(self)
        );
        Ok(())
    }

    /// The type that `relation` asks for, unless its source is absent.
    fn related_type(&self, op: Op, relation: &Relation, results: &[Option<Type>]) -> Result<Option<Type>> {
        let source = match relation.source {
            Source::Fixed(make) => Some(make(self)),
            Source::Group(Group::Result(index)) if !results.is_empty() => results[usize::from(index)],
            Source::Group(group) => op.group(self, group).first().map(|value| value.ty(self)),
            Source::Attr(slot) => op.properties(self)[usize::from(slot)].and_then(|attr| attr.ty(self)),
        };
        source.map(|source| relation.map.map_or(Ok(source), |map| map(self, source))).transpose()
    }

    fn check_relation(&self, op: Op, relation: &Relation) -> Result<()> {
        let targets = op.group(self, relation.target);
        let Some(wanted) =
            self.related_type(op, relation, &[]).transpose().filter(|_| !targets.is_empty()).transpose()?
        else {
            return Ok(());
        };
        let Some(actual) = self.types_of(targets).find(|&ty| ty != wanted) else { return Ok(()) };
        let def = op.def(self);
        let name = |group| match group {
            Group::Operand(index) => def.operands[usize::from(index)].name,
            Group::Result(index) => def.results[usize::from(index)].name,
            Group::Operands => "operands",
            Group::Results => "results",
        };
        let source = match relation.source {
            Source::Group(group) => name(group),
            Source::Attr(slot) => def.attrs[usize::from(slot)].name,
            Source::Fixed(_) => "its definition",
        };
        bail!(
            "to go with '{source}', '{}' must be {}, but is {}",
            name(relation.target),
            wanted.display(self),
            actual.display(self)
        )
    }

    pub(super) fn infer(&self, op: Op) -> Result<Types> {
        let def = op.def(self);
        if let Some(infer) = def.infer {
            return infer(self, op);
        }
        let plan = def.result_plan.ok_or_else(|| error!("its result types cannot be inferred: give them"))?;
        let mut results: smallvec::SmallVec<[Option<Type>; 4]> = smallvec::smallvec![None; def.results.len()];
        for step in plan {
            if let Group::Result(index) = step.target {
                results[usize::from(index)] = self.related_type(op, step, &results)?;
            }
        }
        results
            .into_iter()
            .collect::<Option<Types>>()
            .ok_or_else(|| error!("no operand or attribute gives its result type"))
    }

    #[inline]
    pub(super) fn check_inferred(&self, op: Op) -> Result<()> {
        let def = op.def(self);
        let Some(infer) = def.infer else { return Ok(()) };
        let inferred = infer(self, op)?;
        if op.result_types(self).eq(inferred.iter().copied()) {
            return Ok(());
        }
        let actual: Types = op.result_types(self).collect();
        let text =
            |types: &[Type]| self.display_with(|printer| printer.result_types(types.iter().copied())).to_string();
        let agrees = def.compatible.is_some_and(|compatible| compatible(self, &inferred, &actual));
        ensure!(
            agrees,
            "its operands and attributes give the result type {}, but it has {}",
            text(&inferred),
            text(&actual)
        );
        Ok(())
    }
}
