"""Writes a launch of linear.py into a folder: random arrays, NumPy's result, and tileN.json for each tile size N."""

import argparse
import json
import math
from pathlib import Path

import numpy as np

TILES = (32, 64, 128)


def write_arrays(folder: Path, m: int, n: int, k: int) -> None:
    random = np.random.default_rng(0)
    x = random.standard_normal((m, k), np.float32).astype(np.float16)
    w = random.standard_normal((k, n), np.float32).astype(np.float16)
    b = random.standard_normal(n, np.float32)
    expected = np.maximum(x.astype(np.float32) @ w.astype(np.float32) + b, 0)
    # NaN is never right, so an element that the kernel does not write fails the check.
    y = np.full((m, n), np.nan, np.float16)
    arrays: dict[str, np.ndarray] = {"x": x, "w": w, "b": b, "y": y, "expected": expected}
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array)


def launch(m: int, n: int, k: int, tile: int) -> dict[str, object]:
    buffers = [{"file": f"{name}.npy"} for name in ("x", "w", "b", "y")]
    return {
        "grid": [math.ceil(m / tile), math.ceil(n / tile)],
        "args": [*buffers, {"i32": m}, {"i32": n}, {"i32": k}],
        "expect": [{"arg": 3, "file": "expected.npy", "rtol": 1e-3, "atol": 1e-3}],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    for size in "mnk":
        parser.add_argument(size, type=int)
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    write_arrays(given.folder, given.m, given.n, given.k)
    for tile in TILES:
        (given.folder / f"tile{tile}.json").write_text(json.dumps(launch(given.m, given.n, given.k, tile)))


if __name__ == "__main__":
    main()
