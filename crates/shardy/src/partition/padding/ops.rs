//! The ops that would read the padding of their operands, or whose attributes speak of sizes.

use smalti_ir::{Builder, Ir, Op, Result, Signedness, Type, Use, ensure};
use smalti_stablehlo::stablehlo::{self as hlo, OpKind as Hlo};

use super::Padder;
use crate::dialect::OpKind;
use crate::model::axis::gcd;
use crate::partition::emit::{self, is_constant, is_zero};
use crate::partition::local::clamp_indices;

impl Padder {
    /// The tensors of `op` have their padded types already.
    pub(super) fn adapt(&mut self, b: &mut Builder<'_>, op: Op) -> Result<()> {
        if OpKind::of(b, op).is_some_and(OpKind::is_collective) {
            self.collective(b, op)
        } else if is_constant(b, op) {
            self.constant(b, op)
        } else if matches!(Hlo::of(b, op), Some(Hlo::Dot | Hlo::DotGeneral)) {
            self.dot(b, op)
        } else if op.is::<hlo::DynamicSliceOp>(b) {
            let sizes = emit::shape(b, op.results(b)[0]);
            emit::set_ints(b, op, "slice_sizes", &sizes);
            Ok(())
        } else if let Some(op) = op.cast(b) {
            self.slice(b, op)
        } else if let Some(op) = op.cast(b) {
            self.pad(b, op)
        } else if let Some(op) = op.cast(b) {
            self.convolution(b, op)
        } else if let Some(op) = op.cast(b) {
            self.reduce(b, op)
        } else if let Some(op) = op.cast(b) {
            self.gather(b, op)
        } else if let Some(op) = op.cast(b) {
            self.scatter(b, op)
        } else {
            Ok(())
        }
    }

    /// A collective keeps its shape, which the axes of both sides must therefore divide.
    fn collective(&mut self, b: &mut Builder<'_>, op: Op) -> Result<()> {
        let input = op.operands(b)[0];
        let result = op.results(b)[0];
        let sizes = emit::shape(b, input).into_iter().zip(emit::shape(b, result));
        let mut shape: Vec<i64> = sizes.map(|(from, to)| from.max(to)).collect();
        if let Some(from) = self.originals.sharding(b, op, input)?
            && let Some(to) = self.originals.sharding(b, op, result)?
        {
            for ((size, from), to) in shape.iter_mut().zip(&from.dims).zip(&to.dims) {
                let multiple = least_common_multiple(from.piece_count(), to.piece_count());
                *size = emit::ceil_div(*size, multiple).saturating_mul(multiple);
            }
        }
        let extended = emit::extend(b, input, &shape, None, self.originals.sharding_attr(input))?;
        b.set_operand(op, 0, extended);
        let trimmed = self.trim_result(b, op, &shape)?;
        if self.has_clean_padding(b, input) {
            self.zero_padded.insert(trimmed);
        }
        Ok(())
    }

    /// A splat stays one, so its value is also its padding. Any other constant is padded with zeros.
    fn constant(&mut self, ir: &mut Ir, op: Op) -> Result<()> {
        let result = op.results(ir)[0];
        let Some(dense) = op.attr(ir, "value").and_then(|value| value.as_dense(ir)) else {
            return Err(op.error(ir, "only dense constants can be padded"));
        };
        let mut bytes = dense.bytes().to_vec();
        if !dense.is_splat() {
            bytes =
                pad_bytes(bytes, dense.element_size(), &self.originals.shape(ir, result), &emit::shape(ir, result))?;
        }
        if !dense.is_splat() || is_zero(ir, result) {
            self.zero_padded.insert(result);
        }
        ir.set_attr(op, "value", ir.dense_from_bytes(result.ty(ir), &bytes)?);
        Ok(())
    }

    /// The slice goes on for as long as its result is padded.
    fn slice(&mut self, b: &mut Builder<'_>, op: hlo::SliceOp) -> Result<()> {
        let real_input = self.originals.shape(b, op.operand(b));
        let padded_input = emit::shape(b, op.operand(b));
        let real_result = self.originals.shape(b, op.result(b));
        let padded_result = emit::shape(b, op.result(b));
        let mut limits = op.limit_indices(b).to_vec();
        let mut strides = op.strides(b).to_vec();
        for dim in 0..limits.len() {
            // A dimension of one element is taken whole whatever the stride, which must not skip its padding.
            if real_input[dim] == 1 && padded_input[dim] > 1 {
                strides[dim] = 1;
            }
            if real_result[dim] != padded_result[dim] {
                limits[dim] = op.start_indices(b)[dim].saturating_add(padded_result[dim].saturating_mul(strides[dim]));
                let is_inside = limits[dim] <= padded_input[dim];
                ensure!(is_inside, "along dimension {dim}, devices would have to exchange elements");
            }
        }
        emit::set_ints(b, *op, "limit_indices", &limits);
        emit::set_ints(b, *op, "strides", &strides);
        Ok(())
    }

    /// The padding of the input takes the place of some of what the op adds at the end, and so must hold its fill.
    fn pad(&mut self, b: &mut Builder<'_>, op: hlo::PadOp) -> Result<()> {
        let input = op.operand(b);
        let result = op.result(b);
        let fill = op.padding_value(b);
        let old_high = op.edge_padding_high(b).to_vec();
        let growth = |value, dim: usize| emit::shape(b, value)[dim] - self.originals.shape(b, value)[dim];
        let mut high = old_high.clone();
        for (dim, high) in high.iter_mut().enumerate() {
            let replaced = growth(input, dim).saturating_mul(op.interior_padding(b)[dim].saturating_add(1));
            *high = high.saturating_add(growth(result, dim)).saturating_sub(replaced);
        }

        let fills_zeros = is_zero(b, fill);
        if !(fills_zeros && self.zero_padded.contains(&input)) {
            let extended: Vec<i64> =
                (0..).zip(&old_high).filter(|&(_, &amount)| amount > 0).map(|(dim, _)| dim).collect();
            self.mask(b, Use { op: *op, index: 0 }, &extended, |_| Ok(fill))?;
        }
        // A negative amount leaves real elements in the padding of the result.
        if fills_zeros && self.has_clean_padding(b, input) && old_high.iter().all(|&amount| amount >= 0) {
            self.zero_padded.insert(result);
        }
        emit::set_ints(b, *op, "edge_padding_high", &high);
        Ok(())
    }

    /// Both operands are masked, since zero times an arbitrary value can be NaN.
    fn dot(&mut self, b: &mut Builder<'_>, op: Op) -> Result<()> {
        let contracted = match op.cast::<hlo::DotGeneralOp>(b).map(|op| op.dot_dimension_numbers(b)) {
            Some(dims) => [dims.lhs_contracting_dimensions(b).to_vec(), dims.rhs_contracting_dimensions(b).to_vec()],
            None => [vec![emit::shape(b, op.operands(b)[0]).len() as i64 - 1], vec![0]],
        };
        for (index, dims) in contracted.iter().enumerate() {
            self.mask_with_zeros(b, Use { op, index }, dims)?;
        }
        Ok(())
    }

    fn convolution(&mut self, b: &mut Builder<'_>, op: hlo::ConvolutionOp) -> Result<()> {
        let dims = op.dimension_numbers(b);
        let summed_in_input = [&[dims.input_feature_dimension(b)], dims.input_spatial_dimensions(b)].concat();
        let summed_in_kernel = [&[dims.kernel_input_feature_dimension(b)], dims.kernel_spatial_dimensions(b)].concat();
        self.mask_with_zeros(b, Use { op: *op, index: 0 }, &summed_in_input)?;
        self.mask_with_zeros(b, Use { op: *op, index: 1 }, &summed_in_kernel)?;

        // A longer input has more windows, which must at least cover the padded result.
        let mut shape = emit::shape(b, op.result(b));
        for (spatial, &dim) in dims.output_spatial_dimensions(b).iter().enumerate() {
            let windows = window_count(b, op, spatial);
            ensure!(windows >= shape[dim as usize], "along dimension {dim}, devices would have to exchange elements");
            shape[dim as usize] = windows;
        }
        self.trim_result(b, *op, &shape)?;
        Ok(())
    }

    fn reduce(&mut self, b: &mut Builder<'_>, op: hlo::ReduceOp) -> Result<()> {
        let dims = op.dimensions(b).to_vec();
        for (index, initial) in op.init_values(b).to_vec().into_iter().enumerate() {
            self.mask(b, Use { op: *op, index }, &dims, |_| Ok(initial))?;
        }
        Ok(())
    }

    fn gather(&mut self, b: &mut Builder<'_>, op: hlo::GatherOp) -> Result<()> {
        let numbers = op.dimension_numbers(b);
        let real = self.originals.shape(b, op.operand(b));
        let padded = emit::shape(b, op.operand(b));
        let old_sizes = op.slice_sizes(b).to_vec();
        // A slice that has all of a dimension has its padding too, unless the result lacks that dimension.
        let dropped = [numbers.collapsed_slice_dims(b), numbers.operand_batching_dims(b)].concat();
        let mut sizes = old_sizes.clone();
        for (dim, size) in sizes.iter_mut().enumerate() {
            if *size == real[dim] && !dropped.contains(&(dim as i64)) {
                *size = padded[dim];
            }
        }

        // An index that is too large must still mean the last real element.
        let indexed: Vec<usize> = numbers.start_index_map(b).iter().map(|&dim| dim as usize).collect();
        if indexed.iter().any(|&dim| real[dim] != padded[dim] && sizes[dim] < padded[dim]) {
            let limits: Vec<i64> = indexed.iter().map(|&dim| real[dim] - old_sizes[dim]).collect();
            let indices = op.start_indices(b);
            let vector_dim = numbers.index_vector_dim(b);
            let clamped = clamp_indices(b, indices, vector_dim, &limits, self.originals.sharding_attr(indices))?;
            b.set_operand(op, 1, clamped);
        }
        emit::set_ints(b, *op, "slice_sizes", &sizes);
        Ok(())
    }

    /// Updates that are only padding must change nothing, so they get the index -1, which a scatter skips.
    fn scatter(&mut self, b: &mut Builder<'_>, op: hlo::ScatterOp) -> Result<()> {
        let indices = op.scatter_indices(b);
        let operand = Use { op: *op, index: op.inputs(b).len() };
        // Along a batching dimension, padding is written only to the padding of the input.
        let batching = op.scatter_dimension_numbers(b).scatter_indices_batching_dims(b);
        let dims: Vec<i64> = (0..emit::shape(b, indices).len() as i64).filter(|dim| !batching.contains(dim)).collect();
        if self.padded_dims(b, indices, &dims).is_empty() {
            return Ok(());
        }
        // In a narrow unsigned type, -1 could be an index of the table.
        if let Some((..32, Signedness::Unsigned)) = indices.ty(b).element(b).as_integer(b) {
            let wide = hlo::convert(b, indices, Type::I32)?;
            emit::annotate(b, wide, self.originals.sharding_attr(indices));
            self.originals.inherit(indices, wide);
            b.set_operand(op, operand.index, wide);
        }
        let element = op.scatter_indices(b).ty(b).element(b);
        self.mask(b, operand, &dims, |b| emit::scalar(b, element, -1))?;
        b.remove_attr(op, "indices_are_sorted");
        b.remove_attr(op, "unique_indices");
        Ok(())
    }
}

fn least_common_multiple(first: i64, second: i64) -> i64 {
    (first / gcd(first, second)).saturating_mul(second)
}

/// The elements of a tensor of the shape `real`, with zeros up to the shape `padded`.
fn pad_bytes(mut bytes: Vec<u8>, element_size: usize, real: &[i64], padded: &[i64]) -> Result<Vec<u8>> {
    // From the innermost dimension on, where a row is one run along it.
    let mut stride = element_size;
    for (&real, &padded) in real.iter().zip(padded).rev() {
        let old_row = stride.saturating_mul(real as usize);
        let new_row = stride.saturating_mul(padded as usize);
        ensure!((bytes.len() / old_row).saturating_mul(new_row) < 1 << 32, "the padded constant would be over 4 GiB");
        let mut longer = Vec::new();
        for row in bytes.chunks(old_row) {
            longer.extend_from_slice(row);
            longer.resize(longer.len() + new_row - old_row, 0);
        }
        bytes = longer;
        stride = new_row;
    }
    Ok(bytes)
}

/// How many windows `op` has along the spatial dimension number `spatial`, with the present shapes of its operands.
fn window_count(ir: &Ir, op: hlo::ConvolutionOp, spatial: usize) -> i64 {
    let dims = op.dimension_numbers(ir);
    let entry = |list| i128::from(emit::window_entry(list, spatial));
    let extent = |value, dims: &[i64], dilations| match emit::shape(ir, value)[dims[spatial] as usize] {
        0 => 0,
        size => i128::from(size - 1) * entry(dilations) + 1,
    };
    let input = extent(op.lhs(ir), dims.input_spatial_dimensions(ir), op.lhs_dilation(ir));
    let window = extent(op.rhs(ir), dims.kernel_spatial_dimensions(ir), op.rhs_dilation(ir));
    let [low, high] = emit::window_padding(ir, op.padding(ir), spatial).map(i128::from);
    let count = (low + input + high - window).div_euclid(entry(op.window_strides(ir))) + 1;
    i64::try_from(count).unwrap_or(0).max(0)
}
