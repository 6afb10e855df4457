"""What `smalti.plan` returns. The fields are the keys of `smalti plan --json`."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from . import _relower, ir
from .report import Machine, ShardReport, Tensor, _load, _partition_spec, _Rendered

__all__ = ["Candidate", "Constraint", "NothingFits", "Pattern", "Plan", "PlannedAxis"]


@dataclass(frozen=True)
class PlannedAxis:
    """An axis of a mesh, with what it cuts if the search chose that."""

    name: str
    size: int
    parallelism: str | None
    storage: str | None


@dataclass(frozen=True)
class Candidate:
    """A mesh with the best shardings that were found for it. `step` is in seconds, and `peak` in bytes."""

    axes: list[PlannedAxis]
    keeps_annotations: bool
    step: float
    peak: int
    is_tie: bool


@dataclass(frozen=True)
class Pattern:
    """The sharding of the arguments and results whose names match `pattern`, in which `*` stands for any text."""

    pattern: str
    spec: str
    memory_kind: str | None


@dataclass(frozen=True)
class Constraint:
    """A `with_sharding_constraint` to put around the expression that begins and ends at `lines` and `columns`."""

    file: str
    lines: list[int]
    columns: list[int]
    callers: list[str]
    shape: list[int]
    spec: str


@dataclass(frozen=True, repr=False)
class Plan(_Rendered):
    """The fastest sharding that fits. It prints as Python to paste, and shows itself as a page in a notebook."""

    machine: Machine
    max_memory: int
    fits: bool
    candidates: list[Candidate]
    as_annotated: Candidate | None
    shardings: list[Pattern]
    constraints: list[Constraint]
    dropped: list[str]
    python: str
    enough_devices: int | None
    tried: int
    report: ShardReport
    _module: Any = field(compare=False)
    _original: Any = field(compare=False)

    @classmethod
    def _of(cls, json_text: str, text: str, page: str, report: ShardReport, module: Any, original: Any) -> Plan:
        forms = {"_json": json_text, "_text": text, "_html": page, "_module": module, "_original": original}
        return _load(cls, json.loads(json_text) | forms | {"report": report})

    @cached_property
    def mesh(self) -> Any:
        """A `jax.sharding.Mesh` on the first of `jax.devices()`. If there are too few, it is an abstract mesh."""
        axes = self.candidates[0].axes
        return _relower.make_mesh({axis.name: axis.size for axis in axes}, self.machine.slices)

    @property
    def in_shardings(self) -> Any:
        """A `jax.NamedSharding` for each argument, for `jax.jit` or `jax.device_put`.

        They are in the pytrees of the function's positional arguments if the program was a `Lowered`, and else flat.
        """
        flat = [self._named_sharding(argument) for argument in self.report.arguments]
        if self._original is None:
            return tuple(flat)
        positional, by_keyword = _relower.as_arguments(self._original, flat, self.mesh)
        if by_keyword:
            raise ValueError(f"jax.jit takes in_shardings only for positional arguments, not {', '.join(by_keyword)}")
        return positional

    @property
    def out_shardings(self) -> Any:
        """The same for the results. One that the plan leaves to propagation has `None`."""
        flat = [self._named_sharding(result) if self._is_pinned(result) else None for result in self.report.results]
        if self._original is None:
            return flat
        tree = self._original.out_tree
        # The tokens of ordered effects come first.
        return tree.unflatten(flat[len(flat) - tree.num_leaves :])

    @property
    def module(self) -> ir.Module:
        """The program with the plan's mesh and annotations, as `smalti plan -o` writes it."""
        if isinstance(self._module, str):
            raise ValueError(f"{self._module}\nPlan with keep=AXIS to let such an axis keep its size.")
        return self._module

    @cached_property
    def lowered(self) -> Any:
        """A `jax.stages.Lowered` on `mesh` that has all the plan's shardings and constraints."""
        if self._original is None:
            raise ValueError("only the plan of a jax.stages.Lowered has one; `module` has the annotated program")
        given = [it if self._is_pinned(it) or not any(it.dims) else None for it in self.report.arguments]
        flat = [it and self._named_sharding(it) for it in given]
        return _relower.lower_again(self._original, self.module, self.mesh, flat, self.out_shardings)

    def _is_pinned(self, tensor: Tensor) -> bool:
        return any(re.fullmatch(re.escape(it.pattern).replace(r"\*", ".*"), tensor.name) for it in self.shardings)

    def _named_sharding(self, tensor: Tensor) -> Any:
        from jax.sharding import NamedSharding

        return NamedSharding(self.mesh, _partition_spec(tensor), memory_kind=tensor.memory_kind)


class NothingFits(ValueError):
    """No sharding fits the memory. `plan` is the one that needs the least, and has `enough_devices`."""

    def __init__(self, message: str, plan: Plan | None = None) -> None:
        super().__init__(message)
        self.plan = plan
