//! Whole tensors that lie on the devices in pieces.

use std::collections::BTreeMap;
use std::sync::Arc;

use smalti_eval::{Element, Tensor};
use smalti_ir::{Result, ensure};

use crate::executable::Share;
use crate::layout::{Layout, code_of, dot};
use crate::sys::{Buffer, Client, HostPiece};

/// What one device holds of an [`Array`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Piece {
    /// The device, by its place among those of the client.
    pub device: usize,
    /// The index in the whole tensor at which the piece begins.
    pub corner: Vec<usize>,
    /// Its elements.
    pub tensor: Tensor,
}

/// A tensor on the devices of a client. Its memory is freed when it is dropped, or when a run takes it as a donation.
pub struct Array {
    pub(crate) layout: Arc<Layout>,
    pub(crate) shares: Arc<[Share]>,
    /// One for each of those.
    pub(crate) buffers: Vec<Buffer>,
}

impl Array {
    /// `tensor` must have the type of `layout`.
    pub(crate) fn upload(
        client: &Arc<Client>,
        layout: &Arc<Layout>,
        shares: &Arc<[Share]>,
        tensor: &Tensor,
    ) -> Result<Self> {
        let byte_strides = layout.byte_strides();
        let mut buffers = Vec::new();
        for &Share { device, partition } in shares.iter() {
            let has_share = layout.partial.as_ref().map_or(Ok(true), |placement| placement.has_share(partition))?;
            let zeros = if has_share { Vec::new() } else { vec![0; tensor.bytes().len()] };
            let whole = if has_share { tensor.bytes() } else { &zeros };
            let piece = HostPiece {
                bytes: whole.get(dot(&layout.corners[partition], &byte_strides)..).unwrap_or_default(),
                element: code_of(layout.element)?,
                element_bytes: layout.element.size(),
                sizes: &layout.piece_shape,
                byte_strides: &byte_strides,
            };
            buffers.push(client.upload(&piece, device)?);
        }
        Ok(Self { layout: layout.clone(), shares: shares.clone(), buffers })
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

    /// Waits for the array, and gives what each device of this process holds.
    pub fn local_pieces(&self) -> Result<Vec<Piece>> {
        self.wait()?;
        let mut pieces = Vec::new();
        for (share, buffer) in self.shares.iter().zip(&self.buffers) {
            let tensor = Tensor::from_bytes(self.element(), self.piece_shape(), self.download(buffer)?)?;
            pieces.push(Piece { device: share.device, corner: self.layout.corners[share.partition].clone(), tensor });
        }
        Ok(pieces)
    }

    /// Waits for the array, and joins its pieces on the host. The devices of this process must have all of them.
    pub fn to_tensor(&self) -> Result<Tensor> {
        self.wait()?;
        let layout = &*self.layout;
        let mut held = BTreeMap::new();
        for (share, buffer) in self.shares.iter().zip(&self.buffers) {
            held.entry(&layout.corners[share.partition]).or_insert(buffer);
        }
        let has_all = match layout.partial {
            Some(_) => self.shares.len() == layout.corners.len(),
            None => layout.corners.iter().all(|corner| held.contains_key(corner)),
        };
        ensure!(
            has_all,
            "other processes hold pieces of this {}: have the program replicate it, or read its local pieces",
            layout.type_name()
        );

        if let Some(placement) = &layout.partial {
            let pieces = self.local_pieces()?;
            let pieces = self.shares.iter().zip(&pieces).map(|(share, piece)| (share.partition, &piece.tensor));
            return placement.join(&pieces.collect::<Vec<_>>(), |_, _| Ok(()));
        }
        if layout.piece_shape == layout.shape {
            return Tensor::from_bytes(layout.element, &layout.shape, self.download(&self.buffers[0])?);
        }
        let mut whole = vec![0; layout.bytes_of(&layout.shape)];
        if !whole.is_empty() {
            for (corner, buffer) in held {
                put_rows(&mut whole, &self.download(buffer)?, corner, layout);
            }
        }
        Tensor::from_bytes(layout.element, &layout.shape, whole)
    }

    fn download(&self, buffer: &Buffer) -> Result<Vec<u8>> {
        let mut piece = vec![0; self.layout.bytes_of(self.piece_shape())];
        if !piece.is_empty() {
            buffer.download(self.shape().len(), &mut piece)?;
        }
        Ok(piece)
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
