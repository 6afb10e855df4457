"""Adds the passes on TritonGPU IR that are not AMD's own."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..passmanager import PassManager


def add_coalesce(pm: PassManager) -> None:
    """Chooses the layouts of loads and stores."""
    pm.add("tritongpu-coalesce")


def add_remove_layout_conversions(pm: PassManager) -> None:
    """Computes values in the layouts that their users need."""
    pm.add("tritongpu-remove-layout-conversions")


def add_inliner(pm: PassManager) -> None:
    """Replaces calls by the bodies of their callees."""
    pm.add("inline")


def add_canonicalizer(pm: PassManager) -> None:
    """Folds and simplifies."""
    pm.add("canonicalize")


def add_optimize_thread_locality(pm: PassManager) -> None:
    """Adds nothing: smalti lacks this optimisation, which changes no result."""


def add_combine_tensor_select_and_if(pm: PassManager) -> None:
    """Adds nothing: smalti lacks this optimisation, which changes no result."""


def add_optimize_dot_operands(pm: PassManager, hoist_layout_conversion: bool) -> None:
    """Adds nothing: `add_accelerate_matmul` lays out the operands of dots."""


def add_fuse_nested_loops(pm: PassManager) -> None:
    """Adds nothing: `add_stream_pipeline` overlaps the tiles of a loop with `flatten`."""


def add_reduce_data_duplication(pm: PassManager) -> None:
    """Adds nothing: `add_to_llvmir` chooses the way of each conversion."""


def add_allocate_shared_memory(pm: PassManager) -> None:
    """Adds nothing: `add_to_llvmir` places shared memory."""
