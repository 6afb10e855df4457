"""The passes on the llvm dialect."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..passmanager import PassManager


def add_di_scope(pm: PassManager) -> None:
    """Adds nothing: `llvm.to_module` writes the table of lines from the locations."""
