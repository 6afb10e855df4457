"""The context, and the dialects in it."""

from __future__ import annotations

from . import _registry
from ._diagnostics import Diagnostic, DiagnosticHandler
from ._native.ir import DialectRegistry, _Context

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import ClassVar

_default_registry = DialectRegistry()


def get_dialect_registry() -> DialectRegistry:
    """The registry whose dialects every new `Context` has. It starts empty."""
    return _default_registry


class ThreadPool:
    """Accepted by `Context.set_thread_pool`. Passes run on the thread that calls them."""

    def get_max_concurrency(self) -> int:
        """How many threads a pass may use."""
        return 1


class DialectDescriptor:
    """Names a dialect of a context."""

    def __init__(self, namespace: str) -> None:
        self.namespace = namespace

    def __repr__(self) -> str:
        return f"<DialectDescriptor {self.namespace}>"


class Dialect:
    """The base of each dialect module's `_Dialect`, which `register_operation` takes."""

    DIALECT_NAMESPACE: ClassVar[str]

    def __init__(self, descriptor: DialectDescriptor) -> None:
        self.descriptor = descriptor

    def __repr__(self) -> str:
        return f"<Dialect {self.descriptor.namespace} (class {type(self).__module__}.{type(self).__name__})>"


class Dialects:
    """The dialects of a context, as items or attributes."""

    def __init__(self, context: Context) -> None:
        self._context = context

    def __getitem__(self, name: str) -> Dialect:
        try:
            descriptor = self._context.get_dialect_descriptor(name)
        except ValueError as error:
            raise IndexError(str(error)) from None
        return _registry.dialect_class(name)(descriptor)

    def __getattr__(self, name: str) -> Dialect:
        if name.startswith("_") or not self._context.is_dialect_loaded(name):
            raise AttributeError(f"Dialect '{name}' not found")
        return self[name]


class Context(_Context):
    """Owns types, attributes, locations and ops. In a `with` block it is the default for calls that need one.

    As in jaxlib, it reads only the dialects that were registered in it; `smalti.context()` has them all.
    Threads may share it, and take turns at its ops.
    """

    emit_error_diagnostics: bool = False
    """Whether the causes of an `MLIRError` go to the diagnostic handlers instead of into the exception."""

    def __init__(
        self, load_on_create_dialects: Iterable[str] | None = None, thread_pool: ThreadPool | None = None
    ) -> None:
        self.append_dialect_registry(_default_registry)
        for name in load_on_create_dialects or ():
            self._register(name)

    @property
    def dialects(self) -> Dialects:
        """The registered dialects."""
        return Dialects(self)

    @property
    def d(self) -> Dialects:
        """Short for `dialects`."""
        return Dialects(self)

    def get_dialect_descriptor(self, dialect_name: str) -> DialectDescriptor:
        """The descriptor of a registered dialect."""
        if not self.is_dialect_loaded(dialect_name):
            raise ValueError(f"Dialect '{dialect_name}' not found")
        return DialectDescriptor(dialect_name)

    def attach_diagnostic_handler(self, callback: Callable[[Diagnostic], object]) -> DiagnosticHandler:
        """Hands diagnostics to `callback`. Unless it returns true, the handlers attached before it get them too."""
        return DiagnosticHandler(self, callback)

    def load_all_available_dialects(self) -> None:
        """Has nothing to do: a dialect is loaded when it is registered."""

    def enable_multithreading(self, enable: bool) -> None:
        """Has nothing to do: threads may always share a context, and passes run on the thread that calls them."""

    def set_thread_pool(self, pool: ThreadPool, /) -> None:
        """Has nothing to do: passes run on the thread that calls them."""

    def get_num_threads(self) -> int:
        """How many threads a pass may use."""
        return 1
