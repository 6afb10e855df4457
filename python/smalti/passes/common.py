"""Adds the passes that know no dialect."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..passmanager import PassManager


def add_inliner(pm: PassManager) -> None:
    """Replaces calls by the bodies of their callees."""
    pm.add("inline")


def add_canonicalizer(pm: PassManager) -> None:
    """Folds and simplifies."""
    pm.add("canonicalize")


def add_cse(pm: PassManager) -> None:
    """Merges equal ops."""
    pm.add("cse")


def add_sccp(pm: PassManager) -> None:
    """Replaces values that are constant on every path."""
    pm.add("sccp")


def add_symbol_dce(pm: PassManager) -> None:
    """Erases unused private symbols."""
    pm.add("symbol-dce")


def add_licm(pm: PassManager) -> None:
    """Moves what a loop does not change out of it."""
    pm.add("loop-invariant-code-motion")
