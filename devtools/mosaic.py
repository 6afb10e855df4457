"""JAX's layout inference and lowering of a Mosaic GPU kernel for one device, with no GPU."""

from typing import Any
from unittest import mock

from jax._src.interpreters import mlir
from jax._src.lib import mosaic_gpu_dialect
from jax.experimental.mosaic.gpu import core, launch_context, layout_inference, utils
from jaxlib.mlir import ir, passmanager


def make_context() -> Any:
    context = mlir.make_ir_context()
    context.append_dialect_registry(mlir.upstream_dialects)
    context.load_all_available_dialects()
    mosaic_gpu_dialect.register_dialect(context)
    return context


def launch_state(module: Any) -> Any:
    """Recovers from the IR what JAX keeps while it builds a kernel."""
    [(launch, block)] = [
        (op, block)
        for function in module.body
        for region in function.regions
        for block in region
        for op in block
        if op.operation.name == "gpu.launch"
    ]
    return launch_context.LaunchContext(module, launch_context.Scratch(launch), (1, 1, 1), block.arguments[1])


def lower(source: bytes) -> tuple[str, str]:
    """The kernel with its layouts, and the same after lowering."""
    with make_context(), ir.Location.unknown():
        module = ir.Module.parse(source)
        major, minor = (module.operation.attributes[f"mosaic_gpu.arch_{part}"].value for part in ("major", "minor"))
        launch = launch_state(module)
        passmanager.PassManager.parse("builtin.module(canonicalize,cse)").run(module.operation)
        with mock.patch.object(utils, "_infer_arch", lambda: (major, minor)):
            layout_inference.infer_layout(module, arch=(major, minor))
            with_layouts = str(module)
            core.dialect_lowering.lower_mgpu_dialect(module, launch)
            launch.scratch.finalize_size()
        module.operation.verify()
        return with_layouts, str(module)
