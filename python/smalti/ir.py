"""Contexts, types, attributes, locations and ops, with the names and behaviour of `jaxlib.mlir.ir`.

The few names in lower case, such as `context` and `pass_manager`, are those of Triton's `ir`.
"""

from __future__ import annotations

# The interpreter has loaded this already, while `collections.abc` would add milliseconds.
from _collections_abc import Mapping as _Mapping
from _collections_abc import Sequence as _Sequence

from ._adaptors import OpAdaptor as OpAdaptor
from ._adaptors import register_op_adaptor as register_op_adaptor
from ._context import Context as Context
from ._context import Dialect as Dialect
from ._context import DialectDescriptor as DialectDescriptor
from ._context import Dialects as Dialects
from ._context import ThreadPool as ThreadPool
from ._context import get_dialect_registry as get_dialect_registry
from ._diagnostics import Diagnostic as Diagnostic
from ._diagnostics import DiagnosticHandler as DiagnosticHandler
from ._diagnostics import DiagnosticInfo as DiagnosticInfo
from ._diagnostics import MLIRError as MLIRError
from ._enums import DiagnosticSeverity as DiagnosticSeverity
from ._enums import WalkOrder as WalkOrder
from ._enums import WalkResult as WalkResult
from ._native.ir import *
from ._native.ir import _Context as _Context
from ._native.ir import _OperationBase as _OperationBase
from ._native.ir import _Slice
from ._registry import AttrBuilder as AttrBuilder
from ._registry import register_attribute_builder as register_attribute_builder
from ._registry import register_dialect as register_dialect
from ._registry import register_operation as register_operation
from ._registry import register_type_caster as register_type_caster
from ._registry import register_value_caster as register_value_caster
from ._triton_names import context as context
from ._triton_names import load_dialects as load_dialects
from ._triton_names import parse_mlir_module as parse_mlir_module
from ._triton_names import pass_manager as pass_manager

for _class in (_Slice, BlockList, OperationList):
    _Sequence.register(_class)
_Mapping.register(OpAttributeMap)


def get_parent_of_type(op: _OperationBase, op_class: type[OpView]) -> OpView | None:
    """The nearest op of `op_class` around `op`, if there is one."""
    if not (isinstance(op_class, type) and issubclass(op_class, OpView)):
        raise TypeError(f"expected a subclass of OpView, but got {op_class!r}")
    outer = op.parent
    while outer is not None and not isinstance(outer.opview, op_class):
        outer = outer.parent
    return None if outer is None else outer.opview


def get_ops_of_type(root: _OperationBase | Module, op_class: type[OpView] | None = None) -> list[OpView]:
    """The ops of `op_class` in `root`, or all of them, in post-order."""
    found: list[OpView] = []
    root.operation.walk(lambda op: found.append(op.opview), op_class=op_class)
    return found
