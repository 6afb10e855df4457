"""`smalti.shard`. What only a report needs is imported when one is made."""

from __future__ import annotations

from . import _native, ir
from .interop import context, from_jaxlib

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from typing import Any

    from .report import ShardReport


def shard(
    program: Any,
    *,
    mesh: Mapping[str, int] | None = None,
    shardings: Mapping[str, Any] | None = None,
    rules: Mapping[str, str] | None = None,
    why: str | Iterable[str] = (),
) -> ShardReport:
    """How a program is sharded and what that costs, with no devices and no compile.

    `program` is what `jax.jit(f).lower(...)` gives, a module of jaxlib or smalti, or its text or bytecode. It stays as
    it is. The other arguments are `--mesh`, `--set`, `--rule` and `--why` of `smalti shard`. A sharding is text such
    as `[{"data"}, {}]`, or a `PartitionSpec` with an entry for each dimension.
    """
    from .report import ShardReport

    if isinstance(program, (str, bytes)):
        module = ir.Module.parse(program, context())
    else:
        module = program if isinstance(program, ir.Module) else from_jaxlib(program)
    texts = [(name, _sharding_text(sharding)) for name, sharding in (shardings or {}).items()]
    questions = [why] if isinstance(why, str) else list(why)
    forms = _native.shard(module, list((mesh or {}).items()), texts, list((rules or {}).items()), questions)
    return ShardReport._of(*forms, lowered=program if hasattr(program, "out_tree") else None)


def _sharding_text(sharding: Any) -> str:
    import json

    def dimension(axes: Any) -> str:
        if axes is not None and not isinstance(axes, (str, tuple)):
            return "{?}"  # PartitionSpec.UNCONSTRAINED
        names = (axes,) if isinstance(axes, str) else axes or ()
        return "{" + ", ".join(json.dumps(name, ensure_ascii=False) for name in names) + "}"

    if isinstance(sharding, str):
        return sharding
    return "[" + ", ".join(map(dimension, getattr(sharding, "spec", sharding))) + "]"
