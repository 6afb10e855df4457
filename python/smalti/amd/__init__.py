"""Triton's AMD backend, with the names of its `amd` bindings, and `compile`, `run` and `profile` for whole kernels."""

from __future__ import annotations

from .. import llvm
from .._native import (
    CALLING_CONV_AMDGPU_KERNEL,
    TARGET_TRIPLE,
    Kernel,
    Profile,
    assemble_amdgcn,
    check_waits,
    device_library,
    link_hsaco,
    load_dialects,
)
from ..llvm import _native_module
from . import passes
from ._kernels import OutOfResources, compile, profile, run

__all__ = [
    "CALLING_CONV_AMDGPU_KERNEL",
    "TARGET_TRIPLE",
    "Kernel",
    "OutOfResources",
    "Profile",
    "assemble_amdgcn",
    "attach_target_triple",
    "check_waits",
    "cleanup_bitcode_metadata",
    "compile",
    "device_library",
    "disable_print_inline",
    "link_hsaco",
    "load_dialects",
    "need_extern_lib",
    "passes",
    "profile",
    "run",
    "set_abi_version",
    "set_all_fn_arg_inreg",
    "set_bool_control_constant",
    "set_isa_version",
]


def attach_target_triple(module: llvm.module) -> None:
    """Sets the triple to `TARGET_TRIPLE`."""
    _native_module(module).attach_target_triple()


def set_isa_version(module: llvm.module, arch: str) -> None:
    """Defines `__oclc_ISA_version`, from which the device libraries learn the GPU: 9010 for gfx90a."""
    _native_module(module).set_isa_version(arch)


def set_abi_version(module: llvm.module, version: int) -> None:
    """Sets the version of the code object, 500 for version 5, for the device libraries and for LLVM."""
    _native_module(module).set_abi_version(version)


def set_bool_control_constant(module: llvm.module, name: str, enable: bool) -> None:
    """Defines a switch of the device libraries, such as `__oclc_finite_only_opt`."""
    _native_module(module).set_bool_control_constant(name, bool(enable))


def cleanup_bitcode_metadata(module: llvm.module) -> None:
    """Drops the versions of Clang and OpenCL that linking a device library leaves behind."""
    _native_module(module).cleanup_bitcode_metadata()


def disable_print_inline(module: llvm.module) -> None:
    """Keeps ockl's large functions for printing from being inlined."""
    _native_module(module).disable_print_inline()


def need_extern_lib(module: llvm.module, lib: str) -> bool:
    """Whether the module calls a function of the device library `lib`. A call of CUDA's libdevice is an error."""
    return _native_module(module).need_extern_lib(lib)


def set_all_fn_arg_inreg(fn: llvm.function) -> None:
    """Marks the arguments `inreg`, so that the GPU may preload them. One that is `byref` or the like stays."""
    if not isinstance(fn, llvm.function):
        raise TypeError(f"expected an llvm.function, but got an object of type '{type(fn).__name__}'")
    fn._module.set_all_fn_arg_inreg(fn.name)
