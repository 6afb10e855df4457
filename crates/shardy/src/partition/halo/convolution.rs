//! Convolutions that are sharded along a spatial dimension.

use smalti_ir::{Builder, Ir, Op, Result, Type, Value};
use smalti_stablehlo::stablehlo::{self as hlo, ConvolutionOp};

use super::Outcome;
use super::manual_region::ManualRegion;
use crate::model::axis::{Axes, piece_count};
use crate::model::{FactorKind, Projection, TensorSharding};
use crate::partition::collectives::CollectiveTemplate;
use crate::partition::emit;
use crate::partition::route::{Collective, Step};
use crate::partition::runtime::Runtime;

const KERNEL: usize = 1;

/// Whether `op` is a convolution that devices cannot share along `factor`, though its rule allows it.
pub(super) fn needs_whole_factor(ir: &Ir, op: Op, projection: &Projection<'_>, factor: usize) -> bool {
    let Some(op) = op.cast::<ConvolutionOp>(ir) else { return false };
    let rule = projection.rule;
    let dims = op.dimension_numbers(ir);
    let is_in_kernel_dim = |&dim: &i64| rule.tensors[KERNEL][dim as usize].contains(&factor);

    let is_taps = rule.factors[factor].kind == FactorKind::Reduction
        && dims.kernel_spatial_dimensions(ir).iter().any(is_in_kernel_dim);
    // Behind another factor, such as the groups, the pieces of a dimension are strided.
    let is_minor = rule.tensors.iter().flatten().any(|factors| factors.iter().skip(1).any(|&other| other == factor));
    // Padding among the output features would move the borders of the groups.
    let pads_groups = (op.feature_group_count(ir) > 1 || op.batch_group_count(ir) > 1)
        && is_in_kernel_dim(&dims.kernel_output_feature_dimension(ir))
        && projection.axes_along(factor).any(|axes| rule.factors[factor].size % piece_count(axes) != 0);
    is_taps || is_minor || pads_groups
}

/// A spatial dimension along which the input is sharded.
struct ShardedDim {
    /// Its number among the spatial dimensions.
    spatial: usize,
    input_dim: usize,
    axes: Axes,
    piece_size: i64,
    padding: [i64; 2],
}

/// `None` unless the result lies along each of them just as the input does.
fn sharded_dims(
    ir: &Ir,
    op: ConvolutionOp,
    input: &TensorSharding,
    output: &TensorSharding,
) -> Option<Vec<ShardedDim>> {
    let numbers = op.dimension_numbers(ir);
    let mut sharded = Vec::new();
    for (spatial, &input_dim) in numbers.input_spatial_dimensions(ir).iter().enumerate() {
        let input_dim = input_dim as usize;
        let output_dim = numbers.output_spatial_dimensions(ir)[spatial] as usize;
        let axes = input.dims[input_dim].axes.clone();
        let pieces = piece_count(&axes);
        if pieces == 1 {
            continue;
        }
        let size = emit::shape(ir, op.lhs(ir))[input_dim];
        let padding = emit::window_padding(ir, op.padding(ir), spatial);
        let steps = [op.window_strides(ir), op.lhs_dilation(ir), op.rhs_dilation(ir)];
        let is_plain = steps.iter().all(|&list| emit::window_entry(list, spatial) == 1)
            && size == emit::shape(ir, op.result(ir))[output_dim]
            && axes == output.dims[output_dim].axes
            && size % pieces == 0
            && padding.iter().all(|&amount| amount >= 0);
        if !is_plain {
            return None;
        }
        sharded.push(ShardedDim { spatial, input_dim, axes, piece_size: size / pieces, padding });
    }
    Some(sharded)
}

/// Where the result is as large as the input, each device gathers the input and computes its own piece of the result.
pub(super) fn resolve(
    ir: &mut Ir,
    runtime: &mut Runtime,
    op: ConvolutionOp,
    input: &TensorSharding,
    kernel: Option<&TensorSharding>,
    output: &TensorSharding,
) -> Result<Outcome> {
    let Some(sharded) = sharded_dims(ir, op, input, output) else { return Ok(Outcome::Declined) };
    let tap_dims: Vec<usize> =
        op.dimension_numbers(ir).kernel_spatial_dimensions(ir).iter().map(|&dim| dim as usize).collect();
    let kernel_shape = emit::shape(ir, op.rhs(ir));
    let needs_halo = sharded.iter().any(|dim| kernel_shape[tap_dims[dim.spatial]] > 1);
    let has_all_taps = kernel.is_none_or(|kernel| tap_dims.iter().all(|&dim| kernel.dims[dim].axes.is_empty()));
    if !needs_halo || !has_all_taps {
        return Ok(Outcome::Declined);
    }

    let mut whole = input.clone();
    let mut gathered = vec![Axes::new(); input.dims.len()];
    // The op keeps its padding along the other dimensions.
    let mut padding: Vec<[i64; 2]> =
        (0..tap_dims.len()).map(|it| emit::window_padding(ir, op.padding(ir), it)).collect();
    for dim in &sharded {
        gathered[dim.input_dim] = std::mem::take(&mut whole.dims[dim.input_dim].axes);
        padding[dim.spatial] = [0, 0];
    }
    let step = Step { collective: Collective::AllGather(gathered), result: whole.axes_per_dim() };
    let whole_input = CollectiveTemplate::new(ir, &step, &whole).insert(ir, *op, op.lhs(ir))?;

    let result_shape = emit::shape(ir, op.result(ir));
    let others = [(op.rhs(ir), kernel)];
    let b = &mut emit::before(ir, *op);
    let region = &ManualRegion::new(b, &whole, sharded.iter().flat_map(|dim| dim.axes.iter().copied()))?;
    let result = region.run(b, whole_input, &others, output, &result_shape, |b, pieces| {
        let window = own_window(b, runtime, region, pieces[0], &emit::shape(b, whole_input), &sharded)?;
        let local = emit::copy_with_operands(b, *op, &[window, pieces[1]])?;
        let padding = b.dense_ints(b.tensor(&[padding.len() as i64, 2], Type::I64), padding.as_flattened())?;
        b.set_attr(local, "padding", padding);
        let result = local.results(b)[0];
        Ok(region.make_piece_of(b, result, output, &result_shape))
    })?;
    ir.replace(op, &[result])?;
    Ok(Outcome::Resolved)
}

/// What the device's piece of the result reads of `input`, which has `shape`, with the op's padding applied.
fn own_window(
    b: &mut Builder<'_>,
    runtime: &Runtime,
    region: &ManualRegion<'_>,
    input: Value,
    shape: &[i64],
    sharded: &[ShardedDim],
) -> Result<Value> {
    let none = vec![0; shape.len()];
    let mut low = none.clone();
    let mut high = none.clone();
    let mut sizes = shape.to_vec();
    for &ShardedDim { input_dim, piece_size, padding, .. } in sharded {
        [low[input_dim], high[input_dim]] = padding;
        sizes[input_dim] = low[input_dim] + piece_size + high[input_dim];
    }
    let zero = emit::zero_like(b, input)?;
    let padded = hlo::pad(b, input, zero, &low, &high, &none)?;

    let id = runtime.device_id(b)?;
    let ty = emit::index_type_for(shape);
    let mut starts = vec![emit::scalar(b, ty, 0)?; shape.len()];
    for dim in sharded {
        let table: Vec<i64> = region.devices.pieces(&dim.axes).iter().map(|piece| piece * dim.piece_size).collect();
        starts[dim.input_dim] = emit::look_up(b, ty, &table, id)?;
    }
    let window = hlo::dynamic_slice(b, padded, &starts, &sizes)?;
    emit::annotate_all(b, &[padded, window], region.inner);
    Ok(window)
}
