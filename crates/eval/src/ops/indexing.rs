//! Gathers and scatters.
//!
//! Both pair an operand with a tensor of *slices*: the result of a gather, or the updates of a scatter. Some dimensions
//! of that tensor count the slices, as those of the indices do; the others are the *window*, and lead through one
//! slice. So an element's offset, in the operand and among the slices alike, is that of its slice plus that within the
//! window.

use smalti_ir::{Context, Result, ensure};
use smalti_stablehlo::stablehlo::{GatherDimensionNumbersAttr, ScatterDimensionNumbersAttr};

use crate::element::Element;
use crate::machine::Computation;
use crate::offsets::{self, Shape, index_at, other_dims, sizes_at, strides, unsigned};
use crate::tensor::{Tensor, require_same_shape};

/// The dimension numbers of a gather or a scatter.
pub(super) struct Indexing {
    /// The dimensions of the slices that are the window.
    window_dims: Shape,
    /// The dimensions of the operand that the window does not have.
    collapsed_dims: Shape,
    /// The dimensions of the operand that go with `index_batching_dims` of the indices.
    operand_batching_dims: Shape,
    index_batching_dims: Shape,
    /// The dimension of the operand that each entry of an index vector is for.
    indexed_dims: Shape,
    index_vector_dim: usize,
}

impl Indexing {
    pub fn of_gather(cx: &Context, numbers: GatherDimensionNumbersAttr) -> Self {
        Self {
            window_dims: unsigned(numbers.offset_dims(cx)),
            collapsed_dims: unsigned(numbers.collapsed_slice_dims(cx)),
            operand_batching_dims: unsigned(numbers.operand_batching_dims(cx)),
            index_batching_dims: unsigned(numbers.start_indices_batching_dims(cx)),
            indexed_dims: unsigned(numbers.start_index_map(cx)),
            index_vector_dim: numbers.index_vector_dim(cx) as usize,
        }
    }

    pub fn of_scatter(cx: &Context, numbers: ScatterDimensionNumbersAttr) -> Self {
        Self {
            window_dims: unsigned(numbers.update_window_dims(cx)),
            collapsed_dims: unsigned(numbers.inserted_window_dims(cx)),
            operand_batching_dims: unsigned(numbers.input_batching_dims(cx)),
            index_batching_dims: unsigned(numbers.scatter_indices_batching_dims(cx)),
            indexed_dims: unsigned(numbers.scatter_dims_to_operand_dims(cx)),
            index_vector_dim: numbers.index_vector_dim(cx) as usize,
        }
    }

    /// The dimensions of the operand that the window has.
    fn operand_window_dims(&self, rank: usize) -> Shape {
        other_dims(rank, &[&self.collapsed_dims, &self.operand_batching_dims])
    }

    /// The dimensions of the indices that count the slices.
    fn counting_dims(&self, indices: &Tensor) -> Shape {
        other_dims(indices.rank(), &[&[self.index_vector_dim]])
    }

    /// For each slice, the index in `operand` at which it is said to start.
    fn starts(&self, operand: &Tensor, indices: &Tensor) -> Result<impl Iterator<Item = Vec<i128>>> {
        let vector_size = indices.shape().get(self.index_vector_dim).copied().unwrap_or(1);
        let batches = sizes_at(indices.shape(), &self.index_batching_dims);
        ensure!(
            vector_size == self.indexed_dims.len() && batches == sizes_at(operand.shape(), &self.operand_batching_dims),
            "the indices {} do not fit {}",
            indices.type_name(),
            operand.type_name()
        );
        let vector_stride = strides(indices.shape()).get(self.index_vector_dim).copied().unwrap_or(0);
        let counting_dims = self.counting_dims(indices);
        let counts = sizes_at(indices.shape(), &counting_dims);
        let vectors = offsets::along(indices.shape(), &counting_dims);
        Ok(vectors.into_iter().enumerate().map(move |(slice, vector)| {
            let mut start = vec![0; operand.rank()];
            for (entry, &dim) in self.indexed_dims.iter().enumerate() {
                start[dim] = indices.int(vector + entry * vector_stride);
            }
            let position = index_at(&counts, slice);
            for (&dim, &index_dim) in self.operand_batching_dims.iter().zip(&self.index_batching_dims) {
                start[dim] = position[index_dim - usize::from(index_dim > self.index_vector_dim)] as i128;
            }
            start
        }))
    }
}

/// A slice that would reach outside the operand is moved inside.
pub(super) fn gather(operand: &Tensor, indices: &Tensor, indexing: &Indexing, sizes: &[usize]) -> Result<Tensor> {
    let counts = sizes_at(indices.shape(), &indexing.counting_dims(indices));
    let operand_window_dims = indexing.operand_window_dims(operand.rank());
    let mut shape = counts.clone();
    for (&dim, &operand_dim) in indexing.window_dims.iter().zip(&operand_window_dims) {
        shape.insert(dim, sizes[operand_dim]);
    }
    let mut result = Tensor::filled(operand.element(), &shape, Element::ZERO)?;
    if result.is_empty() || operand.is_empty() {
        return Ok(result);
    }

    // A dimension that the window lacks gives one element, even if its size is given as 0.
    let size = |dim: usize| if operand_window_dims.contains(&dim) { sizes[dim] } else { 1 };
    let sizes: Shape = (0..operand.rank()).map(size).collect();
    let fits = sizes.iter().zip(operand.shape()).all(|(size, whole)| size <= whole);
    ensure!(fits, "a slice of {sizes:?} does not fit into {}", operand.type_name());

    let operand_strides = strides(operand.shape());
    let operand_window = offsets::of_box(operand.shape(), &vec![0; sizes.len()], &sizes);
    let result_window = offsets::along(&shape, &indexing.window_dims);
    let result_slices = offsets::along(&shape, &other_dims(shape.len(), &[&indexing.window_dims]));
    for (start, result_slice) in indexing.starts(operand, indices)?.zip(result_slices) {
        let clamped = |dim: usize| start[dim].clamp(0, (operand.shape()[dim] - sizes[dim]) as i128) as usize;
        let corner: usize = (0..sizes.len()).map(|dim| clamped(dim) * operand_strides[dim]).sum();
        for (from, to) in operand_window.iter().zip(&result_window) {
            result.set_bits(result_slice + to, operand.bits(corner + from));
        }
    }
    Ok(result)
}

/// A slice that would reach outside the operand is dropped whole. That is what XLA does; the specification drops only
/// the elements outside.
pub(super) fn scatter(
    inputs: &[Tensor],
    indices: &Tensor,
    updates: &[Tensor],
    indexing: &Indexing,
    combine: &mut Computation<'_, '_>,
) -> Result<Vec<Tensor>> {
    require_same_shape(inputs)?;
    require_same_shape(updates)?;
    let shape = inputs[0].shape();
    let update_shape = updates[0].shape();
    let counting_dims = other_dims(update_shape.len(), &[&indexing.window_dims]);
    ensure!(
        sizes_at(update_shape, &counting_dims) == sizes_at(indices.shape(), &indexing.counting_dims(indices)),
        "the updates {} do not fit the indices {}",
        updates[0].type_name(),
        indices.type_name()
    );
    let mut sizes = Shape::from_elem(1, shape.len());
    for (&dim, operand_dim) in indexing.window_dims.iter().zip(indexing.operand_window_dims(shape.len())) {
        sizes[operand_dim] = update_shape[dim];
    }

    let operand_strides = strides(shape);
    let operand_window = offsets::of_box(shape, &vec![0; sizes.len()], &sizes);
    let update_window = offsets::along(update_shape, &indexing.window_dims);
    let update_slices = offsets::along(update_shape, &counting_dims);
    let mut results = inputs.to_vec();
    for (start, update_slice) in indexing.starts(&inputs[0], indices)?.zip(update_slices) {
        let is_inside = |dim: usize| start[dim] >= 0 && start[dim] + sizes[dim] as i128 <= shape[dim] as i128;
        if !(0..shape.len()).all(is_inside) {
            continue;
        }
        let corner: usize = (0..shape.len()).map(|dim| start[dim] as usize * operand_strides[dim]).sum();
        for (to, from) in operand_window.iter().zip(&update_window) {
            let old = results.iter().map(|result| result.bits(corner + to));
            let new = updates.iter().map(|update| update.bits(update_slice + from));
            let combined = combine.apply(old.chain(new))?;
            for (result, bits) in results.iter_mut().zip(combined) {
                result.set_bits(corner + to, bits);
            }
        }
    }
    Ok(results)
}

/// `torch_index_select`: a gather along `dim`, whose first `batch_dims` dimensions pair up with those of the indices.
pub(super) fn index_select(operand: &Tensor, indices: &Tensor, dim: i64, batch_dims: i64) -> Result<Tensor> {
    let from_end = |value: i64, rank: usize| if value < 0 { value + rank as i64 } else { value } as usize;
    let dim = from_end(dim, operand.rank());
    let batch_dims = from_end(batch_dims, indices.rank());
    let is_valid = dim < operand.rank() && batch_dims <= dim && batch_dims <= indices.rank();
    ensure!(is_valid, "dim and batch_dims do not fit {} and {}", operand.type_name(), indices.type_name());
    ensure!(matches!(indices.element(), Element::Int { .. }), "the indices must be integers");

    let after_indices = dim + indices.rank() - batch_dims;
    let indexing = Indexing {
        window_dims: (batch_dims..dim).chain(after_indices..after_indices + operand.rank() - dim - 1).collect(),
        collapsed_dims: Shape::from_elem(dim, 1),
        operand_batching_dims: (0..batch_dims).collect(),
        index_batching_dims: (0..batch_dims).collect(),
        indexed_dims: Shape::from_elem(dim, 1),
        index_vector_dim: indices.rank(),
    };
    gather(operand, indices, &indexing, operand.shape())
}
