"""Plans train steps for 8 H100s, sets each beside XLA's compile of it, and prints the table of docs/planning.md."""

import json
import subprocess
from statistics import mean, median

import jax

from devtools.benchmark import FOLDER, SMALTI, run_smalti
from devtools.programs import unplanned
from devtools.shard_benchmark import compile_for_gpus

SCALE = 128


def main() -> None:
    print("| Step | Mesh | Constraints | Traffic, of XLA's | Peak, of XLA's | CPU time, s |\n|---|---|--:|--:|--:|--:|")
    FOLDER.mkdir(parents=True, exist_ok=True)
    times = []
    for name, build in unplanned.STEPS.items():
        bare, planned = FOLDER / f"{name}.mlir", FOLDER / f"{name}.planned.mlir"
        step, shapes = build(SCALE)
        bare.write_text(jax.jit(step, donate_argnums=(0, 1)).lower(*shapes).as_text(debug_info=True))
        arguments = ["plan", str(bare), "--chip", "h100", "--devices", "8"]
        plan = json.loads(subprocess.check_output([SMALTI, *arguments, "--json", "-o", planned]))
        times.append(run_smalti([*arguments]).seconds)

        xla = compile_for_gpus(planned)
        traffic, peak = plan["report"]["traffic"], plan["report"]["memory"]["peak"]
        nearest = min(max(traffic, min(xla["traffic"])), max(xla["traffic"]))
        mesh = ", ".join(f"{axis['name']}={axis['size']}" for axis in plan["candidates"][0]["axes"])
        ratios = f"{traffic / nearest:.2f} | {peak / xla['peak']:.2f}"
        print(f"| `{name}` | {mesh} | {len(plan['constraints'])} | {ratios} | {times[-1]:.1f} |", flush=True)
    print(f"CPU time: mean {mean(times):.1f} s, median {median(times):.1f} s, worst {max(times):.1f} s")


if __name__ == "__main__":
    main()
