"""Each line of questions.txt gives the same with jaxlib's bindings and with ours."""

import array
import ast
import collections.abc
import io
import re
from pathlib import Path

import ml_dtypes
import numpy as np

from devtools.bindings import LIBRARIES, Bindings

MODULE = """
func.func @f(%a: tensor<2xf32> loc("x"), %b: i32) -> i32 {
  %0 = stablehlo.add %a, %a : tensor<2xf32> loc("sum")
  %1 = stablehlo.constant dense<[1.0, 2.0]> : tensor<2xf32> loc(unknown)
  cf.br ^exit(%b : i32) loc(callsite("inner"("f.py":1:2) at fused["g.py":3:4, "outer"]))
^exit(%c: i32):
  return %c : i32
}
"""
PORTABLE = "func.func @main(%a: tensor<2xf32>) -> tensor<2xf32> { return %a : tensor<2xf32> }"
MODULES = "ir passmanager arith chlo func gpu llvm memref nvgpu nvvm sdy"
COMMON_PROPERTIES = {"attr_name", "context", "static_typeid", "type", "type_name", "typeid"}


def fields(thing):
    """The text of an object and of each of its properties, whatever their classes are."""
    names = [name for name in dir(type(thing)) if name[0] != "_" and name not in COMMON_PROPERTIES]
    values = {name: getattr(thing, name) for name in names}
    texts = {
        name: [*map(str, it)] if isinstance(it, list) else str(it) for name, it in values.items() if not callable(it)
    }
    return str(thing), texts


def printed(write):
    file = io.StringIO()
    write(file)
    return file.getvalue()


def answer(lib, question):
    ir = lib.ir
    with lib.context(), ir.Location.unknown():
        m = ir.Module.parse(MODULE)
        f = m.body.operations[0]
        b = f.entry_block
        names = {
            **{name: getattr(lib, name) for name in MODULES.split()},
            **dict(hlo=lib.stablehlo, mgpu=lib.mosaic_gpu, np=np, ml_dtypes=ml_dtypes, array=array),
            **dict(collections=collections, fields=fields, printed=printed, PORTABLE=PORTABLE),
            **dict(m=m, f=f, b=b, a=b.arguments[0], o=b.operations[0], unit=ir.UnitAttr.get()),
            **{name: ir.Type.parse(name) for name in ("i1", "i8", "f32")},
            **dict(f6=ir.Float6E2M3FNType.get(), d0=ir.AffineDimExpr.get(0), d1=ir.AffineDimExpr.get(1)),
        }
        try:
            return repr(eval(question, names))
        except Exception as error:
            assert not isinstance(error, NameError | SyntaxError), question
            return f"raises {type(error).__name__}"


def test_same_answers():
    lines = Path(__file__).with_name("questions.txt").read_text().splitlines()
    differences = []
    for question in filter(re.compile("[^#]").match, lines):
        theirs, ours = (answer(Bindings(library), question) for library in LIBRARIES)
        # A line of several expressions would hide the others behind one that raises.
        if ours != theirs or (ours.startswith("raises") and isinstance(ast.parse(question).body[0].value, ast.Tuple)):
            differences.append(f"{question}\n  jaxlib: {theirs}\n  smalti: {ours}")
    assert not differences, "\n".join(differences)
