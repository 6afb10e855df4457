"""One program, built with jaxlib's bindings and with ours, gives the same text."""

import array
import io
import sys

import numpy as np
import pytest

from devtools.bindings import LIBRARIES, Bindings


def transformer_block(lib, module):
    ir, hlo, sdy = lib.ir, lib.stablehlo, lib.sdy
    f32 = ir.F32Type.get()

    def tensor(*shape):
        return ir.RankedTensorType.get(shape, f32)

    def sharding(*axes):
        dims = [sdy.DimensionShardingAttr.get([sdy.AxisRefAttr.get(a)] if a else [], is_closed=bool(a)) for a in axes]
        return sdy.TensorShardingAttr.get("mesh", dims)

    def dot(lhs, rhs, shape, contracting, batching=((), ())):
        numbers = hlo.DotDimensionNumbers.get(*batching, *contracting)
        precision = ir.ArrayAttr.get([hlo.PrecisionAttr.get("HIGHEST")] * 2)
        return hlo.dot_general(tensor(*shape), lhs, rhs, numbers, precision_config=precision)

    def row_wise(combine, value, start):
        first = hlo.constant(ir.DenseElementsAttr.get(np.array(start, np.float32)))
        reduce = hlo.ReduceOp([tensor(*value.type.shape[:2])], [value], [first], [2])
        block = reduce.body.blocks.append(tensor(), tensor())
        with ir.InsertionPoint(block):
            hlo.return_([combine(*block.arguments)])
        return hlo.broadcast_in_dim(value.type, reduce.result, [0, 1])

    sdy.MeshOp("mesh", sdy.MeshAttr.get([sdy.MeshAxisAttr.get("data", 4), sdy.MeshAxisAttr.get("model", 2)]))
    inputs = [tensor(8, 16, 32), *[tensor(32, 32)] * 3, tensor(32, 64), tensor(64, 32)]
    with lib.function("main", inputs, inputs[:1]) as main:
        layouts = [("data", None, None), *[(None, "model")] * 4, ("model", None)]
        main.arg_attrs = [ir.DictAttr.get({"sdy.sharding": sharding(*axes)}) for axes in layouts]
        x, *projections, up, down = main.arguments
        with ir.Location.name("attention", ir.Location.file("model.py", 3, 4)):
            q, k, v = (dot(x, weight, (8, 16, 32), ([2], [0])) for weight in projections)
            scores = dot(q, hlo.transpose(k, [0, 2, 1]), (8, 16, 16), ([2], [1]), ([0], [0]))
            rows, columns = (hlo.iota(ir.RankedTensorType.get([8, 16, 16], f32), dim) for dim in (1, 2))
            is_past = hlo.compare(rows, columns, hlo.ComparisonDirectionAttr.get("GE"))
            never = hlo.constant(ir.DenseElementsAttr.get_splat(scores.type, ir.FloatAttr.get(f32, -1e9)))
            scores = hlo.select(is_past, scores, never)
            weights = hlo.exponential(hlo.subtract(scores, row_wise(hlo.maximum, scores, -np.inf)))
            weights = hlo.divide(weights, row_wise(hlo.add, weights, 0))
            x = hlo.add(x, dot(weights, v, (8, 16, 32), ([2], [1]), ([0], [0])))
        with ir.Location.name("mlp"):
            hidden = sdy.sharding_constraint(dot(x, up, (8, 16, 64), ([2], [0])), sharding("data", None, "model"))
            x = hlo.add(x, dot(lib.chlo.erf(hidden), down, (8, 16, 32), ([2], [0])))
        lib.func.return_([x])
    before = module.operation.get_asm(enable_debug_info=True)
    lib.passmanager.PassManager.parse("builtin.module(sdy-propagation-pipeline)").run(module.operation)
    assert str(module).count("sdy.sharding_per_value") > 10
    return before


def inlined_calls(lib, module):
    from jaxlib import _jax

    ir, hlo = lib.ir, lib.stablehlo
    ty = ir.RankedTensorType.get([4], ir.F32Type.get())
    asked = []

    def shown_name(code):
        asked.append(code)
        return "program.py" if code.co_filename == __file__ else None

    cache = lib.jax_ext.TracebackToLocationCache(shown_name, frame_limit=3, context=ir.Context.current)

    def here(op_type, name):
        return ir.Location.name(f"{op_type}:", ir.Location.name(name, cache.get(_jax.Traceback.get_traceback())))

    def define(name, body):
        with lib.function(name, [ty], [ty]) as function:
            lib.func.return_(body(function.arguments[0]))
        return function.operation

    def square(x):
        product = hlo.multiply(x, x, loc=here("mul", "square"))
        branch = hlo.IfOp([ty], hlo.constant(ir.DenseElementsAttr.get(np.array(True)), loc=here("const", "flag")))
        for region in branch.regions:
            with ir.InsertionPoint(region.blocks.append()):
                hlo.return_([hlo.negate(product, loc=here("neg", "branch/neg"))])
        return branch.results

    def call(callee, name):
        return lambda x: lib.jax_ext.inlined_func_call(callee, [x], here("jit", name))

    define("main", call(define("layer", call(define("square", square), "inner")), "model/outer"))
    with lib.function("constants", []), here("const", "c"):
        for value, text in [(True, "i1"), (-3, "i8"), (255, "i8"), (7, "index"), (0.1, "bf16")]:
            lib.jax_ext.arith_constant(value, ir.Type.parse(text))
        # Recent constants are remembered. These have equal values, equal bits or one place in that cache.
        alike = [(0, "i64"), (0.0, "f64"), (-0.0, "f64"), (0.0, "f32"), (32, "i64"), (0, "i32"), (64, "i64")]
        for value, text in alike * 2:
            lib.jax_ext.arith_constant(value, ir.Type.parse(text))
        lib.func.return_([])
    text = module.operation.get_asm(enable_debug_info=True)
    assert '"model/outer/inner/branch/neg"' in text
    assert len(asked) == len(set(map(id, asked)))
    if lib.library == "smalti":
        assert cache.get(_jax.Traceback.get_traceback()).caller == cache.get(sys._getframe()).caller


def mosaic_kernel(lib, module):
    ir, mgpu, arith = lib.ir, lib.mosaic_gpu, lib.arith
    f32, i32, index = ir.F32Type.get(), ir.IntegerType.get_signless(32), ir.IndexType.get()
    shared = ir.Attribute.parse("#gpu.address_space<workgroup>")
    tile, registers = ir.MemRefType.get([64, 64], f32, memory_space=shared), ir.VectorType.get([64, 64], f32)
    barrier = ir.MemRefType.get([], mgpu.BarrierType.get(orders_tensor_core=False), memory_space=shared)
    layout = mgpu.WGStridedFragLayoutAttr.get(ir.DenseI64ArrayAttr.get([64, 64]), vector_size=4)
    with lib.function("kernel", [ir.MemRefType.get([128, 64], f32), barrier]) as kernel:
        source, loaded = kernel.arguments
        launch = lib.gpu.LaunchOp((2, 1, 1), (128, 1, 1))
        with ir.InsertionPoint(launch.body.blocks[0]):
            scoped = mgpu.run_scoped([tile], ir.ArrayAttr.get([mgpu.SmemAllocAttr.get(1024)]), results=[registers])
            with ir.InsertionPoint(scoped.body):
                transforms = [mgpu.TileTransformAttr.get([8, 32]), mgpu.SwizzleTransformAttr.get(128)]
                buffer = mgpu.with_transforms(scoped.body.arguments[0], transforms)
                zero = arith.constant(i32, 0)
                mgpu.async_load(source, buffer, [zero, zero], [64, 64], ir.ArrayAttr.get([]), barrier=loaded)
                mgpu.arrive(loaded, False)
                mgpu.return_([mgpu.layout_cast(mgpu.vector_load(buffer), layout)])
            scope = mgpu.alloca_scope([f32])
            with ir.InsertionPoint(scope.body):
                cell = lib.memref.alloca(ir.MemRefType.get([1], f32), [], [])
                mgpu.alloca_scope_return([lib.memref.load(cell, [arith.constant(index, 0)])])
            warps = mgpu.warp_map(scope.results)
            with ir.InsertionPoint(warps.body):
                arith.mulf(*[warps.body.arguments[0]] * 2, fastmath=arith.FastMathFlags.nnan | arith.FastMathFlags.ninf)
            lib.gpu.terminator()
        lib.func.return_([])
    found = ir.get_ops_of_type(module)
    return [type(op).__name__ for op in found], [
        len(op.body.arguments) for op in found if isinstance(op, mgpu.WarpMapOp)
    ]


def conveniences(lib, module):
    ir, arith, func, scf, gpu, llvm = lib.ir, lib.arith, lib.func, lib.scf, lib.gpu, lib.llvm
    f32, i32, index = ir.F32Type.get(), ir.IntegerType.get_signless(32), ir.IndexType.get()

    @func.FuncOp.from_py_func(f32, f32)
    def add(a, b):
        return arith.AddFOp(a, b)

    @func.func(f32, ir.MemRefType.get([8, 8], f32), index, name="main")
    def build(value, buffer, position, func_op):
        for _, total, result in scf.for_(0, 8, 2, [value]):
            scf.yield_([add(total, value)])
            value = result
        branch = scf.IfOp(arith.cmpi(arith.CmpIPredicate.ult, position, position), [f32], has_else=True)
        for block in (branch.then_block, branch.else_block):
            with ir.InsertionPoint(block):
                scf.YieldOp([func.CallOp(add.func_op, [value, value]).result])
        scf.index_switch([], position, [1, 5], lambda *_: scf.yield_([]), lambda _: scf.yield_([]))
        scf.ForallOp([0, position], [4, 9], [1, 1]).terminator()
        two = arith.ConstantOp.create_index(2)
        lib.memref.subview(buffer, [0, 0], [4, 8], [1, 1])
        for offsets in ([two.result, 1], [position, 0]):
            lib.memref.subview(buffer, offsets, [4, 7], [1, 1])
        arith.constant(ir.VectorType.get([2], i32), array.array("i", [1, 2]))
        llvm.mlir_undef(llvm.StructType.get_literal([llvm.PointerType.get(3), llvm.ArrayType.get(i32, 4)], packed=True))
        llvm.add(*[llvm.mlir_constant(ir.IntegerAttr.get(i32, two.literal_value))] * 2, llvm.IntegerOverflowFlags.none)
        gpu.launch((1, 1, position), (32, 1, 1))(lambda x, *_: gpu.printf("%d", x))
        gpu.launch_func(["kernels", "empty"], (1, 1, 1), (2, 1, 1), async_dependencies=[gpu.wait()])
        func_op.result_attrs = ir.ArrayAttr.get([ir.DictAttr.get({"test.last": ir.UnitAttr.get()})])
        return branch

    module.operation.attributes["gpu.container_module"] = ir.UnitAttr.get()
    with ir.InsertionPoint(gpu.GPUModuleOp("kernels").bodyRegion.blocks.append()):
        no_arguments = ir.FunctionType.get([], [])
        gpu.GPUFuncOp(
            no_arguments, "empty", kernel=True, known_block_size=[2, 1, 1], body_builder=lambda _: gpu.ReturnOp([])
        )
    lib.builtin.module(sym_name="inner")(lambda: func.FuncOp("declared", ([f32], []), visibility="private"))


def edits(lib, module):
    ir, arith = lib.ir, lib.arith
    i32, seen = ir.IntegerType.get_signless(32), []
    with lib.function("f", [i32], [i32]) as function:
        (x,), entry = function.arguments, function.entry_block
        first, second = arith.addi(x, x), arith.muli(x, x)
        third = arith.SubIOp(first, second)
        exit_block = entry.create_after(i32)
        lib.cf.br([third], exit_block)
    lib.func.return_(exit_block.arguments, ip=ir.InsertionPoint(exit_block))
    second.owner.move_before(first.owner)
    copy = third.operation.clone(ip=ir.InsertionPoint.after(third))
    third.result.replace_all_uses_except(copy.result, copy.operation)
    copy.operands[1] = third.result
    detached = first.owner.detach_from_parent()
    ir.InsertionPoint.at_block_begin(entry).insert(detached)
    arith.constant(i32, 3, ip=ir.InsertionPoint.at_block_terminator(entry)).owner.erase()
    seen.append([(use.owner.name, use.operand_number) for use in x.uses])
    seen.append([len(exit_block.predecessors), entry.successors[0] == exit_block, str(exit_block), x.get_name()])

    table = ir.SymbolTable(module.operation)
    seen.append([table.insert(function.operation.clone()).value for _ in range(2)])
    del table["f_0"]
    ir.SymbolTable.set_symbol_name(table["f_1"], "g")
    for order in ir.WalkOrder:
        # jaxlib aborts on a SKIP in post-order.
        for answer in list(ir.WalkResult)[: 3 if order == ir.WalkOrder.PRE_ORDER else 2]:

            def visit(op, answer=answer):
                seen.append(op.name)
                return answer if op.name in ("arith.muli", "func.func") else ir.WalkResult.ADVANCE

            module.operation.walk(visit, order)
    file = io.BytesIO()
    module.operation.write_bytecode(file, desired_version=1)
    return seen, str(ir.Module.parse(file.getvalue()))


@pytest.mark.parametrize("program", [transformer_block, inlined_calls, mosaic_kernel, conveniences, edits])
def test_same_text(program):
    outcomes = []
    for library in LIBRARIES:
        lib = Bindings(library)
        with lib.module() as module:
            returned = program(lib, module)
            assert module.operation.verify()
            outcomes.append((returned, module.operation.get_asm(enable_debug_info=True).splitlines()))
    theirs, ours = outcomes
    assert ours[1] == theirs[1]
    assert ours[0] == theirs[0]
