"""Makes the modules of the dialects, and each name in them when it is first asked for."""

from __future__ import annotations

import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

from .. import _native, ir
from . import _enums, _ops, _parameterized
from ._spellings import Spellings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

PACKAGE = "smalti.dialects"

# The dialects whose types or ops a dialect's own text needs.
_COMPANIONS = {
    "stablehlo": ["quant"],
    "sdy": ["stablehlo", "quant"],
    "ttg": ["tt"],
    "amdg": ["tt", "ttg"],
}


def generated_name(dialect: str) -> str:
    """The name of the module that holds only what is generated."""
    return f"_{dialect}_ops_gen"


def dialect_of(module_name: str) -> str | None:
    """The dialect that a module of this package is for."""
    return next((name for name in _native.dialect_names() if module_name in (name, generated_name(name))), None)


def _registration(dialect: str) -> Callable[..., None]:
    def register_dialect(context: ir.Context, load: bool = True) -> None:
        """Lets text and bytecode in `context` use this dialect."""
        for name in [dialect, *_COMPANIONS.get(dialect, [])]:
            ir._Context._register(context, name)

    return register_dialect


class Contents:
    """How to make each name of a generated module."""

    def __init__(self, dialect: str, namespace: dict[str, Any]) -> None:
        description, spellings = _native.describe_dialect(dialect), Spellings(dialect)
        self.dialect, self.namespace, self.summary = dialect, namespace, description["summary"]
        self.ops = [_ops.Op(name, spellings) for name in description["ops"]]
        self.classes = [_parameterized.Definition(spellings, *parts) for parts in description["parameterized"]]
        self.enums = _enums.of_dialect(dialect, spellings)
        self.class_names = {op.name: op.class_name for op in self.ops}
        self.class_names |= {each.name: each.class_name for each in self.classes}
        self.makers: dict[str, Callable[[str], Any]] = {
            **{each.class_name: each.make_class for each in self.enums},
            **{each.class_name: each.make_class for each in self.classes},
            **{op.class_name: op.make_class for op in self.ops},
            **{op.adaptor_name: op.make_adaptor for op in self.ops},
            **{op.function_name: op.make_function for op in self.ops},
        }

    def get(self, name: str) -> Any:
        """The module's `__getattr__`."""
        module = self.namespace["__name__"]
        if name not in self.makers:
            raise AttributeError(f"module '{module}' has no attribute '{name}'")
        # Of two threads that get here at once, both return what the first has stored.
        return self.namespace.get(name) or self.namespace.setdefault(name, self.makers[name](module))

    def class_for(self, name: str) -> type | None:
        """The class of an op, attribute or type."""
        return self.get(self.class_names[name]) if name in self.class_names else None


def _fill_generated(dialect: str, namespace: dict[str, Any]) -> None:
    contents = Contents(dialect, namespace)
    dialect_class = {"DIALECT_NAMESPACE": dialect, "__module__": namespace["__name__"], "__doc__": contents.summary}
    names = [*contents.makers, "register_dialect", "register_operation"]
    namespace.update(
        __doc__=contents.summary,
        __getattr__=contents.get,
        __dir__=lambda: sorted({*namespace, *names}),
        __all__=names,
        _Dialect=type("_Dialect", (ir.Dialect,), dialect_class),
        _contents=contents,
        _class_for=contents.class_for,
        register_dialect=_registration(dialect),
        register_operation=ir.register_operation,
    )


class _Extended(ModuleType):
    """A dialect's module, which fetches a generated name when it is first asked for."""

    _generated: ModuleType

    def __getattr__(self, name: str) -> Any:
        if name not in self._generated.__all__:
            raise AttributeError(f"module '{self.__name__}' has no attribute '{name}'")
        return super().__dict__.setdefault(name, getattr(self._generated, name))

    def _every_name(self) -> dict[str, Any]:
        for name in self._generated.__all__:
            getattr(self, name)
        return super().__dict__

    if not TYPE_CHECKING:
        # `import *`, `dir` and `vars` read this.
        __dict__ = property(_every_name)


def extend(module_name: str) -> None:
    """Gives a dialect's module every generated name that it does not define itself."""
    generated = f"{PACKAGE}.{generated_name(module_name.rpartition('.')[2])}"
    __import__(generated)
    module, source = sys.modules[module_name], sys.modules[generated]
    vars(module).update(_generated=source, _Dialect=source._Dialect, __doc__=module.__doc__ or source.__doc__)
    module.__class__ = _Extended


class Finder:
    """Imports the modules of this package that have no file."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        package, _, module = name.rpartition(".")
        return ModuleSpec(name, self) if package == PACKAGE and dialect_of(module) else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__.rpartition(".")[2]
        dialect = dialect_of(name) or name
        if dialect == name:
            extend(module.__name__)
        else:
            _fill_generated(dialect, vars(module))
