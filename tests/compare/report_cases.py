"""Small JAX programs that each show one thing about the sharding report: `report_cases.py FOLDER` writes them there."""

import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax._src.cudnn import fused_attention_stablehlo as cudnn
from jax.ad_checkpoint import checkpoint_name
from jax.experimental import custom_partitioning as partitioning
from jax.experimental import pallas as pl
from jax.experimental.pallas import tpu as pltpu
from jax.lax import with_sharding_constraint as constrain
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P

CASES = {}


def case(build):
    CASES[build.__name__] = build
    return build


def mesh(**axes):
    devices = jax.devices()[: np.prod(list(axes.values()))]
    return Mesh(np.array(devices).reshape(*axes.values()), tuple(axes))


def arg(m, shape, *spec, dtype=jnp.float32, **placement):
    return jax.ShapeDtypeStruct(shape, dtype, sharding=NamedSharding(m, P(*spec), **placement))


def lower(m, f, *args, platform="cpu", **options):
    with jax.set_mesh(m):
        return jax.jit(f, **options).trace(*args).lower(lowering_platforms=(platform,))


@case
def host_argument():
    m = mesh(d=8)

    def step(w, moment):
        new = jax.device_put(moment[:1024], jax.memory.Space.Device) + w
        return new

    return lower(
        m, step, arg(m, (1024, 1024), "d"), arg(m, (65536, 1024), "d", memory_kind="pinned_host"), platform="tpu"
    )


@case
def host_activations():
    m = mesh(d=8)
    policy = jax.checkpoint_policies.save_and_offload_only_these_names(
        names_which_can_be_saved=[], names_which_can_be_offloaded=["h"], offload_src="device", offload_dst="pinned_host"
    )

    def layer(x, w):
        return jnp.tanh(checkpoint_name(x @ w, "h")) @ w.T, None

    def loss(ws, x):
        return lax.scan(jax.checkpoint(layer, policy=policy, prevent_cse=False), x, ws)[0].sum()

    return lower(m, jax.grad(loss), arg(m, (32, 128, 2048), None, None, "d"), arg(m, (65536, 128), "d"), platform="tpu")


@case
def ragged_all_to_all():
    m = mesh(e=8)

    def send(x, n):
        return lax.ragged_all_to_all(x, jnp.zeros_like(x), n, n, n, n, axis_name="e")

    return lower(
        m,
        jax.shard_map(send, in_specs=P("e"), out_specs=P("e"), check_vma=False),
        arg(m, (65536, 1024), "e"),
        arg(m, (64,), "e", dtype=jnp.int32),
        platform="tpu",
    )


@case
def ragged_dot():
    m = mesh(d=4, t=2)
    return lower(
        m,
        lambda x, w, n: lax.ragged_dot(x, w, n),
        arg(m, (8192, 512), "d", "t"),
        arg(m, (8, 512, 1024), None, "t", "d"),
        arg(m, (8,), dtype=jnp.int32),
        platform="tpu",
    )


@case
def pipeline_roll():
    m = mesh(stage=4, d=2)

    def run(ws, xs):
        def tick(state, x):
            state = constrain(jnp.roll(state, 1, axis=0).at[0].set(x), P("stage", "d"))
            state = jax.vmap(lambda w, h: jnp.tanh(h @ w))(ws, state)
            return state, state.sum()

        return lax.scan(tick, jnp.zeros((4, *xs.shape[1:])), xs)

    return lower(m, run, arg(m, (4, 512, 512), "stage"), arg(m, (16, 1024, 512), None, "d"))


@case
def roll():
    m = mesh(stage=8)
    return lower(m, lambda x: jnp.roll(x, 1, axis=0), arg(m, (8, 1024, 512), "stage"), out_shardings=P("stage"))


@case
def scan_over_sharded():
    m = mesh(d=8)
    return lower(
        m,
        lambda ws, x: lax.scan(lambda h, w: (jnp.tanh(h @ w), None), x, ws)[0],
        arg(m, (32, 512, 512), "d"),
        arg(m, (1024, 512), "d"),
    )


@case
def accumulate_reshape():
    m = mesh(d=8)

    def grads(w, x):
        one = jax.grad(lambda w, x: jnp.tanh(x @ w).sum())
        return lax.scan(lambda g, x: (g + one(w, x), None), jnp.zeros_like(w), x.reshape(16, -1, 256))[0]

    return lower(m, grads, arg(m, (256, 256)), arg(m, (16384, 256), "d"))


@case
def custom_partitioning():
    m = mesh(d=4, t=2)

    @partitioning.custom_partitioning
    def matmul(x, w):
        return x @ w

    def partition(mesh, args, result):
        return (
            mesh,
            lambda x, w: lax.psum(x @ w, "t"),
            NamedSharding(mesh, P("d")),
            (NamedSharding(mesh, P("d", "t")), NamedSharding(mesh, P("t"))),
        )

    matmul.def_partition(partition=partition, sharding_rule="m k, k n -> m n", reduction_factors=("k",))
    return lower(m, lambda x, w: matmul(x, w), arg(m, (4096, 512), "d", "t"), arg(m, (512, 512), "t"))


@case
def pallas_in_shard_map():
    m = mesh(d=8)

    def kernel(x, o):
        o[...] = x[...] * 2

    def f(x):
        return pl.pallas_call(kernel, out_shape=jax.ShapeDtypeStruct(x.shape, x.dtype), input_output_aliases={0: 0})(x)

    return lower(
        m,
        jax.shard_map(f, in_specs=P("d"), out_specs=P("d"), check_vma=False),
        arg(m, (8192, 1024), "d"),
        platform="tpu",
        donate_argnums=0,
    )


@case
def pallas_remote_copy():
    m = mesh(d=8)

    def kernel(x, o, sent, received):
        copy = pltpu.make_async_remote_copy(x, o, sent, received, device_id=((lax.axis_index("d") + 1) % 8,))
        copy.start()
        copy.wait()

    anywhere = pl.BlockSpec(memory_space=pl.ANY)

    def f(x):
        return pl.pallas_call(
            kernel,
            out_shape=jax.ShapeDtypeStruct(x.shape, x.dtype),
            in_specs=[anywhere],
            out_specs=anywhere,
            scratch_shapes=[pltpu.SemaphoreType.DMA] * 2,
        )(x)

    return lower(
        m,
        jax.shard_map(f, in_specs=P("d"), out_specs=P("d"), check_vma=False),
        arg(m, (8192, 1024), "d"),
        platform="tpu",
    )


@case
def cudnn_attention():
    cudnn.check_cudnn_version = lambda: 91500
    cudnn.check_compute_capability = cudnn.is_cuda_compute_capability_equal = lambda *a, **k: True
    m = mesh(d=4, t=2)
    q = arg(m, (8, 2048, 16, 128), "d", None, "t", dtype=jnp.bfloat16)

    def f(q, k, v):
        return jax.nn.dot_product_attention(q, k, v, is_causal=True, implementation="cudnn").astype(jnp.float32).sum()

    return lower(m, jax.grad(f, (0, 1, 2)), q, q, q, platform="cuda")


@case
def fp8():
    m = mesh(d=8)

    def f(x, w):
        scale = jnp.abs(w).max() / 448
        return (
            lax.dot(
                x.astype(jnp.float8_e4m3fn), (w / scale).astype(jnp.float8_e4m3fn), preferred_element_type=jnp.bfloat16
            )
            * scale
        )

    return lower(m, f, arg(m, (8192, 1024), "d", dtype=jnp.bfloat16), arg(m, (1024, 1024), "d"))


@case
def ffi_auto():
    m = mesh(d=8)

    def f(q):
        return q + jax.ffi.ffi_call("my_attention", jax.ShapeDtypeStruct(q.shape, q.dtype))(q)

    return lower(m, f, arg(m, (64, 1024, 256), "d"))


@case
def odd_table():
    m = mesh(d=8)

    def make():
        return constrain(jnp.arange(50257 * 64.0).reshape(50257, 64), P("d"))

    return lower(m, make)


@case
def hard_reshard():
    m = mesh(a=4, b=2)

    def f(x):
        h = constrain(jnp.sin(x), P("b", None, "a"))
        return constrain(jnp.cos(h), P(None, ("a", "b")))

    return lower(m, f, arg(m, (64, 64, 64), "b", None, "a"))


@case
def depthwise_conv():
    m = mesh(d=8)

    def conv(x, k):
        return lax.conv_general_dilated(
            x, k, (1, 1), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC"), feature_group_count=4
        )

    return lower(m, conv, arg(m, (16, 32, 32, 16), "d"), arg(m, (3, 3, 4, 16)), out_shardings=P("d"))


@case
def split_sharded():
    m = mesh(t=8)

    def f(x, w):
        gate, up = jnp.split(x @ w, 2, axis=-1)
        return jax.nn.silu(gate) * up

    return lower(m, f, arg(m, (4096, 256)), arg(m, (256, 4096), None, "t"))


@case
def top_k_batch():
    m = mesh(d=8)
    return lower(m, lambda x: lax.top_k(x, 2), arg(m, (8192, 64), "d"))


@case
def twice_gathered():
    m = mesh(d=8)
    return lower(
        m, lambda x, y, z, w: (x @ w, y @ w, z @ w), *[arg(m, (8192, 1024), "d")] * 3, arg(m, (1024, 1024), "d")
    )


@case
def cumsum_sequence():
    m = mesh(d=8)
    return lower(m, lambda x: jnp.cumsum(x, axis=1), arg(m, (8, 4096, 64), None, "d"))


@case
def wrapper_line():
    m = mesh(d=4, t=2)

    def pin(x, *spec):
        return constrain(x, P(*spec))

    def loss(w, x):
        h = jnp.tanh(x @ w)
        rows = pin(h, "d", None)
        columns = pin(h, None, "d")
        return jnp.sin(rows).sum() + jnp.cos(columns).sum()

    return lower(m, jax.grad(loss), arg(m, (512, 512)), arg(m, (4096, 512), "d"))


@case
def shared_dense():
    m = mesh(d=8)

    def dense(x, w):
        return x @ w

    def model(w, x):
        with jax.named_scope("attention"):
            x = jnp.tanh(dense(x, w["a"]))
        with jax.named_scope("mlp"):
            return dense(x, w["b"])

    return lower(m, model, {"a": arg(m, (512, 512), "d"), "b": arg(m, (512, 512), "d")}, arg(m, (8192, 512), "d"))


@case
def unused_axis():
    m = mesh(d=8, t=1)
    return lower(m, lambda x, w: jnp.tanh(x @ w), arg(m, (8192, 512), "d"), arg(m, (512, 512), "d"))


@case
def shard_map_resize():
    m = mesh(d=8)
    return lower(m, jax.shard_map(jnp.tanh, in_specs=P("d"), out_specs=P("d")), arg(m, (8192, 512), "d"))


@case
def cache_write():
    m = mesh(d=8)
    return lower(
        m,
        lambda c, x, i: lax.dynamic_update_slice(c, x, (0, i, 0)),
        arg(m, (8, 8192, 128), None, "d"),
        arg(m, (8, 1, 128)),
        arg(m, (), dtype=jnp.int32),
        donate_argnums=0,
    )


@case
def shift_tokens():
    m = mesh(d=8)
    return lower(
        m,
        lambda x: jnp.pad(x[:, 1:], ((0, 0), (0, 1), (0, 0))),
        arg(m, (8, 8192, 128), None, "d"),
        out_shardings=P(None, "d"),
    )


@case
def donation_mismatch():
    m = mesh(d=8)
    return lower(
        m,
        lambda w, g: constrain(jnp.sort(w - g, axis=1), P("d")),
        arg(m, (4096, 1024)),
        arg(m, (4096, 1024), "d"),
        donate_argnums=0,
    )


@case
def scan_fsdp():
    m = mesh(d=8)

    def loss(ws, x):
        return lax.scan(lambda h, w: (jnp.tanh(h @ w), None), x, ws)[0].sum()

    return lower(m, jax.grad(loss), arg(m, (8, 256, 256), None, "d"), arg(m, (4096, 256), "d"))


@case
def cast_then_gather():
    m = mesh(d=8)
    return lower(
        m,
        lambda x, w: x @ constrain(w.astype(jnp.bfloat16), P()),
        arg(m, (8192, 1024), "d", dtype=jnp.bfloat16),
        arg(m, (1024, 1024), "d"),
    )


def embedded(pin):
    m = mesh(d=8)

    def model(params, tokens):
        x = pin(params["embed"][tokens])
        return jnp.tanh(x @ params["up"]) @ params["down"]

    params = {
        "embed": arg(m, (1024, 256), None, "d"),
        "up": arg(m, (256, 256), "d"),
        "down": arg(m, (256, 256), None, "d"),
    }
    return lower(m, model, params, arg(m, (64, 128), "d", dtype=jnp.int32))


@case
def batch_lost():
    return embedded(lambda x: x)


@case
def batch_lost_fixed():
    return embedded(lambda x: constrain(x, P("d")))


@case
def accumulate_reshape_fixed():
    m = mesh(d=8)

    def grads(w, x):
        one = jax.grad(lambda w, x: jnp.tanh(x @ w).sum())
        xs = constrain(x.reshape(16, -1, 256), P(None, "d"))
        return lax.scan(lambda g, x: (g + one(w, x), None), jnp.zeros_like(w), xs)[0]

    return lower(m, grads, arg(m, (256, 256)), arg(m, (16384, 256), "d"))


@case
def cast_then_gather_fixed():
    m = mesh(d=8)

    def f(x, w):
        return x @ constrain(constrain(w.astype(jnp.bfloat16), P("d")), P())

    return lower(m, f, arg(m, (8192, 1024), "d", dtype=jnp.bfloat16), arg(m, (1024, 1024), "d"))


def descent(**options):
    m = mesh(d=8)

    def step(params, x):
        gradient = jax.grad(lambda params: jnp.tanh(x @ params["w"]).sum())(params)
        return jax.tree.map(jnp.subtract, params, gradient)

    return lower(m, step, {"w": arg(m, (1024, 1024), "d")}, arg(m, (8192, 1024), "d"), **options)


@case
def donation_missing():
    return descent()


@case
def donation_missing_fixed():
    return descent(donate_argnames="params")


def kernel_between_collectives(**axes):
    m = mesh(**axes)

    def kernel(x, o):
        o[...] = x[...] * 2

    def body(x, w):
        doubled = pl.pallas_call(kernel, out_shape=jax.ShapeDtypeStruct(x.shape, x.dtype))(x)
        return lax.psum(doubled @ lax.all_gather(w, "d", axis=1, tiled=True), "t")

    f = jax.shard_map(body, in_specs=(P("d", "t"), P("t", "d")), out_specs=P("d"), check_vma=False)
    return lower(m, f, arg(m, (4096, 1024), "d", "t"), arg(m, (1024, 512), "t", "d"), platform="tpu")


@case
def kernel_on_4_by_2():
    return kernel_between_collectives(d=4, t=2)


@case
def kernel_on_2_by_4():
    return kernel_between_collectives(d=2, t=4)


@case
def batch_of_one():
    """XLA drops the batch for each product by itself, and so gathers `x` twice."""
    m = mesh(d=8)

    def step(x, up, gate):
        return [constrain(x @ w, P(None, None, "d")) for w in (up, gate)]

    return lower(m, step, arg(m, (1, 512, 256), None, "d"), *[arg(m, (256, 4096), None, "d")] * 2)


@case
def transposed_product():
    """A transpose of several free dimensions stays apart from its product, which so follows its left operand."""
    m = mesh(d=8)

    def step(routed, x, other):
        product = jnp.einsum("bdec,btd->bect", routed, x)
        return other + product.transpose(0, 3, 1, 2)

    return lower(
        m, step, arg(m, (8, 256, 8, 4), None, None, "d"), arg(m, (8, 64, 256), "d"), arg(m, (8, 64, 8, 4), "d")
    )


@case
def recomputed():
    m = mesh(d=8)

    def loss(ws, x):
        layer = jax.checkpoint(lambda x, w: (jnp.tanh(jnp.sin(x @ w["up"]) @ w["down"]), None))
        return lax.scan(layer, x, ws)[0].sum()

    ws = {name: arg(m, (4, 256, 256), None, "d") for name in ("up", "down")}
    return lower(m, jax.grad(loss), ws, arg(m, (4096, 256), "d"), out_shardings=P(None, "d"))


if __name__ == "__main__":
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_num_cpu_devices", 8)
    jax.config.update("jax_hlo_source_file_canonicalization_regex", ".*/")
    for name, build in CASES.items():
        Path(sys.argv[1], f"{name}.mlir").write_text(build().as_text(debug_info=True))
