"""Results that must not depend on which lane, or which step of the compiler, computes them."""

import numpy as np
import pytest
import triton
import triton.language as tl

from devtools.triton_reference import ARCHS
from tests.kernels.launches import Case, normal, result, source


@triton.jit
def merge_means(weight_a, mean_a, weight_b, mean_b):
    weight = weight_a + weight_b
    return weight, mean_a + (mean_b - mean_a) * weight_b / weight


@triton.jit
def weighted_mean(x, means, spreads, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    at = tl.arange(0, ROWS)[:, None] * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    values = tl.load(x + at)
    _, mean = tl.reduce((at + 1.0, values), 0, merge_means)
    tl.store(means + tl.arange(0, COLUMNS), mean)
    # Each lane uses its own copy of the mean here.
    bits = (mean[None, :] + 0 * values).to(tl.int32, bitcast=True)
    tl.store(spreads + tl.arange(0, COLUMNS), tl.max(bits, 0) - tl.min(bits, 0))


@pytest.mark.parametrize("arch", ["gfx942", "gfx1100"])
@pytest.mark.parametrize(("rows", "columns", "warps"), [(64, 16, 4), (64, 16, 1), (256, 1, 4), (128, 1, 1)])
def test_the_copies_of_a_reduction_agree(build, arch, rows, columns, warps):
    x = normal(np.random.RandomState(0), (rows, columns), "f32", shift=3)
    weights = np.arange(x.size).reshape(x.shape) + 1
    means = result(np.average(x, 0, weights), "f32", 1e-5)
    arguments = dict(x=source(x, "f32"), means=means, spreads=result(np.zeros(columns), "i32"))
    build(weighted_mean, Case((1,), arguments, dict(ROWS=rows, COLUMNS=columns), num_warps=warps)).run(arch)


@triton.jit
def biased_byte(x, out, is_large):
    i = tl.arange(0, 4)
    byte = tl.load(x + i).to(out.dtype.element_ty)
    tl.store(out + i, byte + 127)
    tl.store(is_large + i, byte.to(tl.int32) > 100)


@pytest.mark.parametrize("arch", ARCHS)
@pytest.mark.parametrize("narrow", ["u8", "i8"])
@pytest.mark.parametrize("dtype", ["f16", "bf16", "f32", "f64"])
def test_a_float_that_does_not_fit_a_byte_gives_its_low_bits(build, arch, narrow, dtype):
    x = np.array([-3.0, 300.0, -130.0, 7.5])
    byte = x.astype(np.int32).astype(np.uint8 if narrow == "u8" else np.int8)
    outputs = dict(out=result(byte + 127, narrow), is_large=result(byte > 100, "i32"))
    build(biased_byte, Case((1,), dict(x=source(x, dtype), **outputs))).run(arch)


@triton.jit
def copy_coherently(x, out, count):
    i = tl.arange(0, 2048)
    first = tl.load(x + i, i < count, 1, cache_modifier=".cv")
    tl.store(out + i, first + tl.load(x + i, i < count, 2, cache_modifier=".cg"), cache_modifier=".wt")


@pytest.mark.parametrize("small_buffers", [True, False])
@pytest.mark.parametrize("dtype", ["i8", "bf16", "f16", "f32", "f64"])
@pytest.mark.parametrize("count", [2000, 2001])
def test_cache_modifiers_change_no_value(build, small_buffers, dtype, count):
    x = np.arange(2048) % 50
    arguments = dict(x=source(x, dtype), out=result(np.where(np.arange(2048) < count, 2 * x, 3), dtype), count=count)
    kernel = build(copy_coherently, Case((1,), arguments, small_buffers=small_buffers))
    for arch in ["gfx942", "gfx1201"]:
        kernel.run(arch, f"--buffer-ops={str(small_buffers).lower()}")
        assert (
            "buffer_load" in kernel.emit("amdgcn", arch, f"--buffer-ops={str(small_buffers).lower()}")
        ) == small_buffers


@triton.jit
def reciprocal_of_difference(x, out):
    i = tl.arange(0, 4)
    tl.store(out + i, tl.where(1 / (0 - tl.load(x + i)).to(tl.float32) > 0, 1, -1))


@pytest.mark.parametrize("arch", ["gfx950", "gfx1100"])
@pytest.mark.parametrize("dtype", ["f16", "bf16", "f32", "f64"])
def test_zero_minus_zero_is_not_negative(build, arch, dtype):
    arguments = dict(x=source([0.0, -0.0, 1, -1], dtype), out=result([1, 1, -1, 1], "i32"))
    build(reciprocal_of_difference, Case((1,), arguments)).run(arch)


@triton.jit
def sums_of_products(x, y, out):
    rows, columns = tl.arange(0, 16)[:, None], tl.arange(0, 16)[None, :]
    sums = tl.sum(tl.load(x + rows * 16 + columns) * tl.load(y + rows * 16 + columns), 1, keep_dims=True)
    tl.store(out + rows * 16 + columns, sums)


@pytest.mark.parametrize("arch", ["gfx908", "gfx942", "gfx1100"])
def test_no_lane_fuses_its_product_into_a_shared_sum(build, arch):
    x, y = np.random.RandomState(0).standard_normal((2, 16, 16)).astype("f4")
    expected = np.repeat((x * y).sum(1), 16)
    arguments = dict(x=source(x, "f32"), y=source(y, "f32"), out=result(expected, "f32", 1e-5, 1e-5))
    kernel = build(sums_of_products, Case((1,), arguments, num_warps=8 if arch == "gfx1100" else 4))
    kernel.run(arch)
    out = kernel.output("out")[:256].reshape(16, 16)
    assert (out == out[:, :1]).all()


@triton.jit
def resumed_matmul(a, start, out, steps):
    at = tl.arange(0, 32)[:, None] * 32 + tl.arange(0, 32)[None, :]
    first = tl.load(start + at)
    total = tl.dot(first, first) * 2.0
    for step in range(steps):
        tile = tl.load(a + step * 1024 + at)
        total = tl.dot(tile, tile, total)
    tl.store(out + at, total)


def test_each_sum_of_a_loop_starts_from_its_own_value_on_gfx908(build):
    start, *tiles = np.random.RandomState(0).randint(-3, 4, (3, 32, 32))
    expected = 2 * start @ start + sum(tile @ tile for tile in tiles)
    arguments = dict(a=source(tiles, "f16"), start=source(start, "f16"), out=result(expected, "f32"), steps=2)
    build(resumed_matmul, Case((1,), arguments)).run("gfx908")
