//! The vector dialect: ops on vectors of any rank.

mod arithmetic;
mod canonical;
mod contract;
mod fold;
mod fold_position;
mod masks;
mod memory;
mod shapes;
mod transfer;

use smalti_ir::{Builder, Result, Value};
pub(crate) use transfer::is_plain_transfer;
pub use transfer::{transfer_read, transfer_write};

use crate::arith::FastMathAttr;
use crate::slices::Mixed;

include!(concat!(env!("OUT_DIR"), "/vector.rs"));

/// Builds `vector.extract` at a constant position.
#[track_caller]
pub fn extract(b: &mut Builder<'_>, source: Value, position: &[i64]) -> Result<Value> {
    ExtractOp::builder(b, source, &[], position).value()
}

/// Builds `vector.extract` at a position whose indices may be values.
#[track_caller]
pub fn extract_at(b: &mut Builder<'_>, source: Value, position: &[Mixed]) -> Result<Value> {
    let (statics, values) = Mixed::split(position);
    ExtractOp::builder(b, source, &values, &statics).value()
}

/// Builds `vector.insert` at a constant position.
#[track_caller]
pub fn insert(b: &mut Builder<'_>, part: Value, dest: Value, position: &[i64]) -> Result<Value> {
    InsertOp::builder(b, part, dest, &[], position).value()
}

/// Builds `vector.insert` at a position whose indices may be values.
#[track_caller]
pub fn insert_at(b: &mut Builder<'_>, part: Value, dest: Value, position: &[Mixed]) -> Result<Value> {
    let (statics, values) = Mixed::split(position);
    InsertOp::builder(b, part, dest, &values, &statics).value()
}
