//! The text of attributes, alone and inside ops.

use smallvec::SmallVec;
use smalti_ir::kinds::{self, Kind};
use smalti_ir::text::{Delimiter, Parser, Printer, Tok};
use smalti_ir::{Attr, DYNAMIC, Result, Shape, Type};

use crate::fields::{field_syntax, list_in, parse_list, parse_size};
use crate::stablehlo::{
    DotAlgorithmAttr, DotDimensionNumbersAttr, GatherDimensionNumbersAttr, Precision, PrecisionAttr,
    ScatterDimensionNumbersAttr,
};

field_syntax!(parse_gather_fields, print_gather_fields, GatherDimensionNumbersAttr);
field_syntax!(parse_scatter_fields, print_scatter_fields, ScatterDimensionNumbersAttr);
field_syntax!(parse_dot_fields, print_dot_fields, DotDimensionNumbersAttr);

/// Reads `name =` if `name` is next.
fn eat_label(p: &mut Parser<'_>, name: &str) -> Result<bool> {
    if p.eat_keyword(name) { p.expect(Tok::Equal).map(|()| true) } else { Ok(false) }
}

/// Reads `name =`.
pub(super) fn expect_label(p: &mut Parser<'_>, name: &str) -> Result<()> {
    p.expect_keyword(name)?;
    p.expect(Tok::Equal)
}

/// `4, ?`, or the older `bounds = [4, ?]`.
pub(crate) fn parse_bounds(p: &mut Parser<'_>, slots: &mut [Option<Attr>]) -> Result<()> {
    let bounds: Shape = match (eat_label(p, "bounds")?, p.peek()) {
        (true, _) => p.collect(Delimiter::Square, parse_size)?,
        (false, Tok::Greater) => Shape::new(),
        (false, _) => p.collect(Delimiter::None, parse_size)?,
    };
    slots[0] = Some(p.cx().int_array(Type::I64, &bounds));
    Ok(())
}

pub(crate) fn print_bounds(p: &mut Printer<'_>, slots: &[Option<Attr>]) {
    p.list(list_in(p, slots[0]), |p, &bound| if bound == DYNAMIC { p.write("?") } else { p.int(bound) });
}

const TOLERANCES: [(&str, Type); 3] = [("atol", Type::F64), ("rtol", Type::F64), ("ulps", Type::I64)];

/// `atol = 1.0, ulps = 2, mode = #stablehlo.result_accuracy_mode<TOLERANCE>`, without the tolerances that are zero.
pub(crate) fn parse_accuracy(p: &mut Parser<'_>, slots: &mut [Option<Attr>]) -> Result<()> {
    for (slot, (name, ty)) in slots.iter_mut().zip(TOLERANCES) {
        *slot = Some(if ty == Type::F64 { p.cx().float(ty, 0.0) } else { p.cx().i64_attr(0) });
        if eat_label(p, name)? {
            *slot = Some(p.attr_of_type(Some(ty))?);
            p.expect(Tok::Comma)?;
        }
    }
    expect_label(p, "mode")?;
    slots[3] = Some(p.attr()?);
    Ok(())
}

pub(crate) fn print_accuracy(p: &mut Printer<'_>, slots: &[Option<Attr>]) {
    let cx = p.cx();
    for (&value, (name, _)) in slots.iter().flatten().zip(TOLERANCES) {
        if value.as_float(cx).map(f64::to_bits) != Some(0) && value.as_int(cx) != Some(0) {
            write!(p, "{name} = ");
            p.attr_without_type(value);
            p.write(", ");
        }
    }
    p.write("mode = ");
    if let Some(mode) = slots[3] {
        p.attr(mode);
    }
}

/// `e5m10`
pub(crate) fn parse_float_format(p: &mut Parser<'_>, slots: &mut [Option<Attr>]) -> Result<()> {
    let bits = |digits: &str| digits.parse::<i32>().ok().filter(|_| digits.bytes().all(|c| c.is_ascii_digit()));
    let format = p.peek_keyword().and_then(|word| word.strip_prefix('e')?.split_once('m'));
    let Some((exponent, mantissa)) = format.and_then(|(exponent, mantissa)| bits(exponent).zip(bits(mantissa))) else {
        return Err(p.error("expected the bits of exponent and mantissa, such as e5m10"));
    };
    p.advance();
    slots.copy_from_slice(&[exponent, mantissa].map(|bits| Some(kinds::I32::encode(p.cx(), bits.into()))));
    Ok(())
}

pub(crate) fn print_float_format(p: &mut Printer<'_>, slots: &[Option<Attr>]) {
    for (letter, &bits) in ["e", "m"].into_iter().zip(slots.iter().flatten()) {
        p.write(letter);
        p.attr_without_type(bits);
    }
}

/// `[0:4, 1:8:2]`: starts, limits and strides other than 1.
pub(crate) fn parse_ranges(p: &mut Parser<'_>, slots: &mut [Option<Attr>]) -> Result<()> {
    let mut lists: [Shape; 3] = Default::default();
    p.list(Delimiter::Square, |p| {
        lists[0].push(p.integer()?);
        p.expect(Tok::Colon)?;
        lists[1].push(p.integer()?);
        lists[2].push(if p.eat(Tok::Colon) { p.integer()? } else { 1 });
        Ok(())
    })?;
    slots.copy_from_slice(&lists.map(|list| Some(p.cx().int_array(Type::I64, &list))));
    Ok(())
}

pub(crate) fn print_ranges(p: &mut Printer<'_>, slots: &[Option<Attr>]) {
    let [starts, limits, strides] = [0, 1, 2].map(|index| list_in(p, slots[index]));
    p.write("[");
    p.list(starts.iter().zip(limits).zip(strides), |p, ((&start, &limit), &stride)| {
        p.int(start);
        p.write(":");
        p.int(limit);
        if stride != 1 {
            p.write(":");
            p.int(stride);
        }
    });
    p.write("]");
}

/// `[0] x [1]`
fn parse_dimension_pair(p: &mut Parser<'_>, slots: &mut [Option<Attr>]) -> Result<()> {
    slots[0] = Some(parse_list(p, |p| p.integer())?);
    p.expect_keyword("x")?;
    slots[1] = Some(parse_list(p, |p| p.integer())?);
    Ok(())
}

fn print_dimension_pair(p: &mut Printer<'_>, label: &str, lhs: &[i64], rhs: &[i64]) {
    p.write(label);
    p.ints(lhs);
    p.write(" x ");
    p.ints(rhs);
}

/// `batching_dims = [0] x [0], contracting_dims = [2] x [1]`
pub(crate) fn parse_dot_dimensions(p: &mut Parser<'_>, slots: &mut [Option<Attr>]) -> Result<()> {
    let mut lists = [None; 4];
    if eat_label(p, "batching_dims")? {
        parse_dimension_pair(p, &mut lists[..2])?;
        p.expect(Tok::Comma)?;
    } else {
        lists.fill(Some(p.cx().int_array(Type::I64, &[])));
    }
    expect_label(p, "contracting_dims")?;
    parse_dimension_pair(p, &mut lists[2..])?;
    slots[0] = Some(DotDimensionNumbersAttr::def().make_attr(p.cx(), &mut lists)?);
    Ok(())
}

pub(crate) fn print_dot_dimensions(p: &mut Printer<'_>, slots: &[Option<Attr>]) {
    let cx = p.cx();
    let Some(numbers) = slots[0].and_then(|attr| DotDimensionNumbersAttr::cast(cx, attr)) else { return };
    let lhs = numbers.lhs_batching_dimensions(cx);
    let rhs = numbers.rhs_batching_dimensions(cx);
    if !lhs.is_empty() || !rhs.is_empty() {
        print_dimension_pair(p, "batching_dims = ", lhs, rhs);
        p.write(", ");
    }
    let lhs = numbers.lhs_contracting_dimensions(cx);
    let rhs = numbers.rhs_contracting_dimensions(cx);
    print_dimension_pair(p, "contracting_dims = ", lhs, rhs);
}

/// `, precision = [DEFAULT, HIGH]` and, with a second slot, `, algorithm = <...>`; each may be left out.
pub(crate) fn parse_precision(p: &mut Parser<'_>, slots: &mut [Option<Attr>]) -> Result<()> {
    if !p.eat(Tok::Comma) {
        return Ok(());
    }
    let takes_algorithm = slots.len() > 1;
    if !(takes_algorithm && p.at_keyword("algorithm")) {
        expect_label(p, "precision")?;
        let precisions: SmallVec<[Attr; 2]> = p.collect(Delimiter::Square, |p| {
            let precision = p.peek_keyword().and_then(Precision::from_keyword);
            let precision = precision.ok_or_else(|| p.expected("DEFAULT, HIGH or HIGHEST"))?;
            p.advance();
            Ok(Attr::from(PrecisionAttr::new_unchecked(p.cx(), precision)))
        })?;
        slots[0] = Some(p.cx().array(&precisions));
        if !(takes_algorithm && p.eat(Tok::Comma)) {
            return Ok(());
        }
    }
    expect_label(p, "algorithm")?;
    slots[1] = Some(p.stripped(DotAlgorithmAttr::def())?);
    Ok(())
}

pub(crate) fn print_precision(p: &mut Printer<'_>, slots: &[Option<Attr>]) {
    let cx = p.cx();
    if let Some(precisions) = slots[0].and_then(|list| list.as_array(cx)) {
        p.write(", precision = [");
        p.list(precisions.iter().filter_map(|&each| PrecisionAttr::cast(cx, each)), |p, each| {
            p.write(each.value(cx).keyword());
        });
        p.write("]");
    }
    if let Some(&Some(algorithm)) = slots.get(1) {
        p.write(", algorithm = ");
        p.stripped(algorithm);
    }
}
