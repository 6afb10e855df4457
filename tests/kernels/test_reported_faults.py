"""Kinds of fault that users have reported in Triton's AMD backend."""

import numpy as np
import pytest
import triton
import triton.language as tl

from devtools.triton_reference import ARCHS
from tests.kernels import samples
from tests.kernels.launches import Case, normal, result, rounded, softmax_rows, source
from tests.kernels.sample_launches import causal_attention


@pytest.fixture
def rng():
    return np.random.RandomState(0)


@triton.jit
def plain_matmul(a, b, c, K, M: tl.constexpr, N: tl.constexpr, BK: tl.constexpr):
    m, n, k = tl.arange(0, M)[:, None], tl.arange(0, N)[None, :], tl.arange(0, BK)
    acc = tl.zeros([M, N], tl.float32)
    for start in range(0, K, BK):
        acc = tl.dot(tl.load(a + m * K + start + k[None, :]), tl.load(b + (start + k)[:, None] * N + n), acc, "ieee")
    tl.store(c + m * N + n, acc)


def test_pingpong_with_a_large_f32_tile_has_no_race(build, rng):
    a, b = normal(rng, (128, 256), "f32"), normal(rng, (256, 128), "f32")
    arguments = dict(a=source(a, "f32"), b=source(b, "f32"), c=result(a @ b, "f32", 1e-4, 1e-4), K=256)
    kernel = build(plain_matmul, Case((1,), arguments, dict(M=128, N=128, BK=64), num_warps=8))
    assert "cond_barrier" in kernel.emit("ttgir")
    kernel.run()


@triton.jit
def multiply(x, y, out):
    i = tl.arange(0, 1024)
    tl.store(out + i, tl.load(x + i) * tl.load(y + i))


@pytest.mark.parametrize("arch", ARCHS)
def test_a_bf16_product_rounds_to_nearest(build, rng, arch):
    x, y = normal(rng, 1024, "bf16"), normal(rng, 1024, "bf16")
    build(multiply, Case((1,), dict(x=source(x, "bf16"), y=source(y, "bf16"), out=result(x * y, "bf16")))).run(arch)


@triton.jit
def there_and_back(x, out, far):
    i = tl.arange(0, 256)
    tl.store(out + i, tl.load(x + (i - 1_000_000_000) + far) + tl.load(x + (i + far) - 1_000_000_000))


@pytest.mark.parametrize("small_buffers", [True, False])
def test_a_large_negative_constant_in_an_offset(build, rng, small_buffers):
    x = normal(rng, 272, "f32")
    arguments = dict(x=source(x, "f32"), out=result(2 * x[16:], "f32"), far=1_000_000_016)
    kernel = build(there_and_back, Case((1,), arguments, small_buffers=small_buffers))
    assert ("buffer_load" in kernel.emit("ttgir")) == small_buffers
    kernel.run()


@triton.jit
def far_rows(x, out, row, ld):
    """Reads `x` as the rows of a tensor that starts `row` rows, which is 4 GiB, before it."""
    start = x - row.to(tl.int64) * ld
    rows, columns = tl.arange(0, 4)[:, None], tl.arange(0, 64)[None, :]
    halves = (row // 2 + rows) * ld
    tl.store(out + rows * 64 + columns, tl.load(start + halves + (halves - rows * ld) + columns))


def test_a_tensor_past_2_gib(build, rng):
    x = normal(rng, (4, 64), "f16")
    arguments = dict(x=source(x, "f16"), out=result(x, "f16"), row=1 << 25, ld=64)
    kernel = build(far_rows, Case((1,), arguments, small_buffers=False))
    assert "buffer_load" not in kernel.emit("ttgir")
    kernel.run()


@triton.jit
def two_part_attention(q, k1, k2, v1, v2, out, seq, D: tl.constexpr):
    m, n, d = tl.arange(0, 32)[:, None], tl.arange(0, 32), tl.arange(0, D)
    tq = tl.load(q + m * D + d[None, :])
    peak, total, acc = (
        tl.full([32], float("-inf"), tl.float32),
        tl.zeros([32], tl.float32),
        tl.zeros([32, D], tl.float32),
    )
    for start in range(0, seq, 32):
        keys, values = (start + n)[None, :] * D + d[:, None], (start + n)[:, None] * D + d[None, :]
        s = tl.dot(tq, tl.load(k1 + keys)) + tl.dot(tq, tl.load(k2 + keys))
        higher = tl.maximum(peak, tl.max(s, 1))
        p, decay = tl.exp(s - higher[:, None]), tl.exp(peak - higher)
        acc = tl.dot(p.to(tl.float16), tl.load(v1 + values), acc * decay[:, None])
        acc = tl.dot(p.to(tl.float16), tl.load(v2 + values), acc)
        total, peak = total * decay + tl.sum(p, 1), higher
    tl.store(out + m * D + d[None, :], acc / total[:, None])


@pytest.mark.parametrize("seq", [32, 96, 224])
def test_four_stages_with_four_loads_and_an_online_softmax(build, rng, seq):
    q, k1, k2, v1, v2 = (normal(rng, (rows, 32), "f16", 0.5) for rows in (32, seq, seq, seq, seq))
    expected = softmax_rows(q @ (k1 + k2).T)[0] @ (v1 + v2)
    inputs = {name: source(values, "f16") for name, values in dict(q=q, k1=k1, k2=k2, v1=v1, v2=v2).items()}
    arguments = dict(**inputs, out=result(expected, "f32", 2e-3, 2e-3), seq=seq)
    kernel = build(two_part_attention, Case((1,), arguments, dict(D=32), num_stages=4))
    assert kernel.emit("ttgir").count("local_alloc") == 4
    kernel.run()
    kernel.run("gfx950", "--async-copy")


@triton.jit
def merged_pointers(a, b, out):
    program, i = tl.program_id(0), tl.arange(0, 64)
    pointers = a + i
    if program % 2 == 1:
        if program == 3:
            return
        pointers = b + 2 * i
    either = tl.where(i % 3 == 0, a + i, b + i)
    whole = tl.where(program < 2, a, b)
    tl.store(out + program * 64 + i, tl.load(pointers) + 2 * tl.load(either) + 4 * tl.load(whole + i))


@pytest.mark.parametrize("small_buffers", [True, False])
def test_pointers_that_cross_a_merge_or_a_where(build, rng, small_buffers):
    a, b, i = rng.randint(0, 99, 64), rng.randint(0, 99, 128), np.arange(64)
    rows = [
        (b[::2] if row % 2 else a) + 2 * np.where(i % 3 == 0, a, b[:64]) + 4 * (a if row < 2 else b[:64])
        for row in range(4)
    ]
    rows[3] = 0 * i
    arguments = dict(a=source(a, "i32"), b=source(b, "i32"), out=result(np.array(rows), "i32", zeroed=True))
    build(merged_pointers, Case((4,), arguments, small_buffers=small_buffers), raw=True).run()


def test_attention_that_overflows_lds_gets_fewer_stages(build, rng):
    q, k, v, scale, p, lse = causal_attention(rng, 1, 80, 256)
    inputs = dict(q=source(q, "f16"), k=source(k, "f16"), v=source(v, "f16"))
    outputs = dict(out=result(p @ v, "f16", 2e-3, 2e-3), lse=result(lse, "f32", 1e-5, 1e-4))
    case = Case((3, 1), dict(**inputs, **outputs, seq=80, scale=scale), dict(BM=32, BN=64, D=256))
    warning = build(samples.attention_fwd, case).run("gfx942", "--num-stages=4").stderr
    assert "warning: 4 stages need 135168 bytes of LDS, but gfx942 has 65536: using 2" in warning


@triton.jit
def branching_reductions(x, out, mode):
    m, n = tl.arange(0, 128), tl.arange(0, 128)
    tile = tl.load(x + m[:, None] * 128 + n[None, :])
    line = tl.zeros([128], tl.float32)
    if mode == 0:
        line = tl.sum(tile, 0)
    elif mode == 1:
        line = tl.max(tile, 1)
    tl.store(out + m, line)


@pytest.mark.parametrize("mode", [0, 1, 2])
def test_reductions_under_branches_stay_small(build, rng, mode):
    x = rounded(rng.randint(-9, 9, (128, 128)), "f32")
    expected = [x.sum(0), x.max(1), np.zeros(128)][mode]
    kernel = build(branching_reductions, Case((1,), dict(x=source(x, "f32"), out=result(expected, "f32"), mode=mode)))
    kernel.run()
    assert kernel.emit("llir").count("\n") < 2000
