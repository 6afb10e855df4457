"""Triton IR: kernels as programs over tensors and pointers."""

from __future__ import annotations

from .. import ir
from . import _tt_ops_gen as _gen
from ._modules import extend
from ._ods_common import as_values
from ._parameterized import DialectType, parameter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Final, Self

    from ._ods_common import Operands


class PointerType(DialectType, definition="!tt.ptr"):
    """A pointer to a number or to a tensor."""

    pointee_type: Final[ir.Type] = parameter(0, "What it points to.")

    @classmethod
    def get(cls, pointee_type: ir.Type, address_space: int = 1) -> Self:
        """The pointer into an address space, by default global memory."""
        return cls._make(pointee_type.context, pointee_type, address_space)

    @property
    def address_space(self) -> int:
        """The number of the address space."""
        return self._parameter(1, raw=True).value


def _reduced(source: ir.Type, axis: int) -> ir.Type:
    tensor = ir.RankedTensorType(source)
    shape, encoding = tensor.shape, tensor.encoding
    if not 0 <= axis < len(shape):
        raise ValueError(f"{tensor} has no axis {axis}")
    del shape[axis]
    if not shape:
        return tensor.element_type
    if encoding is not None:
        encoding = ir.Attribute.parse(f"#ttg.slice<{{dim = {axis}, parent = {encoding}}}>", tensor.context)
    return ir.RankedTensorType.get(shape, tensor.element_type, encoding)


@ir.register_operation(_gen._Dialect, replace=True)
class FuncOp(_gen.FuncOp):
    """`tt.func`. Pallas gives a dictionary as `res_attrs` to a kernel with no results, which then gets none."""

    def __init__(self, sym_name: Any, function_type: Any, *, res_attrs: Any = None, **options: Any) -> None:
        ty = function_type.value if isinstance(function_type, ir.TypeAttr) else function_type
        if isinstance(res_attrs, ir.DictAttr) and isinstance(ty, ir.FunctionType) and not ty.results:
            res_attrs = None
        super().__init__(sym_name, function_type, res_attrs=res_attrs, **options)


class ReduceOp(_gen.ReduceOp):
    """`tt.reduce`, whose results are the operands without `axis`."""

    def __init__(
        self, operands: Operands, axis: int, *, loc: ir.Location | None = None, ip: ir.InsertionPoint | None = None
    ) -> None:
        values = as_values(operands)
        super().__init__([_reduced(value.type, axis) for value in values], values, axis, loc=loc, ip=ip)


class ScanOp(_gen.ScanOp):
    """`tt.scan`, whose results have the types of the operands."""

    def __init__(
        self,
        operands: Operands,
        axis: int,
        reverse: bool = False,
        *,
        loc: ir.Location | None = None,
        ip: ir.InsertionPoint | None = None,
    ) -> None:
        values = as_values(operands)
        super().__init__([value.type for value in values], values, axis, reverse, loc=loc, ip=ip)


extend(__name__)
if TYPE_CHECKING:
    from ._tt_ops_gen import *  # type: ignore[assignment]
