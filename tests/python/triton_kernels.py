"""The Triton sources of test_triton_backend.py."""

import triton
import triton.language as tl
from triton.language.extra import libdevice


@triton.jit
def matmul_tanh(a, b, out, K: tl.constexpr, BLOCK: tl.constexpr):
    rows, steps = tl.arange(0, BLOCK), tl.arange(0, 32)
    total = tl.zeros((BLOCK, BLOCK), tl.float32)
    for k in range(0, K, 32):
        left = tl.load(a + rows[:, None] * K + k + steps[None, :])
        right = tl.load(b + (k + steps[:, None]) * BLOCK + rows[None, :])
        total = tl.dot(left, right, total)
    tl.store(out + rows[:, None] * BLOCK + rows[None, :], libdevice.tanh(total))


@triton.jit
def gather_from_much(source, out, SIZE: tl.constexpr):
    values = tl.load(source + tl.arange(0, SIZE))
    tl.store(out + tl.arange(0, 256), tl.gather(values, tl.load(out + tl.arange(0, 256)).to(tl.int32), 0))
