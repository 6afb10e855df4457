"""MLIR's layer for JAX, XLA and Triton, with the Python API of jaxlib's and Triton's bindings.

`smalti.ir`, `smalti.passmanager` and `smalti.dialects` stand in for the modules of `jaxlib.mlir`.
"""

from . import _native, ir
from ._evaluate import evaluate
from ._plan import plan
from ._shard import shard
from .interop import context, from_jaxlib, to_jaxlib, to_lowered

__all__ = ["context", "evaluate", "from_jaxlib", "ir", "plan", "shard", "to_jaxlib", "to_lowered"]
__version__ = _native.VERSION
