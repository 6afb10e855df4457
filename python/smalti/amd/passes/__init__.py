"""The passes of the AMD backend."""

from . import ttgpuir

__all__ = ["ttgpuir"]
