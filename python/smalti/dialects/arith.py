"""Arithmetic on integers and floats."""

from __future__ import annotations

from .. import ir
from . import _arith_ops_gen as _gen
from ._modules import extend
from ._ods_common import get_default_loc_context

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Self


def _attribute(result: ir.Type | ir.Attribute, value: Any) -> ir.Attribute:
    if isinstance(result, ir.Attribute):
        return result
    if isinstance(value, ir.Attribute):
        return value
    if isinstance(value, int):
        return ir.IntegerAttr.get(result, value)
    if isinstance(value, float):
        return ir.FloatAttr.get(result, value)
    if isinstance(result, ir.ShapedType):
        return ir.DenseElementsAttr.get(value, type=result)
    raise TypeError(f"a constant of {result} is an int, a float or an Attribute, not a '{type(value).__name__}'")


@ir.register_operation(_gen._Dialect, replace=True)
class ConstantOp(_gen.ConstantOp):
    """`arith.constant`, from a type and a number, buffer or attribute, or from an attribute alone."""

    def __init__(
        self,
        result: ir.Type | ir.Attribute,
        value: Any = None,
        *,
        loc: ir.Location | None = None,
        ip: ir.InsertionPoint | None = None,
    ) -> None:
        super().__init__(_attribute(result, value), loc=loc, ip=ip)

    @classmethod
    def create_index(cls, value: int, *, loc: ir.Location | None = None, ip: ir.InsertionPoint | None = None) -> Self:
        """A constant of type `index`."""
        return cls(ir.IndexType.get(get_default_loc_context(loc)), value, loc=loc, ip=ip)

    @property
    def type(self) -> ir.Type:
        """The type of the result."""
        return self.result.type

    @property
    def literal_value(self) -> int | float:
        """The number of a constant that is one integer or float."""
        if isinstance(self.type, ir.FloatType):
            return ir.FloatAttr(self.value).value
        if isinstance(self.type, ir.IntegerType | ir.IndexType):
            return ir.IntegerAttr(self.value).value
        raise ValueError(f"a constant of {self.type} has no literal value")


def constant(
    result: ir.Type, value: Any, *, loc: ir.Location | None = None, ip: ir.InsertionPoint | None = None
) -> ir.OpResult:
    """Makes an `arith.constant` from a type and a number, buffer or attribute."""
    return _gen.constant(_attribute(result, value), loc=loc, ip=ip)


extend(__name__)
if TYPE_CHECKING:
    from ._arith_ops_gen import *  # type: ignore[assignment]
