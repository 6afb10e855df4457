//! The rules of convolutions.

use smalti_ir::{Context, DYNAMIC, Ir, Op, Result, Shape, Types, ensure};

use super::window::{Padding, Window, read_padding};
use super::{ConvDimensionNumbersAttr, ConvolutionOp, DynamicConvOp};
use crate::constants::constant_ints;
use crate::contraction::verify_precision_count;
use crate::dim::{Dim, Dims, Roles, one_per_dimension, sizes_agree};
use crate::quantized::{self, is_quantized, per_axis};
use crate::tensor::{Tensor, one_shape};

/// The roles of the dimensions of one tensor: two that have letters in text, and the spatial ones.
#[derive(Clone, Copy)]
pub(super) struct Layout<'a> {
    pub lettered: [i64; 2],
    pub spatial: &'a [i64],
}

impl Layout<'_> {
    /// Checks that each of `rank` dimensions has one role.
    pub fn verify(self, what: &str, rank: usize) -> Result<()> {
        one_per_dimension(what, self.spatial.len() + 2, rank)?;
        Roles::new(rank).assign(what, &self.lettered)?.assign(what, self.spatial).map(drop)
    }
}

/// The layouts of the input (batch, feature), the kernel (input, output feature) and the output (batch, feature).
pub(super) fn layouts(cx: &Context, numbers: ConvDimensionNumbersAttr) -> [Layout<'_>; 3] {
    [
        Layout {
            lettered: [numbers.input_batch_dimension(cx), numbers.input_feature_dimension(cx)],
            spatial: numbers.input_spatial_dimensions(cx),
        },
        Layout {
            lettered: [numbers.kernel_input_feature_dimension(cx), numbers.kernel_output_feature_dimension(cx)],
            spatial: numbers.kernel_spatial_dimensions(cx),
        },
        Layout {
            lettered: [numbers.output_batch_dimension(cx), numbers.output_feature_dimension(cx)],
            spatial: numbers.output_spatial_dimensions(cx),
        },
    ]
}

/// What `convolution` and `dynamic_conv` share.
struct Convolution<'a> {
    lhs: Tensor<'a>,
    rhs: Tensor<'a>,
    layouts: [Layout<'a>; 3],
    feature_groups: i64,
    batch_groups: i64,
    precisions: Option<usize>,
    reversal: &'a [i64],
    /// Without its sizes and padding.
    window: Window<'a>,
}

macro_rules! read_convolution {
    ($ir:ident, $op:ident) => {
        Convolution {
            lhs: Tensor::of($ir, $op.lhs($ir)),
            rhs: Tensor::of($ir, $op.rhs($ir)),
            layouts: layouts($ir, $op.dimension_numbers($ir)),
            feature_groups: $op.feature_group_count($ir),
            batch_groups: $op.batch_group_count($ir),
            precisions: $op.precision_config($ir).map(|list| list.len()),
            reversal: $op.window_reversal($ir).unwrap_or_default(),
            window: Window {
                strides: $op.window_strides($ir).unwrap_or_default(),
                base_dilations: $op.lhs_dilation($ir).unwrap_or_default(),
                window_dilations: $op.rhs_dilation($ir).unwrap_or_default(),
                ..Window::default()
            },
        }
    };
}

impl Convolution<'_> {
    /// Checks all but the window, and returns the number of spatial dimensions.
    fn verify(&self, cx: &Context) -> Result<usize> {
        let Self { lhs, rhs, layouts: [input, kernel, output], feature_groups, batch_groups, .. } = *self;
        ensure!(lhs.rank() == rhs.rank(), "{lhs} and {rhs} differ in rank");
        ensure!(
            lhs.element == rhs.element || is_quantized(cx, lhs.element) || is_quantized(cx, rhs.element),
            "{lhs} and {rhs} differ in element type"
        );
        input.verify("the input's layout", lhs.rank())?;
        kernel.verify("the kernel's layout", lhs.rank())?;
        output.verify("the output's layout", lhs.rank())?;
        verify_precision_count(self.precisions)?;

        ensure!(feature_groups == 1 || batch_groups == 1, "cannot have both feature groups and batch groups");
        let [batch, features] = input.lettered.map(|axis| lhs.shape[axis as usize]);
        let [kernel_inputs, kernel_outputs] = kernel.lettered.map(|axis| rhs.shape[axis as usize]);
        for (what, size, groups) in [
            ("input batch", batch, batch_groups),
            ("input features", features, feature_groups),
            ("output features", kernel_outputs, batch_groups.max(feature_groups)),
        ] {
            ensure!(
                size == DYNAMIC || size % groups == 0,
                "cannot split the {what} of size {size} into {groups} groups"
            );
        }
        ensure!(
            features == DYNAMIC || sizes_agree(features / feature_groups, kernel_inputs),
            "the kernel takes {kernel_inputs} features, but each group of the input has {}",
            features / feature_groups
        );
        Ok(input.spatial.len())
    }

    /// Checks the window of a verified convolution, and returns the dimensions of its output.
    fn output_dims(&self, padding: &[i64]) -> Result<Dims> {
        let Self { lhs, rhs, layouts: [input, kernel, output], .. } = *self;
        let sizes: Shape = kernel.spatial.iter().map(|&axis| rhs.shape[axis as usize]).collect();
        let window = Window { sizes: &sizes, padding, ..self.window };
        window.verify()?;
        if !self.reversal.is_empty() {
            one_per_dimension("window_reversal", self.reversal.len(), sizes.len())?;
        }

        let size = |tensor: Tensor<'_>, axis: i64| Dim::unbounded(tensor.shape[axis as usize]);
        let mut dims = Dims::from_elem(Dim::Unknown, lhs.rank());
        dims[output.lettered[0] as usize] =
            size(lhs, input.lettered[0]).map(|batch| Some(batch / self.batch_groups))?;
        dims[output.lettered[1] as usize] = size(rhs, kernel.lettered[1]);
        for (axis, (&from, &to)) in input.spatial.iter().zip(output.spatial).enumerate() {
            dims[to as usize] = window.places(axis, size(lhs, from))?;
        }
        Ok(dims)
    }
}

fn verify_quantization(ir: &Ir, op: Op, numbers: ConvDimensionNumbersAttr) -> Result<()> {
    let cx = ir.context();
    let [lhs, rhs, result] = [op.operands(ir)[0], op.operands(ir)[1], op.results(ir)[0]].map(|v| v.ty(ir).element(cx));
    let [_, kernel, output] = layouts(cx, numbers);
    for (what, element, features) in [("rhs", rhs, kernel.lettered[1]), ("the result", result, output.lettered[1])] {
        ensure!(
            per_axis(cx, element).is_none_or(|(_, axis)| axis as i64 == features),
            "{what} may be quantized only along its output features, dimension {features}"
        );
    }
    quantized::verify_product(cx, lhs, rhs, result)
}

pub(super) fn convolution_type(ir: &Ir, op: ConvolutionOp) -> Result<Types> {
    let convolution = read_convolution!(ir, op);
    let padding = read_padding(ir, op.padding(ir), convolution.verify(ir)?)?;
    one_shape(ir, *op, &convolution.output_dims(&padding)?, convolution.lhs.element)
}

pub(super) fn verify_convolution(ir: &Ir, op: ConvolutionOp) -> Result<()> {
    verify_quantization(ir, *op, op.dimension_numbers(ir))
}

pub(super) fn verify_dynamic_conv(ir: &Ir, op: DynamicConvOp) -> Result<()> {
    let convolution = read_convolution!(ir, op);
    let rank = convolution.verify(ir)?;
    let shape = Tensor::of(ir, op.padding(ir)).shape;
    ensure!(shape == [rank as i64, 2], "padding must have the shape [{rank}, 2], not {shape:?}");
    // XLA looks at the window only once the padding is known, and never at the result's shape.
    if let Some(padding) = constant_ints(ir, op.padding(ir)) {
        convolution.output_dims(&padding.collect::<Padding>())?;
    }
    verify_quantization(ir, *op, op.dimension_numbers(ir))
}
