"""Gluon kernels, from Triton's frontend through smalti to the simulator."""

import numpy as np
import pytest
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon._runtime import GluonASTSource
from triton.experimental.gluon.language.amd.gfx1250 import PartitionedSharedLayout

from devtools import triton_reference
from smalti import amd
from tests.kernels import microscaling

TYPES = {"uint8": "*u8", "int32": "*i32", "float16": "*fp16", "float32": "*fp32"}
BLOCKED = gl.constexpr(gl.BlockedLayout([1, 8], [8, 8], [4, 1], [1, 0]))
SWIZZLED = gl.SwizzledSharedLayout(8, 1, 8, [1, 0])
PADDED = gl.PaddedSharedLayout.with_identity_for([[64, 8]], [64, 64], [1, 0])


def run(kernel, arch, *arrays, **constants):
    signature = {name: TYPES[array.dtype.name] for name, array in zip(kernel.arg_names, arrays, strict=False)}
    aligned = {(index,): [["tt.divisibility", 16]] for index in range(len(arrays))}
    source = GluonASTSource(kernel, signature | dict.fromkeys(constants, "constexpr"), constants, aligned)
    hip, context = triton_reference.backend(arch), triton_reference.make_context()
    options = hip.parse_options({"enable_fp_fusion": True})
    hooks = hip.get_codegen_implementation(options), hip.get_module_map()
    module = source.make_ir(hip.target, options, *hooks, context)
    module.context = context
    compiled = amd.compile(str(module), arch)
    amd.run(compiled, 1, *arrays)
    return compiled


@gluon.jit
def tile(ROWS: gl.constexpr, COLUMNS: gl.constexpr, LAYOUT: gl.constexpr):
    rows, columns = gl.arange(0, ROWS, gl.SliceLayout(1, LAYOUT)), gl.arange(0, COLUMNS, gl.SliceLayout(0, LAYOUT))
    return rows[:, None] * COLUMNS + columns[None, :]


@gluon.jit
def scaled_product(a, a_scale, b, b_scale, c, A: gl.constexpr, B: gl.constexpr, SHAPE: gl.constexpr):
    result: gl.constexpr = gl.amd.AMDMFMALayout(4, SHAPE, True, [2, 2])
    left_layout: gl.constexpr = gl.DotOperandLayout(0, result, 16)
    right_layout: gl.constexpr = gl.DotOperandLayout(1, result, 16)
    left = gl.load(a + tile(64, 128 if A == "e2m1" else 256, left_layout))
    right = gl.load(b + tile(128 if B == "e2m1" else 256, 64, right_layout))
    left_scale = gl.load(a_scale + tile(64, 8, gl.amd.cdna4.get_mfma_scale_layout(left_layout, [64, 8])))
    right_scale = gl.load(b_scale + tile(64, 8, gl.amd.cdna4.get_mfma_scale_layout(right_layout, [64, 8])))
    total = gl.amd.cdna4.mfma_scaled(left, left_scale, A, right, right_scale, B, gl.zeros([64, 64], gl.float32, result))
    gl.store(c + tile(64, 64, result), total)


@pytest.mark.parametrize("shape", [(16, 16, 128), (32, 32, 64)], ids=str)
@pytest.mark.parametrize(("left", "right"), [("e2m1", "e2m1"), ("e4m3", "e2m1"), ("e4m3", "e5m2")])
def test_mfma_scaled(left, right, shape):
    rng, c = np.random.RandomState(1), np.zeros((64, 64), "f4")
    a, a_scale, a_numbers = microscaling.operand(rng, left, 64, 256)
    b, b_scale, b_numbers = microscaling.operand(rng, right, 64, 256)
    run(
        scaled_product, "gfx950", a.view("u1"), a_scale, b.view("u1").T.copy(), b_scale, c, A=left, B=right, SHAPE=shape
    )
    np.testing.assert_array_equal(c, a_numbers @ b_numbers.T)


@gluon.jit
def gather_and_scatter(x, indices, gathered, scattered, AXIS: gl.constexpr, SHARED: gl.constexpr):
    at = tile(64, 64, BLOCKED)
    values, positions = gl.load(x + at), gl.load(indices + at)
    buffer = gl.allocate_shared_memory(gl.float16, [64, 64], SHARED, values)
    gl.store(gathered + at, buffer.gather(positions, AXIS))
    buffer.scatter(values, positions, AXIS)
    gl.store(scattered + at, buffer.load(BLOCKED))


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize(
    "shared",
    [SWIZZLED, PADDED, PartitionedSharedLayout(2, 2, 0, SWIZZLED), PartitionedSharedLayout(2, 1, 1, SWIZZLED)],
    ids=["swizzled", "padded", "partitioned by rows", "partitioned by columns"],
)
def test_gather_and_scatter_in_each_kind_of_buffer(axis, shared):
    rng = np.random.RandomState(1)
    x, indices = rng.randint(0, 2048, (64, 64)).astype("f2"), rng.random((64, 64)).argsort(axis).astype("i4")
    gathered, scattered = np.zeros_like(x), np.zeros_like(x)
    run(gather_and_scatter, "gfx942", x, indices, gathered, scattered, AXIS=axis, SHARED=shared)
    np.testing.assert_array_equal(gathered, np.take_along_axis(x, indices, axis))
    np.testing.assert_array_equal(np.take_along_axis(scattered, indices, axis), x)


@gluon.jit
def copied_square(x, out, REGISTERS: gl.constexpr):
    result: gl.constexpr = gl.amd.AMDMFMALayout(4, [32, 32, 16], True, [2, 2])
    buffer = gl.allocate_shared_memory(gl.float16, [64, 64], gl.SwizzledSharedLayout(1, 1, 1, [1, 0]))
    gl.amd.cdna4.async_copy.buffer_load_to_shared(buffer, x, tile(64, 64, BLOCKED))
    gl.amd.cdna4.async_copy.commit_group()
    gl.amd.cdna4.async_copy.wait_group(0)
    left, right = buffer.load(gl.DotOperandLayout(0, result, 8)), buffer.load(gl.DotOperandLayout(1, result, 8))
    total = gl.amd.cdna4.mfma(left, right, gl.zeros([64, 64], gl.float32, result), REGISTERS)
    gl.amd.cdna4.buffer_store(total, out, tile(64, 64, result))


def test_a_copy_feeds_the_matrix_cores():
    x, out = np.random.RandomState(1).randint(-3, 4, (64, 64)).astype("f2"), np.zeros((64, 64), "f4")
    assert " lds" in run(copied_square, "gfx950", x, out, REGISTERS=None).amdgcn
    np.testing.assert_array_equal(out, x @ x)
    with pytest.warns(UserWarning, match="cd_regclass is not followed"):
        run(copied_square, "gfx950", x, out, REGISTERS="a")


@gluon.jit
def wmma_square(x, out):
    result: gl.constexpr = gl.amd.AMDWMMALayout(2, True, [[0, 1], [1, 0]])
    left = gl.load(x + tile(64, 64, gl.DotOperandLayout(0, result, 8)))
    right = gl.load(x + tile(64, 64, gl.DotOperandLayout(1, result, 8)))
    gl.store(out + tile(64, 64, result), gl.amd.rdna4.wmma(left, right, gl.zeros([64, 64], gl.float32, result)))


def test_wmma():
    x, out = np.random.RandomState(1).randint(-3, 4, (64, 64)).astype("f2"), np.zeros((64, 64), "f4")
    run(wmma_square, "gfx1200", x, out)
    np.testing.assert_array_equal(out, x @ x)


@gluon.jit
def widened(x, scales, out, IS_PACKED: gl.constexpr):
    at = tile(64, 64, BLOCKED)
    if IS_PACKED:
        packed = gl.load(x + tile(64, 32, gl.BlockedLayout([1, 4], [8, 8], [4, 1], [1, 0])))
        gl.store(out + at, gl.amd.cdna4.scaled_upcast(packed, gl.load(scales + at), gl.float16, 1))
    else:
        narrow = gl.load(x + at).to(gl.float8e4nv, bitcast=True)
        gl.store(out + at, gl.amd.cdna4.scaled_upcast(narrow, gl.load(scales + at), gl.float16))


@pytest.mark.parametrize("form", ["e2m1", "e4m3"])
def test_scaled_upcast(form):
    stored, scales, numbers = microscaling.operand(np.random.RandomState(1), form, 64, 64)
    out = np.zeros((64, 64), "f2")
    run(widened, "gfx950", stored.view("u1"), scales.repeat(32, -1), out, IS_PACKED=form == "e2m1")
    np.testing.assert_array_equal(out, numbers)
