"""Moves a `jax.stages.Lowered` to another mesh.

A `Lowered` has no function that could be traced again. So a stand-in with its arguments and results is lowered on the
new mesh, and then gets the planned module in place of its own.
"""

from __future__ import annotations

import math
from typing import Any

from . import ir
from .interop import to_lowered


def make_mesh(sizes: dict[str, int], slices: int) -> Any:
    """The most major positions cross the `slices`."""
    import jax
    import numpy as np
    from jax.experimental import mesh_utils
    from jax.sharding import AbstractMesh, AxisType, Mesh

    shape, names, types = tuple(sizes.values()), tuple(sizes), (AxisType.Auto,) * len(sizes)
    devices = jax.devices()[: math.prod(shape)]
    if len(devices) < math.prod(shape):
        return AbstractMesh(shape, names, axis_types=types)
    if devices[0].platform != "tpu":
        return Mesh(np.reshape(np.array(devices), shape), names, axis_types=types)
    if slices == 1:
        return jax.make_mesh(shape, names, axis_types=types, devices=devices)
    across: list[int] = []
    for size in shape:
        across.append(math.gcd(size, slices // math.prod(across)))
    within = [size // count for size, count in zip(shape, across, strict=True)]
    return Mesh(mesh_utils.create_hybrid_device_mesh(within, across, devices), names, axis_types=types)


def _used_positions(lowered: Any) -> list[int]:
    """JAX leaves the arguments that a function does not use out of its module, and has no public list of them."""
    return sorted(lowered._lowering.compile_args["kept_var_idx"])


def as_arguments(lowered: Any, shardings: list[Any], mesh: Any) -> Any:
    """The `shardings` of the module's arguments, as the function's `(args, kwargs)`. Unused ones stay whole."""
    from jax.sharding import NamedSharding, PartitionSpec

    used = _used_positions(lowered)
    # The tokens of ordered effects come first.
    known = dict(zip(used, shardings[len(shardings) - len(used) :], strict=True))
    whole = NamedSharding(mesh, PartitionSpec())
    return lowered.in_tree.unflatten([known.get(position, whole) for position in range(lowered.in_tree.num_leaves)])


def lower_again(lowered: Any, module: ir.Module, mesh: Any, in_shardings: list[Any], out_shardings: Any) -> Any:
    import jax
    from jax.extend.core import Primitive
    from jax.interpreters import mlir

    known = lowered._lowering.compile_args
    if known["host_callbacks"] or known["ordered_effects"]:
        raise ValueError("a program with callbacks must be lowered again from its source, with the plan's Python")

    opaque = Primitive("planned")
    opaque.multiple_results = True
    results = jax.tree.leaves(lowered.out_info)
    opaque.def_abstract_eval(
        lambda *_: [jax.core.ShapedArray(it.shape, it.dtype, weak_type=it.weak_type) for it in results]
    )

    def lower_opaque(context: Any, *operands: Any) -> Any:
        return jax.ffi.ffi_lowering("planned")(context, *operands)

    mlir.register_lowering(opaque, lower_opaque)

    def stand_in(*args: Any, **kwargs: Any) -> Any:
        flat = jax.tree.leaves((args, kwargs))
        return lowered.out_tree.unflatten(opaque.bind(*(flat[position] for position in _used_positions(lowered))))

    def described(aval: Any, sharding: Any) -> Any:
        return jax.ShapeDtypeStruct(aval.shape, aval.dtype, sharding=sharding, weak_type=aval.weak_type)

    args, kwargs = jax.tree.map(described, lowered.in_avals, as_arguments(lowered, in_shardings, mesh))
    infos, keyword_infos = lowered.args_info
    jitted = jax.jit(
        stand_in,
        out_shardings=out_shardings,
        donate_argnums=[position for position, info in enumerate(infos) if _is_donated(info)],
        donate_argnames=[name for name, info in keyword_infos.items() if _is_donated(info)],
    )
    use_mesh: Any = jax.set_mesh if isinstance(mesh, jax.sharding.Mesh) else jax.sharding.use_abstract_mesh
    with use_mesh(mesh):
        like = jitted.trace(*args, **kwargs).lower(lowering_platforms=tuple(lowered._lowering._platforms))
    return to_lowered(module, like)


def _is_donated(infos: Any) -> bool:
    import jax

    return any(info.donated for info in jax.tree.leaves(infos))
