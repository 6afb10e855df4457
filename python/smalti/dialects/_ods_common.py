"""Helpers for op classes that are written by hand, under the names that `jaxlib.mlir.dialects._ods_common` has."""

from __future__ import annotations

from _collections_abc import Iterable, Sequence
from types import SimpleNamespace

from .. import _registry, ir

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeAlias

Operand: TypeAlias = ir.Value | ir._OperationBase | ir.OpResultList
Operands: TypeAlias = Iterable[ir.Value | ir._OperationBase] | ir._OperationBase

_cext = SimpleNamespace(
    ir=ir,
    register_dialect=ir.register_dialect,
    register_operation=ir.register_operation,
    register_op_adaptor=ir.register_op_adaptor,
    register_type_caster=ir.register_type_caster,
    register_value_caster=ir.register_value_caster,
    globals=SimpleNamespace(
        append_dialect_search_prefix=_registry.search_prefixes.append,
        dialect_search_modules=_registry.search_prefixes,
        _check_dialect_module_loaded=lambda dialect: _registry.dialect_class(dialect) is not ir.Dialect,
    ),
)


def get_default_loc_context(location: ir.Location | None = None) -> ir.Context | None:
    """The context of `location`, or else of the current one."""
    location = location or ir.Location.current
    return location.context if location else None


def get_op_result_or_value(arg: Operand) -> ir.Value:
    """A value as it is, or the only result of an op, or the first of a list of results."""
    if isinstance(arg, ir._OperationBase):
        return arg.operation.result
    value = arg[0] if isinstance(arg, ir.OpResultList) else arg
    if not isinstance(value, ir.Value):
        raise TypeError(f"expected a Value, but got an object of type '{type(value).__name__}'")
    return value


def get_op_results_or_values(arg: Operands) -> Any:
    """A sequence of values as it is, or the results of an op."""
    return arg.operation.results if isinstance(arg, ir._OperationBase) else arg


def get_op_result_or_op_results(op: ir._OperationBase) -> Any:
    """The only result of `op`, or its results, or the `Operation` if it has none."""
    results = op.operation.results
    return results[0] if len(results) == 1 else results or op.operation


def segmented_accessor(elements: Sequence[Any], raw_segments: ir.Attribute, idx: int) -> Sequence[Any]:
    """The group at `idx`, where `raw_segments` holds the size of each."""
    sizes = list(ir.DenseI32ArrayAttr(raw_segments))
    return elements[sum(sizes[:idx]) : sum(sizes[: idx + 1])]


def equally_sized_accessor(
    elements: Sequence[Any], n_simple: int, n_variadic: int, n_preceding_simple: int, n_preceding_variadic: int
) -> tuple[int, int]:
    """The start and the size of a group, where all variadic groups are equally long."""
    size = (len(elements) - n_simple) // n_variadic
    return n_preceding_simple + n_preceding_variadic * size, size


def split_mixed(items: Iterable[Any] | None) -> tuple[list[Any], list[int]]:
    """Splits numbers and values into the values, and a list of the numbers with `?` for each value."""
    values, numbers = [], []
    for item in () if items is None else items:
        if isinstance(item, ir.Value | ir._OperationBase):
            values.append(item)
            numbers.append(ir.ShapedType.get_dynamic_size())
        else:
            numbers.append(int(item))
    return values, numbers


def as_values(returned: Any) -> list[ir.Value]:
    """What a Python function has returned, as a list of values: nothing, a value, an op, or several values."""
    if returned is None or isinstance(returned, ir.Value):
        return [] if returned is None else [returned]
    return [get_op_result_or_value(item) for item in get_op_results_or_values(returned)]
