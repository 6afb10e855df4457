"""StableHLO: the ops of XLA, and portable artifacts of them."""

from __future__ import annotations

import io
from enum import Enum

from .. import _native, interop, ir
from . import _stablehlo_ops_gen as _gen
from ._modules import extend
from ._parameterized import DialectAttribute, parameter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any, Final, Self

_OLDEST, _CURRENT = _native.STABLEHLO_VERSIONS


class CompositeOp(_gen.CompositeOp):
    """`stablehlo.composite`, which has no regions unless `num_composite_regions` says so."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        if len(arguments) < 5:
            keywords.setdefault("num_composite_regions", 0)
        super().__init__(*arguments, **keywords)


class ChannelHandle(DialectAttribute, definition="#stablehlo.channel_handle"):
    """Names the channel of a collective or a transfer."""

    handle: Final[int] = parameter(0, "The number of the channel.")
    channel_type: Final[int] = parameter(
        1, "1 between devices, 2 from a device to the host, 3 from the host to a device."
    )

    @classmethod
    def get(cls, handle: int, type: int, context: ir.Context | None = None) -> Self:
        """The channel of this number and type."""
        return cls._make(context, handle, type)


class ResultAccuracyAttr(DialectAttribute, definition="#stablehlo.result_accuracy"):
    """How exact the result of a function such as `exponential` must be."""

    atol: Final[float] = parameter(0, "The absolute tolerance.")
    rtol: Final[float] = parameter(1, "The relative tolerance.")
    ulps: Final[int] = parameter(2, "The tolerance in units of the last place.")

    @classmethod
    def get(cls, atol: float, rtol: float, ulps: int, mode: str, context: ir.Context | None = None) -> Self:
        """The accuracy of these tolerances and this mode."""
        return cls._make(context, atol, rtol, ulps, mode)

    @property
    def mode(self) -> str:
        """`DEFAULT`, `HIGHEST` or `TOLERANCE`."""
        return self._parameter(3).value


class MeshAttr(DialectAttribute, definition="#stablehlo.mesh"):
    """A mesh of devices, for replica groups."""

    axes: Final[ir.ArrayAttr] = parameter(0, "The axes.", raw=True)
    device_ids: Final[ir.Attribute | None] = parameter(1, "The devices, unless they are in order.", raw=True)

    @classmethod
    def get(cls, axes: Any, device_ids: Any = None, context: ir.Context | None = None) -> Self:
        """The mesh with these axes."""
        return cls._make(context, axes, device_ids)


class ReplicaGroupMeshAxesAttr(DialectAttribute, definition="#stablehlo.replica_group_mesh_axes"):
    """Replica groups, as axes of a mesh."""

    mesh: Final[ir.Attribute] = parameter(0, "The mesh, or a reference to it.", raw=True)
    axes: Final[ir.ArrayAttr] = parameter(1, "The axes along which a group lies.", raw=True)

    @classmethod
    def get(cls, mesh: ir.Attribute, axes: Any, context: ir.Context | None = None) -> Self:
        """The groups along these axes."""
        return cls._make(context, mesh, axes)


class StablehloCompatibilityRequirement(Enum):
    """How old a reader of an artifact may be."""

    NONE = 0
    WEEK_4 = 1
    WEEK_12 = 2
    MAX = 3


def get_version_from_compatibility_requirement(requirement: StablehloCompatibilityRequirement) -> str:
    """The newest version that readers of this age know."""
    return (_CURRENT, "1.22.0", "1.19.0", _OLDEST)[StablehloCompatibilityRequirement(requirement).value]


def get_api_version() -> int:
    """The version of StableHLO's C API that these functions follow."""
    return 9


def get_current_version() -> str:
    """The newest version that is read and written."""
    return _CURRENT


def get_minimum_version() -> str:
    """The oldest version that is read and written."""
    return _OLDEST


def _numbers(version: str) -> list[int]:
    parts = version.split(".")
    if len(parts) != 3 or not all(part.isdecimal() for part in parts):
        raise ValueError(f"'{version}' is not a version of StableHLO, such as {_CURRENT}")
    return [int(part) for part in parts]


def get_smaller_version(version1: str, version2: str) -> str:
    """The older of two versions."""
    return min(version1, version2, key=_numbers)


def register_stablehlo_passes() -> None:
    """Has nothing to do: all passes are always available."""


def eval_module(
    module: ir.Module, args: Sequence[ir.Attribute], probe_instrumentation_dir: str = ""
) -> list[ir.Attribute]:
    """The results of the function `main` on constant tensors. `smalti.evaluate` does the same on arrays."""
    if probe_instrumentation_dir:
        raise ValueError("probe_instrumentation_dir is not supported, since there is no interpreter dialect")
    return _native.evaluate_attributes(module, args)


def serialize_portable_artifact(module: ir.Module, target: str, allow_other_dialects: bool = False) -> bytes:
    """The artifact of `module` for readers of version `target`. Other dialects, such as sdy, are always allowed."""
    return _native.serialize_artifact(module, target)


def deserialize_portable_artifact(context: ir.Context, artifact: str | bytes) -> ir.Module:
    """Reads an artifact of any version as today's StableHLO."""
    return _native.deserialize_artifact(context, artifact)


def serialize_portable_artifact_str(module_str: str | bytes, target_version: str) -> bytes:
    """As `serialize_portable_artifact`, from a module's text or bytecode."""
    return serialize_portable_artifact(deserialize_portable_artifact(interop.context(), module_str), target_version)


def deserialize_portable_artifact_str(artifact_str: str | bytes) -> bytes:
    """The bytecode of today's StableHLO for an artifact."""
    file = io.BytesIO()
    deserialize_portable_artifact(interop.context(), artifact_str).operation.write_bytecode(file)
    return file.getvalue()


extend(__name__)
if TYPE_CHECKING:
    from ._stablehlo_ops_gen import *  # type: ignore[assignment]
