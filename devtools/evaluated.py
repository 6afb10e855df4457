"""Evaluates programs with smalti, whole and per device, and fails unless XLA's CPU devices give the same results.

python -m devtools.evaluated [--smalti PATH] [--pjrt PLUGIN] PROGRAM.mlir...

With a plugin, the whole program runs on that in place of the evaluator.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jax._src.interpreters import mlir
from jaxlib.mlir import ir

from .partitioned import DEVICES, TOLERANCE, draw, main_type, run
from .paths import TARGET


def evaluate(smalti: Path, program: Path, arguments: list[Path], count: int, *flags: str) -> list[np.ndarray]:
    """The `count` results of `smalti eval`."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([smalti, "eval", program, *arguments, "-o", folder, *flags], check=True)
        return [np.load(Path(folder, f"{index}.npy")) for index in range(count)]


def largest_error(got: np.ndarray, wanted: np.ndarray) -> float:
    """The largest difference, as a share of what is allowed. Integers must be equal."""
    if got.dtype.kind == "V":
        got = got.view(wanted.dtype)
    assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype)
    assert np.isfinite(wanted).all()
    if np.array_equal(got, wanted):
        return 0
    if not jnp.issubdtype(wanted.dtype, np.inexact):
        return np.inf
    allowed = max(TOLERANCE, 4 * float(jnp.finfo(wanted.dtype).eps))
    difference = got.astype(complex) - wanted.astype(complex)
    return float(np.abs(difference).max() / np.abs(wanted.astype(complex)).max()) / allowed


def compare(smalti: Path, program: Path, folder: Path, plugin: Path | None = None) -> float:
    """The largest error in any result of `program` and of its per-device form."""
    module = ir.Module.parse(program.read_text())
    random = np.random.default_rng(0)
    inputs = [draw(random, ty) for ty in main_type(module).inputs]
    wanted = run(module, inputs)

    arguments = [folder / f"argument{index}.npy" for index in range(len(inputs))]
    for path, array in zip(arguments, inputs, strict=True):
        np.save(path, array)
    if plugin:
        return max(map(largest_error, evaluate(smalti, program, arguments, len(wanted), f"--pjrt={plugin}"), wanted))

    per_device = folder / "per_device.mlir"
    subprocess.run([smalti, "shard", program, "--per-device", "-o", per_device], check=True, stdout=subprocess.DEVNULL)

    errors: list[float] = []
    for form in (program, per_device):
        errors += map(largest_error, evaluate(smalti, form, arguments, len(wanted)), wanted)
    return float(np.max(errors))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("programs", nargs="+", type=Path)
    parser.add_argument("--smalti", type=Path, default=TARGET / "debug" / "smalti")
    parser.add_argument("--pjrt", type=Path)
    options = parser.parse_args()
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_num_cpu_devices", DEVICES)
    differing = []
    with mlir.make_ir_context(), ir.Location.unknown(), tempfile.TemporaryDirectory() as folder:
        for program in options.programs:
            try:
                error = compare(options.smalti, program, Path(folder), options.pjrt)
            except subprocess.CalledProcessError:
                print(f"{program.name} does not run", flush=True)
                differing.append(program.name)
                continue
            agrees = error <= 1
            verdict = "agrees" if agrees else "differs"
            print(f"{program.name} {verdict}: the largest error is {error:.3f} of what is allowed", flush=True)
            if not agrees:
                differing.append(program.name)
    if differing:
        raise SystemExit(f"smalti and XLA differ on {', '.join(differing)}")


if __name__ == "__main__":
    main()
