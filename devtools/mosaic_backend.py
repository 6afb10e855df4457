"""JAX's back end for Mosaic GPU, with no GPU: `python -m devtools.mosaic_backend ARCH FOLDER PAYLOAD...`.

It needs JAX's plugin for CUDA on `PYTHONPATH`. For each payload that compiles, FOLDER gets `NAME.ptx` and `NAME.ptxas`.
With `--time` it gets `NAME.seconds` instead: the time of the compile, less that of a second one, which finds the kernel
in JAX's cache and so is XLA's share.
"""

import argparse
import ctypes
import hashlib
import os
import tempfile
import time
from pathlib import Path
from typing import Any

from devtools.compiled import absent_gpus, package_folder

CHIPS = {"sm_90a": "NVIDIA H100 80GB HBM3", "sm_100a": "NVIDIA B200"}


def compile_seconds(device: Any, payload: bytes, length: int) -> float:
    """Compiles a call of the kernel. It never runs, so any array will do, and a new `length` makes a new program."""
    import jax

    array = jax.ShapeDtypeStruct((length,), "float32", sharding=jax.sharding.make_single_device_sharding(device))
    call = jax.ffi.ffi_call("mosaic_gpu_v2", jax.ShapeDtypeStruct(array.shape, array.dtype))
    options = {"kernel_hash": hashlib.sha256(payload).digest(), "use_custom_barrier": False}
    lowered = jax.jit(lambda x: call(x, module=payload, uses_xla_collective_metadata=False, **options)).lower(array)
    start = time.perf_counter()
    lowered.compile()
    return time.perf_counter() - start


def dump(device: Any, payload: bytes, stem: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["MOSAIC_GPU_DUMP_TO"] = folder
        compile_seconds(device, payload, 128)
        for path in Path(folder).glob("*.ptx*"):
            stem.with_name(stem.name + path.suffix).write_bytes(path.read_bytes())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("arch", choices=CHIPS)
    parser.add_argument("folder", type=Path)
    parser.add_argument("payloads", type=Path, nargs="+")
    parser.add_argument("--time", action="store_true")
    options = parser.parse_args()

    os.environ.update(JAX_PLATFORMS="cpu", TF_CPP_MIN_LOG_LEVEL="3")
    device = absent_gpus(CHIPS[options.arch])[0]
    ctypes.CDLL(str(package_folder("jax_cuda13_plugin") / "libmosaic_gpu_runtime.so"), ctypes.RTLD_GLOBAL)
    for path in options.payloads:
        stem, payload = options.folder / path.name.partition(".")[0], path.read_bytes()
        try:
            if options.time:
                seconds = compile_seconds(device, payload, 128) - compile_seconds(device, payload, 256)
                stem.with_suffix(".seconds").write_text(str(seconds))
            else:
                dump(device, payload, stem)
        except RuntimeError as error:
            stem.with_suffix(".refusal").write_text(str(error))


if __name__ == "__main__":
    main()
