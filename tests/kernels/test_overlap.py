"""With one buffer for the argument that a loop loads from and the one that it stores to, we are right if Triton is."""

import json
import re

import numpy as np
import pytest
import triton
import triton.language as tl

from devtools import triton_reference
from tests.kernels.launches import Case, result, source

STEPS, SIDE = 6, 32
TILE = SIDE * SIDE


@triton.jit
def recurrence(x, out, w, steps, stride, GAP: tl.constexpr, SHAPE: tl.constexpr, SIDE: tl.constexpr):
    """Tile `k + GAP` of `out` is tile `k` of `x`, with its columns permuted by `w`."""
    tile = tl.arange(0, SIDE)[:, None] * SIDE + tl.arange(0, SIDE)[None, :]
    permutation = tl.load(w + tile)
    value = tl.zeros([SIDE, SIDE], tl.float16)
    now, soon = 0, SIDE * SIDE
    for k in range(steps):
        at = k * SIDE * SIDE
        if SHAPE == "unaligned":
            at = k * stride
        if SHAPE == "handed on":
            at, now, soon = now, soon, (k + 2) * SIDE * SIDE
        if SHAPE == "prints":
            tl.device_print("step", k)
        if SHAPE == "stores first":
            tl.store(out + at + (GAP - 1) * SIDE * SIDE + tile, value, k > 0)
        value = tl.load(x + at + tile)
        if SHAPE == "no dot":
            value += 1
        else:
            value = tl.dot(value, permutation).to(tl.float16)
        if SHAPE != "stores first":
            tl.store(out + at + GAP * SIDE * SIDE + tile, value)


def in_place(build, shape, gap, stages):
    """The kernel with one buffer for `x` and `out`, which expects what running the iterations in order gives."""
    rng = np.random.RandomState(0)
    # An odd stride hides the alignment of the tiles.
    stride = TILE + 1 if shape == "unaligned" else TILE
    before = rng.randint(0, 99, (STEPS + gap) * stride).astype(float)
    permutation = np.roll(np.eye(SIDE), 1, axis=1)
    after = before.copy()
    for k in range(STEPS - 1 if shape == "stores first" else STEPS):
        tile = after[k * stride :][:TILE].reshape(SIDE, SIDE)
        after[k * stride + gap * TILE :][:TILE] = (tile + 1 if shape == "no dot" else tile @ permutation).ravel()
    x = result(after, "f16")
    x.data[: before.size] = before
    arguments = dict(x=x, out=source(before, "f16"), w=source(permutation, "f16"), steps=STEPS, stride=stride)
    kernel = build(recurrence, Case((1,), arguments, dict(GAP=gap, SHAPE=shape, SIDE=SIDE), num_stages=stages))
    launch = json.loads((kernel.folder / "launch.json").read_text())
    launch["args"][1] = launch["args"][0]
    (kernel.folder / "launch.json").write_text(json.dumps(launch))
    return kernel


def iterations_ahead(ttgir):
    """The loads before the loop, but for that of `w`."""
    return len(re.findall(r"tt\.load|amdg\.buffer_load|async_copy", ttgir[: ttgir.index("scf.for")])) - 1


def tritons_ttgir(kernel, arch):
    hip = triton_reference.backend(arch)
    options = hip.parse_options(triton_reference.options_of(kernel.case))
    return str(hip.make_ttgir(triton_reference.parse(kernel.path), dict(options.__dict__), options))


@pytest.mark.parametrize("stages", [1, 2, 3, 4])
@pytest.mark.parametrize("shape", ["stores last", "stores first", "no dot", "unaligned", "handed on", "prints"])
def test_the_nearest_dependence_that_triton_keeps(build, shape, stages):
    for arch, flags in [("gfx942", []), ("gfx950", ["--async-copy"]), ("gfx1100", [])]:
        ahead = iterations_ahead(tritons_ttgir(in_place(build, shape, 1, stages), arch))
        # With a gap of 2, "stores first" has a barrier between a store and the load of the same tile.
        gap = max(ahead + 1, 3 if shape == "stores first" and ahead else 1)
        kernel = in_place(build, shape, gap, stages)
        assert iterations_ahead(kernel.emit("ttgir", arch, *flags)) <= ahead
        kernel.run(arch, *flags)


def test_a_loop_that_stores_is_still_pipelined(build):
    assert iterations_ahead(in_place(build, "stores last", 2, 2).emit("ttgir")) == 1
