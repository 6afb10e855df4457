"""Triton's frontend and its AMD backend, with no GPU."""

from pathlib import Path
from typing import Any

import triton
from triton._C.libtriton import amd, ir
from triton.backends.amd.compiler import HIPBackend
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

ARCHS = ["gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201"]
FURTHER_ARCHS = ["gfx908", "gfx1101", "gfx1102", "gfx1150", "gfx1151", "gfx1200"]
DEVICE_LIBS = Path(triton.__file__).parent / "backends" / "amd" / "lib"
TYPE_NAMES = {
    **{f"f{bits}": f"fp{bits}" for bits in (16, 32, 64)},
    **{"f8E4M3FN": "fp8e4nv", "f8E4M3FNUZ": "fp8e4b8", "f8E5M2": "fp8e5", "f8E5M2FNUZ": "fp8e5b16"},
}


def backend(arch: str) -> Any:
    return HIPBackend(GPUTarget("hip", arch, 64 if arch.startswith("gfx9") else 32))


def make_context() -> Any:
    context = ir.context()
    ir.load_dialects(context)
    amd.load_dialects(context)
    return context


def options_of(case: Any) -> dict[str, Any]:
    return {"num_warps": case.num_warps, "num_stages": case.num_stages, "debug": case.debug, "enable_fp_fusion": True}


def specialize(kernel: Any, case: Any) -> Any:
    """As a launch does: buffers are aligned to 16 bytes, and integers that are multiples of 16 are marked."""
    signature: dict[str, str] = {}
    promises: dict[tuple[int], list[list[Any]]] = {}
    for index, (name, value) in enumerate(case.args.items()):
        if isinstance(value, float | int):
            signature[name] = "fp32" if isinstance(value, float) else "i32"
            promises[index,] = [["tt.divisibility", 16]] if isinstance(value, int) and value % 16 == 0 else []
        else:
            signature[name] = "*" + TYPE_NAMES.get(value.dtype, value.dtype)
            promises[index,] = [["tt.divisibility", 16]] + [["tt.pointer_range", 32]] * case.small_buffers
    return ASTSource(kernel, signature | dict.fromkeys(case.constexprs, "constexpr"), case.constexprs, promises)


def triton_ir(kernel: Any, case: Any, raw: bool = False) -> str:
    """The frontend's output, if `raw`, and else the same after Triton's first passes."""
    hip, context = backend("gfx942"), make_context()
    options = hip.parse_options(options_of(case))
    hooks = hip.get_codegen_implementation(options), hip.get_module_map()
    module = specialize(kernel, case).make_ir(hip.target, options, *hooks, context)
    module.context = context
    return str(module if raw else hip.make_ttir(module, {}, options))


def parse(path: Path) -> Any:
    """Raises RuntimeError for what Triton does not accept."""
    context = make_context()
    module = ir.parse_mlir_module(str(path), context)
    module.context = context
    return module


def assemble(module: Any, arch: str, case: Any) -> str:
    return assemble_with_lds(module, arch, case)[0]


def assemble_with_lds(module: Any, arch: str, case: Any) -> tuple[str, int]:
    """Takes Triton IR all the way to a code object, and returns its assembly and the bytes of LDS that it needs."""
    hip = backend(arch)
    options = hip.parse_options(options_of(case))
    metadata = dict(options.__dict__)
    for stage in (hip.make_ttgir, hip.make_llir, hip.make_amdgcn):
        module = stage(module, metadata, options)
    hip.make_hsaco(module, metadata, options)
    return str(module), metadata["shared"]
