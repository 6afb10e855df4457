"""`smalti.evaluate`. numpy is imported only when it is called."""

from __future__ import annotations

from . import _arrays, _native
from .interop import read_program

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from typing import Any


def evaluate(program: Any, *arguments: Any, infeed: Iterable[Any] = (), outfeed: list[Any] | None = None) -> list[Any]:
    """The results of a StableHLO program as numpy arrays, computed with no device and no compile.

    `program` is anything that `smalti.shard` takes, such as what `jax.jit(f).lower(...)` gives, and it stays as
    it is. Arguments and results are whole arrays, also for a per-device program. `infeed` is what the program receives
    from its host, and what it sends there is appended to `outfeed`.
    """
    module, _ = read_program(program)
    results, sent = _native.evaluate(module, [*map(_packed, arguments)], [*map(_packed, infeed)])
    if outfeed is not None:
        outfeed.extend(_unpacked(*array) for array in sent)
    elif sent:
        raise ValueError("the program sends arrays to its host: pass a list as `outfeed`")
    return [_unpacked(*array) for array in results]


def _packed(values: Any) -> tuple[str, Sequence[int], bytes]:
    array = _arrays.as_array(values)
    array = array.astype(array.dtype.newbyteorder("<"), copy=False)
    data, shape = _arrays.unpack(array)
    return _arrays.element_type(array, signless=False), shape, data


def _unpacked(element: str, shape: Sequence[int], data: bytes) -> Any:
    return _arrays.to_numpy(data, element, shape, dtype=None, copy=True)
