"""Modules, and the casts that conversions leave behind."""

from __future__ import annotations

from .. import ir
from . import _builtin_ops_gen as _gen
from ._modules import extend

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


@ir.register_operation(_gen._Dialect, replace=True)
class ModuleOp(_gen.ModuleOp):
    """`builtin.module`, with its block."""

    def __init__(self, *, loc: ir.Location | None = None, ip: ir.InsertionPoint | None = None) -> None:
        super().__init__(loc=loc, ip=ip)
        self.regions[0].blocks.append()

    @property
    def body(self) -> ir.Block:
        """The block."""
        return self.regions[0].blocks[0]


def module(
    build: Callable[[], object] | None = None,
    /,
    *,
    sym_name: str | None = None,
    sym_visibility: str | None = None,
    attrs: dict[str, ir.Attribute] | None = None,
    loc: ir.Location | None = None,
    ip: ir.InsertionPoint | None = None,
) -> Any:
    """A decorator, with or without arguments, that gives the module of the ops that a Python function builds."""
    made = ModuleOp(loc=loc, ip=ip)
    made.sym_name, made.sym_visibility = sym_name, sym_visibility
    for name, value in (attrs or {}).items():
        made.attributes[name] = value

    def fill(build: Callable[[], object]) -> ModuleOp:
        with ir.InsertionPoint(made.body):
            build()
        return made

    return fill(build) if build else fill


extend(__name__)
if TYPE_CHECKING:
    from ._builtin_ops_gen import *  # type: ignore[assignment]
