"""`smalti.plan`. What only a plan needs is imported when one is made."""

from __future__ import annotations

from . import _native
from ._machine import machine
from .interop import read_program

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping, Sequence
    from os import PathLike
    from typing import Any

    from .planning import Plan


def plan(
    program: Any,
    *,
    chip: str | Mapping[str, Any] | PathLike[str],
    devices: int,
    slices: int | None = None,
    topology: str | Sequence[int] | None = None,
    max_memory: int | str | None = None,
    keep: str | Iterable[str] = (),
    costs: Mapping[str, str] | None = None,
    rules: Mapping[str, str] | None = None,
    dims: Mapping[str, int] | None = None,
    platform: str | None = None,
) -> Plan:
    """The mesh and the shardings with which a program is the fastest on `devices` of `chip`, found with no devices.

    `program` is anything that `smalti.shard` takes, with or without annotations. It stays as it is. The other arguments
    are the flags of `smalti plan`. If nothing fits, this raises `smalti.planning.NothingFits`.
    """
    from .planning import NothingFits, Plan
    from .report import ShardReport

    module, platforms = read_program(program)
    forms, report_forms, obstacle, annotated = _native.plan(
        module,
        machine(chip, slices, topology, costs),
        (devices, None if max_memory is None else str(max_memory)),
        [keep] if isinstance(keep, str) else list(keep),
        list((rules or {}).items()),
        (platforms, platform, list((dims or {}).items())),
    )
    lowered = program if hasattr(program, "out_tree") else None
    found = Plan._of(*forms, ShardReport._of(*report_forms, lowered=lowered), annotated, lowered)
    if obstacle is not None:
        raise NothingFits(obstacle, found)
    return found
