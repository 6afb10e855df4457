//! The checks of matrix products.

use smalti_ir::{FloatFormat, Ir, Op, Result, Type, ensure};

use super::TcGen05MMAOp;
use super::spaces::{element, shape};

/// What a product asks of its operands beyond `[m, k] @ [k, n] -> [m, n]`.
struct Product {
    mixes_fp8: bool,
    row_multiple: i64,
    /// How many rows of `b` go with one column of `a`.
    sparsity: i64,
    /// How many blocks each hold a part of the columns of `b`.
    blocks: i64,
}

const PLAIN: Product = Product { mixes_fp8: true, row_multiple: 1, sparsity: 1, blocks: 1 };

/// The first three operands of `op` are the accumulator, `a` and `b`, each of rank 2.
fn check(ir: &Ir, op: Op, product: &Product) -> Result<()> {
    let [accumulator, a, b] = [0, 1, 2].map(|index| op.operands(ir)[index]);
    let is_fp8 =
        |ty: Type| product.mixes_fp8 && matches!(ty.as_float(ir), Some(FloatFormat::F8E4M3FN | FloatFormat::F8E5M2));
    let left = element(ir, a);
    let right = element(ir, b);
    ensure!(
        left == right || is_fp8(left) && is_fp8(right),
        "'a' holds {}, but 'b' {}",
        left.brief(ir),
        right.brief(ir)
    );

    let [sums, a, b] = [accumulator, a, b].map(|value| shape(ir, value));
    ensure!(a[0] == sums[0], "'a' has {} rows, but the accumulator {}", a[0], sums[0]);
    let rows = a[1].saturating_mul(product.sparsity);
    ensure!(b[0] == rows, "'a' has {} columns, so 'b' must have {rows} rows, but has {}", a[1], b[0]);
    let columns = b[1].saturating_mul(product.blocks);
    ensure!(
        sums[1] == columns,
        "'b' has {} columns, so the accumulator must have {columns}, but has {}",
        b[1],
        sums[1]
    );
    ensure!(sums[0] % product.row_multiple == 0, "its {} rows must be a multiple of {}", sums[0], product.row_multiple);
    Ok(())
}

pub fn verify_wgmma(ir: &Ir, op: Op) -> Result<()> {
    check(ir, op, &Product { row_multiple: 64, ..PLAIN })
}

pub fn verify_mma(ir: &Ir, op: Op) -> Result<()> {
    let [sums, inputs] = [0, 1].map(|index| element(ir, op.operands(ir)[index]));
    let sums_text = sums.display(ir);
    let inputs_text = inputs.display(ir);
    ensure!(
        sums.as_float(ir).is_some() == inputs.as_float(ir).is_some(),
        "cannot add up products of {inputs_text} in {sums_text}"
    );
    check(ir, op, &Product { mixes_fp8: false, ..PLAIN })
}

pub fn verify_tcgen05(ir: &Ir, op: TcGen05MMAOp) -> Result<()> {
    ensure!(op.a_scale(ir).is_some() == op.b_scale(ir).is_some(), "needs both 'a_scale' and 'b_scale', or neither");
    let metadata = op.a_sparse_metadata(ir);
    ensure!(
        metadata.is_none_or(|metadata| shape(ir, metadata) == shape(ir, op.a(ir))),
        "'a_sparse_metadata' must have the shape of 'a'"
    );
    let sparsity = 1 + i64::from(metadata.is_some());
    let blocks = 1 + i64::from(op.collective(ir));
    check(ir, *op, &Product { row_multiple: 32, sparsity, blocks, ..PLAIN })
}
