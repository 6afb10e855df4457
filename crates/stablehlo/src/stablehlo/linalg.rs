//! The rules of products, factorisations, Fourier transforms and normalisation.

use smalti_ir::{Ir, Op, Result, Type, Types, Value, bail, ensure};

use super::{
    BatchNormGradOp, BatchNormInferenceOp, BatchNormTrainingOp, CholeskyOp, DotGeneralOp, DotOp, FftOp, FftType,
    Precision, Transpose, TriangularSolveOp,
};
use crate::contraction::{Factor, pair_up, product_dims, verify_precision_count};
use crate::dim::{Dim, axis, shapes_agree, sizes_agree};
use crate::quant::UniformType;
use crate::quantized;
use crate::tensor::{Inferred, Tensor, one_shape, one_tensor, one_type};

pub(super) fn dot_type(ir: &Ir, op: DotOp) -> Result<Types> {
    let lhs = Tensor::of(ir, op.lhs(ir));
    let rhs = Tensor::of(ir, op.rhs(ir));
    verify_precision_count(op.precision_config(ir).map(|list| list.len()))?;
    ensure!(matches!((lhs.rank(), rhs.rank()), (1 | 2, 1 | 2)), "multiplies vectors and matrices, not {lhs} and {rhs}");
    let lhs = Factor { tensor: lhs, batching: &[], contracting: &[lhs.rank() as i64 - 1] };
    let rhs = Factor { tensor: rhs, batching: &[], contracting: &[0] };
    one_shape(ir, *op, &product_dims(&lhs, &rhs, &pair_up(&lhs, &rhs)?)?, lhs.tensor.element)
}

pub(super) fn dot_general_type(ir: &Ir, op: DotGeneralOp) -> Result<Types> {
    let cx = ir.context();
    let numbers = op.dot_dimension_numbers(ir);
    let lhs = Factor {
        tensor: Tensor::of(ir, op.lhs(ir)),
        batching: numbers.lhs_batching_dimensions(cx),
        contracting: numbers.lhs_contracting_dimensions(cx),
    };
    let rhs = Factor {
        tensor: Tensor::of(ir, op.rhs(ir)),
        batching: numbers.rhs_batching_dimensions(cx),
        contracting: numbers.rhs_contracting_dimensions(cx),
    };
    one_shape(ir, *op, &product_dims(&lhs, &rhs, &pair_up(&lhs, &rhs)?)?, lhs.tensor.element)
}

pub(super) fn verify_dot_general(ir: &Ir, op: DotGeneralOp) -> Result<()> {
    let cx = ir.context();
    let precisions = op.precision_config(ir);
    verify_precision_count(precisions.map(|list| list.len()))?;
    ensure!(
        op.algorithm(ir).is_none() || precisions.is_none_or(|list| list.iter().all(|each| each == Precision::Default)),
        "with an algorithm, each precision must be DEFAULT"
    );
    let [lhs, rhs, result] = [op.lhs(ir), op.rhs(ir), op.result(ir)].map(|value| value.ty(ir).element(cx));
    if let Some(weights) = UniformType::cast(cx, rhs) {
        ensure!(weights.zero_points(cx).iter().all(|&zero_point| zero_point == 0), "the zero points of rhs must be 0");
        let contracting = op.dot_dimension_numbers(ir).rhs_contracting_dimensions(cx);
        ensure!(
            weights.axis(cx).is_none_or(|axis| !contracting.contains(&(axis as i64))),
            "rhs cannot be quantized along a contracting dimension"
        );
    }
    quantized::verify_product(cx, lhs, rhs, result)
}

/// The batch dimensions and the order of a batch of square matrices.
fn square_matrices(a: Tensor<'_>) -> Result<(&[i64], i64)> {
    match a.shape {
        [batch @ .., rows, columns] if sizes_agree(*rows, *columns) => Ok((batch, *columns)),
        _ => bail!("a must hold square matrices in its last two dimensions, but is {a}"),
    }
}

pub(super) fn cholesky_type(ir: &Ir, op: CholeskyOp) -> Result<Types> {
    let a = Tensor::of(ir, op.a(ir));
    square_matrices(a)?;
    one_type(a.ty)
}

pub(super) fn solution_type(ir: &Ir, op: TriangularSolveOp) -> Result<Types> {
    let a = Tensor::of(ir, op.a(ir));
    let b = Tensor::of(ir, op.b(ir));
    let (batch, order) = square_matrices(a)?;
    let fits = match b.shape {
        [own_batch @ .., rows, columns] => {
            shapes_agree(batch, own_batch) && sizes_agree(order, if op.left_side(ir) { *rows } else { *columns })
        }
        _ => false,
    };
    ensure!(fits, "the matrices of {b} do not fit those of {a}");
    ensure!(op.transpose_a(ir) != Transpose::Invalid, "transpose_a cannot be TRANSPOSE_INVALID");
    one_type(b.ty)
}

pub(super) fn fft_type(ir: &Ir, op: FftOp) -> Result<Types> {
    let cx = ir.context();
    let operand = Tensor::of(ir, op.operand(ir));
    let kind = op.fft_type(ir);
    let lengths = op.fft_length(ir);
    ensure!((1..=3).contains(&lengths.len()), "fft_length must have 1 to 3 entries, but has {}", lengths.len());
    let Some(outer) = operand.rank().checked_sub(lengths.len()) else {
        bail!("{operand} has fewer dimensions than fft_length");
    };
    let element = match (kind, operand.element.as_complex(cx)) {
        (FftType::Rfft, _) if matches!(operand.element, Type::F32 | Type::F64) => cx.complex(operand.element),
        (FftType::Rfft, _) => bail!("RFFT takes f32 or f64, not {operand}"),
        (_, None) => bail!("{} takes complex numbers, not {operand}", kind.keyword()),
        (FftType::Irfft, Some(part)) => part,
        (FftType::Fft | FftType::Ifft, Some(_)) => return one_type(operand.ty),
    };

    // The spectrum of a real signal is symmetric, so only half of its last dimension is kept.
    let last = lengths.len() - 1;
    let signal = lengths[lengths.len() - 1];
    ensure!(signal >= 0, "fft_length cannot be negative");
    let half = signal / 2 + 1;
    let given = operand.shape[outer + last];
    let (fits, produced) = match kind {
        FftType::Rfft if signal == 0 => (sizes_agree(given, 0), given),
        FftType::Rfft => (sizes_agree(given, signal), half),
        _ => (sizes_agree(given, half) || (given, signal) == (0, 0), signal),
    };
    ensure!(
        fits && shapes_agree(&operand.shape[outer..outer + last], &lengths[..last]),
        "the last dimensions of {operand} do not fit fft_length {lengths:?}"
    );
    let mut dims = operand.dims();
    dims[outer + last] = Dim::unbounded(produced);
    one_tensor(ir, *op, &dims, element)
}

/// The types of a normalised tensor and of `statistics` vectors with an entry for each feature.
fn batch_norm_types(
    ir: &Ir,
    op: Op,
    (batches, per_feature): (&[Value], &[Value]),
    feature_index: i64,
    statistics: usize,
) -> Result<Types> {
    let operand = Tensor::common(ir, "batches", batches)?;
    let features = operand.dim(axis("feature_index", feature_index, operand.rank())?);
    // A dynamic size agrees with two different ones, so each vector is compared with all that follow it.
    (1..per_feature.len()).try_for_each(|start| Tensor::common(ir, "vectors", &per_feature[start..]).map(drop))?;
    let vector = Tensor::common(ir, "vectors", per_feature)?;
    ensure!(
        shapes_agree(vector.shape, &[features.size()]),
        "{vector} does not have an entry for each of {features} features"
    );
    let normalised = Inferred::new(ir, op).like(operand.ty, operand.element);
    (0..statistics).fold(normalised, |results, _| results.tensor(&[features], operand.element)).finish()
}

pub(super) fn batch_norm_inference_type(ir: &Ir, op: BatchNormInferenceOp) -> Result<Types> {
    batch_norm_types(ir, *op, op.operands(ir).split_at(1), op.feature_index(ir), 0)
}

pub(super) fn batch_norm_training_types(ir: &Ir, op: BatchNormTrainingOp) -> Result<Types> {
    batch_norm_types(ir, *op, op.operands(ir).split_at(1), op.feature_index(ir), 2)
}

pub(super) fn batch_norm_grad_types(ir: &Ir, op: BatchNormGradOp) -> Result<Types> {
    let operands = (&[op.operand(ir), op.grad_output(ir)][..], &[op.scale(ir), op.mean(ir), op.variance(ir)][..]);
    batch_norm_types(ir, *op, operands, op.feature_index(ir), 2)
}
