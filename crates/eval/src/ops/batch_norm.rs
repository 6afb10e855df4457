//! Batch normalisation and its gradient, computed in `f64`.

use smalti_ir::{Result, ensure};

use crate::element::{Element, Number};
use crate::offsets::strides;
use crate::tensor::{Tensor, require_same_shape};

/// The operand of a batch normalisation, whose elements fall into features.
pub(super) struct Batch<'t> {
    operand: &'t Tensor,
    values: Vec<f64>,
    features: usize,
    feature_stride: usize,
    epsilon: f64,
}

fn floats(tensor: &Tensor) -> Vec<f64> {
    tensor.numbers().map(Number::to_f64).collect()
}

impl<'t> Batch<'t> {
    pub fn new(operand: &'t Tensor, feature_dim: usize, epsilon: f64) -> Self {
        let features = operand.shape()[feature_dim];
        let feature_stride = strides(operand.shape())[feature_dim];
        Self { operand, values: floats(operand), features, feature_stride, epsilon }
    }

    fn element(&self) -> Element {
        self.operand.element()
    }

    /// The values of an operand that has one for each feature.
    fn read(&self, tensor: &Tensor) -> Result<Vec<f64>> {
        ensure!(tensor.len() == self.features, "{} does not fit {} features", tensor.type_name(), self.features);
        Ok(floats(tensor))
    }

    fn write(&self, per_feature: &[f64]) -> Result<Tensor> {
        Tensor::from_numbers(self.element(), &[self.features], per_feature.iter().map(|&value| Number::Float(value)))
    }

    /// `term` of each element's offset and feature.
    fn each(&self, term: impl Fn(usize, usize) -> f64) -> impl Iterator<Item = (usize, f64)> {
        (0..self.values.len()).map(move |offset| {
            let feature = offset / self.feature_stride % self.features;
            (feature, term(offset, feature))
        })
    }

    fn map(&self, term: impl Fn(usize, usize) -> f64) -> Result<Tensor> {
        Tensor::from_numbers(
            self.element(),
            self.operand.shape(),
            self.each(term).map(|(_, value)| Number::Float(value)),
        )
    }

    fn sums(&self, term: impl Fn(usize, usize) -> f64) -> Vec<f64> {
        let mut sums = vec![0.0; self.features];
        for (feature, value) in self.each(term) {
            sums[feature] += value;
        }
        sums
    }

    /// The number of elements in a feature.
    fn count(&self) -> f64 {
        self.values.len() as f64 / self.features as f64
    }

    fn deviations(&self, variance: &[f64]) -> Vec<f64> {
        variance.iter().map(|variance| (variance + self.epsilon).sqrt()).collect()
    }

    fn normalize(&self, scale: &Tensor, offset: &Tensor, mean: &[f64], variance: &[f64]) -> Result<Tensor> {
        let scale = self.read(scale)?;
        let offset = self.read(offset)?;
        let deviation = self.deviations(variance);
        self.map(|at, feature| {
            (self.values[at] - mean[feature]) / deviation[feature] * scale[feature] + offset[feature]
        })
    }

    pub fn inference(&self, scale: &Tensor, offset: &Tensor, mean: &Tensor, variance: &Tensor) -> Result<Tensor> {
        self.normalize(scale, offset, &self.read(mean)?, &self.read(variance)?)
    }

    /// The normalised operand, the means and the variances.
    pub fn training(&self, scale: &Tensor, offset: &Tensor) -> Result<Vec<Tensor>> {
        let mean = self.sums(|at, _| self.values[at] / self.count());
        let variance = self.sums(|at, feature| (self.values[at] - mean[feature]).powi(2) / self.count());
        Ok(vec![self.normalize(scale, offset, &mean, &variance)?, self.write(&mean)?, self.write(&variance)?])
    }

    /// The gradients of the operand, the scale and the offset.
    pub fn gradients(&self, scale: &Tensor, mean: &Tensor, variance: &Tensor, output: &Tensor) -> Result<Vec<Tensor>> {
        require_same_shape([self.operand, output])?;
        let output = floats(output);
        let scale = self.read(scale)?;
        let mean = self.read(mean)?;
        let deviation = self.deviations(&self.read(variance)?);
        let normalized = |at: usize, feature: usize| (self.values[at] - mean[feature]) / deviation[feature];

        let of_offset = self.sums(|at, _| output[at]);
        let of_scale = self.sums(|at, feature| output[at] * normalized(at, feature));
        let of_operand = self.map(|at, feature| {
            let through_statistics = (of_offset[feature] + normalized(at, feature) * of_scale[feature]) / self.count();
            (output[at] - through_statistics) * scale[feature] / deviation[feature]
        })?;
        Ok(vec![of_operand, self.write(&of_scale)?, self.write(&of_offset)?])
    }
}
