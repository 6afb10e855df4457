"""Compiling a Triton kernel, and running it in the simulator."""

from __future__ import annotations

import os
import warnings

from .. import _native, interop, ir

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from typing import Any


class OutOfResources(ir.MLIRError):
    """A workgroup needs `needed` of `resource`, "threads" or "shared memory", and the GPU has only `limit`."""

    def __init__(self, cause: ir.MLIRError, resource: str, needed: int, limit: int) -> None:
        super().__init__(cause.message, cause.error_diagnostics)
        self.resource = resource
        self.needed = needed
        self.limit = limit


def compile(
    source: ir.Module | str | bytes | os.PathLike[str],
    arch: str,
    *,
    emit: Iterable[str] = ("ttgir", "llir", "amdgcn", "hsaco", "resources"),
    num_warps: int | None = None,
    num_stages: int | None = None,
    waves_per_eu: int | None = None,
    matrix_instr_nonkdim: int | None = None,
    kpack: int | None = None,
    schedule_hint: str | None = None,
    global_prefetch: int | None = None,
    local_prefetch: bool | None = None,
    buffer_ops: bool | None = None,
    async_copy: bool | None = None,
    pingpong: bool | None = None,
    fp_fusion: bool | None = None,
    flush_denormals: bool | None = None,
    line_info: bool | None = None,
    disabled_passes: Iterable[str] | None = None,
    device_libs: str | os.PathLike[str] | None = None,
    extern_libs: Iterable[str | os.PathLike[str]] | None = None,
) -> _native.Kernel:
    """Compiles Triton IR or TritonGPU IR for a GPU such as `gfx942`, without the GIL.

    `source` is a module, which stays as it is, or its text, or a `Path`. `emit` names what to make. The options are
    those of `smalti compile`, and `None` is the default there. A failure raises `MLIRError`, which for a kernel
    that is too large is an `OutOfResources`.
    """
    options = {name: value for name, value in locals().items() if name not in ("source", "arch", "emit")}
    if isinstance(source, os.PathLike):
        source = ir.Module.parseFile(source, interop.context())
    elif not isinstance(source, ir.Module):
        source = ir.Module.parse(source, interop.context())
    kernel = _native.compile_kernel(source, arch, emit, options)
    for message in kernel.warnings:
        warnings.warn(message, stacklevel=2)
    return kernel


def run(kernel: _native.Kernel, grid: int | Sequence[int], *arguments: Any, max_steps: int | None = None) -> None:
    """Runs the machine code of a compiled kernel on the CPU, with up to three numbers of workgroups.

    A pointer takes a numpy array or another buffer, which is changed in place, or `None` for null. Arrays may be views,
    and may overlap. An array of another type than the kernel's raises `ValueError`. A fault, such as an access out of
    bounds, a race in LDS or a missing wait, raises `RuntimeError` with its line, and so does a workgroup that takes
    more than `max_steps` instructions.
    """
    _launch(kernel, grid, arguments, max_steps, None)


def profile(
    kernel: _native.Kernel,
    grid: int | Sequence[int],
    *arguments: Any,
    sample: bool = False,
    max_steps: int | None = None,
) -> _native.Profile:
    """Does the same as `run`, and gives the time that the cycle model estimates for the launch.

    With `sample`, only the few workgroups run that the estimate needs, so the results are not complete.
    """
    estimate = _launch(kernel, grid, arguments, max_steps, "sample" if sample else "all")
    assert estimate
    return estimate


def _launch(
    kernel: _native.Kernel,
    grid: int | Sequence[int],
    arguments: Sequence[Any],
    max_steps: int | None,
    extent: str | None,
) -> _native.Profile | None:
    # It loads ctypes, which a compile does not need.
    from . import _memory

    sizes = [grid] if isinstance(grid, int) else list(grid)
    if not 1 <= len(sizes) <= 3:
        raise ValueError(f"a grid has one to three dimensions, not {len(sizes)}")

    values: list[Any] = []
    for position, argument in enumerate(arguments):
        if not hasattr(argument, "__len__"):
            values.append(0 if argument is None else argument)
        elif hasattr(argument, "flags"):
            values.append(_memory.span_of_array(argument))
        else:
            values.append(_memory.span_of_buffer(position, argument))
    launch = _memory.Run(_native.Simulator.of(kernel), [*sizes, 1, 1][:3], values, max_steps, profile=extent)
    launch.commit()
    return launch.profile
