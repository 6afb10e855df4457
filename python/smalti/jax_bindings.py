"""Has JAX build its IR with smalti, in place of jaxlib's MLIR bindings. XLA still compiles and runs the programs.

`install` puts our modules under jaxlib's names. jaxlib's native code takes only its own modules, so the few calls that
hand it one are wrapped, and copy ours through bytecode.
"""

from __future__ import annotations

import functools
import importlib
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from . import interop, ir
from .dialects import stablehlo

__all__ = ["install"]

_DIALECTS = (
    "arith builtin cf chlo func gpu llvm math memref nvgpu nvvm scf sdy stablehlo vector _gpu_ops_gen _ods_common"
)
_REPLACEMENTS = {
    "jaxlib.mlir.ir": "smalti.ir",
    "jaxlib.mlir.passmanager": "smalti.passmanager",
    "jaxlib.mlir._mlir_libs._jax_mlir_ext": "smalti.jax_ext",
    "jaxlib.mosaic.python.mosaic_gpu": "smalti.dialects.mosaic_gpu",
    "jaxlib.triton.dialect": "smalti.dialects.tt",
    **{f"jaxlib.mlir.dialects.{name}": f"smalti.dialects.{name}" for name in _DIALECTS.split()},
}
_ABSENT = [
    "jaxlib.mlir.dialects.mhlo",
    "jaxlib.mlir.dialects.mpmd",
    "jaxlib.mlir.dialects.sparse_tensor",
    "jaxlib.mosaic.python.tpu",
    "jaxlib.thunky.python.thunky",
]


class _Absent(ModuleType):
    """A dialect that smalti lacks, or a name in one. JAX mentions such names as it starts, so only a call fails."""

    def __getattr__(self, name: str) -> _Absent:
        if name.startswith("__"):
            raise AttributeError(name)
        return vars(self).setdefault(name, _Absent(f"{self.__name__}.{name}"))

    def __call__(self, *args: object, **kwargs: object) -> None:
        dialect, *_, function = self.__name__.split(".")
        if not (function.startswith("register_") and function.endswith("dialect")):
            raise NotImplementedError(f"JAX calls {self.__name__}, but smalti has no dialect '{dialect}'")

    def __or__(self, other: object) -> Any:
        return Any

    __ror__ = __or__


def install() -> None:
    """Replaces jaxlib's bindings for the rest of this process. Call it before JAX is imported."""
    if sys.modules.get("jaxlib.mlir.ir") is ir:
        return
    if "jax" in sys.modules:
        raise RuntimeError("JAX has already imported jaxlib's bindings: call install() before `import jax`")
    _wrap_native_calls(interop.jaxlib_copier())
    for name, ours in _REPLACEMENTS.items():
        _put(name, importlib.import_module(ours))
    for name in _ABSENT:
        absent = _Absent(name.rpartition(".")[2])
        vars(absent)["__all__"] = []
        _put(name, absent)


def _put(name: str, module: ModuleType) -> None:
    parent, _, own = name.rpartition(".")
    sys.modules[name] = module
    setattr(importlib.import_module(parent), own, module)


def _wrap_native_calls(copy: Callable[[ir.Module], Any]) -> None:
    from jaxlib import _jax

    def taking_our_modules(compile: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(compile)
        def wrapper(client: object, computation: object, *args: object, **kwargs: object) -> Any:
            theirs = copy(computation) if isinstance(computation, ir.Module) else computation
            return compile(client, theirs, *args, **kwargs)

        return wrapper

    for client, method in [
        (_jax.Client, "compile_and_load"),
        (_jax.Client, "compile"),
        (_jax.CompileOnlyPyClient, "compile"),
    ]:
        setattr(client, method, taking_our_modules(getattr(client, method)))
    _jax.mlir.serialize_portable_artifact = _serialize
    _jax.mlir.deserialize_portable_artifact = _deserialize


def _serialize(mlir_module: ir.Module | str | bytes, target: str, use_mixed_serialization: bool = False) -> bytes:
    module = mlir_module if isinstance(mlir_module, ir.Module) else ir.Module.parse(mlir_module, interop.context())
    return stablehlo.serialize_portable_artifact(module, target)


def _deserialize(mlir_module: bytes, context: ir.Context | None = None) -> ir.Module:
    return stablehlo.deserialize_portable_artifact(context or ir.Context.current or interop.context(), mlir_module)
