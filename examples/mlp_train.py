"""The model of docs/tutorials/sharding.md: a training step of 16 feed-forward layers, for 8 devices.

`python mlp_train.py slow` writes slow.mlir, and `python mlp_train.py fast` writes fast.mlir. Nothing is allocated or
compiled, so neither needs an accelerator.
"""

import sys
from pathlib import Path

import jax
import jax.numpy as jnp
from jax import Array
from jax.sharding import AxisType, NamedSharding
from jax.sharding import PartitionSpec as P

LAYERS, TOKENS, WIDTH = 16, 16384, 4096
type Params = dict[str, Array]


def layer(x: Array, weights: Params) -> tuple[Array, None]:
    return x + jax.nn.gelu(x @ weights["up"]) @ weights["down"], None


def loss(params: Params, batch: Array) -> Array:
    x, _ = jax.lax.scan(jax.checkpoint(layer), batch, params)
    return jnp.square(x.astype(jnp.float32)).mean()


def train_step(params: Params, batch: Array) -> Params:
    gradients = jax.grad(loss)(params, batch)
    return jax.tree.map(lambda weight, gradient: weight - 1e-3 * gradient, params, gradients)


def arguments(
    mesh: jax.sharding.Mesh, up: P, down: P, batch: P
) -> tuple[dict[str, jax.ShapeDtypeStruct], jax.ShapeDtypeStruct]:
    """The shapes and shardings of the arguments, which is all that JAX needs to lower the step."""

    def array(shape: tuple[int, ...], spec: P) -> jax.ShapeDtypeStruct:
        return jax.ShapeDtypeStruct(shape, jnp.bfloat16, sharding=NamedSharding(mesh, spec))

    params = {"up": array((LAYERS, WIDTH, 4 * WIDTH), up), "down": array((LAYERS, 4 * WIDTH, WIDTH), down)}
    return params, array((TOKENS, WIDTH), batch)


def slow() -> jax.stages.Lowered:
    mesh = jax.make_mesh((2, 4), ("data", "model"), axis_types=(AxisType.Auto,) * 2)
    args = arguments(mesh, up=P("data", None, "model"), down=P("data", "model"), batch=P("data"))
    return jax.jit(train_step).lower(*args)


def fast() -> jax.stages.Lowered:
    mesh = jax.make_mesh((8,), ("fsdp",), axis_types=(AxisType.Auto,))
    args = arguments(mesh, up=P(None, None, "fsdp"), down=P(None, "fsdp"), batch=P("fsdp"))
    return jax.jit(train_step, donate_argnames="params").lower(*args)


def main() -> None:
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_num_cpu_devices", 8)
    # Keeps the folder of this file out of the locations.
    jax.config.update("jax_hlo_source_file_canonicalization_regex", ".*/")
    name = sys.argv[1]
    lowered = {"slow": slow, "fast": fast}[name]()
    Path(f"{name}.mlir").write_text(lowered.as_text(debug_info=True))


if __name__ == "__main__":
    main()
