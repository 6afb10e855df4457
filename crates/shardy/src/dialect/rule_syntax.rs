//! The text of sharding rules: `([i, k], [k, j])->([i, j]) {i=8, j=4, k=2} reduction={k}`.

use smalti_ir::text::{Delimiter, Parser, Printer, Tok};
use smalti_ir::{Attr, Result, Type};

use super::syntax::{Params, ints, parse_items, parse_some, plain_number, print_items};
use super::{DimMappingAttr, TensorMappingAttr};
use crate::model::rule_attr::{LAST_LETTER, factor_name};

const FACTOR_SETS: [&str; 4] = ["reduction", "need_replication", "permutation", "blocked_propagation"];

/// Reads a word that is the names of factors, end to end.
fn parse_factors(p: &mut Parser<'_>) -> Result<Vec<i64>> {
    let start = p.offset();
    let word = p.keyword()?;
    let mut factors = Vec::new();
    let mut rest = word;
    while !rest.is_empty() {
        let Some((factor, tail)) = split_factor(rest) else {
            return Err(
                p.error_at(start, format!("'{word}' does not name factors, which are i to z, z_1, z_2 and so on"))
            );
        };
        factors.push(factor);
        rest = tail;
    }
    Ok(factors)
}

fn split_factor(names: &str) -> Option<(i64, &str)> {
    if let Some(numbered) = names.strip_prefix("z_") {
        let (digits, rest) = numbered.split_at(numbered.bytes().take_while(u8::is_ascii_digit).count());
        return Some((plain_number(digits).filter(|&number| number > 0)?.checked_add(LAST_LETTER)?, rest));
    }
    let letter = names.bytes().next().filter(|letter| (b'i'..=b'z').contains(letter))?;
    Some(((letter - b'i').into(), &names[1..]))
}

fn parse_factor(p: &mut Parser<'_>) -> Result<i64> {
    let start = p.offset();
    match parse_factors(p)?[..] {
        [factor] => Ok(factor),
        _ => Err(p.error_at(start, "expected a single factor")),
    }
}

/// Reads a list of numbers in braces, which may be missing.
fn parse_numbers(p: &mut Parser<'_>, item: impl FnMut(&mut Parser<'_>) -> Result<i64>) -> Result<Attr> {
    let numbers: Vec<i64> = if p.peek() == Tok::LBrace { p.collect(Delimiter::Brace, item)? } else { Vec::new() };
    Ok(p.int_array(Type::I64, &numbers))
}

pub(super) fn parse_dim_mapping(p: &mut Parser<'_>, params: &mut Params) -> Result<()> {
    let factors = if p.peek_keyword().is_some() { parse_factors(p)? } else { Vec::new() };
    params[0] = Some(p.int_array(Type::I64, &factors));
    Ok(())
}

pub(super) fn print_dim_mapping(p: &mut Printer<'_>, params: &Params) {
    p.join("", ints(p.cx(), params[0]), |p, &factor| p.write(&factor_name(factor)));
}

pub(super) fn parse_tensor_mapping(p: &mut Parser<'_>, params: &mut Params) -> Result<()> {
    params[0] = Some(parse_items(p, Delimiter::Square, DimMappingAttr::def())?);
    Ok(())
}

pub(super) fn print_tensor_mapping(p: &mut Printer<'_>, params: &Params) {
    print_items(p, "[", params[0], "]");
}

pub(super) fn parse_rule(p: &mut Parser<'_>, params: &mut Params) -> Result<()> {
    params[1] = Some(parse_some(p, [Tok::LParen, Tok::RParen], TensorMappingAttr::def())?);
    p.expect(Tok::Arrow)?;
    params[2] = Some(parse_some(p, [Tok::LParen, Tok::RParen], TensorMappingAttr::def())?);
    let mut next = 0;
    params[0] = Some(parse_numbers(p, |p| {
        let start = p.offset();
        if parse_factor(p)? != next {
            return Err(
                p.error_at(start, format!("sizes are listed in order, so factor {} is next", factor_name(next)))
            );
        }
        next += 1;
        p.expect(Tok::Equal)?;
        p.integer()
    })?);
    for (name, param) in FACTOR_SETS.into_iter().zip(&mut params[3..]) {
        *param = Some(if p.eat_keyword(name) {
            p.expect(Tok::Equal).and_then(|()| parse_numbers(p, parse_factor))?
        } else {
            p.int_array(Type::I64, &[])
        });
    }
    let custom = p.eat(Tok::Comma);
    params[7] = Some(custom.into());
    if custom { p.expect_keyword("custom") } else { Ok(()) }
}

pub(super) fn print_rule(p: &mut Printer<'_>, params: &Params) {
    print_items(p, "(", params[1], ")");
    print_items(p, "->(", params[2], ")");
    let sizes = ints(p.cx(), params[0]);
    if !sizes.is_empty() {
        p.write(" {");
        p.list((0..).zip(sizes), |p, (factor, size)| write!(p, "{}={size}", factor_name(factor)));
        p.write("}");
    }
    for (name, &param) in FACTOR_SETS.into_iter().zip(&params[3..]) {
        let factors = ints(p.cx(), param);
        if !factors.is_empty() {
            write!(p, " {name}={{");
            p.list(factors, |p, &factor| p.write(&factor_name(factor)));
            p.write("}");
        }
    }
    if params[7] == Some(Attr::TRUE) {
        p.write(", custom");
    }
}
