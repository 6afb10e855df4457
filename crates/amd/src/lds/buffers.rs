//! Buffers, and the views of them.

use hashbrown::HashSet;
use smalti_ir::{Ir, Op, Result, Type, Value, error};
use smalti_triton::layout::{Extents, Shared};
use smalti_triton::ttg;

use crate::analysis::links;
use crate::kind::Kind;
use crate::tensors::bytes;

fn buffer_type(ir: &Ir, ty: Type) -> Result<ttg::MemDescType> {
    ttg::MemDescType::cast(ir, ty).ok_or_else(|| error!("{} is no buffer", ty.brief(ir)))
}

/// The layout of a new buffer of type `ty`, and its bytes. Axes in front of the layout's own count whole tiles.
pub fn allocation_layout(ir: &Ir, ty: Type) -> Result<(Shared, u64)> {
    let buffer = buffer_type(ir, ty)?;
    let shape = buffer.shape(ir);
    let layout = buffer.layout(ir);
    let (tiles, tile) = shape.split_at(shape.len().saturating_sub(ttg::layout_rank(ir, layout).unwrap_or(shape.len())));
    let shared = Shared::new(ir, layout, tile)?;
    let size = tiles.iter().fold(shared.size() * u64::from(bytes(ir, buffer.element(ir))), |size, &count| {
        size.saturating_mul(count as u64)
    });
    Ok((shared, size))
}

/// Where the elements of the tile that `view` shows lie, counted from its first.
pub fn view_layout(ir: &Ir, mut view: Value) -> Result<Shared> {
    // Back to the allocation, and then forwards through the views. All ways through control flow must show the same.
    let mut steps: Vec<Op> = Vec::new();
    let mut shared = loop {
        match (links::behind(ir, view), view.defining_op(ir)) {
            (Some(link), _) => view = link.sources(ir).next().unwrap_or(view),
            (None, Some(op)) if op.is::<ttg::LocalAllocOp>(ir) => break allocation_layout(ir, view.ty(ir))?.0,
            (None, Some(op)) if Kind::of(ir, op) == Kind::Select => view = op.operands(ir)[1],
            (None, Some(op)) if Kind::of(ir, op).is_view() => {
                steps.push(op);
                view = op.operands(ir)[0];
            }
            _ => return Err(error!("a buffer must come from 'ttg.local_alloc'")),
        }
    };
    for op in steps.into_iter().rev() {
        narrow(ir, op, &mut shared)?;
    }
    Ok(shared)
}

/// Makes `shared` the layout of the view that `op` takes of it.
fn narrow(ir: &Ir, op: Op, shared: &mut Shared) -> Result<()> {
    let old = shared.clone();
    let shape = buffer_type(ir, op.results(ir)[0].ty(ir))?.shape(ir);
    let rank = old.extents.sizes().len();
    let is_one_tile = buffer_type(ir, op.operands(ir)[0].ty(ir))?.shape(ir).len() == rank;
    match (Kind::of(ir, op), op.cast::<ttg::MemdescTransOp>(ir)) {
        (Kind::MemdescReshape, _) if is_one_tile => shared.extents = Extents::new(shape)?,
        (_, Some(trans)) if is_one_tile => *shared = old.transposed(trans.order(ir)),
        (Kind::MemdescIndex | Kind::MemdescSubslice | Kind::MemdescSubview, _) => {
            let extents = Extents::new(&shape[shape.len().saturating_sub(rank)..])?;
            // Only the layout counts here. Where the view starts is for the lowering.
            let dropped = vec![0; rank.saturating_sub(shape.len())];
            let offset =
                |bit: u32| old.offset(old.extents.index(&[&dropped[..], &extents.coordinates(1 << bit)].concat()));
            shared.offsets = (0..extents.bits()).map(offset).collect();
            shared.extents = extents;
        }
        _ => return Err(op.error(ir, "this view of a buffer is not supported")),
    }
    Ok(())
}

/// The allocations that `view` may show.
pub fn allocations_behind(ir: &Ir, view: Value) -> Vec<Op> {
    let mut found = Vec::new();
    let mut pending = vec![view];
    let mut seen = HashSet::new();
    while let Some(value) = pending.pop() {
        if !seen.insert(value) || ttg::MemDescType::cast(ir, value.ty(ir)).is_none() {
            continue;
        }
        match (links::behind(ir, value), value.defining_op(ir)) {
            (Some(link), _) => pending.extend(link.sources(ir)),
            (None, Some(op)) if op.is::<ttg::LocalAllocOp>(ir) => found.push(op),
            (None, op) => pending.extend(op.iter().flat_map(|op| op.operands(ir))),
        }
    }
    found
}
