//! The memref dialect: buffers in memory.

mod canonical;
mod fold;
mod layout;
#[doc(hidden)]
pub mod memory;
mod syntax;
mod verify;
mod views;

pub use fold::SKIP_CASTS;
pub use layout::{Buffer, Strides};
use smalti_ir::{Builder, Result, Type, Value, error};
pub use verify::{check_allocation, check_indices, is_power_of_two};
#[doc(hidden)]
pub use views::{dropped_by, grouping_of, window_parts};

use crate::slices::{self, Mixed};

include!(concat!(env!("OUT_DIR"), "/memref.rs"));

/// The offsets, sizes and strides of a view.
pub type Window<'a> = [&'a [Mixed]; 3];

/// Builds a view of a part of `source` that keeps all its dimensions.
#[track_caller]
pub fn subview(builder: &mut Builder<'_>, source: Value, window: Window<'_>) -> Result<Value> {
    builder.check(&[source])?;
    let [offsets, sizes, strides] = window.map(|list| Mixed::split(list).0);
    let layout =
        Buffer::of(builder, source.ty(builder)).strides().ok_or_else(|| error!("the source has no strides"))?;
    let ty = layout.window(&offsets, &strides).memref(builder, &sizes, source.ty(builder))?;
    subview_with_type(builder, ty, source, window)
}

#[track_caller]
fn subview_with_type(builder: &mut Builder<'_>, ty: Type, source: Value, window: Window<'_>) -> Result<Value> {
    let [offsets, sizes, strides] = window.map(Mixed::split);
    subview_as(builder, ty, source, &offsets.1, &sizes.1, &strides.1, &offsets.0, &sizes.0, &strides.0)
}

/// Builds a view of the storage of `source` with one offset, and a size and stride for each dimension.
#[track_caller]
pub fn reinterpret_cast(builder: &mut Builder<'_>, source: Value, window: Window<'_>) -> Result<Value> {
    builder.check(&[source])?;
    let [offsets, sizes, strides] = window.map(Mixed::split);
    let layout = Strides { offset: offsets.0.first().copied().unwrap_or(0), steps: strides.0.clone() };
    let ty = layout.memref(builder, &sizes.0, source.ty(builder))?;
    reinterpret_cast_as(builder, ty, source, &offsets.1, &sizes.1, &strides.1, &offsets.0, &sizes.0, &strides.0)
}
