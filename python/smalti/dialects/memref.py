"""Buffers in memory, and views of them."""

from __future__ import annotations

from .. import ir
from . import _memref_ops_gen as _gen
from . import arith
from ._modules import extend
from ._ods_common import split_mixed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from typing import Any

_DYNAMIC = ir.ShapedType.get_dynamic_size()


def _folded(items: Iterable[Any] | None) -> list[Any]:
    """The items, with its number in place of each constant."""
    owners = ((item, getattr(item, "owner", None)) for item in (() if items is None else items))
    return [owner.literal_value if isinstance(owner, arith.ConstantOp) else item for item, owner in owners]


def _view_type(source: ir.MemRefType, offsets: Sequence[int], sizes: Sequence[int], steps: Sequence[int]) -> ir.Type:
    # As in jaxlib, a list of the wrong length is left to the verifier.
    strides, start = source.get_strides_and_offset()
    if _DYNAMIC in (*sizes, *steps, *strides):
        raise ValueError("a subview with dynamic sizes or strides needs an explicit result_type")
    if _DYNAMIC in (start, *offsets):
        start = _DYNAMIC
    else:
        start += sum(offset * stride for offset, stride in zip(offsets, strides, strict=False))
    strides = [stride * step for stride, step in zip(strides, steps, strict=False)]
    dense = ir.MemRefType.get(sizes, source.element_type, None, source.memory_space)
    if dense.get_strides_and_offset() == (strides, start):
        return dense
    layout = ir.StridedLayoutAttr.get(start, strides, source.context)
    return ir.MemRefType.get(sizes, source.element_type, layout, source.memory_space)


def subview(
    source: ir.Value,
    offsets: Iterable[Any] | None,
    sizes: Iterable[Any] | None,
    strides: Iterable[Any] | None,
    *,
    result_type: ir.Type | None = None,
    loc: ir.Location | None = None,
    ip: ir.InsertionPoint | None = None,
) -> ir.OpResult:
    """Makes a `memref.subview` from numbers and values. Its type is inferred if the sizes and strides are constant."""
    lists = [split_mixed(items if result_type else _folded(items)) for items in (offsets, sizes, strides)]
    (starts, known_starts), (lengths, known_lengths), (steps, known_steps) = lists
    known = known_starts, known_lengths, known_steps
    result_type = result_type or _view_type(ir.MemRefType(source.type), *known)
    return _gen.subview(result_type, source, starts, lengths, steps, *known, loc=loc, ip=ip)


extend(__name__)
if TYPE_CHECKING:
    from ._memref_ops_gen import *  # type: ignore[assignment]
