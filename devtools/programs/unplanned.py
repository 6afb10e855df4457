"""Train steps with no mesh and no annotation, for `smalti plan`. Each takes a `scale` for its sizes."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

Tree = Any
Step = tuple[Callable[..., Tree], tuple[Tree, ...]]


def array(*shape: int, dtype: Any = jnp.float32) -> jax.ShapeDtypeStruct:
    return jax.ShapeDtypeStruct(shape, dtype)


def with_momentum(loss: Callable[[Tree, Tree], jax.Array], params: Tree, batch: Tree) -> Step:
    def step(params: Tree, momentum: Tree, batch: Tree) -> Tree:
        value, gradients = jax.value_and_grad(loss)(params, batch)
        momentum = jax.tree.map(lambda old, gradient: 0.9 * old + gradient, momentum, gradients)
        return jax.tree.map(lambda weight, speed: weight - 0.01 * speed, params, momentum), momentum, value

    return step, (params, params, batch)


def normalize(x: jax.Array) -> jax.Array:
    return x * jax.lax.rsqrt(jnp.mean(x * x, -1, keepdims=True) + 1e-6)


def transformer(batch: int, length: int, width: int) -> Step:
    def layer(x: jax.Array, w: Tree) -> Tree:
        h = normalize(x)
        q = jnp.einsum("btd,dhk->bthk", h, w["q"])
        k = jnp.einsum("btd,dhk->bthk", h, w["k"])
        v = jnp.einsum("btd,dhk->bthk", h, w["v"])
        weights = jax.nn.softmax(jnp.einsum("bthk,bshk->bhts", q, k))
        mixed = jnp.einsum("bhts,bshk->bthk", weights, v)
        x = x + jnp.einsum("bthk,hkd->btd", mixed, w["out"])
        hidden = jax.nn.gelu(normalize(x) @ w["up"])
        return x + hidden @ w["down"], None

    def loss(params: Tree, tokens: jax.Array) -> jax.Array:
        x, _ = jax.lax.scan(jax.checkpoint(layer), params["embed"][tokens], params["layers"])
        scores = jax.nn.log_softmax(normalize(x) @ params["head"])
        return -jnp.mean(scores * jax.nn.one_hot(tokens, 8 * width))

    layers = dict.fromkeys("qkv", array(3, width, 8, width // 8)) | {
        "out": array(3, 8, width // 8, width),
        "up": array(3, width, 4 * width),
        "down": array(3, 4 * width, width),
    }
    params = {"embed": array(8 * width, width), "head": array(width, 8 * width), "layers": layers}
    return with_momentum(loss, params, array(batch, length, dtype=jnp.int32))


def many_sequences(scale: int) -> Step:
    return transformer(32, 8 * scale, 16 * scale)


def one_long_sequence(scale: int) -> Step:
    return transformer(1, 128 * scale, 16 * scale)


def few_tokens(scale: int) -> Step:
    return transformer(2, 2 * scale, 32 * scale)


def wide_layers(scale: int) -> Step:
    """Five unrolled layers, for a batch that is too small to share."""

    def loss(params: Tree, x: jax.Array) -> jax.Array:
        for w in params:
            x = x + jnp.tanh(x @ w["up"]) @ w["down"]
        return jnp.mean(x * x)

    layer = {"up": array(32 * scale, 128 * scale), "down": array(128 * scale, 32 * scale)}
    return with_momentum(loss, [layer] * 5, array(2 * scale, 32 * scale))


def experts(scale: int) -> Step:
    """Each of 8 experts takes a fixed number of the tokens of each sequence."""

    def loss(params: Tree, x: jax.Array) -> jax.Array:
        gates = jax.nn.softmax(jnp.einsum("btd,dec->btec", x, params["router"]), 1)
        routed = jnp.einsum("btec,btd->ebcd", gates, x)
        hidden = jax.nn.relu(jnp.einsum("ebcd,edf->ebcf", routed, params["up"]))
        out = jnp.einsum("ebcf,efd->ebcd", hidden, params["down"])
        return jnp.mean(jnp.square(x + jnp.einsum("btec,ebcd->btd", gates, out)))

    width, hidden = 16 * scale, 128 * scale
    params = {"router": array(width, 8, scale), "up": array(8, width, hidden), "down": array(8, hidden, width)}
    return with_momentum(loss, params, array(32, 8 * scale, width))


def convolutions(scale: int) -> Step:
    def loss(params: Tree, images: jax.Array) -> jax.Array:
        x = images
        for kernel in params["kernels"]:
            x = jax.nn.relu(
                jax.lax.conv_general_dilated(x, kernel, (1, 1), "SAME", None, None, ("NHWC", "HWIO", "NHWC"))
            )
        return jnp.mean(jnp.square(x.mean((1, 2)) @ params["head"]))

    channels = 4 * scale
    params = {"kernels": [array(3, 3, channels, channels)] * 3, "head": array(channels, 16)}
    return with_momentum(loss, params, array(32, 2 * scale, 2 * scale, channels))


STEPS: dict[str, Callable[[int], Step]] = {
    build.__name__: build
    for build in (many_sequences, one_long_sequence, few_tokens, wide_layers, experts, convolutions)
}
