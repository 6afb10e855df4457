//! The checks of copies between global and shared memory.

use smalti_ir::{Attr, Context, Ir, Result, Type, Value, ensure};

use super::spaces::{check_same_elements, element, shape};
use super::{AsyncLoadIm2colOp, AsyncLoadOp, AsyncPrefetchOp, AsyncStoreOp, OOBFillMode};

/// In `slice_lengths`, a dimension that is indexed and dropped.
const DROPPED: i64 = -1;

pub fn is_distinct(cx: &Context, attr: Attr) -> bool {
    let items = attr.as_array(cx).unwrap_or_default();
    items.len() <= 3 && items.iter().enumerate().all(|(index, item)| !items[..index].contains(item))
}

pub fn is_slice_lengths(cx: &Context, attr: Attr) -> bool {
    attr.as_int_array(cx, Type::I64).is_some_and(|lengths| lengths.iter().all(|&length| length >= DROPPED))
}

fn check_count(name: &str, count: usize, wanted: usize) -> Result<()> {
    ensure!(count == wanted, "'{name}' must have {wanted} entries, but has {count}");
    Ok(())
}

fn check_slice(ir: &Ir, global: Value, shared: Value, indices: &[Value], lengths: &[i64]) -> Result<()> {
    let rank = shape(ir, global).len();
    let shared_rank = shape(ir, shared).len();
    check_count("indices", indices.len(), rank)?;
    check_count("slice_lengths", lengths.len(), rank)?;
    let kept = lengths.iter().filter(|&&length| length != DROPPED).count();
    ensure!(kept == shared_rank, "its slice has rank {kept}, but the memref in shared memory has rank {shared_rank}");
    let mut gathered =
        indices.iter().zip(lengths).filter_map(|(&index, &length)| Some((*shape(ir, index).first()?, length)));
    if let Some((count, length)) = gathered.next() {
        ensure!(gathered.next().is_none(), "only one of its indices may be a vector");
        ensure!(
            count == length,
            "its vector of {count} indices must be as long as the slice, which has {length} there"
        );
    }
    Ok(())
}

pub fn verify_load(ir: &Ir, op: AsyncLoadOp) -> Result<()> {
    check_same_elements(ir, *op)?;
    let is_in_bounds = op.oob_fill_mode(ir) == OOBFillMode::PromiseInBounds;
    ensure!(op.barrier(ir).is_some() || is_in_bounds, "without a barrier, 'oob_fill_mode' must be promise_in_bounds");
    check_slice(ir, op.source(ir), op.destination(ir), op.indices(ir), op.slice_lengths(ir))
}

pub fn verify_store(ir: &Ir, op: AsyncStoreOp) -> Result<()> {
    check_same_elements(ir, *op)?;
    ensure!(
        op.gmem_peer_id(ir).is_none() || !op.is_global_broadcast(ir),
        "cannot both name a peer and broadcast to all"
    );
    check_slice(ir, op.destination(ir), op.source(ir), op.indices(ir), op.slice_lengths(ir))
}

pub fn verify_prefetch(ir: &Ir, op: AsyncPrefetchOp) -> Result<()> {
    check_count("indices", op.indices(ir).len(), shape(ir, op.source(ir)).len())
}

pub fn verify_im2col(ir: &Ir, op: AsyncLoadIm2colOp) -> Result<()> {
    check_same_elements(ir, *op)?;
    let bytes =
        element(ir, op.source(ir)).bit_width(ir).filter(|bits| bits % 8 == 0).map_or(0, |bits| i64::from(bits / 8));
    ensure!(bytes > 0, "its elements must be numbers of whole bytes");
    let (&columns, outer) = shape(ir, op.destination(ir)).split_last().unwrap_or((&0, &[]));
    let rows = outer.iter().fold(1i64, |rows, &size| rows.saturating_mul(size.max(0)));
    ensure!((1..=1024).contains(&rows), "its destination must have 1 to 1024 rows");
    ensure!((1..=256).contains(&columns), "its destination must have 1 to 256 columns, but has {columns}");
    ensure!(
        columns * bytes % 16 == 0,
        "a row of its destination must be a multiple of 16 bytes, but has {}",
        columns * bytes
    );

    let rank = shape(ir, op.source(ir)).len();
    let lower = op.window_lower_bounds(ir);
    let upper = op.window_upper_bounds(ir);
    let strides = op.window_strides(ir);
    check_count("indices", op.indices(ir).len(), rank)?;
    check_count("filter_offsets", op.filter_offsets(ir).len(), rank - 2)?;
    for (name, list) in [("window_lower_bounds", lower), ("window_upper_bounds", upper), ("window_strides", strides)] {
        check_count(name, list.len(), rank - 2)?;
    }
    ensure!(
        strides.iter().all(|stride| (1..=8).contains(stride)),
        "its window strides must be 1 to 8, but are {strides:?}"
    );
    // The spatial dimensions share 16 bits for each corner of the window.
    let limit = 1 << (16 / (rank - 2) - 1);
    let fits = lower.iter().chain(upper).all(|bound| (-limit..limit).contains(bound));
    ensure!(fits, "at rank {rank}, its window bounds must be {} to {}", -limit, limit - 1);
    Ok(())
}
