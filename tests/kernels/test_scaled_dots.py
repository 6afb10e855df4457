"""`tl.dot_scaled`, on gfx950's own instructions and through wider floats elsewhere."""

import numpy as np
import pytest
import triton
import triton.language as tl

from devtools import assembly
from tests.kernels import microscaling
from tests.kernels.launches import Buffer, Case, result


@triton.jit
def scaled_matmul(a, a_scale, b, b_scale, c, K: tl.constexpr, TILE: tl.constexpr, A: tl.constexpr, B: tl.constexpr):
    BM: tl.constexpr = TILE[0]
    BN: tl.constexpr = TILE[1]
    BK: tl.constexpr = TILE[2]
    A_PACK: tl.constexpr = 2 if A == "e2m1" else 1
    B_PACK: tl.constexpr = 2 if B == "e2m1" else 1
    m, n = tl.arange(0, BM)[:, None], tl.arange(0, BN)[:, None]
    total = tl.zeros([BM, BN], tl.float32)
    for start in range(0, K, BK):
        left = tl.load(a + m * (K // A_PACK) + start // A_PACK + tl.arange(0, BK // A_PACK)[None, :])
        right = tl.load(b + n * (K // B_PACK) + start // B_PACK + tl.arange(0, BK // B_PACK)[None, :])
        groups = start // 32 + tl.arange(0, BK // 32)[None, :]
        left_scale = None if A == "bf16" else tl.load(a_scale + m * (K // 32) + groups)
        right_scale = None if B == "bf16" else tl.load(b_scale + n * (K // 32) + groups)
        total = tl.dot_scaled(left, left_scale, A, right.T, right_scale, B, total)
    tl.store(c + m * BN + tl.arange(0, BN)[None, :], total)


def matmul(build, left, right, tile):
    rng, depth = np.random.RandomState(1), 3 * tile[2]
    arguments, numbers = {}, []
    for name, form, rows in [("a", left, tile[0]), ("b", right, tile[1])]:
        stored, scales, values = microscaling.operand(rng, form, rows, depth, is_scaled=form != "bf16")
        arguments[name] = Buffer(microscaling.KINDS.get(form, "u8"), stored)
        arguments[f"{name}_scale"] = Buffer("u8", scales)
        numbers.append(values)
    arguments["c"] = result(numbers[0] @ numbers[1].T, "f32")
    return build(scaled_matmul, Case((1,), arguments, dict(K=depth, TILE=tile, A=left, B=right)), raw=True)


@pytest.mark.parametrize("tile", [(64, 64, 128), (16, 32, 256), (32, 32, 64)], ids=str)
@pytest.mark.parametrize(("left", "right"), [("e2m1", "e2m1"), ("e2m1", "e4m3"), ("e5m2", "e2m1"), ("e4m3", "e5m2")])
def test_two_narrow_operands_take_the_scaled_instruction(build, left, right, tile):
    kernel = matmul(build, left, right, tile)
    assert "v_mfma_scale_f32" in kernel.emit("amdgcn", "gfx950")
    kernel.run("gfx950")


@pytest.mark.parametrize(("left", "right"), [("e2m1", "bf16"), ("bf16", "e2m1"), ("e4m3", "bf16"), ("bf16", "e5m2")])
def test_one_narrow_operand_takes_the_scaled_conversions(build, left, right):
    kernel = matmul(build, left, right, (64, 32, 64))
    assert "v_cvt_scalef32_pk_bf16" in kernel.emit("amdgcn", "gfx950")
    kernel.run("gfx950")


@pytest.mark.parametrize("arch", ["gfx942", "gfx1100"])
def test_other_gpus_widen_the_operands(build, arch):
    matmul(build, "e2m1", "e4m3", (32, 32, 64)).run(arch)


def test_a_loop_on_four_bits_has_little_but_its_matrix_instructions(build):
    counts = assembly.count(matmul(build, "e2m1", "e2m1", (128, 128, 256)).emit("amdgcn", "gfx950"))
    assert counts.per_matrix_work < 1.5


@triton.jit
def with_shuffled_scales(a, a_scale, b, b_scale, c):
    side, byte = tl.arange(0, 64)[:, None], tl.arange(0, 128)[None, :]
    words = tl.arange(0, 2)[:, None] * 256 + tl.arange(0, 256)[None, :]
    left = tl.load(a_scale + words).reshape(2, 4, 16, 2, 2).permute(0, 4, 2, 3, 1).reshape(64, 8)
    right = tl.load(b_scale + words).reshape(2, 4, 16, 2, 2).permute(0, 4, 2, 3, 1).reshape(64, 8)
    total = tl.dot_scaled(tl.load(a + side * 128 + byte), left, "e2m1", tl.load(b + side * 128 + byte).T, right, "e2m1")
    tl.store(c + side * 64 + tl.arange(0, 64)[None, :], total)


def test_scales_that_are_shuffled_for_the_small_instruction_get_it(build):
    rng, arguments, numbers = np.random.RandomState(1), {}, []
    for name in "ab":
        stored, scales, values = microscaling.operand(rng, "e2m1", 64, 256)
        shuffled = scales.reshape(2, 2, 16, 2, 4).transpose(0, 4, 2, 3, 1).copy()
        arguments |= {name: Buffer("u8", stored), f"{name}_scale": Buffer("u8", shuffled)}
        numbers.append(values)
    kernel = build(with_shuffled_scales, Case((1,), arguments | {"c": result(numbers[0] @ numbers[1].T, "f32")}))
    assert "v_mfma_scale_f32_16x16x128" in kernel.emit("amdgcn", "gfx950")
    kernel.run("gfx950")
