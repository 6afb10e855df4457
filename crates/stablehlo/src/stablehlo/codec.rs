//! The binary forms of the attributes and types.

use smalti_bytecode::Wire::{Natural, Reference, ReferenceAfterByte};
use smalti_bytecode::{Codec, Encoding};

use super::{
    AxisRefAttr, ChannelHandleAttr, ComparisonDirectionAttr, ComparisonTypeAttr, ConvDimensionNumbersAttr,
    DotAlgorithmAttr, DotDimensionNumbersAttr, FftTypeAttr, FutureType, GatherDimensionNumbersAttr, MeshAttr,
    MeshAxisAttr, OutputOperandAliasAttr, PrecisionAttr, ReplicaGroupMeshAxesAttr, ResultAccuracyAttr,
    ResultAccuracyModeAttr, RngAlgorithmAttr, RngDistributionAttr, ScatterDimensionNumbersAttr, SubAxisInfoAttr,
    TokenType, TransposeAttr, TypeExtensionsAttr,
};

pub(super) static CODEC: Codec = Codec {
    attrs: &[
        Encoding::new(1, ChannelHandleAttr::def),
        Encoding::new(2, ComparisonDirectionAttr::def),
        Encoding::new(3, ComparisonTypeAttr::def),
        Encoding::new(4, ConvDimensionNumbersAttr::def),
        Encoding::new(5, DotDimensionNumbersAttr::def),
        Encoding::new(6, FftTypeAttr::def),
        Encoding::new(7, GatherDimensionNumbersAttr::def),
        Encoding::new(8, PrecisionAttr::def),
        Encoding::new(9, RngAlgorithmAttr::def),
        Encoding::new(10, RngDistributionAttr::def),
        Encoding::new(11, ScatterDimensionNumbersAttr::def),
        Encoding::new(12, TransposeAttr::def),
        Encoding::new(13, TypeExtensionsAttr::def),
        Encoding::new(14, OutputOperandAliasAttr::def),
        Encoding::new(15, DotAlgorithmAttr::def),
        Encoding::new(16, ResultAccuracyModeAttr::def),
        Encoding::new(17, ResultAccuracyAttr::def),
        Encoding::new(18, ReplicaGroupMeshAxesAttr::def),
        Encoding::new(19, SubAxisInfoAttr::def),
        Encoding::new(20, AxisRefAttr::def).wires(&[Natural, ReferenceAfterByte]),
        Encoding::new(21, MeshAxisAttr::def),
        Encoding::new(22, MeshAttr::def).wires(&[Reference, ReferenceAfterByte]),
    ],
    types: &[Encoding::new(0, TokenType::def), Encoding::new(1, FutureType::def)],
};
