"""Modules of LLVM IR for AMD GPUs, with the names of Triton's `llvm` bindings.

LLVM is found as for the `smalti` command, and runs in a worker process, so that no failure of it ends this one.
Each failure is a `RuntimeError`, also that of a step that takes longer than `SMALTI_LLVM_TIMEOUT` seconds.
"""

from __future__ import annotations

from enum import Enum

from . import _native, ir

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from os import PathLike


class optimization_level(Enum):
    """One of LLVM's standard pipelines."""

    O0 = "O0"
    O1 = "O1"
    O2 = "O2"
    O3 = "O3"
    Os = "Os"
    Oz = "Oz"


OPTIMIZE_O0, OPTIMIZE_O1, OPTIMIZE_O2, OPTIMIZE_O3, OPTIMIZE_Os, OPTIMIZE_Oz = optimization_level


class context:
    """Taken where Triton takes one. A module here is plain data, and belongs to none."""


class module:
    """A valid module, read from its text. Errors call it `name`. `str` gives the text back."""

    def __init__(self, text: str, name: str = "-") -> None:
        self._native = _native.LlvmModule(text, name)

    def get_functions(self) -> list[function]:
        """The functions, in the order of the text."""
        return [function(self, name) for name, *_ in self._native.functions()]

    def __str__(self) -> str:
        return str(self._native)


class function:
    """The function of this name in a module."""

    def __init__(self, owner: module, name: str) -> None:
        self._module, self.name = owner._native, name

    def _facts(self) -> tuple[str, bool, bool, int, list[tuple[str, str]]]:
        for facts in self._module.functions():
            if facts[0] == self.name:
                return facts
        raise RuntimeError(f"the module no longer has the function '{self.name}'")

    def is_declaration(self) -> bool:
        """Whether it has no body."""
        return self._facts()[1]

    def is_external_linkage(self) -> bool:
        """Whether other modules can see it."""
        return self._facts()[2]

    @property
    def calling_conv(self) -> int:
        """LLVM's number for its calling convention."""
        return self._facts()[3]

    @property
    def attributes(self) -> dict[str, str]:
        """Its attributes of the form `"name"="value"`."""
        return dict(self._facts()[4])

    def set_calling_conv(self, convention: int) -> None:
        """Sets the calling convention, to `amd.CALLING_CONV_AMDGPU_KERNEL` for a kernel."""
        self._module.set_calling_conv(self.name, convention)

    def add_fn_attr(self, name: str, value: str = "") -> None:
        """Adds the attribute `"name"="value"`. With no value, a keyword such as `noinline` is added as such."""
        self._module.add_fn_attr(self.name, name, value)

    def remove_fn_attr(self, name: str) -> None:
        """Removes an attribute, if the function has it."""
        self._module.remove_fn_attr(self.name, name)

    def add_fn_target_feature(self, feature: str) -> None:
        """Sets the attribute `target-features`, such as `+xnack`."""
        self.add_fn_attr("target-features", feature)


def _native_module(given: module) -> _native.LlvmModule:
    if not isinstance(given, module):
        raise TypeError(f"expected an llvm.module, but got an object of type '{type(given).__name__}'")
    return given._native


def _check_target(triple: str = _native.TARGET_TRIPLE, flags: Sequence[str] = ()) -> None:
    if triple != _native.TARGET_TRIPLE:
        raise ValueError(f"the only target triple is '{_native.TARGET_TRIPLE}', not '{triple}'")
    if flags:
        raise ValueError(f"flags for LLVM are not supported, but {list(flags)} were given")


def init_targets() -> None:
    """Has nothing to do: LLVM is loaded when it is first needed."""


def to_module(mod: ir.Module, ctx: context | None = None) -> module:
    """Translates a module of the llvm dialect, as the passes from `amd.passes.ttgpuir.add_to_llvmir` on leave it."""
    return module(_native.to_llvm_ir(mod))


def attach_datalayout(mod: module, triple: str, proc: str, features: str) -> None:
    """Sets the triple and the data layout of the GPU `proc`."""
    _check_target(triple)
    _native_module(mod).attach_datalayout(proc, features)


def link_extern_libs(mod: module, paths: Iterable[str | PathLike[str]]) -> None:
    """Links what the module needs from these files of bitcode, in order."""
    _native_module(mod).link_extern_libs(paths)


def optimize_module(
    mod: module,
    opt: optimization_level,
    arch: str,
    features: str = "",
    flags: Sequence[str] = (),
    enable_fp_fusion: bool = False,
) -> None:
    """Optimises the module for the GPU `arch`. Floats fuse where they have the flag `contract`, and only there."""
    _check_target(flags=flags)
    _native_module(mod).optimize(arch, features, f"default<{optimization_level(opt).value}>")


def translate_to_asm(
    llvm_ir: str,
    triple: str,
    proc: str,
    features: str,
    flags: Sequence[str],
    enable_fp_fusion: bool,
    is_object: bool,
) -> str | bytes:
    """The AMDGCN text of some LLVM IR, or its relocatable object. Floats fuse where they have the flag `contract`."""
    _check_target(triple, flags)
    assembly = module(llvm_ir)._native.emit_assembly(proc, features)
    return _native.assemble_amdgcn(assembly, proc, features) if is_object else assembly
