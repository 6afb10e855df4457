"""Static counts from the AMDGCN assembly of one kernel. They are no measure of its run time."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

MATRIX = ("v_mfma", "v_wmma")
JUMPS = ("s_branch", "s_cbranch")
ENDS = ("s_branch", "s_endpgm", "s_setpc", "s_set_pc")


@dataclass(frozen=True)
class Counts:
    instructions: int
    matrix_instructions: int
    spills: int
    per_matrix_work: float | None
    """The instructions for each 8192 products, in the innermost loop with the most products, if a loop has any."""

    def ratio_to(self, other: "Counts") -> float:
        if self.per_matrix_work and other.per_matrix_work:
            return self.per_matrix_work / other.per_matrix_work
        return self.instructions / other.instructions


def matrix_work(instruction: str) -> float:
    """The products of an instruction, in units of an MFMA of 32 by 32 by 8."""
    shape = re.search(r"_(\d+)x(\d+)x(\d+)", instruction) if instruction.startswith(MATRIX) else None
    return math.prod(map(int, shape.groups())) / 8192 if shape else 0


def kernel_lines(text: str) -> Iterator[str]:
    [name] = re.findall(r"^\s*\.amdhsa_kernel\s+(\S+)", text, re.M)
    lines = [re.split(r";|//", line)[0].strip() for line in text.splitlines()]
    for line in lines[lines.index(f"{name}:") + 1 :]:
        if line.startswith((".Lfunc_end", ".section", ".amdhsa_kernel")):
            return
        yield line


def control_flow(text: str) -> tuple[list[list[str]], list[list[int]]]:
    """The instructions of each basic block, and its successors."""
    blocks: list[list[str]] = [[]]
    labels: dict[str, int] = {}
    for line in kernel_lines(text):
        if label := re.fullmatch(r"([\w.$]+):", line):
            blocks += [[]] if blocks[-1] and "post_getpc" not in line else []
            labels[label[1]] = len(blocks) - 1
        elif re.match(r"[a-z]", line):
            blocks[-1].append(line)
            blocks += [[]] if line.startswith(JUMPS + ENDS) else []

    def successors(index: int, block: list[str]) -> list[int]:
        targets = [labels[name] for name in re.findall(r"\.LBB\w+", " ".join(block)) if name in labels]
        falls_through = index + 1 < len(blocks) and not (block and block[-1].startswith(ENDS))
        return targets + [index + 1] * falls_through

    return blocks, [successors(index, block) for index, block in enumerate(blocks)]


def reachable(start: set[int], edges: dict[int, list[int]], wall: int) -> set[int]:
    found, pending = set(start) - {wall}, list(start - {wall})
    while pending:
        new = set(edges[pending.pop()]) - found - {wall}
        found |= new
        pending += new
    return found


def natural_loops(successors: list[list[int]]) -> list[set[int]]:
    forward, backward = dict(enumerate(successors)), defaultdict(list)
    for block, targets in forward.items():
        for target in targets:
            backward[target].append(block)
    alive, loops = reachable({0}, forward, -1), []
    for header in alive:
        latches = (set(backward[header]) & alive) - reachable({0}, forward, header)
        loops += [reachable(latches, backward, header) | {header}] if latches else []
    return loops


def count(text: str) -> Counts:
    blocks, successors = control_flow(text)

    def totals(chosen: set[int]) -> tuple[float, int]:
        lines = [line for block in chosen for line in blocks[block]]
        return sum(map(matrix_work, lines)), len(lines)

    loops = [loop for loop in natural_loops(successors) if totals(loop)[0]]
    hottest = max((totals(loop) for loop in loops if not any(inner < loop for inner in loops)), default=None)
    instructions = sum(map(len, blocks))
    matrix = sum(line.startswith(MATRIX) for block in blocks for line in block)
    spills = sum(map(int, re.findall(r"\.[sv]gpr_spill_count:\s*(\d+)", text)))
    return Counts(instructions, matrix, spills, hottest[1] / hottest[0] if hottest else None)
