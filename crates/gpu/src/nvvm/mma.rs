//! The custom form of a warp's products: `A[..] B[..] C[..] key = value, .. : (a, b, c) -> result`.

use smalti_ir::def::{Form, Group, OpDef};
use smalti_ir::text::{Delimiter, Parser, Printer, Tok};
use smalti_ir::{Attr, Context, Ir, Op, OpState, Result, Type, bail, ensure};

use super::{MmaElement, MmaElementAttr, MmaSyncOp};

/// Each label, the first operand in its brackets, and how many groups they hold.
const LABELS: [(&str, &str, usize); 7] = [
    ("A", "operandA", 1),
    ("B", "operandB", 1),
    ("C", "operandC", 1),
    ("sparseMetadata", "sparseMetadata", 1),
    ("selector", "sparsitySelector", 1),
    ("scaleA", "scaleAData", 3),
    ("scaleB", "scaleBData", 3),
];

const ELEMENTS: [&str; 2] = ["multiplicandAPtxType", "multiplicandBPtxType"];

/// The labels that an op has, with the groups of operands of each.
fn labels(def: &'static OpDef) -> impl Iterator<Item = (&'static str, std::ops::Range<usize>)> {
    LABELS.into_iter().filter_map(|(label, first, count)| {
        def.operands.iter().position(|operand| operand.name == first).map(|first| (label, first..first + count))
    })
}

/// How the custom form spells the name of an attribute.
fn key(name: &str) -> String {
    let letters = name.trim_end_matches("Behavior").chars();
    letters
        .flat_map(|letter| letter.is_ascii_uppercase().then_some('_').into_iter().chain([letter.to_ascii_lowercase()]))
        .collect()
}

/// The elements that registers of this type hold, where the type tells.
fn implied_element(cx: &Context, ty: Type) -> Option<Attr> {
    let element = match ty.element(cx) {
        Type::F16 => MmaElement::F16,
        Type::F32 => MmaElement::Tf32,
        Type::F64 => MmaElement::F64,
        _ => return None,
    };
    Some(MmaElementAttr::new_unchecked(cx, element).into())
}

/// The type of a group of operands after A, B and C, which the text does not give.
fn scalar_type(def: &OpDef, index: usize) -> Type {
    if def.operands[index].name.contains("Id") { Type::I16 } else { Type::I32 }
}

/// Whether the parser would fill in another type or attribute than the op has.
pub fn is_irregular(ir: &Ir, op: Op) -> bool {
    let def = op.def(ir);
    for index in 0..def.operands.len() {
        let mut types = ir.types_of(op.group(ir, Group::Operand(index as u8)));
        let Some(first) = types.next() else { return true };
        if types.any(|ty| ty != first) || index >= 3 && first != scalar_type(def, index) {
            return true;
        }
        if ELEMENTS.get(index).is_some_and(|name| op.attr(ir, name).is_none()) && implied_element(ir, first).is_some() {
            return true;
        }
    }
    def.name == "nvvm.mma.sp.block_scale" && op.attr(ir, "orderedMetadata").is_none()
}

pub fn parse(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
    let cx = parser.cx();
    let def = state.name.def();
    let mut groups = Vec::new();
    for (label, range) in labels(def) {
        parser.expect_keyword(label)?;
        let operands = parser.operands(Delimiter::Square)?;
        if range.start < 3 {
            groups.push(operands);
        } else {
            ensure!(operands.len() == range.len(), "'{label}' takes {} operands", range.len());
            groups.extend(operands.chunks(1).map(Into::into));
        }
    }
    if parser.peek() == Tok::Word {
        parser.list(Delimiter::None, |parser| {
            let word = parser.keyword()?;
            let Some(slot) = def.attrs.iter().position(|slot| key(slot.name) == word) else { bail!("has no '{word}'") };
            let form = def.attrs[slot].rule.form;
            if form != Form::Unit {
                parser.expect(Tok::Equal)?;
            }
            state.properties[slot] = Some(parser.bare_enum(form)?);
            Ok(())
        })?;
    }
    parser.attr_dict(state)?;
    parser.expect(Tok::Colon)?;
    let inputs;
    (inputs, state.result_types) = parser.function_type_parts()?;
    ensure!(inputs.len() == 3, "needs one type for each of A, B and C");
    for (index, group) in groups.iter().enumerate() {
        let scalar = scalar_type(def, index);
        parser.resolve_all(group, &vec![*inputs.get(index).unwrap_or(&scalar); group.len()], &mut state.operands)?;
    }
    for (name, &ty) in ELEMENTS.into_iter().zip(&inputs) {
        state
            .attr(cx, name)
            .or(implied_element(cx, ty))
            .into_iter()
            .for_each(|element| state.set_attr(cx, name, element));
    }
    if def.name == "nvvm.mma.sp.block_scale" {
        state.set_attr(cx, "orderedMetadata", Attr::UNIT);
    }
    state.set_attr(cx, "operandSegmentSizes", parser.segment_sizes(groups.iter().map(|group| group.len())));
    Ok(())
}

pub fn print(printer: &mut Printer<'_>, op: Op) {
    let ir = printer.ir();
    let def = op.def(printer.ir());
    let group = |index: usize| op.group(ir, Group::Operand(index as u8));
    let type_of = |index| group(index).first().map(|value| value.ty(ir));
    for (label, range) in labels(def) {
        write!(printer, " {label}[");
        printer.list(range.flat_map(group).copied(), Printer::value);
        printer.write(if op.is::<MmaSyncOp>(ir) { "] " } else { "]" });
    }
    let is_implied = |name: &str, value: Attr| {
        let matrix = ELEMENTS.iter().position(|&element| element == name);
        name == "operandSegmentSizes" || matrix.and_then(type_of).and_then(|ty| implied_element(ir, ty)) == Some(value)
    };
    printer.write(" ");
    let attrs = def.attrs.iter().zip(op.properties(ir)).filter_map(|(slot, &value)| Some((slot.name, value?)));
    printer.list(attrs.filter(|&(name, value)| !is_implied(name, value)), |printer, (name, value)| {
        printer.write(&key(name));
        if value != Attr::UNIT {
            printer.write(" = ");
            if name == "shape" { printer.stripped(value) } else { printer.bare_enum(value) }
        }
    });
    printer.optional_dict(op.discardable_attrs(ir));
    printer.write(" : ");
    printer.function_type((0..3).filter_map(type_of), op.result_types(ir));
}
