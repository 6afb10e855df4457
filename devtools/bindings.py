"""The same modules from jaxlib or from smalti, so that one program runs on both."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

LIBRARIES = ("jaxlib", "smalti")
JAXLIB_MODULES = {
    "ir": "jaxlib.mlir.ir",
    "passmanager": "jaxlib.mlir.passmanager",
    "jax_ext": "jaxlib.mlir._mlir_libs._jax_mlir_ext",
    "mosaic_gpu": "jaxlib.mosaic.python.mosaic_gpu",
    "tt": "jaxlib.triton.dialect",
}


class Bindings:
    """Has `ir`, `passmanager`, `jax_ext` and each dialect as an attribute."""

    def __init__(self, library: str) -> None:
        self.library = library

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        ours = f"smalti.{name}" if name in ("ir", "passmanager", "jax_ext") else f"smalti.dialects.{name}"
        theirs = JAXLIB_MODULES.get(name, f"jaxlib.mlir.dialects.{name}")
        return importlib.import_module(ours if self.library == "smalti" else theirs)

    def context(self) -> Any:
        """A context with the dialects that JAX registers."""
        registry, context = self.ir.DialectRegistry(), self.ir.Context()
        self.jax_ext.register_dialects(registry)
        context.append_dialect_registry(registry)
        context.load_all_available_dialects()
        context.enable_multithreading(False)
        for dialect in (self.stablehlo, self.chlo, self.sdy, self.mosaic_gpu):
            dialect.register_dialect(context)
        return context

    @contextmanager
    def module(self) -> Iterator[Any]:
        """A new module in a new context, whose body is the insertion point."""
        with self.context(), self.ir.Location.unknown():
            module = self.ir.Module.create()
            with self.ir.InsertionPoint(module.body):
                yield module

    @contextmanager
    def function(self, name: str, inputs: Any, results: Any = ()) -> Iterator[Any]:
        """A new function, whose body is the insertion point."""
        function = self.func.FuncOp(name, (inputs, results))
        with self.ir.InsertionPoint(function.add_entry_block()):
            yield function
