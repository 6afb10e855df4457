"""Functions and calls."""

from __future__ import annotations

from .. import ir
from . import _func_ops_gen as _gen
from ._modules import extend
from ._ods_common import as_values

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

ARGUMENT_ATTRIBUTE_NAME = "arg_attrs"
RESULT_ATTRIBUTE_NAME = "res_attrs"


@ir.register_operation(_gen._Dialect, replace=True)
class ConstantOp(_gen.ConstantOp):
    """`func.constant`: a function as a value."""

    @property
    def type(self) -> ir.Type:
        """The type of the result."""
        return self.result.type


@ir.register_operation(_gen._Dialect, replace=True)
class FuncOp(_gen.FuncOp):
    """`func.func`. `type` is a `FunctionType`, or the input and result types; `body_builder` fills the entry block."""

    def __init__(
        self,
        name: str,
        type: ir.Type | tuple[Sequence[ir.Type], Sequence[ir.Type]],
        *,
        visibility: str | None = None,
        body_builder: Callable[[FuncOp], object] | None = None,
        loc: ir.Location | None = None,
        ip: ir.InsertionPoint | None = None,
    ) -> None:
        if isinstance(type, tuple):
            type = ir.FunctionType.get(*type, context=loc.context if loc else None)
        super().__init__(str(name), type, sym_visibility=visibility and str(visibility), loc=loc, ip=ip)
        if body_builder:
            with ir.InsertionPoint(self.add_entry_block()):
                body_builder(self)

    @property
    def name(self) -> ir.StringAttr:  # type: ignore[override]
        """The name of the function. That of the op is `operation.name`."""
        return self.sym_name

    @property
    def type(self) -> ir.FunctionType:
        """The type of the function."""
        return ir.FunctionType(self.function_type.value)

    @property
    def visibility(self) -> ir.Attribute:
        """The visibility, which the function must have."""
        return self.attributes["sym_visibility"]

    @property
    def is_external(self) -> bool:
        """Whether it has no body."""
        return not self.body.blocks

    @property
    def entry_block(self) -> ir.Block:
        """The first block."""
        if self.is_external:
            raise IndexError("an external function has no body")
        return self.body.blocks[0]

    def add_entry_block(self, arg_locs: Sequence[ir.Location] | None = None) -> ir.Block:
        """Gives the function a body, whose block takes its inputs."""
        if not self.is_external:
            raise IndexError("the function has an entry block already")
        return self.body.blocks.append(*self.type.inputs, arg_locs=arg_locs)

    @property
    def arguments(self) -> ir.BlockArgumentList:
        """The arguments of the first block."""
        return self.entry_block.arguments

    @property
    def arg_attrs(self) -> ir.ArrayAttr:
        """A dictionary for each argument."""
        stored = super().arg_attrs
        empty = ir.DictAttr.get({}, self.context)
        return ir.ArrayAttr.get([empty] * len(self.type.inputs), self.context) if stored is None else stored

    @arg_attrs.setter
    def arg_attrs(self, dictionaries: Any) -> None:
        self.attributes[ARGUMENT_ATTRIBUTE_NAME] = ir.ArrayAttr.get(dictionaries, self.context)

    @property
    def result_attrs(self) -> ir.ArrayAttr:
        """A dictionary for each result, which the function must have."""
        return ir.ArrayAttr(self.attributes[RESULT_ATTRIBUTE_NAME])

    @result_attrs.setter
    def result_attrs(self, dictionaries: Any) -> None:
        self.res_attrs = dictionaries

    @classmethod
    def from_py_func(
        cls, *inputs: ir.Type, results: Sequence[ir.Type] | None = None, name: str | None = None
    ) -> Callable[[Callable[..., Any]], Any]:
        """A decorator that makes a function from the ops that a Python function builds.

        That gets the arguments, and `func_op` if it has such a parameter. What it returns is returned, unless
        `results` is given: then it builds the return itself. Calling what the decorator gives makes a `func.call`.
        """

        def define(build: Callable[..., Any]) -> Any:
            function = cls(name or build.__name__, (inputs, results or ()))
            with ir.InsertionPoint(function.add_entry_block()):
                returned = build(*function.arguments, **({"func_op": function} if _takes_func_op(build) else {}))
                if results is None:
                    values = as_values(returned)
                    _gen.ReturnOp(values)
                    function.function_type = ir.FunctionType.get(inputs, [value.type for value in values])
                elif returned is not None:
                    raise ValueError("a function with explicit `results` builds its own return, and returns None")
            return _caller(function, build.__name__)

        return define


def _takes_func_op(function: Callable[..., Any]) -> bool:
    import inspect

    parameters = inspect.signature(function).parameters.values()
    return any(each.name == "func_op" or each.kind is each.VAR_KEYWORD for each in parameters)


def _caller(function: FuncOp, name: str) -> Any:
    def call(*arguments: ir.Value) -> Any:
        results = CallOp(function, list(arguments)).results
        return results[0] if len(results) == 1 else results

    call.__name__ = name
    vars(call)["func_op"] = function
    return call


func = FuncOp.from_py_func


@ir.register_operation(_gen._Dialect, replace=True)
class CallOp(_gen.CallOp):
    """`func.call`, as `CallOp(function, arguments)` or `CallOp(result_types, callee_name, arguments)`."""

    def __init__(
        self,
        calleeOrResults: FuncOp | Sequence[ir.Type],
        argumentsOrCallee: Any,
        arguments: Sequence[ir.Value] | None = None,
        *,
        loc: ir.Location | None = None,
        ip: ir.InsertionPoint | None = None,
    ) -> None:
        names_callee = isinstance(argumentsOrCallee, str | ir.Attribute)
        if not isinstance(calleeOrResults, FuncOp):
            if not names_callee:
                raise ValueError("after the result types of a call comes its callee, a str or FlatSymbolRefAttr")
            super().__init__(calleeOrResults, argumentsOrCallee, arguments or (), loc=loc, ip=ip)
        elif names_callee or arguments is not None:
            raise ValueError("after the function that is called comes only the list of its arguments")
        else:
            results, callee = calleeOrResults.type.results, calleeOrResults.name.value
            super().__init__(results, callee, argumentsOrCallee, loc=loc, ip=ip)


extend(__name__)
if TYPE_CHECKING:
    from ._func_ops_gen import *  # type: ignore[assignment]
