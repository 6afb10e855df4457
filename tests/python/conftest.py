"""Tests of the Python package. They use the native module that scripts/build-python leaves in python/smalti."""

import os
import subprocess
import sys

import pytest

import smalti
from devtools.bindings import Bindings
from devtools.paths import ROOT
from smalti import ir


@pytest.fixture
def module():
    """A new module in a context with every dialect, whose body is the insertion point."""
    with smalti.context(), ir.Location.unknown():
        module = ir.Module.create()
        with ir.InsertionPoint(module.body):
            yield module


@pytest.fixture
def function(module):
    """A function of a `tensor<2x3xf32>`, whose body is the insertion point."""
    with Bindings("smalti").function("main", [ir.Type.parse("tensor<2x3xf32>")]) as function:
        yield function


@pytest.fixture
def x(function):
    return function.arguments[0]


@pytest.fixture(scope="session")
def python():
    """Runs another interpreter and gives its output. Whatever starts JAX's threads, or might crash, belongs there."""

    def run(*arguments, **variables):
        search_path = os.pathsep.join([str(ROOT), str(ROOT / "python")])
        environment = {**os.environ, "PYTHONPATH": search_path, "JAX_PLATFORMS": "cpu", **variables}
        done = subprocess.run(
            [sys.executable, *arguments], capture_output=True, text=True, env=environment, timeout=600
        )
        assert done.returncode == 0, f"status {done.returncode}\n{done.stdout[-2000:]}\n{done.stderr[-4000:]}"
        return done.stdout

    return run
