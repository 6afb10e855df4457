"""What can be reached stays alive, and the rest gives its memory back."""

import gc
import threading
import weakref

import smalti
from smalti import ir, passmanager
from smalti.dialects import arith, func

SOURCE = "func.func @f(%a: i32) -> i32 { %0 = arith.addi %a, %a : i32  return %0 : i32 }"
OPS_IN_SOURCE = 4


def live(context):
    return context._get_live_operation_count()


def test_a_dropped_module_is_freed(module):
    context, before = module.context, live(module.context)
    other = ir.Module.parse(SOURCE)
    assert live(context) == before + OPS_IN_SOURCE
    del other
    assert live(context) == before


def test_any_handle_keeps_its_module(module):
    context, before = module.context, live(module.context)
    value = ir.Module.parse(SOURCE).body.operations[0].entry_block.operations[0].result
    gc.collect()
    assert value.owner.parent.parent.name == "builtin.module"
    del value
    assert live(context) == before


def test_a_moved_op_keeps_the_module_that_it_is_in(module):
    context, before = module.context, live(module.context)
    first, second = ir.Module.parse(SOURCE), ir.Module.parse(SOURCE)
    there, back = first.body.operations[0], second.body.operations[0]
    second.body.append(there)
    first.body.append(back)
    del first, second, back
    assert there.parent.name == "builtin.module"
    del there
    assert live(context) == before


def test_a_detached_op_lives_while_it_is_used(module):
    context, before = module.context, live(module.context)
    value = arith.constant(ir.IndexType.get(), 1, ip=False)
    for _ in range(1000):
        value = arith.addi(value, value, ip=False)
    assert live(context) == before + 1001
    assert value.owner.lhs.owner.name == "arith.addi"
    del value
    assert live(context) == before


def test_a_context_goes_with_its_last_object():
    context = smalti.context()
    reference, ty = weakref.ref(context), ir.Module.parse(SOURCE, context).body.operations[0].type
    del context
    assert reference() is not None
    del ty
    assert reference() is None


def test_the_process_does_not_grow(python):
    program = f"""
import resource, smalti
from smalti import ir
context, text = smalti.context(), "".join({SOURCE!r}.replace("@f", f"@f{{n}}") + "\\n" for n in range(300))
kept = ir.Module.parse(text, context)
def peak(rounds):
    for _ in range(rounds):
        kept.operation.clone()
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
warm = peak(5)
print(peak(300) - warm)
"""
    # In kilobytes. Were nothing freed, it would be 50,000.
    assert int(python("-c", program)) < 2000


def test_a_finalizer_may_use_the_ir(module):
    texts = []

    class Finalized:
        def __del__(self):
            texts.append(str(module))

    def make_garbage(op):
        cycle = Finalized()
        cycle.own = cycle
        del cycle
        gc.collect()

    module.operation.walk(make_garbage)
    assert texts == ["module {\n}\n"]


def test_deep_nesting(python):
    program = """
import io, smalti
from smalti import ir
with smalti.context() as context, ir.Location.unknown() as loc:
    ty, attr, module = ir.F32Type.get(), ir.UnitAttr.get(), ir.Module.create()
    for _ in range(30_000):
        ty, attr, loc = ir.TupleType.get_tuple([ty]), ir.ArrayAttr.get([attr]), ir.Location.name("n", loc)
    context.allow_unregistered_dialects = True
    block = module.body
    ir.Operation.create("test.leaf", [ty], attributes={"a": attr}, loc=loc, ip=ir.InsertionPoint(block))
    for _ in range(3_000):
        block = ir.Operation.create("test.nest", regions=1, ip=ir.InsertionPoint(block)).regions[0].blocks.append()
    print(len(str(ty)), len(str(attr)), len(str(loc)), len(ir.get_ops_of_type(module.operation.clone())))
    module.operation.verify(), module.operation.get_asm(enable_debug_info=True)
    module.operation.write_bytecode(io.BytesIO())
"""
    assert python("-c", program).split() == ["210003", "60004", "150003", "3002"]


def test_long_calls_let_other_threads_run(python):
    # With so long an interval, a thread runs only when the other gives up the GIL of its own accord.
    program = f"""
import io, sys, threading, time, smalti
from smalti import ir, passmanager
context, text = smalti.context(), "".join({SOURCE!r}.replace("@f", f"@f{{n}}") + "\\n" for n in range(200))
module, turns = ir.Module.parse(text, context), 0
def count():
    global turns
    while True:
        turns += 1
        time.sleep(0)
sys.setswitchinterval(1000)
threading.Thread(target=count, daemon=True).start()
manager = passmanager.PassManager.parse("builtin.module(canonicalize)")
for call in (
    lambda: ir.Module.parse(text, context),
    lambda: str(module),
    lambda: manager.run(module),
    lambda: module.operation.write_bytecode(io.BytesIO()),
):
    before = turns
    print(any(call() is not ... and turns > before for _ in range(200)))
"""
    assert python("-c", program).split() == ["True"] * 4


def test_threads_build_in_one_context():
    context, texts = smalti.context(), {}

    def build(name):
        with context, ir.Location.unknown():
            module, index = ir.Module.create(), ir.IndexType.get()
            with ir.InsertionPoint(module.body):

                @func.func(name="f")
                def _():
                    values = [arith.constant(index, number) for number in range(300)]
                    return [arith.addi(value, value) for value in values]

            passmanager.PassManager.parse("builtin.module(canonicalize)").run(module)
            texts[name] = str(module)

    threads = [threading.Thread(target=build, args=(number,)) for number in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    build("alone")
    assert len(texts) == 5
    assert len(set(texts.values())) == 1
