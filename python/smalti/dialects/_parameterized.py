"""The classes of a dialect's attributes and types."""

from __future__ import annotations

from keyword import iskeyword

from .. import _native, _registry, ir

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, ClassVar, Self

    from ._spellings import Spellings


class _Parameterized:
    """A subclass names its definition, as in `class MeshAttr(DialectAttribute, definition="#sdy.mesh")`."""

    __slots__ = ()
    _definitions: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls, definition: str | None = None) -> None:
        if definition:
            cls._definitions = (definition,)
            _registry.parameterized_classes[definition] = cls

    @classmethod
    def isinstance(cls, other: ir.Attribute | ir.Type, /) -> bool:
        """Whether `other` can be cast to this class."""
        return _native.definition_of(other) in cls._definitions

    @classmethod
    def _checked(cls, noun: str, source: Any) -> Any:
        if _native.definition_of(source) not in cls._definitions:
            raise ValueError(f"Cannot cast {noun} to {cls.__name__} (from {source!r})")
        return source

    @classmethod
    def _make(cls, context: ir.Context | None, *values: object) -> Self:
        made = _native.make_parameterized(cls._definitions[0], values, context)
        return made if type(made) is cls else cls(made)  # type: ignore[call-arg]

    def _parameter(self, index: int, raw: bool = False) -> Any:
        return _native.parameter(self, index, raw)


class DialectAttribute(_Parameterized, ir.Attribute):
    """An attribute of a dialect."""

    __slots__ = ()

    def __new__(cls, source: ir.Attribute, /) -> Self:
        return ir.Attribute.__new__(cls, cls._checked("attribute", source))


class DialectType(_Parameterized, ir.Type):
    """A type of a dialect."""

    __slots__ = ()

    def __new__(cls, source: ir.Type, /) -> Self:
        return ir.Type.__new__(cls, cls._checked("type", source))


def _refuse_change(self: object, value: object) -> None:
    raise AttributeError(f"a {type(self).__name__} cannot be changed: make another with get()")


def parameter(index: int, doc: str, *, raw: bool = False) -> Any:
    """The property that reads a parameter: its plain value, or with `raw` the attribute that stores it."""
    return property(lambda self: _native.parameter(self, index, raw), _refuse_change, doc=doc)


def _flag(index: int, doc: str) -> property:
    return property(lambda self: _native.parameter(self, index) is not None, _refuse_change, doc=doc)


def _free_name(name: str) -> str:
    return f"{name}_" if iskeyword(name) or name in ("cls", "context", "ctx", "get") else name


class Definition:
    """An attribute or type, whose class has `get` and a property for each parameter."""

    def __init__(self, spellings: Spellings, name: str, rust_name: str, summary: str) -> None:
        self.name, self.summary = name, f"`{name}`: {summary}"
        self._spelling = spellings.of("class", name, rust_name)
        self.class_name = self._spelling.name
        self.base: type = DialectType if name.startswith("!") else DialectAttribute

    @property
    def parameters(self) -> list[tuple[str, str, str, str]]:
        """The Python name, arity, summary and attribute class of each parameter."""
        renames = self._spelling.renames
        return [
            (renames.get(name) or _free_name(name), arity, summary, attribute_class)
            for name, arity, summary, attribute_class in _native.describe_parameters(self.name)
        ]

    @property
    def required(self) -> int:
        """How many parameters of `get` have no default."""
        return max((index + 1 for index, (_, arity, *_) in enumerate(self.parameters) if arity == "one"), default=0)

    def _getter(self) -> Any:
        # Compiling it gives Python's own handling of arguments, and a true signature. jaxlib calls some contexts `ctx`.
        names, required = [name for name, *_ in self.parameters], self.required
        declared = "".join(f"{name}, " if index < required else f"{name}=None, " for index, name in enumerate(names))
        get = eval(f"lambda cls, {declared}context=None, *, ctx=None: cls._make(context or ctx, {', '.join(names)})")
        get.__name__, get.__qualname__ = "get", f"{self.class_name}.get"
        get.__doc__ = "The one with these parameters, each a plain value or an attribute."
        return classmethod(get)

    def make_class(self, module: str) -> type:
        """The class."""
        namespace = {
            name: (_flag if attribute_class == "UnitAttr" else parameter)(index, f"{summary[:1].upper()}{summary[1:]}.")
            for index, (name, _, summary, attribute_class) in enumerate(self.parameters)
            if name != "type"
        }
        fixed = {"__module__": module, "__doc__": self.summary, "__slots__": (), "_definitions": (self.name,)}
        return type(self.class_name, (self.base,), {**namespace, **fixed, "get": self._getter()})
