"""Random operands in the microscaled formats, in which each 32 elements along K share a power of two."""

import numpy as np

from tests.kernels.launches import DTYPES

FP4 = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6])
KINDS = {"e4m3": "f8E4M3FN", "e5m2": "f8E5M2", "bf16": "bf16"}


def operand(rng, form, rows, depth, is_scaled=True):
    """Its stored elements, the bytes of its scales, and the numbers that they stand for, whose products are exact."""
    exponents = rng.randint(-1, 2, (rows, depth // 32)) * is_scaled
    if form == "e2m1":
        codes = rng.randint(0, 16, (rows, depth))
        numbers = FP4[codes % 8] * np.where(codes < 8, 1, -1)
        stored = (codes[:, ::2] + 16 * codes[:, 1::2]).astype(np.uint8)
    else:
        numbers = rng.randint(-4, 5, (rows, depth))
        stored = numbers.astype(DTYPES[KINDS[form]])
    return stored, (exponents + 127).astype(np.uint8), numbers * (2.0**exponents).repeat(32, -1)
