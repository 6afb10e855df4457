"""Measures smalti beside jaxlib on unrolled transformer train steps, and prints the tables of docs/performance.md."""

import argparse
import os
import re
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from devtools import reference
from devtools.pairs import in_turns, table_head
from devtools.paths import TARGET, write_programs

SMALTI = TARGET / "release" / "smalti"
FOLDER = TARGET / "benchmark"
LOCATIONS = "--mlir-print-debuginfo"
PROPAGATE = "--pass-pipeline=builtin.module(sdy-propagation-pipeline)"


@dataclass(frozen=True)
class Run:
    """One run of the smalti command, from start to exit."""

    seconds: float
    log: str


def train_step(layers: int) -> Path:
    path = FOLDER / f"gpt_train_{layers}_layers.mlir"
    if not path.exists():
        write_programs(FOLDER, f"--layers={layers}")
    return path


def run_smalti(arguments: Sequence[str | Path]) -> Run:
    with subprocess.Popen(
        [SMALTI, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        log = process.stderr.read() if process.stderr else ""
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise SystemExit(log)
    return Run(usage.ru_utime + usage.ru_stime, log)


def peak_megabytes(arguments: Sequence[str | Path]) -> float:
    """Asks GNU time, because a child's peak starts at the size of the process that forked it."""
    measured = subprocess.run(
        ["/usr/bin/time", "-f", "%M", SMALTI, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True
    )
    return int(measured.stderr.split()[-1]) * 1024 / 1e6


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def time_jaxlib(path: Path, flags: Sequence[str]) -> float:
    """Leaves out starting Python, making the context and reading the file. It verifies only at the ends, as we do."""
    source = path.read_bytes()

    def work() -> None:
        module = reference.ir.Module.parse(source)
        if PROPAGATE in flags:
            manager = reference.passmanager.PassManager.parse(PROPAGATE.partition("=")[2])
            manager.enable_verifier(False)
            manager.run(module.operation)
            module.operation.verify()
        module.operation.get_asm(binary=True, enable_debug_info=True, assume_verified=True)

    with reference.make_context():
        return cpu_seconds(work)


def step_seconds(arguments: Sequence[str | Path], steps: Sequence[str]) -> float:
    """The time that `--mlir-timing` reports for these steps."""
    rows = re.findall(r"([\d.]+) +[\d.]+% +(\S+)", run_smalti(["opt", "--mlir-timing", *arguments]).log)
    return sum(float(milliseconds) for milliseconds, step in rows if step in steps) / 1e3


def time_jaxlib_bytecode(path: Path, writing: bool) -> float:
    with reference.make_context(), open(os.devnull, "wb") as sink:
        source = path.read_bytes()
        if not writing:
            return cpu_seconds(lambda: reference.ir.Module.parse(source))
        module = reference.ir.Module.parse(source)
        return cpu_seconds(lambda: module.operation.write_bytecode(sink))


def compare(job: str, ours: Callable[[], float], theirs: Callable[[], float], runs: int) -> None:
    print(in_turns(ours, theirs, runs).row(job, lambda seconds: f"{1e3 * seconds:.0f}"), flush=True)


def beside_jaxlib(text: Path, runs: int) -> None:
    bytecode = text.with_suffix(".mlirbc")
    run_smalti(["opt", "--emit-bytecode", text, "-o", bytecode])

    def whole(job: str, flags: list[str]) -> None:
        compare(job, lambda: run_smalti(["opt", *flags, text]).seconds, lambda: time_jaxlib(text, flags), runs)

    def part(job: str, steps: list[str], writing: bool) -> None:
        arguments: list[str | Path] = ["--emit-bytecode", bytecode]
        compare(job, lambda: step_seconds(arguments, steps), lambda: time_jaxlib_bytecode(bytecode, writing), runs)

    print(table_head("Job", "ms"))
    whole("Parse, verify and print with locations", [LOCATIONS])
    whole("The same with `sdy-propagation-pipeline`", [LOCATIONS, PROPAGATE])
    part("Read and verify bytecode", ["read", "verify"], writing=False)
    part("Write bytecode", ["encode", "output"], writing=True)


def growth(layers: int, runs: int) -> None:
    print("\n| Layers | File, MB | `smalti shard`, ms | Propagating and printing, ms | Its peak, MB |")
    print("|--:|--:|--:|--:|--:|")
    for count in (layers // 4, layers, layers * 4):
        path = train_step(count)
        commands: list[list[str | Path]] = [["shard", path], ["opt", LOCATIONS, PROPAGATE, path]]
        shard, opt = (1e3 * median(run_smalti(command).seconds for _ in range(runs)) for command in commands)
        size, peak = path.stat().st_size / 1e6, peak_megabytes(commands[1])
        print(f"| {count} | {size:.1f} | {shard:.0f} | {opt:.0f} | {peak:.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--layers", type=int, default=128)
    parser.add_argument("--runs", type=int, default=21)
    options = parser.parse_args()
    beside_jaxlib(train_step(options.layers), options.runs)
    growth(options.layers, options.runs)


if __name__ == "__main__":
    main()
