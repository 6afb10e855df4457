"""Run by `test_exports.py` with eight devices. Writes each program, its arguments and its results into a folder."""

import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jax import export, lax
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P

import smalti

jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_num_cpu_devices", 8)
mesh = Mesh(np.array(jax.devices()).reshape(4, 2), ("data", "model"))


def spread(shape, *axes):
    return jax.ShapeDtypeStruct(shape, "f4", sharding=NamedSharding(mesh, P(*axes)))


def layer(x, w):
    return jnp.tanh(x @ w).sum(0), jnp.mean(x, 1)


def manual(x, w):
    def body(x, w):
        return lax.psum_scatter(x @ w, "model", tiled=True), lax.all_gather(x, "data", tiled=True)

    in_specs = P("data", "model"), P("model")
    out_specs = P(("data", "model")), P(None, "model")
    return jax.shard_map(body, mesh=mesh, in_specs=in_specs, out_specs=out_specs, check_vma=False)(x, w)


def gradient(x, w):
    def loss(w):
        rows = x.shape[0]
        h = jax.nn.softmax(x @ w).reshape(rows, 4, 2).transpose(0, 2, 1).reshape(-1, 8)
        h = jnp.concatenate([h, h[::-1]])[1 : rows + 1] + jnp.arange(rows)[:, None] / rows
        h = jnp.pad(h, ((0, rows), (0, 0)))[::2]
        h, sums = lax.scan(lambda h, _: (jnp.tanh(h @ w), h.sum()), h, length=3)
        return jnp.mean(lax.cond(sums[0] > 0, lambda: h * 2, lambda: -h) ** 2)

    return jax.value_and_grad(loss)(w)


def windows(x, w):
    rows = x.shape[0]
    return (
        lax.dynamic_slice(x, ((w[0, 0] * 4).astype(int), 0), (rows // 2, 8)),
        lax.reduce_window(x, -jnp.inf, lax.max, (3, 2), (3, 2), "SAME"),
        lax.conv_general_dilated(x[None, None], w[None, None, :3, :3], (3, 1), "SAME"),
        *lax.top_k(x.T, rows // 2),
        jnp.cumsum(x, 0),
        jax.scipy.special.erf(x),
        jax.random.uniform(jax.random.key(0), x.shape),
    )


def foreign(x, w):
    """Has custom calls, and random bits that differ between implementations. So only its shapes are compared."""
    return (
        *jnp.linalg.qr(x.reshape(-1, 8, 8)),
        *lax.approx_max_k(x.T, x.shape[0] // 2),
        jax.random.bits(jax.random.key(0, impl="rbg"), x.shape),
    )


def by_platform(x):
    return lax.platform_dependent(x, cpu=lambda x: x @ x.T, default=lambda x: x[:, :32])


def two_variables(batch):
    return batch["tokens"].reshape(batch["mask"].shape[0], -1).sum(1) + batch["mask"].sum(1)


def save(folder, name, function, *arguments, **options):
    exported = export.export(jax.jit(function), **options)(*arguments)
    (folder / f"{name}.export").write_bytes(exported.serialize())
    return exported


def main(folder):
    (batch,) = export.symbolic_shape("batch")
    static = spread((16, 8), "data", "model"), spread((8, 8), "model")
    symbolic = spread((8 * batch, 8), "data", "model"), static[1]
    x, w = (np.random.default_rng(0).random(each.shape, "f4") for each in static)
    np.save(folder / "x.npy", x)
    np.save(folder / "w.npy", w)
    for function in [layer, manual, gradient, windows, foreign]:
        name = function.__name__
        save(folder, name, function, *symbolic, platforms=["cpu", "cuda"])
        np.savez(folder / f"{name}.npz", *jax.jit(function)(x, w))
    for function in [layer, manual]:
        save(folder, f"static_{function.__name__}", function, *static)

    exported = save(folder, "by_platform", by_platform, spread((32, 64), "data"), platforms=["cpu", "cuda", "tpu"])
    (folder / "by_platform.json").write_text(smalti.shard(exported, platform="tpu").to_json())

    b, t = export.symbolic_shape("b, t", constraints=["t >= 16"])
    save(
        folder, "two_variables", two_variables, {"mask": spread((4 * b, t + 1), "data"), "tokens": spread((4 * b * t,))}
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
