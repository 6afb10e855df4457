"""The kernel of docs/tutorials/kernel.md. It lacks one mask on purpose, which the tutorial finds."""

import triton
import triton.language as tl


@triton.jit
def linear(
    x: tl.tensor, w: tl.tensor, b: tl.tensor, y: tl.tensor, M: tl.tensor, N: tl.tensor, K: tl.tensor, TILE: tl.constexpr
) -> None:
    m = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    n = tl.program_id(1) * TILE + tl.arange(0, TILE)[None, :]
    total = tl.zeros([TILE, TILE], tl.float32)
    for start in range(0, K, 32):
        k = start + tl.arange(0, 32)
        rows = tl.load(x + m * K + k[None, :], (m < M) & (k[None, :] < K), other=0.0)
        columns = tl.load(w + k[:, None] * N + n, (k[:, None] < K) & (n < N), other=0.0)
        total = tl.dot(rows, columns, total)
    total += tl.load(b + n)
    tl.store(y + m * N + n, tl.maximum(total, 0.0), (m < M) & (n < N))
