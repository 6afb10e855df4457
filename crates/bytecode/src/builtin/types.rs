//! Builtin types.

use smallvec::SmallVec;
use smalti_ir::affine::AffineMap;
use smalti_ir::{Attr, FloatFormat, Result, Shape, Signedness, Type, TypeKind, Types, error};

use crate::{Decoder, Encoder};

super::codes!(Code "a builtin type" {
    Integer = 0,
    Function = 2,
    Complex = 9,
    MemRef = 10,
    MemRefWithSpace = 11,
    Tensor = 13,
    TensorWithEncoding = 14,
    Tuple = 15,
    UnrankedMemRef = 16,
    UnrankedMemRefWithSpace = 17,
    UnrankedTensor = 18,
    Vector = 19,
    ScalableVector = 20,
});

/// The types that are a code and nothing more.
const PLAIN: &[(u64, TypeKind<'static>)] = &[
    (1, TypeKind::Index),
    (3, TypeKind::Float(FloatFormat::BF16)),
    (4, TypeKind::Float(FloatFormat::F16)),
    (5, TypeKind::Float(FloatFormat::F32)),
    (6, TypeKind::Float(FloatFormat::F64)),
    (7, TypeKind::Float(FloatFormat::F80)),
    (8, TypeKind::Float(FloatFormat::F128)),
    (12, TypeKind::None),
    (21, TypeKind::Float(FloatFormat::TF32)),
    (22, TypeKind::Float(FloatFormat::F8E5M2)),
    (23, TypeKind::Float(FloatFormat::F8E4M3)),
    (24, TypeKind::Float(FloatFormat::F8E4M3FN)),
    (25, TypeKind::Float(FloatFormat::F8E5M2FNUZ)),
    (26, TypeKind::Float(FloatFormat::F8E4M3FNUZ)),
    (27, TypeKind::Float(FloatFormat::F8E4M3B11FNUZ)),
    (28, TypeKind::Float(FloatFormat::F8E3M4)),
    (29, TypeKind::Float(FloatFormat::F4E2M1FN)),
    (30, TypeKind::Float(FloatFormat::F6E2M3FN)),
    (31, TypeKind::Float(FloatFormat::F6E3M2FN)),
    (32, TypeKind::Float(FloatFormat::F8E8M0FNU)),
    (33, TypeKind::Token),
    (35, TypeKind::MxInt8),
];

/// The first code that version 0 of the builtin dialect lacks.
const FIRST_RECENT_CODE: u64 = 21;

/// By the value of the two low bits of an integer type.
const SIGNEDNESS: [Signedness; 3] = [Signedness::Signless, Signedness::Signed, Signedness::Unsigned];

pub(crate) fn read_type(decoder: &mut Decoder<'_, '_>) -> Result<Type> {
    let cx = decoder.cx();
    let code = decoder.varint()?;
    if let Some(&(_, kind)) = PLAIN.iter().find(|plain| plain.0 == code) {
        return Ok(cx.intern_type(kind));
    }
    let code = Code::of(code)?;
    let has_attr = matches!(code, Code::MemRefWithSpace | Code::UnrankedMemRefWithSpace | Code::TensorWithEncoding);
    let attr = has_attr.then(|| decoder.attr()).transpose()?;
    let mut scalable = SmallVec::<[bool; 8]>::new();
    if code == Code::ScalableVector {
        scalable = decoder.list(|decoder| Ok(decoder.byte()? != 0))?;
    }
    let (shape, types, results): (Shape, Types, Types);
    cx.checked_type(match code {
        Code::Integer => {
            let packed = decoder.varint()?;
            let signedness = SIGNEDNESS.get((packed & 3) as usize).ok_or_else(|| error!("this is no signedness"))?;
            TypeKind::Integer { width: (packed >> 2).try_into().unwrap_or(u32::MAX), signedness: *signedness }
        }
        Code::Function => {
            (types, results) = (decoder.list(Decoder::ty)?, decoder.list(Decoder::ty)?);
            TypeKind::Function { inputs: &types, results: &results }
        }
        Code::Tuple => {
            types = decoder.list(Decoder::ty)?;
            TypeKind::Tuple(&types)
        }
        Code::Complex => TypeKind::Complex(decoder.ty()?),
        Code::UnrankedTensor => TypeKind::UnrankedTensor { element: decoder.ty()? },
        Code::UnrankedMemRef | Code::UnrankedMemRefWithSpace => {
            TypeKind::UnrankedMemRef { element: decoder.ty()?, space: attr }
        }
        Code::Tensor | Code::TensorWithEncoding => {
            shape = decoder.signed_list()?;
            TypeKind::Tensor { shape: &shape, element: decoder.ty()?, encoding: attr }
        }
        Code::MemRef | Code::MemRefWithSpace => {
            shape = decoder.signed_list()?;
            TypeKind::MemRef { shape: &shape, element: decoder.ty()?, layout: Some(decoder.attr()?), space: attr }
        }
        Code::Vector | Code::ScalableVector => {
            shape = decoder.signed_list()?;
            TypeKind::Vector { shape: &shape, scalable: &scalable, element: decoder.ty()? }
        }
    })
}

/// Writes `without`, or `with` and `attr`.
fn write_code_and_attr(encoder: &mut Encoder<'_>, [without, with]: [Code; 2], attr: Option<Attr>) {
    match attr {
        Some(attr) => with.write(encoder).attr(attr),
        None => _ = without.write(encoder),
    }
}

/// Writes a builtin type, and tells whether it has a binary form.
pub(crate) fn write_type(encoder: &mut Encoder<'_>, ty: Type) -> bool {
    let cx = encoder.cx();
    match ty.kind(cx) {
        TypeKind::Integer { width, signedness } => {
            let low_bits = SIGNEDNESS.iter().position(|&known| known == signedness).unwrap_or(0);
            Code::Integer.write(encoder).varint(u64::from(width) << 2 | low_bits as u64);
        }
        TypeKind::Function { inputs, results } => {
            Code::Function.write(encoder).types(inputs);
            encoder.types(results);
        }
        TypeKind::Tuple(types) => Code::Tuple.write(encoder).types(types),
        TypeKind::Complex(part) => Code::Complex.write(encoder).ty(part),
        TypeKind::UnrankedTensor { element } => Code::UnrankedTensor.write(encoder).ty(element),
        TypeKind::UnrankedMemRef { element, space } => {
            write_code_and_attr(encoder, [Code::UnrankedMemRef, Code::UnrankedMemRefWithSpace], space);
            encoder.ty(element);
        }
        TypeKind::Tensor { shape, element, encoding } => {
            write_code_and_attr(encoder, [Code::Tensor, Code::TensorWithEncoding], encoding);
            encoder.signed_list(shape);
            encoder.ty(element);
        }
        TypeKind::MemRef { shape, element, layout, space } => {
            write_code_and_attr(encoder, [Code::MemRef, Code::MemRefWithSpace], space);
            encoder.signed_list(shape);
            encoder.ty(element);
            encoder.attr(layout.unwrap_or_else(|| cx.affine_map(&AffineMap::identity(shape.len() as u32))));
        }
        TypeKind::Vector { shape, scalable, element } => {
            match scalable {
                [] => _ = Code::Vector.write(encoder),
                _ => Code::ScalableVector.write(encoder).list(scalable, |encoder, &flag| encoder.byte(flag.into())),
            }
            encoder.signed_list(shape);
            encoder.ty(element);
        }
        kind => match PLAIN.iter().find(|plain| plain.1 == kind) {
            Some(&(code, _)) if code < FIRST_RECENT_CODE || encoder.uses_recent_codes() => encoder.varint(code),
            _ => return false,
        },
    }
    true
}
