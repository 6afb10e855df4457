"""Replays every case of the files in tests/ir on jaxlib, but for those in Triton's dialects, which it lacks.

A case with a line `// jaxlib: REASON` is one where we differ on purpose. That is checked too.
"""

import re
import shlex

import pytest

from devtools import reference
from devtools.paths import ROOT

FOLDER = ROOT / "tests" / "ir"
NAMES = sorted(str(path.relative_to(FOLDER)) for path in FOLDER.rglob("*.mlir"))
FILES = pytest.mark.parametrize("name", [name for name in NAMES if not name.startswith("triton/")])
DIFFERS = re.compile(rb"^\s*// jaxlib: ", re.MULTILINE)


def flags_and_cases(name):
    source = (FOLDER / name).read_bytes()
    flags = shlex.split(source.split(b"\n")[0].decode().removeprefix("// RUN:"))
    return flags, re.split(rb"^// -----\n", source, flags=re.MULTILINE)


def lines(text):
    return text.decode(errors="replace").rstrip().splitlines()


def check_case(smalti, case, flags):
    theirs = reference.run(case, flags)
    if b"expected-error" in case:
        assert theirs.error, f"jaxlib accepts:\n{case.decode()}"
    else:
        assert not theirs.error, theirs.error
        ours = smalti.opt(case, *(flag for flag in flags if flag != "--verify-diagnostics"))
        assert lines(ours) == lines(theirs.output)


@FILES
def test_jaxlib_gives_the_same_answer(smalti, name):
    flags, cases = flags_and_cases(name)
    for case in cases:
        if DIFFERS.search(case):
            with pytest.raises(AssertionError):
                check_case(smalti, case, flags)
        else:
            check_case(smalti, case, flags)


def is_plain(name):
    return set(flags_and_cases(name)[0]) <= {"--allow-unregistered-dialect", "--mlir-print-debuginfo"}


@pytest.mark.parametrize("name", list(filter(is_plain, FILES.args[1])))
def test_generic_form_and_bytecode_agree(smalti, name):
    flags, cases = flags_and_cases(name)
    generic = sorted({*flags, "--mlir-print-op-generic", "--mlir-print-debuginfo"})
    for case in (case for case in cases if not DIFFERS.search(case)):
        assert lines(smalti.opt(case, *generic)) == lines(reference.run(case, generic).output)

        their_bytecode = reference.run(case, [*flags, "--emit-bytecode"]).output
        wanted = reference.run(their_bytecode, generic)
        if wanted.error:
            continue  # jaxlib cannot read its own bytecode of a few attributes.
        read_by_them = reference.run(smalti.opt(case, *flags, "--emit-bytecode"), generic)
        assert not read_by_them.error, read_by_them.error
        assert lines(read_by_them.output) == lines(wanted.output)
        assert lines(smalti.opt(their_bytecode, *generic)) == lines(wanted.output)
