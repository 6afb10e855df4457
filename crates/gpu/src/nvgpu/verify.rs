//! What the hardware asks of shapes, types and memory spaces.

use smalti_ir::{Context, FloatFormat, Ir, Op, Result, Type, Value, bail, ensure, error, rules};
use smalti_std::memref::{Buffer, check_indices};

use super::{
    DeviceAsyncCopyOp, ExtfOp, Interleave, LdmatrixOp, MmaSpSyncOp, RcpOp, Swizzle, TensormapDescriptorType,
    TmaAsyncLoadOp, TmaAsyncStoreOp, TmaCreateDescriptorOp, TruncfOp, WarpgroupAccumulatorType,
    WarpgroupDescriptorType, WarpgroupGenerateDescriptorOp, WarpgroupMmaOp, WarpgroupMmaStoreOp,
};
use crate::gpu::{AddressSpace, address_space, check_rows};
use crate::nvvm::{Rounding, Saturation};

const WARP_SIZE: i64 = 32;
/// The number by which LLVM knows shared memory.
const SHARED_SPACE: i64 = 3;
const MAX_TILE_RANK: usize = 5;

fn shape(cx: &Context, ty: Type) -> &[i64] {
    ty.shape(cx).unwrap_or_default()
}

fn element_bits(cx: &Context, ty: Type) -> i64 {
    ty.element(cx).bit_width(cx).unwrap_or(0).into()
}

fn check_shared(cx: &Context, ty: Type) -> Result<()> {
    let space = Buffer::of(cx, ty).space;
    let is_shared = address_space(cx, space) == Some(AddressSpace::Workgroup)
        || space.and_then(|it| it.as_int(cx)) == Some(SHARED_SPACE);
    ensure!(is_shared, "{} must be in shared memory", ty.display(cx));
    Ok(())
}

pub fn ldmatrix(ir: &Ir, op: LdmatrixOp) -> Result<()> {
    let source = op.src_memref(ir).ty(ir);
    let result = op.res(ir).ty(ir);
    check_shared(ir, source)?;
    let bits = element_bits(ir, result);
    ensure!(
        source.element(ir) == result.element(ir) && (1..=32).contains(&bits),
        "the source and the result must have one element type, of at most 32 bits"
    );
    ensure!(bits == 16 || !op.transpose(ir), "only elements of 16 bits can be transposed");
    ensure!(
        shape(ir, result) == [op.num_tiles(ir), 32 / bits],
        "the result must have the shape {}x{}",
        op.num_tiles(ir),
        32 / bits
    );
    Ok(())
}

pub fn metadata_type(cx: &Context, _: Type) -> Result<Type> {
    Ok(cx.vector(&[2], Type::I16))
}

/// The tensor cores multiply tiles of 8x8 results at a time, with 128 bits along the inner dimension or 256 for f64.
pub fn warp_product(ir: &Ir, op: Op) -> Result<()> {
    let [a, b, c] = [0, 1, 2].map(|index| op.operands(ir)[index].ty(ir));
    let element = a.element(ir);
    let bits = element_bits(ir, a);
    let is_sparse = op.is::<MmaSpSyncOp>(ir);
    ensure!(element == b.element(ir), "A and B must have one element type");
    let (depth, per_thread) = match element {
        Type::F64 if !is_sparse => (4, 1),
        Type::F32 | Type::BF16 | Type::F16 => (128 / bits, 32 / bits),
        _ if rules::integer(ir, element) && matches!(bits, 4 | 8) => (128 / bits, 32 / bits),
        _ => bail!("the elements must be i4, i8, f16, bf16 or f32, or f64 in a dense product"),
    };
    ensure!(element == Type::F32 || op.attr(ir, "tf32Enabled").is_none(), "only f32 can be multiplied as tf32");
    let sizes = op.attr(ir, "mmaShape").and_then(|sizes| sizes.as_array(ir)).unwrap_or_default();
    let [m, n, k] =
        [0, 1, 2].map(|index| sizes.get(index).and_then(|size| size.as_int(ir)).unwrap_or(0).clamp(0, 1 << 20));
    let thinning = if is_sparse { 2 } else { 1 };
    for (name, ty, wanted, count) in [
        ("A", a, [(m / 8) * (k / depth) / thinning, per_thread], m * k / thinning),
        ("B", b, [(k / depth) * (n / 8), per_thread], k * n),
        ("C", c, [(m / 8) * (n / 8), 2], m * n),
    ] {
        ensure!(
            wanted[0] * wanted[1] * WARP_SIZE == count,
            "the tensor cores cannot multiply in the shape [{m}, {n}, {k}]"
        );
        ensure!(
            shape(ir, ty) == wanted,
            "each thread's part of {name} must have the shape {}x{}",
            wanted[0],
            wanted[1]
        );
    }
    Ok(())
}

pub fn async_copy(ir: &Ir, op: DeviceAsyncCopyOp) -> Result<()> {
    for (buffer, indices) in [(op.src(ir), op.src_indices(ir)), (op.dst(ir), op.dst_indices(ir))] {
        check_rows(ir, buffer)?;
        check_indices(ir, buffer, indices.len())?;
    }
    let target = op.dst(ir).ty(ir);
    check_shared(ir, target)?;
    ensure!(target.element(ir) == op.src(ir).ty(ir).element(ir), "both buffers must have one element type");
    let bytes = op.dst_elements(ir).saturating_mul(element_bits(ir, target)) / 8;
    ensure!(matches!(bytes, 4 | 8 | 16), "a copy must move 4, 8 or 16 bytes, but this moves {bytes}");
    ensure!(bytes == 16 || !op.bypass_l1(ir), "only a copy of 16 bytes can bypass the L1 cache");
    Ok(())
}

/// Checks the type of a descriptor of tiles, and returns it.
fn tile_map(ir: &Ir, descriptor: Value) -> Result<TensormapDescriptorType> {
    let map =
        TensormapDescriptorType::cast(ir, descriptor.ty(ir)).ok_or_else(|| error!("this is no descriptor of tiles"))?;
    let tile = map.tensor(ir);
    ensure!(map.interleave(ir) == Interleave::None, "tiles cannot be interleaved");
    check_shared(ir, tile)?;
    ensure!(shape(ir, tile).iter().all(|size| (1..=256).contains(size)), "each size of a tile must be from 1 to 256");
    if let ([_, .., row], true) = (shape(ir, tile), map.swizzle(ir) != Swizzle::None) {
        let bytes = 16 << map.swizzle(ir).value();
        ensure!(
            row * element_bits(ir, tile) / 8 == bytes,
            "with this swizzle, a row of a tile must have {bytes} bytes"
        );
    }
    Ok(map)
}

fn check_tile_copy(ir: &Ir, descriptor: Value, buffer: Value, coordinates: &[Value]) -> Result<()> {
    let tile = tile_map(ir, descriptor)?.tensor(ir);
    let buffer = buffer.ty(ir);
    check_shared(ir, buffer)?;
    ensure!(
        tile.element(ir) == buffer.element(ir) && tile.shape(ir) == buffer.shape(ir),
        "the buffer must have the shape and element type of a tile"
    );
    let row_bits = shape(ir, tile).last().map_or(0, |row| row * element_bits(ir, tile));
    ensure!(row_bits / 8 % 16 == 0, "a row of a tile must be a multiple of 16 bytes");
    let fits = coordinates.len() == shape(ir, tile).len() && coordinates.len() <= MAX_TILE_RANK;
    ensure!(fits, "there must be a coordinate for each dimension of a tile, and at most {MAX_TILE_RANK}");
    Ok(())
}

pub fn tile_load(ir: &Ir, op: TmaAsyncLoadOp) -> Result<()> {
    check_tile_copy(ir, op.tensor_map_descriptor(ir), op.dst(ir), op.coordinates(ir))
}

pub fn tile_store(ir: &Ir, op: TmaAsyncStoreOp) -> Result<()> {
    check_tile_copy(ir, op.tensor_map_descriptor(ir), op.src(ir), op.coordinates(ir))
}

pub fn create_descriptor(ir: &Ir, op: TmaCreateDescriptorOp) -> Result<()> {
    ensure!(op.box_dimensions(ir).len() <= MAX_TILE_RANK, "a tile can have at most {MAX_TILE_RANK} dimensions");
    tile_map(ir, op.tensor_map(ir)).map(drop)
}

pub fn generate_descriptor(ir: &Ir, op: WarpgroupGenerateDescriptorOp) -> Result<()> {
    ensure!(
        tile_map(ir, op.tensor_map(ir))?.swizzle(ir) == Swizzle::Swizzle128b,
        "the tiles must have the swizzle of 128 bytes"
    );
    Ok(())
}

/// The vector of an accumulator, or the memref of a descriptor.
fn matrix(ir: &Ir, value: Value) -> Type {
    let ty = value.ty(ir);
    let described = WarpgroupDescriptorType::cast(ir, value.ty(ir));
    described
        .map(|it| it.tensor(ir))
        .or_else(|| Some(WarpgroupAccumulatorType::cast(ir, ty)?.fragmented(ir)))
        .unwrap_or(ty)
}

fn check_columns(cx: &Context, matrix: Type, columns: i64) -> Result<()> {
    let is_narrow_integer = rules::integer(cx, matrix.element(cx)) && element_bits(cx, matrix) <= 8;
    let step = if is_narrow_integer && columns > 24 { 16 } else { 8 };
    ensure!(
        (8..=256).contains(&columns) && columns % step == 0,
        "the number of columns must be a multiple of {step} up to 256"
    );
    Ok(())
}

pub fn init_accumulator(ir: &Ir, op: Op) -> Result<()> {
    let accumulator = matrix(ir, op.results(ir)[0]);
    let &[rows, columns] = shape(ir, accumulator) else { bail!("an accumulator must have rank 2") };
    ensure!(rows % 64 == 0, "the number of rows must be a multiple of 64");
    check_columns(ir, accumulator, columns)
}

pub fn warpgroup_product(ir: &Ir, op: WarpgroupMmaOp) -> Result<()> {
    ensure!(!op.transpose_a(ir) || op.transpose_b(ir), "A can be transposed only if B is");
    let [a, b, c, d] =
        [op.descriptor_a(ir), op.descriptor_b(ir), op.matrix_c(ir), op.matrix_d(ir)].map(|value| matrix(ir, value));
    ensure!(c == d, "the result must have the type of the accumulator");
    let columns = match [a, b, c].map(|ty| shape(ir, ty)) {
        [&[rows, inner], &[other_inner, columns], sum] if inner == other_inner && sum == [rows, columns] => columns,
        _ => bail!("the shapes must be MxK, KxN and MxN"),
    };
    let factor = a.element(ir);
    let sum = c.element(ir);
    let is_allowed = factor == b.element(ir)
        && (sum == Type::F32 || sum == Type::F16 || sum == Type::BF16)
        && match factor {
            Type::F16 => sum != Type::BF16,
            Type::BF16 => sum != Type::F16,
            _ => factor.as_float(ir) == Some(FloatFormat::TF32) && sum == Type::F32,
        };
    let is_fp8 = |ty: Type| matches!(ty.element(ir).as_float(ir), Some(FloatFormat::F8E5M2 | FloatFormat::F8E4M3FN));
    ensure!(
        is_allowed || (is_fp8(a) && is_fp8(b) && [Type::F16, Type::F32].contains(&sum)),
        "the tensor cores cannot add products of {} to {}",
        factor.display(ir),
        sum.display(ir)
    );
    check_columns(ir, b, columns)
}

pub fn store_accumulator(ir: &Ir, op: WarpgroupMmaStoreOp) -> Result<()> {
    let accumulator = matrix(ir, op.matrix_d(ir));
    ensure!(accumulator.element(ir) == Type::F32, "only an accumulator of f32 can be stored");
    ensure!(
        accumulator.shape(ir) == op.dst_memref(ir).ty(ir).shape(ir),
        "the buffer must have the shape of the accumulator"
    );
    Ok(())
}

pub fn reciprocal(ir: &Ir, op: RcpOp) -> Result<()> {
    ensure!(
        op.approx(ir) && op.ftz(ir) && op.rounding(ir) == Rounding::None,
        "only 'approx' with 'ftz' and no rounding is supported"
    );
    Ok(())
}

/// The element types at both ends of a conversion between one shape, where `wide` has more bits, and at least 16.
fn converted(ir: &Ir, narrow: Value, wide: Value) -> Result<(Type, Type)> {
    let narrow = narrow.ty(ir);
    let wide = wide.ty(ir);
    ensure!(narrow.shape(ir) == wide.shape(ir), "the operand and the result must have one shape");
    let bits = element_bits(ir, wide);
    let narrow = narrow.element(ir);
    let wide = wide.element(ir);
    ensure!(
        matches!(bits, 16 | 32 | 64) && element_bits(ir, narrow) < bits,
        "{} must be wider than {}, with 16, 32 or 64 bits",
        wide.display(ir),
        narrow.display(ir)
    );
    Ok((narrow, wide))
}

fn is_exponent_only(cx: &Context, ty: Type) -> bool {
    ty.as_float(cx) == Some(FloatFormat::F8E8M0FNU)
}

pub fn extend(ir: &Ir, op: ExtfOp) -> Result<()> {
    let (from, to) = converted(ir, op.in_(ir), op.out(ir))?;
    ensure!(
        !is_exponent_only(ir, from) || [Type::BF16, Type::F32].contains(&to),
        "f8E8M0FNU extends only to bf16 and f32"
    );
    ensure!(op.rnd(ir) == Rounding::Rn, "the rounding must be 'rn'");
    ensure!(!op.relu(ir) || to != Type::BF16, "'relu' cannot give bf16");
    Ok(())
}

pub fn truncate(ir: &Ir, op: TruncfOp) -> Result<()> {
    let (to, from) = converted(ir, op.out(ir), op.in_(ir))?;
    let rounding = op.rnd(ir);
    let allowed: &[Rounding] = match () {
        () if is_exponent_only(ir, to) => &[Rounding::Rz, Rounding::Rp],
        () if from == Type::F32 && element_bits(ir, to) == 16 => &[Rounding::Rn, Rounding::Rz, Rounding::Rs],
        () => &[Rounding::Rn],
    };
    ensure!(
        allowed.contains(&rounding),
        "'{}' cannot round {} to {}",
        rounding.keyword(),
        from.display(ir),
        to.display(ir)
    );
    ensure!(
        op.random_bits(ir).is_some() == (rounding == Rounding::Rs),
        "there must be random bits just for the rounding 'rs'"
    );
    ensure!(op.sat(ir) != Saturation::Sat, "the saturation must be 'none' or 'satfinite'");
    Ok(())
}
