//! Whole tensors that lie on the devices in pieces.

use std::ffi::c_int;
use std::sync::Arc;

use smalti_eval::{Element, Placement, Tensor};
use smalti_ir::{FloatFormat, Result, bail, ensure};

use crate::sys::{Buffer, Client, HostPiece};

/// The type of a whole tensor, and the box of it that each device holds.
pub struct Layout {
    pub element: Element,
    pub shape: Vec<usize>,
    piece_shape: Vec<usize>,
    /// For each device, the first index of its piece.
    corners: Vec<Vec<usize>>,
    /// The sharding, if devices hold partial results that have yet to be combined.
    partial: Option<Placement>,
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

    fn byte_strides(&self) -> Vec<usize> {
        (0..self.shape.len()).map(|dim| self.element.size() * self.shape[dim + 1..].iter().product::<usize>()).collect()
    }

    fn bytes_of(&self, shape: &[usize]) -> usize {
        self.element.size() * shape.iter().product::<usize>()
    }
}

fn dot(index: &[usize], strides: &[usize]) -> usize {
    index.iter().zip(strides).map(|(coordinate, stride)| coordinate * stride).sum()
}

/// The `PJRT_Buffer_Type` of `element`.
fn code_of(element: Element) -> Result<c_int> {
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

/// A tensor on the devices of a client. Its memory is freed when it is dropped, or when a run takes it as a donation.
pub struct Array {
    pub(crate) layout: Arc<Layout>,
    /// One for each device.
    pub(crate) buffers: Vec<Buffer>,
}

impl Array {
    /// `tensor` must have the type of `layout`.
    pub(crate) fn upload(client: &Arc<Client>, layout: &Arc<Layout>, tensor: &Tensor) -> Result<Self> {
        let byte_strides = layout.byte_strides();
        let mut buffers = Vec::new();
        for (device, corner) in layout.corners.iter().enumerate() {
            let has_share = layout.partial.as_ref().map_or(Ok(true), |placement| placement.has_share(device))?;
            let zeros = if has_share { Vec::new() } else { vec![0; tensor.bytes().len()] };
            let whole = if has_share { tensor.bytes() } else { &zeros };
            let piece = HostPiece {
                bytes: whole.get(dot(corner, &byte_strides)..).unwrap_or_default(),
                element: code_of(layout.element)?,
                element_bytes: layout.element.size(),
                sizes: &layout.piece_shape,
                byte_strides: &byte_strides,
            };
            buffers.push(client.upload(&piece, device)?);
        }
        Ok(Self { layout: layout.clone(), buffers })
    }

    /// The type of its elements.
    pub fn element(&self) -> Element {
        self.layout.element
    }

    /// The sizes of the whole tensor.
    pub fn shape(&self) -> &[usize] {
        &self.layout.shape
    }

    /// The sizes of each device's piece.
    pub fn piece_shape(&self) -> &[usize] {
        &self.layout.piece_shape
    }

    /// Whether a run has taken it as a donation. It can then no longer be used.
    pub fn is_donated(&self) -> Result<bool> {
        self.buffers[0].is_deleted()
    }

    /// Waits until the array is computed. A failure of the run that computes it shows here.
    pub fn wait(&self) -> Result<()> {
        ensure!(!self.is_donated()?, "the array has been donated to a run");
        self.buffers.iter().try_for_each(Buffer::wait)
    }

    /// Waits for the array, and joins its pieces on the host.
    pub fn to_tensor(&self) -> Result<Tensor> {
        self.wait()?;
        let layout = &*self.layout;
        let download = |device: usize| {
            let mut piece = vec![0; layout.bytes_of(&layout.piece_shape)];
            if !piece.is_empty() {
                self.buffers[device].download(layout.shape.len(), &mut piece)?;
            }
            Ok::<_, smalti_ir::Error>(piece)
        };
        if let Some(placement) = &layout.partial {
            let piece = |device: usize| Tensor::from_bytes(layout.element, &layout.piece_shape, download(device)?);
            let pieces = (0..self.buffers.len()).map(piece).collect::<Result<Vec<_>>>()?;
            return placement.join(&pieces.iter().enumerate().collect::<Vec<_>>(), |_, _| Ok(()));
        }
        if layout.piece_shape == layout.shape {
            return Tensor::from_bytes(layout.element, &layout.shape, download(0)?);
        }

        let mut whole = vec![0; layout.bytes_of(&layout.shape)];
        for (device, corner) in layout.corners.iter().enumerate() {
            if !whole.is_empty() && !layout.corners[..device].contains(corner) {
                put_rows(&mut whole, &download(device)?, corner, layout);
            }
        }
        Tensor::from_bytes(layout.element, &layout.shape, whole)
    }
}

/// Copies `piece` to its `corner` of `whole`, one row after another.
fn put_rows(whole: &mut [u8], piece: &[u8], corner: &[usize], layout: &Layout) {
    let strides = layout.byte_strides();
    let (outer_sizes, row) = layout.piece_shape.split_at(layout.piece_shape.len() - 1);
    for (number, row) in piece.chunks(layout.bytes_of(row)).enumerate() {
        let mut start = dot(corner, &strides);
        let mut rest = number;
        for (dim, size) in outer_sizes.iter().enumerate().rev() {
            start += rest % size * strides[dim];
            rest /= size;
        }
        whole[start..start + row.len()].copy_from_slice(row);
    }
}
