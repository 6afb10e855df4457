"""Adaptors, which read operands and attributes by their names where there is no op, or in place of an op's own."""

from __future__ import annotations

from ._native.ir import OpAttributeMap, OpView, Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import TypeVar

    _Class = TypeVar("_Class", bound=type)


class OpAdaptor:
    """Operands, with the attributes of an op. The adaptor of each op has a property for each of its names."""

    def __init__(
        self,
        operands: Iterable[Value],
        attributes: OpAttributeMap | OpView | None = None,
        *,
        opview: OpView | None = None,
    ) -> None:
        source = opview if attributes is None else attributes
        if not isinstance(source, OpAttributeMap | OpView):
            raise TypeError(f"expected the attributes of an op, but got an object of type '{type(source).__name__}'")
        self._operands = list(operands)
        self._attributes = source.attributes if isinstance(source, OpView) else source

    @property
    def operands(self) -> list[Value]:
        """The operands."""
        return self._operands

    @property
    def attributes(self) -> OpAttributeMap:
        """The attributes."""
        return self._attributes


def register_op_adaptor(op_class: type, *, replace: bool = False) -> Callable[[_Class], _Class]:
    """A decorator that makes a subclass of `OpAdaptor` the `Adaptor` of `op_class`."""

    def register(adaptor_class: _Class) -> _Class:
        if "Adaptor" in vars(op_class) and not replace:
            raise RuntimeError(f"{op_class.__name__} already has an adaptor.")
        op_class.Adaptor = adaptor_class  # type: ignore[attr-defined]
        return adaptor_class

    return register
