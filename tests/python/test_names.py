"""What jaxlib's bindings offer is here, under the same names and with the same parameters."""

import enum
import importlib
import inspect
import re
from operator import attrgetter
from pathlib import Path

import jaxlib
import pytest

from devtools.bindings import Bindings
from smalti import _native, ir

OURS, THEIRS = Bindings("smalti"), Bindings("jaxlib")
DIALECTS = [
    *("arith", "builtin", "cf", "func", "math", "memref", "scf", "vector"),
    *("gpu", "llvm", "mosaic_gpu", "nvgpu", "nvvm"),
    *("chlo", "sdy", "stablehlo"),
]

# docs/python.md lists these.
ABSENT = {
    "stablehlo": {"register_interpreter_dialect"},
    "gpu": {"DimensionKind"},
    "llvm": {"translate_module_to_llvmir"},
}


def public(owner):
    return [name for name in dir(owner) if not name.startswith("_")]


def is_missing(member, owner):
    return member[0] != "_" and member not in dir(owner)


def missing_members(ours, theirs, names):
    lacking = [name for name in names if not hasattr(ours, name)]
    classes = [name for name in names if name not in lacking and isinstance(getattr(theirs, name), type)]
    members = ((name, member) for name in classes for member in vars(getattr(theirs, name)))
    return lacking + [f"{name}.{member}" for name, member in members if is_missing(member, getattr(ours, name))]


@pytest.mark.parametrize(
    ("extension", "ours"),
    [
        ("_mosaic_gpu_ext", "mosaic_gpu"),
        ("_jax_mlir_ext", "jax_ext"),
        ("_sdy", "sdy"),
        ("_stablehlo", "stablehlo"),
        ("_chlo", "chlo"),
    ],
)
def test_every_name_of_an_extension(extension, ours):
    # An extension that is imported before its dialect module leaves that module without some of its names.
    getattr(THEIRS, ours)
    theirs = importlib.import_module(f"jaxlib.mlir._mlir_libs.{extension}")
    names = [name for name in public(theirs) if name not in ABSENT.get(ours, ())]
    assert len(names) > 4
    assert missing_members(getattr(OURS, ours), theirs, names) == []


def test_every_name_that_jax_uses():
    sources = [path.read_text() for path in (Path(jaxlib.__file__).parents[1] / "jax").rglob("*.py")]
    used = {found for source in sources for found in re.findall(r"\bir\.(\w+)(?:\.(\w+))?", source)}
    real = {(name, member) for name, member in used if hasattr(THEIRS.ir, name)}
    assert len(real) > 100
    assert [(name, member) for name, member in real if member not in ["", *dir(getattr(ir, name))]] == []


def parameters(function):
    found = inspect.signature(function).parameters.values()
    by_position = [each.name for each in found if each.kind is each.POSITIONAL_OR_KEYWORD]
    return by_position, {each.name for each in found if each.kind is each.KEYWORD_ONLY}


def generated_module(lib, dialect):
    if lib is THEIRS and dialect == "mosaic_gpu":
        return lib.mosaic_gpu._mosaic_gpu_gen_ops
    return getattr(lib, f"_{dialect}_ops_gen")


@pytest.mark.parametrize("dialect", DIALECTS)
def test_generated_ops(dialect):
    ours, theirs = generated_module(OURS, dialect), generated_module(THEIRS, dialect)
    defined = [name for name in public(theirs) if getattr(getattr(theirs, name), "__module__", "") == theirs.__name__]
    assert missing_members(ours, theirs, defined) == []
    names = [name for name in defined if not name.endswith("Adaptor")]
    differences = {}
    for name in names:
        pair = [getattr(module, name) for module in (ours, theirs)]
        if isinstance(pair[1], type):
            assert pair[0].OPERATION_NAME == pair[1].OPERATION_NAME
            pair = [each.__init__ for each in pair]
        # jaxlib takes result types for this op, which has no results.
        if parameters(pair[0]) != parameters(pair[1]) and name not in ("ShardingGroupOp", "sharding_group"):
            differences[name] = [parameters(each) for each in pair]
    assert differences == {}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_enums(dialect):
    ours, theirs = getattr(OURS, dialect), getattr(THEIRS, dialect)
    classes = {name: getattr(theirs, name) for name in public(theirs) if name not in ABSENT.get(dialect, ())}
    enums = {name: it for name, it in classes.items() if isinstance(it, enum.EnumType) and "_gen" in it.__module__}
    wanted = {(name, case.name, str(case)) for name, it in enums.items() for case in it}
    found = {(name, case.name, str(case)) for name in enums for case in getattr(ours, name).__members__.values()}
    # Placeholders and single bits of a field, which no op can hold.
    assert {case for _, case, _ in wanted - found} <= {"Invalid", "Bit0", "Bit1", "inboundsFlag"}


@pytest.mark.parametrize("dialect", _native.dialect_names())
def test_every_dialect_has_a_documented_module(dialect):
    module, contents = getattr(OURS, dialect), getattr(OURS, f"_{dialect}_ops_gen")._contents
    assert len(contents.makers) == 3 * len(contents.ops) + len(contents.classes) + len(contents.enums), "names clash"
    assert module.__doc__
    assert [name for name in contents.makers if not getattr(module, name).__doc__] == []
    everything = {}
    exec(f"from smalti.dialects.{dialect} import *", everything)
    assert everything.keys() >= {"register_dialect", *(name for name in contents.makers if name[0] != "_")}


def test_ir_is_documented():
    classes = [it for it in vars(ir).values() if isinstance(it, type) and it.__module__.startswith("smalti")]
    members = [(it, name, member) for it in classes for name, member in vars(it).items() if name[0] != "_"]
    described = [
        (it, name) for it, name, member in members if inspect.isroutine(member) or inspect.isdatadescriptor(member)
    ]
    assert [it for it in classes if not it.__doc__] == []
    assert [name for it, name in described if not getattr(vars(it)[name], "__func__", vars(it)[name]).__doc__] == []


def test_the_names_of_the_manual_exist():
    page = (Path(__file__).parents[2] / "docs/names.md").read_text()
    names = re.findall(r"`(amd|jax_ext|mosaic_gpu|sdy)\.([\w.]+)`", page)
    names += [("amd", f"passes.ttgpuir.{name}") for name in re.findall(r"^\| `(\w+)` \| `[A-Z_]+` \|", page, re.M)]
    assert len(names) > 60
    for module, name in names:
        package = "smalti" if module in ("amd", "jax_ext") else "smalti.dialects"
        attrgetter(name)(importlib.import_module(f"{package}.{module}"))
