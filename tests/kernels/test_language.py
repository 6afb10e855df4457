"""The parts of the Triton language that the samples leave out."""

import math

import numpy as np
import pytest
import triton
import triton.language as tl

from devtools.triton_reference import ARCHS
from tests.kernels.launches import DTYPES, Case, normal, result, rounded, source

BOTH_WARP_SIZES = ["gfx942", "gfx1100"]


@pytest.fixture
def rng():
    return np.random.RandomState(1)


def run(build, kernel, archs=BOTH_WARP_SIZES, grid=(1,), constexprs=None, num_warps=4, **arguments):
    compiled = build(kernel, Case(grid, arguments, constexprs or {}, num_warps), raw=True)
    for arch in archs:
        compiled.run(arch)
    return compiled


@triton.jit
def convert(x, out, N: tl.constexpr, ROUNDING: tl.constexpr):
    i = tl.arange(0, N)
    tl.store(out + i, tl.load(x + i).to(out.dtype.element_ty, fp_downcast_rounding=ROUNDING))


FP8 = ["f8E4M3FN", "f8E4M3FNUZ", "f8E5M2", "f8E5M2FNUZ"]


def converted(build, arch, values, to, rounding=None):
    kind = next(name for name, dtype in DTYPES.items() if values.dtype == dtype)
    x, out = source(np.zeros(len(values)), kind), source(np.zeros(len(values)), to)
    x.data[: len(values)] = values
    kernel = run(build, convert, [arch], constexprs=dict(N=len(values), ROUNDING=rounding), x=x, out=out)
    return kernel.output("out").view(DTYPES[to])[: len(values)].astype(np.float64)


@pytest.mark.parametrize("arch", ["gfx942", "gfx1201"])
@pytest.mark.parametrize("kind", FP8)
def test_every_fp8_number_widens_exactly(build, kind, arch):
    numbers = np.arange(256, dtype=np.uint8).view(DTYPES[kind])
    for to in ["f16", "f32"]:
        np.testing.assert_array_equal(converted(build, arch, numbers, to), numbers.astype(np.float64))


@pytest.mark.parametrize("arch", ["gfx942", "gfx950"])
@pytest.mark.parametrize("kind", FP8)
def test_fp8_rounds_to_nearest_even_and_saturates(build, kind, arch):
    numbers = np.arange(256, dtype=np.uint8).view(DTYPES[kind]).astype(np.float32)
    numbers = np.unique(numbers[np.isfinite(numbers)])
    ties = (numbers[1:] + numbers[:-1]) / 2
    edges = np.array([np.nan, np.inf, -np.inf, 1e30, -1e30, 1e-30, -0.0], np.float32)
    x = np.resize(np.concatenate([edges, numbers, ties, np.nextafter(ties, np.inf), np.nextafter(ties, -np.inf)]), 2048)
    expected = rounded(np.clip(x, numbers[0], numbers[-1]), kind)
    np.testing.assert_array_equal(converted(build, arch, x, kind), expected)


@pytest.mark.parametrize("kind", ["f16", "bf16", "f8E5M2"])
def test_rounding_towards_zero(build, rng, kind):
    x = (rng.standard_normal(1024) * 10.0 ** rng.randint(-7, 4, 1024)).astype(np.float32)
    nearest = x.astype(DTYPES[kind])
    bits = nearest.view(f"u{nearest.itemsize}") - (abs(nearest.astype(np.float32)) > abs(x))
    np.testing.assert_array_equal(
        converted(build, "gfx942", x, kind, "rtz"), bits.view(DTYPES[kind]).astype(np.float64)
    )


@triton.jit
def first_order(a1, b1, a2, b2):
    return a1 * a2, b1 * a2 + b2


@triton.jit
def recurrence(a, b, out, M: tl.constexpr, N: tl.constexpr, AXIS: tl.constexpr, REVERSE: tl.constexpr):
    at = tl.arange(0, M)[:, None] * N + tl.arange(0, N)[None, :]
    _, y = tl.associative_scan((tl.load(a + at), tl.load(b + at)), AXIS, first_order, reverse=REVERSE)
    tl.store(out + at, y)


@pytest.mark.parametrize(("shape", "axis"), [((2, 4096), 1), ((64, 32), 0), ((4, 8), 1), ((512, 2), 0)])
@pytest.mark.parametrize("reverse", [False, True])
def test_a_scan_keeps_the_order_of_its_operands(build, rng, shape, axis, reverse):
    a, b = rng.choice([-1, 1], shape), rng.randint(-9, 9, shape)
    expected, last = np.moveaxis(b.copy(), axis, 0), 0
    for index in range(shape[axis])[:: -1 if reverse else 1]:
        last = expected[index] = last * np.take(a, index, axis) + expected[index]
    sizes = dict(M=shape[0], N=shape[1], AXIS=axis, REVERSE=reverse)
    out = result(np.moveaxis(expected, 0, axis), "i32")
    run(build, recurrence, constexprs=sizes, a=source(a, "i32"), b=source(b, "i32"), out=out)


@triton.jit
def sorted_and_flipped(x, out, top):
    at = tl.arange(0, 4)[:, None] * 64 + tl.arange(0, 64)[None, :]
    v = tl.load(x + at)
    tl.store(out + at, tl.flip(tl.sort(v), 1))
    tl.store(top + tl.arange(0, 4)[:, None] * 8 + tl.arange(0, 8)[None, :], tl.topk(v, 8))


def test_sort_flip_and_topk(build, rng):
    x = normal(rng, (4, 64), "f32")
    descending = np.sort(x)[:, ::-1]
    run(
        build,
        sorted_and_flipped,
        x=source(x, "f32"),
        out=result(descending, "f32"),
        top=result(descending[:, :8], "f32"),
    )


@triton.jit
def rearranged(x, permuted, woven, joined, picked):
    i = tl.arange(0, 512)
    v = tl.load(x + i)
    tl.store(permuted + i, tl.ravel(tl.permute(tl.reshape(v, [4, 16, 8]), [2, 0, 1])))
    tl.store(woven + tl.arange(0, 1024), tl.interleave(v, -v))
    tl.store(joined + tl.arange(0, 1024), tl.sort(tl.cat(v, v + 1000, can_reorder=True)))
    tl.store(picked + i, tl.gather(v, (i * 37) % 512, 0))


def test_rearrangements(build):
    x = np.arange(512)
    outputs = dict(
        permuted=x.reshape(4, 16, 8).transpose(2, 0, 1),
        woven=np.stack([x, -x], 1),
        joined=np.concatenate([x, x + 1000]),
        picked=x * 37 % 512,
    )
    run(build, rearranged, x=source(x, "i16"), **{name: result(values, "i16") for name, values in outputs.items()})


@triton.jit
def locked_sum(x, lock, total, tickets):
    i = tl.arange(0, 512)
    while tl.atomic_cas(lock, 0, 1) == 1:
        pass
    tl.store(total + i, tl.load(total + i) + tl.load(x + i))
    tl.debug_barrier()
    tl.atomic_xchg(lock, 0)
    tl.store(tickets + 1 + tl.atomic_add(tickets, 1), 7)


def test_a_lock_and_a_counter(build):
    x, lock = np.arange(512), result([0], "i32", zeroed=True)
    outputs = dict(total=result(3 * x, "i32", zeroed=True), tickets=result([3, 7, 7, 7], "i32", zeroed=True))
    run(build, locked_sum, grid=(3,), x=source(x, "i32"), lock=lock, **outputs)


@triton.jit
def atomics(x, sums, highest, lowest, old, N: tl.constexpr):
    i = tl.arange(0, N)
    v = tl.load(x + i)
    tl.atomic_add(sums + i, v)
    tl.store(old + i, tl.atomic_add(sums + i, v, sem="relaxed"))
    if v.dtype.primitive_bitwidth > 16:
        tl.atomic_max(highest + i, v)
        tl.atomic_min(lowest + i, v, mask=i % 2 == 0)


@pytest.mark.parametrize("kind", ["i32", "i64", "f16", "bf16", "f32", "f64"])
@pytest.mark.parametrize("count", [16, 1024])
def test_atomics(build, rng, kind, count):
    x = rng.randint(-50, 50, count)
    has_extremes = not kind.endswith("16")
    lowest = np.minimum(x, 0) * (np.arange(count) % 2 == 0)
    expected = dict(sums=2 * x, highest=np.maximum(x, 0) * has_extremes, lowest=lowest * has_extremes, old=x)
    outputs = {name: result(values, kind, zeroed=True) for name, values in expected.items()}
    run(
        build,
        atomics,
        ["gfx90a", "gfx1201"] if count == 16 else BOTH_WARP_SIZES,
        constexprs=dict(N=count),
        x=source(x, kind),
        **outputs,
    )


@triton.jit
def functions(x, out):
    i = tl.arange(0, 64)
    v = tl.load(x + i)
    values = (
        tl.exp(v), tl.exp2(v), tl.log(v), tl.log2(v), tl.sin(v), tl.cos(v), tl.sqrt(v), tl.rsqrt(v), tl.erf(v),
        tl.floor(v), tl.ceil(v), tl.fma(v, v, v), tl.clamp(v, 1.0, 2.0), tl.sigmoid(v), v % 0.75, tl.abs(-v),
    )  # fmt: skip
    for index in tl.static_range(len(values)):
        tl.store(out + index * 64 + i, values[index])


@pytest.mark.parametrize(("kind", "error"), [("f32", 2e-6), ("f64", 1e-13)])
def test_functions(build, rng, kind, error):
    v = rounded(rng.uniform(0.1, 4, 64), kind)
    expected = [np.exp(v), np.exp2(v), np.log(v), np.log2(v), np.sin(v), np.cos(v), v**0.5, v**-0.5]
    expected += [
        np.vectorize(math.erf)(v),
        np.floor(v),
        np.ceil(v),
        v * v + v,
        v.clip(1, 2),
        1 / (1 + np.exp(-v)),
        v % 0.75,
        v,
    ]
    run(build, functions, x=source(v, kind), out=result(np.array(expected), kind, error, error))


@triton.jit
def integers(x, y, out):
    i = tl.arange(0, 128)
    a, b = tl.load(x + i), tl.load(y + i)
    unsigned = a.to(tl.uint32, bitcast=True)
    values = (
        a // b,
        a % b,
        a >> 3,
        unsigned >> 3,
        tl.umulhi(unsigned, unsigned),
        tl.abs(a),
        (i - 64) // 16,
        (i - 64) % 16,
    )
    for index in tl.static_range(len(values)):
        tl.store(out + index * 128 + i, values[index])
    tl.store(out + 1024 + i, tl.load(x + 32 + (i - 64) % 16))


def test_integers_divide_towards_zero(build, rng):
    a, b, i = rng.randint(-(2**30), 2**30, 128), rng.choice([-7, -1, 3, 1000], 128), np.arange(128) - 64
    unsigned = a.astype(np.uint32).astype(np.uint64)
    expected = [
        np.trunc(a / b),
        np.fmod(a, b),
        a >> 3,
        unsigned >> 3,
        (unsigned * unsigned >> 32).astype(np.int32),
        abs(a),
    ]
    expected += [np.trunc(i / 16), np.fmod(i, 16), a[32 + np.fmod(i, 16)]]
    run(build, integers, x=source(a, "i32"), y=source(b, "i32"), out=result(np.array(expected), "i32"))


@triton.jit
def wrapped_index(x, out):
    i = tl.arange(0, 1024)
    tl.store(out + i, tl.load(x + 16 + (i.to(tl.int8) % 16).to(tl.int32)))


def test_a_narrow_index_that_wraps_around_is_not_taken_for_consecutive(build):
    x = np.arange(32)
    run(build, wrapped_index, x=source(x, "i32"), out=result(16 + np.fmod(np.arange(1024).astype(np.int8), 16), "i32"))


@triton.jit
def running_rows(state, out):
    m, n = tl.arange(0, 256), tl.arange(0, 256)
    old = tl.load(state + n)
    tl.store(state + n, old + 1)
    tl.store(out + m[:, None] * 256 + n[None, :], tl.broadcast_to(old[None, :], [256, 256]))


def test_all_threads_see_what_was_loaded_before_it_was_overwritten(build):
    run(build, running_rows, state=result(np.ones(256), "i32", zeroed=True), out=result(np.zeros((256, 256)), "i32"))


@triton.jit
def counting(counter, out):
    for _ in range(3):
        count = tl.load(counter)
        tl.store(counter, count + 1)
        tl.store(out + count * 256 + tl.arange(0, 256), count)


def test_all_warps_agree_on_a_scalar_that_the_program_changes(build):
    out = result(np.arange(3).repeat(256), "i32")
    run(build, counting, counter=result([3], "i32", zeroed=True), out=out)


@triton.jit
def product(a, b, c, B: tl.constexpr, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    ta = tl.load(a + tl.reshape(tl.arange(0, B * M * K), [B, M, K]))
    tb = tl.load(b + tl.reshape(tl.arange(0, B * K * N), [B, K, N]))
    if B == 1:
        ta, tb = tl.reshape(ta, [M, K]), tl.reshape(tb, [K, N])
    tl.store(c + tl.arange(0, B * M * N), tl.ravel(tl.dot(ta, tb, out_dtype=c.dtype.element_ty)))


@pytest.mark.parametrize(
    ("types", "sizes"),
    [
        (("f16", "f16", "f16"), (1, 32, 32, 32)),
        (("f16", "f16", "f32"), (4, 16, 32, 16)),
        (("bf16", "bf16", "f32"), (1, 2, 8, 4)),
        (("f32", "f32", "f32"), (1, 32, 32, 1)),
        (("f64", "f64", "f64"), (1, 16, 32, 16)),
        (("i8", "i8", "i32"), (2, 64, 32, 8)),
        (("f8E5M2", "f8E4M3FN", "f32"), (1, 32, 16, 32)),
        (("f8E5M2FNUZ", "f8E4M3FNUZ", "f32"), (1, 32, 32, 32)),
    ],
)
def test_dots_of_any_size(build, rng, types, sizes):
    batch, rows, columns, depth = sizes
    a, b = rng.randint(-4, 5, (batch, rows, depth)), rng.randint(-4, 5, (batch, depth, columns))
    operands = dict(a=source(a, types[0]), b=source(b, types[1]), c=result(a @ b, types[2]))
    run(build, product, ARCHS, constexprs=dict(zip("BMNK", sizes, strict=True)), **operands)


@triton.jit(noinline=True)
def sign_class(value):
    if value < 0:
        if value < -5:
            return -2
        return -1
    return 1


@triton.jit
def collatz(x, out):
    n, steps = tl.load(x + tl.program_id(0)), 0
    kind = sign_class(n)
    n = tl.abs(n)
    while n != 1:
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        steps += 1
    for down in range(3, 0, -1):
        for _ in range(down):
            steps += 100
    tl.store(out + tl.program_id(0), kind * steps)


def test_calls_early_returns_and_loops(build):
    run(build, collatz, grid=(3,), x=source([27, -3, -6], "i32"), out=result([711, -607, -1216], "i32"))


@triton.jit
def with_assembly(x, y, out):
    i = tl.arange(0, 512)
    both = [tl.load(x + i), tl.load(y + i)]
    tl.store(out + i, tl.inline_asm_elementwise("v_xor_b32 $0, $1, $2", "=v,v,v", both, tl.int8, True, 4))


def test_inline_assembly(build, rng):
    x, y = rng.randint(-99, 99, (2, 512))
    run(build, with_assembly, x=source(x, "i8"), y=source(y, "i8"), out=result(x ^ y, "i8"))


@triton.jit
def three_ways(a, b):
    if a < b:
        return -1
    elif a == b:
        return 0
    return 1


@triton.jit
def compared(x, y, out):
    i = tl.arange(0, 512)
    tl.store(out + i, tl.map_elementwise(three_ways, tl.load(x + i), tl.load(y + i)))


def test_map_elementwise(build, rng):
    x, y = rng.randint(0, 3, (2, 512))
    run(build, compared, x=source(x, "i32"), y=source(y, "i32"), out=result(np.sign(x - y), "i32"))


@triton.jit
def shifted_blocks(x, y, out, rows):
    block = tl.make_tensor_descriptor(x, [rows, 24], [32, 1], [16, 32])
    sums = tl.make_tensor_descriptor(out, [16, 32], [32, 1], [16, 32])
    for _ in range(2):
        sums.atomic_add([0, 0], block.load([-4, 0]))
        block = tl.make_tensor_descriptor(y, [16, 32], [32, 1], [16, 32])


def test_descriptors_pad_and_pass_through_loops(build, rng):
    x, y = rng.randint(1, 9, (2, 16, 32))
    expected = np.pad(np.pad(x[:10, :24], ((0, 2), (0, 8))) + y[:12], ((4, 0), (0, 0)))
    run(
        build, shifted_blocks, x=source(x, "f32"), y=source(y, "f32"), out=result(expected, "f32", zeroed=True), rows=10
    )


@triton.jit
def checked(x):
    v = tl.load(x + tl.arange(0, 4))
    tl.device_print("v", v)
    tl.device_assert(v < 3, "100% too large")


def test_print_and_a_failed_assertion(build):
    done = build(checked, Case((1,), dict(x=source([0, -1, 2, 3], "i16")), debug=True)).try_run()
    assert done.returncode == 1
    assert "device assertion failed: '100% too large', at " in done.stderr
    assert done.stdout.splitlines()[:2] == ["pid (0, 0, 0) idx (0) v: 0", "pid (0, 0, 0) idx (1) v: -1"]


@triton.jit
def relay(turn, order):
    tl.atomic_poll(turn, tl.program_id(0))
    tl.store(order + tl.program_id(0), tl.atomic_load(turn) + 1)
    tl.atomic_store(turn, tl.program_id(0) + 1)


def test_programs_wait_for_their_turn(build):
    run(build, relay, grid=(3,), turn=result([3], "i32", zeroed=True), order=result([1, 2, 3], "i32"))
