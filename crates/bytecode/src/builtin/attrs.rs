//! Builtin attributes and locations.

use smallvec::SmallVec;
use smalti_ir::{Attr, AttrKind, FileRange, Loc, LocKind, Name, NamedAttr, Result, Shape, bail, ensure, error};

use super::affine;
use crate::{Decoder, Encoder};

super::codes!(Code "a builtin attribute" {
    Array = 0,
    Dict = 1,
    String = 2,
    TypedString = 3,
    FlatSymbol = 4,
    Symbol = 5,
    Type = 6,
    Unit = 7,
    Integer = 8,
    Float = 9,
    CallSiteLoc = 10,
    FilePoint = 11,
    FusedLoc = 12,
    FusedLocWithMetadata = 13,
    NameLoc = 14,
    UnknownLoc = 15,
    Resource = 16,
    DenseArray = 17,
    Dense = 18,
    DenseStrings = 19,
    Sparse = 20,
    Distinct = 21,
    FileRange = 22,
    AffineMap = 23,
    IntegerSet = 24,
    Strided = 25,
});

pub(crate) fn read_attr(decoder: &mut Decoder<'_, '_>) -> Result<Attr> {
    let cx = decoder.cx();
    let code = Code::of(decoder.varint()?)?;
    Ok(match code {
        Code::Array => cx.array(&decoder.list::<_, SmallVec<[Attr; 8]>>(Decoder::attr)?),
        Code::Dict => read_dict(decoder)?,
        Code::String => decoder.string()?.into(),
        Code::TypedString => cx.typed_string(decoder.string()?, decoder.ty()?),
        Code::FlatSymbol => cx.symbol(decoder.name()?),
        Code::Symbol => {
            let root = decoder.name()?;
            let nested: Vec<Name> = decoder.list(|decoder| decoder.attr_as("a flat symbol", Attr::as_flat_symbol))?;
            cx.intern_attr(AttrKind::Symbol { root, nested: &nested })
        }
        Code::Type => cx.type_attr(decoder.ty()?),
        Code::Unit => Attr::UNIT,
        Code::Integer | Code::Float => {
            let ty = decoder.ty()?;
            ensure!(
                ty.as_float(cx).is_some() == (code == Code::Float),
                "this number cannot be of type {}",
                ty.brief(cx)
            );
            decoder.number(ty)?
        }
        Code::UnknownLoc => Loc::UNKNOWN.into(),
        Code::NameLoc => cx.name_loc(decoder.name()?, decoder.loc()?).into(),
        Code::CallSiteLoc => cx.call_site_loc(decoder.loc()?, decoder.loc()?).into(),
        Code::FilePoint => cx.file_loc(decoder.name()?, read_u32(decoder)?, read_u32(decoder)?).into(),
        Code::FileRange => cx.range_loc(read_range(decoder)?).into(),
        Code::FusedLoc | Code::FusedLocWithMetadata => {
            let locs: SmallVec<[Loc; 4]> = decoder.list(Decoder::loc)?;
            cx.fused_loc(&locs, (code == Code::FusedLocWithMetadata).then(|| decoder.attr()).transpose()?).into()
        }
        Code::Resource => cx.dense_resource(decoder.ty()?, decoder.resource()?)?,
        Code::DenseArray => {
            let element = decoder.ty()?;
            let _length = decoder.varint()?;
            cx.dense_array_from_bytes(element, decoder.blob()?)?
        }
        Code::Dense => decoder.ty().and_then(|ty| decoder.elements(ty))?,
        Code::DenseStrings => {
            let ty = decoder.ty()?;
            let is_splat = decoder.varint()? != 0;
            let count = if is_splat { 1 } else { ty.element_count(cx).unwrap_or(0) };
            cx.dense_strings(ty, &(0..count).map(|_| decoder.string()).collect::<Result<Vec<_>>>()?)?
        }
        Code::Sparse => cx.sparse(decoder.ty()?, decoder.attr()?, decoder.attr()?)?,
        Code::Distinct => cx.distinct(decoder.attr()?),
        Code::AffineMap => cx.affine_map(&affine::read_map(decoder)?),
        Code::IntegerSet => cx.integer_set(&affine::read_set(decoder)?),
        Code::Strided => {
            let (offset, strides): (_, Shape) = (decoder.signed()?, decoder.signed_list()?);
            cx.strided(offset, &strides)
        }
    })
}

fn read_dict(decoder: &mut Decoder<'_, '_>) -> Result<Attr> {
    let entries: SmallVec<[NamedAttr; 8]> =
        decoder.list(|decoder| Ok(NamedAttr { name: decoder.name()?, value: decoder.attr()? }))?;
    let dict = decoder.cx().dict(&entries);
    ensure!(dict.entries(decoder.cx()).len() == entries.len(), "a name appears twice in this dictionary");
    Ok(dict.into())
}

fn read_u32(decoder: &mut Decoder<'_, '_>) -> Result<u32> {
    let number = decoder.varint()?;
    number.try_into().map_err(|_| error!("{number} cannot be a line or a column"))
}

fn read_range(decoder: &mut Decoder<'_, '_>) -> Result<FileRange> {
    let file = decoder.name()?;
    let [line, column, end_line, end_column] = match decoder.list::<_, SmallVec<[u32; 4]>>(read_u32)?[..] {
        [] => [0; 4],
        [line] => [line, 0, line, 0],
        [line, column] => [line, column, line, column],
        [line, column, end_column] => [line, column, line, end_column],
        [line, column, end_line, end_column] => [line, column, end_line, end_column],
        _ => bail!("a range in a file has at most four numbers"),
    };
    Ok(FileRange { file, line, column, end_line, end_column })
}

/// Writes a builtin attribute, which is of this kind, and tells whether it has a binary form.
pub(crate) fn write_attr(encoder: &mut Encoder<'_>, attr: Attr, kind: AttrKind<'_>) -> Result<bool> {
    let cx = encoder.cx();
    match kind {
        AttrKind::Loc(kind) => return Ok(write_loc(encoder, kind)),
        AttrKind::Array(items) => Code::Array.write(encoder).list(items.iter().copied(), Encoder::attr),
        AttrKind::Dict(entries) => Code::Dict.write(encoder).list(entries, |encoder, entry| {
            encoder.attr(entry.name);
            encoder.attr(entry.value);
        }),
        AttrKind::String(_) => {
            if let Some(text) = attr.as_name(cx) {
                Code::String.write(encoder).string(text);
            }
        }
        AttrKind::TypedString { text, ty } => {
            Code::TypedString.write(encoder).string(text);
            encoder.ty(ty);
        }
        AttrKind::Symbol { root, nested: [] } => Code::FlatSymbol.write(encoder).attr(root),
        AttrKind::Symbol { root, nested } => {
            Code::Symbol.write(encoder).attr(root);
            encoder.list(nested.iter().map(|&name| cx.symbol(name)), Encoder::attr);
        }
        AttrKind::Type(ty) => Code::Type.write(encoder).ty(ty),
        AttrKind::Unit => _ = Code::Unit.write(encoder),
        AttrKind::Integer { ty, .. } | AttrKind::WideInteger { ty, .. } | AttrKind::Float { ty, .. } => {
            if ty.as_float(cx).is_some() { Code::Float } else { Code::Integer }.write(encoder).ty(ty);
            encoder.number(attr)?;
        }
        AttrKind::Distinct { value, .. } => Code::Distinct.write(encoder).attr(value),
        AttrKind::AffineMap(map)
            if encoder.uses_recent_codes() && affine::is_small(map.dim_count(), map.symbol_count()) =>
        {
            affine::write_map(Code::AffineMap.write(encoder), map);
        }
        AttrKind::IntegerSet(set)
            if encoder.uses_recent_codes() && affine::is_small(set.dim_count(), set.symbol_count()) =>
        {
            affine::write_set(Code::IntegerSet.write(encoder), set);
        }
        AttrKind::Strided { offset, strides } if encoder.uses_recent_codes() => {
            Code::Strided.write(encoder).signed(offset);
            encoder.signed_list(strides);
        }
        _ => return write_elements(encoder, attr),
    }
    Ok(true)
}

fn write_elements(encoder: &mut Encoder<'_>, attr: Attr) -> Result<bool> {
    let cx = encoder.cx();
    match attr.kind(cx) {
        AttrKind::Resource { ty, name } => {
            Code::Resource.write(encoder).ty(ty);
            encoder.resource(name);
        }
        AttrKind::DenseArray { element, values } => {
            let words_each = element.bit_width(cx).unwrap_or(0).div_ceil(64).max(1);
            Code::DenseArray.write(encoder).ty(element);
            encoder.varint(values.len() as u64 / u64::from(words_each));
            encoder.blob(attr.dense_array_bytes(cx).unwrap_or_default());
        }
        AttrKind::Dense { ty, .. } => {
            Code::Dense.write(encoder).ty(ty);
            encoder.elements(attr)?;
        }
        AttrKind::DenseStrings { ty, strings } => {
            Code::DenseStrings.write(encoder).ty(ty);
            encoder.varint((strings.len() == 1).into());
            for &text in strings.iter() {
                encoder.string(text);
            }
        }
        AttrKind::Sparse { ty, indices, values } => {
            Code::Sparse.write(encoder).ty(ty);
            encoder.attr(indices);
            encoder.attr(values);
        }
        _ => return Ok(false),
    }
    Ok(true)
}

fn write_loc(encoder: &mut Encoder<'_>, kind: LocKind<'_>) -> bool {
    match kind {
        LocKind::Unknown => _ = Code::UnknownLoc.write(encoder),
        LocKind::File(range) => write_range(encoder, range),
        LocKind::Name { name, child } => {
            Code::NameLoc.write(encoder).attr(name);
            encoder.attr(child);
        }
        LocKind::CallSite { callee, caller } => {
            Code::CallSiteLoc.write(encoder).attr(callee);
            encoder.attr(caller);
        }
        LocKind::Fused { locs, metadata } => {
            let code = if metadata.is_some() { Code::FusedLocWithMetadata } else { Code::FusedLoc };
            code.write(encoder).list(locs.iter().copied(), Encoder::attr);
            if let Some(metadata) = metadata {
                encoder.attr(metadata);
            }
        }
        _ => return false,
    }
    true
}

fn write_range(encoder: &mut Encoder<'_>, FileRange { file, line, column, end_line, end_column }: FileRange) {
    let numbers: &[u32] = match (end_line == line, end_column == column) {
        (true, true) => &[line, column],
        (true, false) => &[line, column, end_column],
        (false, _) => &[line, column, end_line, end_column],
    };
    if numbers.len() == 2 {
        Code::FilePoint.write(encoder).attr(file);
    } else {
        Code::FileRange.write(encoder).attr(file);
        encoder.varint(numbers.len() as u64);
    }
    for &number in numbers.iter() {
        encoder.varint(number.into());
    }
}
