"""The conversions to the llvm dialect. `amd.passes.ttgpuir.add_to_llvmir` does all of them, so these add nothing."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..passmanager import PassManager


def add_scf_to_cf(pm: PassManager) -> None:
    """Adds nothing: `add_to_llvmir` lowers scf."""


def add_index_to_llvmir(pm: PassManager) -> None:
    """Adds nothing: `add_to_llvmir` lowers indices."""


def add_cf_to_llvmir(pm: PassManager) -> None:
    """Adds nothing: `add_to_llvmir` lowers cf."""


def add_arith_to_llvmir(pm: PassManager) -> None:
    """Adds nothing: `add_to_llvmir` lowers arith."""
