"""Makes seeded random calls on whatever earlier calls have returned: `random_calls.py SEED CALLS THREADS`.

Any ordinary exception is fine. It fails on a panic, and prints how many calls succeeded and how many ops outlive them.
"""

import contextlib
import faulthandler
import gc
import inspect
import io
import random
import sys
import threading

import numpy as np

import smalti
from smalti import dialects, ir, jax_ext, passmanager

SOURCE = """
sdy.mesh @mesh = <["x"=2]>
func.func private @double(%a: tensor<4xf32>) -> tensor<4xf32> {
  %0 = stablehlo.add %a, %a : tensor<4xf32> loc("add:"("add"))
  return %0 : tensor<4xf32>
}
func.func @main(%a: tensor<4xf32>, %n: index, %m: memref<4xf32>, %c: i1) -> tensor<4xf32> {
  %0 = sdy.sharding_constraint %a <@mesh, [{"x"}]> : tensor<4xf32>
  %1 = scf.for %i = %n to %n step %n iter_args(%x = %0) -> tensor<4xf32> {
    %2 = func.call @double(%x) : (tensor<4xf32>) -> tensor<4xf32>
    %3 = memref.load %m[%i] : memref<4xf32>
    scf.yield %2 : tensor<4xf32>
  }
  cf.cond_br %c, ^exit(%1 : tensor<4xf32>), ^exit(%a : tensor<4xf32>)
^exit(%result: tensor<4xf32>):
  return %result : tensor<4xf32>
}
"""
PLAIN = [
    *(None, True, False, 0, 1, 2, 3, -1, 64, 2**31, 2**63, -(2**63), 1.5, float("nan"), b"\xff", [], [0], [1, 0], {}),
    *("", "x", "main", "mesh", "f32", "sym_name", "value", "callee", "function_type", "stablehlo.add", "func.func"),
    *(
        "dense<1> : tensor<2xi8>",
        "\ud800",
        slice(None, None, -2),
        np.zeros(4, "f4"),
        np.array(1),
        ir.WalkOrder.PRE_ORDER,
    ),
]
PIPELINES = ["canonicalize", "cse", "inline", "symbol-dce", "sccp", "sdy-propagation-pipeline"]
DIALECTS = smalti._native.dialect_names()
# These would touch files, or change what all later calls do.
AVOIDED = {"parseFile", "register_operation", "register_dialect", "register_type_caster"}
SPECIAL = [
    "__str__",
    "__repr__",
    "__len__",
    "__iter__",
    "__next__",
    "__getitem__",
    "__setitem__",
    "__delitem__",
    "__add__",
]
# What a parameter probably wants, by the end of its name.
WANTED = {
    ("type", "types", "results", "result", "inputs"): ir.Type,
    ("attr", "attribute", "attributes", "encoding", "layout"): ir.Attribute,
    ("operation", "other", "symbol", "op", "callee"): ir._OperationBase,
    ("loc", "locs", "Loc"): ir.Location,
    ("block", "dest", "Dest"): ir.Block,
    ("region", "parent"): ir.Region,
    ("index", "key", "pos", "width", "dim"): int,
    ("name", "asm"): str,
    ("",): ir.Value,
}


class Caller:
    def __init__(self, seed, pool):
        self.random, self.pool, self.successes = random.Random(seed), pool, 0

    def pick(self, wanted=object):
        candidates = [each for each in self.random.sample([*self.pool, *PLAIN], 60) if isinstance(each, wanted)]
        return candidates[0] if candidates else self.random.choice(PLAIN)

    def argument(self, name):
        wanted = next(kind for endings, kind in WANTED.items() if name.endswith(endings))
        if name in ("callback", "file"):
            return (lambda *_: self.step() and None) if name == "callback" else io.BytesIO()
        chance = self.random.random()
        if chance < 0.1 or (chance < 0.6 and name.endswith("s") and not name.endswith("hs")):
            return [self.pick(wanted) for _ in range(self.random.randrange(3))]
        return self.pick(wanted if chance < 0.8 else self.random.choice([object, ir.Attribute, int]))

    def call(self, function):
        try:
            parameters = inspect.signature(function).parameters.values()
        except ValueError:
            return function(self.pick())
        wanted = [each for each in parameters if each.default is each.empty or self.random.random() < 0.1]
        named = {each.name: self.argument(each.name) for each in wanted if each.default is not each.empty}
        required = [each for each in wanted if each.default is each.empty and each.kind is not each.VAR_KEYWORD]
        return function(*(self.argument(each.name) for each in required), **named)

    def use_member(self, owner):
        names = [name for name in dir(owner) if (name[0] != "_" or name in SPECIAL) and name not in AVOIDED]
        name = self.random.choice(names)
        if self.random.random() < 0.1 and isinstance(owner, ir._OperationBase):
            return setattr(owner, name, self.pick())
        member = getattr(owner, name)
        return self.call(member) if callable(member) else member

    def build(self):
        module = getattr(dialects, f"_{self.random.choice(DIALECTS)}_ops_gen")
        name = self.random.choice([name for name in module.__all__ if name not in AVOIDED])
        made = getattr(module, name)
        return self.call(getattr(made, "get", made))

    def parse(self):
        module = ir.Module.parse(SOURCE)
        for op in ir.get_ops_of_type(module):
            blocks = [block for region in op.regions for block in region]
            self.keep([op, *op.results, *op.operands, *op.regions, *blocks, *op.attributes.values(), op.attributes])
        self.keep([value.type for value in self.pool[-40:] if isinstance(value, ir.Value)][:3])
        return module

    def check(self):
        op = self.pick(ir._OperationBase).operation
        while op.parent is not None:
            op = op.parent
        str(op), op.write_bytecode(io.BytesIO())
        return passmanager.PassManager.parse(f"any({self.random.choice(PIPELINES)})").run(op)

    def act(self):
        classes = [it for it in vars(ir).values() if isinstance(it, type) and it.__module__ == "smalti.ir"]
        actions = {
            lambda: self.use_member(self.random.choice(self.pool)): 50,
            lambda: self.use_member(self.random.choice(classes)): 10,
            lambda: self.call(self.random.choice(classes)): 4,
            lambda: self.call(self.random.choice([jax_ext.inlined_func_call, jax_ext.arith_constant])): 4,
            self.build: 20,
            self.check: 4,
            self.parse: 0.5,
            lambda: gc.collect(self.random.randrange(2)): 1,
        }
        with contextlib.ExitStack() as stack:
            if self.random.random() < 0.7 and isinstance(place := self.pick(ir.Block | ir._OperationBase), ir.Block):
                stack.enter_context(ir.InsertionPoint.at_block_begin(place))
            return self.random.choices(list(actions), list(actions.values()))[0]()

    def keep(self, things):
        self.pool.extend(each for each in things if type(each).__module__.startswith("smalti"))
        while len(self.pool) > 200:
            with contextlib.suppress(IndexError):
                self.pool.pop(self.random.randrange(150))

    def step(self):
        try:
            made = self.act()
            self.keep(made[:4] if isinstance(made, list) else [made])
            self.successes += 1
        except Exception as error:
            if "internal error" in str(error) or isinstance(error, SystemError):
                raise SystemExit(f"{error!r}") from error

    def run(self, contexts, calls):
        for _ in range(calls):
            with ir.Location.unknown(contexts[self.random.random() < 0.03]):
                self.step()


def main():
    seed, calls, thread_count = map(int, sys.argv[1:])
    faulthandler.enable()
    sys.setswitchinterval(1e-5)
    contexts, pool, failures = [smalti.context(), smalti.context()], [], []
    callers = [Caller(seed * 100 + number, pool) for number in range(thread_count)]
    with contexts[0]:
        callers[0].parse()
    threading.excepthook = lambda failure: failures.append(failure.exc_value)
    threads = [threading.Thread(target=caller.run, args=(contexts, calls)) for caller in callers]
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    if failures:
        raise failures[0]
    pool.clear()
    gc.collect()
    print(sum(caller.successes for caller in callers), sum(each._get_live_operation_count() for each in contexts))


if __name__ == "__main__":
    main()
