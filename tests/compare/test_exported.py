"""A file that `jax.export` has serialized opens like the module in it."""

import subprocess
import sys

EXPORT = """
import sys, jax, jax.numpy as jnp
from jax import export
from jax.sharding import AbstractMesh, NamedSharding, PartitionSpec
by_rows = NamedSharding(AbstractMesh((4,), ("data",)), PartitionSpec("data"))
x = jax.ShapeDtypeStruct((8, 4), jnp.float32, sharding=by_rows)
sys.stdout.buffer.write(export.export(jax.jit(lambda x: jnp.tanh(x).sum(0)), platforms=["cpu"])(x).serialize())
"""


def test_an_exported_function_is_read_and_sharded(smalti):
    exported = subprocess.run([sys.executable, "-c", EXPORT], stdout=subprocess.PIPE, check=True).stdout
    assert b"stablehlo.tanh" in smalti.opt(exported, "--deserialize")
    assert b"all_reduce" in smalti.run(exported, "shard", "--json").stdout
    assert smalti.run(exported[: len(exported) // 2], "opt").returncode == 1
