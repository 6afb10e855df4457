"""Writes the type stubs of the generated dialect modules into the package that Python imports as `smalti`.

With `--document` it also copies the native module's docstrings into its hand-written stubs, for a wheel.
"""

import ast
import importlib
import inspect
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from smalti import _native
from smalti.dialects import _enums, _modules, _ops, _parameterized

PACKAGE = Path(_native.__file__).parent

# Ops and their members have names such as `tuple` and `property`, so everything else gets a prefix.
HEADER = '''\
"""{summary}"""
# mypy: disable-error-code="override"

import builtins as _b
import enum as _enum
import typing as _t

from .. import ir as _ir
from .._registry import register_operation as register_operation
from . import _ods_common, _parameterized

__all__ = {names}

class _Dialect(_ir.Dialect): ...

def register_dialect(context: _ir.Context, load: _b.bool = True) -> None:
    """Lets text and bytecode in `context` use this dialect."""
'''

# By role: what a builder takes for one and for several, and what an accessor gives for one and for several.
TYPES = {
    "operand": ("_ods_common.Operand", "_ods_common.Operands", "_ir.Value", "_ir.OpOperandList"),
    "result": ("_ir.Type", "_t.Iterable[_ir.Type]", "_ir.OpResult", "_ir.OpResultList"),
    "successor": ("_ir.Block", "_t.Iterable[_ir.Block]", "_ir.Block", "_ir.OpSuccessors"),
    "region": ("", "_b.int", "_ir.Region", "_ir.RegionSequence"),
    "results": ("_t.Iterable[_ir.Type]",),
    "loc": ("_ir.Location",),
    "ip": ("_ir.InsertionPoint | _t.Literal[False]",),
}
# The plain values that stand for attributes of a class.
PLAIN = {
    "UnitAttr": "_b.bool",
    "BoolAttr": "_b.bool",
    "IntegerAttr": "_t.SupportsIndex | _b.str",
    "FloatAttr": "_b.float",
    "StringAttr": "_b.str | _b.bytes",
    "FlatSymbolRefAttr": "_b.str",
    "TypeAttr": "_ir.Type",
    "AffineMapAttr": "_ir.AffineMap",
    "DenseI64ArrayAttr": "_t.Iterable[_t.SupportsIndex]",
    "DenseI32ArrayAttr": "_t.Iterable[_t.SupportsIndex]",
    "DenseBoolArrayAttr": "_t.Iterable[_b.bool]",
}


def docstring(text: str, depth: int) -> str:
    quoted = '"""' + text.replace("\\", "\\\\").replace('"', '\\"') + '"""'
    return "\n".join("    " * depth + line if line else line for line in quoted.splitlines())


def attribute_input(attribute_class: str) -> str:
    return f"{PLAIN[attribute_class]} | _ir.Attribute" if attribute_class in PLAIN else "_t.Any"


def input_type(member: _ops.Member) -> str:
    is_attribute = member.role == "attribute"
    text = attribute_input(member.attribute_class) if is_attribute else TYPES[member.role][member.arity == "many"]
    return text if member.arity in ("one", "many") else f"{text} | None"


def output_type(member: _ops.Member) -> str:
    if member.attribute_class == "UnitAttr":
        return "_b.bool"
    is_attribute = member.role == "attribute"
    text = f"_ir.{member.attribute_class}" if is_attribute else TYPES[member.role][2 + (member.arity == "many")]
    return f"{text} | None" if member.arity == "optional" else text


def parameters(signature: _ops.Signature, is_function: bool) -> str:
    named = zip(signature.names(is_function), signature.parameters, strict=True)
    declared, required = [f"{name}: {input_type(member)}" for name, member in named], len(signature.positional)
    return ", ".join([*declared[:required], "*", *(f"{each} = None" for each in declared[required:])])


def op_lines(op: _ops.Op) -> Iterator[str]:
    signature = _ops.Signature(op)
    yield f"class {op.class_name}(_ir.OpView):"
    yield docstring(f"`{op.name}`: {signature.summary}", 1)
    yield "    OPERATION_NAME: _t.ClassVar[_b.str]"
    yield f"    def __init__(self, {parameters(signature, False)}) -> None:"
    yield docstring(signature.doc(op.name, False), 2)
    for member in filter(lambda member: member.has_accessor, signature.members):
        yield f"    @_b.property\n    def {member.name}(self) -> {output_type(member)}:"
        yield docstring(member.accessor().__doc__ or "", 2)
        if member.role == "attribute":
            yield f"    @{member.name}.setter\n    def {member.name}(self, value: {input_type(member)}) -> None: ..."
            yield f"    @{member.name}.deleter\n    def {member.name}(self) -> None: ..."
    arities = [result.arity for result in signature.of("result")]
    fixed = op.class_name if not arities else "_ir.OpResult" if len(arities) == 1 else "_ir.OpResultList"
    returned = fixed if set(arities) <= {"one"} else "_t.Any"
    yield f"    Adaptor: _t.ClassVar[type[{op.adaptor_name}]]"
    yield f"\nclass {op.adaptor_name}(_ir.OpAdaptor):\n    OPERATION_NAME: _t.ClassVar[_b.str]"
    for member in signature.of("operand", "attribute"):
        yield f"    @_b.property\n    def {member.name}(self) -> {output_type(member)}: ..."
    yield f"\ndef {op.function_name}({parameters(signature, True)}) -> {returned}:"
    yield docstring(signature.doc(op.name, True), 1)


def enum_lines(definition: _enums.Definition) -> Iterator[str]:
    yield f"class {definition.class_name}(_enum.{'IntEnum' if definition.separator is None else 'IntFlag'}):"
    yield docstring(definition.summary, 1)
    yield from (f"    {name} = {value}" for name, value in definition.members.items())


def class_lines(definition: _parameterized.Definition) -> Iterator[str]:
    yield f"class {definition.class_name}(_parameterized.{definition.base.__name__}):"
    yield docstring(definition.summary, 1)
    declared = [
        f"{name}: {attribute_input(attribute_class)}{'' if index < definition.required else ' | None = None'}"
        for index, (name, _, _, attribute_class) in enumerate(definition.parameters)
    ]
    contexts = "context: _ir.Context | None = None, *, ctx: _ir.Context | None = None"
    yield f"    @_b.classmethod\n    def get({', '.join(['cls', *declared, contexts])}) -> _t.Self: ..."
    for name, _, summary, _ in definition.parameters:
        if name != "type":
            yield f"    @_b.property\n    def {name}(self) -> _t.Any:\n{docstring(summary, 2)}"


def write_dialect(dialect: str) -> None:
    folder, name = PACKAGE / "dialects", _modules.generated_name(dialect)
    module = importlib.import_module(f"smalti.dialects.{name}")
    contents = module._contents
    parts = [*map(enum_lines, contents.enums), *map(class_lines, contents.classes), *map(op_lines, contents.ops)]
    header = HEADER.format(summary=contents.summary, names=module.__all__)
    (folder / f"{name}.pyi").write_text("\n".join([header, *("\n".join(lines) + "\n" for lines in parts)]))
    public = folder / f"{dialect}.pyi"
    if (folder / f"{dialect}.py").exists():
        public.unlink(missing_ok=True)
    else:
        public.write_text(f"from .{name} import *\nfrom .{name} import _Dialect as _Dialect\n")


def document(definitions: list[ast.stmt], owner: Any) -> None:
    for node in definitions:
        if isinstance(node, ast.ClassDef | ast.FunctionDef) and not node.name.startswith("__"):
            defined = inspect.getattr_static(owner, node.name)
            if isinstance(node, ast.ClassDef):
                document(node.body, defined)
            if text := inspect.getdoc(getattr(defined, "__func__", defined)):
                node.body.insert(0, ast.Expr(ast.Constant(text)))


def main() -> None:
    for dialect in _native.dialect_names():
        write_dialect(dialect)
    for path in (PACKAGE / "_native").glob("*.pyi") if "--document" in sys.argv else ():
        tree = ast.parse(path.read_text())
        document(tree.body, getattr(_native, path.stem) if path.stem != "__init__" else _native)
        path.write_text(ast.unparse(tree) + "\n")


if __name__ == "__main__":
    main()
