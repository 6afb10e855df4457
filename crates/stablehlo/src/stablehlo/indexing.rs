//! The rules of gather and scatter, which mirror each other.
//!
//! Both pair a large tensor with a tensor of slices: the result of a gather, the updates of a scatter. Some dimensions
//! of the latter run through one slice, and the others follow the dimensions of the indices.

use smalti_ir::{DYNAMIC, Ir, Op, Result, Shape, Types, ensure};

use super::slicing::verify_slice_sizes;
use super::{DynamicGatherOp, GatherDimensionNumbersAttr, GatherOp, ScatterOp};
use crate::body::Body;
use crate::constants::{constant_ints, shape_length};
use crate::dim::{Dim, Dims, Roles, ascending, one_per_dimension, sizes_agree};
use crate::tensor::{Inferred, Tensor, one_tensor};

/// A list of dimensions, and the name that its op has for it.
type Named<'a> = (&'static str, &'a [i64]);

struct Indexing<'a> {
    /// The dimensions of the slices that run through one slice.
    window: Named<'a>,
    /// The dimensions of the large tensor in which a slice has one index, and which it leaves out.
    dropped: Named<'a>,
    /// The dimensions of the large tensor and of the indices that run side by side.
    batching: Named<'a>,
    index_batching: Named<'a>,
    /// The dimension of the large tensor for each entry of an index vector.
    index_map: Named<'a>,
    index_vector_dim: i64,
}

/// Where a dimension of the slices comes from.
enum Source {
    /// It runs along this dimension of the large tensor.
    Window(usize),
    /// It follows a dimension of the indices.
    Indices(Dim),
}

impl Indexing<'_> {
    /// Checks the dimension numbers, and explains each dimension of the slices.
    fn layout(&self, large: Tensor<'_>, indices: Tensor<'_>) -> Result<impl Iterator<Item = Source> + use<>> {
        let Self { window, dropped, batching, index_map, .. } = *self;
        let vector_axis = self.verify_indices(indices)?;
        for (what, dimensions) in [window, dropped, batching] {
            ascending(what, dimensions)?;
        }
        let batched = Roles::new(large.rank()).assign(batching.0, batching.1)?;
        batched.clone().assign(index_map.0, index_map.1)?;
        self.verify_batches(large, indices)?;

        let spanned: Shape = batched.assign(dropped.0, dropped.1)?.rest().map(|axis| axis as i64).collect();
        ensure!(
            window.1.len() == spanned.len(),
            "{}, {} and {} must together have one entry for each dimension of {large}",
            window.0,
            dropped.0,
            batching.0
        );
        let followed: Dims = (0..indices.rank()).filter(|&axis| axis != vector_axis).map(|a| indices.dim(a)).collect();
        let rank = spanned.len() + followed.len();
        let windows = Roles::new(rank).assign(window.0, window.1)?;
        let mut spanned = spanned.into_iter();
        let mut followed = followed.into_iter();
        Ok((0..rank).filter_map(move |axis| match windows.is_assigned(axis) {
            true => spanned.next().map(|axis| Source::Window(axis as usize)),
            false => followed.next().map(Source::Indices),
        }))
    }

    /// Returns the dimension that holds the index vectors; one past the last stands for vectors of length 1.
    fn verify_indices(&self, indices: Tensor<'_>) -> Result<usize> {
        let vector_dim = self.index_vector_dim;
        let (what, map) = self.index_map;
        ensure!(
            (0..=indices.rank() as i64).contains(&vector_dim),
            "index_vector_dim must be from 0 to the rank of {indices}, but is {vector_dim}"
        );
        let length = indices.shape.get(vector_dim as usize).copied().unwrap_or(1);
        ensure!(
            sizes_agree(length, map.len() as i64),
            "{what} has {} entries for index vectors of length {length}",
            map.len()
        );
        Ok(vector_dim as usize)
    }

    fn verify_batches(&self, large: Tensor<'_>, indices: Tensor<'_>) -> Result<()> {
        let (large_name, large_dims) = self.batching;
        let (index_name, index_dims) = self.index_batching;
        Roles::new(indices.rank()).assign(index_name, index_dims)?;
        ensure!(!index_dims.contains(&self.index_vector_dim), "{index_name} cannot name index_vector_dim");
        ensure!(large_dims.len() == index_dims.len(), "{large_name} and {index_name} must have the same length");
        for (&a, &b) in large_dims.iter().zip(index_dims) {
            ensure!(
                sizes_agree(large.shape[a as usize], indices.shape[b as usize]),
                "batching dimension {a} of {large} differs in size from dimension {b} of {indices}"
            );
        }
        Ok(())
    }
}

/// The type of a gather whose slice sizes are known or not.
fn gathered_type(ir: &Ir, op: Op, numbers: GatherDimensionNumbersAttr, sizes: Option<&[i64]>) -> Result<Types> {
    let cx = ir.context();
    let operand = Tensor::of(ir, op.operands(ir)[0]);
    let indices = Tensor::of(ir, op.operands(ir)[1]);
    let indexing = Indexing {
        window: ("offset_dims", numbers.offset_dims(cx)),
        dropped: ("collapsed_slice_dims", numbers.collapsed_slice_dims(cx)),
        batching: ("operand_batching_dims", numbers.operand_batching_dims(cx)),
        index_batching: ("start_indices_batching_dims", numbers.start_indices_batching_dims(cx)),
        index_map: ("start_index_map", numbers.start_index_map(cx)),
        index_vector_dim: numbers.index_vector_dim(cx),
    };
    let layout = indexing.layout(operand, indices)?;
    if let Some(sizes) = sizes {
        verify_slice_sizes(operand, sizes)?;
        for (what, dimensions) in [indexing.dropped, indexing.batching] {
            ensure!(
                dimensions.iter().all(|&axis| sizes[axis as usize] <= 1),
                "a slice can have at most size 1 in {what}, but slice_sizes is {sizes:?}"
            );
        }
    }
    let dims = layout.map(|source| match source {
        Source::Window(axis) => sizes.map_or(Dim::Unknown, |sizes| Dim::Static(sizes[axis])),
        Source::Indices(dim) => dim,
    });
    one_tensor(ir, op, &dims.collect::<Dims>(), operand.element)
}

pub(super) fn gather_type(ir: &Ir, op: GatherOp) -> Result<Types> {
    gathered_type(ir, *op, op.dimension_numbers(ir), Some(op.slice_sizes(ir)))
}

pub(super) fn dynamic_gather_type(ir: &Ir, op: DynamicGatherOp) -> Result<Types> {
    one_per_dimension("slice_sizes", shape_length(ir, op.slice_sizes(ir))?, Tensor::of(ir, op.operand(ir)).rank())?;
    let sizes: Option<Shape> = constant_ints(ir, op.slice_sizes(ir)).map(Iterator::collect);
    gathered_type(ir, *op, op.dimension_numbers(ir), sizes.as_deref())
}

pub(super) fn scatter_types(ir: &Ir, op: ScatterOp) -> Result<Types> {
    let cx = ir.context();
    let numbers = op.scatter_dimension_numbers(ir);
    let inputs = op.inputs(ir);
    let updates = op.updates(ir);
    ensure!(inputs.len() == updates.len(), "needs as many updates as inputs");
    Tensor::common(ir, "inputs", inputs)?;
    Tensor::common(ir, "updates", updates)?;
    let indexing = Indexing {
        window: ("update_window_dims", numbers.update_window_dims(cx)),
        dropped: ("inserted_window_dims", numbers.inserted_window_dims(cx)),
        batching: ("input_batching_dims", numbers.input_batching_dims(cx)),
        index_batching: ("scatter_indices_batching_dims", numbers.scatter_indices_batching_dims(cx)),
        index_map: ("scatter_dims_to_operand_dims", numbers.scatter_dims_to_operand_dims(cx)),
        index_vector_dim: numbers.index_vector_dim(cx),
    };
    let body = Body::of(ir, "update_computation", op.update_computation(ir))?;
    body.require_reducer(inputs.len())?;

    let mut results = Inferred::new(ir, *op);
    for (index, (&input, &update)) in inputs.iter().zip(updates).enumerate() {
        let input = Tensor::of(ir, input);
        let update = Tensor::of(ir, update);
        verify_update(input, update, indexing.layout(input, Tensor::of(ir, op.scatter_indices(ir)))?)?;
        results = results.like(input.ty, body.accumulator(index, input.element, (&[], update.element), &[])?);
    }
    results.finish()
}

fn verify_update(input: Tensor<'_>, update: Tensor<'_>, layout: impl Iterator<Item = Source>) -> Result<()> {
    let mut rank = 0;
    for (axis, source) in layout.enumerate() {
        rank += 1;
        match (update.shape.get(axis), source) {
            (None | Some(&DYNAMIC), _) => {}
            (Some(&size), Source::Window(spanned)) => {
                ensure!(
                    input.shape[spanned] == DYNAMIC || size <= input.shape[spanned],
                    "dimension {axis} of the updates {update} does not fit dimension {spanned} of {input}"
                );
            }
            (Some(&size), Source::Indices(dim)) => {
                ensure!(
                    sizes_agree(size, dim.size()),
                    "dimension {axis} of the updates {update} must have size {dim}, as the indices do"
                );
            }
        }
    }
    ensure!(update.rank() == rank, "the updates must have rank {rank}, but are {update}");
    Ok(())
}
