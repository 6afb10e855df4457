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
            if first < second and (numpy.may_share_memory(one, other) if numpy else one.obj is other.obj):
                raise ValueError(
                    f"arguments #{first} and #{second} share memory, which they can only if they are the same object"
                )


class Buffer:
    """An array as the simulator takes it."""

    def __init__(self, array: Any, contents: bytes, same_as: int | None = None) -> None:
        self.contents = contents
        # An earlier argument that is the same array, and has the contents.
        self.same_as = same_as
        self.descriptor = _descriptor(array)
        # MLIR's name for a float that NumPy lacks.
        self.dtype = _FLOATS_OF_ML_DTYPES.get(array.dtype.name) if hasattr(array, "flags") else None


_FLOATS_OF_ML_DTYPES = {
    "bfloat16": "bf16",
    "float8_e4m3fn": "f8E4M3FN",
    "float8_e4m3fnuz": "f8E4M3FNUZ",
    "float8_e5m2": "f8E5M2",
    "float8_e5m2fnuz": "f8E5M2FNUZ",
}


def _descriptor(array: Any) -> str | None:
    """NumPy's `dtype.str` for the elements, or `None` for plain bytes, which fit any pointer."""
    if hasattr(array, "flags"):
        return str(array.dtype.str)
    view = memoryview(array)
    code = view.format[-1]
    if code in "Bc":
        return None
    kind = "f" if code in "efd" else "i" if code.islower() else "u"
    return f"<{kind}{view.itemsize}"


def run(kernel: _native.Kernel, grid: int | Sequence[int], *arguments: Any, max_steps: int | None = None) -> None:
    """Runs a compiled kernel on the CPU, with up to three numbers of workgroups.

    A pointer takes a numpy array or another buffer, which is changed in place, or `None` for null. An array of another
    type than the kernel's raises `ValueError`. An access out of bounds, a read of unwritten LDS, a race in LDS and a
    divergent barrier each raise `RuntimeError` with their line, and so does a workgroup that takes more than
    `max_steps` instructions.
    """
    sizes = [grid] if isinstance(grid, int) else list(grid)
    if not 1 <= len(sizes) <= 3:
        raise ValueError(f"a grid has one to three dimensions, not {len(sizes)}")

    views: dict[int, memoryview] = {}
    values: list[Any] = []
    for position, argument in enumerate(arguments):
        view = _memory(position, argument)
        first = next((earlier for earlier in views if arguments[earlier] is argument), None)
        if view is None:
            values.append(0 if argument is None else argument)
        elif first is None:
            views[position] = view
            values.append(Buffer(argument, bytes(view)))
        else:
            values.append(Buffer(argument, b"", same_as=first))
    _check_apart(views)

    buffers, printed, failure = _native.simulate(kernel, [*sizes, 1, 1][:3], values, max_steps)
    sys.stdout.write(printed)
    for (position, view), contents in zip(views.items(), buffers, strict=True):
        if contents != values[position].contents:
            if view.readonly:
                raise ValueError(f"the kernel has written to argument #{position}, which is read-only")
            view[:] = contents
    if failure:
        raise RuntimeError(failure)
