"""Runs a portable artifact with XLA on CPU devices: `python -m devtools.xla ARTIFACT INPUTS.npz OUTPUTS.npz`."""

import sys
from pathlib import Path

import jax
import numpy as np
from jax._src import compiler
from jax._src.interpreters import mlir
from jax._src.sharding_impls import GSPMDSharding
from jax.extend.backend import get_backend
from jaxlib import _jax, xla_client

DEVICES = 8


def run(artifact: bytes, inputs: list[np.ndarray]) -> tuple[list[np.ndarray], str]:
    """The results as whole arrays, and the program that XLA made for each device."""
    devices = xla_client.DeviceList(tuple(jax.devices()))
    options = compiler.get_compile_options(1, len(devices), np.array([list(devices)]))
    build = options.executable_build_options
    build.use_spmd_partitioning = True
    build.use_shardy_partitioner = True
    with mlir.make_ir_context() as context:
        module = _jax.mlir.deserialize_portable_artifact(artifact, context)
        executable = get_backend().compile_and_load(module, devices, options)

    shardings = [GSPMDSharding(devices, layout) for layout in executable.get_parameter_shardings()]
    arguments = [jax.device_put(array, sharding) for array, sharding in zip(inputs, shardings, strict=True)]
    pieces = executable.execute_sharded(arguments).disassemble_into_single_device_arrays()
    results = []
    for shards, layout in zip(pieces, executable.get_output_shardings(), strict=True):
        tiles = list(layout.tile_assignment_dimensions) or [1] * shards[0].ndim
        shape = tuple(size * count for size, count in zip(shards[0].shape, tiles, strict=False))
        results.append(
            np.asarray(jax.make_array_from_single_device_arrays(shape, GSPMDSharding(devices, layout), shards))
        )
    return results, executable.hlo_modules()[0].to_string()


def main() -> None:
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_num_cpu_devices", DEVICES)
    artifact, inputs, outputs = sys.argv[1:]
    results, program = run(Path(artifact).read_bytes(), list(np.load(inputs).values()))
    np.savez(outputs, *results)
    print(program)


if __name__ == "__main__":
    main()
