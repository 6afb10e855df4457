"""The cycle model as users meet it: profiles by source line, and rankings."""

import json
import subprocess
import sys

import numpy as np
import pytest
import triton
import triton.language as tl

from devtools import triton_reference
from smalti import amd
from tests.kernels import samples
from tests.kernels.launches import Case, result, source
from tests.kernels.sample_launches import SUITE
from tests.kernels.test_command import EXAMPLE, KERNEL, smalti


@triton.jit
def strided_copy(x, out, stride):
    at = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    values = tl.load(x + at * stride)
    tl.store(out + at, values)


def copy(build, stride):
    x = np.arange(4096 * stride)
    return build(strided_copy, Case((4,), dict(x=source(x, "f32"), out=result(x[::stride], "f32"), stride=stride)))


def profile(kernel, arch="gfx942", path=None):
    return json.loads(kernel.run(arch, "--profile", "--json", path=path).stdout)


@pytest.mark.parametrize("arch", ["gfx90a", "gfx950", "gfx1100"])
def test_a_strided_load_is_blamed_on_its_line(build, arch):
    dense, strided = (profile(copy(build, stride), arch) for stride in (1, 33))
    assert strided["cycles_per_workgroup"] > 4 * dense["cycles_per_workgroup"]
    worst = strided["lines"][0]
    assert (worst["file"], worst["line"]) == (__file__, strided_copy.fn.__code__.co_firstlineno + 3)
    assert worst["uncoalesced"] >= 8


def test_the_code_of_triton_is_profiled_too(build):
    kernel = build(samples.matmul_f16, SUITE.build("matmul_f16"))
    path = kernel.folder / "theirs.s"
    path.write_text(triton_reference.assemble(triton_reference.parse(kernel.path), "gfx942", kernel.case))
    ours, theirs = profile(kernel), profile(kernel, path=path)
    matrix_cycles = [each["busy"]["matrix"] * each["cycles_per_workgroup"] for each in (ours, theirs)]
    assert matrix_cycles[0] == pytest.approx(matrix_cycles[1], rel=0.05)
    assert any(line["file"].endswith("samples.py") for line in theirs["lines"])


def test_python_gives_the_profile_of_the_command(build):
    kernel = copy(build, 3)
    x, out = (kernel.case.args[name].data.copy() for name in ("x", "out"))
    estimate = amd.profile(amd.compile(kernel.path, "gfx942"), 4, x, out, 3)
    np.testing.assert_array_equal(out, kernel.case.args["out"].expected)
    assert estimate.cycles == json.loads(estimate.to_json())["cycles"] == profile(kernel)["cycles"]
    assert str(estimate) in kernel.run("gfx942", "--profile").stdout


@pytest.fixture
def launch(tmp_path):
    subprocess.run([sys.executable, EXAMPLE / "arrays.py", tmp_path], check=True)
    return ["--launch", EXAMPLE / "launch.json", "--data", tmp_path]


def test_a_launch_ranks_the_compilations(launch):
    done = smalti("compile", KERNEL, "--arch=gfx942", "--num-warps=32,1,4", "--num-stages=1,2", "--json", *launch)
    entries = json.loads(done.stdout)
    assert [entry["num_warps"] for entry in entries] == [4, 4, 1, 1, 32, 32]
    times = [entry["seconds"] for entry in entries[:4]]
    assert (done.returncode, times) == (1, sorted(times))

    flags = [f"--num-stages={entries[0]['num_stages']}", "--profile=sample", "--json"]
    assert json.loads(smalti("run", KERNEL, "--arch=gfx942", *flags, *launch).stdout)["cycles"] == entries[0]["cycles"]
    assert "Modelled cycles" in smalti("compile", KERNEL, "--arch=gfx942", *launch).stdout


def test_a_launch_that_does_not_fit_is_refused(build, launch, tmp_path):
    for arguments, message in [
        ([copy(build, 1).path], "the kernel takes 3 arguments"),
        ([KERNEL, *launch[:2]], "--launch is given 2 times for 1 files"),
        ([KERNEL, "-o", tmp_path / "a.npy"], "a.npy"),
    ]:
        done = smalti("compile", *arguments, "--arch=gfx942", *launch)
        assert (done.returncode, message in done.stderr) == (1, True), done.stderr
