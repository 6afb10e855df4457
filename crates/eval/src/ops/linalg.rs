//! Factorisations, triangular systems and Fourier transforms. All are computed in complex numbers of two `f64`.

use num_complex::Complex64;
use rustfft::{FftDirection, FftPlanner};
use smalti_ir::{Result, bail, ensure};
use smalti_stablehlo::stablehlo::{FftType, Transpose};

use super::shapes::{resize, transpose};
use crate::element::{Element, Number};
use crate::offsets::{self, Shape, other_dims, strides};
use crate::tensor::Tensor;

fn values(tensor: &Tensor) -> Vec<Complex64> {
    tensor.numbers().map(Number::to_complex).collect()
}

fn tensor(element: Element, shape: &[usize], values: Vec<Complex64>) -> Result<Tensor> {
    Tensor::from_numbers(element, shape, values.into_iter().map(Number::Complex))
}

/// Swaps the last two dimensions.
fn transposed(matrices: &Tensor) -> Result<Tensor> {
    let mut permutation: Shape = (0..matrices.rank()).collect();
    permutation.swap(matrices.rank() - 2, matrices.rank() - 1);
    transpose(matrices, &permutation)
}

/// The size of the square matrices in the last two dimensions.
fn order(matrices: &Tensor) -> Result<usize> {
    let last_two = &matrices.shape()[matrices.rank() - 2..];
    ensure!(last_two[0] == last_two[1], "the matrices in {} are not square", matrices.type_name());
    Ok(last_two[0])
}

/// Reads only the triangle that it writes, and leaves zeros in the other. A matrix that is not positive definite gives
/// NaNs, as in XLA.
pub(super) fn cholesky(a: &Tensor, lower: bool) -> Result<Tensor> {
    if !lower {
        return transposed(&cholesky(&transposed(a)?, true)?);
    }
    let n = order(a)?;
    let mut matrices = values(a);
    for matrix in matrices.chunks_mut((n * n).max(1)) {
        if !factor_in_place(matrix, n) {
            matrix.fill(Complex64::new(f64::NAN, f64::NAN));
        }
    }
    tensor(a.element(), a.shape(), matrices)
}

/// Tells whether the matrix is positive definite.
fn factor_in_place(matrix: &mut [Complex64], n: usize) -> bool {
    for row in 0..n {
        for column in 0..=row {
            let known: Complex64 = (0..column).map(|k| matrix[row * n + k] * matrix[column * n + k].conj()).sum();
            let rest = matrix[row * n + column] - known;
            matrix[row * n + column] = if column < row {
                rest / matrix[column * n + column].re
            } else if rest.re > 0.0 {
                rest.re.sqrt().into()
            } else {
                return false;
            };
        }
        matrix[row * n..][row + 1..n].fill(Complex64::ZERO);
    }
    true
}

/// The attributes of `triangular_solve`.
#[derive(Clone, Copy)]
pub(super) struct Triangle {
    pub left_side: bool,
    pub lower: bool,
    pub unit_diagonal: bool,
    pub transpose: Transpose,
}

/// Solves `op(a) x = b`, or `x op(a) = b`, by substitution.
pub(super) fn triangular_solve(a: &Tensor, b: &Tensor, triangle: Triangle) -> Result<Tensor> {
    if !triangle.left_side {
        // `x m = b` is `mᵀ xᵀ = bᵀ`.
        let mirrored = Triangle { left_side: true, lower: !triangle.lower, ..triangle };
        return transposed(&triangular_solve(&transposed(a)?, &transposed(b)?, mirrored)?);
    }
    let n = order(a)?;
    let last = b.rank() - 1;
    ensure!(a.shape()[..last] == b.shape()[..last], "{} and {} make no system", a.type_name(), b.type_name());
    let columns = b.shape()[last];
    let is_real = !matches!(a.element(), Element::Complex(_));
    let is_transposed = matches!(triangle.transpose, Transpose::Transpose | Transpose::Adjoint);
    let mut rows: Vec<usize> = (0..n).collect();
    if triangle.lower == is_transposed {
        rows.reverse();
    }

    let mut solutions = values(b);
    for (matrix, x) in values(a).chunks((n * n).max(1)).zip(solutions.chunks_mut((n * columns).max(1))) {
        let entry = |row: usize, column: usize| match triangle.transpose {
            Transpose::Transpose => matrix[column * n + row],
            Transpose::Adjoint => matrix[column * n + row].conj(),
            _ => matrix[row * n + column],
        };
        for (solved, &row) in rows.iter().enumerate() {
            let diagonal = if triangle.unit_diagonal { Complex64::ONE } else { entry(row, row) };
            for column in 0..columns {
                let known: Complex64 = rows[..solved].iter().map(|&k| entry(row, k) * x[k * columns + column]).sum();
                let rest = x[row * columns + column] - known;
                // A complex division would turn the infinity of a singular real system into NaN.
                x[row * columns + column] = if is_real { (rest.re / diagonal.re).into() } else { rest / diagonal };
            }
        }
    }
    tensor(b.element(), b.shape(), solutions)
}

/// Transforms the last dimensions, of which `lengths` has the sizes.
pub(super) fn fft(operand: &Tensor, kind: FftType, lengths: &[usize], element: Element) -> Result<Tensor> {
    const WIDE: Element = Element::Complex(smalti_ir::FloatFormat::F64);
    let (Some(last), Some(&length)) = (operand.rank().checked_sub(1), lengths.last()) else {
        return operand.convert(element);
    };
    let leading = operand.rank() - lengths.len()..last;
    // The spectrum of real numbers is symmetric, so only about half of its last dimension is kept.
    let half = if length == 0 { 0 } else { length / 2 + 1 };
    let mut shape = Shape::from(operand.shape());
    let mut data = values(operand);
    match kind {
        FftType::Fft => transform(&mut data, &shape, leading.chain([last]), FftDirection::Forward),
        FftType::Ifft => transform(&mut data, &shape, leading.chain([last]), FftDirection::Inverse),
        FftType::Rfft => {
            transform(&mut data, &shape, leading.chain([last]), FftDirection::Forward);
            return resize(&tensor(element, &shape, data)?, last, half as i128);
        }
        FftType::Irfft => {
            transform(&mut data, &shape, leading, FftDirection::Inverse);
            data = values(&resize(&tensor(WIDE, &shape, data)?, last, length as i128)?);
            shape[last] = length;
            for row in data.chunks_mut(length.max(1)) {
                for index in half..length {
                    row[index] = row[length - index].conj();
                }
            }
            transform(&mut data, &shape, [last], FftDirection::Inverse);
        }
        _ => bail!("the transform {kind:?} cannot be evaluated"),
    }
    tensor(element, &shape, data)
}

fn transform(data: &mut [Complex64], shape: &[usize], dims: impl IntoIterator<Item = usize>, direction: FftDirection) {
    if data.is_empty() {
        return;
    }
    let mut planner = FftPlanner::new();
    for dim in dims {
        let fft = planner.plan_fft(shape[dim], direction);
        let stride = strides(shape)[dim];
        let divisor = if direction == FftDirection::Inverse { shape[dim] as f64 } else { 1.0 };
        for first in offsets::along(shape, &other_dims(shape.len(), &[&[dim]])) {
            let mut row: Vec<Complex64> = (0..shape[dim]).map(|index| data[first + index * stride]).collect();
            fft.process(&mut row);
            for (index, value) in row.into_iter().enumerate() {
                data[first + index * stride] = value / divisor;
            }
        }
    }
}
