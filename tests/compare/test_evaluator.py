"""On whole JAX programs, and on their per-device forms, the evaluator gives what XLA does."""

import subprocess
import sys

from devtools.paths import ROOT

NAMES = ["uneven_shapes", "shard_map_collectives", "shard_map_partially_manual", "explicit_unreduced", "cond_switch"]


def test_programs_agree_with_xla(programs):
    command = [sys.executable, "-m", "devtools.evaluated", *(programs / f"{name}.mlir" for name in NAMES)]
    log = subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True, timeout=600).stdout
    assert log.count(" agrees: ") == len(NAMES)
