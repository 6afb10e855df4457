"""What `smalti.shard` returns. The fields are the keys of `smalti shard --json`, and all sizes are in bytes."""

from __future__ import annotations

import html
import json
from dataclasses import dataclass, field
from typing import Any

__all__ = [
    "Cause",
    "Collective",
    "Explanation",
    "Holding",
    "Link",
    "Memory",
    "Mesh",
    "ShardReport",
    "ShardWarning",
    "Tensor",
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
    location: str | None
    manual: bool
    op: str | None
    backward: bool
    shape: str


@dataclass(frozen=True)
class Holding:
    """The tensors that one line made, or the leaves of one argument."""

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
    peak_location: str | None
    alive: list[Holding]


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
    sharding: str
    dims: list[list[str]]
    unreduced: list[str]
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


@dataclass(frozen=True, repr=False)
class ShardReport:
    """How a program lies on its devices. It prints as text, and shows itself as a page in a notebook."""

    name: str
    meshes: list[Mesh]
    traffic: int
    collectives: list[Collective]
    memory: Memory
    warnings: list[ShardWarning]
    arguments: list[Tensor]
    results: list[Tensor]
    why: list[Explanation]
    notes: list[str]
    _json: str = field(compare=False)
    _text: str = field(compare=False)
    _html: str = field(compare=False)
    _lowered: Any = field(compare=False)

    @classmethod
    def _of(cls, json_text: str, text: str, page: str, lowered: Any) -> ShardReport:
        data = json.loads(json_text)
        memory = data["memory"]
        parts = {
            "meshes": [
                Mesh(it["name"], {axis["name"]: axis["size"] for axis in it["axes"]}, it["devices"])
                for it in data["meshes"]
            ],
            "collectives": [Collective(**it) for it in data["collectives"]],
            "memory": Memory(**memory | {"alive": [Holding(**it) for it in memory["alive"]]}),
            "warnings": [ShardWarning(**it) for it in data["warnings"]],
            "arguments": [Tensor(**it) for it in data["arguments"]],
            "results": [Tensor(**it) for it in data["results"]],
            "why": [_explanation(it) for it in data["why"]],
        }
        return cls(**data | parts, _json=json_text, _text=text, _html=page, _lowered=lowered)

    @property
    def output_shardings(self) -> Any:
        """A `jax.NamedSharding` for each result, as `lowered.compile().output_shardings` has them.

        They are in the function's own pytree if the program was a `Lowered`, and else in a list. Their mesh is abstract
        unless the `Lowered` has one like it. A result that a part of an axis cuts has `None`, as JAX cannot say that.
        """
        if self._lowered is None:
            return [self._named_sharding(result) for result in self.results]
        tree = self._lowered.out_tree
        # The tokens of ordered effects come first.
        return tree.unflatten(map(self._named_sharding, self.results[len(self.results) - tree.num_leaves :]))

    def _named_sharding(self, tensor: Tensor) -> Any:
        from jax.sharding import AbstractMesh, NamedSharding, PartitionSpec

        meshes = [mesh for mesh in self.meshes if mesh.name == tensor.mesh] or self.meshes
        if not meshes or any(axis not in meshes[0].axes for axes in tensor.dims for axis in axes):
            return None
        sizes = meshes[0].axes
        alike = (mesh for mesh in _jax_meshes(self._lowered) if list(mesh.shape.items()) == list(sizes.items()))
        mesh = next(alike, None) or AbstractMesh(tuple(sizes.values()), tuple(sizes))
        entries = [tuple(axes) if len(axes) > 1 else axes[0] if axes else None for axes in tensor.dims]
        while entries and entries[-1] is None:
            entries.pop()
        return NamedSharding(mesh, PartitionSpec(*entries, unreduced=set(tensor.unreduced)))

    def to_json(self) -> str:
        """What `smalti shard --json` prints."""
        return self._json

    def to_html(self) -> str:
        """The page that `smalti shard --html` writes."""
        return self._html

    def __repr__(self) -> str:
        return self._text

    def _repr_html_(self) -> str:
        """A frame keeps the page's style and script apart from the notebook's."""
        style = "width: 100%; height: 40rem; border: 0; resize: vertical"
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(self._html)}"></iframe>'


def _explanation(data: dict[str, Any]) -> Explanation:
    causes = [Cause(**it | {"chain": [Link(**link) for link in it["chain"]]}) for it in data["causes"]]
    return Explanation(Tensor(**data["tensor"]), data["location"], causes)


def _jax_meshes(lowered: Any) -> list[Any]:
    """JAX has no public way to get these before a compile."""
    known = getattr(getattr(lowered, "_lowering", None), "compile_args", {})
    shardings = [*known.get("in_shardings", ()), *known.get("out_shardings", ())]
    meshes = [*(getattr(sharding, "mesh", None) for sharding in shardings), known.get("context_mesh")]
    return [mesh for mesh in meshes if mesh is not None]
