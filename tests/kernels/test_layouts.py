"""`smalti layout` puts each element where Triton's own linear layouts do."""

import functools
import json
import operator
import subprocess

import numpy as np
import pytest
from triton._C.libtriton import gluon_ir
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language import amd

from devtools import triton_reference
from devtools.paths import TARGET


def mfma(shape, transposed, warps=(2, 2), bits=32, tiles=(1, 1)):
    text = f"version = 3, warpsPerCTA = {list(warps)}, instrShape = {shape}, isTransposed = {str(transposed).lower()}"
    text += f", tilesPerWarp = {list(tiles)}, elementBitWidth = {bits}"
    return f"#ttg.amd_mfma<{{{text}}}>", amd.AMDMFMALayout(3, shape, transposed, list(warps), bits, list(tiles))


def wmma(version, transposed):
    text = f"version = {version}, isTranspose = {str(transposed).lower()}, ctaLayout = {{warp = [[0, 1], [1, 0]]}}"
    return f"#ttg.amd_wmma<{{{text}}}>", amd.AMDWMMALayout(version, transposed, [[0, 1], [1, 0]])


def operand(index, parent, width):
    text = f"#ttg.dot_op<{{opIdx = {index}, parent = {parent[0]}, kWidth = {width}}}>"
    return text, gl.DotOperandLayout(index, parent[1], width)


BLOCKED = (
    "#ttg.blocked<{sizePerThread = [2, 4], threadsPerWarp = [16, 4], warpsPerCTA = [1, 4], order = [0, 1]}>",
    gl.BlockedLayout([2, 4], [16, 4], [1, 4], [0, 1]),
)
RESULTS = [mfma([32, 32, 8], True), mfma([16, 16, 16], False, (4, 1), tiles=(2, 2)), mfma([16, 16, 4], True, bits=64)]
LAYOUTS = [BLOCKED, *RESULTS, wmma(1, True), wmma(2, False)]
LAYOUTS += [operand(index, parent, 8) for index in (0, 1) for parent in [*RESULTS[:2], wmma(2, True)]]
LAYOUTS += [operand(index, wmma(1, False), 16) for index in (0, 1)]


def drawn(text, shape, *flags):
    command = [TARGET / "debug" / "smalti", "layout", text, f"--shape={'x'.join(map(str, shape))}", *flags]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def check(text, layout, shape):
    context = triton_reference.make_context()
    builder = gluon_ir.GluonOpBuilder(context)
    linear = builder.to_linear_layout(layout._to_ir(builder), shape)
    ours = json.loads(drawn(text, shape, "--json"))
    registers = [basis for basis in linear.reg_bases if any(basis)]
    parts = [
        (np.array(ours[level]) >> bit & 1) * np.ravel_multi_index(basis, shape)
        for level, bases in [("register", registers), ("lane", linear.lane_bases), ("warp", linear.warp_bases)]
        for bit, basis in enumerate(bases)
    ]
    np.testing.assert_array_equal(functools.reduce(operator.xor, parts), np.arange(np.prod(shape)))


@pytest.mark.parametrize(("text", "layout"), LAYOUTS, ids=range(len(LAYOUTS)))
def test_registers(text, layout):
    for shape in [[128, 128], [16, 32]]:
        check(text, layout, shape)
    check(f"#ttg.slice<{{dim = 1, parent = {text}}}>", gl.SliceLayout(1, layout), [128])


def test_a_swizzle_removes_bank_conflicts():
    reader = operand(0, RESULTS[0], 8)[0]
    for phases, ways in [(1, 8), (8, 1)]:
        shared = f"#ttg.swizzled_shared<{{vec = 8, perPhase = 1, maxPhase = {phases}, order = [1, 0]}}>"
        assert f"at worst {ways}-way, with 16 bytes" in drawn(reader, [64, 64], f"--against={shared}")
    assert json.loads(drawn(shared, [8, 64], "--json"))["byte_offset"][64] == 128 + 16
