//! The nvvm dialect: NVIDIA's PTX instructions.

mod hooks;
mod mma;

use crate::llvm::{ConstantRangeAttr, PointerType, StructType};

include!(concat!(env!("OUT_DIR"), "/nvvm.rs"));
