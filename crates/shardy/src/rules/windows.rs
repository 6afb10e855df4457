//! The rules of ops that slide a window over a tensor.

use smalti_ir::{Attr, Ir};
use smalti_stablehlo::stablehlo::{ConvolutionOp, ReduceWindowOp, SelectAndScatterOp};

use super::shapes::{Shapes, indices, size_of};
use crate::model::{Factor, Rule};

const INPUT: usize = 0;
const KERNEL: usize = 1;
const OUT: usize = 2;

pub(super) fn convolution(ir: &Ir, op: ConvolutionOp, shapes: &Shapes<'_>, conservative: bool) -> Rule {
    let cx = ir.context();
    let dims = op.dimension_numbers(ir);
    let size = |(tensor, dim): (usize, usize)| size_of(shapes.all[tensor], dim);
    let input_batch = (INPUT, dims.input_batch_dimension(cx) as usize);
    let input_feature = (INPUT, dims.input_feature_dimension(cx) as usize);
    let kernel_in = (KERNEL, dims.kernel_input_feature_dimension(cx) as usize);
    let kernel_out = (KERNEL, dims.kernel_output_feature_dimension(cx) as usize);
    let out_batch = (OUT, dims.output_batch_dimension(cx) as usize);
    let out_feature = (OUT, dims.output_feature_dimension(cx) as usize);
    let batch_groups = op.batch_group_count(ir);
    let feature_groups = op.feature_group_count(ir);

    let mut rule = shapes.rule();
    if batch_groups > 1 {
        rule.add(Factor::new(batch_groups), [input_batch, kernel_out, out_feature]);
    }
    rule.add(Factor::new(size(out_batch)), [input_batch, out_batch]);
    let extents = [op.window_strides(ir), op.lhs_dilation(ir), op.rhs_dilation(ir)];
    let untouched = untouched(ir, &extents, op.padding(ir));
    let others = indices(dims.kernel_spatial_dimensions(cx)).zip(indices(dims.output_spatial_dimensions(cx)));
    if !conservative {
        for (position, (input, (kernel, out))) in indices(dims.input_spatial_dimensions(cx)).zip(others).enumerate() {
            add_spatial(&mut rule, shapes, [(INPUT, input), (KERNEL, kernel), (OUT, out)], untouched(position));
        }
    }
    if feature_groups > 1 {
        rule.add(Factor::new(feature_groups), [input_feature, kernel_out, out_feature]);
    }
    rule.add(Factor::reduction(size(kernel_in)), [input_feature, kernel_in]);
    let features_per_group = size(out_feature) / batch_groups.max(1) / feature_groups.max(1);
    if features_per_group > 1 {
        rule.add(Factor::new(features_per_group), [kernel_out, out_feature]);
    }
    rule
}

/// The input is roughly the positions of the window times its taps. The larger of the two gets the major place, and
/// one for which nothing of the input is left stands alone.
fn add_spatial(rule: &mut Rule, shapes: &Shapes<'_>, [input, taps, positions]: [(usize, usize); 3], untouched: bool) {
    let size = |(tensor, dim): (usize, usize)| size_of(shapes.all[tensor], dim);
    let mut left = size(input);
    for part in if size(positions) >= size(taps) { [positions, taps] } else { [taps, positions] } {
        let fit = size(part).min(left);
        if fit > 1 {
            let factor = if part == taps {
                Factor::reduction(fit)
            } else if untouched && size(taps) == 1 {
                Factor::new(fit)
            } else {
                Factor::permutation(fit)
            };
            rule.add(factor, [input, part]);
            left /= fit;
        } else if size(part) > 1 {
            rule.add(Factor::permutation(size(part)), [part]);
        }
    }
}

/// Tells for a dimension whether the window leaves it alone: it has no padding, and each of `extents` is 1.
fn untouched(ir: &Ir, extents: &[Option<&[i64]>], padding: Option<Attr>) -> impl Fn(usize) -> bool {
    let padding: Vec<i64> = padding.and_then(|padding| padding.as_dense(ir)?.ints()).into_iter().flatten().collect();
    move |dim| {
        extents.iter().flatten().all(|sizes| size_of(sizes, dim) == 1)
            && padding.iter().skip(2 * dim).take(2).all(|&amount| amount == 0)
    }
}

pub(super) fn reduce_window(ir: &Ir, op: ReduceWindowOp, shapes: &Shapes<'_>, conservative: bool) -> Rule {
    let extents =
        [Some(op.window_dimensions(ir)), op.window_strides(ir), op.base_dilations(ir), op.window_dilations(ir)];
    let untouched = untouched(ir, &extents, op.padding(ir));
    shapes.aligned(shapes.result(0), |dim, size| {
        if untouched(dim) { Factor::new(size) } else { Factor::permutation(size).blocked_if(conservative) }
    })
}

pub(super) fn select_and_scatter(ir: &Ir, op: SelectAndScatterOp, shapes: &Shapes<'_>, conservative: bool) -> Rule {
    let extents = [op.window_dimensions(ir), op.window_strides(ir)];
    let untouched = untouched(ir, &extents, op.padding(ir));
    let source = 1;
    let result = 3;
    let mut rule = shapes.rule();
    for (dim, &size) in shapes.result(0).iter().enumerate() {
        if untouched(dim) {
            rule.add_everywhere(Factor::new(size), dim);
        } else {
            rule.add(
                Factor::replicated(size_of(shapes.operand(source), dim)).blocked_if(conservative),
                [(source, dim)],
            );
            rule.add_across(Factor::permutation(size).blocked_if(conservative), [INPUT, result], dim);
        }
    }
    rule
}
