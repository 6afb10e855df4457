//! The text of quantized types. Each hook takes the parameters in the order of their definition.

use smalti_ir::text::{Delimiter, Parser, Printer, Tok};
use smalti_ir::{Attr, Result, Shape, Signedness, Type};

use super::Storage;
use crate::fields::list_in;

/// Reads `i8`, `u8` or `i8<-127:127>` into four slots.
fn parse_storage(p: &mut Parser<'_>, slots: &mut [Option<Attr>]) -> Result<()> {
    let cx = p.cx();
    let start = p.offset();
    let (ty, signed) = match p.peek_keyword().and_then(|word| word.strip_prefix('u')?.parse::<u8>().ok()) {
        Some(width) => {
            p.advance();
            (cx.int_type(width.into()), false)
        }
        None => p.ty().map(|ty| (ty, !matches!(ty.as_integer(cx), Some((_, Signedness::Unsigned)))))?,
    };
    let Storage { mut min, mut max, .. } = Storage::new(cx, ty, signed).map_err(|error| error.at(p.position(start)))?;
    if p.eat(Tok::Less) {
        min = p.integer()?;
        p.expect(Tok::Colon)?;
        max = p.integer()?;
        p.expect(Tok::Greater)?;
    }
    slots[..4].copy_from_slice(&[signed.into(), cx.type_attr(ty), cx.i64_attr(min), cx.i64_attr(max)].map(Some));
    Ok(())
}

/// Writes the storage, and `:expressed` if the fifth slot has it.
fn print_types(p: &mut Printer<'_>, slots: &[Option<Attr>]) {
    let cx = p.cx();
    let &[Some(signed), Some(ty), Some(min), Some(max), expressed, ..] = slots else { return };
    let (signed, Some(ty), Some(min), Some(max)) =
        (signed == Attr::TRUE, ty.as_type(cx), min.as_int(cx), max.as_int(cx))
    else {
        return;
    };
    match ty.as_integer(cx) {
        Some((width, Signedness::Signless)) if !signed => write!(p, "u{width}"),
        _ => p.ty(ty),
    }
    if Storage::new(cx, ty, signed).ok() != Some(Storage { ty, signed, min, max }) {
        write!(p, "<{min}:{max}>");
    }
    if let Some(expressed) = expressed {
        p.write(":");
        p.attr(expressed);
    }
}

fn parse_type_attr(p: &mut Parser<'_>) -> Result<Option<Attr>> {
    p.ty().map(|ty| Some(p.cx().type_attr(ty)))
}

#[derive(Default)]
struct Scales {
    scales: Vec<Attr>,
    zero_points: Vec<i64>,
}

impl Scales {
    /// Reads `scale` or `scale:zero_point`.
    fn parse_one(&mut self, p: &mut Parser<'_>) -> Result<()> {
        self.scales.push(p.attr_of_type(Some(Type::F64))?);
        self.zero_points.push(if p.eat(Tok::Colon) { p.integer()? } else { 0 });
        Ok(())
    }

    /// Reads lists in braces, nested to any depth, and returns their shape.
    fn parse_nested(&mut self, p: &mut Parser<'_>) -> Result<Shape> {
        let mut length = 0;
        let mut inner = None;
        p.list(Delimiter::Brace, |p| {
            let start = p.offset();
            let shape = match p.peek() {
                Tok::LBrace => p.nested(|p| self.parse_nested(p))?,
                _ => self.parse_one(p).map(|()| Shape::new())?,
            };
            length += 1;
            match *inner.get_or_insert_with(|| shape.clone()) == shape {
                true => Ok(()),
                false => Err(p.error_at(start, "these scales differ in shape from those before")),
            }
        })?;
        Ok([length].into_iter().chain(inner.unwrap_or_default()).collect())
    }
}

/// `i8:f32, 0.5:3`, `i8:f32:1, {0.5,0.25}` or `i8:f32:{0:1, 1:2}, {{0.5}, {0.25}}`
pub(super) fn parse_uniform(p: &mut Parser<'_>, slots: &mut [Option<Attr>]) -> Result<()> {
    let cx = p.cx();
    parse_storage(p, slots)?;
    p.expect(Tok::Colon)?;
    slots[4] = parse_type_attr(p)?;

    let mut dimensions = Shape::new();
    let mut block_sizes = None;
    let has_many = p.eat(Tok::Colon);
    if has_many && p.peek() == Tok::LBrace {
        let sizes: Shape = p.collect(Delimiter::Brace, |p| {
            dimensions.push(p.integer()?);
            p.expect(Tok::Colon)?;
            p.integer()
        })?;
        block_sizes = Some(sizes);
    } else if has_many {
        dimensions.push(p.integer()?);
    }
    p.expect(Tok::Comma)?;

    let mut read = Scales::default();
    let shape = match (has_many, &block_sizes) {
        (false, _) => read.parse_one(p).map(|()| None)?,
        (true, None) => p.list(Delimiter::Brace, |p| read.parse_one(p)).map(|()| None)?,
        (true, Some(_)) => Some(read.parse_nested(p)?),
    };
    slots[5] = Some(cx.array(&read.scales));
    let lists = [Some(&read.zero_points[..]), Some(&dimensions[..]), block_sizes.as_deref(), shape.as_deref()];
    slots[6..].copy_from_slice(&lists.map(|list| list.map(|list| cx.int_array(Type::I64, list))));
    Ok(())
}

pub(super) fn print_uniform(p: &mut Printer<'_>, slots: &[Option<Attr>]) {
    print_types(p, slots);
    let scales = slots[5].and_then(|scales| scales.as_array(p.cx())).unwrap_or_default();
    let [zero_points, dimensions, block_sizes, shape] = [6, 7, 8, 9].map(|index| list_in(p, slots[index]));
    let whole = [scales.len() as i64];
    let (shape, separator) = match dimensions {
        _ if !shape.is_empty() => {
            p.write(":{");
            p.list(dimensions.iter().zip(block_sizes), |p, (axis, size)| write!(p, "{axis}:{size}"));
            p.write("}");
            (shape, ", ")
        }
        [axis, ..] => {
            write!(p, ":{axis}");
            (&whole[..], ",")
        }
        [] => (shape, ""),
    };
    p.write(", ");
    // How many lists begin at an index, or end before it.
    let boundaries = |index: usize| {
        let lengths = shape.iter().rev().scan(1i64, |length, &size| {
            *length = length.saturating_mul(size.max(1));
            Some(*length)
        });
        lengths.take_while(|length| index as i64 % length == 0).count()
    };
    p.join(separator, scales.iter().zip(zero_points).enumerate(), |p, (index, (&scale, &zero_point))| {
        p.write(&"{".repeat(boundaries(index)));
        p.attr_without_type(scale);
        if zero_point != 0 {
            write!(p, ":{zero_point}");
        }
        p.write(&"}".repeat(boundaries(index + 1)));
    });
}

/// `i8` or `i8<-8:7>:f32`
pub(super) fn parse_any(p: &mut Parser<'_>, slots: &mut [Option<Attr>]) -> Result<()> {
    parse_storage(p, slots)?;
    if p.eat(Tok::Colon) {
        slots[4] = parse_type_attr(p)?;
    }
    Ok(())
}

pub(super) fn print_any(p: &mut Printer<'_>, slots: &[Option<Attr>]) {
    print_types(p, slots);
}

/// `f32<-1.0:1.0>`
pub(super) fn parse_calibrated(p: &mut Parser<'_>, slots: &mut [Option<Attr>]) -> Result<()> {
    slots[0] = parse_type_attr(p)?;
    for (slot, before) in slots[1..].iter_mut().zip([Tok::Less, Tok::Colon]) {
        p.expect(before)?;
        *slot = Some(p.attr_of_type(Some(Type::F64))?);
    }
    p.expect(Tok::Greater)
}

pub(super) fn print_calibrated(p: &mut Printer<'_>, slots: &[Option<Attr>]) {
    for (&value, after) in slots.iter().flatten().zip(["<", ":", ">"]) {
        p.attr_without_type(value);
        p.write(after);
    }
}
