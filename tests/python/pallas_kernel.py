"""Takes a Pallas kernel through Mosaic GPU's layout inference and lowering, with no GPU, and writes it to a folder."""

import sys
from pathlib import Path
from unittest import mock

import jax
import jax.numpy as jnp
from jax._src.pallas.mosaic_gpu import lowering
from jax.experimental import pallas as pl
from jax.experimental.pallas import mosaic_gpu as plgpu

TILE = jax.ShapeDtypeStruct((64, 64), jnp.float16)


def squared_on_tensor_cores(x_ref, out_ref, tile, copy, barrier):
    plgpu.copy_gmem_to_smem(x_ref, tile, barrier)
    plgpu.copy_gmem_to_smem(x_ref, copy, barrier)
    plgpu.barrier_wait(barrier)

    def product(accumulator):
        plgpu.wgmma(accumulator, tile, copy)
        return accumulator[...]

    tile[...] = jnp.tanh(pl.run_scoped(product, plgpu.ACC(TILE.shape, jnp.float32))).astype(TILE.dtype)
    plgpu.commit_smem()
    plgpu.copy_smem_to_gmem(tile, out_ref)
    plgpu.wait_smem_to_gmem(0)


class Lowered(BaseException):
    """Ends the lowering once the kernel's own module is there."""


def kernel_text(kernel):
    original = lowering.lower_jaxpr_to_module

    def capture(*arguments, **keywords):
        raise Lowered(str(original(*arguments, **keywords).module))

    hopper = jax.sharding.AbstractMesh((), (), abstract_device=jax.sharding.AbstractDevice("NVIDIA H100", None, "gpu"))
    with mock.patch.object(lowering, "lower_jaxpr_to_module", capture), jax.sharding.use_abstract_mesh(hopper):
        try:
            jax.jit(kernel).trace(TILE).lower(lowering_platforms=("cuda",))
        except Lowered as lowered:
            return str(lowered)
    raise AssertionError("the kernel was not lowered")


def main():
    folder = Path(sys.argv[1])
    folder.mkdir()
    kernel = plgpu.kernel(
        squared_on_tensor_cores,
        out_type=TILE,
        scratch_types=[*[plgpu.SMEM(TILE.shape, TILE.dtype)] * 2, plgpu.Barrier(num_arrivals=2)],
        compiler_params=plgpu.CompilerParams(lowering_semantics=plgpu.LoweringSemantics.Warpgroup),
    )
    (folder / "kernel.mlir").write_text(kernel_text(kernel))


if __name__ == "__main__":
    main()
