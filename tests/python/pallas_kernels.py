"""Lowers a Pallas kernel for Mosaic GPU and one for Triton, with no GPU, and writes their modules to a folder."""

import sys
from pathlib import Path
from unittest import mock

import jax
import jax.numpy as jnp
from jax._src.pallas.mosaic_gpu import lowering as mosaic_lowering
from jax._src.pallas.triton import lowering as triton_lowering
from jax.experimental import pallas as pl
from jax.experimental.mosaic.gpu import core
from jax.experimental.pallas import mosaic_gpu as plgpu
from jax.experimental.pallas import triton as pltriton

TILE = jax.ShapeDtypeStruct((64, 64), jnp.float16)


def squared_on_tensor_cores(x_ref, out_ref, tile, barrier):
    plgpu.copy_gmem_to_smem(x_ref, tile, barrier)
    plgpu.barrier_wait(barrier)

    def product(accumulator):
        plgpu.wgmma(accumulator, tile, tile)
        return accumulator[...]

    tile[...] = jnp.tanh(pl.run_scoped(product, plgpu.ACC(TILE.shape, jnp.float32))).astype(TILE.dtype)
    plgpu.commit_smem()
    plgpu.copy_smem_to_gmem(tile, out_ref)
    plgpu.wait_smem_to_gmem(0)


def softmax_of_square(x_ref, out_ref):
    scores = jax.lax.fori_loop(0, 3, lambda _, total: total + pl.dot(x_ref[...], x_ref[...].T), jnp.zeros(TILE.shape))
    weights = jnp.exp(scores - scores.max(axis=1)[:, None])
    out_ref[...] = jnp.cumsum(weights, axis=0).astype(TILE.dtype)


class Lowered(BaseException):
    """Ends the lowering once the kernel's own module is there."""


def kernel_text(call, lowering, function_name):
    original = getattr(lowering, function_name)

    def capture(*arguments, **keywords):
        raise Lowered(str(original(*arguments, **keywords).module))

    with mock.patch.object(lowering, function_name, capture), mock.patch.object(core, "_infer_arch", lambda: (9, 0)):
        try:
            jax.jit(call).trace(TILE).lower(lowering_platforms=("cuda",))
        except Lowered as lowered:
            return str(lowered)
    raise AssertionError("the kernel was not lowered")


def main():
    folder = Path(sys.argv[1])
    folder.mkdir()
    mosaic = plgpu.kernel(
        squared_on_tensor_cores,
        out_type=TILE,
        scratch_types=[plgpu.SMEM(TILE.shape, TILE.dtype), plgpu.Barrier()],
        compiler_params=plgpu.CompilerParams(lowering_semantics=plgpu.LoweringSemantics.Warpgroup),
    )
    triton = pl.pallas_call(softmax_of_square, out_shape=TILE, compiler_params=pltriton.CompilerParams())
    (folder / "mosaic.mlir").write_text(kernel_text(mosaic, mosaic_lowering, "lower_jaxpr_to_module"))
    (folder / "triton.mlir").write_text(kernel_text(triton, triton_lowering, "lower_jaxpr_to_triton_module"))


if __name__ == "__main__":
    main()
