//! Ops that take a part of a tensor, or put one into it.

use super::{Simplifier, picked};
use crate::program::{Constant, Dims, Function, Kind, Lookup, NodeId, Operands};

impl Simplifier<'_> {
    fn slice(&mut self, operand: NodeId, starts: Dims, strides: Dims, dims: &[i64]) -> NodeId {
        self.add_view(Kind::Slice { starts, strides }, &[operand], dims)
    }

    pub(super) fn simplify_slice(&mut self, id: NodeId, starts: &[i64], strides: &[i64]) -> Option<NodeId> {
        let operand = self.operand(id, 0);
        let dims = self.dims(id);
        if dims == self.dims(operand) {
            return Some(operand);
        }
        let is_dense = |strides: &[i64]| strides.iter().all(|&stride| stride == 1);
        match self.producer(operand)?.clone() {
            Kind::Slice { starts: offsets, strides: inner } if is_dense(&inner) => {
                let starts = starts.iter().zip(&offsets).map(|(start, offset)| start + offset).collect();
                Some(self.slice(self.operand(operand, 0), starts, strides.into(), &dims))
            }
            Kind::Broadcast(places) => {
                let [starts, strides, inner_dims] = [starts, strides, &dims].map(|list| picked(list, &places));
                let inner = self.slice(self.operand(operand, 0), starts, strides, &inner_dims);
                Some(self.broadcast(inner, &places, &dims))
            }
            Kind::Concatenate(dim) if is_dense(strides) => {
                let mut starts = Dims::from(starts);
                for part in Operands::from(self.program.operands(operand)) {
                    let size = self.program.dims(part)[dim];
                    if starts[dim] < size {
                        return (starts[dim] + dims[dim] <= size)
                            .then(|| self.slice(part, starts, strides.into(), &dims));
                    }
                    starts[dim] -= size;
                }
                None
            }
            _ => None,
        }
    }

    pub(super) fn simplify_concatenate(&mut self, id: NodeId, dim: usize) -> Option<NodeId> {
        let dims = self.dims(id);
        let mut parts = Operands::from(self.program.operands(id));
        parts.retain(|part| self.program.dims(*part)[dim] > 0);
        let (first, second) = match parts[..] {
            [only] => return Some(only),
            [first, second] => (first, second),
            _ => return None,
        };
        // A tensor joined to a splat is a pad.
        for (filler, rest) in [(first, second), (second, first)] {
            let Some(scalar) = self.splat(filler) else { continue };
            let mut starts: Dims = smallvec::smallvec![0; dims.len()];
            if filler == first {
                starts[dim] = self.program.dims(filler)[dim];
            }
            return Some(self.embed(rest, scalar, starts, &dims));
        }
        // `jnp.roll` joins the end of a tensor to its beginning.
        let (whole, amount) = self.dense_slice(first, dim)?;
        let is_roll = self.dense_slice(second, dim)? == (whole, 0)
            && self.dims(whole) == dims
            && self.program.dims(second)[dim] == amount;
        is_roll.then(|| self.add_view(Kind::Rotate { dim, amount }, &[whole], &dims))
    }

    /// What `id` is a slice of, and where along `dim` it starts.
    fn dense_slice(&self, id: NodeId, dim: usize) -> Option<(NodeId, i64)> {
        match self.producer(id)? {
            Kind::Slice { starts, strides } if strides[dim] == 1 => Some((self.operand(id, 0), starts[dim])),
            _ => None,
        }
    }

    /// A tensor of `dims` that is full of `scalar`, but for `part` at `starts`.
    fn embed(&mut self, part: NodeId, scalar: NodeId, starts: Dims, dims: &[i64]) -> NodeId {
        let high = (0..dims.len()).map(|dim| dims[dim] - starts[dim] - self.program.dims(part)[dim]).collect();
        self.add_view(
            Kind::Pad { low: starts, high, interior: smallvec::smallvec![0; dims.len()] },
            &[part, scalar],
            dims,
        )
    }

    /// Where a window of `sizes` starts in `whole`, if `indices` are constant as far as they matter.
    fn constant_starts(&self, indices: &[NodeId], sizes: &[i64], whole: &[i64]) -> Option<Dims> {
        let start = |dim: usize| match whole[dim] - sizes[dim] {
            ..=0 => Some(0),
            last => Some((self.number(indices[dim])? as i64).clamp(0, last)),
        };
        (0..whole.len()).map(start).collect()
    }

    pub(super) fn simplify_dynamic_slice(&mut self, id: NodeId) -> Option<NodeId> {
        let operand = self.operand(id, 0);
        let dims = self.dims(id);
        if let Some(scalar) = self.splat(operand) {
            return Some(self.broadcast(scalar, &[], &dims));
        }
        let starts = self.constant_starts(&self.program.operands(id)[1..], &dims, self.program.dims(operand))?;
        Some(self.slice(operand, starts, smallvec::smallvec![1; dims.len()], &dims))
    }

    pub(super) fn simplify_update(&mut self, id: NodeId) -> Option<NodeId> {
        let update = self.operand(id, 1);
        let dims = self.dims(id);
        if self.dims(update) == dims {
            return Some(update);
        }
        let scalar = self.splat(self.operand(id, 0))?;
        let starts = self.constant_starts(&self.program.operands(id)[2..], self.program.dims(update), &dims)?;
        Some(self.embed(update, scalar, starts, &dims))
    }

    /// A scalar for each dimension of a table, from the one index in `indices`.
    fn split_index(&mut self, indices: NodeId, lookup: &Lookup, rank: usize) -> Operands {
        let vector = self.reshape(indices, &[lookup.indexed.len() as i64]);
        let zero = self.add(Kind::Constant(Constant::Integer(0)), &[], &[], self.element(indices));
        let mut starts: Operands = smallvec::smallvec![zero; rank];
        for (position, &dim) in (0..).zip(&lookup.indexed) {
            let component = self.slice(vector, smallvec::smallvec![position], smallvec::smallvec![1], &[1]);
            starts[dim as usize] = self.reshape(component, &[]);
        }
        starts
    }

    /// A gather of one window is a dynamic slice.
    pub(super) fn expand_gather(&mut self, id: NodeId, lookup: &Lookup) -> Option<NodeId> {
        let sizes = lookup.single_window.as_ref()?;
        let mut operands = self.split_index(self.operand(id, 1), lookup, sizes.len());
        operands.insert(0, self.operand(id, 0));
        let window = self.add_view(Kind::DynamicSlice, &operands, sizes);
        Some(self.reshape(window, &self.dims(id)))
    }

    /// A scatter of one window is an update. Unless it is known to lie inside the table, it reads the old window too.
    pub(super) fn expand_scatter(&mut self, id: NodeId, lookup: &Lookup) -> Option<NodeId> {
        let sizes = lookup.single_window.as_ref()?;
        let table = self.operand(id, 0);
        let dims = self.dims(id);
        if self.element(table) != self.element(id) || sizes.iter().zip(&dims).any(|(size, whole)| size > whole) {
            return None;
        }
        let mut operands = self.split_index(self.operand(id, 1), lookup, sizes.len());
        let is_constant = self.constant_starts(&operands, sizes, &dims).is_some();
        let mut window = self.reshape(self.operand(id, 2), sizes);
        operands.insert(0, table);
        if !lookup.overwrites || !is_constant {
            let old = self.add_view(Kind::DynamicSlice, &operands, sizes);
            window = self.add_view(Kind::Elementwise(Function::Add), &[old, window], sizes);
        }
        operands.insert(1, window);
        Some(self.add_view(Kind::DynamicUpdateSlice, &operands, &dims))
    }
}
