"""Modules to and from jaxlib, as bytecode with their locations. jaxlib is imported only to make one of its modules."""

from __future__ import annotations

import io

from . import _native, ir

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

__all__ = ["context", "from_jaxlib", "to_jaxlib", "to_lowered"]


def context() -> ir.Context:
    """A new context in which every dialect is registered."""
    return ir.Context(_native.dialect_names())


def _with_all_dialects() -> ir.Context:
    return context()


def _bytecode(module: Any) -> bytes:
    if not hasattr(module, "operation"):
        raise TypeError(f"expected a module, but got an object of type '{type(module).__name__}'")
    file = io.BytesIO()
    module.operation.write_bytecode(file)
    return file.getvalue()


def from_jaxlib(source: Any, context: ir.Context | None = None) -> ir.Module:
    """A copy of a jaxlib module, or of the StableHLO of a `jax.stages.Lowered`.

    It is made in `context`, by default a new one with every dialect.
    """
    module = source.compiler_ir("stablehlo") if hasattr(source, "compiler_ir") else source
    return ir.Module.parse(_bytecode(module), context or _with_all_dialects())


def read_program(program: Any) -> tuple[ir.Module, list[str]]:
    """The module of `program`, and the platforms that it was exported for."""
    if isinstance(program, ir.Module):
        return program, []
    if isinstance(program, (str, bytes, bytearray)):
        return _native.read_program(context(), program if isinstance(program, str) else bytes(program))
    if hasattr(program, "mlir_module_serialized"):
        module, _ = _native.read_program(context(), program.mlir_module_serialized)
        return module, list(program.platforms)
    return from_jaxlib(program), []


def jaxlib_copier() -> Callable[..., Any]:
    """`to_jaxlib` with the bindings that jaxlib has now, which keeps working when they are replaced."""
    from jaxlib.mlir import ir as their_ir
    from jaxlib.mlir._mlir_libs import _jax_mlir_ext
    from jaxlib.mlir.dialects import chlo, sdy, stablehlo
    from jaxlib.mosaic.python import mosaic_gpu

    def new_context() -> Any:
        registry, made = their_ir.DialectRegistry(), their_ir.Context()
        _jax_mlir_ext.register_dialects(registry, register_pipelines=False)
        made.append_dialect_registry(registry)
        made.load_all_available_dialects()
        for dialect in (stablehlo, chlo, sdy, mosaic_gpu):
            dialect.register_dialect(made)
        return made

    return lambda module, context=None: their_ir.Module.parse(_bytecode(module), context or new_context())


def to_jaxlib(module: ir.Module, context: Any = None) -> Any:
    """A copy of `module` as a `jaxlib.mlir.ir.Module`.

    It is made in jaxlib's `context`, by default a new one with the dialects that JAX uses.
    """
    return jaxlib_copier()(module, context)


def to_lowered(module: ir.Module, like: Any) -> Any:
    """A copy of the `jax.stages.Lowered` `like` that compiles `module`, whose `main` must have the same type."""
    import copy

    original = like.compiler_ir("stablehlo")
    replacement = to_jaxlib(module, original.context)
    wanted, found = (_main_type(each) for each in (original, replacement))
    if found != wanted:
        raise ValueError(f"the function 'main' must have the type {wanted}, but has {found}")
    lowered = copy.copy(like)
    # JAX has no public way to do this.
    lowered._lowering = lowering = copy.copy(like._lowering)
    if not (hasattr(lowering, "_hlo") and hasattr(lowering, "_executable")):
        raise RuntimeError("this release of JAX keeps the module of a Lowered in a place that smalti does not know")
    lowering._hlo, lowering._executable = replacement, None
    return lowered


def _main_type(module: Any) -> str | None:
    functions = (op.attributes for op in module.body if op.operation.name == "func.func")
    return next((str(found["function_type"]) for found in functions if found["sym_name"].value == "main"), None)
