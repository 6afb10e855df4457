"""`smalti.shard`. What only a report needs is imported when one is made."""

from __future__ import annotations

from . import _native
from .interop import read_program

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
    dims: Mapping[str, int] | None = None,
    platform: str | None = None,
) -> ShardReport:
    """How a program is sharded and what that costs, with no devices and no compile.

    `program` is what `jax.jit(f).lower(...)` gives, a `jax.export.Exported`, a module of jaxlib or smalti, or the text
    or bytes of one. It stays as it is. The other arguments are `--mesh`, `--set`, `--rule`, `--why`, `--dim` and
    `--platform` of `smalti shard`. A sharding is text such as `[{"data"}, {}]`, or a `PartitionSpec` with an entry for
    each dimension.
    """
    from .report import ShardReport

    module, platforms = read_program(program)
    export = platforms, platform, list((dims or {}).items())
    texts = [(name, _sharding_text(sharding)) for name, sharding in (shardings or {}).items()]
    questions = [why] if isinstance(why, str) else list(why)
    forms = _native.shard(module, list((mesh or {}).items()), texts, list((rules or {}).items()), questions, export)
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
