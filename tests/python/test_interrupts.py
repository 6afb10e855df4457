"""Ctrl-C ends long work. Each job here would otherwise run for many minutes."""

import os
import signal
import threading

import numpy as np
import pytest

import smalti
from smalti import amd, interop, ir, passmanager

SPIN = """
tt.func public @spin(%counter: !tt.ptr<i32>, %n: i32) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  scf.for %i = %zero to %n step %one : i32 {
    %old = tt.atomic_rmw add, relaxed, gpu, %counter, %one : (!tt.ptr<i32>, i32) -> i32
  }
  tt.return
}
"""


def call_tree(depth):
    def function(name, body):
        return f"func.func {name}(%x: !t) -> !t {{\n{body}\nreturn %y : !t\n}}\n"

    def calls(level):
        return f"%a = call @f{level}(%x) : (!t) -> !t\n%y = call @f{level}(%a) : (!t) -> !t"

    text = '!t = tensor<8xf32>\nsdy.mesh @mesh = <["a"=4]>\n' + function("@main", calls(1))
    text += "".join(function(f"private @f{level}", calls(level + 1)) for level in range(1, depth))
    return ir.Module.parse(text + function(f"private @f{depth}", "%y = stablehlo.tanh %x : !t"), interop.context())


def interrupt(job):
    ctrl_c = threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT))
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            ctrl_c.start()
            job()
    finally:
        ctrl_c.cancel()
        signal.signal(signal.SIGINT, handler)


def test_a_simulation_ends_and_leaves_its_arrays_alone():
    kernel = amd.compile(SPIN, "gfx942", emit=["llir"])
    counter = np.zeros(1, "i4")
    interrupt(lambda: amd.run(kernel, 1_000_000, counter, 100_000))
    amd.run(kernel, 2, counter, 3)
    assert counter[0] == 6


def test_a_report_ends_and_leaves_its_module_alone():
    module = call_tree(22)
    text = str(module)
    interrupt(lambda: smalti.shard(module))
    # This waits until the work has stopped.
    assert str(module) == text


def test_a_pipeline_ends_between_two_changes():
    module = call_tree(22)
    pipeline = passmanager.PassManager.parse("builtin.module(inline)", module.context)
    interrupt(lambda: pipeline.run(module.operation))
    assert module.operation.verify()
    assert "call @f1(" in str(module.body.operations[1])


def test_an_evaluation_ends():
    endless = """func.func @main(%go: tensor<i1>) {
      %0 = stablehlo.while(%on = %go) : tensor<i1>
        cond { stablehlo.return %on : tensor<i1> } do { stablehlo.return %on : tensor<i1> }
      return
    }"""
    interrupt(lambda: smalti.evaluate(endless, True))
