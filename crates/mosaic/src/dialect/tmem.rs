//! The checks of the ops on tensor memory.

use smalti_ir::{Attr, Context, Ir, Op, Result, Type, Types, ensure};

use super::spaces::{element, shape};
use super::vectors::registers_for;
use super::{AsyncLoadTmemOp, TmemAllocOp};

const CELL_BITS: i64 = 32;
const COLUMNS: i64 = 512;
const ROWS: i64 = 128;

pub fn is_a_multiple_of_4(cx: &Context, attr: Attr) -> bool {
    attr.as_int(cx).is_some_and(|value| value % 4 == 0)
}

pub fn verify_alloc(ir: &Ir, op: TmemAllocOp) -> Result<()> {
    let packing = op.packing(ir);
    let columns = shape(ir, op.result(ir))[1];
    let fills_cell =
        element(ir, op.result(ir)).bit_width(ir).is_some_and(|bits| i64::from(bits) * packing == CELL_BITS);
    ensure!(
        packing == 1 || fills_cell,
        "'packing' must be 1, or the number of elements in {CELL_BITS} bits, but is {packing}"
    );
    ensure!(columns % packing == 0, "its {columns} columns cannot be packed {packing} at a time");
    ensure!(columns / packing <= COLUMNS, "needs {} columns, but tensor memory has {COLUMNS}", columns / packing);
    Ok(())
}

pub fn loaded_types(ir: &Ir, op: AsyncLoadTmemOp) -> Result<Types> {
    let source = op.source(ir);
    let mut types = Types::from_slice(&[registers_for(ir, source.ty(ir))?]);
    if op.reduce(ir).is_some() {
        ensure!(matches!(element(ir, source), Type::F32 | Type::I32), "can reduce only f32 and i32");
        types.push(ir.vector(&shape(ir, source)[..1], element(ir, source)));
    }
    Ok(types)
}

/// Checks a copy of tiles that each fill all rows and `tile_columns` columns, whose source may have `shapes`.
fn check_tiles(ir: &Ir, op: Op, tile_columns: i64, shapes: impl FnOnce(i64, i64) -> Vec<[i64; 4]>) -> Result<()> {
    let [source, destination] = [0, 1].map(|index| shape(ir, op.operands(ir)[index]));
    let is_whole = destination[0] % ROWS == 0 && destination[1] % tile_columns == 0;
    ensure!(
        is_whole,
        "the shape of its destination must be a multiple of [{ROWS}, {tile_columns}], but is {destination:?}"
    );
    let shapes = shapes(destination[0] / ROWS, destination[1] / tile_columns);
    ensure!(
        shapes.iter().any(|shape| shape == source),
        "the shape of its source must be one of {shapes:?}, but is {source:?}"
    );
    Ok(())
}

pub fn verify_scales(ir: &Ir, op: Op) -> Result<()> {
    check_tiles(ir, op, 4, |down, across| vec![[down, across, 32, 16], [1, across, 64, 16]])
}

pub fn verify_sparse_metadata(ir: &Ir, op: Op) -> Result<()> {
    check_tiles(ir, op, 64, |down, across| vec![[down, across, ROWS, 64]])
}
