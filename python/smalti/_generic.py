"""Making an op from the description that an op class of your own has, as the classes that MLIR generates do."""

from __future__ import annotations

from ._native.ir import DenseI32ArrayAttr, Location, Operation, OpView

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from ._native.ir import Attribute, Block

_ONE, _MANY = 1, -1


def _flatten(name: str, noun: str, segments: Sequence[int], groups: Sequence[Any]) -> tuple[list[Any], list[int]]:
    """The items of all groups, and the size of each. A segment is 1 for one item, 0 for at most one, -1 for a list."""
    if len(groups) != len(segments):
        raise ValueError(f"'{name}' takes {len(segments)} groups of {noun}s, but {len(groups)} were given")
    items, sizes = [], []
    for index, (segment, group) in enumerate(zip(segments, groups, strict=True)):
        if group is None and segment == _ONE:
            raise ValueError(f"{noun} {index} of '{name}' is mandatory, so it cannot be None")
        members = [] if group is None else list(group) if segment == _MANY else [group]
        items += members
        sizes.append(len(members))
    return items, sizes


def build(
    name: str,
    opRegionSpec: tuple[int, bool],
    operandSegmentSpecObj: Sequence[int] | None = None,
    resultSegmentSpecObj: Sequence[int] | None = None,
    results: Sequence[Any] | None = None,
    operands: Sequence[Any] | None = None,
    attributes: dict[str, Attribute] | None = None,
    successors: Sequence[Block] | None = None,
    regions: int | None = None,
    loc: Location | None = None,
    ip: Any = None,
) -> Operation:
    """Makes the op. Without `results`, their types are inferred where that is possible."""
    fewest, is_exact = opRegionSpec
    regions = fewest if regions is None else regions
    if regions < fewest or (is_exact and regions > fewest):
        raise ValueError(f"'{name}' needs {'' if is_exact else 'at least '}{fewest} regions, but {regions} were given")
    location = loc or Location.current
    context = location.context if location else None
    attributes = dict(attributes or {})
    if operandSegmentSpecObj is None:
        operands = [operand for operand in operands or () if operand is not None]
    else:
        operands, sizes = _flatten(name, "operand", operandSegmentSpecObj, operands or ())
        attributes["operandSegmentSizes"] = DenseI32ArrayAttr.get(sizes, context)
    if resultSegmentSpecObj is not None and results is not None:
        results, sizes = _flatten(name, "result", resultSegmentSpecObj, results)
        attributes["resultSegmentSizes"] = DenseI32ArrayAttr.get(sizes, context)
    return Operation.create(name, results, operands, attributes, successors, regions, loc, ip, results is None)


def build_of_class(op_class: type[OpView], /, *parts: Any, **named_parts: Any) -> Operation:
    """Makes an op of `op_class`."""
    name = op_class.OPERATION_NAME  # type: ignore[attr-defined]
    segments = op_class._ODS_OPERAND_SEGMENTS, op_class._ODS_RESULT_SEGMENTS
    return build(name, op_class._ODS_REGIONS, *segments, *parts, **named_parts)
