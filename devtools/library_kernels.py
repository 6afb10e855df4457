"""Records the kernels that Triton libraries launch, as cases for `smalti run`. It needs no GPU.

    scripts/torch-python -m pip install --no-deps liger-kernel==0.8.7 fla-core==0.6.2 einops==0.8.2
    scripts/torch-python -m devtools.library_kernels OUT [--tutorials triton/python/tutorials] [--only REGEX]

The sources are Liger-Kernel 0.8.7, flash-linear-attention 0.6.2 (whose kernels are the package fla-core), and the
tutorials of Triton at commit 63068fcc27. Their ops run in the simulator, so each kernel gets what the earlier ones
have computed. The first launch of a kernel becomes a folder of OUT, with `kernel.ttir` for gfx942, `launch.json`, and
the arrays as they are before the launch. Of Triton's options, a launch keeps only the warps and the stages.
"""

import argparse
import contextlib
import json
import math
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import torch
from triton.runtime import driver
from triton.runtime.autotuner import Autotuner
from triton.runtime.cache import get_cache_manager

from devtools import library_calls
from smalti import _cuda_on_cpu, _simulated_gpu, triton_backend

ARCH = "gfx942"
# The floats that NumPy lacks, with the integers that hold their bits.
BITS = {
    torch.bfloat16: ("bf16", torch.uint16),
    torch.float8_e4m3fn: ("f8E4M3FN", torch.uint8),
    torch.float8_e4m3fnuz: ("f8E4M3FNUZ", torch.uint8),
    torch.float8_e5m2: ("f8E5M2", torch.uint8),
    torch.float8_e5m2fnuz: ("f8E5M2FNUZ", torch.uint8),
}
# What an autotuned kernel gets, as far as it has a configuration with that.
USUAL_CONFIG = {
    **{"num_warps": 4, "num_stages": 2, "BK": 64, "BV": 64, "BLOCK_M": 128, "BLOCK_N": 64},
    **{"BLOCK_SIZE_M": 128, "BLOCK_SIZE_N": 128, "BLOCK_SIZE_K": 64},
}


def middle_config(configs: list[Any]) -> Any:
    """The middle one of those that are nearest to the usual."""

    def distance(config: Any) -> float:
        given = config.all_kwargs()
        return sum(abs(math.log2(max(given.get(name, usual), 1) / usual)) for name, usual in USUAL_CONFIG.items())

    least = min(map(distance, configs))
    nearest = [config for config in configs if distance(config) == least]
    return nearest[len(nearest) // 2]


def write_arguments(folder: Path, arguments: list[tuple[str, str, Any]]) -> list[dict[str, Any]]:
    """Takes names, types and values, and gives a launch's `args`. Views of one storage share a file."""
    files: dict[int, tuple[str, Any]] = {}
    entries: list[dict[str, Any]] = []
    for position, (name, kind, value) in enumerate(arguments):
        if not isinstance(value, torch.Tensor):
            kind = "i1" if kind == "u1" else kind.replace("fp", "f")
            entries.append({kind: float(value) if "f" in kind else int(value)})
            continue
        storage = value.untyped_storage()
        dtype, stored_as = BITS.get(value.dtype, (None, value.dtype))
        if storage.data_ptr() not in files:
            files[storage.data_ptr()] = f"{position}_{name}.npy", value.dtype
            np.save(folder / f"{position}_{name}.npy", torch.empty(0, dtype=stored_as).set_(storage).numpy())
        file, first_dtype = files[storage.data_ptr()]
        if first_dtype != value.dtype:
            raise ValueError(f"{name} views {file} as another type, which a launch cannot express")
        entry = {"file": file, "dtype": dtype, "offset": value.storage_offset()}
        entries.append({key: given for key, given in entry.items() if given})
    return entries


class Recorder:
    """Writes the first launch under each name. The name is made of the prefix, the kernel's own and the suffix."""

    def __init__(self, out: Path) -> None:
        self.out = out
        self.prefix = self.suffix = ""
        self.names: set[str] = set()

    def launcher(self, source: Any, metadata: Any) -> _simulated_gpu.Launcher:
        record = self.record

        class RecordingLauncher(_simulated_gpu.Launcher):
            def __call__(self, *arguments: Any) -> None:
                # The grid, the stream, the code, two kinds of metadata and two hooks precede the kernel's arguments.
                record(source, metadata, list(arguments[:3]), arguments[9:])
                super().__call__(*arguments)

        return RecordingLauncher(source, metadata)

    def record(self, source: Any, metadata: Any, grid: list[int], values: tuple[Any, ...]) -> None:
        words = [self.prefix, *metadata.name.lower().removeprefix(self.prefix).split("_"), self.suffix]
        name = "_".join(word for word in words if word not in ("", "kernel"))
        is_known = self.suffix == "held_out" and (self.out / name.removesuffix("_held_out")).exists()
        if name in self.names or is_known:
            return
        self.names.add(name)
        folder = self.out / name
        folder.mkdir(parents=True, exist_ok=True)
        arguments = [
            (parameter, *leaf)
            for (parameter, kind), value in zip(source.signature.items(), values, strict=True)
            for leaf in _simulated_gpu._flatten(kind, value)
        ]
        launch = {
            "kernel": metadata.name,
            "grid": grid,
            "num_warps": metadata.num_warps,
            "num_stages": metadata.num_stages,
            "args": write_arguments(folder, arguments),
        }
        (folder / "launch.json").write_text(json.dumps(launch, indent=1) + "\n")
        ttir = get_cache_manager(metadata.hash).get_file(f"{source.name}.ttir")
        (folder / "kernel.ttir").write_text(Path(ttir).read_text())
        print(name, grid, flush=True)


@contextlib.contextmanager
def recording(out: Path) -> Iterator[Recorder]:
    recorder, prune = Recorder(out), Autotuner.prune_configs
    with (
        triton_backend.simulate(ARCH),
        _cuda_on_cpu.install(driver.active),
        mock.patch.object(driver.active, "launcher_cls", recorder.launcher),
        mock.patch.object(Autotuner, "prune_configs", lambda tuner, given: [middle_config(prune(tuner, given))]),
        # Whatever the heap holds would make the arrays differ from run to run.
        mock.patch.multiple(torch, empty=torch.zeros, empty_like=torch.zeros_like),
        mock.patch.object(torch.Tensor, "new_empty", torch.Tensor.new_zeros),
    ):
        yield recorder


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path, help="gets a folder for each kernel")
    parser.add_argument("--tutorials", type=Path, metavar="DIR", help="python/tutorials of Triton's repository")
    parser.add_argument("--only", default="", metavar="REGEX", help="make only the calls that match, as fla/gla does")
    options = parser.parse_args()

    sources = {"liger": library_calls.liger, "fla": library_calls.fla}
    if options.tutorials:
        sources["tutorial"] = lambda: library_calls.tutorials(options.tutorials)
    failures = 0
    # The libraries look at the GPU when they are imported.
    with recording(options.out) as recorder:
        for prefix, calls in sources.items():
            for label, call in calls().items():
                if not re.search(options.only, f"{prefix}/{label}"):
                    continue
                recorder.prefix, recorder.suffix = prefix, label.partition(":")[2]
                torch.manual_seed(0)
                try:
                    library_calls.differentiate(call())
                except Exception as error:
                    failures += 1
                    print(f"{prefix}/{label}: {type(error).__name__}: {error}", file=sys.stderr)
    print(f"{len(recorder.names)} kernels in {options.out}, {failures} calls failed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
