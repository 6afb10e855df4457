"""Mosaic GPU: the ops, layouts and types of Pallas kernels for NVIDIA GPUs."""

from __future__ import annotations

from .. import ir
from .._native import DumpOptions as DumpOptions
from .._native import get_or_set_dump_options as get_or_set_dump_options
from . import _mosaic_gpu_ops_gen as _gen
from ._modules import extend
from ._ods_common import _cext as _cext
from ._parameterized import DialectAttribute, parameter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any, Final, Self

    from ._ods_common import Operands

_mosaic_gpu_gen_ops = _gen


def register_inliner_extensions(context: ir.Context, /) -> None:
    """Makes sure that `inline` may move the ops of the dialects that kernels use. Here it always may."""
    if not isinstance(context, ir._Context):
        raise TypeError(f"expected a Context, but got an object of type '{type(context).__name__}'")


class TileTransformAttr(DialectAttribute, definition="#mosaic_gpu.tile"):
    """Stores the last dimensions of a buffer tile by tile."""

    tiling: Final[ir.DenseI32ArrayAttr] = parameter(0, "The shape of a tile.", raw=True)

    @classmethod
    def get(cls, tiling: Sequence[int], ctx: ir.Context | None = None) -> Self:
        """The transform with tiles of this shape."""
        return cls._make(ctx, tiling)


class SwizzleTransformAttr(DialectAttribute, definition="#mosaic_gpu.swizzle"):
    """Permutes the chunks of each row of a tile, against bank conflicts."""

    @classmethod
    def get(cls, swizzle: int, ctx: ir.Context | None = None) -> Self:
        """The swizzle of 32, 64 or 128 bytes; 16 is none."""
        return cls._make(ctx, swizzle)

    @property
    def swizzle(self) -> int:
        """The number of bytes in a row."""
        return self._parameter(0, raw=True).value


class WGSplatFragLayoutAttr(DialectAttribute, definition="#mosaic_gpu.WGSplatFragLayout"):
    """The layout of an array whose elements are all equal, and which every thread holds once."""

    shape: Final[ir.DenseI64ArrayAttr] = parameter(0, "The shape of the array.", raw=True)

    @classmethod
    def get(cls, shape: ir.DenseI64ArrayAttr, ctx: ir.Context | None = None) -> Self:
        """The layout for this shape."""
        return cls._make(ctx, shape)


class WGStridedFragLayoutAttr(DialectAttribute, definition="#mosaic_gpu.WGStridedFragLayout"):
    """The layout that deals the flattened array out to the threads, a vector at a time."""

    shape: Final[ir.DenseI64ArrayAttr] = parameter(0, "The shape of the array.", raw=True)
    vector_size: Final[int] = parameter(1, "The number of elements in a vector.")

    @classmethod
    def get(cls, shape: ir.DenseI64ArrayAttr, vector_size: int, ctx: ir.Context | None = None) -> Self:
        """The layout for this shape and size of vector."""
        return cls._make(ctx, shape, vector_size)


class TiledLayoutAttr(DialectAttribute, definition="#mosaic_gpu.TiledLayout"):
    """The layout that tiles an array, and gives dimensions of the tiled shape to warps, lanes and a vector."""

    tiling: Final[ir.ArrayAttr] = parameter(0, "The tiles, the outermost first.", raw=True)
    warp_dims: Final[ir.ArrayAttr] = parameter(1, "The dimensions that warps divide.", raw=True)
    lane_dims: Final[ir.ArrayAttr] = parameter(2, "The dimensions that lanes divide.", raw=True)
    vector_dim: Final[int] = parameter(3, "The dimension that a register holds.")

    @classmethod
    def get(
        cls,
        tiling: ir.ArrayAttr,
        warp_dims: ir.ArrayAttr,
        lane_dims: ir.ArrayAttr,
        vector_dim: int,
        ctx: ir.Context | None = None,
    ) -> Self:
        """The layout with these tiles and dimensions."""
        return cls._make(ctx, tiling, warp_dims, lane_dims, vector_dim)


class CopyPartitionAttrInterface(DialectAttribute):
    """How the blocks of a cluster share a collective copy."""

    _definitions = ("#mosaic_gpu.copy_replicated", "#mosaic_gpu.copy_partitioned")


class CopyReplicatedAttr(CopyPartitionAttrInterface, definition="#mosaic_gpu.copy_replicated"):
    """Every block gets all of the data."""

    @classmethod
    def get(cls, ctx: ir.Context | None = None) -> Self:
        """The only attribute of this class."""
        return cls._make(ctx)


class CopyPartitionedAttr(CopyPartitionAttrInterface, definition="#mosaic_gpu.copy_partitioned"):
    """Each block gets its part of the data."""

    axis: Final[int] = parameter(0, "The dimension that is split.")

    @classmethod
    def get(cls, axis: int, ctx: ir.Context | None = None) -> Self:
        """The partition along this dimension."""
        return cls._make(ctx, axis)


@ir.register_operation(_gen._Dialect, replace=True)
class AllocaScopeOp(_gen.AllocaScopeOp):
    """`mosaic_gpu.alloca_scope`, with its block."""

    def __init__(
        self, result: Sequence[ir.Type] = (), *, loc: ir.Location | None = None, ip: ir.InsertionPoint | None = None
    ) -> None:
        super().__init__(result, loc=loc, ip=ip)
        self.regions[0].blocks.append()

    @property
    def body(self) -> ir.Block:
        """The block."""
        return self.regions[0].blocks[0]


@ir.register_operation(_gen._Dialect, replace=True)
class WarpMapOp(_gen.WarpMapOp):
    """`mosaic_gpu.warp_map`, with a block that takes the operands."""

    def __init__(
        self, operands: Operands, *, loc: ir.Location | None = None, ip: ir.InsertionPoint | None = None
    ) -> None:
        super().__init__(operands, loc=loc, ip=ip)
        self.regions[0].blocks.append(*(value.type for value in self.operands))

    @property
    def body(self) -> ir.Block:
        """The block."""
        return self.regions[0].blocks[0]


@ir.register_operation(_gen._Dialect, replace=True)
class RunScopedOp(_gen.RunScopedOp):
    """`mosaic_gpu.run_scoped`, with a block that takes a buffer of each type. `buffer_attrs` describes each."""

    def __init__(
        self,
        buffer_types: Sequence[ir.Type],
        buffer_attrs: Any,
        *,
        results: Sequence[ir.Type] = (),
        loc: ir.Location | None = None,
        ip: ir.InsertionPoint | None = None,
    ) -> None:
        super().__init__(results, buffer_attrs, loc=loc, ip=ip)
        self.regions[0].blocks.append(*buffer_types)

    @property
    def body(self) -> ir.Block:
        """The block."""
        return self.regions[0].blocks[0]


# These builders take the arguments of their classes and give the op, whose block is still to be filled.
alloca_scope = AllocaScopeOp
warp_map = WarpMapOp
run_scoped = RunScopedOp


extend(__name__)
if TYPE_CHECKING:
    from ._mosaic_gpu_ops_gen import *  # type: ignore[assignment]
