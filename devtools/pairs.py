"""Times two ways to do a job in turns, so that both times of a pair see the same load on the machine.

In its turn, each does the job twice. The first run may pay for memory that was given back while the other side ran,
which says more about the machine than about the job. So the ratios are those of the second runs, and one more column
has that of the first runs.
"""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import mean, median


def table_head(first_column: str, unit: str) -> str:
    """The lines above the rows that `Turns.row` gives."""
    columns = [f"smalti, {unit}", f"jaxlib, {unit}", "Ratio, median", "Mean", "Worst", "First runs, median"]
    return f"| {first_column} | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}"


@dataclass(frozen=True)
class Pair:
    """The times of one run of smalti and one of the reference."""

    ours: float
    theirs: float

    @property
    def speedup(self) -> float:
        return self.theirs / self.ours


@dataclass(frozen=True)
class Turns:
    """The runs of all turns, in pairs."""

    first_runs: list[Pair]
    second_runs: list[Pair]

    @property
    def speedups(self) -> list[float]:
        return [pair.speedup for pair in self.second_runs]

    def row(self, job: str, show_time: Callable[[float], str]) -> str:
        """A row under `table_head`. Its two times are medians."""
        times = [median(pair.ours for pair in self.second_runs), median(pair.theirs for pair in self.second_runs)]
        ratios = [median(self.speedups), mean(self.speedups), min(self.speedups)]
        ratios.append(median(pair.speedup for pair in self.first_runs))
        cells = [job, *map(show_time, times), *(f"{ratio:.1f}" for ratio in ratios)]
        return f"| {' | '.join(cells)} |"


def in_turns(ours: Callable[[], float], theirs: Callable[[], float], count: int) -> Turns:
    """Each function does the job once, and returns the time that it took."""
    turns = Turns([], [])
    for _ in range(count):
        our_first, our_second = ours(), ours()
        their_first, their_second = theirs(), theirs()
        turns.first_runs.append(Pair(our_first, their_first))
        turns.second_runs.append(Pair(our_second, their_second))
    return turns
