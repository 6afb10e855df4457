"""Compiles kernels with smalti and with Triton, and prints the tables of docs/amd-performance.md."""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

from devtools import assembly, large_launches, triton_reference
from devtools.paths import TARGET
from smalti import amd
from tests.kernels import samples
from tests.kernels.launches import Case
from tests.kernels.sample_launches import SUITE

SMALTI = TARGET / "release" / "smalti"
FOLDER = TARGET / "benchmark" / "kernels"
SUMMARIES: list[tuple[str, Callable[[Sequence[float]], float]]] = [
    ("Median", median),
    ("Geometric mean", geometric_mean),
    ("Worst", max),
]


class Kernel:
    """A folder with `kernel.ttir`, `launch.json` and its arrays."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.path = folder / "kernel.ttir"
        self.launch = json.loads((folder / "launch.json").read_text())
        self.case = Case((), {}, num_warps=self.launch["num_warps"], num_stages=self.launch["num_stages"])

    def compile(self, arch: str, *flags: str | Path) -> bytes:
        options = [f"--arch={arch}", f"--num-warps={self.case.num_warps}", f"--num-stages={self.case.num_stages}"]
        options.append(f"--device-libs={triton_reference.DEVICE_LIBS}")
        return subprocess.run([SMALTI, "compile", self.path, *options, *flags], capture_output=True, check=True).stdout


def sample(name: str) -> Kernel:
    case, folder = SUITE.build(name), FOLDER / name
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "kernel.ttir").write_text(triton_reference.triton_ir(getattr(samples, name), case))
    large = large_launches.enlarge(name, case)
    large.write_arrays(folder)
    large.write_launch(name, folder)
    return Kernel(folder)


@dataclass
class Code:
    """What one compiler has made of a kernel."""

    counts: assembly.Counts
    profile: dict[str, Any]

    @classmethod
    def measure(cls, kernel: Kernel, text: str, lds_bytes: int) -> "Code":
        code, launch = FOLDER / "code.s", FOLDER / "launch.json"
        code.write_text(text)
        launch.write_text(json.dumps(kernel.launch | {"lds_bytes": lds_bytes}))
        flags = [f"--launch={launch}", f"--data={kernel.folder}", "--profile=sample", "--json"]
        profile = subprocess.run([SMALTI, "run", code, *flags], capture_output=True, check=True).stdout
        return cls(assembly.count(text), json.loads(profile))

    def matrix_work(self) -> float:
        """That of a wave, in the whole launch."""
        return float(sum(each["count"] * assembly.matrix_work(each["text"]) for each in self.profile["instructions"]))


@dataclass
class Comparison:
    ours: Code
    theirs: Code

    @classmethod
    def of(cls, kernel: Kernel, arch: str) -> "Comparison | None":
        """`None` if the simulator finds a fault in Triton's code."""
        path = FOLDER / "ours.s"
        report = json.loads(kernel.compile(arch, "--emit=amdgcn", "--json", "-o", path))
        ours = Code.measure(kernel, path.read_text(), report["lds_bytes"])
        theirs = triton_reference.assemble_with_lds(triton_reference.parse(kernel.path), arch, kernel.case)
        try:
            return cls(ours, Code.measure(kernel, *theirs))
        except subprocess.CalledProcessError as error:
            print(f"{kernel.folder.name}, by Triton for {arch}: {error.stderr.decode()}", file=sys.stderr)
            return None

    def cycles(self) -> tuple[float, str]:
        ours, theirs = self.ours, self.theirs
        marks = {
            "w": ours.profile["waves_per_simd"] < theirs.profile["waves_per_simd"],
            "s": ours.counts.spills,
            "t": theirs.counts.spills,
        }
        ratio = ours.profile["cycles_per_workgroup"] / theirs.profile["cycles_per_workgroup"]
        return ratio, "".join(mark for mark, holds in marks.items() if holds)

    def instructions(self) -> tuple[float, str]:
        """Matrix work that several warps repeat counts once."""
        ratio = self.ours.counts.ratio_to(self.theirs.counts)
        if not (self.ours.counts.per_matrix_work and self.theirs.counts.per_matrix_work):
            return ratio, ""
        repeats = self.theirs.matrix_work() / self.ours.matrix_work()
        return (ratio, "") if 0.7 < repeats < 1.4 else (ratio / repeats, f"({ratio:.2f})")


Cell = tuple[float, str] | None


def print_table(headings: Sequence[str], rows: dict[str, list[Cell]]) -> None:
    print("| Kernel |", " | ".join(headings), "|\n|---|" + "--:|" * len(headings))
    for name, cells in rows.items():
        print(f"| {name} |", " | ".join(f"{cell[0]:.2f} {cell[1]}".strip() if cell else "" for cell in cells), "|")
    columns = [[cell[0] for cell in column if cell] for column in zip(*rows.values(), strict=True)]
    for title, summary in SUMMARIES:
        print(f"| **{title}** |", " | ".join(f"**{summary(column):.2f}**" for column in columns), "|")
    print()


def compare_code(kernels: Sequence[Kernel], archs: Sequence[str]) -> None:
    found = {kernel.folder.name: [Comparison.of(kernel, arch) for arch in archs] for kernel in kernels}
    for title, measure in [("Modelled cycles", Comparison.cycles), ("Instructions", Comparison.instructions)]:
        print(f"### {title}\n")
        print_table(archs, {name: [measure(each) if each else None for each in row] for name, row in found.items()})


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def compile_times(kernel: Kernel, runs: int) -> list[Cell]:
    options = {"num_warps": kernel.case.num_warps, "num_stages": kernel.case.num_stages}
    libraries = triton_reference.DEVICE_LIBS

    def one_run() -> Iterator[float]:
        yield seconds(lambda: amd.compile(kernel.path, "gfx942", emit=["hsaco"], device_libs=libraries, **options))
        yield seconds(lambda: kernel.compile("gfx942", "-o", "-"))
        module = triton_reference.parse(kernel.path)
        yield seconds(lambda: triton_reference.assemble(module, "gfx942", kernel.case))

    *ours, theirs = (min(column) for column in zip(*(list(one_run()) for _ in range(runs)), strict=True))
    return [(own / theirs, f"({1e3 * own:.0f} ms)") for own in ours]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", default=list(SUITE), help="samples, by default all")
    parser.add_argument("--libraries", type=Path, metavar="DIR", help="take what devtools.library_kernels has recorded")
    parser.add_argument("--tuned", action="store_true", help="of those, take the ones that are not held out")
    parser.add_argument("--arch", nargs="+", default=triton_reference.ARCHS)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", choices=["times", "code"])
    options = parser.parse_args()

    FOLDER.mkdir(parents=True, exist_ok=True)
    if options.libraries:
        folders = sorted(options.libraries.iterdir())
        kernels = [Kernel(folder) for folder in folders if folder.name.endswith("_held_out") != options.tuned]
    else:
        kernels = [sample(name) for name in options.kernels]
    if options.only != "times":
        compare_code(kernels, options.arch)
    if options.only != "code":
        print("### Compile time\n")
        rows = {kernel.folder.name: compile_times(kernel, options.runs) for kernel in kernels}
        print_table(["In a running process", "As a command"], rows)


if __name__ == "__main__":
    main()
