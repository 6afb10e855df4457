//! How a whole tensor is cut into the pieces that devices hold.

use std::ffi::c_int;

use smalti_eval::{Element, Placement};
use smalti_ir::{FloatFormat, Result, bail, ensure};

/// The type of a whole tensor, and the box of it that each device holds.
pub struct Layout {
    pub element: Element,
    pub shape: Vec<usize>,
    pub piece_shape: Vec<usize>,
    /// For each device, the first index of its piece.
    pub corners: Vec<Vec<usize>>,
    /// The sharding, if devices hold partial results that have yet to be combined.
    pub partial: Option<Placement>,
}

impl Layout {
    /// Without a placement, each of the `devices` holds a copy.
    pub fn new(element: Element, shape: Vec<usize>, placement: Option<Placement>, devices: usize) -> Result<Self> {
        code_of(element)?;
        let Some(placement) = placement else {
            let corners = vec![vec![0; shape.len()]; devices];
            return Ok(Self { element, piece_shape: shape.clone(), shape, corners, partial: None });
        };
        let mut piece_shape = Vec::new();
        for (dim, size) in shape.iter().enumerate() {
            let pieces = placement.piece_count(dim);
            ensure!(
                size.is_multiple_of(pieces),
                "its dimension {dim} of size {size} cannot be cut into {pieces} pieces"
            );
            piece_shape.push(size / pieces);
        }
        let corners = (0..devices).map(|device| placement.corner_of(device, &piece_shape)).collect::<Result<_>>()?;
        Ok(Self { element, shape, piece_shape, corners, partial: placement.is_partial().then_some(placement) })
    }

    pub fn type_name(&self) -> String {
        let sizes: String = self.shape.iter().map(|size| format!("{size}x")).collect();
        format!("tensor<{sizes}{}>", self.element)
    }

    /// Whether each device holds the same in both.
    pub fn has_pieces_of(&self, other: &Self) -> bool {
        let partials = |layout: &Self| layout.partial.as_ref().map(Placement::partial_indices);
        self.piece_shape == other.piece_shape && self.corners == other.corners && partials(self) == partials(other)
    }

    pub fn byte_strides(&self) -> Vec<usize> {
        (0..self.shape.len()).map(|dim| self.element.size() * self.shape[dim + 1..].iter().product::<usize>()).collect()
    }

    pub fn bytes_of(&self, shape: &[usize]) -> usize {
        self.element.size() * shape.iter().product::<usize>()
    }
}

pub fn dot(index: &[usize], strides: &[usize]) -> usize {
    index.iter().zip(strides).map(|(coordinate, stride)| coordinate * stride).sum()
}

/// The `PJRT_Buffer_Type` of `element`.
pub fn code_of(element: Element) -> Result<c_int> {
    use FloatFormat::*;
    Ok(match element {
        Element::Bool => 1,
        Element::Int { width: width @ (8 | 16 | 32 | 64), signed } => {
            (width / 8).ilog2() as c_int + if signed { 2 } else { 6 }
        }
        Element::Float(F16) => 10,
        Element::Float(F32) => 11,
        Element::Float(F64) => 12,
        Element::Float(BF16) => 13,
        Element::Complex(F32) => 14,
        Element::Complex(F64) => 15,
        Element::Float(F8E5M2) => 16,
        Element::Float(F8E4M3FN) => 17,
        Element::Float(F8E4M3B11FNUZ) => 18,
        Element::Float(F8E5M2FNUZ) => 19,
        Element::Float(F8E4M3FNUZ) => 20,
        Element::Int { width: 4, signed } => 22 - c_int::from(signed),
        Element::Int { width: 2, signed } => 25 - c_int::from(signed),
        Element::Float(F8E4M3) => 26,
        Element::Float(F8E3M4) => 27,
        Element::Float(F8E8M0FNU) => 28,
        Element::Float(F4E2M1FN) => 29,
        _ => bail!("a plugin has no buffers of {element}"),
    })
}
