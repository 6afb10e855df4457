"""Classes, casters and passes of one's own, and what has no counterpart in jaxlib."""

import io

import ml_dtypes
import numpy as np
import pytest

from smalti import dialects, ir, passmanager
from smalti.dialects import _ods_common, arith, func, stablehlo, tt, ttg


def test_replacing_an_op_class(x):
    with pytest.raises(RuntimeError, match="already registered"):
        dialects.register_operation(stablehlo._Dialect)(stablehlo.CbrtOp)

    @_ods_common._cext.register_operation(stablehlo._Dialect, replace=True)
    class Twice(stablehlo.CbrtOp):
        def __init__(self, operand):
            super().__init__(stablehlo.cbrt(operand))

    try:
        assert type(Twice(x).operand.owner) is Twice
    finally:
        ir.register_operation(stablehlo._Dialect, replace=True)(stablehlo.CbrtOp)


def test_a_dialect_of_unregistered_ops(module, x):
    @ir.register_dialect
    class Demo(ir.Dialect):
        DIALECT_NAMESPACE = "demo"

    @ir.register_operation(Demo)
    class PickOp(ir.OpView):
        OPERATION_NAME = "demo.pick"
        _ODS_REGIONS = (1, True)
        _ODS_OPERAND_SEGMENTS = (1, 0, -1)

    module.context.allow_unregistered_dialects = True
    op = PickOp.build_generic(results=[x.type], operands=[x, None, [x, x]])
    assert type(op.result.owner) is PickOp
    assert (list(op.attributes["operandSegmentSizes"]), len(op.operands), len(op.regions)) == ([1, 0, 2], 3, 1)
    with pytest.raises(ValueError, match="needs 1 regions, but 2 were given"):
        PickOp.build_generic(operands=[x, None, []], regions=2)


def test_casters(python):
    program = """
import smalti
from smalti import ir
from smalti.dialects import arith

@ir.register_value_caster(ir.IndexType.static_typeid)
class Index(ir.Value):
    __add__ = lambda self, other: arith.addi(self, other)

@ir.register_type_caster(ir.F32Type.static_typeid)
class Single(ir.F32Type): ...

with smalti.context(), ir.Location.unknown():
    one = arith.constant(ir.IndexType.get(), 1)
    print(type(one + one).__name__, type(arith.constant(ir.F32Type.get(), 1.0)).__name__, repr(ir.Type.parse("f32")))
"""
    assert python("-c", program).split() == ["Index", "OpResult", "Single(f32)"]


def test_a_function_as_a_pass(module, x, capsys):
    stablehlo.negate(x), func.return_([])
    counts = []
    manager = passmanager.PassManager("builtin.module")
    for step in ("canonicalize", None):
        manager.add(lambda op, _: counts.append(len(ir.get_ops_of_type(op))), name="count")
        manager.add(step or (lambda _, running: running.signal_pass_failure()))
    manager.enable_ir_printing(print_after_change=True)
    with pytest.raises(ir.MLIRError, match="the pass '<lambda>' has failed"):
        manager.run(module.operation)
    assert counts == [4, 3]
    assert capsys.readouterr().err.startswith(
        "// -----// IR Dump After canonicalize ('builtin.module') //----- //\nmodule"
    )


def test_plain_values_stand_for_attributes(x):
    assert str(stablehlo.compare(x, x, "LT").owner.comparison_direction) == "#stablehlo<comparison_direction LT>"
    groups = stablehlo.all_gather([x.type], [x], 0, [[0, 1]]).owner.replica_groups
    assert str(groups) == "dense<[[0, 1]]> : tensor<1x2xi64>"
    op = arith.AddFOp(x, x, fastmath=arith.FastMathFlags.fast)
    op.fastmath = None
    assert str(op.fastmath) == "#arith.fastmath<none>"


def test_remembered_result_types_follow_operands_and_attributes(x):
    for _ in range(2):
        turned = stablehlo.transpose(x, [1, 0])
        shapes = [
            each.type.shape for each in (turned, stablehlo.transpose(x, [0, 1]), stablehlo.transpose(turned, [1, 0]))
        ]
        assert shapes == [[3, 2], [2, 3], [2, 3]]


def test_a_dialect_with_no_python_of_its_own(module):
    layout = ir.Attribute.parse(
        "#ttg.blocked<{sizePerThread = [1], threadsPerWarp = [64], warpsPerCTA = [4], order = [0]}>"
    )
    assert type(layout).__module__ == "smalti.dialects._ttg_ops_gen"
    assert getattr(ttg, type(layout).__name__).isinstance(layout)
    assert tt.PointerType.get(ir.F32Type.get(), 1) == ir.Type.parse("!tt.ptr<f32>")


@pytest.mark.parametrize(
    "dtype", [np.complex64, np.float16, ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.int4]
)
def test_arrays_go_in_and_out(module, dtype):
    array = np.arange(-3, 3).reshape(2, 3).astype(dtype).T
    attr = ir.Attribute.parse(str(ir.DenseElementsAttr.get(array)))
    back = np.array(attr)
    assert (back.dtype, back.flags.writeable, back.tolist()) == (array.dtype, True, array.tolist())


def test_resources_can_be_left_out(module):
    ty = ir.RankedTensorType.get([4], ir.F32Type.get())
    stablehlo.constant(ir.DenseResourceElementsAttr.get_from_buffer(np.ones(4, "f4"), "ones", ty))
    file = io.StringIO()
    module.operation.print(None, 8, file=file)
    assert "0000803F" in str(module)
    assert "0000803F" not in file.getvalue()


def test_importing_needs_no_other_package(python):
    program = """
import sys
import smalti.amd, smalti.dialects.func, smalti.dialects.mosaic_gpu, smalti.jax_ext, smalti.passmanager
print(*sorted({"numpy", "jax", "jaxlib", "triton", "typing", "inspect"} & sys.modules.keys()))
"""
    assert python("-S", "-c", program).split() == []


def test_the_command(python, tmp_path):
    (tmp_path / "in.mlir").write_text("func.func private @unused()")
    assert python("-m", "smalti", "opt", "--symbol-dce", tmp_path / "in.mlir").split() == ["module", "{", "}"]


def test_an_adaptor_names_other_operands():
    import smalti
    from smalti.dialects import arith, memref, mosaic_gpu

    text = """func.func @f(%m: memref<4xf32>, %i: index, %j: index, %x: f32) {
      memref.store %x, %m[%i] {nontemporal = true} : memref<4xf32>
      %s = memref.subview %m[%i] [%j] [1] : memref<4xf32> to memref<?xf32, strided<[1], offset: ?>>
      return
    }"""
    block = ir.Module.parse(text, smalti.context()).body.operations[0].regions[0].blocks[0]
    (m, i, j, x), (store, subview, _) = block.arguments, block.operations
    stored = memref.StoreOp.Adaptor([x, m, j], store)
    assert (stored.value, stored.memref, stored.indices) == (x, m, [j])
    assert stored.nontemporal.value and stored.alignment is None
    swapped = memref.SubViewOpAdaptor([m, j, i], subview.attributes)
    assert (swapped.offsets, swapped.sizes, swapped.strides) == ([j], [i], [])
    with pytest.raises(TypeError, match="expected the attributes of an op"):
        arith.AddIOpAdaptor([i, j], {})
    assert mosaic_gpu._cext.ir is ir
