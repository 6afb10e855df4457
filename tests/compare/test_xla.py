"""XLA runs what a Rust program builds."""

import subprocess
import sys

import numpy as np

from devtools.paths import ROOT, TARGET


def test_tensor_parallel_mlp_agrees_with_numpy(tmp_path):
    artifact, inputs, outputs = tmp_path / "mlp.mlirbc", tmp_path / "in.npz", tmp_path / "out.npz"
    subprocess.run([TARGET / "debug" / "examples" / "mlp_artifact", artifact], check=True)
    random = np.random.default_rng(0)
    x, up, down = (random.normal(size=shape).astype(np.float32) for shape in [(16, 64), (64, 256), (256, 64)])
    np.savez(inputs, x, up, down)

    command = [sys.executable, "-m", "devtools.xla", artifact, inputs, outputs]
    program = subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout

    np.testing.assert_allclose(np.load(outputs)["arr_0"], np.maximum(x @ up, 0) @ down, rtol=1e-4, atol=1e-3)
    assert "num_partitions=8" in program
    assert "all-reduce" in program, "the devices along `model` must add up their partial products"
    assert "f32[64,64]" in program, "each device must hold a quarter of each weight"
