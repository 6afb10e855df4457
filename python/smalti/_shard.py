"""`smalti.shard`. What only a report needs is imported when one is made."""

from __future__ import annotations

from . import _native
from ._machine import machine
from .interop import read_program

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping, Sequence
    from os import PathLike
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
    by: str = "weight",
    diff: Any = None,
    chip: str | Mapping[str, Any] | PathLike[str] | None = None,
    slices: int | None = None,
    topology: str | Sequence[int] | None = None,
    costs: Mapping[str, str] | None = None,
) -> ShardReport:
    """How a program is sharded and what that costs, with no devices and no compile.

    `program` is what `jax.jit(f).lower(...)` gives, a `jax.export.Exported`, a module of jaxlib or smalti, or the text
    or bytes of one. It stays as it is. The other arguments are `--mesh`, `--set`, `--rule`, `--why`, `--dim`,
    `--platform`, `--by` and `--diff` of `smalti shard`. A sharding is a `PartitionSpec`, a `NamedSharding`, or text as
    the command takes it. `diff` is an earlier report, or a program.

    With a `chip`, the report has a `time`. It is a name, the keys of a chip's file as a mapping, or the `Path` of one.
    `slices`, `topology` and `costs` are `--slices`, `--topology` and `--cost`.
    """
    from .report import ShardReport

    if chip is None and (slices is not None or topology is not None or costs):
        raise ValueError("slices, topology and costs need a chip")
    if diff is not None and not isinstance(diff, ShardReport):
        diff = shard(diff, dims=dims, platform=platform, chip=chip, slices=slices, topology=topology, costs=costs)
    module, platforms = read_program(program)
    texts = [(name, _sharding_text(sharding)) for name, sharding in (shardings or {}).items()]
    forms = _native.shard(
        module,
        (list((mesh or {}).items()), texts, list((rules or {}).items())),
        (platforms, platform, list((dims or {}).items())),
        None if chip is None else machine(chip, slices, topology, costs),
        ([why] if isinstance(why, str) else list(why), by, None if diff is None else diff.to_json()),
    )
    return ShardReport._of(*forms, lowered=program if hasattr(program, "out_tree") else None)


def _sharding_text(sharding: Any) -> str:
    def names(axes: Iterable[str]) -> str:
        return "".join('"' + name.replace("\\", "\\\\").replace('"', '\\"') + '", ' for name in axes)

    def entry(axes: Any) -> str:
        if axes is not None and not isinstance(axes, (str, tuple, list)):
            return "UNCONSTRAINED, "
        return f"({names([axes] if isinstance(axes, str) else axes or ())}), "

    if isinstance(sharding, str):
        return sharding
    spec = getattr(sharding, "spec", sharding)
    entries = "".join(map(entry, getattr(spec, "partitions", spec)))
    return f"P({entries}unreduced={{{names(sorted(getattr(spec, 'unreduced', ())))}}})"
