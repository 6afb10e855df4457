"""Fits the constants of the time model to measured steps, and prints the table of docs/time.md.

The folder has a `measured.json`, and a program for each of its rows. The fit is least squares on the logarithms of the
times. Each constant is also pulled toward the value that it has where no row says anything about it.
"""

import argparse
import json
import lzma
import math
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median
from typing import Any

import numpy as np
from numpy.typing import NDArray

from devtools.benchmark import SMALTI

# By how much the time of a row may be off for reasons that the model does not know.
NOISE = 0.05
ROUNDS = 4
NUDGE = 0.02

Row = dict[str, Any]
Values = NDArray[np.float64]


@dataclass(frozen=True)
class Constant:
    """A key in the data of the chips whose names begin with `chips`."""

    chips: str
    section: str
    key: str
    prior: float
    spread: float
    most: float = 0.95


def constants(rows: list[Row]) -> list[Constant]:
    found = [Constant("tpu", "overlap", key, 0.5, 0.3) for key in ("activations", "network")]
    for chip in sorted({row["chip"] for row in rows}):
        matrix, attention = (0.85, 0.6) if chip.startswith("tpu") else (0.7, 0.5)
        found.append(Constant(chip, "efficiency", "matrix", matrix, 0.1))
        found.append(Constant(chip, "efficiency", "attention", attention, 0.1))
    return found


@dataclass(frozen=True)
class Model:
    smalti: Path
    programs: Path
    constants: list[Constant]

    def step(self, row: Row, values: Values) -> float:
        chip: dict[str, Any] = {"like": row["chip"]}
        for constant, value in zip(self.constants, values, strict=True):
            if row["chip"].startswith(constant.chips):
                chip.setdefault(constant.section, {})[constant.key] = value
        with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
            json.dump(chip, file)
            file.flush()
            flags = [file.name if flag == row["chip"] else flag for flag in row["flags"]]
            report = subprocess.check_output([self.smalti, "shard", self.programs / row["id"], "--json", *flags])
        return json.loads(report)["time"]["step"]

    def misfit(self, row: Row, values: Values) -> tuple[float, Values]:
        """The logarithm of the prediction over the measurement, and its slope in each constant."""
        step = self.step(row, values)
        slopes = np.zeros_like(values)
        for index, constant in enumerate(self.constants):
            if row["chip"].startswith(constant.chips):
                slopes[index] = math.log(self.step(row, values + NUDGE * np.eye(len(values))[index]) / step) / NUDGE
        return math.log(step / row["step_s"]), slopes

    def fit(self, rows: list[Row]) -> Values:
        """Gauss-Newton, from the priors."""
        priors, spreads, most = np.array([(it.prior, it.spread, it.most) for it in self.constants]).T
        values = priors
        for _ in range(ROUNDS):
            with ThreadPoolExecutor() as pool:
                misfits, slopes = map(np.array, zip(*pool.map(self.misfit, rows, [values] * len(rows)), strict=True))
            matrix = np.vstack([slopes / NOISE, np.diag(1 / spreads)])
            wanted = np.concatenate([-misfits / NOISE, (priors - values) / spreads])
            values = np.clip(values + np.linalg.lstsq(matrix, wanted)[0], 0.05, most)
        return values.round(2)


def summary(errors: list[float]) -> str:
    sizes = [abs(error) for error in errors]
    return f"mean {mean(sizes):.1%}, median {median(sizes):.1%}, worst {max(sizes):.1%}"


def report(model: Model, rows: list[Row]) -> None:
    values = model.fit(rows)
    for constant, value in zip(model.constants, values, strict=True):
        print(f"{constant.chips}: {constant.section}.{constant.key} = {value}")
    print("| Step | Measured, s | Predicted, s | Error | With its set left out |\n|---|--:|--:|--:|--:|")
    fitted, left_out = [], []
    for name in dict.fromkeys(row["set"] for row in rows):
        blind = model.fit([row for row in rows if row["set"] != name])
        for row in (row for row in rows if row["set"] == name):
            step = model.step(row, values)
            fitted.append(step / row["step_s"] - 1)
            left_out.append(model.step(row, blind) / row["step_s"] - 1)
            print(f"| `{row['id']}` | {row['step_s']:.2f} | {step:.2f} | {fitted[-1]:+.0%} | {left_out[-1]:+.0%} |")
    print(f"Fitted: {summary(fitted)}. Left out: {summary(left_out)}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--smalti", type=Path, default=SMALTI)
    flags = parser.parse_args()
    rows = [row for row in json.loads((flags.folder / "measured.json").read_text())["rows"] if row["scored"]]
    with tempfile.TemporaryDirectory() as unpacked:
        for row in rows:
            program = lzma.decompress((flags.folder / f"{row['id']}.mlir.xz").read_bytes())
            Path(unpacked, row["id"]).write_bytes(program)
        report(Model(flags.smalti, Path(unpacked), constants(rows)), rows)


if __name__ == "__main__":
    main()
