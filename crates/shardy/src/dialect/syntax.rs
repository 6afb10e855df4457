//! The text of meshes, shardings and computations.

use smalti_ir::def::ParamDef;
use smalti_ir::text::{Delimiter, ParseArgs, Parser, PrintArgs, Printer, RegionStyle, Tok};
use smalti_ir::{Attr, Context, Result, Type};

use super::{
    AllToAllParamAttr, AxisRefAttr, AxisRefListAttr, AxisToPropagationDetailsAttr, DimensionShardingAttr, EdgeNodeType,
    EdgeValueRefAttr, MeshAttr, MeshAxisAttr, Reduction, ShardingPerValueAttr, TensorShardingAttr,
};

pub(super) type Params = [Option<Attr>];

/// Reads a list of attributes without their prefixes, as an array.
pub(super) fn parse_items(p: &mut Parser<'_>, delimiter: Delimiter, def: &'static ParamDef) -> Result<Attr> {
    let items: smallvec::SmallVec<[Attr; 4]> = p.collect(delimiter, |p| p.stripped(def))?;
    Ok(p.array(&items))
}

/// Like [`parse_items`], for a list that cannot be empty.
pub(super) fn parse_some(p: &mut Parser<'_>, [open, close]: [Tok; 2], def: &'static ParamDef) -> Result<Attr> {
    p.expect(open)?;
    let items = parse_items(p, Delimiter::None, def)?;
    p.expect(close)?;
    Ok(items)
}

pub(super) fn print_items(p: &mut Printer<'_>, open: &str, list: Option<Attr>, close: &str) {
    p.write(open);
    p.list(items(p.cx(), list), |p, &item| p.stripped(item));
    p.write(close);
}

fn items(cx: &Context, list: Option<Attr>) -> &[Attr] {
    list.and_then(|list| list.as_array(cx)).unwrap_or_default()
}

pub(super) fn ints(cx: &Context, list: Option<Attr>) -> &[i64] {
    list.and_then(|list| list.as_int_array(cx, Type::I64)).unwrap_or_default()
}

fn int(cx: &Context, param: Option<Attr>) -> i64 {
    param.and_then(|param| param.as_int(cx)).unwrap_or_default()
}

fn enum_attr(cx: &Context, value: i64) -> Option<Attr> {
    Some(cx.wrapping_int(Type::I32, value))
}

/// Defines the hooks of an attribute that is one list in brackets.
macro_rules! list_hooks {
    ($($parse:ident $print:ident: $delimiter:ident $open:literal $item:ident $close:literal;)*) => {$(
        pub(super) fn $parse(p: &mut Parser<'_>, params: &mut Params) -> Result<()> {
            params[0] = Some(parse_items(p, Delimiter::$delimiter, $item::def())?);
            Ok(())
        }

        pub(super) fn $print(p: &mut Printer<'_>, params: &Params) {
            print_items(p, $open, params[0], $close);
        }
    )*};
}

list_hooks! {
    parse_axes print_axes: Brace "{" AxisRefAttr "}";
    parse_axis_lists print_axis_lists: Square "[" AxisRefListAttr "]";
    parse_moves print_moves: Square "[" AllToAllParamAttr "]";
    parse_shardings print_shardings: Square "[" TensorShardingAttr "]";
}

pub(super) fn parse_mesh(p: &mut Parser<'_>, params: &mut Params) -> Result<()> {
    let cx = p.cx();
    let axes = parse_items(p, Delimiter::Square, MeshAxisAttr::def())?;
    let mut ids = Vec::new();
    if p.eat(Tok::Comma) {
        p.expect_keyword("device_ids")?;
        p.expect(Tok::Equal)?;
        p.expect(Tok::LSquare)?;
        ids = p.collect(Delimiter::None, Parser::integer)?;
        p.expect(Tok::RSquare)?;
    }
    let views: Vec<_> = items(cx, Some(axes)).iter().filter_map(|&axis| MeshAxisAttr::cast(cx, axis)).collect();
    if MeshAttr::new_unchecked(cx, &views, &[]).is_natural_order(cx, &ids) {
        ids.clear();
    }
    params.copy_from_slice(&[Some(axes), Some(cx.int_array(Type::I64, &ids))]);
    Ok(())
}

pub(super) fn print_mesh(p: &mut Printer<'_>, params: &Params) {
    print_items(p, "[", params[0], "]");
    let ids = ints(p.cx(), params[1]);
    if !ids.is_empty() {
        p.write(", device_ids=[");
        p.list(ids, |p, &id| p.int(id));
        p.write("]");
    }
}

pub(super) fn parse_dimension(p: &mut Parser<'_>, params: &mut Params) -> Result<()> {
    let mut axes = smallvec::SmallVec::<[Attr; 4]>::new();
    let mut closed = true;
    p.list(Delimiter::Brace, |p| {
        if !p.eat(Tok::Question) {
            return p.stripped(AxisRefAttr::def()).map(|axis| axes.push(axis));
        }
        closed = false;
        if p.peek() == Tok::RBrace { Ok(()) } else { Err(p.expected("'}' after '?'")) }
    })?;
    let start = p.offset();
    let priority = p.optional_keyword().map(|word| {
        let priority = word.strip_prefix('p').and_then(plain_number);
        priority
            .ok_or_else(|| p.error_at(start, format!("'{word}' is no priority, which is 'p' and a number, as in 'p1'")))
    });
    let priority = priority.transpose()?.map(|priority| p.i64_attr(priority));
    params.copy_from_slice(&[Some(p.array(&axes)), Some(closed.into()), priority]);
    Ok(())
}

/// A number with no sign and no leading zeros.
pub(super) fn plain_number(digits: &str) -> Option<i64> {
    digits.parse().ok().filter(|&number: &i64| number >= 0 && number.to_string() == digits)
}

pub(super) fn print_dimension(p: &mut Printer<'_>, params: &Params) {
    let close = match (params[1] == Some(Attr::TRUE), items(p.cx(), params[0]).is_empty()) {
        (true, _) => "}",
        (false, true) => "?}",
        (false, false) => ", ?}",
    };
    print_items(p, "{", params[0], close);
    if params[2].is_some() {
        p.write("p");
        p.int(int(p.cx(), params[2]));
    }
}

pub(super) fn parse_sharding(p: &mut Parser<'_>, params: &mut Params) -> Result<()> {
    let start = p.offset();
    let mesh = if p.eat_keyword("mesh") {
        p.stripped(MeshAttr::def())?
    } else {
        let name = p.optional_attr()?.filter(|attr| attr.as_flat_symbol(p).is_some());
        name.ok_or_else(|| p.error_at(start, "expected a mesh: '@name' or 'mesh<...>'"))?
    };
    p.expect(Tok::Comma)?;
    let dims = parse_items(p, Delimiter::Square, DimensionShardingAttr::def())?;
    let mut replicated = None;
    let mut unreduced = None;
    let mut reduction = Reduction::Sum;
    while p.eat(Tok::Comma) {
        let list = if replicated.is_none() && p.eat_keyword("replicated") {
            p.expect(Tok::Equal)?;
            &mut replicated
        } else if unreduced.is_none() && p.eat_keyword("unreduced") {
            if p.eat(Tok::Equal)
                && let Some(named) = p.peek_keyword().and_then(Reduction::from_keyword)
            {
                reduction = named;
                p.advance();
            }
            &mut unreduced
        } else {
            return Err(p.expected("'replicated' or 'unreduced', each at most once"));
        };
        *list = Some(parse_some(p, [Tok::LBrace, Tok::RBrace], AxisRefAttr::def())?);
    }
    let [replicated, unreduced] = [replicated, unreduced].map(|list| list.or(Some(Attr::EMPTY_ARRAY)));
    params.copy_from_slice(&[Some(mesh), Some(dims), replicated, unreduced, enum_attr(p, reduction.value())]);
    Ok(())
}

pub(super) fn print_sharding(p: &mut Printer<'_>, params: &Params) {
    let cx = p.cx();
    match params[0] {
        Some(mesh) if MeshAttr::cast(cx, mesh).is_some() => {
            p.write("mesh");
            p.stripped(mesh);
        }
        Some(name) => p.attr(name),
        None => {}
    }
    print_items(p, ", [", params[1], "]");
    if !items(cx, params[2]).is_empty() {
        print_items(p, ", replicated={", params[2], "}");
    }
    if !items(cx, params[3]).is_empty() {
        p.write(", unreduced=");
        let reduction = Reduction::from_value(int(cx, params[4]) as _).filter(|&reduction| reduction != Reduction::Sum);
        p.write(reduction.map_or("", Reduction::keyword));
        print_items(p, "{", params[3], "}");
    }
}

pub(super) fn parse_value_shardings(p: &mut Parser<'_>, args: &mut Params) -> Result<()> {
    let cx = p.cx();
    let list = parse_items(p, Delimiter::Square, TensorShardingAttr::def())?;
    let views: Vec<_> = items(cx, Some(list)).iter().filter_map(|&item| TensorShardingAttr::cast(cx, item)).collect();
    args[0] = Some(ShardingPerValueAttr::new_unchecked(cx, &views).into());
    Ok(())
}

pub(super) fn print_value_shardings(p: &mut Printer<'_>, args: &Params) {
    print_shardings(p, args[0].and_then(|list| list.params_of(p.cx(), ShardingPerValueAttr::def())).unwrap_or(&[None]));
}

/// `(%a: type, ...) { ops }`
pub(super) fn parse_body(p: &mut Parser<'_>, args: &mut ParseArgs) -> Result<()> {
    let arguments: Vec<_> = p.collect(Delimiter::Paren, Parser::argument)?;
    args.push_region(0, p.region(&arguments)?);
    Ok(())
}

pub(super) fn print_body(p: &mut Printer<'_>, args: &PrintArgs) {
    for &body in args.regions(0) {
        p.write("(");
        p.list(body.arguments(p.ir()), |p, &argument| p.argument(argument));
        p.write(") ");
        p.region(body, RegionStyle::BODY);
    }
}

/// Reads `word-1`.
fn parse_numbered<'a>(p: &mut Parser<'a>) -> Result<(&'a str, i64)> {
    let word = p.keyword()?;
    p.expect(Tok::Minus)?;
    Ok((word, p.integer()?))
}

pub(super) fn parse_edge_end(p: &mut Parser<'_>, params: &mut Params) -> Result<()> {
    let side =
        p.peek_keyword().and_then(EdgeNodeType::from_keyword).ok_or_else(|| p.expected("'operand' or 'result'"))?;
    let (_, index) = parse_numbered(p)?;
    params.copy_from_slice(&[enum_attr(p, side.value()), Some(p.i64_attr(index))]);
    Ok(())
}

pub(super) fn print_edge_end(p: &mut Printer<'_>, params: &Params) {
    let side = EdgeNodeType::from_value(int(p.cx(), params[0]) as _).map_or("", EdgeNodeType::keyword);
    write!(p, "{side}-{}", int(p.cx(), params[1]));
}

pub(super) fn parse_axis_copy(p: &mut Parser<'_>, params: &mut Params) -> Result<()> {
    p.expect(Tok::LBrace)?;
    params[0] = Some(p.stripped(AxisRefAttr::def())?);
    p.expect(Tok::Equal)?;
    params[1] = Some(p.stripped(EdgeValueRefAttr::def())?);
    p.expect(Tok::Arrow)?;
    params[2] = Some(parse_some(p, [Tok::LSquare, Tok::RSquare], EdgeValueRefAttr::def())?);
    p.expect(Tok::RBrace)
}

pub(super) fn print_axis_copy(p: &mut Printer<'_>, params: &Params) {
    p.write("{");
    p.join(" = ", params[..2].iter().flatten(), |p, &part| p.stripped(part));
    print_items(p, " -> [", params[2], "]}");
}

pub(super) fn parse_step(p: &mut Parser<'_>, params: &mut Params) -> Result<()> {
    p.expect(Tok::LBrace)?;
    if !p.at_keyword("step") {
        return Err(p.expected("'step'"));
    }
    let (_, index) = parse_numbered(p)?;
    params[0] = Some(p.i64_attr(index));
    p.expect(Tok::Equal)?;
    params[1] = Some(parse_some(p, [Tok::LSquare, Tok::RSquare], AxisToPropagationDetailsAttr::def())?);
    p.expect(Tok::RBrace)
}

pub(super) fn print_step(p: &mut Printer<'_>, params: &Params) {
    write!(p, "{{step-{} = ", int(p.cx(), params[0]));
    print_items(p, "[", params[1], "]}");
}
