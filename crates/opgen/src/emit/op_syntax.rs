//! The syntax of an op: checks that its format says enough to read the op back, and works out what it leaves implied.

use super::ops::{groups_of, relations};
use super::{Emitter, ItemKind, list};
use crate::format::{self, Arg, Element, Group, bound_args};
use crate::inference::{self, Relation};
use crate::model::{Item, Role};
use crate::{Result, fail};

/// How the types that a format leaves out follow from it.
struct TypePlan {
    steps: Vec<Relation>,
    /// Whether the types of the results come from the op's `infer` hook.
    infers_results: bool,
}

impl Emitter<'_> {
    pub(super) fn syntax(&self, op: &Item) -> Result<String> {
        let variant = match (op.setting("syntax"), op.setting("parse"), op.setting("print")) {
            (None, None, None) => "Generic".to_owned(),
            (Some(format), None, None) => {
                format!("Format(&smalti_ir::def::Format {{ {} }})", self.op_format(op, format)?)
            }
            (None, Some(parse), Some(print)) => {
                let view = &op.rust_name;
                format!("Hooks {{ parse: {parse}, print: |printer, op| {print}(printer, {view}(op).into()) }}")
            }
            _ => return fail(&op.place, "an op has either `syntax`, or both `parse` and `print`"),
        };
        Ok(format!("smalti_ir::def::Syntax::{variant}"))
    }

    /// The fields of the runtime's `Format`.
    fn op_format(&self, op: &Item, format: &str) -> Result<String> {
        let elements = format::parse(format, op)?;
        let bound = bound_args(&elements, op);
        if !bound.contains(&Arg::Dict) {
            return fail(&op.place, format!("the syntax of {} needs `attr-dict`", op.name));
        }
        let is_shown = |group: Group| bound.contains(&Arg::Operands(group));
        if !is_shown(Group::Operands) && !groups_of(op, Role::Operand).into_iter().all(is_shown) {
            return fail(&op.place, format!("the syntax of {} must show every operand", op.name));
        }
        let TypePlan { steps, infers_results } = self.type_plan(op, &bound)?;
        let has_prop_dict = elements.iter().any(|element| matches!(element, Element::PropDict));
        Ok(list([
            format!("elements: {}", self.elements(&elements, op, ItemKind::Op)?),
            format!("shown_attrs: {}", shown_attrs(op, &bound)),
            format!("has_prop_dict: {has_prop_dict}"),
            format!("plan: {}", relations(&steps)),
            format!("infers_results: {infers_results}"),
        ]))
    }

    fn type_plan(&self, op: &Item, bound: &[Arg]) -> Result<TypePlan> {
        let known: Vec<Group> =
            bound.iter().filter_map(|arg| if let Arg::Types(group) = arg { Some(*group) } else { None }).collect();
        let unknown = |role: Role, whole: Group| -> Vec<Group> {
            groups_of(op, role).into_iter().filter(|group| !known.contains(group) && !known.contains(&whole)).collect()
        };

        let mut wanted = unknown(Role::Operand, Group::Operands);
        // `operands` reads all groups as one list, so they get their one type together.
        let has_one_operand_type = op.has("SameOperandsAndResultType") || op.has("SameTypeOperands");
        let shows_no_operand_type = !wanted.is_empty() && wanted.len() == op.members_of(Role::Operand).count();
        if bound.contains(&Arg::Operands(Group::Operands)) && has_one_operand_type && shows_no_operand_type {
            wanted = vec![Group::Operands];
        }

        // The hook gives the types of all results, so it serves only if none is shown.
        let results = unknown(Role::Result, Group::Results);
        let infers_results = op.setting("infer").is_some() && results.len() == op.members_of(Role::Result).count();
        if !infers_results {
            wanted.extend(results);
        }

        let solution = inference::solve(op, &known, &wanted, |member| self.fixed_type(&member.rule))?;
        if let Some(&missing) = solution.missing.first() {
            let member = inference::groups(op).find(|&(group, _)| group == missing);
            let name = member.map_or("operands", |(_, member)| &member.name);
            return fail(
                &op.place,
                format!("the syntax of {} neither shows nor implies the type of `{name}`", op.name),
            );
        }
        Ok(TypePlan { steps: solution.steps, infers_results })
    }
}

/// A bit for each attribute that the format shows or implies, and that `attr-dict` therefore leaves out.
fn shown_attrs(op: &Item, bound: &[Arg]) -> u64 {
    let mut slots: Vec<usize> =
        bound.iter().filter_map(|arg| if let Arg::Attr(slot) = arg { Some(*slot) } else { None }).collect();
    // Groups that are shown one by one imply their sizes. One list of all does not.
    if !bound.contains(&Arg::Operands(Group::Operands)) {
        slots.extend(op.index_of("operandSegmentSizes"));
    }
    if !bound.contains(&Arg::Types(Group::Results)) {
        slots.extend(op.index_of("resultSegmentSizes"));
    }
    slots.into_iter().fold(0, |mask, slot| mask | 1 << slot)
}
