"""The layouts of Pallas kernels for Mosaic GPU, and their PTX. Nothing here needs a GPU."""

from __future__ import annotations

import contextlib
import dataclasses
import io
import json
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple
from unittest import mock

from . import _native, ir
from .interop import context, read_program

__all__ = [
    "Access",
    "BankUse",
    "Choice",
    "Holder",
    "Kernel",
    "LayoutReport",
    "Line",
    "Relayout",
    "bank_use",
    "compile",
    "holders",
    "kernels",
    "layout_report",
    "layouts",
]


@dataclasses.dataclass(frozen=True)
class Choice:
    """The layout of an array in `space`, and the registers of a thread that it takes."""

    array: str
    space: str
    layout: str
    registers: int


@dataclasses.dataclass(frozen=True)
class Relayout:
    """A change of layout, which moves elements between threads or registers."""

    array: str
    before: str
    after: str


@dataclasses.dataclass(frozen=True)
class BankUse:
    """What an access asks of the banks of shared memory. `conflicts` are the cycles on top of the ideal ones."""

    bytes_per_access: int
    ideal_cycles: int
    conflicts: int
    worst_ways: int
    pattern: str


@dataclasses.dataclass(frozen=True)
class Access(BankUse):
    """A load from shared memory, or a store."""

    kind: str
    array: str
    layout: str
    transforms: str


@dataclasses.dataclass(frozen=True)
class Line:
    """What one line of the source makes."""

    file: str
    line: int
    layouts: list[Choice]
    relayouts: list[Relayout]
    accesses: list[Access]


@dataclasses.dataclass(frozen=True)
class LayoutReport:
    """The layouts of one kernel. It prints as `smalti layout` does."""

    name: str
    registers_per_thread: int
    registers_peak_at: str | None
    shared_memory_bytes: int | None
    lines: list[Line]
    _text: str = dataclasses.field(repr=False)

    def __str__(self) -> str:
        return self._text


class Holder(NamedTuple):
    """The thread and the register that hold an element."""

    warp: int
    lane: int
    register: int
    vector_index: int


@dataclasses.dataclass(frozen=True)
class Kernel:
    """A compiled kernel. The last three fields come from ptxas, and are `None` without it."""

    name: str
    threads: int | None
    shared_memory_bytes: int | None
    ptx: str = dataclasses.field(repr=False)
    cubin: bytes | None = dataclasses.field(repr=False)
    registers: int | None
    spilled_bytes: int | None


class _InferenceError(Exception):
    """JAX has found no layouts for the kernel that was recorded last."""


def kernels(function: Callable[..., Any], *arguments: Any, capability: tuple[int, int] = (9, 0)) -> list[ir.Module]:
    """The kernels that `function(*arguments)` calls, as JAX hands them to its layout inference.

    The arguments may be `jax.ShapeDtypeStruct`s. `capability` is (9, 0) for Hopper and (10, 0) for Blackwell.
    If JAX finds no layouts for a kernel, that one is the last of the list.
    """
    import jax
    from jax.experimental.mosaic.gpu import layout_inference, utils

    found: list[ir.Module] = []
    infer = layout_inference.infer_layout

    def record(module: Any, **options: Any) -> None:
        bytecode = io.BytesIO()
        module.operation.write_bytecode(bytecode)
        found.append(ir.Module.parse(bytecode.getvalue(), context()))
        try:
            infer(module, **options)
        except (ValueError, NotImplementedError) as error:
            raise _InferenceError from error

    with (
        mock.patch.object(utils, "_infer_arch", lambda: capability),
        mock.patch.object(layout_inference, "infer_layout", record),
        contextlib.suppress(_InferenceError),
    ):
        # JAX would not lower a function again that it knows.
        fresh = jax.jit(lambda *values: function(*values))
        fresh.trace(*arguments).lower(lowering_platforms=("cuda",))
    if not found:
        raise ValueError("the function calls no Mosaic GPU kernel with warpgroup semantics, so no layouts are inferred")
    return found


def layout_report(kernel: Any) -> LayoutReport:
    """The layouts of one kernel that is not lowered: a module of smalti or jaxlib, or its text or bytes.

    If there are none, an `ir.MLIRError` names the ops that conflict, their lines, and what would do.
    """
    data, text = _native.layout_report(read_program(kernel)[0])
    fields = json.loads(data)
    lines = [
        Line(
            line["file"],
            line["line"],
            [Choice(**entry) for entry in line["layouts"]],
            [Relayout(**entry) for entry in line["relayouts"]],
            [Access(**entry) for entry in line["accesses"]],
        )
        for line in fields.pop("lines")
    ]
    return LayoutReport(**fields, lines=lines, _text=text)


def layouts(function: Callable[..., Any], *arguments: Any, capability: tuple[int, int] = (9, 0)) -> list[LayoutReport]:
    """The `layout_report` of each of the `kernels` of a function. For one that fails to lower, the error says why."""
    return [layout_report(kernel) for kernel in kernels(function, *arguments, capability=capability)]


def _layout_text(layout: Any) -> str:
    return layout.name if hasattr(layout, "name") else str(layout)


def holders(layout: Any, shape: Sequence[int]) -> list[Holder]:
    """Who holds each element of an array, in row-major order. Of the threads that share one, the lowest is given.

    `layout` is a member of `plgpu.Layout`, its name, or an attribute.
    """
    return [Holder(*fields) for fields in _native.layout_holders(_layout_text(layout), shape)]


def bank_use(
    layout: Any, shape: Sequence[int], *, bits: int, tile: Sequence[int] = (), swizzle: int | None = None
) -> BankUse:
    """The bank conflicts of moving an array in `layout` to or from a buffer with this `tile` and `swizzle`.

    `bits` is the width of an element.
    """
    transforms = [f"#mosaic_gpu.tile<{list(tile)}>"] if tile else []
    if swizzle is not None:
        transforms.append(f"#mosaic_gpu.swizzle<{swizzle} : i32>")
    return BankUse(
        **json.loads(_native.layout_bank_use(_layout_text(layout), f"[{', '.join(transforms)}]", shape, bits))
    )


def compile(program: Any, arch: str, *, assemble: bool = True, line_info: bool = True) -> list[Kernel]:
    """Compiles each kernel of `program` for `sm_90a` or `sm_100a`.

    `program` is what `jax.jit(f).lower(...)` gives for CUDA, an export, a lowered kernel, or a payload.
    Without `assemble`, it stops at PTX and needs no ptxas.
    """
    compiled = []
    for fields, messages in _native.compile_for_nvidia(read_program(program)[0], arch, assemble, line_info):
        for message in messages:
            warnings.warn(message, stacklevel=2)
        compiled.append(Kernel(**fields))
    return compiled
