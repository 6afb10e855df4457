"""The hints of `tl.range` are followed, or get a warning."""

import numpy as np
import pytest
import triton
import triton.language as tl

from tests.kernels.launches import Case, result, source

ROWS = 7


@triton.jit
def normalized_rows(x, out, rows, STAGES: tl.constexpr):
    at = tl.arange(0, 512)
    for row in tl.range(0, rows, num_stages=STAGES):
        values = tl.load(x + row * 512 + at)
        tl.store(out + row * 512 + at, values - tl.sum(values))


@pytest.mark.parametrize("stages", [1, 2, 3, 4])
@pytest.mark.parametrize("rows", [0, 2, ROWS])
def test_a_loop_without_dots_loads_ahead(build, stages, rows):
    x = np.random.RandomState(1).randint(0, 9, (rows, 512))
    arguments = dict(x=source(x, "f32"), out=result(x - x.sum(1, keepdims=True), "f32"), rows=rows)
    kernel = build(normalized_rows, Case((1,), arguments, dict(STAGES=stages)))
    assert kernel.emit("ttgir").split("scf.for")[0].count("buffer_load") == stages - 1
    assert not kernel.run().stderr


@triton.jit
def persistent_matmul(a, b, c, tiles, depth, FLATTEN: tl.constexpr):
    rows, columns = tl.arange(0, 64)[:, None], tl.arange(0, 64)[None, :]
    for tile in tl.range(0, tiles, flatten=FLATTEN):
        total = tl.zeros([64, 64], tl.float32)
        for start in range(0, depth, 64):
            left = tl.load(a + (tile * 64 + rows) * depth + start + columns)
            total = tl.dot(left, tl.load(b + (start + rows) * 64 + columns), total)
        tl.store(c + (tile * 64 + rows) * 64 + columns, total)


@pytest.mark.parametrize("arch", ["gfx942", "gfx950", "gfx1201"])
@pytest.mark.parametrize(("tiles", "depth"), [(3, 192), (1, 64), (2, 0)])
def test_a_flattened_loop_starts_the_next_tile_before_it_stores_this_one(build, arch, tiles, depth):
    rng = np.random.RandomState(1)
    a, b = rng.randint(-3, 4, (64 * tiles, depth)), rng.randint(-3, 4, (depth, 64))
    arguments = dict(a=source(a, "f16"), b=source(b, "f16"), c=result(a @ b, "f32"), tiles=tiles, depth=depth)
    kernel = build(persistent_matmul, Case((1,), arguments, dict(FLATTEN=True)))
    assert not kernel.run(arch).stderr
    behind_inner_loop = kernel.emit("ttgir", arch).split("tt.dot")[1].split("scf.yield")[1]
    assert behind_inner_loop.split("buffer_store")[0].count("buffer_load") == 2


@triton.jit
def repeated_root(x, out, count, KEEP: tl.constexpr):
    at = tl.arange(0, 256)
    values, total = tl.load(x + at), tl.zeros([256], tl.float32)
    for _ in tl.range(0, count, disable_licm=KEEP):
        total = total * 0.5 + tl.sqrt(values)
    tl.store(out + at, total)


@pytest.mark.parametrize("keep", [False, True])
def test_disable_licm_keeps_invariant_work_in_the_loop(build, keep):
    arguments = dict(x=source([4] * 256, "f32"), out=result([3.5] * 256, "f32"), count=3)
    kernel = build(repeated_root, Case((1,), arguments, dict(KEEP=keep)), raw=True)
    before_loop = kernel.emit("llir").split(" = phi ")[0]
    assert ("@llvm.amdgcn.sqrt" in before_loop) != keep
    kernel.run()


@triton.jit
def collatz(x):
    number = tl.load(x)
    while tl.condition(number > 1, disable_licm=True):
        number = tl.where(number % 2 == 0, number // 2, 3 * number + 1)
    tl.store(x, number)


def test_a_while_loop_passes_disable_licm_on(build):
    assert "llvm.licm.disable" in build(collatz, Case((1,), dict(x=source([7], "i32")))).emit("llir")


@triton.jit
def impossible_hints(x, count):
    at = 0
    for _ in tl.range(0, count, num_stages=3):
        at = tl.load(x + at)
    for _ in tl.range(0, count, flatten=True):
        at = tl.load(x + at)
    for _ in tl.range(0, count, warp_specialize=True):
        at = tl.load(x + at)
    tl.store(x, at)


def test_a_hint_that_cannot_be_followed_gets_a_warning_at_its_loop(build):
    kernel = build(impossible_hints, Case((1,), dict(x=source([1, 0], "i32"), count=2)))
    warnings = [line for line in kernel.run().stderr.splitlines() if "is not followed" in line]
    for warning, hint in zip(warnings, ["num_stages=3", "flatten", "warp_specialize"], strict=True):
        assert f"{hint} is not followed" in warning
        assert warning.startswith(f"{kernel.path}:")
