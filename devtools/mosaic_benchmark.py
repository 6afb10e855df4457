"""Times layout inference and the way to PTX beside JAX's, on the sample kernels: `scripts/benchmark mosaic`.

Both sides run in a process that has started. JAX cannot stop at PTX, so the time of ptxas on its PTX is taken off its
time.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from jax.experimental.mosaic.gpu import layout_inference
from jaxlib.mlir import ir as jaxlib_ir

from devtools import mosaic, mosaic_compare
from smalti import context, ir, pallas

RUNS = 3


def seconds(work: Callable[..., object], *arguments: object, **keywords: object) -> float:
    start = time.perf_counter()
    work(*arguments, **keywords)
    return time.perf_counter() - start


def inference_ratio(kernel: Path) -> float:
    text = kernel.read_text()
    ours = min(seconds(mosaic_compare.infer, ir.Module.parse(text, context())) for _ in range(RUNS))
    with mosaic.make_context(), jaxlib_ir.Location.unknown():
        modules = [jaxlib_ir.Module.parse(text) for _ in range(RUNS)]
        arch = (modules[0].operation.attributes["mosaic_gpu.arch_major"].value, 0)
        return ours / min(seconds(layout_inference.infer_layout, module, arch=arch) for module in modules)


def ptx_ratios(payloads: list[Path], folder: Path) -> list[float]:
    mosaic_compare.compile_with_jax(payloads, folder)
    stems = [mosaic_compare.stem_of(payload) for payload in payloads]
    runs = []
    for _ in range(RUNS):
        mosaic_compare.compile_with_jax(payloads, folder, "--time")
        runs.append([float(stem.with_suffix(".seconds").read_text()) for stem in stems])

    ratios = []
    for payload, stem, theirs in zip(payloads, stems, zip(*runs, strict=True), strict=True):
        arch, content = mosaic_compare.arch_of(payload), payload.read_bytes()
        ptxas = [mosaic_compare.CUDA / "bin/ptxas", "-lineinfo", "-arch", arch, f"{stem}.ptx", "-o", f"{stem}.cubin"]
        assembling = min(seconds(subprocess.check_output, ptxas, stderr=subprocess.STDOUT) for _ in range(RUNS))
        ours = min(seconds(pallas.compile, content, arch, assemble=False) for _ in range(RUNS))
        ratios.append(ours / (min(theirs) - assembling))
    return ratios


def main() -> None:
    os.environ["SMALTI_CUDA"] = str(mosaic_compare.CUDA)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run([sys.executable, "-m", "devtools.pallas_kernels", folder], check=True)
        rows = {
            "Layout inference": [inference_ratio(kernel) for kernel in sorted(folder.glob("*.dialect.mlir"))],
            "From a payload to PTX": ptx_ratios(sorted(folder.glob("*.serde.mlirbc")), folder),
        }
    print("| Our time over JAX's | Median | Mean | Worst |\n|---|--:|--:|--:|")
    for job, ratios in rows.items():
        print(f"| {job} | {statistics.median(ratios):.3f} | {statistics.mean(ratios):.3f} | {max(ratios):.3f} |")


if __name__ == "__main__":
    main()
