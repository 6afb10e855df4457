//! Tensors to and from NumPy's arrays.
//!
//! NumPy has no name for `bf16`, the narrow floats or the narrow integers. The package ml_dtypes adds them, but a file
//! records only their size, so it takes the program to say what the bits mean.

use smalti_ir::{FloatFormat, Result, bail};
use smalti_npy::{Array, DType, Kind};

use crate::element::Element;
use crate::tensor::Tensor;

impl Tensor {
    /// The array in a `.npy` file. If the file records only the size of an element, and that is the size of
    /// `expected`, the tensor has that type.
    pub fn from_npy(file: &[u8], expected: Option<Element>) -> Result<Self> {
        let Array { dtype, shape, bytes } = smalti_npy::read(file)?;
        let width = 8 * dtype.size as u32;
        let element = match (dtype.kind, width, expected) {
            (Kind::Bool, ..) => Element::Bool,
            (Kind::Int, ..=64, _) => Element::Int { width, signed: true },
            (Kind::Uint, ..=64, _) => Element::Int { width, signed: false },
            (Kind::Float, 8, _) => Element::Float(FloatFormat::F8E5M2),
            (Kind::Float, 16, _) => Element::Float(FloatFormat::F16),
            (Kind::Float, 32, _) => Element::F32,
            (Kind::Float, 64, _) => Element::Float(FloatFormat::F64),
            (Kind::Complex, 64, _) => Element::Complex(FloatFormat::F32),
            (Kind::Complex, 128, _) => Element::Complex(FloatFormat::F64),
            (Kind::Void, _, Some(expected)) if dtype_of(expected) == dtype => expected,
            (_, _, Some(expected)) => bail!("an array of {dtype} does not hold {expected}"),
            _ => bail!("an array of {dtype} cannot be evaluated"),
        };
        Self::from_bytes(element, &shape, bytes)
    }

    /// This tensor as a `.npy` file. What NumPy lacks is written as raw bits, which `view` gives a type of ml_dtypes.
    pub fn to_npy(&self) -> Vec<u8> {
        smalti_npy::write(&Array {
            dtype: dtype_of(self.element()),
            shape: self.shape().to_vec(),
            bytes: self.bytes().to_vec(),
        })
    }
}

fn dtype_of(element: Element) -> DType {
    let kind = match element {
        Element::Bool => Kind::Bool,
        Element::Int { width: 8 | 16 | 32 | 64, signed: true } => Kind::Int,
        Element::Int { width: 8 | 16 | 32 | 64, signed: false } => Kind::Uint,
        Element::Float(FloatFormat::F16 | FloatFormat::F32 | FloatFormat::F64) => Kind::Float,
        Element::Complex(_) => Kind::Complex,
        _ => Kind::Void,
    };
    DType::new(kind, element.size())
}
