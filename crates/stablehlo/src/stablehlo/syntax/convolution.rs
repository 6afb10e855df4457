//! The text of a convolution's dimension numbers and window.

use smallvec::SmallVec;
use smalti_ir::text::{Delimiter, Parser, Printer, Tok};
use smalti_ir::{Attr, Result, Shape, Type};

use crate::constants::dense_ints;
use crate::fields::{self, list_in, parse_list};
use crate::stablehlo::ConvDimensionNumbersAttr;
use crate::stablehlo::convolution::Layout;

/// What comes before each of the three layouts, and its letters.
const LAYOUTS: [(&str, [&str; 2]); 3] = [("", ["b", "f"]), ("x", ["i", "o"]), ("->", ["b", "f"])];

/// Reads `[b, 0, 1, f]` into three slots: the place of each letter, and the places of the numbers.
fn parse_layout(p: &mut Parser<'_>, letters: [&str; 2], slots: &mut [Option<Attr>]) -> Result<()> {
    let cx = p.cx();
    let start = p.offset();
    let mut numbered: SmallVec<[(i64, i64); 4]> = SmallVec::new();
    let mut place = 0;
    p.list(Delimiter::Square, |p| {
        if let Some(number) = p.optional_integer()? {
            numbered.push((number, place));
        } else if let Some(index) = (0..2).find(|&index| slots[index].is_none() && p.at_keyword(letters[index])) {
            p.advance();
            slots[index] = Some(cx.i64_attr(place));
        } else {
            return Err(p.error(format!("expected a number, or one of '{}' and '{}' once", letters[0], letters[1])));
        }
        place += 1;
        Ok(())
    })?;
    if let Some(index) = (0..2).find(|&index| slots[index].is_none()) {
        return Err(p.error_at(start, format!("this layout lacks the dimension '{}'", letters[index])));
    }
    numbered.sort_unstable();
    if !numbered.iter().map(|&(number, _)| number).eq(0..numbered.len() as i64) {
        return Err(p.error_at(start, "the spatial dimensions of this layout must count from 0, each number once"));
    }
    slots[2] = Some(cx.int_array(Type::I64, &numbered.iter().map(|&(_, place)| place).collect::<Shape>()));
    Ok(())
}

/// `[b, 0, f]x[0, i, o]->[b, 0, f]`
fn parse_layouts(p: &mut Parser<'_>, fields: &mut [Option<Attr>]) -> Result<()> {
    for (slots, (before, letters)) in fields.chunks_exact_mut(3).zip(LAYOUTS) {
        match before {
            "" => {}
            "->" => p.expect(Tok::Arrow)?,
            word => p.expect_keyword(word)?,
        }
        parse_layout(p, letters, slots)?;
    }
    Ok(())
}

/// The three layouts, or `raw` and each number by name.
pub(crate) fn parse_conv_fields(p: &mut Parser<'_>, slots: &mut [Option<Attr>]) -> Result<()> {
    if p.eat_keyword("raw") {
        fields::parse(p, ConvDimensionNumbersAttr::def(), slots)
    } else {
        parse_layouts(p, slots)
    }
}

pub(crate) fn print_conv_fields(p: &mut Printer<'_>, slots: &[Option<Attr>]) {
    let cx = p.cx();
    let layouts = [0, 3, 6].map(|first| Layout {
        lettered: [first, first + 1].map(|index| slots[index].and_then(|place| place.as_int(cx)).unwrap_or(0)),
        spatial: list_in(p, slots[first + 2]),
    });
    if layouts.iter().any(|layout| layout.verify("", layout.spatial.len() + 2).is_err()) {
        p.write("raw ");
        return fields::print_all(p, ConvDimensionNumbersAttr::def().params.iter().zip(slots));
    }
    for (layout, (before, letters)) in layouts.into_iter().zip(LAYOUTS) {
        let mut roles = Shape::from_elem(0, layout.spatial.len() + 2);
        for (role, &place) in (-2..).zip(layout.lettered.iter().chain(layout.spatial)) {
            roles[place as usize] = role;
        }
        write!(p, "{before}[");
        p.list(roles, |p, role| if role < 0 { p.write(letters[(role + 2) as usize]) } else { p.int(role) });
        p.write("]");
    }
}

pub(crate) fn parse_conv_dimensions(p: &mut Parser<'_>, slots: &mut [Option<Attr>]) -> Result<()> {
    let mut fields = [None; 9];
    parse_layouts(p, &mut fields)?;
    slots[0] = Some(ConvDimensionNumbersAttr::def().make_attr(p.cx(), &mut fields)?);
    Ok(())
}

pub(crate) fn print_conv_dimensions(p: &mut Printer<'_>, slots: &[Option<Attr>]) {
    if let Some(fields) = slots[0].and_then(|attr| attr.params_of(p.cx(), ConvDimensionNumbersAttr::def())) {
        print_conv_fields(p, fields);
    }
}

const WINDOW: [&str; 5] = ["stride", "pad", "lhs_dilate", "rhs_dilate", "reverse"];

/// `stride = [2], pad = [[1, 1]], lhs_dilate = [1], rhs_dilate = [1], reverse = [false]`, any of them in any order.
pub(crate) fn parse_window(p: &mut Parser<'_>, slots: &mut [Option<Attr>]) -> Result<()> {
    while let Some(name) = p.peek_keyword() {
        let Some(index) = WINDOW.iter().position(|&known| known == name).filter(|&index| slots[index].is_none()) else {
            return Err(p.error(format!("expected one of {}, each at most once", WINDOW.join(", "))));
        };
        p.advance();
        p.expect(Tok::Equal)?;
        slots[index] = Some(match name {
            "pad" => parse_padding(p)?,
            "reverse" => {
                let flags: Shape = p.collect(Delimiter::Square, |p| match p.optional_integer()? {
                    Some(number) => Ok(i64::from(number != 0)),
                    None => p.boolean().map(i64::from),
                })?;
                p.cx().int_array(Type::I1, &flags)
            }
            _ => parse_list(p, |p| p.integer())?,
        });
        if !p.eat(Tok::Comma) {
            break;
        }
    }
    Ok(())
}

fn parse_padding(p: &mut Parser<'_>) -> Result<Attr> {
    let pairs: SmallVec<[[i64; 2]; 4]> = p.collect(Delimiter::Square, |p| {
        let start = p.offset();
        let edges: Shape = p.collect(Delimiter::Square, |p| p.integer())?;
        <[i64; 2]>::try_from(&edges[..]).map_err(|_| p.error_at(start, "expected a low and a high padding"))
    })?;
    Ok(crate::stablehlo::id_table(p.cx(), &pairs))
}

pub(crate) fn print_window(p: &mut Printer<'_>, slots: &[Option<Attr>]) {
    let cx = p.cx();
    p.list(WINDOW.into_iter().zip(slots).filter_map(|(name, &slot)| Some((name, slot?))), |p, (name, value)| {
        write!(p, "{name} = [");
        match name {
            "pad" => {
                let edges: Shape = dense_ints(cx, value).into_iter().flatten().collect();
                p.list(edges.chunks(2), |p, pair| p.ints(pair));
            }
            "reverse" => p.list(value.as_int_array(cx, Type::I1).unwrap_or_default(), |p, &flag| p.boolean(flag != 0)),
            _ => p.list(list_in(p, Some(value)), |p, &step| p.int(step)),
        }
        p.write("]");
    });
}
