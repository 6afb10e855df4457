"""`smalti.plan`, and the time of `smalti.shard`."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import smalti
from devtools.paths import ROOT
from smalti.planning import NothingFits

PRODUCT = """
func.func @main(%x: tensor<65536x1024xbf16> loc("x"), %w: tensor<1024x1024xbf16> loc("w")) -> tensor<65536x1024xbf16> {
  %0 = stablehlo.dot %x, %w : (tensor<65536x1024xbf16>, tensor<1024x1024xbf16>) -> tensor<65536x1024xbf16>
  return %0 : tensor<65536x1024xbf16>
}"""

ODD_ARGUMENTS = """
import jax, jax.numpy as jnp, numpy as np, smalti
from jax.sharding import AbstractMesh, PartitionSpec as P

jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_num_cpu_devices", 4)
CHIP = {"like": "v5e", "flops": {"bf16": 1e8}}

def step(x, unused, key, rate, *, w):
    return rate * x @ w + jax.random.normal(key, (256, 8))

arguments, w = (jnp.ones((256, 64)), jnp.ones(3), jax.random.key(0), 0.5), jnp.ones((64, 8))
lowered = jax.jit(step).lower(*arguments, w=w)
plan = smalti.plan(lowered, chip=CHIP, devices=4)
result = plan.lowered.compile()(*arguments, w=w)
np.testing.assert_allclose(result, step(*arguments, w=w), rtol=1e-5)
assert not result.sharding.is_fully_replicated

lowered = jax.jit(lambda x, unused, w: x @ w).lower(jnp.ones((2**16, 64)), 1.0, w)
large = smalti.plan(lowered, chip=CHIP, devices=64)
assert isinstance(large.mesh, AbstractMesh) and large.mesh.size == 64
assert [it.spec for it in large.in_shardings][1] == P()
assert smalti.shard(large.lowered, chip=CHIP).time == large.report.time
"""


@pytest.mark.parametrize(
    "name", ["many_sequences", "one_long_sequence", "few_tokens", "wide_layers", "experts", "convolutions"]
)
def test_a_plan_computes_the_same_and_its_python_gives_its_report(name):
    subprocess.run([sys.executable, Path(__file__).with_name("planned_steps.py"), name], cwd=ROOT, check=True)


def test_unused_and_keyword_arguments_and_absent_devices():
    subprocess.run([sys.executable, "-c", ODD_ARGUMENTS], cwd=ROOT, check=True)


def test_a_plan_is_objects_text_json_and_a_module():
    plan = smalti.plan(PRODUCT, chip="v5e", devices=4, topology=(2, 2))
    assert (plan.machine.topology, plan.report.arguments[0].local_shape) == ([2, 2], [16384, 1024])
    assert json.loads(plan.to_json())["candidates"][0]["step"] == plan.report.time.step
    assert str(plan).endswith(plan.python)
    assert smalti.shard(plan.module, chip="v5e").time == plan.report.time


def test_a_chip_is_a_name_a_mapping_or_a_file(tmp_path):
    faster = {"like": "v5e", "flops": {"bf16": 4e14}}
    (tmp_path / "chip.json").write_text(json.dumps(faster), encoding="utf-8-sig")
    report = smalti.shard(PRODUCT, chip=faster, diff=smalti.shard(PRODUCT, chip="v5e"))
    assert report.diff.step.after < report.diff.step.before
    assert smalti.shard(PRODUCT, chip=tmp_path / "chip.json").time == report.time
    with pytest.raises(ValueError, match="there is no chip"):
        smalti.shard(PRODUCT, chip="v9")
    with pytest.raises(ValueError, match="need a chip"):
        smalti.shard(PRODUCT, slices=2)


def test_nothing_fits():
    with pytest.raises(NothingFits, match="It would fit on 8 devices") as caught:
        smalti.plan(PRODUCT, chip="h100", devices=2, max_memory="40MiB")
    assert caught.value.plan.enough_devices == 8
