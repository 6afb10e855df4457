//! Quantized tensors, whose stored numbers stand for `(stored - zero_point) * scale`.

use smalti_ir::{Context, FloatFormat, Result, Type, ensure, error};
use smalti_stablehlo::quant::UniformType;

use crate::element::{Element, Number, round_to};
use crate::offsets::strides;
use crate::tensor::Tensor;

/// The quantization of one tensor.
struct Quantization<'a> {
    expressed: FloatFormat,
    /// Rounded to the expressed type.
    scales: Vec<f64>,
    zero_points: &'a [i64],
    /// How many elements in a row have the same scale.
    run: usize,
}

impl<'a> Quantization<'a> {
    fn new(cx: &'a Context, ty: UniformType, tensor: &Tensor) -> Result<Self> {
        ensure!(ty.block_sizes(cx).is_none(), "quantization in blocks cannot be evaluated");
        let expressed = ty.expressed(cx).as_float(cx).ok_or_else(|| error!("the expressed type is no float"))?;
        let scales: Vec<f64> = ty.scales(cx).iter().map(|scale| round_to(expressed, scale)).collect();
        let mut run = usize::MAX;
        if let Some(axis) = ty.axis(cx) {
            let fits = tensor.shape().get(axis) == Some(&scales.len());
            ensure!(fits, "{} does not fit {} scales along dimension {axis}", tensor.type_name(), scales.len());
            run = strides(tensor.shape())[axis];
        }
        Ok(Self { expressed, scales, zero_points: ty.zero_points(cx), run })
    }

    /// The scale and the zero point of the element at `offset`.
    fn at(&self, offset: usize) -> (f64, f64) {
        let index = offset / self.run % self.scales.len();
        (self.scales[index], self.zero_points[index] as f64)
    }

    fn round(&self, value: f64) -> f64 {
        round_to(self.expressed, value)
    }
}

fn uniform(cx: &Context, ty: Type) -> Option<UniformType> {
    UniformType::cast(cx, ty.element(cx))
}

pub(crate) fn is_quantized(cx: &Context, ty: Type) -> bool {
    uniform(cx, ty).is_some()
}

/// The elements in which an op computes a result of type `ty`.
pub(crate) fn expressed_element(cx: &Context, ty: Type) -> Result<Element> {
    Element::of(cx, uniform(cx, ty).map_or(ty, |quantized| quantized.expressed(cx)))
}

/// The real numbers that a tensor of type `ty` stands for. One that is not quantized stands for itself.
pub(crate) fn dequantize(cx: &Context, tensor: &Tensor, ty: Type) -> Result<Tensor> {
    let Some(ty) = uniform(cx, ty) else { return Ok(tensor.clone()) };
    let quantization = Quantization::new(cx, ty, tensor)?;
    let numbers = tensor.numbers().enumerate().map(|(offset, stored)| {
        let (scale, zero_point) = quantization.at(offset);
        Number::Float(quantization.round(stored.to_f64() - zero_point) * scale)
    });
    Tensor::from_numbers(Element::Float(quantization.expressed), tensor.shape(), numbers)
}

/// The tensor of type `ty` that comes nearest to `tensor`, which is not quantized.
pub(crate) fn quantize(cx: &Context, tensor: &Tensor, ty: Type) -> Result<Tensor> {
    let storage = Element::of(cx, ty)?;
    let Some(ty) = uniform(cx, ty) else { return tensor.convert(storage) };
    let quantization = Quantization::new(cx, ty, tensor)?;
    let numbers = tensor.numbers().enumerate().map(|(offset, real)| {
        let (scale, zero_point) = quantization.at(offset);
        let scaled = quantization.round(real.to_f64() / scale);
        let shifted = quantization.round(scaled + quantization.round(zero_point));
        let clamped = shifted.clamp(ty.storage_min(cx) as f64, ty.storage_max(cx) as f64);
        Number::Float(if matches!(storage, Element::Float(_)) { clamped } else { clamped.round_ties_even() })
    });
    Tensor::from_numbers(storage, tensor.shape(), numbers)
}

/// Zeros with the elements of `ty`.
pub(crate) fn zeros(cx: &Context, ty: Type, shape: &[usize]) -> Result<Tensor> {
    quantize(cx, &Tensor::filled(expressed_element(cx, ty)?, shape, Element::ZERO)?, ty)
}

/// A tensor of type `from` with the elements of type `to`, whether either is quantized or not.
pub(crate) fn cast(cx: &Context, tensor: &Tensor, from: Type, to: Type) -> Result<Tensor> {
    if from.element(cx) == to.element(cx) {
        return Ok(tensor.clone());
    }
    quantize(cx, &dequantize(cx, tensor, from)?, to)
}
