//! The binary forms of the types. Each starts with the storage and expressed types, but the rest differs in order.

use smalti_bytecode::Wire::{Implied, Natural, Unsigned};
use smalti_bytecode::{Codec, Decoder, Encoder, Encoding, Params};
use smalti_ir::{Attr, Context, Dense, Result, Shape, Type, error};

use super::{AnyType, CalibratedType, UniformType};

pub(super) static CODEC: Codec = Codec {
    attrs: &[],
    types: &[
        Encoding::new(1, AnyType::def).wires(&[Unsigned, Natural, Natural, Natural, Implied(None)]),
        Encoding::new(2, AnyType::def).custom(read_any, write_any),
        Encoding::new(3, CalibratedType::def),
        Encoding::new(6, UniformType::def).custom(read_per_block, write_per_block).only_if(has_exact_tables),
        Encoding::new(5, UniformType::def).custom(read_per_axis, write_per_axis).only_if(is_per_axis),
        Encoding::new(4, UniformType::def).custom(read_per_tensor, write_per_tensor).only_if(is_per_tensor),
    ],
};

// The places of the parameters of `quant.uniform`. `quant.any` has the first five.
const SIGNED: usize = 0;
const STORAGE: usize = 1;
const RANGE: [usize; 2] = [2, 3];
const EXPRESSED: usize = 4;
const SCALES: usize = 5;
const ZERO_POINTS: usize = 6;
const DIMENSIONS: usize = 7;
const BLOCK_SIZES: usize = 8;
const SCALES_SHAPE: usize = 9;

/// The tables of a type with blocks hold numbers of the expressed and the storage type. Where that would change a scale
/// or a zero point, the type is written as text.
fn has_exact_tables(cx: &Context, params: &[Option<Attr>]) -> bool {
    let Ok([scale_table, point_table]) = tables(cx, params) else { return false };
    let stored_scales = scale_table.as_dense(cx).and_then(Dense::floats).into_iter().flatten();
    let stored_points = point_table.as_dense(cx).and_then(Dense::ints).into_iter().flatten();
    params[BLOCK_SIZES].is_some()
        && stored_scales.eq(scales(cx, params).iter().filter_map(|scale| scale.as_float(cx)))
        && stored_points.eq(ints(cx, params[ZERO_POINTS]).iter().copied())
}

fn is_per_axis(cx: &Context, params: &[Option<Attr>]) -> bool {
    params[BLOCK_SIZES].is_none() && !ints(cx, params[DIMENSIONS]).is_empty()
}

fn is_per_tensor(cx: &Context, params: &[Option<Attr>]) -> bool {
    params[BLOCK_SIZES].is_none() && ints(cx, params[DIMENSIONS]).is_empty()
}

fn ints(cx: &Context, param: Option<Attr>) -> &[i64] {
    param.and_then(|list| list.as_int_array(cx, Type::I64)).unwrap_or_default()
}

fn scales<'c>(cx: &'c Context, params: &[Option<Attr>]) -> &'c [Attr] {
    params[SCALES].and_then(|scales| scales.as_array(cx)).unwrap_or_default()
}

fn type_at(cx: &Context, params: &[Option<Attr>], place: usize) -> Result<Type> {
    params[place].and_then(|ty| ty.as_type(cx)).ok_or_else(|| error!("a quantized type lacks one of its types"))
}

fn read_ints(decoder: &mut Decoder<'_, '_>) -> Result<Option<Attr>> {
    Ok(Some(decoder.cx().int_array(Type::I64, &decoder.signed_list::<Shape>()?)))
}

/// Reads the flags and both types into the first of `count` parameters.
fn read_types(decoder: &mut Decoder<'_, '_>, count: usize) -> Result<Params> {
    let mut params = Params::from_elem(None, count);
    params[SIGNED] = Some((decoder.varint()? & 1 == 1).into());
    for place in [STORAGE, EXPRESSED] {
        params[place] = Some(decoder.cx().type_attr(decoder.ty()?));
    }
    Ok(params)
}

fn write_types(encoder: &mut Encoder<'_>, params: &[Option<Attr>]) -> Result<()> {
    encoder.varint((params[SIGNED] == Some(Attr::TRUE)).into());
    [STORAGE, EXPRESSED].into_iter().try_for_each(|place| type_at(encoder.cx(), params, place).map(|ty| encoder.ty(ty)))
}

fn read_range(decoder: &mut Decoder<'_, '_>, mut params: Params) -> Result<Params> {
    for place in RANGE {
        params[place] = Some(decoder.cx().i64_attr(decoder.signed()?));
    }
    Ok(params)
}

fn write_range(encoder: &mut Encoder<'_>, params: &[Option<Attr>]) {
    for place in RANGE {
        encoder.signed(params[place].and_then(|bound| bound.as_int(encoder.cx())).unwrap_or(0));
    }
}

fn read_any(decoder: &mut Decoder<'_, '_>) -> Result<Params> {
    read_types(decoder, EXPRESSED + 1).and_then(|params| read_range(decoder, params))
}

fn write_any(encoder: &mut Encoder<'_>, params: &[Option<Attr>]) -> Result<()> {
    write_types(encoder, params).map(|()| write_range(encoder, params))
}

fn read_per_tensor(decoder: &mut Decoder<'_, '_>) -> Result<Params> {
    let cx = decoder.cx();
    let mut params = read_types(decoder, SCALES_SHAPE + 1)?;
    params[SCALES] = Some(cx.array(&[decoder.number(Type::F64)?]));
    params[ZERO_POINTS] = Some(cx.int_array(Type::I64, &[decoder.signed()?]));
    params[DIMENSIONS] = Some(cx.int_array(Type::I64, &[]));
    read_range(decoder, params)
}

fn write_per_tensor(encoder: &mut Encoder<'_>, params: &[Option<Attr>]) -> Result<()> {
    let cx = encoder.cx();
    write_types(encoder, params)?;
    scales(cx, params).iter().try_for_each(|&scale| encoder.number(scale))?;
    for &zero_point in ints(cx, params[ZERO_POINTS]).iter() {
        encoder.signed(zero_point);
    }
    write_range(encoder, params);
    Ok(())
}

fn read_per_axis(decoder: &mut Decoder<'_, '_>) -> Result<Params> {
    let cx = decoder.cx();
    let mut params = read_types(decoder, SCALES_SHAPE + 1)?;
    params[DIMENSIONS] = Some(cx.int_array(Type::I64, &[decoder.varint()? as i64]));
    params = read_range(decoder, params)?;
    params[SCALES] = Some(cx.array(&decoder.list::<_, Vec<_>>(|decoder| decoder.number(Type::F64))?));
    params[ZERO_POINTS] = read_ints(decoder)?;
    Ok(params)
}

fn write_per_axis(encoder: &mut Encoder<'_>, params: &[Option<Attr>]) -> Result<()> {
    let cx = encoder.cx();
    write_types(encoder, params)?;
    for &axis in ints(cx, params[DIMENSIONS]).iter() {
        encoder.varint(axis as u64);
    }
    write_range(encoder, params);
    encoder.varint(scales(cx, params).len() as u64);
    scales(cx, params).iter().try_for_each(|&scale| encoder.number(scale))?;
    encoder.signed_list(ints(cx, params[ZERO_POINTS]));
    Ok(())
}

/// A splat could stand for any number of scales, so their number has a limit.
const MOST_SPLAT_SCALES: u64 = 1 << 20;

fn read_per_block(decoder: &mut Decoder<'_, '_>) -> Result<Params> {
    let cx = decoder.cx();
    let params = read_types(decoder, SCALES_SHAPE + 1)?;
    let mut params = read_range(decoder, params)?;
    (params[DIMENSIONS], params[BLOCK_SIZES]) = (read_ints(decoder)?, read_ints(decoder)?);
    let mut read_table = || {
        let is_small = |dense: &Dense<'_>| !dense.is_splat() || dense.len() <= MOST_SPLAT_SCALES;
        decoder.attr_as("a table of scales or zero points", |attr, cx| attr.as_dense(cx).filter(is_small))
    };
    let scales = read_table()?;
    let zero_points = read_table()?;
    params[SCALES_SHAPE] = scales.ty().shape(cx).map(|shape| cx.int_array(Type::I64, shape));
    params[SCALES] =
        scales.floats().map(|scales| cx.array(&scales.map(|scale| cx.float(Type::F64, scale)).collect::<Vec<_>>()));
    params[ZERO_POINTS] = zero_points.ints().map(|points| cx.int_array(Type::I64, &points.collect::<Vec<_>>()));
    Ok(params)
}

fn write_per_block(encoder: &mut Encoder<'_>, params: &[Option<Attr>]) -> Result<()> {
    let cx = encoder.cx();
    write_any(encoder, params)?;
    for place in [DIMENSIONS, BLOCK_SIZES] {
        encoder.signed_list(ints(cx, params[place]));
    }
    for table in tables(cx, params)? {
        encoder.attr(table);
    }
    Ok(())
}

/// The scales and the zero points of a type with blocks.
fn tables(cx: &Context, params: &[Option<Attr>]) -> Result<[Attr; 2]> {
    let table_of = |place| type_at(cx, params, place).map(|element| cx.tensor(ints(cx, params[SCALES_SHAPE]), element));
    let values: Vec<f64> = scales(cx, params).iter().filter_map(|scale| scale.as_float(cx)).collect();
    Ok([
        cx.dense_floats(table_of(EXPRESSED)?, &values)?,
        cx.dense_ints(table_of(STORAGE)?, ints(cx, params[ZERO_POINTS]))?,
    ])
}
