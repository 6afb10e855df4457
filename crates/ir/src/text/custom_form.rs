//! Whether the custom form of a valid op would read back as that op. If not, it is written in the generic form.
//!
//! A custom form leaves out what usually follows from the rest. `%y = math.exp %x : tensor<?xf32>` gives one type for
//! both values, but the op is also valid if `%x` is a `tensor<4xf32>`. For a format such cases are found here, from its
//! elements; a form that hooks write names them with `generic_if`. No text is written or read to decide.

use super::parse_format::completes_regions;
use super::print_format::{is_any_present, regions};
use crate::def::{Arg, Element, Form, Format, Group, Relation, Source, Syntax};
use crate::{AttrKind, Ir, Op};

#[inline]
pub(super) fn reads_back(ir: &Ir, op: Op) -> bool {
    let def = op.def(ir);
    if def.generic_if.is_some_and(|loses_something| loses_something(ir, op)) {
        return false;
    }
    match def.syntax {
        Syntax::Generic => false,
        Syntax::Hooks { .. } => !has_typed_string(ir, op, |_| true),
        Syntax::Format(format) => {
            let is_bare = |slot: usize| format.has_prop_dict || format.shown_attrs >> slot & 1 == 1;
            !has_typed_string(ir, op, is_bare) && types_follow(ir, op, format) && shows_all(ir, op, format.elements)
        }
    }
}

/// Outside a dictionary, a string is written without its type.
#[inline]
fn has_typed_string(ir: &Ir, op: Op, is_bare: impl Fn(usize) -> bool) -> bool {
    let slots = op.def(ir).attrs.iter().zip(op.properties(ir));
    slots.enumerate().any(|(index, (slot, value))| {
        matches!(slot.rule.form, Form::Str | Form::SymbolName | Form::Keyword)
            && is_bare(index)
            && value.is_some_and(|value| matches!(value.kind(ir), AttrKind::TypedString { .. }))
    })
}

/// Whether the parser would arrive at the types that the format leaves out.
#[inline]
fn types_follow(ir: &Ir, op: Op, format: &Format) -> bool {
    let def = op.def(ir);
    // Without a `compatible` hook, the verifier has compared these already.
    if let (true, Some(infer), Some(_)) = (format.infers_results, def.infer, def.compatible)
        && !infer(ir, op).is_ok_and(|inferred| op.result_types(ir).eq(inferred))
    {
        return false;
    }
    format.plan.iter().all(|step| step_holds(ir, op, step))
}

#[inline]
fn step_holds(ir: &Ir, op: Op, step: &Relation) -> bool {
    let targets = op.group(ir, step.target);
    // The text does not say how many such results there are, so the parser makes one.
    if matches!(step.target, Group::Result(_) | Group::Results) && targets.len() != 1 {
        return false;
    }
    let source = match step.source {
        Source::Fixed(_) => return true,
        Source::Group(group) => op.group(ir, group).first().map(|value| value.ty(ir)),
        Source::Attr(slot) => op.properties(ir)[usize::from(slot)].and_then(|attr| attr.ty(ir)),
    };
    match source {
        None => targets.is_empty(),
        // The verifier has compared derived types.
        Some(source) => step.map.is_some() || ir.types_of(targets).all(|ty| ty == source),
    }
}

/// Whether `elements` write all that the op has of their parts, and nothing that it lacks.
fn shows_all(ir: &Ir, op: Op, elements: &[Element]) -> bool {
    let def = op.def(ir);
    elements.iter().all(|element| match *element {
        Element::Optional { anchor, then, otherwise } => {
            let (written, skipped) = if is_any_present(ir, op, anchor) { (then, otherwise) } else { (otherwise, then) };
            let is_lost = |arg: Arg| is_any_present(ir, op, &[arg]) && !any_part(written, &|other| other == arg);
            !any_part(skipped, &|arg| !anchor.contains(&arg) && is_lost(arg)) && shows_all(ir, op, written)
        }
        Element::Clauses { clauses, .. } => {
            clauses.iter().all(|clause| !is_any_present(ir, op, clause.anchor) || shows_all(ir, op, clause.elements))
        }
        Element::Arg { arg: Arg::Attr(slot), .. } | Element::Enum(slot) => {
            op.properties(ir)[usize::from(slot)].is_some() || def.attrs[usize::from(slot)].default.is_some()
        }
        Element::Arg { arg: Arg::Regions(which), .. } if completes_regions(def) => {
            regions(ir, op, which).iter().all(|region| !region.is_empty(ir))
        }
        _ => true,
    })
}

/// Whether `test` holds for a part of the op that `elements` write. What hooks write is for them to judge.
fn any_part(elements: &[Element], test: &dyn Fn(Arg) -> bool) -> bool {
    elements.iter().any(|element| match *element {
        Element::Arg { arg, .. } => test(arg),
        Element::Enum(slot) => test(Arg::Attr(slot)),
        Element::Optional { anchor, then, otherwise } => {
            anchor.iter().any(|&arg| test(arg)) || any_part(then, test) || any_part(otherwise, test)
        }
        _ => false,
    })
}
