"""Compares layouts and PTX with JAX's: `python -m devtools.mosaic_compare FOLDER`.

The folder has the files that `devtools.mosaic_corpus` or `devtools.pallas_kernels` write. JAX's PTX is added to it.
"""

import collections
import dataclasses
import os
import re
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from devtools import ptx_trace
from devtools.paths import CUDA_PACKAGES, ROOT
from smalti import context, ir, pallas, passmanager

CUDA = CUDA_PACKAGES / "nvidia/cu13"
MOST_REGISTERS = 1.1
# The instructions of matrices, copies and barriers.
KEY_INSTRUCTION = re.compile(r"(wgmma|tcgen05|mma|ldmatrix|stmatrix|cp|multimem|mbarrier|bar|barrier|fence)\.")


def infer(module: ir.Module) -> None:
    passmanager.PassManager.parse("builtin.module(mosaic-gpu-infer-layouts)", module.context).run(module.operation)


def layout_verdict(kernel: Path) -> str:
    """How our inference on `NAME.dialect.mlir` compares with JAX's."""
    try:
        module = ir.Module.parse(kernel.read_text(), context())
    except ir.MLIRError:
        return "invalid"
    expected = kernel.with_name(kernel.name.replace(".dialect.", ".layouts."))
    try:
        infer(module)
    except ir.MLIRError:
        return "only JAX solves" if expected.exists() else "no solution"
    if not expected.exists():
        return "only smalti solves"
    return "same" if str(module) == str(ir.Module.parse(expected.read_text(), context())) else "other layouts"


@dataclasses.dataclass
class Code:
    """What is compared of a compiled kernel."""

    ptx: str
    header: list[str]
    instructions: collections.Counter[str]
    registers: int
    spilled_bytes: int

    @classmethod
    def of(cls, ptx: str, registers: int, spilled_bytes: int) -> "Code":
        header, _, body = ptx[ptx.index(".visible .entry") :].partition("{")
        statements = re.split(r"[;{}\n]", re.sub(r"//.*", "", body))
        opcodes = (re.sub(r"^\s*(\w+:\s)?\s*(@\S+)?", "", statement).split() for statement in statements)
        return cls(
            ptx, header.split(), collections.Counter(words[0] for words in opcodes if words), registers, spilled_bytes
        )

    @classmethod
    def of_jax(cls, stem: Path) -> "Code":
        log = stem.with_suffix(".ptxas").read_text()
        registers, spilled = (int(re.findall(rf"(\d+) {unit}", log)[0]) for unit in ("registers", "bytes spill stores"))
        return cls.of(stem.with_suffix(".ptx").read_text(), registers, spilled)

    def key_instructions(self) -> dict[str, int]:
        """Within a block, `.shared` and `.shared::cta` are the same."""
        counts: collections.Counter[str] = collections.Counter()
        for opcode, count in self.instructions.items():
            if KEY_INSTRUCTION.match(opcode):
                counts[opcode.replace(".shared::cta", ".shared")] += count
        return dict(counts)

    def differences_in_traces(self, reference: "Code") -> list[str]:
        """Traces the first thread of each warp, which issues the copies, and one other thread of each warpgroup."""
        count = int(self.header[self.header.index(".maxntid") + 1].rstrip(","))
        threads = [*range(0, count, 32), *range(77, count, 128)]
        blocks = 2 if "%ctaid.x" in self.ptx and "%ctaid.x" in reference.ptx else 1
        found = (
            ptx_trace.first_difference(self.ptx, reference.ptx, thread, thread // 32 % blocks) for thread in threads
        )
        return [difference for difference in found if difference]

    def shortfalls(self, reference: "Code") -> list[str]:
        """How often an instruction stands in the code depends on unrolling, so the traces compare how often it runs."""
        only_in_one = self.key_instructions().keys() ^ reference.key_instructions().keys()
        found = [f"only one has {opcode}" for opcode in sorted(only_in_one)]
        found.extend(self.differences_in_traces(reference)[:1])
        if self.header != reference.header:
            found.append(f"the header {' '.join(self.header)}, not {' '.join(reference.header)}")
        if self.spilled_bytes and not reference.spilled_bytes:
            found.append(f"{self.spilled_bytes} spilled bytes")
        if self.registers > MOST_REGISTERS * reference.registers:
            found.append(f"{self.registers} registers, not {reference.registers}")
        return found


def arch_of(payload: Path) -> str:
    major = ir.Module.parse(payload.read_bytes(), context()).operation.attributes["mosaic_gpu.arch_major"]
    return f"sm_{ir.IntegerAttr(major).value}0a"


def compile_with_jax(payloads: Sequence[Path], folder: Path, *flags: str) -> None:
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT), str(CUDA_PACKAGES)])}
    by_arch = collections.defaultdict(list)
    for payload in payloads:
        by_arch[arch_of(payload)].append(payload)
    for arch, paths in by_arch.items():
        command: list[str | Path] = [sys.executable, "-m", "devtools.mosaic_backend", arch, folder, *paths, *flags]
        # It complains of each kernel that it cannot disassemble.
        done = subprocess.run(command, env=environment, stderr=subprocess.PIPE, text=True)
        if done.returncode:
            raise RuntimeError(done.stderr[-2000:])


def stem_of(path: Path) -> Path:
    return path.with_name(path.name.partition(".")[0])


def both_codes(payload: Path) -> tuple[Code, Code]:
    """Our code for `payload`, and JAX's, which lies beside it."""
    [kernel] = pallas.compile(payload.read_bytes(), arch_of(payload))
    return Code.of(kernel.ptx, kernel.registers or 0, kernel.spilled_bytes or 0), Code.of_jax(stem_of(payload))


def code_shortfalls(payload: Path) -> list[str]:
    try:
        ours, theirs = both_codes(payload)
    except ir.MLIRError as error:
        return [str(error)]
    return ours.shortfalls(theirs)


def having(payloads: Iterable[Path], *suffixes: str) -> list[Path]:
    return [path for path in payloads if any(stem_of(path).with_suffix(suffix).exists() for suffix in suffixes)]


def main() -> None:
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    folder = Path(sys.argv[1])
    os.environ["SMALTI_CUDA"] = str(CUDA)
    verdicts = {kernel: layout_verdict(kernel) for kernel in sorted(folder.glob("*.dialect.mlir"))}
    for kernel, verdict in verdicts.items():
        if verdict not in ("same", "no solution", "invalid"):
            print(f"{kernel.name}: {verdict}")
    print("Layouts:", dict(collections.Counter(verdicts.values())))

    payloads = sorted(folder.glob("*.serde.mlirbc"))
    compile_with_jax(sorted({*payloads} - {*having(payloads, ".ptxas", ".refusal")}), folder)
    shortfalls = {payload: code_shortfalls(payload) for payload in having(payloads, ".ptxas")}
    for payload, found in shortfalls.items():
        if found:
            print(f"{payload.name}: {'; '.join(found)}")
    alike = sum(not found for found in shortfalls.values())
    print(f"Code: JAX compiles {len(shortfalls)} of {len(payloads)} payloads, and ours is alike for {alike}")


if __name__ == "__main__":
    main()
