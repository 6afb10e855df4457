"""The class and the builder function of an op, with the parameters that MLIR's generator gives them.

The result types come first unless they are inferred, then the operands and attributes that are required, the
successors, and the number of variadic regions. All else is given by keyword.
"""

from __future__ import annotations

import sys
from operator import methodcaller

from .. import _native, ir
from ._ods_common import equally_sized_accessor, segmented_accessor
from ._spellings import python_name, snake_case

TYPE_CHECKING = False
if TYPE_CHECKING:
    import inspect
    from typing import Any

    from ._spellings import Spellings

_ROLES = ("operand", "attribute", "result", "region", "successor")
_SEGMENTS = {"operand": "operandSegmentSizes", "result": "resultSegmentSizes"}


class Member:
    """An operand group, attribute, result group, region or successor, or one of a builder's own parameters."""

    def __init__(self, role: str, index: int, name: str, arity: str, summary: str, attribute_class: str = "") -> None:
        self.role, self.index, self.arity = role, index, arity
        self.summary, self.attribute_class = summary, attribute_class
        # An op may call a result as it calls an operand.
        self.key = name
        self.name = name if role in ("results", "loc", "ip") else python_name(name)

    @property
    def parameter(self) -> str:
        """Its name in the signature of `__init__`."""
        return f"num_{self.name}" if self.role == "region" else self.name

    @property
    def doc(self) -> str:
        """The docstring of its properties."""
        return f"{self.summary[:1].upper()}{self.summary[1:]}."

    @property
    def has_accessor(self) -> bool:
        """A variadic group that is called `result` only in signatures leaves `OpView.result` as it is."""
        return not (self.name == "result" != self.key and self.arity == "many")

    def accessor(self) -> property:
        """The property that reads it, and for an attribute also sets and deletes it."""
        index, doc = self.index, self.doc
        if self.role in ("operand", "result"):
            return property(methodcaller(f"_{self.role}_group", index), doc=doc)
        if self.role != "attribute":
            return property(methodcaller("_member", self.role == "region", index, self.arity == "many"), doc=doc)
        is_flag, is_required, name = self.attribute_class == "UnitAttr", self.arity != "optional", self.key

        def get(op: ir.OpView) -> Any:
            value = op._property(index)
            if value is None and is_required:
                raise KeyError(f"the op has no attribute '{name}'")
            return value is not None if is_flag else value

        def put(op: ir.OpView, value: Any) -> None:
            op._set_property(index, value)

        return property(get, put, methodcaller("_set_property", index, None), doc)


_RESULTS = Member("results", 0, "results", "optional", "the result types, which are inferred by default")
_PLACE = [
    Member("loc", 0, "loc", "optional", "the location, by default the current one"),
    Member("ip", 0, "ip", "optional", "the insertion point, by default the current one"),
]


class Signature:
    """The members of an op, and which of them its builders take."""

    def __init__(self, op: Op) -> None:
        description = _native.describe_op(op.name)
        self.summary: str = description["summary"]
        every = [Member(role, index, *parts) for role in _ROLES for index, parts in enumerate(description[role])]
        self.segmented = [role for role, name in _SEGMENTS.items() if any(each.key == name for each in every)]
        self.members = [member for member in every if member.key not in _SEGMENTS.values()]
        renames, listed = op.spelling.renames, op.spelling.positional
        for member in self.members:
            member.name = renames.get(member.key, member.name)
        by_key = {member.key: member for member in self.members}
        self.positional = self._by_rule(description["infers"]) if listed is None else [by_key[key] for key in listed]
        inputs = [member for member in self.of("operand", "attribute") if member not in self.positional]
        infers = self.of("result") and not any(member.role == "result" for member in self.positional)
        self.parameters = [*self.positional, *inputs, *([_RESULTS] if infers else []), *_PLACE]

    def of(self, *roles: str) -> list[Member]:
        """The members with these roles."""
        return [member for member in self.members if member.role in roles]

    def _by_rule(self, can_infer: bool) -> list[Member]:
        results = self.of("result")
        infers = can_infer and not self.of("region") and all(result.arity == "one" for result in results)
        return [
            *([] if infers else results),
            *(member for member in self.of("operand", "attribute") if member.arity in ("one", "many")),
            *self.of("successor"),
            *(region for region in self.of("region") if region.arity == "many"),
        ]

    def names(self, is_function: bool) -> list[str]:
        """The name of each parameter. A function has them in snake case."""
        return [snake_case(member.parameter) if is_function else member.parameter for member in self.parameters]

    def doc(self, op_name: str, is_function: bool) -> str:
        """The docstring of a builder."""
        lines = (
            f"  {name}: {each.summary}" for name, each in zip(self.names(is_function), self.parameters, strict=True)
        )
        return "\n".join([f"`{op_name}`: {self.summary}", "", "Args:", *lines])

    def adaptor_accessor(self, member: Member) -> property:
        """The property that reads an operand group or an attribute from an adaptor."""
        groups = self.of("operand")
        variable = [each for each in groups if each.arity != "one"]

        def operands(adaptor: ir.OpAdaptor) -> Any:
            if "operand" in self.segmented:
                group = segmented_accessor(adaptor.operands, adaptor.attributes[_SEGMENTS["operand"]], member.index)
            else:
                before = sum(each.index < member.index for each in variable)
                counts = len(groups) - len(variable), len(variable) or 1, member.index - before, before
                start, size = equally_sized_accessor(adaptor.operands, *counts)
                group = adaptor.operands[start : start + (1 if member.arity == "one" else size)]
            return group if member.arity == "many" else next(iter(group), None)

        def attribute(adaptor: ir.OpAdaptor) -> Any:
            is_there = member.key in adaptor.attributes
            if member.attribute_class == "UnitAttr":
                return is_there
            return adaptor.attributes[member.key] if is_there or member.arity != "optional" else None

        return property(operands if member.role == "operand" else attribute, doc=member.doc)

    def segments(self, role: str) -> list[int] | None:
        """The size of each group as `OpView.build_generic` wants it, if the op stores the sizes."""
        sizes = [{"one": 1, "optional": 0, "many": -1}[member.arity] for member in self.of(role)]
        return sizes if role in self.segmented else None


class Op:
    """The names of an op's class and function, which are made on demand."""

    def __init__(self, name: str, spellings: Spellings) -> None:
        short = name.partition(".")[2]
        words = short.replace(".", "_").replace("-", "_")
        self.name, self.function_name = name, python_name(words)
        self.spelling = spellings.of(
            "op", short, "".join([word[:1].upper() + word[1:] for word in words.split("_")]) + "Op"
        )
        self.class_name = self.spelling.name
        self.adaptor_name = f"{self.class_name}Adaptor"

    def _builder(self, signature: Signature, module: str, is_function: bool) -> _native.OpBuilder:
        title = self.function_name if is_function else f"{self.class_name}.__init__"
        named = zip(signature.names(is_function), signature.parameters, strict=True)
        parameters = [(name, member.role, member.index) for name, member in named]
        builder = _native.OpBuilder(self.name, title, parameters, len(signature.positional), not is_function)
        doc = signature.doc(self.name, is_function)
        vars(builder).update(__name__=title.rpartition(".")[2], __qualname__=title, __module__=module, __doc__=doc)
        return builder

    def make_function(self, module: str) -> _native.OpBuilder:
        """The function that makes the op, and returns its only result, its results, or the op if it has none."""
        return self._builder(Signature(self), module, True)

    def make_class(self, module: str) -> type:
        """The subclass of `OpView`."""
        signature = Signature(self)
        regions = [region.arity for region in signature.of("region")]
        namespace = {
            **{member.name: member.accessor() for member in signature.members if member.has_accessor},
            "__module__": module,
            "__doc__": f"`{self.name}`: {signature.summary}",
            "__init__": self._builder(signature, module, False),
            "OPERATION_NAME": self.name,
            "Adaptor": _LazyAdaptor(module, self.adaptor_name),
            "_ODS_REGIONS": (regions.count("one"), "many" not in regions),
            "_ODS_OPERAND_SEGMENTS": signature.segments("operand"),
            "_ODS_RESULT_SEGMENTS": signature.segments("result"),
        }
        return type(self.class_name, (ir.OpView,), namespace)

    def make_adaptor(self, module: str) -> type:
        """The subclass of `OpAdaptor`."""
        signature = Signature(self)
        namespace = {
            **{member.name: signature.adaptor_accessor(member) for member in signature.of("operand", "attribute")},
            "__module__": module,
            "__doc__": f"Names the operands and attributes of `{self.name}`.",
            "OPERATION_NAME": self.name,
        }
        return type(self.adaptor_name, (ir.OpAdaptor,), namespace)


class _LazyAdaptor:
    """The `Adaptor` of an op's class. Few programs use one, so it is made when it is asked for."""

    def __init__(self, module: str, name: str) -> None:
        self.module, self.name = module, name

    def __get__(self, instance: object, owner: type | None = None) -> type:
        return getattr(sys.modules[self.module], self.name)


def signature(names: list[str], required: int, is_method: bool) -> inspect.Signature:
    """The signature of a native builder."""
    from inspect import Parameter, Signature

    first = [Parameter(name, Parameter.POSITIONAL_OR_KEYWORD) for name in ["self"] * is_method + names[:required]]
    return Signature(first + [Parameter(name, Parameter.KEYWORD_ONLY, default=None) for name in names[required:]])
