"""A module for each dialect, with the op classes, builder functions, enums and attribute classes that jaxlib has.

They are made from the op definitions on first use. A file here adds what is written by hand, and
`_NAME_ops_gen` holds the generated part alone.
"""

from __future__ import annotations

import sys

from .._registry import register_dialect, register_operation
from . import _modules

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType

__all__ = ["register_dialect", "register_operation"]

sys.meta_path.append(_modules.Finder())


def __getattr__(name: str) -> ModuleType:
    if _modules.dialect_of(name) is None:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    __import__(f"{__name__}.{name}")
    return sys.modules[f"{__name__}.{name}"]
