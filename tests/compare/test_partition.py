"""Whole JAX programs get jaxlib's collectives, and their per-device programs compute what they do."""

import subprocess
import sys

import pytest

from devtools import reference
from devtools.paths import ROOT

BEFORE_EXPORT = (
    "func.func(chlo-legalize-to-stablehlo),sdy-import-pipeline,sdy-flatten-call-graph,symbol-dce,"
    "sdy-add-func-data-flow-edges,sdy-apply-sharding-constraints,sdy-sharding-group-import,sdy-pre-order-funcs,"
    "sdy-user-priority-propagate{keep-sharding-rules=true},func.func(sdy-sink-func-data-flow-edges),"
    "sdy-propagate-to-func-results,sdy-unflatten-call-graph,symbol-dce,sdy-insert-func-call-reshards"
)
COLLECTIVES = "enable-insert-explicit-collectives=true"
PER_DEVICE = f"{COLLECTIVES} partitioner-stage=convert-global-to-local partition-count=8"


def pipeline(options):
    return f"--pass-pipeline=builtin.module({BEFORE_EXPORT},sdy-export-pipeline{{{options}}})"


@pytest.mark.parametrize("options", [COLLECTIVES, PER_DEVICE], ids=["collectives", "per_device"])
def test_the_partitioner_prints_what_jaxlib_does(smalti, programs, options):
    # jaxlib has no per-device program for custom calls.
    for path in sorted(set(programs.glob("*.mlir")) - {programs / "linalg_custom_calls.mlir"}):
        theirs = reference.run(path.read_bytes(), [pipeline(options)])
        ours = smalti.opt(path.read_bytes(), pipeline(options))
        for our_line, their_line in zip(ours.rstrip().splitlines(), theirs.output.rstrip().splitlines(), strict=True):
            assert our_line == their_line, path.name


@pytest.mark.parametrize(
    ("processes", "names"),
    [
        (1, ["uneven_shapes", "reshape_sub_axes", "linalg_custom_calls", "shard_map_collectives", "cond_switch"]),
        (2, ["conflicting_annotations", "gpt_forward_fsdp_tp"]),
    ],
    ids=["one_process", "two_processes"],
)
def test_per_device_programs_agree_on_xla(smalti, programs, tmp_path, processes, names):
    files = []
    for name in names:
        original, per_device = programs / f"{name}.mlir", tmp_path / f"{name}.mlir"
        assert smalti.run(original.read_bytes(), "shard", "--per-device", "-o", per_device).returncode == 0
        files += [original, per_device]
    command = [sys.executable, "-m", "devtools.partitioned", f"--processes={processes}", *files]
    log = subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True, timeout=600).stdout
    assert log.count(" agrees in process ") == processes * len(names)
