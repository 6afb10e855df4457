"""The host's memory as the simulator sees it. A run gets copies, and what it changes is copied back."""

from __future__ import annotations

import ctypes
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from .._native import Simulator

_FLOATS_OF_ML_DTYPES = {
    "bfloat16": "bf16",
    "float8_e4m3fn": "f8E4M3FN",
    "float8_e4m3fnuz": "f8E4M3FNUZ",
    "float8_e5m2": "f8E5M2",
    "float8_e5m2fnuz": "f8E5M2FNUZ",
}


class Span:
    """The addresses from `start` to `end` that an argument may reach, and the one that it points to."""

    def __init__(self, owner: Any, start: int, end: int, pointer: int, is_writable: bool = True) -> None:
        # The addresses are good for as long as this lives.
        self.owner = owner
        self.start = start
        self.end = end
        self.pointer = pointer
        self.is_writable = is_writable
        # NumPy's `dtype.str` for the elements, or `None` if they fit any pointer.
        self.descriptor: str | None = None
        # MLIR's name for a float that NumPy lacks.
        self.dtype: str | None = None


def span_of_array(array: Any) -> Span:
    """That of a NumPy array, which may have any strides."""
    pointer, is_read_only = array.__array_interface__["data"]
    reaches = [stride * (size - 1) for stride, size in zip(array.strides, array.shape, strict=True)]
    start = pointer + sum(reach for reach in reaches if reach < 0)
    end = pointer + sum(reach for reach in reaches if reach > 0) + array.itemsize
    span = Span(array, start, end, pointer, not is_read_only) if array.size else Span(array, 0, 0, 0)
    span.descriptor = array.dtype.str
    span.dtype = _FLOATS_OF_ML_DTYPES.get(array.dtype.name)
    return span


def span_of_buffer(position: int, buffer: Any) -> Span:
    """That of any other object with a buffer."""
    view = memoryview(buffer)
    if not view.c_contiguous:
        raise ValueError(f"argument #{position} must be contiguous, in row-major order")
    # Python does not tell where a read-only buffer lies, so that is a copy.
    bytes_type = ctypes.c_char * view.nbytes
    owner = bytes_type.from_buffer_copy(view) if view.readonly else bytes_type.from_buffer(view)
    start = ctypes.addressof(owner)
    span = Span(owner, start, start + view.nbytes, start, not view.readonly)
    code = view.format[-1]
    if code not in "Bc":
        kind = "f" if code in "efd" else "i" if code.islower() else "u"
        span.descriptor = f"<{kind}{view.itemsize}"
    return span


class Pointer:
    """An argument that points `offset` bytes into the memory numbered `memory`. The rest is as in `Span`."""

    def __init__(self, memory: int, offset: int, span: Span) -> None:
        self.memory = memory
        self.offset = offset
        self.descriptor = span.descriptor
        self.dtype = span.dtype


class _Memory:
    """Spans that overlap, by the positions of their arguments."""

    def __init__(self, start: int) -> None:
        self.start = start
        self.end = start
        self.spans: dict[int, Span] = {}

    def read(self) -> bytes:
        return bytes(self._bytes())

    def write(self, contents: bytes) -> None:
        own = self._bytes()
        for span in self.spans.values():
            if span.is_writable:
                part = slice(span.start - self.start, span.end - self.start)
                own[part] = memoryview(contents)[part]
        read_only = [position for position, span in self.spans.items() if not span.is_writable]
        if read_only and self.read() != contents:
            raise ValueError(f"the kernel has written to argument #{min(read_only)}, which is read-only")

    def _bytes(self) -> memoryview:
        if self.start == self.end:
            return memoryview(bytearray())
        return memoryview((ctypes.c_char * (self.end - self.start)).from_address(self.start)).cast("B")


def _merge(spans: dict[int, Span]) -> list[_Memory]:
    memories: list[_Memory] = []
    for position, span in sorted(spans.items(), key=lambda entry: (entry[1].start, entry[1].end)):
        if not memories or memories[-1].end <= span.start:
            memories.append(_Memory(span.start))
        memories[-1].end = max(memories[-1].end, span.end)
        memories[-1].spans[position] = span
    return memories


class Run:
    """Runs a kernel on copies of the memory of `arguments`, which are spans and numbers.

    A kernel that finds addresses in memory needs the spans that those are in, as `reachable`. All memory then has the
    addresses that it has on the host. With `profile`, "all" or "sample", the time is estimated too.
    """

    def __init__(
        self,
        simulator: Simulator,
        grid: Sequence[int],
        arguments: Sequence[Span | float],
        max_steps: int | None = None,
        reachable: Sequence[Span] = (),
        profile: str | None = None,
    ) -> None:
        everything = [*arguments, *reachable]
        self._memories = _merge({position: span for position, span in enumerate(everything) if isinstance(span, Span)})
        values: list[Any] = list(everything)
        copies = []
        for index, memory in enumerate(self._memories):
            first = min(memory.spans)
            name = f"argument {first}" if first < len(arguments) else f"the tensor at {memory.start:#x}"
            copies.append((name, memory.read(), memory.start if reachable and memory.start else None))
            for position, span in memory.spans.items():
                values[position] = Pointer(index, span.pointer - memory.start, span)
        self._before = [contents for _, contents, _ in copies]
        outcome = simulator.run(grid, copies, values[: len(arguments)], max_steps, profile)
        self._after, self._printed, self.failure, self.profile = outcome

    def commit(self) -> None:
        """Prints what the kernel has printed, copies back what it has changed, and raises its fault."""
        sys.stdout.write(self._printed)
        for memory, before, after in zip(self._memories, self._before, self._after, strict=True):
            if after != before:
                memory.write(after)
        if self.failure:
            raise RuntimeError(self.failure)
