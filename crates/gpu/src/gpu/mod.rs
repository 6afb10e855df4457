//! The gpu dialect: kernels for any GPU, and the host code that launches them.

mod canonical;
mod launch;
mod syntax;
mod verify;

use smalti_ir::effects::{Effect, EffectKind, Effects, Speculation};
use smalti_ir::interfaces::Inlinable;
use smalti_ir::{Attr, Builder, Context, Ir, Op, Result, Type, Value};
use smalti_std::memref::{self, memory};
pub(crate) use verify::check_rows;

include!(concat!(env!("OUT_DIR"), "/gpu.rs"));

static INLINABLE: Inlinable = Inlinable::ALWAYS;
/// Which lane is the first active one depends on the control flow around the op.
static FROM_FIXED_LANE: Speculation = Speculation(|ir, op| op.operands(ir).len() > 1);
static WRITES_ELSEWHERE: Effects = Effects(|_, _, list| list.push(Effect { kind: EffectKind::Write, on: None }));

/// The address space that the memory space of a memref names, if it is one of this dialect.
pub fn address_space(cx: &Context, space: Option<Attr>) -> Option<AddressSpace> {
    Some(AddressSpaceAttr::cast(cx, space?)?.value(cx))
}

/// Whether `op` is a function that can be launched.
pub fn is_kernel(ir: &Ir, op: Op) -> bool {
    op.cast::<FuncOp>(ir).is_some_and(|function| function.kernel(ir)) || op.attr(ir, "gpu.kernel").is_some()
}

/// Where a thread of a launch is, each along x, y and z.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Coordinates {
    /// The position of its block in the grid.
    pub block: [Value; 3],
    /// Its position in the block.
    pub thread: [Value; 3],
}

/// Builds a launch of `body` on `grid` blocks of `block` threads, which the host waits for.
#[track_caller]
pub fn launch(
    builder: &mut Builder<'_>,
    [grid_x, grid_y, grid_z]: [Value; 3],
    [block_x, block_y, block_z]: [Value; 3],
    body: impl FnOnce(&mut Builder<'_>, Coordinates) -> Result<()>,
) -> Result<LaunchOp> {
    let fill = |builder: &mut Builder<'_>, ids: &[Value]| {
        body(builder, Coordinates { block: [ids[0], ids[1], ids[2]], thread: [ids[3], ids[4], ids[5]] })?;
        terminator(builder).map(drop)
    };
    LaunchOp::builder(builder, &[], grid_x, grid_y, grid_z, block_x, block_y, block_z, None, None, None, None, None)
        .region(&[Type::INDEX; 12], fill)
        .build()
}
