"""The arguments that say what a program runs on, as the native module takes them."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any

    from ._native import _Machine


def machine(
    chip: str | Mapping[str, Any] | os.PathLike[str],
    slices: int | None,
    topology: str | Sequence[int] | None,
    costs: Mapping[str, str] | None,
) -> _Machine:
    if isinstance(chip, os.PathLike):
        with open(chip, encoding="utf-8-sig") as file:
            named = file.read(), True
    elif isinstance(chip, str):
        named = chip, False
    else:
        import json

        named = json.dumps(dict(chip)), True
    sides = topology if topology is None or isinstance(topology, str) else "x".join(map(str, topology))
    return named, slices, sides, list((costs or {}).items())
