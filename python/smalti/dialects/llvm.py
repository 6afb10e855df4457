"""LLVM's instructions, intrinsics and types."""

from __future__ import annotations

from .. import ir
from . import _llvm_ops_gen as _gen
from ._modules import extend
from ._parameterized import DialectAttribute, DialectType, parameter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Final, Self


class StructType(DialectType, definition="!llvm.struct"):
    """A struct. Its fields are fixed when it is made, so there is no `set_body`."""

    name: Final[str | None] = parameter(0, "The name, unless it is a literal struct.")

    @classmethod
    def get_literal(
        cls,
        elements: Sequence[ir.Type],
        *,
        packed: bool = False,
        loc: ir.Location | None = None,
        context: ir.Context | None = None,
    ) -> Self:
        """The struct that is nothing but these fields."""
        return cls._make(loc.context if loc else context, None, elements, packed, False)

    @classmethod
    def new_identified(
        cls, name: str, elements: Sequence[ir.Type], *, packed: bool = False, context: ir.Context | None = None
    ) -> Self:
        """The struct of this name and these fields."""
        return cls._make(context, name, elements, packed, False)

    @classmethod
    def get_opaque(cls, name: str, context: ir.Context | None = None) -> Self:
        """The struct of this name, whose fields are unknown."""
        return cls._make(context, name, None, False, True)

    @property
    def body(self) -> list[ir.Type] | None:
        """The types of the fields, unless it is opaque."""
        return None if self.opaque else self._parameter(1) or []

    @property
    def packed(self) -> bool:
        """Whether no padding lies between the fields."""
        return bool(self._parameter(2))

    @property
    def opaque(self) -> bool:
        """Whether the fields are unknown."""
        return bool(self._parameter(3))


class ArrayType(DialectType, definition="!llvm.array"):
    """A fixed number of elements of one type."""

    num_elements: Final[int] = parameter(0, "The number of elements.")
    element_type: Final[ir.Type] = parameter(1, "Their type.")

    @classmethod
    def get(cls, element_type: ir.Type, num_elements: int) -> Self:
        """The array of so many elements."""
        return cls._make(element_type.context, num_elements, element_type)


class FunctionType(DialectType, definition="!llvm.func"):
    """The type of an LLVM function."""

    return_type: Final[ir.Type] = parameter(0, "The type of the result.")
    inputs: Final[list[ir.Type]] = parameter(1, "The types of the arguments.")

    @classmethod
    def get(cls, result_type: ir.Type, argument_types: Sequence[ir.Type], *, is_var_arg: bool = False) -> Self:
        """The type with this result and these arguments."""
        return cls._make(result_type.context, result_type, argument_types, is_var_arg)

    @property
    def num_inputs(self) -> int:
        """The number of arguments."""
        return len(self.inputs)

    @property
    def is_var_arg(self) -> bool:
        """Whether more arguments may follow."""
        return bool(self._parameter(2))


class MDNodeAttr(DialectAttribute, definition="#llvm.md_node"):
    """A node of metadata, as a sequence of its operands."""

    @classmethod
    def get(cls, operands: Sequence[ir.Attribute], *, context: ir.Context | None = None) -> Self:
        """The node with these operands."""
        return cls._make(context, operands)

    @property
    def num_operands(self) -> int:
        """The number of operands."""
        return len(self)

    def __len__(self) -> int:
        return len(self._parameter(0, raw=True))

    def __getitem__(self, index: int) -> ir.Attribute:
        return self._parameter(0, raw=True)[index]


def mlir_constant(
    value: ir.Attribute, *, loc: ir.Location | None = None, ip: ir.InsertionPoint | None = None
) -> ir.OpResult:
    """Makes an `llvm.mlir.constant` of the type that `value` has."""
    return _gen.mlir_constant(value.type, value, loc=loc, ip=ip)


def md_const(val: int, *, width: int = 32, context: ir.Context | None = None) -> _gen.MDConstantAttr:
    """An integer, as metadata."""
    return _gen.MDConstantAttr.get(ir.IntegerAttr.get(ir.IntegerType.get_signless(width, context), val), context)


def md_str(s: str, *, context: ir.Context | None = None) -> _gen.MDStringAttr:
    """A string, as metadata."""
    return _gen.MDStringAttr.get(s, context)


extend(__name__)
if TYPE_CHECKING:
    from ._llvm_ops_gen import *  # type: ignore[assignment]
