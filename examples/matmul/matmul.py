"""The source of matmul.ttir, which this script prints. It needs Triton, but no GPU."""

from pathlib import Path

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def matmul(a: tl.tensor, b: tl.tensor, c: tl.tensor, M: tl.tensor, N: tl.tensor, K: tl.tensor) -> None:
    m = tl.program_id(0) * 128 + tl.arange(0, 128)[:, None]
    n = tl.program_id(1) * 128 + tl.arange(0, 128)[None, :]
    total = tl.zeros([128, 128], tl.float32)
    for start in range(0, K, 32):
        k = start + tl.arange(0, 32)
        left = tl.load(a + m * K + k[None, :], (m < M) & (k < K)[None, :], other=0.0)
        right = tl.load(b + k[:, None] * N + n, (k < K)[:, None] & (n < N), other=0.0)
        total = tl.dot(left, right, total)
    tl.store(c + m * N + n, total, (m < M) & (n < N))


if __name__ == "__main__":
    signature = {"a": "*fp16", "b": "*fp16", "c": "*fp32", "M": "i32", "N": "i32", "K": "i32"}
    # What a launch finds out by itself: aligned buffers of less than 2 GiB, and that N and K are multiples of 16.
    aligned, small = ["tt.divisibility", 16], ["tt.pointer_range", 32]
    promises = {(index,): [aligned, small] for index in (0, 1, 2)} | {(index,): [aligned] for index in (4, 5)}
    compiled = triton.compile(ASTSource(matmul, signature, attrs=promises), GPUTarget("hip", "gfx942", 64))
    text = compiled.asm["ttir"]
    for folder in (Path(__file__).resolve().parent, Path(triton.__file__).parent.parent):
        text = text.replace(f"{folder}/", "")
    print(text, end="")
