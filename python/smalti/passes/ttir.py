"""Adds the passes on Triton IR."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..passmanager import PassManager


def add_rewrite_tensor_pointer(pm: PassManager) -> None:
    """Turns block pointers into pointers, with all else that `triton-prepare` does."""
    pm.add("triton-prepare")


def add_rewrite_tensor_descriptor_to_pointer(pm: PassManager) -> None:
    """Turns descriptors into pointers, with all else that `triton-prepare` does."""
    pm.add("triton-prepare")


def add_combine(pm: PassManager) -> None:
    """Simplifies. `triton-prepare` has the patterns of Triton."""
    pm.add("triton-prepare")


def add_reorder_broadcast(pm: PassManager) -> None:
    """Adds nothing: the lowering computes each distinct element of a broadcast tensor once."""


def add_loop_unroll(pm: PassManager) -> None:
    """Adds nothing: LLVM unrolls loops."""


def add_triton_licm(pm: PassManager) -> None:
    """Moves what a loop does not change out of it."""
    pm.add("loop-invariant-code-motion")


def add_loop_aware_cse(pm: PassManager) -> None:
    """Merges equal ops."""
    pm.add("cse")


def add_convert_to_ttgpuir(pm: PassManager, target: str, num_warps: int, warp_size: int, num_ctas: int) -> None:
    """Gives each tensor a layout."""
    sizes = f"num-warps={num_warps:d} threads-per-warp={warp_size:d} num-ctas={num_ctas:d}"
    pm.add(f"convert-triton-to-tritongpu{{target={target} {sizes}}}")
