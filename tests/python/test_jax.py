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
