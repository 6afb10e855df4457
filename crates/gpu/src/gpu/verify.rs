//! The checks of functions, memory ops and the ops that run on the device.

use smalti_ir::{
    Attr, Context, DYNAMIC, Function, Ir, NamedAttr, Op, Result, Type, TypeKind, Value, Verifier, bail, builtin,
    ensure, rules,
};
use smalti_std::memref::{self, Buffer};

use super::syntax::WORKGROUP_COUNT;
use super::{
    AddressSpace, AllReduceOp, AllocOp, BarrierOp, BarrierScope, BroadcastSource, DynamicSharedMemoryOp, FuncOp,
    MemcpyOp, MemsetOp, MmaMatrixType, Reduction, RotateOp, SubgroupBroadcastOp, SubgroupMmaComputeOp,
    SubgroupMmaLoadMatrixOp, SubgroupMmaStoreMatrixOp, SubgroupReduceOp, WarpExecuteOnLane0Op, YieldOp, address_space,
};

/// Marks a module whose functions launch kernels.
pub const CONTAINER: &str = "gpu.container_module";

pub fn is_filled(cx: &Context, attr: Attr) -> bool {
    rules::length(cx, attr) != Some(0)
}

pub fn is_fixed(cx: &Context, ty: Type) -> bool {
    !matches!(ty.kind(cx), TypeKind::Vector { scalable, .. } if scalable.contains(&true))
}

pub fn dialect_attr(verifier: &Verifier<'_>, op: Op, entry: NamedAttr) -> Result<()> {
    match entry.name.as_str(verifier) {
        CONTAINER if !op.is::<builtin::ModuleOp>(verifier) => bail!("only a builtin.module can have '{CONTAINER}'"),
        name @ ("gpu.known_block_size" | "gpu.known_grid_size" | "gpu.known_cluster_size") => {
            let extents = entry.value.as_int_array(verifier, Type::I32);
            ensure!(
                extents.is_some_and(|extents| extents.len() == 3),
                "'{name}' must be an array<i32> of three extents"
            );
        }
        _ => {}
    }
    Ok(())
}

/// The buffers of the workgroup and of each thread, which come after the first `skipped` arguments of the body of `op`.
pub fn attributions(ir: &Ir, op: Op, skipped: usize) -> Option<[&[Value]; 2]> {
    let count = op.attr(ir, WORKGROUP_COUNT).and_then(|count| count.as_int(ir)).unwrap_or(0);
    op.regions(ir).first()?.arguments(ir).get(skipped..)?.split_at_checked(count.try_into().ok()?).map(Into::into)
}

pub fn check_attributions(ir: &Ir, op: Op, skipped: usize) -> Result<()> {
    let Some(lists) = attributions(ir, op, skipped) else {
        bail!("the body must take {skipped} arguments, and then one for each buffer of the workgroup");
    };
    for (buffers, wanted) in lists.into_iter().zip([AddressSpace::Workgroup, AddressSpace::Private]) {
        let fits = |buffer: Buffer<'_>| {
            buffer.is_ranked && address_space(ir, buffer.space).is_none_or(|space| space == wanted)
        };
        ensure!(
            ir.types_of(buffers).all(|ty| fits(Buffer::of(ir, ty))),
            "each {} buffer must be a memref in that address space",
            wanted.keyword()
        );
    }
    Ok(())
}

pub fn func(ir: &Ir, op: FuncOp) -> Result<()> {
    let (inputs, outputs) = op.function_type(ir).as_function(ir).unwrap_or_default();
    ensure!(outputs.is_empty() || !super::is_kernel(ir, *op), "a kernel cannot have results");
    check_attributions(ir, *op, inputs.len())
}

pub fn returned(ir: &Ir, op: Op) -> Result<()> {
    let function = op.parent_op(ir).and_then(|parent| Function::of(ir, parent));
    let fits = function.is_none_or(|function| op.operand_types(ir).eq(function.outputs(ir).iter().copied()));
    ensure!(fits, "the operands must have the types of the function's results");
    Ok(())
}

pub fn alloc(ir: &Ir, op: AllocOp) -> Result<()> {
    memref::check_allocation(ir, op.memref(ir), op.dynamic_sizes(ir), op.symbol_operands(ir).len())
}

pub fn memcpy(ir: &Ir, op: MemcpyOp) -> Result<()> {
    let target = op.dst(ir).ty(ir);
    let source = op.src(ir).ty(ir);
    ensure!(target.element(ir) == source.element(ir), "both buffers must have one element type");
    ensure!(target.has_compatible_shape(ir, source), "both buffers must have one shape");
    Ok(())
}

pub fn memset(ir: &Ir, op: MemsetOp) -> Result<()> {
    ensure!(
        op.dst(ir).ty(ir).element(ir) == op.value(ir).ty(ir).element(ir),
        "the value must have the buffer's element type"
    );
    Ok(())
}

pub fn shared_memory(ir: &Ir, op: DynamicSharedMemoryOp) -> Result<()> {
    let buffer = Buffer::of(ir, op.result_memref(ir).ty(ir));
    let fits = buffer.shape == [DYNAMIC] && address_space(ir, buffer.space) == Some(AddressSpace::Workgroup);
    ensure!(fits, "the result must be memref<?xi8, #gpu.address_space<workgroup>>");
    Ok(())
}

pub fn barrier(ir: &Ir, op: BarrierOp) -> Result<()> {
    ensure!(
        op.named_barrier(ir).is_none() || op.scope(ir) == BarrierScope::Workgroup,
        "a named barrier must have the scope of a workgroup"
    );
    Ok(())
}

fn check_reduction(ir: &Ir, reduction: Reduction, value: Value) -> Result<()> {
    let ty = value.ty(ir).element(ir);
    let keyword = reduction.keyword();
    let fits =
        matches!(reduction, Reduction::Add | Reduction::Mul) || keyword.ends_with('f') == ty.as_float(ir).is_some();
    ensure!(fits, "'{keyword}' cannot combine values of type {}", ty.display(ir));
    Ok(())
}

pub fn all_reduce(ir: &Ir, op: AllReduceOp) -> Result<()> {
    let body = op.body(ir);
    let ty = op.value(ir).ty(ir);
    ensure!(body.is_empty(ir) == op.op(ir).is_some(), "there must be either a reduction by name or a body");
    if let Some(reduction) = op.op(ir) {
        return check_reduction(ir, reduction, op.value(ir));
    }
    ensure!(ir.types_of(body.arguments(ir)).eq([ty; 2]), "the body must take two arguments of type {}", ty.display(ir));
    let yields = || body.blocks(ir).filter_map(|block| block.last_op(ir)?.cast::<YieldOp>(ir));
    ensure!(
        yields().count() > 0 && yields().all(|exit| exit.operand_types(ir).eq([ty])),
        "the body must yield one {}",
        ty.display(ir)
    );
    Ok(())
}

pub fn subgroup_reduce(ir: &Ir, op: SubgroupReduceOp) -> Result<()> {
    ensure!(op.cluster_size(ir).is_some() || op.cluster_stride(ir) == 1, "a cluster with a stride needs a size");
    check_reduction(ir, op.op(ir), op.value(ir))
}

pub fn rotate(ir: &Ir, op: RotateOp) -> Result<()> {
    ensure!(op.offset(ir) < op.width(ir), "the offset must be less than the width");
    Ok(())
}

pub fn broadcast(ir: &Ir, op: SubgroupBroadcastOp) -> Result<()> {
    let is_specific = op.broadcast_type(ir) == BroadcastSource::SpecificLane;
    ensure!(op.lane(ir).is_some() == is_specific, "a lane must be given just for 'specific_lane'");
    Ok(())
}

/// Whether `lanes` values of type `piece` make up one of type `whole`.
fn is_distributed(cx: &Context, whole: Type, piece: Type, lanes: i64) -> bool {
    let ratio = |(&whole, &piece): (&i64, &i64)| whole.checked_div(piece).filter(|ratio| ratio * piece == whole);
    let are_vectors = [whole, piece].iter().all(|&ty| rules::vector(cx, ty, |_, _| true));
    let mut sizes = whole.shape(cx).unwrap_or_default().iter().zip(piece.shape(cx).unwrap_or_default());
    let are_alike = are_vectors && whole.rank(cx) == piece.rank(cx) && whole.element(cx) == piece.element(cx);
    whole == piece
        || (are_alike && sizes.try_fold(1i64, |count, sizes| count.checked_mul(ratio(sizes)?)) == Some(lanes))
}

pub fn on_lane_0(ir: &Ir, op: WarpExecuteOnLane0Op) -> Result<()> {
    let body = op.warp_region(ir);
    let Some(exit) = body.ops(ir).next_back().filter(|exit| exit.is::<YieldOp>(ir)) else {
        bail!("the body must end with gpu.yield")
    };
    for (noun, wholes, pieces) in
        [("operand", body.arguments(ir), op.args(ir)), ("result", exit.operands(ir), Op::results(*op, ir))]
    {
        let fits = ir
            .types_of(wholes)
            .zip(ir.types_of(pieces))
            .all(|(whole, piece)| is_distributed(ir, whole, piece, op.warp_size(ir)));
        ensure!(
            fits && wholes.len() == pieces.len(),
            "each {noun} must be a value of the body, or one lane's piece of it"
        );
    }
    Ok(())
}

pub fn matrix_type(cx: &Context, ty: MmaMatrixType) -> Result<()> {
    ensure!(["AOp", "BOp", "COp"].contains(&ty.role(cx)), "the role of a matrix must be \"AOp\", \"BOp\" or \"COp\"");
    ensure!(ty.shape(cx).len() == 2, "a matrix must have two dimensions");
    let element = ty.element(cx);
    let is_byte = rules::width(cx, element, &[8]) && (rules::signed(cx, element) || rules::unsigned(cx, element));
    let is_allowed = is_byte
        || (rules::integer(cx, element) && rules::width(cx, element, &[32]))
        || [Type::F16, Type::F32, Type::F64].contains(&element);
    ensure!(is_allowed, "the elements of a matrix must be si8, ui8, i32, f16, f32 or f64");
    Ok(())
}

pub fn matrix_element(cx: &Context, ty: Type) -> Result<Type> {
    Ok(MmaMatrixType::cast(cx, ty).map_or(ty, |matrix| matrix.element(cx)))
}

/// The shape of a matrix that must have this role.
fn shape_in_role<'a>(ir: &'a Ir, value: Value, role: &str) -> Result<&'a [i64]> {
    let Some(matrix) = MmaMatrixType::cast(ir, value.ty(ir)).filter(|matrix| matrix.role(ir) == role) else {
        bail!("{} must have the role \"{role}\"", value.ty(ir).display(ir));
    };
    Ok(matrix.shape(ir))
}

/// Checks that the elements of each row of `buffer` lie side by side.
pub fn check_rows(ir: &Ir, buffer: Value) -> Result<()> {
    let is_dense =
        Buffer::of(ir, buffer.ty(ir)).strides().is_some_and(|layout| layout.steps.last().is_none_or(|&step| step == 1));
    ensure!(is_dense, "the last dimension of {} must have stride 1", buffer.ty(ir).display(ir));
    Ok(())
}

pub fn load_matrix(ir: &Ir, op: SubgroupMmaLoadMatrixOp) -> Result<()> {
    check_rows(ir, op.src_memref(ir))
}

pub fn store_matrix(ir: &Ir, op: SubgroupMmaStoreMatrixOp) -> Result<()> {
    shape_in_role(ir, op.src(ir), "COp")?;
    check_rows(ir, op.dst_memref(ir))
}

pub fn matrix_product(ir: &Ir, op: SubgroupMmaComputeOp) -> Result<()> {
    let shapes = [
        shape_in_role(ir, op.op_a(ir), "AOp")?,
        shape_in_role(ir, op.op_b(ir), "BOp")?,
        shape_in_role(ir, op.op_c(ir), "COp")?,
    ];
    let fits = matches!(shapes, [[rows, inner], [other_inner, columns], sum] if inner == other_inner && sum == [*rows, *columns]);
    ensure!(fits, "the shapes must be MxK, KxN and MxN");
    Ok(())
}
