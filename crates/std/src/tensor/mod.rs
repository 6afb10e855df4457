//! The tensor dialect: making tensors, taking them apart and reshaping them.

mod canonical;
mod fold;
mod slicing;
mod verify;

pub use slicing::{extract_slice, insert_slice, parallel_insert_slice};
use smalti_ir::{Builder, Ir, Result, Shape, Type, Value};

use crate::slices::{self, Grouping, Mixed};

include!(concat!(env!("OUT_DIR"), "/tensor.rs"));

/// The dimensions of a tensor; none if its rank is unknown.
fn shape_of(ir: &Ir, value: Value) -> &[i64] {
    value.ty(ir).shape(ir).unwrap_or_default()
}

/// Builds `tensor.collapse_shape`, which merges each of `groups` into one dimension.
#[track_caller]
pub fn collapse_shape(b: &mut Builder<'_>, source: Value, groups: &[&[i64]]) -> Result<Value> {
    b.check(&[source])?;
    let shape = Grouping(groups.iter().map(|group| group.len()).collect()).collapse(shape_of(b, source));
    let ty = source.ty(b).with_shape(b, &shape);
    CollapseShapeOp::builder(b, source, groups).result_types(&[ty]).value()
}

/// Builds `tensor.expand_shape`, which splits each dimension into one of `groups`, to give `shape`.
#[track_caller]
pub fn expand_shape(b: &mut Builder<'_>, source: Value, groups: &[&[i64]], shape: &[Mixed]) -> Result<Value> {
    b.check(&[source])?;
    let (statics, values) = Mixed::split(shape);
    slices::check_not_negative("size", &statics)?;
    let ty = source.ty(b).with_shape(b, &statics);
    ExpandShapeOp::builder(b, source, groups, &values, &statics).result_types(&[ty]).value()
}

/// Builds `tensor.scatter`. No row of `indices` may repeat.
#[track_caller]
pub fn scatter(b: &mut Builder<'_>, source: Value, dest: Value, indices: Value, dims: &[i64]) -> Result<Value> {
    b.check(&[dest])?;
    let ty = dest.ty(b);
    ScatterOp::builder(b, source, dest, indices, dims).with(ScatterOp::UNIQUE, true).result_types(&[ty]).value()
}

/// `value` as a tensor of type `ty`, through a cast if it has another.
pub(crate) fn cast_to(b: &mut Builder<'_>, value: Value, ty: Type) -> Option<Value> {
    if value.ty(b) == ty {
        return Some(value);
    }
    // Like MLIR's, some verifiers let the element type change, which no cast does.
    if value.ty(b).element(b) == ty.element(b) { cast(b, ty, value).ok() } else { None }
}

/// All that two compatible shapes know.
fn join_shapes(first: &[i64], second: &[i64]) -> Shape {
    first.iter().zip(second).map(|(&first, &second)| first.max(second)).collect()
}
