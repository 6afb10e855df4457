"""Everyday mistakes raise an ordinary exception that names the cause, and leave the IR as it was."""

import io
import pickle

import numpy as np
import pytest

import smalti
from smalti import ir, jax_ext, passmanager
from smalti.dialects import arith, func, mosaic_gpu, sdy, stablehlo


def test_what_was_erased(module, function, x):
    loop = stablehlo.WhileOp([x.type], [x])
    region, block = loop.cond, loop.cond.blocks.append(x.type)
    value, results, attributes, point = loop.result, loop.results, loop.attributes, ir.InsertionPoint(block)
    argument = block.arguments[0]
    loop.erase()
    # The new op takes the place in memory that the old one had.
    stablehlo.negate(x)
    before = str(module)
    for use in [
        *(lambda name=name: getattr(loop, name) for name in ("name", "operands", "parent", "location", "body")),
        *(loop.erase, loop.verify, loop.clone, loop.get_asm, loop.detach_from_parent),
        lambda: loop.write_bytecode(io.BytesIO()),
        lambda: loop.walk(print),
        lambda: loop.move_before(function),
        lambda: (value.type, argument.type),
        lambda: argument.type,
        lambda: results[0],
        lambda: attributes.keys(),
        lambda: len(region.blocks),
        lambda: list(block),
        lambda: stablehlo.add(x, value),
        lambda: stablehlo.add(x, x, ip=point),
        lambda: x.replace_all_uses_with(value),
        lambda: jax_ext.inlined_func_call(loop, []),
        lambda: passmanager.PassManager.parse("any(cse)").run(loop),
    ]:
        with pytest.raises(RuntimeError, match="was erased"):
            use()
    assert str(module) == before


def test_what_a_pass_has_erased(module, x):
    unused = stablehlo.negate(x)
    func.return_([])
    passmanager.PassManager.parse("builtin.module(canonicalize)").run(module.operation)
    with pytest.raises(RuntimeError, match="value has been invalidated"):
        str(unused)


def test_erasing_what_is_used(x):
    value = stablehlo.negate(x)
    stablehlo.abs(value)
    with pytest.raises(ValueError, match=r"'stablehlo\.abs' still uses"):
        value.owner.erase()


def test_another_context(module, function, x):
    with smalti.context(), ir.Location.unknown() as place:
        other = ir.Module.parse("func.func @f(%a: tensor<2x3xf32>) { return }")
        callee, unit, f32 = other.body.operations[0], ir.UnitAttr.get(), ir.F32Type.get()
    before = str(module)
    for noun, use in [
        ("value", lambda: stablehlo.add(x, callee.arguments[0])),
        ("value", lambda: stablehlo.add(x, x, loc=place)),
        ("block", lambda: stablehlo.add(x, x, ip=ir.InsertionPoint(other.body))),
        ("type", lambda: stablehlo.add(x, x, results=[f32])),
        ("type", lambda: ir.FunctionType.get([f32], [])),
        ("type", lambda: jax_ext.arith_constant(1.0, f32)),
        ("attribute", lambda: ir.ArrayAttr.get([unit])),
        ("attribute", lambda: function.attributes.__setitem__("test.a", unit)),
        ("location", lambda: ir.Location.name("name", place)),
        ("op", lambda: module.body.append(callee)),
        ("op", lambda: jax_ext.inlined_func_call(callee, [x])),
    ]:
        with pytest.raises(ValueError, match=f"this {noun} belongs to another context"):
            use()
    assert str(module) == before


def test_a_context_that_has_ended():
    with ir.Context() as context:
        f32 = ir.F32Type.get()
    with pytest.raises(RuntimeError, match="requires a Context"):
        ir.F32Type.get()
    with pytest.raises(RuntimeError, match="requires a Location"):
        ir.Module.create()
    with pytest.raises(RuntimeError, match="unbalanced exit"):
        context.__exit__(None, None, None)
    del context
    assert str(ir.RankedTensorType.get([2], f32)) == "tensor<2xf32>"


def test_attributes_of_the_wrong_kind(function, x):
    text = ir.StringAttr.get("text")
    for cause, use in [
        ("'permutation' must be an array<i64>, but is \"text\"", lambda: stablehlo.transpose(x, text)),
        ("'permutation' must be an array<i64>: expected a sequence", lambda: stablehlo.transpose(x, "10")),
        ("'shape' must be an array<i64>", lambda: mosaic_gpu.WGSplatFragLayoutAttr.get(text)),
        ("'tiling' must be an array", lambda: mosaic_gpu.TiledLayoutAttr.get(text, text, text, -1)),
        ("'function_type' must be a type", lambda: function.attributes.__setitem__("function_type", text)),
        ("'sym_name' must be a string", lambda: setattr(function, "sym_name", 3)),
        ("'value' must be", lambda: ir.Operation.create("stablehlo.constant", attributes={"value": text})),
    ]:
        with pytest.raises(TypeError, match=cause):
            use()
    with pytest.raises(ir.MLIRError, match=r"'axes' must be an array in which each item is a #sdy\.mesh_axis"):
        sdy.MeshAttr.get([text])
    with pytest.raises(ValueError, match="GREATER is none of EQ, NE"):
        stablehlo.ComparisonDirectionAttr.get("GREATER")
    with pytest.raises(ValueError, match="48 is none of"):
        mosaic_gpu.SwizzleTransformAttr.get(48)


def test_wrong_callees(module, function, x):
    with ir.InsertionPoint(module.body):
        declared = func.FuncOp("declared", ([], []), visibility="private")
        scalar = func.FuncOp("scalar", ([ir.F32Type.get()], []), body_builder=lambda _: func.return_([]))
    for cause, callee, arguments in [
        ("is not a 'func.func'", module.operation, []),
        ("must have exactly one block", declared, []),
        ("takes 1 arguments, but 2 are given", scalar, [x, x]),
        ("argument #0 must be f32, but is tensor<2x3xf32>", scalar, [x]),
        ("must end with its only 'func.return'", function, [x]),
    ]:
        with pytest.raises(ValueError, match=cause):
            jax_ext.inlined_func_call(callee, arguments)
    assert not function.entry_block.operations


def test_constants_out_of_range(function):
    i8, i32, i64 = map(ir.IntegerType.get_signless, (8, 32, 64))
    for cause, use in [
        ("300 is not a value of i8", lambda: jax_ext.arith_constant(300, i8)),
        ("-129 is not a value of i8", lambda: arith.constant(i8, -129)),
        ("-1 is not a value of ui8", lambda: ir.IntegerAttr.get(ir.IntegerType.get_unsigned(8), -1)),
        ("18446744073709551616 is not a value of i64", lambda: jax_ext.arith_constant(2**64, i64)),
        ("the float 1.5 is not a value of i32", lambda: jax_ext.arith_constant(1.5, i32)),
        ("Unsupported constant type", lambda: jax_ext.arith_constant("1", i32)),
        ("f32 is not an integer", lambda: ir.IntegerAttr.get(ir.F32Type.get(), 1)),
        ("8 bytes of data do not make", lambda: ir.DenseElementsAttr.get(np.zeros(1), type=i32, shape=[3])),
        ("little-endian", lambda: ir.DenseElementsAttr.get(np.zeros(2, ">f4"))),
    ]:
        with pytest.raises(ValueError, match=cause):
            use()
    assert not function.entry_block.operations
    assert jax_ext.arith_constant(2**63, i64).owner.literal_value == -(2**63)


def test_absurd_sizes(module):
    with pytest.raises(ValueError, match="more than the limit"):
        ir.Operation.create("test.op", regions=2**40)
    with pytest.raises(ValueError, match="more than the limit"):
        ir.AffineMap.get_identity(2**31)
    with pytest.raises(MemoryError):
        ir.DenseI64ArrayAttr.get(range(2**60))
    with pytest.raises(ValueError, match="at most 400 levels and 10000 terms"):
        expr = ir.AffineDimExpr.get(0) * ir.AffineSymbolExpr.get(0)
        for _ in range(64):
            expr = expr * expr
    huge = ir.RankedTensorType.get([2**25, 2**25], ir.F32Type.get())
    with pytest.raises(MemoryError):
        np.array(ir.DenseElementsAttr.get_splat(huge, ir.FloatAttr.get_f32(0)))


def test_an_op_inside_itself(module, function):
    with pytest.raises(ValueError, match="cannot be put inside itself"):
        function.entry_block.append(module.operation)


def test_a_view_without_an_op():
    with pytest.raises(RuntimeError, match="has no op yet"):
        str(stablehlo.AddOp.__new__(stablehlo.AddOp))


def test_registering_during_multi_threaded_execution():
    context = ir.Context()
    jax_ext.enter_multi_threaded_execution(context)
    with pytest.raises(RuntimeError, match="cannot be registered during multi-threaded execution"):
        sdy.register_dialect(context)
    jax_ext.exit_multi_threaded_execution(context)
    sdy.register_dialect(context)
    assert context.is_registered_operation("sdy.mesh")
    with pytest.raises(RuntimeError, match="not in multi-threaded execution"):
        jax_ext.exit_multi_threaded_execution(context)


def test_an_error_has_its_diagnostics(x):
    with pytest.raises(ir.MLIRError) as caught:
        stablehlo.transpose(x, [0, 0], loc=ir.Location.file("model.py", 7, 3))
    (diagnostic,) = caught.value.error_diagnostics
    assert caught.value.message == "Operation creation failed"
    assert (diagnostic.severity, diagnostic.location.start_line) == (ir.DiagnosticSeverity.ERROR, 7)
    assert "'stablehlo.transpose'" in diagnostic.message
    assert 'error: "model.py":7:3: ' in str(pickle.loads(pickle.dumps(caught.value)))


def test_handlers_hear_of_diagnostics(module):
    heard = []
    with module.context.attach_diagnostic_handler(lambda diagnostic: heard.append(str(diagnostic)) or True) as handler:
        ir.Location.unknown().emit_error("by hand")
        module.context.emit_error_diagnostics = True
        with pytest.raises(ir.MLIRError) as caught:
            ir.Type.parse("nothing")
    assert (heard[0], len(heard), caught.value.error_diagnostics, handler.attached) == ("by hand", 2, [], False)
