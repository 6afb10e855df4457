//! The shape dialect: computing with the shapes of tensors.

mod canonical;
mod fold;
mod hooks;
mod library;
mod regions;

use smalti_ir::{Attr, Builder, Context, Result, Type, Value};

include!(concat!(env!("OUT_DIR"), "/shape.rs"));

/// `tensor<COUNTxindex>`
fn extents_type(cx: &Context, count: i64) -> Type {
    cx.tensor(&[count], Type::INDEX)
}

fn extents_attr(cx: &Context, sizes: &[i64]) -> Result<Attr> {
    cx.dense_ints(extents_type(cx, sizes.len() as i64), sizes)
}

/// Builds the constant shape with these sizes, as a tensor of indices.
#[track_caller]
pub fn constant(b: &mut Builder<'_>, sizes: &[i64]) -> Result<Value> {
    let sizes = extents_attr(b, sizes)?;
    const_shape(b, sizes)
}
