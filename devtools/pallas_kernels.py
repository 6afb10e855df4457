"""Sixteen Pallas kernels for Mosaic GPU, lowered with no GPU: `python -m devtools.pallas_kernels FOLDER`.

For each, the folder gets what layout inference takes (`NAME.dialect.mlir`), what it gives (`NAME.layouts.mlir`), and
the payload (`NAME.serde.mlirbc`). Four are kernels of JAX's library.
"""

import functools
import sys
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

import jax
import jax.numpy as jnp
from jax import lax
from jax.experimental import pallas as pl
from jax.experimental.mosaic.gpu import layout_inference, utils
from jax.experimental.pallas import mosaic_gpu as plgpu
from jax.experimental.pallas.ops.gpu import all_gather_mgpu, attention_mgpu, blackwell_matmul_mgpu, hopper_matmul_mgpu
from jaxlib.mlir import ir

# A function, and the shapes of its arguments.
Call = tuple[Callable[..., Any], tuple[Any, ...]]
Capability = tuple[int, int]

HOPPER, BLACKWELL = (9, 0), (10, 0)
# JAX's library asks its backend how many multiprocessors there are.
BACKEND = types.SimpleNamespace(get_default_device=lambda: types.SimpleNamespace(core_count=132))
SAMPLES: dict[str, tuple[Capability, Callable[[], Call]]] = {}

f16, bf16, f32, i32 = jnp.float16, jnp.bfloat16, jnp.float32, jnp.int32
shape: Any = jax.ShapeDtypeStruct


def sample(capability: Capability) -> Callable[[Callable[[], Call]], Callable[[], Call]]:
    def register(build: Callable[[], Call]) -> Callable[[], Call]:
        SAMPLES[build.__name__] = capability, build
        return build

    return register


def load(source: Any, destination: Any, barrier: Any) -> Any:
    plgpu.copy_gmem_to_smem(source, destination, barrier)
    plgpu.barrier_wait(barrier)


def store(source: Any, destination: Any) -> Any:
    plgpu.commit_smem()
    plgpu.copy_smem_to_gmem(source, destination)
    plgpu.wait_smem_to_gmem(0)


@sample(HOPPER)
def axpy() -> Call:
    """Elementwise 2x + y straight from global memory, in the strided layout."""
    x = shape((4096,), f32)

    def axpy(x_ref: Any, y_ref: Any, out_ref: Any) -> Any:
        block = pl.ds(lax.axis_index("block") * 512, 512)
        out_ref[block] = 2.0 * x_ref[block] + y_ref[block]

    return plgpu.kernel(axpy, out_type=x, grid=(8,), grid_names=("block",)), (x, x)


@sample(HOPPER)
def gelu_pipeline() -> Call:
    """Elementwise GELU in a double-buffered TMA pipeline."""
    x = shape((512, 64), bf16)
    spec = plgpu.BlockSpec((32, 64), lambda i: (i, 0))

    def step(_: Any, x_smem: Any, out_smem: Any) -> Any:
        out_smem[...] = jax.nn.gelu(x_smem[...].astype(f32)).astype(bf16)

    def gelu(x_ref: Any, out_ref: Any) -> Any:
        pipeline = plgpu.emit_pipeline(step, grid=(16,), in_specs=[spec], out_specs=[spec], max_concurrent_steps=2)
        pipeline(x_ref, out_ref)

    return plgpu.kernel(gelu, out_type=x), (x,)


@sample(HOPPER)
def softmax() -> Call:
    """Row softmax: max and sum reductions, broadcasts, WGMMA register layout."""
    x = shape((256, 32), f32)

    def softmax(x_ref: Any, out_ref: Any, smem: Any, barrier: Any) -> Any:
        rows = pl.ds(lax.axis_index("rows") * 64, 64)
        load(x_ref.at[rows], smem, barrier)
        values = plgpu.layout_cast(smem[...], plgpu.Layout.WGMMA)

        def spread(v: Any) -> Any:
            return lax.broadcast_in_dim(v, values.shape, [0])

        weights = jnp.exp(values - spread(values.max(axis=1)))
        smem[...] = weights / spread(weights.sum(axis=1))
        store(smem, out_ref.at[rows])

    scratch: list[Any] = [plgpu.SMEM((64, 32), f32), plgpu.Barrier()]
    return plgpu.kernel(softmax, out_type=x, scratch_types=scratch, grid=(4,), grid_names=("rows",)), (x,)


@sample(HOPPER)
def scoped_sum() -> Call:
    """A loop-carried sum over nested pl.run_scoped allocations, ending in a reduction to a scalar."""
    x = shape((8, 256), f32)

    def scoped_sum(x_ref: Any, out_ref: Any) -> Any:
        def with_barrier(barrier: Any) -> Any:
            def add_row(i: Any, total: Any) -> Any:
                def with_buffer(smem: Any) -> Any:
                    load(x_ref.at[i], smem, barrier)
                    return total + smem[...]

                return pl.run_scoped(with_buffer, plgpu.SMEM((256,), f32))

            return lax.fori_loop(0, 8, add_row, jnp.zeros((256,), f32))

        total = pl.run_scoped(with_barrier, plgpu.Barrier())
        out_ref[...] = total / total.sum()

    return plgpu.kernel(scoped_sum, out_type=shape((256,), f32)), (x,)


@sample(HOPPER)
def wgmma_matmul() -> Call:
    """Pipelined f16 matmul on wgmma; tiling and swizzle are left to inference."""
    tile = 64

    def matmul(a_ref: Any, b_ref: Any, out_ref: Any, out_smem: Any) -> Any:
        m, n = lax.axis_index("m"), lax.axis_index("n")

        def accumulate(acc: Any) -> Any:
            plgpu.emit_pipeline(
                lambda _, a, b: plgpu.wgmma(acc, a, b),
                grid=(8,),
                in_specs=[
                    plgpu.BlockSpec((tile, tile), lambda k: (m, k), delay_release=1),
                    plgpu.BlockSpec((tile, tile), lambda k: (k, n), delay_release=1),
                ],
                max_concurrent_steps=3,
            )(a_ref, b_ref)
            return acc[...]

        out_smem[...] = pl.run_scoped(accumulate, plgpu.ACC((tile, tile), f32)).astype(f16)
        store(out_smem, out_ref.at[pl.ds(m * tile, tile), pl.ds(n * tile, tile)])

    kernel = plgpu.kernel(
        matmul,
        out_type=shape((256, 256), f16),
        scratch_types=[plgpu.SMEM((tile, tile), f16)],
        grid=(4, 4),
        grid_names=("m", "n"),
    )
    return kernel, (shape((256, 512), f16), shape((512, 256), f16))


@sample(HOPPER)
def producer_consumer() -> Call:
    """Two warpgroups hand buffers over through a pair of barrier arrays."""
    x = shape((8, 256), f32)

    def queue(x_ref: Any, out_ref: Any, slots: Any, filled: Any, drained: Any) -> Any:
        role = lax.axis_index("role")

        @pl.when(role == 0)
        def _() -> Any:
            @pl.loop(0, 8)
            def _(i: Any) -> Any:
                slot = lax.rem(i, 2)
                pl.when(i >= 2)(lambda: plgpu.barrier_wait(drained.at[slot]))
                slots[slot] = x_ref[i] * x_ref[i]
                plgpu.barrier_arrive(filled.at[slot])

        @pl.when(role == 1)
        def _() -> Any:
            @pl.loop(0, 8)
            def _(i: Any) -> Any:
                slot = lax.rem(i, 2)
                plgpu.barrier_wait(filled.at[slot])
                out_ref[i] = slots[slot] + 1.0
                pl.when(i < 6)(lambda: plgpu.barrier_arrive(drained.at[slot]))

    scratch: list[Any] = [plgpu.SMEM((2, 256), f32), plgpu.Barrier(num_barriers=2), plgpu.Barrier(num_barriers=2)]
    return plgpu.kernel(queue, out_type=x, scratch_types=scratch, num_threads=2, thread_name="role"), (x,)


@sample(HOPPER)
def warp_map_copy() -> Call:
    """One warp loads and another stores, inside mosaic_gpu.warp_map."""
    x = shape((64, 128), f16)

    def relay(x_ref: Any, out_ref: Any, smem: Any, barrier: Any) -> Any:
        @plgpu.warp_map
        def _(warp: Any) -> Any:
            pl.when(warp == 0)(lambda: plgpu.copy_gmem_to_smem(x_ref, smem, barrier))

            @pl.when(warp == 1)
            def _() -> Any:
                plgpu.barrier_wait(barrier)
                plgpu.copy_smem_to_gmem(smem, out_ref)
                plgpu.wait_smem_to_gmem(0)

    return plgpu.kernel(relay, out_type=x, scratch_types=[plgpu.SMEM(x.shape, f16), plgpu.Barrier()]), (x,)


@sample(HOPPER)
def cluster_multicast() -> Call:
    """A prefetch, a collective TMA load shared by two blocks, a cluster barrier and a reducing store."""
    x = shape((32, 64), f32)

    def multicast(x_ref: Any, out_ref: Any, smem: Any, loaded: Any, done: Any) -> Any:
        plgpu.async_prefetch(x_ref)
        plgpu.copy_gmem_to_smem(x_ref, smem, loaded, collective_axes="pair")
        plgpu.barrier_wait(loaded)
        plgpu.copy_smem_to_gmem(smem, out_ref.at[lax.axis_index("pair")], reduction_op="add")
        plgpu.wait_smem_to_gmem(0)
        plgpu.barrier_arrive(done)
        plgpu.barrier_wait(done)

    kernel = plgpu.kernel(
        multicast,
        out_type=shape((2, *x.shape), f32),
        scratch_types=[plgpu.SMEM(x.shape, f32), plgpu.Barrier(), plgpu.ClusterBarrier(collective_axes=("pair",))],
        cluster=(2,),
        cluster_names=("pair",),
    )
    return kernel, (x,)


@sample(HOPPER)
def inline_mask() -> Call:
    """An iota mask and a custom_primitive region made by inline_mgpu."""
    x = shape((64, 16), f32)
    layout = plgpu.Layout.WGMMA

    @plgpu.inline_mgpu(arg_types=(layout,), return_type=plgpu.ShapeDtypeStruct(x.shape, jnp.dtype(f32), layout=layout))
    def square(_: Any, fragment: Any) -> Any:
        return fragment * fragment

    def masked(x_ref: Any, out_ref: Any) -> Any:
        values = square(plgpu.load(x_ref, layout=layout, optimized=False))
        row, column = (plgpu.broadcasted_iota(i32, x.shape, d, layout=layout) for d in (0, 1))
        plgpu.store(out_ref, jnp.where(column <= row, values, 0.0), optimized=False)

    return plgpu.kernel(masked, out_type=x), (x,)


@sample(HOPPER)
def hopper_matmul() -> Call:
    """JAX's persistent, warp-specialized Hopper matmul, in a two-block cluster."""
    config = hopper_matmul_mgpu.TuningConfig(
        tile_m=64,
        tile_n=64,
        tile_k=64,
        max_concurrent_steps=2,
        cluster_dimension=hopper_matmul_mgpu.MatmulDimension.M,
    )

    def run(a: Any, b: Any) -> Any:
        with mock.patch.object(hopper_matmul_mgpu, "backend", BACKEND):
            return hopper_matmul_mgpu.matmul(a, b, None, config)

    return run, (shape((2048, 512), f16), shape((512, 2048), f16))


@sample(HOPPER)
def flash_attention() -> Call:
    """JAX's causal FlashAttention-3 forward pass."""
    config = attention_mgpu.TuningConfig(block_q=64, block_kv=64, max_concurrent_steps=2, causal=True)
    qkv = shape((1, 512, 2, 64), f16)

    def run(q: Any, k: Any, v: Any) -> Any:
        # The causal path asks the CUDA runtime for its version.
        with mock.patch.object(attention_mgpu, "cuda_versions") as versions:
            versions.cuda_runtime_get_version.return_value = 13000
            return attention_mgpu.attention(q, k, v, config)

    return run, (qkv, qkv, qkv)


@sample(HOPPER)
def all_gather() -> Call:
    """JAX's two-device all-gather: multimem stores and semaphores."""
    mesh = jax.make_mesh((2,), ("x",), axis_types=(jax.sharding.AxisType.Auto,))
    gather = functools.partial(all_gather_mgpu.all_gather, axis_name="x", num_blocks=4, tile_size=1024)
    run = jax.shard_map(gather, mesh=mesh, in_specs=jax.P("x"), out_specs=jax.P(), check_vma=False)
    return run, (shape((256, 128), f32),)


@sample(BLACKWELL)
def tmem_round_trip() -> Call:
    """Registers to tensor memory and back, through a column slice."""
    x = shape((128, 32), f32)

    def round_trip(x_ref: Any, out_ref: Any, tmem: Any) -> Any:
        upper = tmem.at[:, pl.ds(32, 32)]
        plgpu.async_store_tmem(upper, plgpu.load(x_ref, layout=plgpu.Layout.TCGEN05, optimized=False))
        plgpu.commit_tmem()
        values = plgpu.async_load_tmem(upper)
        plgpu.wait_load_tmem()
        plgpu.store(out_ref, values + 1.0, optimized=False)

    return plgpu.kernel(round_trip, out_type=x, scratch_types=[plgpu.TMEM((128, 64), f32)]), (x,)


@sample(BLACKWELL)
def tcgen05_matmul() -> Call:
    """A K loop of tcgen05 MMAs into a tensor-memory accumulator."""

    def matmul(
        a_ref: Any,
        b_ref: Any,
        out_ref: Any,
        a_smem: Any,
        b_smem: Any,
        out_smem: Any,
        acc: Any,
        loaded: Any,
        multiplied: Any,
    ) -> Any:
        @pl.loop(0, 4)
        def _(k: Any) -> Any:
            plgpu.copy_gmem_to_smem(a_ref.at[:, pl.ds(k * 64, 64)], a_smem, loaded)
            plgpu.copy_gmem_to_smem(b_ref.at[pl.ds(k * 64, 64)], b_smem, loaded)
            plgpu.barrier_wait(loaded)
            plgpu.tcgen05_mma(acc, a_smem, b_smem, multiplied, accumulate=k > 0)
            plgpu.barrier_wait(multiplied)

        out_smem[...] = plgpu.async_load_tmem(acc).astype(bf16)
        store(out_smem, out_ref)

    scratch: list[Any] = [
        plgpu.SMEM((128, 64), bf16),
        plgpu.SMEM((64, 64), bf16),
        plgpu.SMEM((128, 64), bf16),
        plgpu.TMEM((128, 64), f32),
        plgpu.Barrier(num_arrivals=2),
        plgpu.Barrier(orders_tensor_core=True),
    ]
    kernel = plgpu.kernel(matmul, out_type=shape((128, 64), bf16), scratch_types=scratch)
    return kernel, (shape((128, 256), bf16), shape((256, 64), bf16))


@sample(BLACKWELL)
def tcgen05_block_scaled() -> Call:
    """An fp8 MMA with e8m0 block scales copied to tensor memory."""
    data, scales = shape((128, 128), jnp.float8_e4m3fn), shape((1, 1, 32, 16), jnp.float8_e8m0fnu)

    def scaled(
        a_ref: Any,
        b_ref: Any,
        a_scale_ref: Any,
        b_scale_ref: Any,
        out_ref: Any,
        smem: Any,
        scale_tmem: Any,
        acc: Any,
        loaded: Any,
        multiplied: Any,
    ) -> Any:
        for source, destination in zip((a_ref, b_ref, a_scale_ref, b_scale_ref), smem, strict=True):
            plgpu.copy_gmem_to_smem(source, destination, loaded)
        plgpu.barrier_wait(loaded)
        for source, destination in zip(smem[2:], scale_tmem, strict=True):
            plgpu.async_copy_scales_to_tmem(source, destination)
        plgpu.tcgen05_mma(
            acc,
            smem[0],
            smem[1].transpose((1, 0)),
            multiplied,
            a_scale=scale_tmem[0],
            b_scale=scale_tmem[1],
            accumulate=False,
        )
        plgpu.barrier_wait(multiplied)
        corner = plgpu.async_load_tmem(acc.at[:, pl.ds(0, 32)], layout=plgpu.Layout.TCGEN05)
        plgpu.store(out_ref, corner, optimized=False)

    args = (data, data, scales, scales)
    scratch: list[Any] = [
        [plgpu.SMEM(a.shape, a.dtype) for a in args],
        [plgpu.TMEM((128, 4), scales.dtype, layout=plgpu.TMEMLayout.SCALES_LAYOUT)] * 2,
        plgpu.TMEM((128, 128), f32),
        plgpu.Barrier(num_arrivals=4),
        plgpu.Barrier(orders_tensor_core=True),
    ]
    return plgpu.kernel(scaled, out_type=shape((128, 32), f32), scratch_types=scratch), args


@sample(BLACKWELL)
def blackwell_matmul() -> Call:
    """JAX's Blackwell matmul: collective MMA, warp_map and cluster launch control."""
    config = blackwell_matmul_mgpu.TuningConfig(
        tile_m=128, tile_n=64, tile_k=64, max_concurrent_steps=2, collective=True
    )
    run = functools.partial(blackwell_matmul_mgpu.matmul_kernel, config=config)
    return run, (shape((1024, 512), f16), shape((512, 1024), f16))


def write_stages(stem: Path, capability: Capability, build: Callable[[], Call]) -> None:
    infer = layout_inference.infer_layout

    def record(module: Any, **options: Any) -> None:
        stem.with_suffix(".dialect.mlir").write_text(module.operation.get_asm(enable_debug_info=True))
        infer(module, **options)
        stem.with_suffix(".layouts.mlir").write_text(str(module))

    with (
        mock.patch.object(utils, "_infer_arch", lambda: capability),
        mock.patch.object(layout_inference, "infer_layout", record),
    ):
        function, arguments = build()
        program = jax.jit(function).trace(*arguments).lower(lowering_platforms=("cuda",)).compiler_ir()

    def write_payload(op: Any) -> Any:
        if "mhlo.backend_config" in op.attributes and "module" in op.attributes["mhlo.backend_config"]:
            stem.with_suffix(".serde.mlirbc").write_bytes(op.attributes["mhlo.backend_config"]["module"].value_bytes)
        return ir.WalkResult.ADVANCE

    program.operation.walk(write_payload)


def main() -> None:
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_num_cpu_devices", 2)
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for name, (capability, build) in SAMPLES.items():
        write_stages(folder / name, capability, build)


if __name__ == "__main__":
    main()
