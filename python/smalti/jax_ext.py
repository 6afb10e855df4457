"""What JAX needs beyond the dialects, with the names of jaxlib's `_jax_mlir_ext`."""

from __future__ import annotations

import sys
from itertools import islice
from types import FrameType

from . import ir
from ._native import arith_constant, enter_multi_threaded_execution, exit_multi_threaded_execution, inlined_func_call

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from types import CodeType
    from typing import Any

__all__ = [
    "TracebackToLocationCache",
    "arith_constant",
    "enter_multi_threaded_execution",
    "exit_multi_threaded_execution",
    "inlined_func_call",
    "register_dialects",
]

# StableHLO, CHLO, Shardy and Mosaic GPU come with the `register_dialect` of their own modules.
_UPSTREAM_DIALECTS = "arith cf complex func gpu llvm math memref nvgpu nvvm scf shape tensor ub vector vhlo"
# Python has no line or column for some instructions, and jaxlib stores that as an unsigned -1.
_NO_POSITION = 2**32 - 1


def register_dialects(registry: ir.DialectRegistry, /, register_pipelines: bool = True) -> None:
    """Adds the upstream dialects that JAX uses. All passes are always available, whatever `register_pipelines` is."""
    for name in _UPSTREAM_DIALECTS.split():
        registry.add(name)


def _stack(frame: FrameType | None) -> Iterator[tuple[CodeType, int]]:
    while frame is not None:
        yield frame.f_code, frame.f_lasti
        frame = frame.f_back


class TracebackToLocationCache:
    """Gives the location of a call stack: `callsite("inner"(file) at callsite(... at "outer"(file)))`.

    `code_to_filename` is asked once for each code object, and returns the file name to show, or `None` to leave out
    its frames. The innermost `frame_limit` of the others are kept.
    """

    def __init__(
        self, code_to_filename: Callable[[CodeType], str | None], frame_limit: int, context: ir.Context | None = None
    ) -> None:
        self._code_to_filename = code_to_filename
        self._frame_limit = frame_limit if frame_limit >= 0 else sys.maxsize
        self._unknown = ir.Location.unknown(context)
        # Code objects are slow to hash, so their ids are the keys, and an entry keeps its code alive.
        self._codes: dict[int, tuple[CodeType, str | None, dict[int, ir.Location]]] = {}
        self._tracebacks: dict[object, ir.Location] = {}

    def get(self, traceback: Any, /) -> ir.Location:
        """The location of jaxlib's `Traceback`, of anything else that has its `raw_frames()`, or of a Python frame."""
        known = self._tracebacks.get(traceback)
        if known is not None:
            return known
        if isinstance(traceback, FrameType):
            # A frame moves on, so it is no key.
            return self._of_stack(_stack(traceback))
        if not hasattr(traceback, "raw_frames"):
            raise TypeError(f"expected a Traceback or a frame, but got an object of type '{type(traceback).__name__}'")
        codes, offsets = traceback.raw_frames()
        return self._tracebacks.setdefault(traceback, self._of_stack(zip(codes, offsets, strict=True)))

    def _of_stack(self, stack: Iterable[tuple[CodeType, int]]) -> ir.Location:
        shown: list[ir.Location] = []
        for code, offset in stack:
            if len(shown) == self._frame_limit:
                break
            entry = self._codes.get(id(code))
            if entry is None:
                entry = self._codes[id(code)] = (code, self._code_to_filename(code), {})
            _, filename, frames = entry
            if filename is not None:
                shown.append(frames.get(offset) or frames.setdefault(offset, self._of_frame(code, offset, filename)))
        if len(shown) > 1:
            return ir.Location.callsite(shown[0], shown[1:])
        return shown[0] if shown else self._unknown

    def _of_frame(self, code: CodeType, offset: int, filename: str) -> ir.Location:
        not_started = (code.co_firstlineno, code.co_firstlineno, 0, 0)
        found = next(islice(code.co_positions(), offset // 2, None), (None,) * 4) if offset >= 0 else not_started
        line, end_line, column, end_column = (_NO_POSITION if number is None else number for number in found)
        context = self._unknown.context
        place = ir.Location.file(filename, line, column, end_line, end_column, context=context)
        return ir.Location.name(code.co_qualname, place, context)
