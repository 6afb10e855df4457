"""Writes the arrays that launch.json names into the given folder."""

import sys
from pathlib import Path

import numpy as np

M, N, K = 200, 176, 208


def main() -> None:
    folder, random = Path(sys.argv[1]), np.random.default_rng(0)
    a, b = (random.normal(size=shape).astype(np.float16) for shape in [(M, K), (K, N)])
    folder.mkdir(parents=True, exist_ok=True)
    product = a.astype(np.float32) @ b.astype(np.float32)
    arrays: dict[str, np.ndarray] = {"a": a, "b": b, "c": np.zeros_like(product), "c_expected": product}
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array)


if __name__ == "__main__":
    main()
