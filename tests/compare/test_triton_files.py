"""Replays the files in tests/ir/triton on Triton."""

import faulthandler
import os
import re

import pytest

from devtools import triton_reference
from devtools.paths import ROOT


def cases(name):
    return re.split(r"^// -----\n", (ROOT / "tests" / "ir" / "triton" / name).read_text(), flags=re.MULTILINE)


def printed_by_triton(case, folder):
    """None if Triton refuses the case, which it may do by aborting."""
    source, result = folder / "case.mlir", folder / "case.out"
    source.write_text(case)
    child = os.fork()
    if child == 0:
        try:
            faulthandler.disable()
            result.write_text(triton_reference.parse(source).str_nodebug())
            os._exit(0)
        finally:
            os._exit(1)
    return result.read_text().rstrip() if os.waitpid(child, 0)[1] == 0 else None


@pytest.mark.parametrize("name", ["tt.mlir", "ttg.mlir", "amdg.mlir", "rocdl.mlir"])
def test_triton_prints_the_same(smalti, name, tmp_path):
    for case in cases(name):
        assert printed_by_triton(case, tmp_path) == smalti.opt(case.encode()).decode().rstrip()


def test_triton_refuses_the_same(tmp_path):
    for case in cases("invalid.mlir"):
        assert printed_by_triton(case, tmp_path) is None, f"Triton accepts:\n{case}"
