"""Lets smalti compile Triton's kernels for HIP targets, from Triton IR on. It is tested with Triton 3.9.0.

After `enable()`, `triton.compile` and `@triton.jit` launches give their usual artefacts and metadata. Other targets
stay with Triton. After `simulate(arch)`, launches need no GPU.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
from pathlib import Path
from typing import Any

from triton import knobs, testing
from triton.runtime import driver
from triton.runtime.errors import OutOfResources

from . import _native, _simulated_gpu, amd, llvm

__all__ = ["disable", "enable", "is_enabled", "simulate"]

# What Triton can be asked and smalti cannot do, with the only value that is supported.
_FIXED_OPTIONS = {"num_ctas": 1, "instrumentation_mode": "", "llvm_fn_attrs": (), "wgp_cu_mode": "wgp"}


def _compile_options(options: Any) -> dict[str, Any]:
    for name, supported in _FIXED_OPTIONS.items():
        if (given := getattr(options, name, supported)) != supported:
            raise NotImplementedError(f"smalti does not support {name}={given!r}")
    if knobs.compilation.enable_asan:
        raise NotImplementedError("smalti does not support TRITON_ENABLE_ASAN")
    libraries = dict(options.extern_libs)
    return {
        "num_warps": options.num_warps,
        "num_stages": options.num_stages,
        "waves_per_eu": options.waves_per_eu,
        "matrix_instr_nonkdim": options.matrix_instr_nonkdim,
        "kpack": options.kpack,
        "schedule_hint": options.schedule_hint or None,
        "fp_fusion": bool(options.enable_fp_fusion),
        "flush_denormals": bool(options.allow_flush_denorm),
        "buffer_ops": knobs.amd.use_buffer_ops,
        "async_copy": knobs.amd.use_async_copy,
        "pingpong": knobs.amd.use_block_pingpong,
        "line_info": not knobs.compilation.disable_line_info,
        "device_libs": Path(libraries["ocml"]).parent,
        "extern_libs": [path for name, path in libraries.items() if name not in ("ocml", "ockl")],
    }


class _Stages:
    """The stages of one compilation. The first makes everything, and a later one works only on replaced input."""

    def __init__(self, options: Any) -> None:
        self._arch, self._options = options.arch, _compile_options(options)
        self._kernel: amd.Kernel | None = None

    def _compile(self, source: Any, metadata: dict[str, Any]) -> amd.Kernel:
        try:
            kernel = self._kernel = amd.compile(str(source), self._arch, **self._options)
        except amd.OutOfResources as error:
            # The autotuner passes over a configuration that raises this.
            raise OutOfResources(error.needed, error.limit, error.resource) from error
        metadata.update(name=kernel.name, num_warps=kernel.num_warps, shared=kernel.lds_bytes, tensordesc_meta=[])
        metadata.update(global_scratch_size=0, global_scratch_align=1, profile_scratch_size=0, profile_scratch_align=1)
        return kernel

    def ttgir(self, source: Any, metadata: dict[str, Any]) -> str | None:
        return self._compile(source, metadata).ttgir

    def llir(self, source: Any, metadata: dict[str, Any]) -> str | None:
        if self._kernel and source == self._kernel.ttgir:
            return self._kernel.llir
        return self._compile(source, metadata).llir

    def amdgcn(self, source: str, metadata: dict[str, Any]) -> str | bytes | None:
        if self._kernel and source == self._kernel.llir:
            return self._kernel.amdgcn
        return llvm.translate_to_asm(source, amd.TARGET_TRIPLE, self._arch, "", [], False, False)

    def hsaco(self, source: str, metadata: dict[str, Any]) -> bytes | None:
        if self._kernel and source == self._kernel.amdgcn:
            return self._kernel.hsaco
        hsaco = amd.link_hsaco(amd.assemble_amdgcn(source, self._arch, ""))
        amd.check_waits(hsaco, self._arch)
        return hsaco


class _Hook:
    """Triton's hook on stages. Called without arguments, it gives what keeps our kernels apart in Triton's caches."""

    def __init__(self, previous: Any) -> None:
        self.previous = previous
        build = os.stat(_native.__file__)
        self._key = f"smalti-{_native.VERSION}-{build.st_size}-{build.st_mtime_ns}"

    def __call__(self, *arguments: Any) -> tuple[str, str] | None:
        if not arguments:
            settings = knobs.amd.use_buffer_ops, knobs.amd.use_async_copy, knobs.amd.use_block_pingpong
            key = f"{self._key}-{settings}-{self.previous()[0] if self.previous else ''}"
            return key, hashlib.sha256(key.encode()).hexdigest()
        backend, stages, options, *_ = arguments
        if backend.target.backend == "hip":
            ours = _Stages(options)
            # Gluon has no Triton IR, and makes its own TritonGPU IR.
            stages.update({"ttgir": ours.ttgir} if "ttir" in stages else {})
            stages.update(llir=ours.llir, amdgcn=ours.amdgcn, hsaco=ours.hsaco)
        if self.previous:
            self.previous(*arguments)
        return None


def is_enabled() -> bool:
    """Whether smalti compiles the kernels for HIP targets."""
    return isinstance(knobs.runtime.add_stages_inspection_hook, _Hook)


def enable() -> None:
    """Switches smalti on. A hook on Triton's stages that is set already still runs, on smalti's stages."""
    if not is_enabled():
        knobs.runtime.add_stages_inspection_hook = _Hook(knobs.runtime.add_stages_inspection_hook)


def disable() -> None:
    """Gives compiling back to Triton."""
    if is_enabled():
        knobs.runtime.add_stages_inspection_hook = knobs.runtime.add_stages_inspection_hook.previous


def simulate(arch: str) -> contextlib.ExitStack:
    """Makes Triton see a GPU such as `gfx942`, and switches smalti on.

    `kernel[grid](...)` then takes torch tensors on the CPU, and runs in the simulator. A fault raises `RuntimeError`.
    Triton's autotuner and `triton.testing.do_bench` get the times that the cycle model estimates.
    The simulation lasts until the result is closed, as by a `with` statement.
    """
    gpu = _simulated_gpu.Driver(arch)
    simulation = contextlib.ExitStack()
    # Triton has no way to ask for these that does not look for a real GPU.
    for name in ("_active", "_default"):
        simulation.callback(setattr, driver, name, getattr(driver, name))
        setattr(driver, name, gpu)
    simulation.callback(setattr, testing, "do_bench", testing.do_bench)
    testing.do_bench = _simulated_gpu.do_bench
    simulation.callback(_simulated_gpu.unload_kernels)
    if not is_enabled():
        enable()
        simulation.callback(disable)
    return simulation
