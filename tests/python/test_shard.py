"""`smalti.shard`, on text and on what JAX lowers."""

import html
import json
import subprocess
import sys

import pytest

import smalti
from devtools.paths import ROOT
from smalti import ir

PRODUCT = """
sdy.mesh @mesh = <["model"=4]>
func.func @main(%x: tensor<8x16xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"model"}]>} loc("x"),
                %w: tensor<16x4xf32> loc("<w>")) -> tensor<8x4xf32> {
  %0 = stablehlo.dot %x, %w : (tensor<8x16xf32>, tensor<16x4xf32>) -> tensor<8x4xf32> loc("model.py":3:1)
  return %0 : tensor<8x4xf32>
}"""

WITH_JAX = """
import jax, jax.numpy as jnp, smalti
from jax.sharding import AxisType, NamedSharding, PartitionSpec as P

jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_num_cpu_devices", 8)
mesh = jax.make_mesh((2, 4), ("data", "model"), axis_types=(AxisType.Auto,) * 2)

def step(x, w):
    hidden = x @ w
    return {"hidden": hidden, "sums": (hidden.sum(1), hidden.sum())}

def spread(*axes):
    return jax.ShapeDtypeStruct((16, 16), jnp.float32, sharding=NamedSharding(mesh, P(*axes)))

lowered = jax.jit(step).lower(spread("data"), spread(None, "model"))
report = smalti.shard(lowered)
assert report.output_shardings == lowered.compile().output_shardings, report.output_shardings
assert {(it.kind, it.location) for it in report.collectives} == {("all_reduce", "<string>:11")}, report
assert not report.notes

wider = smalti.shard(lowered, mesh={"data": 4}, shardings={"w": P(None, None)}).output_shardings["hidden"]
assert (wider.spec, wider.mesh.size, wider.mesh.axis_types) == (P("data"), 16, mesh.axis_types), wider

for spec in (P("model"), NamedSharding(mesh, P("model")), ("model", None), "P('model')"):
    assert smalti.shard(lowered, shardings={"w": spec}).arguments[1].dims == [["model"], []], spec
assert smalti.shard(lowered, shardings={"w": P(P.UNCONSTRAINED, ("model",))}).arguments[1].spec == "P(None, 'model')"

on_host = NamedSharding(mesh, P("data"), memory_kind="pinned_host")
offloaded = jax.jit(jnp.sin, out_shardings=on_host).lower(spread("data"))
assert smalti.shard(offloaded).output_shardings == on_host

def make():
    return jax.lax.with_sharding_constraint(jnp.zeros((8, 8)), NamedSharding(mesh, P("data")))

made = smalti.shard(jax.jit(make).lower()).output_shardings
assert made == jax.jit(make).lower().compile().output_shardings, made
assert jax.device_put(jnp.ones((8, 8)), made).sharding == made

artifact = jax.export.export(jax.jit(step))(spread("data"), spread(None, "model")).mlir_module_serialized
assert smalti.shard(artifact).traffic == report.traffic
"""


def test_the_report_is_objects_text_and_json():
    module = ir.Module.parse(PRODUCT, smalti.context())
    before, report = str(module), smalti.shard(module, why="<w>")
    assert str(module) == before
    [total] = report.collectives
    assert (total.kind, total.axes, total.bytes, total.location) == ("all_reduce", ["model"], 128, "model.py:3")
    assert (report.meshes[0].axes, report.arguments[1].dims) == ({"model": 4}, [["model"], []])
    assert report.why[0].causes[0].chain[0].location == "model.py:3"
    assert json.loads(report.to_json())["memory"]["peak"] == report.memory.peak
    assert str(smalti.shard(PRODUCT)).startswith("Mesh      model=4 (4 devices)\n")


def test_a_diff_is_with_a_report_or_a_program():
    changes = {"shardings": {"x": ("model",)}, "by": "line"}
    report = smalti.shard(PRODUCT, **changes, diff=PRODUCT)
    assert report.diff == smalti.shard(PRODUCT, **changes, diff=smalti.shard(PRODUCT)).diff
    assert [(it.name, it.before, it.after) for it in report.diff.groups] == [("model.py:3", 128, 0)]
    assert (report.diff.meshes, report.diff.tensors[0].after) == (report.meshes, "f32[8,16] P('model')")
    assert "128 B -> 0 B" in str(report)


def test_the_whole_text_has_every_collective():
    report = smalti.shard(PRODUCT)
    assert report.to_text() == str(report)
    assert "\nCollectives\n" in report.to_text(all=True)


def test_a_notebook_gets_the_page_in_a_frame():
    report = smalti.shard(PRODUCT)
    frame = report._repr_html_()
    assert frame.count("<") == 2
    assert html.unescape(frame.split('srcdoc="')[1].split('"')[0]) == report.to_html()


def test_a_wrong_option_is_an_error():
    with pytest.raises(ir.MLIRError, match='no axis "data"'):
        smalti.shard(PRODUCT, mesh={"data": 2})
    with pytest.raises(ValueError, match="expected weight, scope, caller or line"):
        smalti.shard(PRODUCT, by="size")


def test_output_shardings_are_those_of_the_compile():
    subprocess.run([sys.executable, "-c", WITH_JAX], cwd=ROOT, check=True)
