//! Builds a Hopper matmul in the Mosaic GPU dialect, and writes it as bytecode for JAX to lay out and lower.
//!
//!     cargo run -p smalti-examples --example hopper_matmul -- matmul.mlirbc
//!
//! Each block computes one tile of `c = a @ b`: TMA brings tiles of `a` and `b` to shared memory, a barrier tells when
//! they are there, and wgmma multiplies them.

use smalti::gpu::{self, AddressSpace, AddressSpaceAttr};
use smalti::mosaic_gpu::{self as mgpu, AsyncLoadOp, AsyncStoreOp, BarrierType};
use smalti::{Attr, Builder, Ir, Op, Result, Type, Value, arith, builtin, bytecode, func, llvm, nvvm, scf};

const M: i64 = 256;
const N: i64 = 256;
const K: i64 = 512;
const TILE: i64 = 64;
const TILE_BYTES: i64 = TILE * TILE * 2;
/// Shared memory holds three tiles, and then the barrier.
const BARRIER_OFFSET: i64 = 3 * TILE_BYTES;
const WARPGROUP: i64 = 128;

fn int(b: &mut Builder<'_>, ty: Type, value: i64) -> Result<Value> {
    let value = b.int(ty, value)?;
    arith::constant(b, value)
}

fn reinterpret(b: &mut Builder<'_>, value: Value, ty: Type) -> Result<Value> {
    builtin::UnrealizedConversionCastOp::builder(b, &[value]).result_types(&[ty]).value()
}

fn ptx(b: &mut Builder<'_>, text: &str) -> Result<()> {
    llvm::InlineAsmOp::builder(b, &[], text, "").with(llvm::InlineAsmOp::HAS_SIDE_EFFECTS, true).build().map(drop)
}

fn shared(b: &Builder<'_>, shape: &[i64], element: Type) -> Result<Type> {
    b.memref(shape, element, None, Some(AddressSpaceAttr::new(b, AddressSpace::Workgroup)?.into()))
}

/// The matrix that entry `index` of the list of `buffers` points at.
fn matrix(b: &mut Builder<'_>, buffers: Value, index: i64, [rows, columns]: [i64; 2]) -> Result<Value> {
    let pointer = buffers.ty(b);
    let entry = llvm::getelementptr(b, pointer, buffers, &[], &[index], pointer)?;
    let data = llvm::load(b, pointer, entry)?;
    let descriptor = b.parse_type("!llvm.struct<(ptr, ptr, i64, array<2 x i64>, array<2 x i64>)>")?;
    let mut descriptor = llvm::mlir_undef(b, descriptor)?;
    for position in [0, 1] {
        descriptor = llvm::insertvalue(b, descriptor, data, &[position])?;
    }
    for (position, number) in [(&[2][..], 0), (&[3, 0], rows), (&[3, 1], columns), (&[4, 0], columns), (&[4, 1], 1)] {
        let number = int(b, Type::I64, number)?;
        descriptor = llvm::insertvalue(b, descriptor, number, position)?;
    }
    let (ty, index) = (b.memref(&[rows, columns], Type::F16, None, None)?, b.int(Type::I32, index)?);
    builtin::UnrealizedConversionCastOp::builder(b, &[descriptor])
        .result_types(&[ty])
        .attr("mosaic_gpu.from_kernel_arg_idx", index)
        .attr("mosaic_gpu.original_kernel_arg", Attr::UNIT)
        .value()
}

/// A barrier in shared memory that two arrivals complete, and its address.
fn barrier(b: &mut Builder<'_>) -> Result<(Value, Value)> {
    let element = BarrierType::new(b, false)?.into();
    let (list, single) = (shared(b, &[1], element)?, shared(b, &[], element)?);
    let slice = mgpu::slice_smem(b, list, BARRIER_OFFSET)?;
    let descriptor = b.parse_type("!llvm.struct<(ptr<3>, ptr<3>, i64, array<1 x i64>, array<1 x i64>)>")?;
    let descriptor = reinterpret(b, slice, descriptor)?;
    let address = llvm::extractvalue(b, descriptor, &[1])?;
    mgpu::initialize_barrier(b, address, 2, 1, false)?;
    ptx(b, "fence.mbarrier_init.release.cluster;")?;
    gpu::BarrierOp::builder(b, None).build()?;
    Ok((reinterpret(b, address, single)?, address))
}

fn tile_origin(b: &mut Builder<'_>, tile: Value) -> Result<Value> {
    let size = int(b, Type::I32, TILE)?;
    arith::muli(b, tile, size)
}

fn kernel(b: &mut Builder<'_>, [lhs, rhs, out]: [Value; 3], block: &[Value]) -> Result<()> {
    let (barrier, barrier_address) = barrier(b)?;
    let tile = shared(b, &[TILE, TILE], Type::F16)?;
    let [lhs_tile, rhs_tile, out_tile] = [0, 1, 2].map(|index| mgpu::slice_smem(b, tile, index * TILE_BYTES));
    let [lhs_tile, rhs_tile, out_tile] = [lhs_tile?, rhs_tile?, out_tile?];
    let [row, column] =
        [block[0], block[1]].map(|id| arith::index_cast(b, Type::I32, id).and_then(|id| tile_origin(b, id)));
    let (row, column) = (row?, column?);

    let zeros = b.parse_attr(format!("dense<0.0> : vector<{TILE}x{TILE}xf32>"))?;
    let zeros = arith::constant(b, zeros)?;
    let (first, steps, one) = (int(b, Type::I32, 0)?, int(b, Type::I32, K / TILE)?, int(b, Type::I32, 1)?);
    let sum = scf::for_(b, [first, steps, one], &[zeros], |b, step, sum| {
        let (depth, bytes) = (tile_origin(b, step)?, int(b, Type::I32, TILE_BYTES)?);
        for (source, tile, origin) in [(lhs, lhs_tile, [row, depth]), (rhs, rhs_tile, [depth, column])] {
            mgpu::arrive_expect_tx(b, barrier, bytes)?;
            AsyncLoadOp::builder(b, source, tile, Some(barrier), &origin, None, None, &[TILE, TILE], &[]).build()?;
        }
        let (parity, patience) = (arith::andi(b, step, one)?, int(b, Type::I32, 10_000_000)?);
        nvvm::mbarrier_try_wait_parity(b, barrier_address, parity, patience)?;
        let sum = mgpu::wgmma(b, sum[0], lhs_tile, rhs_tile)?;
        ptx(b, "wgmma.wait_group.sync.aligned 0;")?;
        // No warp may still be reading the tiles when the next copy starts.
        gpu::BarrierOp::builder(b, None).build()?;
        Ok([sum])
    })?;

    let (halves, sum) = (b.vector(&[TILE, TILE], Type::F16), sum.results(b)[0]);
    let halves = arith::truncf(b, halves, sum)?;
    mgpu::vector_store(b, halves, out_tile)?;
    ptx(b, "fence.proxy.async.shared::cta;")?;
    gpu::BarrierOp::builder(b, None).build()?;
    AsyncStoreOp::builder(b, out_tile, out, &[row, column], None, None, &[TILE, TILE]).build()?;
    nvvm::cp_async_bulk_wait_group(b, 0).map(drop)
}

/// The function that XLA calls with a stream and the list of buffers.
fn host(b: &mut Builder<'_>, stream: Value, buffers: Value) -> Result<()> {
    let token = gpu::AsyncTokenType::new(b)?.into();
    let stream = reinterpret(b, stream, token)?;
    let matrices = [matrix(b, buffers, 0, [M, K])?, matrix(b, buffers, 1, [K, N])?, matrix(b, buffers, 2, [M, N])?];
    let [rows, columns, threads, one] = [M / TILE, N / TILE, WARPGROUP, 1].map(|size| int(b, Type::INDEX, size));
    let (one, bytes) = (one?, int(b, Type::I32, BARRIER_OFFSET + 8)?);
    gpu::LaunchOp::builder(b, &[stream], rows?, columns?, one, threads?, one, one, None, None, None, Some(bytes), None)
        .result_types(&[token])
        .region(&[Type::INDEX; 12], |b, ids| kernel(b, matrices, ids).and_then(|()| gpu::terminator(b).map(drop)))
        .build()
        .map(drop)
}

fn matmul(ir: &mut Ir) -> Result<Op> {
    // JAX's lowering calls this function of its runtime to describe each matrix to TMA.
    let module = ir.parse(
        "module @matmul attributes {mosaic_gpu.arch_major = 9 : i32, mosaic_gpu.arch_minor = 0 : i32} {
           func.func private @mosaic_gpu_init_tma_desc(!llvm.ptr, !llvm.ptr, i64, i64, !llvm.ptr, !llvm.ptr, i64, !llvm.ptr)
         }",
    )?;
    let (pointer, body) = (llvm::pointer(ir, 0), module.regions(ir)[0].entry(ir).expect("a module has a block"));
    let b = &mut Builder::at(ir, smalti::ir::Place::End(body));
    let function = func::define(b, "matmul_mosaic_gpu", [pointer; 2], |b, [stream, buffers]| {
        host(b, stream, buffers).map(|()| [])
    })?;
    ir.set_attr(function, "llvm.emit_c_interface", Attr::UNIT);
    Ok(module)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args_os().nth(1).ok_or("usage: hopper_matmul OUTPUT")?;
    let mut ir = Ir::new(&smalti::context());
    let module = matmul(&mut ir)?;
    ir.verify(module)?;
    std::fs::write(path, bytecode::write(&ir, module, &bytecode::WriteOptions::default())?)?;
    Ok(())
}
