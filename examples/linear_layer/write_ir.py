"""Writes the Triton IR of linear.py as tileN.ttir, for each tile size N that is given. It needs Triton, but no GPU."""

import sys
from pathlib import Path

import triton
from linear import linear
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


def triton_ir(tile: int) -> str:
    signature = {"x": "*fp16", "w": "*fp16", "b": "*fp32", "y": "*fp16", "M": "i32", "N": "i32", "K": "i32"}
    multiple_of_16 = ["tt.divisibility", 16]
    below_2_gib = ["tt.pointer_range", 32]
    promises = {(index,): [multiple_of_16, below_2_gib] for index in (0, 1, 2, 3)}  # x, w, b and y
    promises |= {(index,): [multiple_of_16] for index in (5, 6)}  # N and K
    source = ASTSource(linear, signature | {"TILE": "constexpr"}, constexprs={"TILE": tile}, attrs=promises)
    compiled = triton.compile(source, GPUTarget("hip", "gfx942", 64), {"enable_fp_fusion": True})
    return compiled.asm["ttir"]


if __name__ == "__main__":
    for size in sys.argv[1:]:
        Path(f"tile{size}.ttir").write_text(triton_ir(int(size)))
