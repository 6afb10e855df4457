"""Which class stands for which op, attribute, type and dialect. Dialect modules are imported on first need."""

from __future__ import annotations

import sys

from . import _native
from ._native.ir import Attribute, OpView, Type, TypeID, Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import ModuleType
    from typing import Any, TypeVar

    from ._context import Dialect

    _Class = TypeVar("_Class", bound=type)
    _Function = TypeVar("_Function", bound=Callable[..., Any])

search_prefixes: list[str] = []
_dialect_classes: dict[str, type] = {}
_type_casters: dict[TypeID, Callable[[Any], Any]] = {}
_value_casters: dict[TypeID, Callable[[Any], Any]] = {}


def _import(name: str) -> ModuleType:
    __import__(name)
    return sys.modules[name]


def _generated_module(dialect: str) -> ModuleType | None:
    """Imports the module of a dialect, which may register classes, and returns what is generated for it."""
    if dialect in _native.dialect_names():
        _import(f"smalti.dialects.{dialect}")
        return _import(f"smalti.dialects._{dialect}_ops_gen")
    for prefix in search_prefixes if dialect.isidentifier() else ():
        try:
            _import(f"{prefix}.{dialect}")
        except ModuleNotFoundError as error:
            if error.name != f"{prefix}.{dialect}":
                raise
    return None


class _Classes(dict[str, type]):
    """By the name of an op, or by `#dialect.attribute` or `!dialect.type`."""

    def __missing__(self, name: str) -> type:
        module = _generated_module(name.lstrip("#!").partition(".")[0])
        return self.get(name) or self.setdefault(name, (module and module._class_for(name)) or OpView)


view_classes = _Classes()
parameterized_classes = _Classes()


def dialect_class(name: str) -> type[Dialect]:
    """The subclass of `Dialect` for a dialect."""
    module = _generated_module(name)
    return _dialect_classes.get(name) or (module._Dialect if module else _import("smalti.ir").Dialect)


def register_dialect(dialect_class: _Class) -> _Class:
    """A decorator that makes a subclass of `Dialect` the one for its `DIALECT_NAMESPACE`."""
    name = dialect_class.DIALECT_NAMESPACE  # type: ignore[attr-defined]
    if _dialect_classes.setdefault(name, dialect_class) is not dialect_class:
        raise RuntimeError(f"Dialect namespace '{name}' is already registered.")
    return dialect_class


def register_operation(dialect_class: type, *, replace: bool = False) -> Callable[[_Class], _Class]:
    """A decorator that makes a subclass of `OpView` the class of ops with its `OPERATION_NAME`.

    An op of one of smalti's dialects has a class already, so it needs `replace`.
    """

    def register(op_class: _Class) -> _Class:
        if not issubclass(op_class, OpView):
            raise TypeError(f"{op_class.__name__} is not a subclass of OpView")
        name = op_class.OPERATION_NAME  # type: ignore[attr-defined]
        if view_classes[name] is not OpView and not replace:
            raise RuntimeError(f"Operation '{name}' is already registered.")
        view_classes[name] = op_class
        setattr(dialect_class, op_class.__name__, op_class)
        return op_class

    return register


def _caster_decorator(
    casters: dict[TypeID, Callable[[Any], Any]], typeid: TypeID, replace: bool
) -> Callable[[_Function], _Function]:
    def register(caster: _Function) -> _Function:
        if typeid in casters and not replace:
            raise RuntimeError(f"a caster is already registered for {typeid._class.__name__}")
        casters[typeid] = caster
        _native.enable_casters()
        return caster

    return register


def register_type_caster(typeid: TypeID, *, replace: bool = False) -> Callable[[_Function], _Function]:
    """A decorator for a function through which every type or attribute of this kind reaches Python."""
    return _caster_decorator(_type_casters, typeid, replace)


def register_value_caster(typeid: TypeID, *, replace: bool = False) -> Callable[[_Function], _Function]:
    """A decorator for a function through which every value with a type of this kind reaches Python."""
    return _caster_decorator(_value_casters, typeid, replace)


def cast(made: Type | Attribute | Value) -> object:
    """`made` after the caster that is registered for it."""
    caster = _value_casters.get(made.type.typeid) if isinstance(made, Value) else _type_casters.get(made.typeid)
    return caster(made) if caster else made


class AttrBuilder:
    """Functions that make an attribute from a plain value, by the name of its kind, for op classes of your own."""

    _builders: dict[str, Callable[..., Attribute]] = {}  # noqa: RUF012

    @staticmethod
    def contains(attribute_kind: str) -> bool:
        """Whether there is a builder for this kind."""
        return attribute_kind in AttrBuilder._builders

    @staticmethod
    def get(attribute_kind: str) -> Callable[..., Attribute]:
        """The builder for this kind, which takes the value and `context`."""
        return AttrBuilder._builders[attribute_kind]

    @staticmethod
    def insert(
        attribute_kind: str, attr_builder: Callable[..., Attribute], replace: bool = False, allow_existing: bool = False
    ) -> None:
        """Adds a builder. If the kind has one, `replace` takes the new and `allow_existing` keeps the old."""
        if replace or not AttrBuilder.contains(attribute_kind):
            AttrBuilder._builders[attribute_kind] = attr_builder
        elif not allow_existing:
            raise RuntimeError(f"Attribute builder for '{attribute_kind}' is already registered.")


def register_attribute_builder(
    kind: str, replace: bool = False, allow_existing: bool = False
) -> Callable[[_Function], _Function]:
    """A decorator that adds a function to `AttrBuilder`."""

    def register(builder: _Function) -> _Function:
        AttrBuilder.insert(kind, builder, replace, allow_existing)
        return builder

    return register
