"""Kernels, their launches, and what their threads can do."""

from __future__ import annotations

from .. import ir
from . import _gpu_ops_gen as _gen
from . import arith
from ._modules import extend
from ._ods_common import get_op_result_or_op_results
from ._parameterized import DialectAttribute, parameter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any, Final, Self

# The block of a launch takes three each of block ids, thread ids, grid sizes and block sizes.
_LAUNCH_ARGUMENTS = 12


class ObjectAttr(DialectAttribute, definition="#gpu.object"):
    """A compiled module for one target."""

    target: Final[ir.Attribute] = parameter(0, "What it was compiled for.")
    properties: Final[ir.DictAttr | None] = parameter(3, "Further facts about it.")
    kernels: Final[ir.Attribute | None] = parameter(4, "The table of its kernels.")

    @classmethod
    def get(
        cls,
        target: ir.Attribute,
        format: int,
        object: bytes,
        properties: ir.DictAttr | None = None,
        kernels: ir.Attribute | None = None,
        context: ir.Context | None = None,
    ) -> Self:
        """The object with these bytes, which are of a `CompilationTarget`."""
        return cls._make(context, target, format, object, properties, kernels)

    @property
    def format(self) -> int:
        """The `CompilationTarget` that says what the bytes are."""
        return self._parameter(1, raw=True).value

    @property
    def object(self) -> bytes:
        """The bytes."""
        return self._parameter(2, raw=True).value_bytes


def gpu_async_token() -> ir.Type:
    """`!gpu.async.token`"""
    return _gen.AsyncTokenType.get()


def _sizes(sizes: Sequence[Any]) -> tuple[Any, Any, Any]:
    x, y, z = (arith.constant(ir.IndexType.get(), size) if isinstance(size, int) else size for size in sizes)
    return x, y, z


@ir.register_operation(_gen._Dialect, replace=True)
class GPUFuncOp(_gen.GPUFuncOp):
    """`gpu.func`. `body_builder` fills the entry block."""

    KERNEL_ATTR_NAME = "gpu.kernel"

    def __init__(
        self,
        function_type: ir.FunctionType | ir.TypeAttr,
        sym_name: str | ir.StringAttr | None = None,
        arg_attrs: Any = None,
        res_attrs: Any = None,
        kernel: bool | None = None,
        workgroup_attrib_attrs: Any = None,
        private_attrib_attrs: Any = None,
        known_block_size: Any = None,
        known_grid_size: Any = None,
        loc: ir.Location | None = None,
        ip: ir.InsertionPoint | None = None,
        body_builder: Callable[[GPUFuncOp], object] | None = None,
    ) -> None:
        if sym_name is None:
            raise ValueError("a function needs a sym_name")
        super().__init__(sym_name, function_type, arg_attrs=arg_attrs, res_attrs=res_attrs, loc=loc, ip=ip)
        self.workgroup_attrib_attrs, self.private_attrib_attrs = workgroup_attrib_attrs, private_attrib_attrs
        self.known_block_size, self.known_grid_size = known_block_size, known_grid_size
        if kernel:
            self.attributes[self.KERNEL_ATTR_NAME] = ir.UnitAttr.get(self.context)
        if body_builder:
            with ir.InsertionPoint(self.add_entry_block()):
                body_builder(self)

    @property
    def name(self) -> ir.StringAttr:  # type: ignore[override]
        """The name of the function. That of the op is `operation.name`."""
        return self.sym_name

    @property
    def is_kernel(self) -> bool:
        """Whether the host can launch it."""
        return self.KERNEL_ATTR_NAME in self.attributes or "kernel" in self.attributes

    @property
    def arguments(self) -> list[ir.Type]:
        """The types of the arguments."""
        return ir.FunctionType(self.function_type.value).inputs

    @property
    def entry_block(self) -> ir.Block:
        """The first block."""
        if not self.body.blocks:
            raise RuntimeError(f"{self.name} has no entry block yet: add_entry_block() makes it")
        return self.body.blocks[0]

    def add_entry_block(self) -> ir.Block:
        """Gives the function a body, whose block takes its inputs."""
        if self.body.blocks:
            raise RuntimeError(f"{self.name} has an entry block already")
        return self.body.blocks.append(*self.arguments, arg_locs=[self.location] * len(self.arguments))


@ir.register_operation(_gen._Dialect, replace=True)
class LaunchFuncOp(_gen.LaunchFuncOp):
    """`gpu.launch_func` of the kernel `[module, function]`. Each size is three values or numbers."""

    def __init__(
        self,
        kernel: Sequence[str],
        grid_size: Sequence[Any],
        block_size: Sequence[Any],
        kernel_operands: Sequence[ir.Value] | None = None,
        async_dependencies: Sequence[ir.Value] | None = None,
        dynamic_shared_memory_size: ir.Value | None = None,
        async_object: ir.Value | None = None,
        cluster_size: Sequence[Any] | None = None,
        *,
        loc: ir.Location | None = None,
        ip: ir.InsertionPoint | None = None,
    ) -> None:
        grid, block = _sizes(grid_size), _sizes(block_size)
        x, y, z = _sizes(cluster_size) if cluster_size else (None, None, None)
        super().__init__(
            gpu_async_token() if async_dependencies else None,
            async_dependencies or (),
            kernel,
            *grid,
            *block,
            kernel_operands or (),
            clusterSizeX=x,
            clusterSizeY=y,
            clusterSizeZ=z,
            dynamicSharedMemorySize=dynamic_shared_memory_size,
            asyncObject=async_object,
            loc=loc,
            ip=ip,
        )


def launch_func(*arguments: Any, **keywords: Any) -> Any:
    """Makes a `LaunchFuncOp` from its arguments, and returns its token, or the op if it has none."""
    op = LaunchFuncOp(*arguments, **keywords)
    return op.result if op.results else op


@ir.register_operation(_gen._Dialect, replace=True)
class LaunchOp(_gen.LaunchOp):
    """`gpu.launch`, with its block. Each size is three values or numbers."""

    def __init__(
        self,
        grid_size: Sequence[Any],
        block_size: Sequence[Any],
        async_dependencies: Sequence[ir.Value] | None = None,
        dynamic_shared_memory_size: ir.Value | None = None,
        *,
        loc: ir.Location | None = None,
        ip: ir.InsertionPoint | None = None,
    ) -> None:
        token, sizes = gpu_async_token() if async_dependencies else None, (*_sizes(grid_size), *_sizes(block_size))
        memory = dynamic_shared_memory_size
        super().__init__(token, async_dependencies or (), *sizes, dynamicSharedMemorySize=memory, loc=loc, ip=ip)
        self.body.blocks.append(*[ir.IndexType.get(self.context)] * _LAUNCH_ARGUMENTS)


launch_ = LaunchOp


def launch(*arguments: Any, **keywords: Any) -> Callable[[Callable[..., object]], Any]:
    """A decorator, with the arguments of `LaunchOp`, for a function that gets the block's arguments and fills it."""
    op = LaunchOp(*arguments, **keywords)

    def fill(build: Callable[..., object]) -> Any:
        block = op.body.blocks[0]
        with ir.InsertionPoint(block):
            build(*block.arguments)
            _gen.terminator()
        return op.result if op.results else op

    return fill


def wait(
    async_dependencies: Sequence[ir.Value] | None = None,
    *,
    loc: ir.Location | None = None,
    ip: ir.InsertionPoint | None = None,
) -> Any:
    """Makes an asynchronous `gpu.wait`, and returns its token."""
    return get_op_result_or_op_results(_gen.WaitOp(gpu_async_token(), async_dependencies or (), loc=loc, ip=ip))


def printf(
    format: str, *args: ir.Value, loc: ir.Location | None = None, ip: ir.InsertionPoint | None = None
) -> _gen.PrintfOp:
    """Makes a `gpu.printf`."""
    return _gen.PrintfOp(format, args, loc=loc, ip=ip)


extend(__name__)
if TYPE_CHECKING:
    from ._gpu_ops_gen import *  # type: ignore[assignment]
