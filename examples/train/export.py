"""Writes init.jax and step.jax: the first weights and a training step of a small transformer on 2 x 2 devices."""

import sys
from pathlib import Path

import jax
import jax.numpy as jnp
from jax import Array
from jax.sharding import AxisType, NamedSharding
from jax.sharding import PartitionSpec as P

LAYERS, BATCH, SEQUENCE, VOCABULARY, WIDTH, HEADS = 2, 8, 6, 16, 16, 2
LEARNING_RATE = 0.2
WEIGHTS = {
    "embed": ((VOCABULARY, WIDTH), P("model")),
    "qkv": ((LAYERS, 3, WIDTH, HEADS, WIDTH // HEADS), P(None, None, "data", "model")),
    "out": ((LAYERS, HEADS, WIDTH // HEADS, WIDTH), P(None, "model", None, "data")),
    "up": ((LAYERS, WIDTH, 2 * WIDTH), P(None, "data", "model")),
    "down": ((LAYERS, 2 * WIDTH, WIDTH), P(None, "model", "data")),
}
type Params = dict[str, Array]


def init() -> Params:
    keys = jax.random.split(jax.random.key(0), len(WEIGHTS))
    shapes = {name: shape for name, (shape, _) in WEIGHTS.items()}
    return {name: 0.2 * jax.random.normal(key, shapes[name]) for name, key in zip(shapes, keys, strict=True)}


def normalize(x: Array) -> Array:
    return x * jax.lax.rsqrt((x * x).mean(-1, keepdims=True) + 1e-6)


def layer(x: Array, p: Params) -> tuple[Array, None]:
    q, k, v = jnp.einsum("bsw,nwhd->nbshd", normalize(x), p["qkv"])
    x += jnp.einsum("bshd,hdw->bsw", jax.nn.dot_product_attention(q, k, v, is_causal=True), p["out"])
    return x + jax.nn.gelu(normalize(x) @ p["up"]) @ p["down"], None


def loss(params: Params, tokens: Array) -> Array:
    layers = {name: value for name, value in params.items() if name != "embed"}
    x, _ = jax.lax.scan(layer, params["embed"][tokens[:, :-1]], layers)
    scores = jax.nn.log_softmax(normalize(x) @ params["embed"].T)
    return -jnp.take_along_axis(scores, tokens[:, 1:, None], axis=-1).mean()


def step(params: Params, tokens: Array) -> tuple[Params, Array]:
    value, gradients = jax.value_and_grad(loss)(params, tokens)
    return jax.tree.map(lambda weight, gradient: weight - LEARNING_RATE * gradient, params, gradients), value


def sharded() -> tuple[jax.stages.Wrapped, jax.stages.Wrapped]:
    """`init` and `step` on the first four devices."""
    mesh = jax.make_mesh((2, 2), ("data", "model"), axis_types=(AxisType.Auto,) * 2, devices=jax.devices()[:4])
    weights = {name: NamedSharding(mesh, spec) for name, (_, spec) in WEIGHTS.items()}
    batch, replicated = NamedSharding(mesh, P("data")), NamedSharding(mesh, P())
    return (
        jax.jit(init, out_shardings=weights),
        jax.jit(step, in_shardings=(weights, batch), out_shardings=(weights, replicated), donate_argnames="params"),
    )


def main() -> None:
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_num_cpu_devices", 4)
    jax.config.update("jax_hlo_source_file_canonicalization_regex", ".*/")
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent
    sharded_init, sharded_step = sharded()
    tokens = jax.ShapeDtypeStruct((BATCH, SEQUENCE + 1), jnp.int32)
    (folder / "init.jax").write_bytes(jax.export.export(sharded_init)().serialize())
    (folder / "step.jax").write_bytes(jax.export.export(sharded_step)(jax.eval_shape(init), tokens).serialize())


if __name__ == "__main__":
    main()
