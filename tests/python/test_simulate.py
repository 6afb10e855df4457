"""`triton_backend.simulate` and the plugin for pytest, in a Python that has torch."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def run_pytest(tmp_path, *flags):
    tests = Path(__file__).with_name("for_a_gpu") / "launches.py"
    command = [ROOT / "scripts" / "torch-python", "-m", "pytest", "-p", "smalti.pytest_plugin", *flags, tests]
    environment = os.environ | {"TRITON_CACHE_DIR": str(tmp_path)}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    return done.stdout + done.stderr


@pytest.mark.skipif(not shutil.which("micromamba"), reason="torch for the CPU comes from conda-forge")
def test_tests_for_a_gpu_run_only_with_the_flag(tmp_path):
    for arch in ["gfx942", "gfx1201"]:
        output = run_pytest(tmp_path, f"--simulate={arch}")
        assert "= 11 passed" in output, output
    assert "= 11 skipped" in run_pytest(tmp_path)
    assert "--simulate: the architecture 'gfx803' is not supported" in run_pytest(tmp_path, "--simulate=gfx803")
