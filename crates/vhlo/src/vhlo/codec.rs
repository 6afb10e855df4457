//! The binary forms of the attributes and types. These never change.

use smalti_bytecode::Wire::{Implied, Natural, Reference, ReferenceAfterNumber, Unsigned};
use smalti_bytecode::{Codec, Decoder, Encoder, Encoding, Params};
use smalti_ir::{Attr, Result, Type, error};

use super::*;
use crate::Version;
use crate::convert::{Freezer, Thawer};

pub(super) static CODEC: Codec = Codec {
    attrs: &[
        Encoding::new(1, ArrayAttr::def).custom(read_items::<1>, write_items::<1>),
        Encoding::new(2, BoolAttr::def).wires(&[Unsigned]),
        Encoding::new(3, ComparisonDirectionAttr::def),
        Encoding::new(4, ComparisonTypeAttr::def),
        Encoding::new(5, ApiVersionAttr::def),
        Encoding::new(6, DictAttr::def).custom(read_items::<2>, write_items::<2>),
        Encoding::new(7, FftTypeAttr::def),
        Encoding::new(8, FloatAttr::def).custom(read_number, write_typed),
        Encoding::new(9, IntegerAttr::def).custom(read_number, write_typed),
        Encoding::new(10, OutputOperandAliasAttr::def),
        Encoding::new(11, PrecisionAttr::def),
        Encoding::new(12, RngAlgorithmAttr::def),
        Encoding::new(13, RngDistributionAttr::def),
        Encoding::new(14, StringAttr::def),
        Encoding::new(15, TensorAttr::def).custom(read_elements, write_typed),
        Encoding::new(16, TransposeAttr::def),
        Encoding::new(17, TypeAttr::def),
        Encoding::new(18, BoundsAttr::def),
        Encoding::new(19, ResultAccuracyModeAttr::def),
        Encoding::new(20, ResultAccuracyAttr::def),
        Encoding::new(21, SubAxisInfoAttr::def),
        Encoding::new(22, AxisRefAttr::def).wires(&[Natural, ReferenceAfterNumber]),
        Encoding::new(23, ReplicaGroupMeshAxesAttr::def),
        Encoding::new(24, MeshAxisAttr::def),
        Encoding::new(25, MeshAttr::def),
    ],
    types: &[
        Encoding::new(20, TensorType::def).wires(&[Implied(None)]),
        Encoding::new(21, TensorType::def).wires(&[Reference]),
        Encoding::new(1, ComplexType::def),
        Encoding::new(8, FunctionType::def),
        Encoding::new(23, TupleType::def),
        Encoding::new(24, QuantType::def).wires(&[Unsigned]),
        Encoding::new(25, UnrankedTensorType::def),
        Encoding::new(30, QuantPerAxisType::def).wires(&[Unsigned, Natural, Natural, Unsigned]),
        Encoding::new(41, BufferType::def),
        Encoding::new(42, FutureType::def),
        Encoding::new(0, BoolType::def),
        Encoding::new(2, BF16Type::def),
        Encoding::new(3, F16Type::def),
        Encoding::new(4, F32Type::def),
        Encoding::new(5, F64Type::def),
        Encoding::new(6, F8E4M3FNType::def),
        Encoding::new(7, F8E5M2Type::def),
        Encoding::new(9, IndexType::def),
        Encoding::new(10, I4Type::def),
        Encoding::new(11, I8Type::def),
        Encoding::new(12, I16Type::def),
        Encoding::new(13, I32Type::def),
        Encoding::new(14, I64Type::def),
        Encoding::new(15, Ui4Type::def),
        Encoding::new(16, Ui8Type::def),
        Encoding::new(17, Ui16Type::def),
        Encoding::new(18, Ui32Type::def),
        Encoding::new(19, Ui64Type::def),
        Encoding::new(22, TokenType::def),
        Encoding::new(26, WitnessType::def),
        Encoding::new(27, F8E4M3FNUZType::def),
        Encoding::new(28, F8E5M2FNUZType::def),
        Encoding::new(29, F8E4M3B11FNUZType::def),
        Encoding::new(31, I2Type::def),
        Encoding::new(32, Ui2Type::def),
        Encoding::new(33, NoneType::def),
        Encoding::new(34, Tf31Type::def),
        Encoding::new(35, F8E4M3Type::def),
        Encoding::new(36, F8E3M4Type::def),
        Encoding::new(37, F4E2M1FNType::def),
        Encoding::new(38, F6E2M3FNType::def),
        Encoding::new(39, F6E3M2FNType::def),
        Encoding::new(40, F8E8M0FNUType::def),
        Encoding::new(43, F8E5M3FNUType::def),
    ],
};

fn only(param: Attr) -> Params {
    Params::from_slice(&[Some(param)])
}

/// Reads a count of groups, and `GROUP` attributes for each.
fn read_items<const GROUP: usize>(decoder: &mut Decoder<'_, '_>) -> Result<Params> {
    let items = (0..decoder.count()? * GROUP).map(|_| decoder.attr()).collect::<Result<Vec<_>>>()?;
    Ok(only(decoder.cx().array(&items)))
}

fn write_items<const GROUP: usize>(encoder: &mut Encoder<'_>, params: &[Option<Attr>]) -> Result<()> {
    let items = params[0].and_then(|items| items.as_array(encoder.cx())).unwrap_or_default();
    encoder.list(items.chunks(GROUP), |encoder, group| group.iter().for_each(|&item| encoder.attr(item)));
    Ok(())
}

/// Numbers and tensors are kept as builtin attributes, but the file has a type of this dialect for them.
fn read_builtin_type(decoder: &mut Decoder<'_, '_>) -> Result<Type> {
    Thawer::new(decoder.cx()).ty(decoder.ty()?)
}

fn read_number(decoder: &mut Decoder<'_, '_>) -> Result<Params> {
    read_builtin_type(decoder).and_then(|ty| decoder.number(ty)).map(only)
}

fn read_elements(decoder: &mut Decoder<'_, '_>) -> Result<Params> {
    read_builtin_type(decoder).and_then(|ty| decoder.elements(ty)).map(only)
}

fn write_typed(encoder: &mut Encoder<'_>, params: &[Option<Attr>]) -> Result<()> {
    let cx = encoder.cx();
    let (value, ty) =
        params[0].and_then(|value| Some((value, value.ty(cx)?))).ok_or_else(|| error!("a value lacks its type"))?;
    encoder.ty(Freezer::new(cx, Version::CURRENT).ty(ty)?);
    if value.is_elements(cx) { encoder.elements(value) } else { encoder.number(value) }
}
