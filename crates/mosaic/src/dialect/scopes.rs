//! The ops with regions: their builders and their checks.

use smalti_ir::effects::{Effect, EffectKind, Effects};
use smalti_ir::{Attr, Builder, Ir, Op, OpBuilder, OpView, Result, Type, TypeKind, Types, Value, ensure};

use super::spaces::is_smem;
use super::{AllocaScopeOp, CustomPrimitiveOp, RunScopedOp, SmemAllocAttr, WarpMapOp};

pub static ALLOCATES: Effects =
    Effects(|ir, op, effects| effects.push(Effect { kind: EffectKind::Allocate, on: op.results(ir).first().copied() }));

/// Gives the op the types of what its body returns.
fn returning<V: OpView>(op: OpBuilder<'_, '_, V>) -> Result<V> {
    let add_results = |ir: &mut Ir, op: V| {
        let op: Op = op.into();
        let types: Types = op.children(ir).next_back().into_iter().flat_map(|end| end.operand_types(ir)).collect();
        ir.add_results(op, &types);
        Ok(())
    };
    op.edit(add_results).build()
}

/// Builds `alloca_scope`. What `body` returns are its results.
#[track_caller]
pub fn alloca_scope<R: AsRef<[Value]>>(
    builder: &mut Builder<'_>,
    body: impl FnOnce(&mut Builder<'_>) -> Result<R>,
) -> Result<AllocaScopeOp> {
    let loc = builder.current_loc();
    returning(AllocaScopeOp::builder(builder).region(&[], |builder, _| {
        let results = body(builder)?;
        builder.use_loc(Some(loc));
        super::alloca_scope_return(builder, results.as_ref()).map(drop)
    }))
}

/// Builds `run_scoped`. `body` gets a buffer of each type, and what it returns are the results.
#[track_caller]
pub fn run_scoped<R: AsRef<[Value]>>(
    builder: &mut Builder<'_>,
    buffers: &[(Type, SmemAllocAttr)],
    body: impl FnOnce(&mut Builder<'_>, &[Value]) -> Result<R>,
) -> Result<RunScopedOp> {
    let (types, attrs): (Vec<Type>, Vec<Attr>) = buffers.iter().map(|&(ty, attr)| (ty, Attr::from(attr))).unzip();
    let loc = builder.current_loc();
    returning(RunScopedOp::builder(builder, &attrs).region(&types, |builder, buffers| {
        let results = body(builder, buffers)?;
        builder.use_loc(Some(loc));
        super::return_(builder, results.as_ref()).map(drop)
    }))
}

/// Builds `warp_map`. `body` gets a value for each operand, and may use no other from outside.
#[track_caller]
pub fn warp_map(
    builder: &mut Builder<'_>,
    operands: &[Value],
    body: impl FnOnce(&mut Builder<'_>, &[Value]) -> Result<()>,
) -> Result<WarpMapOp> {
    builder.check(operands)?;
    let types: Types = builder.types_of(operands).collect();
    WarpMapOp::builder(builder, operands).region(&types, body).build()
}

pub fn verify_return(ir: &Ir, op: Op) -> Result<()> {
    let Some(parent) = op.parent_op(ir) else { return Ok(()) };
    let wanted = ir.display_with(|printer| printer.types(parent.result_types(ir)));
    ensure!(
        op.operand_types(ir).eq(parent.result_types(ir)),
        "its operands must have the result types of '{}': ({wanted})",
        parent.name(ir)
    );
    Ok(())
}

pub fn verify_run_scoped(ir: &Ir, op: RunScopedOp) -> Result<()> {
    let attrs = op.buffer_attrs(ir);
    let buffers = op.region(ir).arguments(ir);
    ensure!(
        attrs.len() == buffers.len(),
        "has {} buffers, but {} entries in 'buffer_attrs'",
        buffers.len(),
        attrs.len()
    );
    for (index, (&attr, ty)) in attrs.iter().zip(ir.types_of(buffers)).enumerate() {
        ensure!(
            SmemAllocAttr::cast(ir, attr).is_some(),
            "entry #{index} of 'buffer_attrs' must be a #mosaic_gpu.smem_alloc"
        );
        let fits = is_smem(ir, ty) && ty.has_static_shape(ir);
        ensure!(fits, "buffer #{index} must be a memref of a static shape in shared memory, but is {}", ty.brief(ir));
    }
    Ok(())
}

pub fn verify_custom_primitive(ir: &Ir, op: CustomPrimitiveOp) -> Result<()> {
    let is_vector = |ty: &Type| matches!(ty.kind(ir), TypeKind::Vector { .. });
    for (name, entries, count, what) in [
        ("in_layouts", op.in_layouts(ir), op.operand_types(ir).filter(is_vector).count(), "vector operand"),
        (
            "in_transforms",
            op.in_transforms(ir),
            op.operand_types(ir).filter(|&ty| is_smem(ir, ty)).count(),
            "operand in shared memory",
        ),
        ("out_layouts", op.out_layouts(ir), op.result_types(ir).filter(is_vector).count(), "vector result"),
    ] {
        ensure!(entries.len() == count, "'{name}' must have an entry for each {what}: {count}, not {}", entries.len());
    }
    Ok(())
}
