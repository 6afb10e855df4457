"""What `smalti.shard` returns. The fields are the keys of `smalti shard --json`, and all sizes are in bytes."""

from __future__ import annotations

import html
import json
import math
from dataclasses import dataclass, field
from functools import cache
from types import UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

__all__ = [
    "AxisTraffic",
    "Cause",
    "Change",
    "Collective",
    "Diff",
    "Explanation",
    "Group",
    "Holding",
    "KernelTime",
    "Link",
    "Machine",
    "Memory",
    "Mesh",
    "ResourceTime",
    "RowTime",
    "ShardReport",
    "ShardWarning",
    "Share",
    "Tensor",
    "TensorChange",
    "Time",
    "TimeChange",
    "WarningSummary",
]


@dataclass(frozen=True)
class Mesh:
    """A device mesh, with the size of each axis from major to minor."""

    name: str
    axes: dict[str, int]
    devices: int


@dataclass(frozen=True)
class Collective:
    """Collectives that are alike and serve one line. Each of the `count` runs has `bytes` on each device."""

    kind: str
    axes: list[str]
    bytes: int
    count: int
    count_is_exact: bool
    is_upper_bound: bool
    location: str | None
    caller: str | None
    scope: str | None
    weight: str | None
    manual: bool
    op: str | None
    phase: str
    backward: bool
    shape: str


@dataclass(frozen=True)
class AxisTraffic:
    """The collectives along one axis, or along several at once. `bytes` is the sum of the three phases."""

    axes: list[str]
    kinds: list[str]
    bytes: int
    forward: int
    recomputed: int
    backward: int
    is_exact: bool


@dataclass(frozen=True)
class Group:
    """The collectives of one kind along the same axes that serve one weight, scope or line."""

    name: str
    kind: str
    axes: list[str]
    locations: list[str]
    bytes: int
    forward: int
    recomputed: int
    backward: int
    is_exact: bool


@dataclass(frozen=True)
class Share:
    """The part of the peak that has one role, such as "parameters"."""

    role: str
    bytes: int


@dataclass(frozen=True)
class Holding:
    """The tensors of one role that one line made, or the leaves of one argument."""

    role: str
    location: str | None
    argument: str | None
    count: int
    bytes: int
    largest: str


@dataclass(frozen=True)
class Memory:
    """The memory of one device. `peak` is an estimate, and `alive` is what makes it up."""

    arguments: int
    results: int
    peak: int
    host: int
    peak_location: str | None
    roles: list[Share]
    alive: list[Holding]


@dataclass(frozen=True)
class Machine:
    """Chips of one kind, in slices or nodes of one shape. `memory` is that of one device."""

    chip: str
    devices: int
    slices: int
    topology: list[int]
    memory: int
    description: str


@dataclass(frozen=True)
class RowTime:
    """The seconds of a row of the traffic, and how many of them do not hide behind compute."""

    seconds: float
    exposed: float


@dataclass(frozen=True)
class ResourceTime:
    """The seconds that go to "matrix", "memory", "latency", "communication" or "host"."""

    resource: str
    seconds: float
    exposed: float


@dataclass(frozen=True)
class KernelTime:
    """The seconds of the kernels of one line. `op` and `bound` are those of the slowest."""

    location: str | None
    op: str
    bound: str
    seconds: float
    forward: float
    recomputed: float
    backward: float


@dataclass(frozen=True)
class Time:
    """The predicted seconds of a step. `axes`, `groups` and `collectives` go with the report's lists of those names."""

    machine: Machine
    step: float
    compute: float
    communication: float
    exposed: float
    utilisation: float
    bound: str
    fits: bool
    resources: list[ResourceTime]
    axes: list[RowTime]
    groups: list[RowTime]
    collectives: list[RowTime]
    kernels: list[KernelTime]


@dataclass(frozen=True)
class ShardWarning:
    """What may be a mistake. It costs each device `bytes` of `cost`, which is "traffic" or "memory"."""

    kind: str
    message: str
    locations: list[str]
    bytes: int
    cost: str
    details: list[str]


@dataclass(frozen=True)
class Tensor:
    """A tensor and its sharding. `dims` has the axes that cut each dimension."""

    name: str
    dtype: str
    shape: list[int | None]
    local_shape: list[int | None]
    mesh: str | None
    spec: str
    sharding: str
    dims: list[list[str]]
    unreduced: list[str]
    memory_kind: str | None
    bytes: int | None
    bytes_per_device: int | None


@dataclass(frozen=True)
class Link:
    """An op that passed an axis on."""

    op: str
    location: str | None


@dataclass(frozen=True)
class Cause:
    """The annotation because of which an axis cuts a dimension, and the ops from there."""

    axis: str
    dim: int
    annotation: str
    chain: list[Link]


@dataclass(frozen=True)
class Explanation:
    """Why a tensor is sharded as it is."""

    tensor: Tensor
    location: str | None
    causes: list[Cause]


@dataclass(frozen=True)
class Change:
    """A size in two reports."""

    name: str
    before: int
    after: int


@dataclass(frozen=True)
class TimeChange:
    """The seconds of a step in two reports."""

    before: float
    after: float


@dataclass(frozen=True)
class TensorChange:
    """The shape and the sharding of an argument or result in two reports. One that lacks it has `None`."""

    name: str
    before: str | None
    after: str | None


@dataclass(frozen=True)
class WarningSummary:
    """A warning that only one of two reports has."""

    kind: str
    message: str
    locations: list[str]


@dataclass(frozen=True)
class Diff:
    """How a report differs from an earlier one, whose `meshes` these are. The lists have only what has changed."""

    meshes: list[Mesh]
    traffic: Change
    peak: Change
    host: Change
    step: TimeChange | None
    axes: list[Change]
    groups: list[Change]
    roles: list[Change]
    tensors: list[TensorChange]
    new_warnings: list[WarningSummary]
    gone_warnings: list[WarningSummary]


@dataclass(frozen=True, repr=False)
class _Rendered:
    """A result that comes with the text, the JSON and the page that the command makes of it."""

    _json: str = field(compare=False)
    _text: str = field(compare=False)
    _html: str = field(compare=False)

    def to_json(self) -> str:
        """What the command prints with `--json`."""
        return self._json

    def to_html(self) -> str:
        """The page that the command writes with `--html`."""
        return self._html

    def __repr__(self) -> str:
        return self._text

    def _repr_html_(self) -> str:
        # A frame keeps the page's style and script apart from a notebook's.
        style = "width: 100%; height: 40rem; border: 0; resize: vertical"
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(self._html)}"></iframe>'


@dataclass(frozen=True, repr=False)
class ShardReport(_Rendered):
    """How a program lies on its devices. It prints as text, and shows itself as a page in a notebook."""

    name: str
    meshes: list[Mesh]
    traffic: int
    axes: list[AxisTraffic]
    by: str
    groups: list[Group]
    collectives: list[Collective]
    memory: Memory
    time: Time | None
    warnings: list[ShardWarning]
    arguments: list[Tensor]
    results: list[Tensor]
    why: list[Explanation]
    notes: list[str]
    diff: Diff | None
    _whole_text: str = field(compare=False)
    _lowered: Any = field(compare=False)

    @classmethod
    def _of(cls, json_text: str, text: str, whole_text: str, page: str, lowered: Any) -> ShardReport:
        forms = {"_json": json_text, "_text": text, "_whole_text": whole_text, "_html": page, "_lowered": lowered}
        return _load(cls, json.loads(json_text) | forms)

    @property
    def output_shardings(self) -> Any:
        """A `jax.NamedSharding` for each result, as `lowered.compile().output_shardings` has them.

        They are in the function's own pytree if the program was a `Lowered`, and else in a list. Their mesh is abstract
        unless the `Lowered` has as many devices. JAX cannot name a part of an axis, so a result with one has `None`.
        """
        if self._lowered is None:
            return [self._named_sharding(result) for result in self.results]
        tree = self._lowered.out_tree
        # The tokens of ordered effects come first.
        return tree.unflatten(map(self._named_sharding, self.results[len(self.results) - tree.num_leaves :]))

    def _named_sharding(self, tensor: Tensor) -> Any:
        from jax.sharding import NamedSharding

        meshes = [mesh for mesh in self.meshes if mesh.name == tensor.mesh] or self.meshes
        if not meshes or any(axis not in meshes[0].axes for axes in tensor.dims for axis in axes):
            return None
        mesh = _jax_mesh(meshes[0].axes, self._lowered)
        return NamedSharding(mesh, _partition_spec(tensor), memory_kind=tensor.memory_kind)

    def to_text(self, *, all: bool = False) -> str:
        """What `smalti shard` prints, with `--all` if `all` is true."""
        return self._whole_text if all else self._text


def _partition_spec(tensor: Tensor) -> Any:
    from jax.sharding import PartitionSpec

    entries = [tuple(axes) if len(axes) > 1 else axes[0] if axes else None for axes in tensor.dims]
    while entries and entries[-1] is None:
        entries.pop()
    return PartitionSpec(*entries, unreduced=set(tensor.unreduced))


def _load(kind: Any, data: Any) -> Any:
    """`data` from the JSON as a value of the type `kind`."""
    if type(data) not in (dict, list):
        return data
    if kind is Mesh:
        return Mesh(data["name"], {axis["name"]: axis["size"] for axis in data["axes"]}, data["devices"])
    if hasattr(kind, "__dataclass_fields__"):
        types = _field_types(kind)
        return kind(**{name: _load(types[name], value) for name, value in data.items()})
    if get_origin(kind) is list:
        return [_load(get_args(kind)[0], item) for item in data]
    if get_origin(kind) in (UnionType, Union):
        return _load(get_args(kind)[0], data)
    return data


_field_types = cache(get_type_hints)


def _jax_mesh(sizes: dict[str, int], lowered: Any) -> Any:
    """The mesh with these axes that `lowered` has, or else one on its devices, or else an abstract one.

    JAX has no public way to get either before a compile.
    """
    import numpy as np
    from jax.sharding import AbstractMesh, AxisType
    from jax.sharding import Mesh as JaxMesh

    lowering = getattr(lowered, "_lowering", None)
    known = getattr(lowering, "compile_args", {})
    shardings = [it for role in ("in", "out", "intermediate") for it in known.get(f"{role}_shardings") or ()]
    meshes: list[Any] = [*(getattr(sharding, "mesh", None) for sharding in shardings), known.get("context_mesh")]
    meshes = [mesh for mesh in meshes if mesh is not None and mesh.axis_names == tuple(sizes)]
    for mesh in meshes:
        if isinstance(mesh, JaxMesh) and mesh.shape == sizes:
            return mesh
    types = meshes[0].axis_types if meshes else (AxisType.Auto,) * len(sizes)
    devices = list(getattr(lowering, "_device_list", None) or ())
    if len(devices) == math.prod(sizes.values()):
        return JaxMesh(np.array(devices).reshape(*sizes.values()), tuple(sizes), axis_types=types)
    return AbstractMesh(tuple(sizes.values()), tuple(sizes), axis_types=types)
