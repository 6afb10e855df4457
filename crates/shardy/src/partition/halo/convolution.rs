//! Convolutions that are sharded along a spatial dimension.

use smalti_ir::{Ir, Mapping, Op, Result, Type};
use smalti_stablehlo::stablehlo::{self as hlo, ConvolutionOp};

use super::manual_region::ManualRegion;
use crate::model::axis::{Axes, piece_count};
use crate::model::{FactorKind, Projection, TensorSharding};
use crate::partition::collectives::CollectiveTemplate;
use crate::partition::emit::{self, Runtime, annotate};
use crate::partition::route::{Collective, Step};

/// Whether `op` is a convolution that devices cannot share along `factor`, though its rule allows it.
pub(super) fn ties_pieces(ir: &Ir, op: Op, projection: &Projection<'_>, factor: usize) -> bool {
    let Some(op) = op.cast::<ConvolutionOp>(ir) else { return false };
    let rule = projection.rule;
    let has = |tensor: usize, dim: &i64| rule.tensors[tensor][*dim as usize].contains(&factor);
    let dims = op.dimension_numbers(ir);
    let is_window = dims.kernel_spatial_dimensions(ir).iter().any(|dim| has(1, dim));
    // Within a group, the pieces of a dimension are strided.
    let is_in_group = rule.tensors.iter().flatten().any(|factors| factors.len() > 1 && factors[1..].contains(&factor));
    let overfills = projection.tensors().filter_map(|tensor| projection.axes(tensor, factor)).any(|axes| {
        (op.feature_group_count(ir) > 1 || op.batch_group_count(ir) > 1)
            && has(1, &dims.kernel_output_feature_dimension(ir))
            && rule.factors[factor].size % piece_count(axes) != 0
    });
    is_in_group || overfills || (is_window && rule.factors[factor].kind == FactorKind::Reduction)
}

/// Where the result is as large as the input, each device gathers the input and computes its own piece of the result.
/// Tells whether `op` was of that kind.
pub(super) fn resolve(
    ir: &mut Ir,
    runtime: &mut Runtime,
    op: ConvolutionOp,
    input: &TensorSharding,
    kernel: Option<&TensorSharding>,
    output: &TensorSharding,
) -> Result<bool> {
    let numbers = op.dimension_numbers(ir);
    let (lhs, rhs) = (op.lhs(ir), op.rhs(ir));
    let [shape, kernel_shape, result_shape] = [lhs, rhs, op.result(ir)].map(|value| emit::shape(ir, value));
    let spatial = numbers.input_spatial_dimensions(ir).iter().map(|&dim| dim as usize).enumerate();
    let sharded: Vec<(usize, usize)> = spatial.filter(|&(_, dim)| input.dims[dim].piece_count() > 1).collect();
    let padding = op.padding(ir).and_then(|padding| padding.as_dense(ir)?.ints());
    let mut padding: Vec<i64> = padding.into_iter().flatten().collect();
    padding.resize(2 * (shape.len() - 2), 0);
    let is_plain = |&(index, dim): &(usize, usize)| {
        let out = numbers.output_spatial_dimensions(ir)[index] as usize;
        let steps = [op.window_strides(ir), op.lhs_dilation(ir), op.rhs_dilation(ir)];
        steps.iter().flatten().all(|list| list.get(index).is_none_or(|&step| step == 1))
            && (shape[dim], &input.dims[dim].axes) == (result_shape[out], &output.dims[out].axes)
            && shape[dim] % input.dims[dim].piece_count() == 0
            && padding[2 * index..][..2].iter().all(|&amount| amount >= 0)
    };
    let taps: Vec<usize> = numbers.kernel_spatial_dimensions(ir).iter().map(|&dim| dim as usize).collect();
    let has_halo = sharded.iter().any(|&(index, _)| kernel_shape[taps[index]] > 1);
    let is_whole = kernel.is_none_or(|kernel| taps.iter().all(|&dim| kernel.dims[dim].axes.is_empty()));
    if !has_halo || !is_whole || !sharded.iter().all(is_plain) {
        return Ok(false);
    }

    let mut gathered = vec![Axes::new(); shape.len()];
    let mut whole = input.clone();
    for &(_, dim) in &sharded {
        gathered[dim] = std::mem::take(&mut whole.dims[dim].axes);
    }
    let step = Step { collective: Collective::AllGather(gathered.clone()), result: whole.axes_per_dim() };
    let lhs = CollectiveTemplate::new(ir, &step, &whole).insert(ir, *op, lhs)?;
    let b = &mut emit::before(ir, *op);
    let region = &ManualRegion::new(b, &whole, gathered.iter().flatten().copied())?;
    let result = region.run(b, lhs, &[(rhs, kernel)], (output, &result_shape), |b, pieces| {
        let none = vec![0; shape.len()];
        let (mut low, mut high, mut sizes) = (none.clone(), none.clone(), shape.clone());
        for &(index, dim) in &sharded {
            (low[dim], high[dim]) =
                (std::mem::take(&mut padding[2 * index]), std::mem::take(&mut padding[2 * index + 1]));
            sizes[dim] = shape[dim] / piece_count(&gathered[dim]) + low[dim] + high[dim];
        }
        let zero = emit::zero_like(b, lhs)?;
        let padded = hlo::pad(b, pieces[0], zero, &low, &high, &none)?;
        let (id, ty) = (runtime.device_id(b)?, emit::index_type(shape.iter().copied().fold(0, i64::max)));
        let mut starts = vec![emit::scalar(b, ty, 0)?; shape.len()];
        for &(_, dim) in &sharded {
            let own = shape[dim] / piece_count(&gathered[dim]);
            let table: Vec<i64> = region.devices.pieces(&gathered[dim]).iter().map(|piece| piece * own).collect();
            starts[dim] = emit::look_up(b, ty, &table, id)?;
        }
        let window = hlo::dynamic_slice(b, padded, &starts, &sizes)?;
        [padded, window].into_iter().for_each(|value| _ = annotate(b, value, region.inner));
        let local = b.clone_op_with(op, &mut Mapping::new());
        b.set_operands(local, &[window, pieces[1]]);
        b.push(local)?;
        let padding = b.dense_ints(b.tensor(&[padding.len() as i64 / 2, 2], Type::I64), &padding)?;
        b.set_attr(local, "padding", padding);
        let result = local.results(b)[0];
        let (ty, sharding) =
            (result.ty(b).with_shape(b, &region.local_shape(output, &result_shape)), region.inside(output).encode(b));
        b.set_type(result, ty);
        Ok(annotate(b, result, sharding))
    })?;
    ir.replace(op, &[result]).map(|()| true)
}
