"""Programs of `jax.export`, with symbolic sizes and for several platforms."""

import gzip
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import smalti
from smalti import ir


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    subprocess.run([sys.executable, Path(__file__).with_name("exported_programs.py"), folder], check=True)
    return folder


def shard(folder, name, **options):
    return smalti.shard((folder / f"{name}.export").read_bytes(), **options)


def command(folder, line):
    run = subprocess.run([sys.executable, "-m", "smalti", *line.split()], cwd=folder, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return run.stdout


@pytest.mark.parametrize("name", ["layer", "manual"])
def test_the_report_is_that_of_a_static_export(folder, name):
    symbolic, static = shard(folder, name, dims={"batch": 2}), shard(folder, f"static_{name}")
    assert static.traffic > 0
    assert (symbolic.collectives, symbolic.memory.peak) == (static.collectives, static.memory.peak)
    assert (symbolic.arguments, symbolic.results) == (static.arguments, static.results)


@pytest.mark.parametrize("name", ["layer", "manual", "gradient", "windows"])
def test_the_program_with_sizes_computes_what_jax_does(folder, name):
    command(folder, f"shard {name}.export --dim batch=2 -o {name}.mlir")
    command(folder, f"eval {name}.mlir x.npy w.npy -o {name}")
    for path, wanted in zip(sorted((folder / name).iterdir()), np.load(folder / f"{name}.npz").values(), strict=True):
        np.testing.assert_allclose(np.load(path), wanted, rtol=1e-4, atol=1e-6, strict=True)


@pytest.mark.parametrize("platform", ["cpu", "cuda"])
def test_custom_calls_get_their_shapes(folder, platform):
    results = shard(folder, "foreign", dims={"batch": 2}, platform=platform).results
    assert [tuple(it.shape) for it in results] == [it.shape for it in np.load(folder / "foreign.npz").values()]


def test_one_platform_is_reported_and_named(folder):
    first = shard(folder, "by_platform")
    assert first.notes[0].startswith("The program was exported for cpu, cuda, tpu. This report is for cpu;")
    assert ([it.name for it in first.arguments], [it.count for it in first.collectives]) == (["x"], [1])

    (folder / "packed.gz").write_bytes(gzip.compress((folder / "by_platform.export").read_bytes()))
    other = json.loads(command(folder, "shard packed.gz --platform TPU --json"))
    assert other["traffic"] == 0 and "This report is for tpu" in other["notes"][0]
    # That one was made from the object, not from its bytes.
    assert other == json.loads((folder / "by_platform.json").read_text())

    with pytest.raises(ir.MLIRError, match="not exported for 'rocm', but for cpu, cuda, tpu"):
        shard(folder, "by_platform", platform="rocm")


def test_sizes_follow_from_all_variables(folder):
    report = shard(folder, "two_variables", dims={"b": 1, "t": 16}, shardings={"*mask*": "[{}, {}]"})
    shapes = {it.name: tuple(it.shape) for it in report.arguments}
    assert shapes == {"batch['mask']": (4, 17), "batch['tokens']": (64,)}
    assert report.traffic == 0


@pytest.mark.parametrize(
    ("dims", "words"),
    [
        ({}, r"exported_programs.py.*dimension 0 of the argument batch\['mask'\] is 4\*b, and b has no size"),
        ({"b": 4}, r"dimension 1 of the argument batch\['mask'\] is t \+ 1, and t has no size"),
        ({"b": 4, "t": 16, "n": 1}, "the program has no dimension n; it has b, t"),
        ({"b": 4, "t": 8}, "does not take these sizes: .*t >= 16"),
    ],
)
def test_wrong_sizes_are_explained(folder, dims, words):
    with pytest.raises(ir.MLIRError, match=words):
        shard(folder, "two_variables", dims=dims)
