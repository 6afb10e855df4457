"""The overhead of a step on a plugin, beside JAX's on its own CPU devices. `pjrt_steps.rs` is the same loop in Rust."""

import os
import statistics
import subprocess
import time

import jax
import numpy as np
from jax.sharding import AxisType, NamedSharding
from jax.sharding import PartitionSpec as P

from devtools.paths import CPU_PLUGIN, TARGET

STEPS, RUNS = 3000, 5


def ours(arrays: int) -> float:
    command = [str(TARGET / "release/examples/pjrt_steps"), str(arrays), str(STEPS)]
    environment = {**os.environ, "SMALTI_PJRT": str(CPU_PLUGIN)}
    return float(subprocess.run(command, env=environment, capture_output=True, check=True).stdout.split()[0])


def theirs(arrays: int) -> float:
    sharding = NamedSharding(jax.make_mesh((4,), ("x",), axis_types=(AxisType.Auto,)), P("x"))
    batch = np.ones(8, np.float32)
    state = [jax.device_put(np.zeros(8, np.float32), sharding) for _ in range(arrays)]
    step = jax.jit(lambda *xs: [-x for x in xs], donate_argnums=range(arrays))
    for steps in (STEPS // 5, STEPS):
        start = time.perf_counter()
        for _ in range(steps):
            state[0] = jax.device_put(batch, sharding)
            state = step(*state)
            np.asarray(state[0])
    return (time.perf_counter() - start) / STEPS


def main() -> None:
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_num_cpu_devices", 4)
    print("| Arrays | smalti | JAX | Ratio, median | Mean | Worst |\n|--:|--:|--:|--:|--:|--:|")
    for arrays in (1, 10, 100, 1000):
        pairs = [(ours(arrays), theirs(arrays)) for _ in range(RUNS)]
        times = " | ".join(f"{statistics.median(side) * 1e6:.0f} µs" for side in zip(*pairs, strict=True))
        ratios = [own / other for own, other in pairs]
        summary = " | ".join(f"{figure(ratios):.2f}" for figure in (statistics.median, statistics.mean, max))
        print(f"| {arrays} | {times} | {summary} |")


if __name__ == "__main__":
    main()
