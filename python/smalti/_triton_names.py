"""The names of Triton's `ir` bindings with which a program reads a module and runs passes on it."""

from __future__ import annotations

import os

from . import _native
from ._context import Context
from ._native.ir import IntegerAttr, Module, StringAttr

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .passmanager import PassManager


def context() -> Context:
    """A new context, as Triton names it. `load_dialects` fills it."""
    return Context()


def load_dialects(ctx: Context) -> None:
    """Lets text in `ctx` use the dialects of Triton."""
    _native.load_dialects(ctx)


def parse_mlir_module(path: str | os.PathLike[str], ctx: Context) -> Module:
    """Reads and verifies the module in a file."""
    return Module.parseFile(os.fspath(path), ctx)


def pass_manager(ctx: Context) -> PassManager:
    """A `PassManager` for a module, to which `smalti.passes` and `amd.passes` add."""
    from .passmanager import PassManager

    return PassManager("builtin.module", ctx)


def _get_int_attr(self: Module, name: str) -> int | None:
    """The integer attribute `name` of the module, if it has one."""
    attributes = self.operation.attributes
    found = attributes[name] if name in attributes else None  # noqa: SIM401
    return found.value if isinstance(found, IntegerAttr) else None


def _get_entry_func_name(self: Module) -> str:
    """The name of its first public function, or nothing."""
    for op in self.body:
        attributes = op.operation.attributes
        is_private = "sym_visibility" in attributes and StringAttr(attributes["sym_visibility"]).value != "public"
        if op.operation.name in ("tt.func", "llvm.func") and not is_private and len(op.regions[0].blocks):
            return StringAttr(attributes["sym_name"]).value
    return ""


def _str(self: Module) -> str:
    """Its text, with locations."""
    return self.operation.get_asm(enable_debug_info=True)


def _str_nodebug(self: Module) -> str:
    """Its text, without locations."""
    return str(self)


for _method in (_get_int_attr, _get_entry_func_name, _str, _str_nodebug):
    setattr(Module, _method.__name__[1:], _method)
