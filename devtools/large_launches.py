"""The samples that have loops, at sizes where the loop counts. Their buffers hold zeros, as only time matters."""

from dataclasses import replace
from typing import Any

import numpy as np

from tests.kernels.launches import DTYPES, Buffer, cdiv


def with_sizes(case: Any, grid: tuple[int, ...], elements: int, **arguments: Any) -> Any:
    """Each buffer that `arguments` does not give gets so many `elements`."""

    def enlarged(value: Any) -> Any:
        return Buffer(value.dtype, np.zeros(elements, DTYPES[value.dtype])) if isinstance(value, Buffer) else value

    return replace(case, grid=grid, args={name: arguments.get(name, enlarged(old)) for name, old in case.args.items()})


def matmul(case: Any) -> Any:
    # A size that is no multiple of 16 stays so, as the kernel is compiled for that.
    sizes = {name: 2048 - (case.args[name] % 16 != 0) for name in ("M", "N", "K", "lda", "ldb", "ldc")}
    rows, columns = cdiv(sizes["M"], case.constexprs["BM"]), cdiv(sizes["N"], case.constexprs["BN"])
    grid = (rows * columns,) if len(case.grid) == 1 else (rows, columns, *case.grid[2:])
    return with_sizes(case, grid, 2048 * 2049, **sizes)


def attention(case: Any, rows_of_program: int) -> Any:
    heads, seq = 8, 2047
    return with_sizes(case, (cdiv(seq, rows_of_program), heads), heads * seq * case.constexprs["D"], seq=seq)


def paged_decode(case: Any) -> Any:
    sequences, length, kv_heads = 8, 1024, case.args["kv_heads"]
    max_pages = length // case.constexprs["PAGE"] + 1
    return with_sizes(
        case,
        (sequences, kv_heads),
        2 * sequences * length * kv_heads * case.constexprs["D"],
        pages=Buffer("i32", np.arange(sequences * max_pages, dtype=np.int32)),
        lengths=Buffer("i32", np.full(sequences, length, np.int32)),
        max_pages=max_pages,
    )


def enlarge(name: str, case: Any) -> Any:
    """A kernel without such a loop keeps the launch of its test."""
    if name.startswith("matmul"):
        return matmul(case)
    if name.startswith("attention"):
        return attention(case, case.constexprs["BM" if name == "attention_fwd" else "BN"])
    return paged_decode(case) if name == "paged_decode" else case
