"""Runs a seeded sample of JAX's own tests on smalti's bindings: `python -m devtools.jax_tests CHECKOUT_OF_JAX`.

The tests are shuffled, and run on jaxlib until enough have passed. Those then run on smalti. They need `hypothesis`.
This module is also the plugin for pytest that chooses the tests and records their outcomes.
"""

import argparse
import importlib
import json
import os
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from devtools.paths import ROOT

FILES = [
    "pjit_test.py",
    "shard_map_test.py",
    "export_test.py",
    "mosaic/gpu_constraints_test.py",
    "mosaic/gpu_dialect_test.py",
    "mosaic/gpu_layout_inference_test.py",
]
# The right exception is raised, with other words.
WORDING = re.compile(r'AssertionError: ".*" does not match "')
JOB_VARIABLE = "SMALTI_JAX_TESTS"


class Sample:
    """Runs the tests that a job names, or else random ones until `count` have passed."""

    def __init__(self, job: dict) -> None:
        self.job = job
        self.outcomes: dict[str, str] = {}
        self.passed = 0

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        random.Random(self.job["seed"]).shuffle(items)
        if self.job["names"] is not None:
            names = set(self.job["names"])
            items[:] = [item for item in items if item.nodeid in names]

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed:
            crash = getattr(report.longrepr, "reprcrash", None)
            self.outcomes[report.nodeid] = crash.message if crash else str(report.longrepr)
        elif report.skipped:
            self.outcomes[report.nodeid] = "skipped"
        elif report.when == "teardown" and self.outcomes.setdefault(report.nodeid, "passed") == "passed":
            self.passed += 1
            if self.passed == self.job["count"]:
                pytest.exit("the sample is complete", 0)

    def pytest_unconfigure(self) -> None:
        Path(self.job["output"]).write_text(json.dumps(self.outcomes, indent=0))


def pytest_configure(config: pytest.Config) -> None:
    # The wheel of JAX leaves out some helpers of its tests.
    for package in ("jax._src", "jax.experimental.mosaic.gpu"):
        importlib.import_module(package).__path__.append(str(config.rootpath.parent / package.replace(".", "/")))
    config.pluginmanager.register(Sample(json.loads(Path(os.environ[JOB_VARIABLE]).read_text())))


def run(library: str, checkout: Path, seed: int, count: int, names: list[str] | None) -> dict[str, str]:
    """The outcome of each test: `passed`, `skipped`, or its error."""
    with tempfile.TemporaryDirectory() as folder:
        job, output = Path(folder, "job.json"), Path(folder, "outcomes.json")
        job.write_text(json.dumps({"seed": seed, "count": count, "names": names, "output": str(output)}))
        environment = {
            **os.environ,
            JOB_VARIABLE: str(job),
            "PYTHONPATH": os.pathsep.join([str(ROOT), str(ROOT / "python"), os.environ.get("PYTHONPATH", "")]),
            "JAX_PLATFORMS": "cpu",
            "JAX_NUM_CPU_DEVICES": "8",
        }
        options = ["-q", "--tb=no", "--noconftest", "--rootdir=.", "-p", "devtools.jax_tests", "-p", "no:cacheprovider"]
        command = [sys.executable, "-m", "devtools.substitute", library, "pytest", *options, *FILES]
        subprocess.run(command, cwd=checkout / "tests", env=environment, stdout=subprocess.DEVNULL)
        return json.loads(output.read_text())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=500)
    options = parser.parse_args()
    on_jaxlib = run("jaxlib", options.checkout, options.seed, options.count, None)
    names = [name for name, outcome in on_jaxlib.items() if outcome == "passed"]
    if not names:
        raise SystemExit("no test has passed on jaxlib: they need a checkout of JAX, and the package hypothesis")
    outcomes = run("smalti", options.checkout, options.seed, options.count, names)
    worded = [name for name in names if WORDING.match(outcomes.get(name, ""))]
    counted = [name for name in names if name not in worded]
    failures = [name for name in counted if outcomes.get(name) != "passed"]
    for name in sorted(failures):
        print(f"{name}\n    {outcomes.get(name, 'not run').splitlines()[0]}")
    print(f"{len(counted) - len(failures)} of {len(counted)} pass.")
    print(f"{len(worded)} more expect jaxlib's wording of an error.")


if __name__ == "__main__":
    main()
