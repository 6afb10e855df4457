"""JAX lowers real programs on our bindings to the text, with locations, that it gets on jaxlib's."""

from pathlib import Path

import pytest

from devtools.bindings import LIBRARIES


@pytest.mark.parametrize(
    ("program", "fewest_files"),
    [("devtools.programs", 20), (Path(__file__).with_name("pallas_kernel.py"), 1)],
    ids=["sharded programs", "mosaic kernel"],
)
def test_lowering(python, tmp_path, program, fewest_files):
    texts = []
    for library in LIBRARIES:
        python("-m", "devtools.substitute", library, program, tmp_path / library)
        texts.append({path.name: path.read_text() for path in (tmp_path / library).iterdir()})
    theirs, ours = texts
    assert len(theirs) >= fewest_files
    assert [name for name in theirs if ours.get(name) != theirs[name]] == []


def test_jax_compiles_runs_and_exports_on_our_bindings(python):
    program = """
from smalti import jax_bindings
jax_bindings.install()
import jax, numpy as np, smalti
from jax.experimental import pallas as pl
from jax.experimental.pallas import triton as pltriton

x = np.arange(4, dtype="f4")
f = jax.jit(lambda x: jax.pure_callback(np.negative, x, x) * 2)
assert isinstance(f.lower(x).compiler_ir(), smalti.ir.Module)
print(f(x).tolist())

any_length = jax.ShapeDtypeStruct(jax.export.symbolic_shape("n"), "f4")
exported = jax.export.export(jax.jit(lambda x: (x * x).sum()))(any_length)
print(jax.grad(jax.export.deserialize(exported.serialize(vjp_order=1)).call)(x).tolist())

def kernel(x, y):
    y[...] = x[...] + x[...].sum()

call = pl.pallas_call(kernel, x, compiler_params=pltriton.CompilerParams())
hopper = jax.sharding.AbstractMesh((), (), abstract_device=jax.sharding.AbstractDevice("NVIDIA H100", None, "gpu"))
with jax.sharding.use_abstract_mesh(hopper):
    print("triton" in jax.jit(call).trace(x).lower(lowering_platforms=("cuda",)).as_text())
try:
    jax._src.lib.tpu.iota(None, [0])
except NotImplementedError as error:
    print(error)
"""
    run, gradient, has_kernel, refusal = python("-c", program).splitlines()
    assert (run, gradient, has_kernel) == ("[-0.0, -2.0, -4.0, -6.0]", "[0.0, 2.0, 4.0, 6.0]", "True")
    assert "smalti has no dialect 'tpu'" in refusal


def test_the_bindings_must_be_installed_before_jax(python):
    program = """
import jax
from smalti import jax_bindings
try:
    jax_bindings.install()
except RuntimeError as error:
    print(error)
"""
    assert "call install() before `import jax`" in python("-c", program)


def test_modules_go_to_smalti_and_back(python):
    program = """
import jax, numpy as np, smalti
from smalti import ir
from smalti.dialects import stablehlo

x = np.arange(3, dtype="f4")
lowered = jax.jit(lambda x: jax.numpy.sin(x) * 2).lower(x)
theirs, module = lowered.compiler_ir(), smalti.from_jaxlib(lowered)
for copy in (module, smalti.from_jaxlib(theirs), smalti.to_jaxlib(module)):
    assert copy.operation.get_asm(enable_debug_info=True) == theirs.operation.get_asm(enable_debug_info=True)

(sine,) = ir.get_ops_of_type(module, stablehlo.SineOp)
sine.result.replace_all_uses_with(stablehlo.negate(sine.operand, loc=sine.location, ip=ir.InsertionPoint(sine)))
sine.erase()
print(smalti.to_lowered(module, like=lowered).compile()(x).tolist())
assert np.allclose(lowered.compile()(x), np.sin(x) * 2)
try:
    smalti.to_lowered(module, like=jax.jit(abs).lower(1))
except ValueError as error:
    print(error)
"""
    result, refusal = python("-c", program).splitlines()
    assert result == "[-0.0, -2.0, -4.0]"
    assert refusal.startswith("the function 'main' must have the type (tensor<i32>) -> tensor<i32>")
