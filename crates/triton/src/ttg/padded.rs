//! The text of `#ttg.padded_shared`. Bases that only count through a shape are written as that shape and its order.

use smalti_ir::text::{Delimiter, Parser, Printer, Tok};
use smalti_ir::{Attr, Result, Type, bail, ensure, error};

use super::PaddedSharedAttr;
use super::fields::{Bases, Fields, bases_attr, bases_of, print_fields, steps};
use crate::types::is_permutation;

fn counting_bases(order: &[i64], shape: &[i64]) -> Result<Bases> {
    ensure!(order.len() == shape.len() && is_permutation(order), "'order' must name each axis of 'shape' once");
    let along = |&axis: &i64| steps(shape.len(), axis as usize, 1, shape[axis as usize]);
    Ok(order.iter().map(along).collect::<Result<Vec<_>>>()?.concat())
}

/// The order and the shape that `bases` count through, if that is all they do.
fn order_and_shape(bases: &[&[i64]], rank: usize) -> Option<(Vec<i64>, Vec<i64>)> {
    let mut order = Vec::new();
    let mut shape = vec![1i64; rank];
    for basis in bases {
        let axis = basis.iter().position(|&step| step != 0)?;
        *shape.get_mut(axis)? = shape.get(axis)?.checked_mul(2)?;
        order.push(axis as i64);
    }
    order.dedup();
    order.extend((0..rank).rev().filter(|&axis| shape[axis] == 1).map(|axis| axis as i64));
    (counting_bases(&order, &shape).ok()? == bases).then_some((order, shape))
}

pub fn parse_padded(parser: &mut Parser<'_>, params: &mut [Option<Attr>]) -> Result<()> {
    let cx = parser.cx();
    let (intervals, paddings): (Vec<i64>, Vec<i64>) = parser.collect(Delimiter::Square, |parser| {
        let interval = parser.integer()?;
        parser.expect(Tok::Colon).and_then(|()| parser.expect(Tok::Plus))?;
        Ok((interval, parser.integer()?))
    })?;
    let mut fields = Fields::parse(parser)?;
    let (offset, block, rank) = match (fields.bases("offset")?, fields.ints("order")?, fields.ints("shape")?) {
        (Some(offset), _, None) => {
            let block = fields.bases("block")?.unwrap_or_default();
            let first = offset.iter().chain(&block).next();
            let rank = first.ok_or_else(|| error!("this layout needs a basis"))?.len();
            (offset, block, rank)
        }
        (None, Some(order), Some(shape)) => (counting_bases(&order, &shape)?, Bases::new(), shape.len()),
        _ => bail!("this layout needs either 'offset', or 'order' and 'shape'"),
    };
    let ints = |values: &[i64]| cx.int_array(Type::I64, values);
    let values =
        [ints(&intervals), ints(&paddings), bases_attr(cx, &offset), bases_attr(cx, &block), cx.i64_attr(rank as i64)];
    params.copy_from_slice(&values.map(Some));
    fields.finish()
}

pub fn print_padded(printer: &mut Printer<'_>, params: &[Option<Attr>]) {
    let cx = printer.cx();
    let ints = |index: usize| params[index].and_then(|list| list.as_int_array(cx, Type::I64)).unwrap_or_default();
    printer.write("[");
    printer.list(ints(0).iter().zip(ints(1)), |printer, (interval, padding)| write!(printer, "{interval}:+{padding}"));
    printer.write("] {");
    let rank = params[4].and_then(|rank| usize::try_from(rank.as_int(cx)?).ok()).unwrap_or(0);
    let is_one_block = bases_of(cx, params[3]).is_empty();
    let short_form = if is_one_block { order_and_shape(&bases_of(cx, params[2]), rank) } else { None };
    match short_form {
        Some((order, shape)) => write!(printer, "order = {order:?}, shape = {shape:?}"),
        None => print_fields(printer, &PaddedSharedAttr::def().params[2..4], &params[2..]),
    }
    printer.write("}");
}
