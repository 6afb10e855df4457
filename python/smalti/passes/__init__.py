"""Adds passes to a `PassManager`, with the names of Triton's `passes` bindings that its AMD backend uses.

smalti divides the work otherwise. A function for which it has no pass adds nothing, and its docstring says why.
"""

from . import common, convert, llvmir, ttgpuir, ttir

__all__ = ["common", "convert", "llvmir", "ttgpuir", "ttir"]
