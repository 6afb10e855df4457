"""Writes gpt_train.mlir: one training step of a 1.3-billion-parameter transformer on 4 x 2 devices.

Nothing is allocated or compiled. Only the parameters and the tokens are annotated; the optimizer's state is not.
"""

from pathlib import Path

import jax
import jax.numpy as jnp
from jax import Array
from jax.sharding import AxisType, NamedSharding
from jax.sharding import PartitionSpec as P

LAYERS, BATCH, SEQUENCE, VOCABULARY, WIDTH, HEADS = 24, 32, 2048, 50304, 2048, 16
type Params = dict[str, Array]


def normalize(x: Array) -> Array:
    return x * jax.lax.rsqrt((x * x).mean(-1, keepdims=True) + 1e-6)


def layer(x: Array, p: Params) -> tuple[Array, None]:
    q, k, v = jnp.einsum("bsw,nwhd->nbshd", normalize(x), p["qkv"])
    x += jnp.einsum("bshd,hdw->bsw", jax.nn.dot_product_attention(q, k, v, is_causal=True), p["out"])
    x += jax.nn.gelu(normalize(x) @ p["up"]) @ p["down"]
    return jax.lax.with_sharding_constraint(x, P("data")), None


def loss(params: Params, tokens: Array) -> Array:
    layers = {name: value for name, value in params.items() if name != "embed"}
    x, _ = jax.lax.scan(jax.checkpoint(layer), params["embed"][tokens[:, :-1]], layers)
    scores = jax.nn.log_softmax(normalize(x) @ params["embed"].T)
    return -jnp.take_along_axis(scores, tokens[:, 1:, None], axis=-1).mean()


def train_step(params: Params, momentum: Params, tokens: Array) -> dict[str, Params | Array]:
    value, gradients = jax.value_and_grad(loss)(params, tokens)
    momentum = jax.tree.map(lambda old, gradient: 0.9 * old + gradient, momentum, gradients)
    params = jax.tree.map(lambda weight, step: weight - 1e-3 * step, params, momentum)
    return {"params": params, "momentum": momentum, "loss": value}


def main() -> None:
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_num_cpu_devices", 8)
    jax.config.update("jax_hlo_source_file_canonicalization_regex", ".*/")
    mesh = jax.make_mesh((4, 2), ("data", "model"), axis_types=(AxisType.Auto,) * 2)

    def weight(shape: tuple[int, ...], *axes: str | None) -> jax.ShapeDtypeStruct:
        return jax.ShapeDtypeStruct(shape, jnp.float32, sharding=NamedSharding(mesh, P(*axes)))

    params = {
        "embed": weight((VOCABULARY, WIDTH), "model", "data"),
        "qkv": weight((LAYERS, 3, WIDTH, HEADS, WIDTH // HEADS), None, None, "data", "model"),
        "out": weight((LAYERS, HEADS, WIDTH // HEADS, WIDTH), None, "model", None, "data"),
        "up": weight((LAYERS, WIDTH, 4 * WIDTH), None, "data", "model"),
        "down": weight((LAYERS, 4 * WIDTH, WIDTH), None, "model", "data"),
    }
    momentum = {name: jax.ShapeDtypeStruct(value.shape, value.dtype) for name, value in params.items()}
    tokens = jax.ShapeDtypeStruct((BATCH, SEQUENCE + 1), jnp.int32, sharding=NamedSharding(mesh, P("data")))
    with jax.set_mesh(mesh):
        lowered = jax.jit(train_step).lower(params, momentum, tokens)
    Path(__file__).with_suffix(".mlir").write_text(lowered.as_text(debug_info=True))


if __name__ == "__main__":
    main()
