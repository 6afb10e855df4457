"""Sets `smalti shard` beside XLA's compile for H100s, and prints the tables of docs/sharding-report.md."""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from statistics import mean, median
from typing import Any

from devtools.benchmark import FOLDER, SMALTI, run_smalti, train_step
from devtools.paths import CUDA_PACKAGES, ROOT, write_programs


def compile_for_gpus(path: Path) -> dict[str, Any]:
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT), str(CUDA_PACKAGES)])}
    return json.loads(
        subprocess.check_output([sys.executable, "-m", "devtools.compiled", "--gpu", path], env=environment)
    )


def smalti_seconds(arguments: list[str | Path], runs: int) -> float:
    return min(run_smalti(["shard", *arguments]).seconds for _ in range(runs))


def compare(runs: int) -> None:
    """XLA's traffic is the point nearest to ours between that of its partitioner and that of its finished program."""
    write_programs(FOLDER / "workloads", "--workloads")
    print("| Program | Traffic, MiB | Of XLA's | Peak, MiB | Of XLA's | CPU time, ms | XLA's is longer by |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    traffic_errors, peak_errors, speedups = [], [], []
    for path in [ROOT / "examples" / "gpt_train.mlir", *sorted(FOLDER.glob("workloads/*.mlir"))]:
        report = json.loads(subprocess.check_output([SMALTI, "shard", path, "--json"]))
        xla = compile_for_gpus(path)
        traffic, peak = report["traffic"], report["memory"]["peak"]
        traffic_ratio = traffic / min(max(traffic, min(xla["traffic"])), max(xla["traffic"]))
        seconds = smalti_seconds([path], runs)
        traffic_errors.append(abs(traffic_ratio - 1))
        peak_errors.append(abs(peak / xla["peak"] - 1))
        speedups.append(xla["seconds"] / seconds)
        sizes = f"{traffic / 2**20:,.0f} | {traffic_ratio:.2f} | {peak / 2**20:,.0f} | {peak / xla['peak']:.2f}"
        print(f"| `{path.stem}` | {sizes} | {1e3 * seconds:.0f} | {speedups[-1]:,.0f} times |", flush=True)
    for title, errors in (("traffic", traffic_errors), ("peak", peak_errors)):
        print(f"Error of the {title}: mean {mean(errors):.1%}, median {median(errors):.1%}, worst {max(errors):.1%}")
    print(
        f"XLA's time: mean {mean(speedups):,.0f} times ours, median {median(speedups):,.0f}, least {min(speedups):,.0f}"
    )


def solving(programs: list[Path]) -> None:
    """Times reading a problem, and solving it again for other meshes."""
    command: list[str | Path] = ["cargo", "bench", "--quiet", "--package", "smalti-plan", "--bench", "solving", "--"]
    subprocess.run([*command, *(programs or [ROOT / "examples" / "gpt_train.mlir", train_step(128)])], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=["xla", "solving"])
    parser.add_argument("programs", type=Path, nargs="*", help="for solving, other programs than the examples")
    parser.add_argument("--runs", type=int, default=9)
    options = parser.parse_args()
    if options.table == "xla":
        compare(options.runs)
    else:
        solving([path.resolve() for path in options.programs])


if __name__ == "__main__":
    main()
