//! The text of dimension numbers: `name = value` in any order, without zeros and empty lists.

use smalti_ir::def::{AttrSlot, Form, ParamDef};
use smalti_ir::text::{Delimiter, Parser, Printer, Tok};
use smalti_ir::{Attr, DYNAMIC, Result, Shape, Type};

/// Defines the syntax hooks of an attribute whose parameters are all integers or lists of them.
macro_rules! field_syntax {
    ($parse:ident, $print:ident, $attr:ty) => {
        pub(crate) fn $parse(
            p: &mut smalti_ir::text::Parser<'_>,
            fields: &mut [Option<smalti_ir::Attr>],
        ) -> smalti_ir::Result<()> {
            $crate::fields::parse(p, <$attr>::def(), fields)
        }

        pub(crate) fn $print(p: &mut smalti_ir::text::Printer<'_>, fields: &[Option<smalti_ir::Attr>]) {
            $crate::fields::print(p, <$attr>::def(), fields)
        }
    };
}
pub(crate) use field_syntax;

/// Reads an integer or `?`.
pub(crate) fn parse_size(p: &mut Parser<'_>) -> Result<i64> {
    if p.eat(Tok::Question) { Ok(DYNAMIC) } else { p.integer() }
}

/// Reads `[a, b]` as an `array<i64>`.
pub(crate) fn parse_list(p: &mut Parser<'_>, item: fn(&mut Parser<'_>) -> Result<i64>) -> Result<Attr> {
    let values: Shape = p.collect(Delimiter::Square, item)?;
    Ok(p.cx().int_array(Type::I64, &values))
}

/// The values in a slot that holds an `array<i64>`.
pub(crate) fn list_in<'a>(p: &Printer<'a>, slot: Option<Attr>) -> &'a [i64] {
    slot.and_then(|list| list.as_int_array(p.cx(), Type::I64)).unwrap_or_default()
}

pub(crate) fn parse(p: &mut Parser<'_>, def: &ParamDef, fields: &mut [Option<Attr>]) -> Result<()> {
    let cx = p.cx();
    let is_list = |index: usize| matches!(def.params[index].rule.form, Form::DenseArray(_));
    while p.peek() != Tok::Greater {
        let Some(index) = def.params.iter().position(|param| p.at_keyword(param.name)) else {
            let names: Vec<&str> = def.params.iter().map(|param| param.name).collect();
            return Err(p.error(format!("expected one of {}", names.join(", "))));
        };
        if fields[index].is_some() {
            return Err(p.error(format!("{} is given twice", def.params[index].name)));
        }
        p.advance();
        p.expect(Tok::Equal)?;
        fields[index] = Some(if is_list(index) { parse_list(p, parse_size)? } else { cx.i64_attr(p.integer()?) });
        if !p.eat(Tok::Comma) {
            break;
        }
    }
    for (index, field) in fields.iter_mut().enumerate() {
        field.get_or_insert_with(|| if is_list(index) { cx.int_array(Type::I64, &[]) } else { cx.i64_attr(0) });
    }
    Ok(())
}

pub(crate) fn print(p: &mut Printer<'_>, def: &ParamDef, fields: &[Option<Attr>]) {
    let cx = p.cx();
    let is_default = |field: Attr| field.as_int(cx) == Some(0) || field.as_int_array(cx, Type::I64) == Some(&[]);
    print_all(p, def.params.iter().zip(fields).filter(|(_, field)| !field.is_none_or(is_default)));
}

pub(crate) fn print_all<'f>(p: &mut Printer<'_>, fields: impl Iterator<Item = (&'f AttrSlot, &'f Option<Attr>)>) {
    p.list(fields, |p, (param, &field)| {
        p.write(param.name);
        p.write(" = ");
        match field.and_then(|field| field.as_int(p.cx())) {
            Some(value) => p.int(value),
            None => p.ints(list_in(p, field)),
        }
    });
}
