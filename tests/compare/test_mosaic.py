"""JAX takes the Mosaic GPU kernel that a Rust program builds."""

import subprocess

from devtools import mosaic
from devtools.paths import TARGET


def test_jax_lays_out_and_lowers_the_hopper_matmul(tmp_path):
    kernel = tmp_path / "matmul.mlirbc"
    subprocess.run([TARGET / "debug" / "examples" / "hopper_matmul", kernel], check=True)

    with_layouts, lowered = mosaic.lower(kernel.read_bytes())

    assert "#mosaic_gpu.TiledLayout" in with_layouts
    assert "#mosaic_gpu.swizzle<128" in with_layouts
    assert "mosaic_gpu.wgmma" not in lowered
    for instruction in ["cp.async.bulk.tensor", "mbarrier.try_wait", "wgmma.mma_async.sync.aligned.m64n64k16"]:
        assert instruction in lowered
