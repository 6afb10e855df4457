"""Programs of real size and of many kinds, on which the sharding report is measured against XLA's compile."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import lax
from jax.sharding import PartitionSpec as P

from devtools.programs.common import Program, Tree, adam_state, adam_step, arg, constrain, cross_entropy, make_mesh

BF16 = jnp.bfloat16


def normalize(x: jax.Array) -> jax.Array:
    wide = x.astype(jnp.float32)
    return (wide * lax.rsqrt(jnp.mean(wide * wide, -1, keepdims=True) + 1e-6)).astype(x.dtype)


def attend(q: jax.Array, k: jax.Array, v: jax.Array, visible: jax.Array | None = None) -> jax.Array:
    scores = jnp.einsum("bthk,bshk->bhts", q, k).astype(jnp.float32) / q.shape[-1] ** 0.5
    if visible is not None:
        scores = jnp.where(visible, scores, -1e30)
    return jnp.einsum("bhts,bshk->bthk", jax.nn.softmax(scores).astype(v.dtype), v)


def block(w: Tree, x: jax.Array, mix: Callable[[jax.Array, jax.Array, jax.Array], jax.Array]) -> jax.Array:
    h = normalize(x)
    q, k, v = (jnp.einsum("btd,dhk->bthk", h, w[name]) for name in "qkv")
    x = x + jnp.einsum("bthk,hkd->btd", mix(q, k, v), w["out"])
    return x + jax.nn.gelu(normalize(x) @ w["up"]) @ w["down"]


def block_weights(
    mesh: Tree, width: int, heads: int, dtype: Tree, stack: tuple[int, ...] = (), fsdp: Tree = None
) -> Tree:
    model = "model" if "model" in mesh.shape else None
    depth = width // heads
    layouts = dict.fromkeys("qkv", ((width, heads, depth), (fsdp, model))) | {
        "out": ((heads, depth, width), (model, None, fsdp)),
        "up": ((width, 4 * width), (fsdp, model)),
        "down": ((4 * width, width), (model, fsdp)),
    }
    unstacked = (None,) * len(stack)
    return {name: arg(mesh, (*stack, *shape), P(*unstacked, *spec), dtype) for name, (shape, spec) in layouts.items()}


def generate_tokens() -> Program:
    """Samples 32 tokens in a loop, with scanned layers and a donated cache of keys and values."""
    mesh = make_mesh(data=2, model=4)

    def generate(params: Tree, cache: Tree, token: jax.Array, start: jax.Array) -> Tree:
        def step(state: Tree, position: jax.Array) -> Tree:
            cache, token = state

            def layer(x: jax.Array, own: Tree) -> Tree:
                w, kept = own
                kept = dict(kept)

                def mix(q: jax.Array, k: jax.Array, v: jax.Array) -> jax.Array:
                    kept["k"] = lax.dynamic_update_slice_in_dim(kept["k"], k, position, 1)
                    kept["v"] = lax.dynamic_update_slice_in_dim(kept["v"], v, position, 1)
                    return attend(q, kept["k"], kept["v"], jnp.arange(4096) <= position)

                return block(w, x, mix), kept

            x, cache = lax.scan(layer, params["embed"][token][:, None], (params["layers"], cache))
            token = jnp.argmax(normalize(x[:, 0]) @ params["embed"].T, -1).astype(jnp.int32)
            return (cache, token), token

        return lax.scan(step, (cache, token), start + jnp.arange(32))

    params = {"embed": arg(mesh, (32768, 2048), P("model"), BF16), "layers": block_weights(mesh, 2048, 16, BF16, (12,))}
    cache = dict.fromkeys("kv", arg(mesh, (12, 16, 4096, 16, 128), P(None, "data", None, "model"), BF16))
    token = arg(mesh, (16,), P("data"), jnp.int32)
    return Program(mesh, generate, (params, cache, token, arg(mesh, (), P(), jnp.int32)), donate=(1,))


def prefill() -> Program:
    """Reads a prompt through ten unrolled layers, with the sequence sharded between them, and returns the cache."""
    mesh = make_mesh(data=2, model=4)

    def read(params: Tree, tokens: jax.Array) -> Tree:
        cache = []

        def mix(q: jax.Array, k: jax.Array, v: jax.Array) -> jax.Array:
            cache.append((k, v))
            return attend(q, k, v, jnp.tri(2048, dtype=bool))

        x = params["embed"][tokens]
        for w in params["layers"]:
            x = block(w, constrain(x, "data", "model"), mix)
        return lax.top_k(normalize(x[:, -1]) @ params["embed"].T, 40), cache

    params = {"embed": arg(mesh, (32768, 2048), P("model"), BF16), "layers": [block_weights(mesh, 2048, 16, BF16)] * 10}
    return Program(mesh, read, (params, arg(mesh, (8, 2048), P("data"), jnp.int32)))


def diffusion_unet() -> Program:
    """Trains a U-Net to predict noise, with its kernels sharded over the batch axis."""
    mesh = make_mesh(data=8)
    widths = [128, 256, 512]

    def convolve(x: jax.Array, kernel: jax.Array, stride: int = 1) -> jax.Array:
        y = lax.conv_general_dilated(x, kernel, (stride, stride), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC"))
        return constrain(y, "data")

    def activate(x: jax.Array) -> jax.Array:
        groups = x.reshape(*x.shape[:3], 32, -1)
        return jax.nn.silu(jax.nn.standardize(groups, (1, 2, 4)).reshape(x.shape))

    def loss(params: Tree, images: jax.Array, noise: jax.Array, level: jax.Array) -> jax.Array:
        x = convolve(images + level[:, None, None, None] * noise, params["first"])
        skips = []
        for kernel in params["down"]:
            skips.append(x)
            x = convolve(activate(x), kernel, 2)
        for kernel in params["up"]:
            x = jnp.repeat(jnp.repeat(x, 2, 1), 2, 2)
            x = convolve(activate(jnp.concatenate([x, skips.pop()], -1)), kernel)
        return jnp.mean((convolve(activate(x), params["last"]) - noise) ** 2)

    def kernel(inputs: int, outputs: int) -> Tree:
        return arg(mesh, (3, 3, inputs, outputs), P(None, None, None, "data"))

    params = {
        "first": kernel(8, widths[0]),
        "down": [kernel(widths[0], widths[1]), kernel(widths[1], widths[2])],
        "up": [kernel(widths[2] + widths[1], widths[1]), kernel(widths[1] + widths[0], widths[0])],
        "last": kernel(widths[0], 8),
    }
    images = arg(mesh, (128, 64, 64, 8), P("data"))
    batch = (images, images, arg(mesh, (128,), P("data")))
    return Program(mesh, adam_step(loss), (params, adam_state(params), *batch), donate=(0, 1))


def vision_transformer() -> Program:
    """Trains a classifier of image patches, with a class token and scanned layers that are recomputed."""
    mesh = make_mesh(data=4, model=2)

    def loss(params: Tree, images: jax.Array, labels: jax.Array) -> jax.Array:
        params = jax.tree.map(lambda it: it.astype(BF16), params)
        x = lax.conv_general_dilated(
            images, params["patch"], (16, 16), "VALID", dimension_numbers=("NHWC", "HWIO", "NHWC")
        )
        x = x.reshape(len(x), -1, x.shape[-1])
        x = jnp.concatenate([jnp.broadcast_to(params["class"], x[:, :1].shape), x], 1) + params["position"]
        layer = jax.checkpoint(lambda x, w: (constrain(block(w, x, attend), "data"), None))
        x, _ = lax.scan(layer, constrain(x, "data"), params["layers"])
        return cross_entropy((normalize(x[:, 0]) @ params["head"]).astype(jnp.float32), labels)

    params = {
        "patch": arg(mesh, (16, 16, 3, 1024), P()),
        "class": arg(mesh, (1024,), P()),
        "position": arg(mesh, (197, 1024), P()),
        "layers": block_weights(mesh, 1024, 16, jnp.float32, (24,), "data"),
        "head": arg(mesh, (1024, 1000), P("data", "model")),
    }
    batch = (arg(mesh, (256, 224, 224, 3), P("data"), BF16), arg(mesh, (256,), P("data"), jnp.int32))
    return Program(mesh, adam_step(loss), (params, adam_state(params), *batch), donate=(0, 1))


def wave_stencil() -> Program:
    """A hundred steps of a wave in a box that is cut in two directions. It is periodic in one of them."""
    mesh = make_mesh(x=4, y=2)

    def advance(now: jax.Array, before: jax.Array, speed: jax.Array) -> Tree:
        def step(_: jax.Array, state: Tree) -> Tree:
            u, old = state
            walled = jnp.pad(u, ((0, 0), (1, 1), (1, 1)))
            around = walled[:, 2:, 1:-1] + walled[:, :-2, 1:-1] + walled[:, 1:-1, 2:] + walled[:, 1:-1, :-2]
            around += jnp.roll(u, 1, 0) + jnp.roll(u, -1, 0)
            return 2 * u - old + speed * (around - 6 * u), u

        now, before = lax.fori_loop(0, 100, step, (now, before))
        return now, before, jnp.sum(now * now)

    field = arg(mesh, (512, 512, 512), P("x", "y"))
    return Program(mesh, advance, (field, field, field), donate=(0, 1))


def pipeline() -> Program:
    """Trains four stages, which hand their microbatches on with `ppermute`."""
    mesh = make_mesh(stage=4, data=2)
    stages, microbatches = 4, 8

    @jax.shard_map(in_specs=(P("stage"), P(None, "data")), out_specs=P(), check_vma=False)
    def loss(params: Tree, batch: jax.Array) -> jax.Array:
        w = jax.tree.map(lambda it: it[0], params)
        stage = lax.axis_index("stage")

        def tick(state: jax.Array, time: jax.Array) -> Tree:
            x = jnp.where(stage == 0, batch[time % microbatches], state)
            y = jax.checkpoint(lambda w, x: block(w, x, attend))(w, x)
            error = jnp.where(stage == stages - 1, jnp.mean(y**2), 0)
            return lax.ppermute(y, "stage", [(it, (it + 1) % stages) for it in range(stages)]), error

        _, errors = lax.scan(tick, jnp.zeros_like(batch[0]), jnp.arange(microbatches + stages - 1))
        return lax.psum(errors.sum(), ("stage", "data"))

    shapes = block_weights(mesh, 2048, 16, jnp.float32, (stages,))
    params = jax.tree.map(lambda it: arg(mesh, it.shape, P("stage")), shapes)
    batch = arg(mesh, (microbatches, 8, 1024, 2048), P(None, "data"))
    return Program(mesh, adam_step(loss), (params, adam_state(params), batch), donate=(0, 1))


def experts() -> Program:
    """Trains two layers of experts, to which tokens are dispatched by products with one-hot tensors."""
    mesh = make_mesh(data=2, expert=4)
    count, capacity, batch = 16, 128, ("data", "expert")

    def layer(w: Tree, x: jax.Array) -> jax.Array:
        gates = jax.nn.softmax(x @ w["router"])
        chosen = jax.nn.one_hot(jnp.argmax(gates, -1), count)
        places = jax.nn.one_hot(((jnp.cumsum(chosen, 1) - 1) * chosen).astype(jnp.int32), capacity)
        dispatch = places * chosen[..., None]
        h = constrain(jnp.einsum("gsec,gsd->egcd", dispatch, x), "expert", "data")
        h = jnp.einsum("egcf,efd->egcd", jax.nn.relu(jnp.einsum("egcd,edf->egcf", h, w["up"])), w["down"])
        h = constrain(h, None, batch)
        return constrain(x + jnp.einsum("gsec,egcd->gsd", dispatch * gates[..., None], h), batch)

    def loss(params: Tree, x: jax.Array) -> jax.Array:
        for w in params:
            x = layer(w, normalize(x))
        return jnp.mean(x**2)

    weights = {
        "router": arg(mesh, (1024, count), P()),
        "up": arg(mesh, (count, 1024, 4096), P("expert", "data")),
        "down": arg(mesh, (count, 4096, 1024), P("expert", None, "data")),
    }
    params = [weights] * 2
    return Program(
        mesh, adam_step(loss), (params, adam_state(params), arg(mesh, (32, 1024, 1024), P(batch))), donate=(0, 1)
    )


def recommender() -> Program:
    """Trains tables that are sharded by rows or by columns, and a replicated network on their pairwise products."""
    mesh = make_mesh(data=8)

    def loss(params: Tree, features: jax.Array, clicks: jax.Array) -> jax.Array:
        bags = [constrain(table[features[:, it]].sum(1), "data") for it, table in enumerate(params["tables"])]
        stacked = jnp.stack(bags, 1)
        x = jnp.concatenate([jnp.einsum("bfd,bgd->bfg", stacked, stacked).reshape(len(clicks), -1), *bags], -1)
        score = jax.nn.relu(x @ params["hidden"]) @ params["out"]
        return jnp.mean(jax.nn.softplus(score) - clicks * score)

    def train(params: Tree, features: jax.Array, clicks: jax.Array) -> Tree:
        return jax.tree.map(lambda w, g: w - 0.1 * g, params, jax.grad(loss)(params, features, clicks))

    tables = [arg(mesh, (1 << 21, 128), P("data"))] * 2 + [arg(mesh, (1 << 18, 128), P(None, "data"))] * 2
    params = {"tables": tables, "hidden": arg(mesh, (528, 1024), P()), "out": arg(mesh, (1024,), P())}
    batch = (arg(mesh, (65536, 4, 8), P("data"), jnp.int32), arg(mesh, (65536,), P("data")))
    return Program(mesh, train, (params, *batch), donate=(0,))


def accumulated_long_context() -> Program:
    """Sums the gradients of four microbatches whose sequences are sharded, into a sharded optimizer state."""
    mesh = make_mesh(data=2, sequence=4)
    everywhere = ("data", "sequence")

    def loss(params: Tree, x: jax.Array) -> jax.Array:
        for w in jax.tree.map(lambda it: it.astype(BF16), params):
            x = constrain(block(w, x, attend), "data", "sequence")
        return jnp.mean(x.astype(jnp.float32) ** 2)

    def train(params: Tree, momentum: Tree, batches: jax.Array) -> Tree:
        def add(total: Tree, x: jax.Array) -> Tree:
            return jax.tree.map(jnp.add, total, jax.grad(loss)(params, x)), None

        grads, _ = lax.scan(add, jax.tree.map(jnp.zeros_like, params), batches)
        momentum = jax.tree.map(lambda m, g: constrain(0.9 * m + g, everywhere), momentum, grads)
        return jax.tree.map(lambda w, m: constrain(w - 0.01 * m), params, momentum), momentum

    params = [block_weights(mesh, 1024, 8, jnp.float32)] * 3
    momentum = jax.tree.map(lambda it: arg(mesh, it.shape, P(everywhere)), params)
    batches = arg(mesh, (4, 2, 8192, 1024), P(None, "data", "sequence"), BF16)
    return Program(mesh, train, (params, momentum, batches), donate=(0, 1))


def spectral_solver() -> Program:
    """Twenty steps of a reaction and diffusion, with the transforms along one direction at a time."""
    mesh = make_mesh(x=8)

    def advance(u: jax.Array, damping: jax.Array) -> Tree:
        def step(u: jax.Array, _: None) -> Tree:
            rows = jnp.fft.fft(u + 0.1 * u * (1 - u * u), axis=1)
            modes = jnp.fft.fft(constrain(rows, None, "x"), axis=0) * damping
            u = jnp.fft.ifft(constrain(jnp.fft.ifft(modes, axis=0), "x"), axis=1).real
            return u, jnp.sort(u.max(1))[-8:]

        return lax.scan(step, u, length=20)

    return Program(mesh, advance, (arg(mesh, (4096, 4096), P("x")), arg(mesh, (4096, 4096), P(None, "x"))))


PROGRAMS: dict[str, Callable[[], Program]] = {
    build.__name__: build
    for build in (
        generate_tokens,
        prefill,
        diffusion_unet,
        vision_transformer,
        wave_stencil,
        pipeline,
        experts,
        recommender,
        accumulated_long_context,
        spectral_solver,
    )
}
