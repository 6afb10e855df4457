"""Compiles the sample kernels with smalti and with Triton, and prints the tables of docs/amd-performance.md."""

import argparse
import resource
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from devtools import assembly, triton_reference
from devtools.paths import TARGET
from tests.kernels import samples
from tests.kernels.sample_launches import SUITE

SMALTI = TARGET / "release" / "smalti"
FOLDER = TARGET / "benchmark" / "kernels"


def cpu_seconds(work: Callable[[], object]) -> float:
    """Of this process and of those that it starts."""

    def now() -> float:
        usages = [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
        return sum(usage.ru_utime + usage.ru_stime for usage in usages)

    start = now()
    work()
    return now() - start


def smalti(path: Path, arch: str, case: Any, emit: str) -> bytes:
    launch = [f"--arch={arch}", f"--num-warps={case.num_warps}", f"--num-stages={case.num_stages}"]
    flags = [*launch, f"--device-libs={triton_reference.DEVICE_LIBS}", f"--emit={emit}", "-o", "-"]
    return subprocess.run([SMALTI, "compile", path, *flags], stdout=subprocess.PIPE, check=True).stdout


def sample(name: str) -> tuple[Path, Any]:
    case, path = SUITE.build(name), FOLDER / f"{name}.ttir"
    FOLDER.mkdir(parents=True, exist_ok=True)
    path.write_text(triton_reference.triton_ir(getattr(samples, name), case))
    return path, case


def summarize(columns: Sequence[Sequence[float]], gap: str = "") -> None:
    for title, summary in (("Geometric mean", geometric_mean), ("Worst", max)):
        print(f"| **{title}** |{gap}", " | ".join(f"**{summary(column):.2f}**" for column in columns), "|")


def compile_times(names: Sequence[str], runs: int) -> None:
    def row(name: str) -> float:
        path, case = sample(name)

        def theirs() -> float:
            module = triton_reference.parse(path)
            return cpu_seconds(lambda: triton_reference.assemble(module, "gfx942", case))

        pairs = [(cpu_seconds(lambda: smalti(path, "gfx942", case, "hsaco")), theirs()) for _ in range(runs)]
        ours, triton = (min(column) for column in zip(*pairs, strict=True))
        print(f"| {name} | {1e3 * ours:.0f} | {1e3 * triton:.0f} | {ours / triton:.2f} |", flush=True)
        return ours / triton

    print("| Kernel | smalti, ms | Triton, ms | Ratio |\n|---|--:|--:|--:|")
    summarize([[row(name) for name in names]], gap=" | |")


def instruction_counts(names: Sequence[str]) -> None:
    def cell(path: Path, arch: str, case: Any) -> tuple[float, str]:
        ours = assembly.count(smalti(path, arch, case, "amdgcn").decode())
        theirs = assembly.count(triton_reference.assemble(triton_reference.parse(path), arch, case))
        is_alike = bool(ours.per_matrix_instruction) == bool(theirs.per_matrix_instruction)
        ratio = ours.cost / theirs.cost if is_alike else ours.instructions / theirs.instructions
        marks = "s" * bool(ours.spills) + "t" * bool(theirs.spills) + "m" * (not is_alike)
        return ratio, f"{ratio:.2f} {marks}".strip()

    archs = triton_reference.ARCHS
    print("| Kernel |", " | ".join(archs), "|\n|---|" + "--:|" * len(archs))
    rows = []
    for name in names:
        path, case = sample(name)
        ratios, texts = zip(*(cell(path, arch, case) for arch in archs), strict=True)
        print(f"| {name} |", " | ".join(texts), "|", flush=True)
        rows.append(ratios)
    summarize(list(zip(*rows, strict=True)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", default=list(SUITE))
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", choices=["times", "counts"])
    options = parser.parse_args()
    if options.only != "counts":
        compile_times(options.kernels, options.runs)
    if options.only != "times":
        instruction_counts(options.kernels)


if __name__ == "__main__":
    main()
