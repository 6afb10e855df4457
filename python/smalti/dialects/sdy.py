"""Shardy: meshes, shardings, and the ops that carry them."""

from __future__ import annotations

from enum import Enum

from .. import ir
from . import _sdy_ops_gen as _gen
from ._modules import extend
from ._parameterized import DialectAttribute, parameter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Final, Self


class CompatibilityRequirement(Enum):
    """How old a reader of a serialized module may be."""

    NONE = 0
    WEEK_4 = 1
    WEEK_12 = 2
    MAX = 3


def get_version_from_compatibility_requirement(requirement: CompatibilityRequirement) -> str:
    """The newest version of the dialect that readers of this age know."""
    return "0.0.2" if CompatibilityRequirement(requirement) is CompatibilityRequirement.NONE else "0.0.1"


class MeshAttr(DialectAttribute, definition="#sdy.mesh"):
    """Devices, arranged along named axes."""

    axes: Final[list[_gen.MeshAxisAttr]] = parameter(0, "The axes, the major one first.")
    device_ids: Final[list[int]] = parameter(1, "The devices; empty if they are in order.")

    @classmethod
    def get(
        cls, mesh_axes: Sequence[ir.Attribute], device_ids: Sequence[int] = (), context: ir.Context | None = None
    ) -> Self:
        """The mesh with these axes."""
        return cls._make(context, mesh_axes, device_ids)


class TensorShardingAttr(DialectAttribute, definition="#sdy.sharding"):
    """How a tensor is spread over a mesh."""

    mesh_or_ref: Final[ir.Attribute] = parameter(0, "The mesh, or a reference to it.")
    dimension_shardings: Final[list[_gen.DimensionShardingAttr]] = parameter(1, "The axes of each dimension.")
    replicated_axes: Final[list[_gen.AxisRefAttr]] = parameter(2, "The axes that must not shard it.")
    unreduced_axes: Final[list[_gen.AxisRefAttr]] = parameter(3, "The axes along which it is still to be reduced.")

    @classmethod
    def get(
        cls,
        mesh_or_ref: str | ir.Attribute,
        dimension_shardings: Sequence[ir.Attribute],
        replicated_axes: Sequence[ir.Attribute] = (),
        unreduced_axes: Sequence[ir.Attribute] = (),
        reduction_op: _gen.ReductionOp | None = None,
        context: ir.Context | None = None,
    ) -> Self:
        """The sharding over a mesh, or over the mesh of this name. The reduction is a sum by default."""
        mesh = ir.FlatSymbolRefAttr.get(mesh_or_ref, context) if isinstance(mesh_or_ref, str) else mesh_or_ref
        return cls._make(context, mesh, dimension_shardings, replicated_axes, unreduced_axes, reduction_op or 0)

    @property
    def reduction_op(self) -> _gen.ReductionOp:
        """How it is to be reduced along the unreduced axes."""
        return _gen.ReductionOp(self._parameter(4, raw=True).value)


class TensorMappingAttr(DialectAttribute, definition="#sdy.tensor_mapping"):
    """The factors of each dimension of a tensor, in a sharding rule."""

    dim_mappings: Final[list[_gen.DimMappingAttr]] = parameter(0, "The factors of each dimension.")

    @classmethod
    def get(cls, dim_mappings: Sequence[ir.Attribute], context: ir.Context | None = None) -> Self:
        """The mapping with these dimensions."""
        return cls._make(context, dim_mappings)

    @property
    def rank(self) -> int:
        """The number of dimensions."""
        return len(self.dim_mappings)


class OpShardingRuleAttr(DialectAttribute, definition="#sdy.op_sharding_rule"):
    """How the dimensions of an op's operands and results correspond, through factors."""

    factor_sizes: Final[list[int]] = parameter(0, "The size of each factor.")
    operand_mappings: Final[list[TensorMappingAttr]] = parameter(1, "The factors of each operand.")
    result_mappings: Final[list[TensorMappingAttr]] = parameter(2, "The factors of each result.")
    reduction_factors: Final[list[int]] = parameter(3, "The factors that are summed over.")
    need_replication_factors: Final[list[int]] = parameter(4, "The factors that cannot be sharded.")
    permutation_factors: Final[list[int]] = parameter(5, "The factors whose sharding needs a permutation.")
    blocked_propagation_factors: Final[list[int]] = parameter(6, "The factors along which nothing propagates.")
    is_custom: Final[bool] = parameter(7, "Whether a user has given the rule.")

    @classmethod
    def get(
        cls,
        factor_sizes: Sequence[int],
        operand_mappings: Sequence[ir.Attribute],
        result_mappings: Sequence[ir.Attribute],
        reduction_factors: Sequence[int] = (),
        need_replication_factors: Sequence[int] = (),
        permutation_factors: Sequence[int] = (),
        blocked_propagation_factors: Sequence[int] = (),
        is_custom: bool = False,
        context: ir.Context | None = None,
    ) -> Self:
        """The rule with these factors."""
        special = reduction_factors, need_replication_factors, permutation_factors, blocked_propagation_factors
        return cls._make(context, factor_sizes, operand_mappings, result_mappings, *special, is_custom)


class ManualAxesAttr(DialectAttribute, definition="#sdy.manual_axes"):
    """The names of the axes that a manual computation handles itself, as a sequence."""

    @classmethod
    def get(cls, manual_axes: Sequence[ir.Attribute | str], context: ir.Context | None = None) -> Self:
        """The axes of these names."""
        return cls._make(context, [_gen.AxisRefAttr.get(name, None, context) for name in manual_axes])

    def __len__(self) -> int:
        return len(self._parameter(0, raw=True))

    def __getitem__(self, index: int) -> str:
        return self._parameter(0, raw=True)[index].name


extend(__name__)
if TYPE_CHECKING:
    from ._sdy_ops_gen import *  # type: ignore[assignment]
