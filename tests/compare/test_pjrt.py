"""The examples and the command on PJRT plugins: the pinned one for the CPU, and stand-ins that are built from it."""

import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from devtools.paths import CPU_PLUGIN, CUDA_PACKAGES, ROOT, TARGET

pytestmark = pytest.mark.skipif(not CPU_PLUGIN.exists(), reason="there is no plugin for this kind of machine")

SMALTI = TARGET / "debug/smalti"
EXAMPLES = TARGET / "debug/examples"
PLAIN = {name: value for name, value in os.environ.items() if name != "SMALTI_PJRT"}
DOUBLE = """func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = stablehlo.add %x, %x : tensor<2xf32>
  return %0 : tensor<2xf32>
}"""
TRAIN_IN_JAX = """
import jax, numpy as np, sys
jax.config.update("jax_num_cpu_devices", 4)
from examples.train import export
init, step = export.sharded()
params = init()
for number in range(int(sys.argv[1])):
    tokens = (5 * number + np.arange(8)[:, None] + 3 * np.arange(7)) % 16
    params, loss = step(params, tokens.astype(np.int32))
    print(float(loss))
"""


def build_plugin(folder, *flags):
    source, library = Path(__file__).parent / "plugins/joining.c", folder / "plugin.so"
    include = CPU_PLUGIN.parent / "include"
    subprocess.run(
        ["cc", "-shared", "-fPIC", f"-I{include}", f'-DREAL_PLUGIN="{CPU_PLUGIN}"', *flags, source, "-o", library],
        check=True,
    )
    return library


def start(command, **variables):
    environment = {**PLAIN, **{name: str(value) for name, value in variables.items()}}
    return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def start_job(command, plugin):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    # The second process starts first, and so has to wait.
    places = ["1/2", "0/2"]
    return [start(command, SMALTI_PJRT=plugin, SMALTI_COORDINATOR=address, SMALTI_PROCESS=place) for place in places]


def output(process):
    printed, errors = process.communicate(timeout=600)
    assert process.returncode == 0, errors
    return printed


def refusal(process):
    _, errors = process.communicate(timeout=600)
    assert process.returncode == 1, errors
    return errors


def numbers(text):
    return np.array([[float(number) for number in re.findall(r"-?[\d.]+", line)] for line in text.splitlines()])


def on_every_engine(example, folder):
    """What an example prints on the evaluator, after a check that a plugin and each process of a job print the same."""
    command = [EXAMPLES / example]
    others = [start(command, SMALTI_PJRT=CPU_PLUGIN), *start_job(command, build_plugin(folder))]
    expected = numbers(output(start(command)))
    for process in others:
        np.testing.assert_allclose(numbers(output(process)), expected, rtol=1e-4)
    return expected


def test_generation_gives_the_same_tokens_on_every_engine(tmp_path):
    lines = on_every_engine("generate", tmp_path)
    assert len(lines) == 12 and len(set(lines[:, 1])) > 2


def test_training_has_the_losses_of_jax_on_every_engine(tmp_path):
    losses = on_every_engine("train", tmp_path)[:, 1]
    command = [sys.executable, "-c", TRAIN_IN_JAX, str(len(losses))]
    np.testing.assert_allclose(losses, numbers(subprocess.check_output(command, cwd=ROOT, text=True))[:, 0], rtol=1e-4)
    assert losses[-1] < losses[0] / 10


def test_ten_thousand_steps_leak_nothing():
    # A leak of the smallest allocation in each step would be 312 KiB, and one for each buffer 12 MiB.
    growths = (
        int(output(start([EXAMPLES / "pjrt_steps", "10", "10000"], SMALTI_PJRT=CPU_PLUGIN)).split()[1])
        for _ in range(3)
    )
    assert any(kib < 256 for kib in growths)


@pytest.fixture
def evaluate(tmp_path):
    """The command that runs a program on [1, 2], without the path of the plugin."""
    (tmp_path / "double.mlir").write_text(DOUBLE)
    np.save(tmp_path / "x.npy", np.array([1, 2], np.float32))
    return [SMALTI, "eval", tmp_path / "double.mlir", tmp_path / "x.npy", "--pjrt"]


def test_a_missing_foreign_or_old_plugin_is_named(tmp_path, evaluate):
    assert "absent.so: it cannot be opened" in refusal(start([*evaluate, tmp_path / "absent.so"]))
    foreign = build_plugin(tmp_path, "-DGetPjrtApi=other")
    assert "it is no PJRT plugin" in refusal(start([*evaluate, foreign]))
    old = build_plugin(tmp_path, "-DMINOR_VERSION=40")
    assert "it has version 0.40 of PJRT's interface, and 0.81 or a later" in refusal(start([*evaluate, old]))


def test_a_program_for_one_device_runs_in_each_process(tmp_path, evaluate):
    plugin = build_plugin(tmp_path)
    for process in start_job([*evaluate, plugin], plugin):
        assert output(process) == output(start(evaluate[:-1]))


def test_a_job_that_cannot_be_is_refused(tmp_path, evaluate):
    for process in start_job([*evaluate, CPU_PLUGIN], CPU_PLUGIN):
        assert "cannot join several processes" in refusal(process)
    command = [*evaluate, CPU_PLUGIN]
    assert "needs both" in refusal(start(command, SMALTI_PROCESS="0/2"))
    for place, cause in [("2/2", "has no process 2"), ("1", "as in 0/2"), ("0/2", "cannot coordinate a job at")]:
        assert cause in refusal(start(command, SMALTI_PROCESS=place, SMALTI_COORDINATOR="127.0.0.1"))


def test_a_result_with_pieces_in_another_process_is_not_joined(tmp_path, evaluate):
    sharded = DOUBLE.replace("%x: tensor<2xf32>", '%x: tensor<2xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"a"}]>}')
    (tmp_path / "double.mlir").write_text(f'sdy.mesh @mesh = <["a"=2]>\n{sharded}')
    plugin = build_plugin(tmp_path)
    for process in start_job([*evaluate, plugin], plugin):
        assert "other processes hold pieces of this tensor<2xf32>" in refusal(process)


def test_the_doctor_lists_the_plugins_in_python_packages(tmp_path):
    (tmp_path / "lib/python3.13").mkdir(parents=True)
    (tmp_path / "lib/python3.13/site-packages").symlink_to(CUDA_PACKAGES)
    assert "xla_cuda_plugin.so is installed" in output(start([SMALTI, "doctor"], VIRTUAL_ENV=tmp_path))
    both = output(start([SMALTI, "doctor"], VIRTUAL_ENV=tmp_path, SMALTI_PJRT=CPU_PLUGIN))
    assert "(interface 0.81, StableHLO 1.13.3)" in both and "xla_cuda_plugin.so is installed too" in both
