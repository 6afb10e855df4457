//! Sums of products: matrix products, einsums and convolutions.
//!
//! All three list where their factors are, and leave the arithmetic to a [`Ring`] that the element types choose.

use std::num::Wrapping;
use std::ops::{Add, Mul};

use num_complex::Complex64;
use smalti_ir::{Context, Result, bail, ensure, error};
use smalti_stablehlo::stablehlo::ConvDimensionNumbersAttr;

use super::shapes::reverse;
use super::window::{Window, WindowAttrs};
use crate::element::{Element, Number};
use crate::limits::element_count;
use crate::offsets::{self, OUTSIDE, Shape, other_dims, sizes_at, strides, sums, table, unsigned};
use crate::tensor::Tensor;

/// The numbers in which products are summed. The sum is rounded to the result's type once, at the end.
trait Ring: Copy + Default + Add<Output = Self> + Mul<Output = Self> {
    fn from_number(number: Number) -> Self;
    fn to_number(self) -> Number;

    fn all_of(tensor: &Tensor) -> Vec<Self> {
        tensor.numbers().map(Self::from_number).collect()
    }
}

impl Ring for Wrapping<i64> {
    fn from_number(number: Number) -> Self {
        Self(Element::Int { width: 64, signed: true }.encode(number) as i64)
    }

    fn to_number(self) -> Number {
        Number::Int(self.0.into())
    }
}

impl Ring for f64 {
    fn from_number(number: Number) -> Self {
        number.to_f64()
    }

    fn to_number(self) -> Number {
        Number::Float(self)
    }
}

impl Ring for Complex64 {
    fn from_number(number: Number) -> Self {
        number.to_complex()
    }

    fn to_number(self) -> Number {
        Number::Complex(self)
    }
}

/// A way to pair up and sum the elements of two tensors.
trait Product {
    fn shape(&self) -> &[usize];
    fn compute<R: Ring>(&self, lhs: &[R], rhs: &[R]) -> Vec<R>;

    /// The product, computed in the narrowest ring that holds all three element types.
    fn evaluate(&self, lhs: &Tensor, rhs: &Tensor, element: Element) -> Result<Tensor> {
        let elements = [lhs.element(), rhs.element(), element];
        if elements.iter().any(|element| matches!(element, Element::Complex(_))) {
            self.evaluate_in::<Complex64>(lhs, rhs, element)
        } else if elements.iter().any(|element| matches!(element, Element::Float(_))) {
            self.evaluate_in::<f64>(lhs, rhs, element)
        } else {
            self.evaluate_in::<Wrapping<i64>>(lhs, rhs, element)
        }
    }

    fn evaluate_in<R: Ring>(&self, lhs: &Tensor, rhs: &Tensor, element: Element) -> Result<Tensor> {
        let sums = self.compute(&R::all_of(lhs), &R::all_of(rhs));
        Tensor::from_numbers(element, self.shape(), sums.into_iter().map(R::to_number))
    }
}

/// Offsets into the left and the right operand, which go together.
#[derive(Default)]
struct Pairs {
    lhs: Vec<usize>,
    rhs: Vec<usize>,
}

/// Each element of the result is a sum over the same `terms`, which are counted from its own `origins`.
struct Contraction {
    shape: Shape,
    origins: Pairs,
    terms: Pairs,
}

/// A dimension of a contraction, with how far one step along it moves in each operand.
#[derive(Clone, Copy)]
struct Loop {
    size: usize,
    lhs_stride: usize,
    rhs_stride: usize,
}

impl Contraction {
    fn new(kept: &[Loop], summed: &[Loop]) -> Result<Self> {
        let sizes = |loops: &[Loop]| loops.iter().map(|it| it.size).collect::<Shape>();
        let pairs = |loops: &[Loop]| -> Result<Pairs> {
            element_count(&sizes(loops))?;
            let lhs = sums(loops.iter().map(|it| table(it.size, it.lhs_stride)));
            let rhs = sums(loops.iter().map(|it| table(it.size, it.rhs_stride)));
            Ok(Pairs { lhs, rhs })
        };
        Ok(Self { shape: sizes(kept), origins: pairs(kept)?, terms: pairs(summed)? })
    }
}

impl Product for Contraction {
    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn compute<R: Ring>(&self, lhs: &[R], rhs: &[R]) -> Vec<R> {
        // Going through the terms for several results at once keeps what they read in the cache.
        const BLOCK: usize = 64;
        let mut result = vec![R::default(); self.origins.lhs.len()];
        let origins = self.origins.lhs.chunks(BLOCK).zip(self.origins.rhs.chunks(BLOCK));
        for (block, (lhs_origins, rhs_origins)) in result.chunks_mut(BLOCK).zip(origins) {
            for (lhs_term, rhs_term) in self.terms.lhs.iter().zip(&self.terms.rhs) {
                for (sum, (lhs_origin, rhs_origin)) in block.iter_mut().zip(lhs_origins.iter().zip(rhs_origins)) {
                    *sum = *sum + lhs[lhs_origin + lhs_term] * rhs[rhs_origin + rhs_term];
                }
            }
        }
        result
    }
}

/// The dimensions of the left and of the right operand that go together.
pub(super) type DimPairs<'a> = [&'a [usize]; 2];

pub(super) fn dot_general(
    [lhs, rhs]: [&Tensor; 2],
    batching: DimPairs<'_>,
    contracting: DimPairs<'_>,
    element: Element,
) -> Result<Tensor> {
    let lhs_strides = strides(lhs.shape());
    let rhs_strides = strides(rhs.shape());
    let paired = |[lhs_dims, rhs_dims]: DimPairs<'_>| -> Result<Vec<Loop>> {
        let agree = sizes_at(lhs.shape(), lhs_dims) == sizes_at(rhs.shape(), rhs_dims);
        ensure!(agree, "{} and {} cannot be multiplied", lhs.type_name(), rhs.type_name());
        let pair = |(&left, &right): (&usize, &usize)| Loop {
            size: lhs.shape()[left],
            lhs_stride: lhs_strides[left],
            rhs_stride: rhs_strides[right],
        };
        Ok(lhs_dims.iter().zip(rhs_dims).map(pair).collect())
    };
    let mut kept = paired(batching)?;
    for dim in other_dims(lhs.rank(), &[batching[0], contracting[0]]) {
        kept.push(Loop { size: lhs.shape()[dim], lhs_stride: lhs_strides[dim], rhs_stride: 0 });
    }
    for dim in other_dims(rhs.rank(), &[batching[1], contracting[1]]) {
        kept.push(Loop { size: rhs.shape()[dim], lhs_stride: 0, rhs_stride: rhs_strides[dim] });
    }
    Contraction::new(&kept, &paired(contracting)?)?.evaluate(lhs, rhs, element)
}

/// An einsum such as `ab,bc->ac`. That of a single operand, such as `ab->a`, is the product with a scalar 1.
pub(super) fn einsum(operands: &[Tensor], config: &str, element: Element) -> Result<Tensor> {
    let malformed =
        || error!("the einsum {config:?} does not name each dimension with one letter, as in \"ab,bc->ac\"");
    let compact = config.replace(' ', "");
    let (inputs, output) = compact.split_once("->").ok_or_else(malformed)?;
    let (lhs_names, rhs_names) = inputs.split_once(',').unwrap_or((inputs, ""));
    let one = Tensor::from_numbers(operands[0].element(), &[], [Number::Int(1)])?;
    let lhs = &operands[0];
    let rhs = operands.get(1).unwrap_or(&one);

    let mut loops: Vec<(char, Loop)> = Vec::new();
    for (is_lhs, names, operand) in [(true, lhs_names, lhs), (false, rhs_names, rhs)] {
        if names.len() != operand.rank() || !names.chars().all(|name| name.is_ascii_alphabetic()) {
            return Err(malformed());
        }
        for ((name, &size), stride) in names.chars().zip(operand.shape()).zip(strides(operand.shape())) {
            let index = loops.iter().position(|&(known, _)| known == name).unwrap_or(loops.len());
            if index == loops.len() {
                loops.push((name, Loop { size, lhs_stride: 0, rhs_stride: 0 }));
            }
            let named = &mut loops[index].1;
            ensure!(named.size == size, "{name} stands for the sizes {} and {size}", named.size);
            *(if is_lhs { &mut named.lhs_stride } else { &mut named.rhs_stride }) += stride;
        }
    }
    let mut kept = Vec::new();
    for name in output.chars() {
        let Some(index) = loops.iter().position(|&(known, _)| known == name) else {
            bail!("{name:?} in the result of the einsum {config:?} comes twice, or is no dimension of an operand");
        };
        kept.push(loops.remove(index).1);
    }
    let summed: Vec<Loop> = loops.into_iter().map(|(_, summed)| summed).collect();
    Contraction::new(&kept, &summed)?.evaluate(lhs, rhs, element)
}

/// The attributes of a convolution.
pub(super) struct ConvolutionAttrs<'a> {
    pub numbers: ConvDimensionNumbersAttr,
    pub window: WindowAttrs<'a>,
    pub reversal: Option<&'a [i64]>,
    pub feature_groups: usize,
    pub batch_groups: usize,
}

struct Convolution {
    shape: Shape,
    window: Window,
    /// The offset in the result of each position of the window.
    positions: Vec<usize>,
    /// The offset in the kernel of each tap of the window.
    taps: Vec<usize>,
    /// For each batch and output feature, its offset in the result and the origins of its factors.
    outputs: Vec<usize>,
    origins: Pairs,
    input_features: Pairs,
}

impl Product for Convolution {
    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn compute<R: Ring>(&self, lhs: &[R], rhs: &[R]) -> Vec<R> {
        let mut result = vec![R::default(); self.shape.iter().product()];
        for (position, covered) in self.positions.iter().zip(self.window.covered()) {
            let mut terms = Pairs::default();
            // Padding adds nothing, as in XLA, even to an infinite weight.
            for (&element, tap) in covered.iter().zip(&self.taps).filter(|&(&element, _)| element != OUTSIDE) {
                terms.lhs.extend(self.input_features.lhs.iter().map(|feature| element + feature));
                terms.rhs.extend(self.input_features.rhs.iter().map(|feature| tap + feature));
            }
            for (output, (lhs_origin, rhs_origin)) in
                self.outputs.iter().zip(self.origins.lhs.iter().zip(&self.origins.rhs))
            {
                let products = terms.lhs.iter().zip(&terms.rhs).map(|(a, b)| lhs[lhs_origin + a] * rhs[rhs_origin + b]);
                result[output + position] = products.fold(R::default(), R::add);
            }
        }
        result
    }
}

pub(super) fn convolution(
    cx: &Context,
    [lhs, kernel]: [&Tensor; 2],
    attrs: &ConvolutionAttrs<'_>,
    element: Element,
) -> Result<Tensor> {
    let numbers = attrs.numbers;
    let kernel_spatial = unsigned(numbers.kernel_spatial_dimensions(cx));
    let output_spatial = unsigned(numbers.output_spatial_dimensions(cx));
    let input_spatial = unsigned(numbers.input_spatial_dimensions(cx));
    let window = Window::new(lhs.shape(), &input_spatial, &sizes_at(kernel.shape(), &kernel_spatial), &attrs.window)?;

    // Reversing the window of the input is the same as reversing the kernel.
    let flags = attrs.reversal.unwrap_or_default();
    let reversed: Shape =
        kernel_spatial.iter().zip(flags).filter(|&(_, &flag)| flag != 0).map(|(&dim, _)| dim).collect();
    let kernel = reverse(kernel, &reversed)?;

    let size_and_stride = |shape: &[usize], dim: i64| (shape[dim as usize], strides(shape)[dim as usize]);
    let (all_batches, batch_stride) = size_and_stride(lhs.shape(), numbers.input_batch_dimension(cx));
    let (all_features, feature_stride) = size_and_stride(lhs.shape(), numbers.input_feature_dimension(cx));
    let (features, kernel_feature_stride) = size_and_stride(kernel.shape(), numbers.kernel_input_feature_dimension(cx));
    let (filters, filter_stride) = size_and_stride(kernel.shape(), numbers.kernel_output_feature_dimension(cx));
    let groups = attrs.feature_groups.max(attrs.batch_groups);
    ensure!(
        all_features == features * attrs.feature_groups
            && all_batches % attrs.batch_groups == 0
            && filters % groups == 0,
        "{} and the kernel {} do not fit the groups",
        lhs.type_name(),
        kernel.type_name()
    );
    let batches = all_batches / attrs.batch_groups;

    let output_dims = unsigned(&[numbers.output_batch_dimension(cx), numbers.output_feature_dimension(cx)]);
    let mut shape = Shape::from_elem(0, lhs.rank());
    for (&dim, size) in
        output_dims.iter().chain(&output_spatial).zip([batches, filters].iter().chain(&window.positions))
    {
        shape[dim] = *size;
    }
    element_count(&shape)?;

    // Each group of filters reads its own part of the input's features, or of its batch.
    let group_stride = if attrs.batch_groups > 1 { batches * batch_stride } else { features * feature_stride };
    let group_starts = (0..filters).map(|filter| filter / (filters / groups) * group_stride).collect();
    let convolution = Convolution {
        positions: offsets::along(&shape, &output_spatial),
        taps: offsets::along(kernel.shape(), &kernel_spatial),
        outputs: offsets::along(&shape, &output_dims),
        origins: Pairs {
            lhs: sums([table(batches, batch_stride), group_starts]),
            rhs: sums([table(batches, 0), table(filters, filter_stride)]),
        },
        input_features: Pairs { lhs: table(features, feature_stride), rhs: table(features, kernel_feature_stride) },
        shape,
        window,
    };
    convolution.evaluate(lhs, &kernel, element)
}
