"""CHLO: the ops that JAX emits and that XLA expands into StableHLO."""

from __future__ import annotations

from .. import ir
from . import _chlo_ops_gen as _gen
from ._modules import extend

TYPE_CHECKING = False


def register_chlo_dialect(context: ir.Context, load: bool = True) -> None:
    """Another name for `register_dialect`."""
    _gen.register_dialect(context, load)


extend(__name__)
if TYPE_CHECKING:
    from ._chlo_ops_gen import *
