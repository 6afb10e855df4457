"""Compiling a Triton kernel, and running it in the simulator."""

from __future__ import annotations

import os
import sys
import warnings

from .. import _native, interop, ir

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from typing import Any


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
    those of `smalti compile`, and `None` is the default there. A failure raises `MLIRError`.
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


def _memory(position: int, argument: Any) -> memoryview | None:
    """The bytes of an argument that is an array."""
    if not hasattr(argument, "__len__"):
        return None
    if not (argument.flags.c_contiguous if hasattr(argument, "flags") else memoryview(argument).c_contiguous):
        raise ValueError(f"argument #{position} must be contiguous, in row-major order")
    # The dtypes of ml_dtypes have no buffer format.
    view = memoryview(argument.reshape(-1).view("u1") if hasattr(argument, "flags") else argument)
    return view.cast("B") if view.nbytes else memoryview(b"")


def _check_apart(arrays: dict[int, Any]) -> None:
    numpy = sys.modules.get("numpy")
    for first, one in arrays.items():
        for second, other in arrays.items():
            if first < second and (numpy.may_share_memory(one, other) if numpy else one is other):
                raise ValueError(f"arguments #{first} and #{second} share memory, which the simulator cannot follow")


def run(kernel: _native.Kernel, grid: int | Sequence[int], *arguments: Any, max_steps: int | None = None) -> None:
    """Runs a compiled kernel on the CPU, with up to three numbers of workgroups.

    A pointer takes a numpy array or another buffer, which is changed in place, or `None` for null. An access out of
    bounds, a read of unwritten LDS, a race in LDS and a divergent barrier each raise `RuntimeError` with their line,
    and so does a workgroup that takes more than `max_steps` instructions.
    """
    sizes = [grid] if isinstance(grid, int) else list(grid)
    if not 1 <= len(sizes) <= 3:
        raise ValueError(f"a grid has one to three dimensions, not {len(sizes)}")
    if kernel.llir is None:
        raise ValueError("the simulator runs LLVM IR, so the kernel must be compiled with 'llir' in `emit`")
    views = {at: view for at, each in enumerate(arguments) if (view := _memory(at, each)) is not None}
    _check_apart(views)
    values = [bytes(views[at]) if at in views else 0 if each is None else each for at, each in enumerate(arguments)]
    launch = kernel.name, kernel.arch, kernel.num_warps, kernel.lds_bytes
    buffers, printed, failure = _native.simulate(kernel.llir, launch, [*sizes, 1, 1][:3], values, max_steps)
    sys.stdout.write(printed)
    for (position, view), contents in zip(views.items(), buffers, strict=True):
        if contents != values[position]:
            if view.readonly:
                raise ValueError(f"the kernel has written to argument #{position}, which is read-only")
            view[:] = contents
    if failure:
        raise RuntimeError(failure)
