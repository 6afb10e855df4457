//! The ops, attributes and types of the `vhlo` dialect.

mod codec;
mod syntax;

use smalti_stablehlo::stablehlo::{
    ComparisonDirection, ComparisonType, CustomCallApiVersion, FftType, Precision, ResultAccuracyMode, RngAlgorithm,
    RngDistribution, Transpose,
};

include!(concat!(env!("OUT_DIR"), "/vhlo.rs"));

fn is_accuracy_mode(cx: &smalti_ir::Context, attr: smalti_ir::Attr) -> bool {
    ResultAccuracyModeAttr::cast(cx, attr).is_some()
}
