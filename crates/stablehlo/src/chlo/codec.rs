//! The binary forms of the attributes. The others travel as text.

use smalti_bytecode::{Codec, Encoding};

use super::{ComparisonDirectionAttr, ComparisonTypeAttr};

pub(super) static CODEC: Codec = Codec {
    attrs: &[Encoding::new(0, ComparisonDirectionAttr::def), Encoding::new(1, ComparisonTypeAttr::def)],
    types: &[],
};
