"""Sets `smalti shard` beside an XLA compile for CPU devices, and prints the tables of docs/sharding-report.md."""

import argparse
import json
import subprocess
from pathlib import Path

import jax
from jax._src.interpreters import mlir
from jaxlib.mlir import ir

from devtools.benchmark import FOLDER, SMALTI, cpu_seconds, run_smalti, train_step
from devtools.partitioned import DEVICES, compile_module
from devtools.paths import ROOT, write_programs


def memory_row(path: Path, smalti: Path) -> str:
    ours = json.loads(subprocess.run([smalti, "shard", path, "--json"], capture_output=True, check=True).stdout)
    xla = compile_module(ir.Module.parse(path.read_text())).get_compiled_memory_stats()
    theirs = xla.argument_size_in_bytes + xla.output_size_in_bytes - xla.alias_size_in_bytes + xla.temp_size_in_bytes
    peak = ours["memory"]["peak"]
    return f"| `{path.stem}` | {peak / 1024:,.1f} | {theirs / 1024:,.1f} | {peak / theirs:.2f} |"


def memory(smalti: Path) -> None:
    write_programs(FOLDER / "samples")
    print("| Program | smalti, KiB | XLA, KiB | Ratio |\n|---|--:|--:|--:|")
    for path in [ROOT / "examples" / "gpt_train.mlir", *sorted(FOLDER.glob("samples/*.mlir"))]:
        print(memory_row(path, smalti), flush=True)


def speed(runs: int) -> None:
    path = train_step(32)
    module = ir.Module.parse(path.read_text())
    compiling = cpu_seconds(lambda: compile_module(module))
    print(f"| Job | Devices | CPU time, ms |\n|---|--:|--:|\n| XLA's compile | {DEVICES} | {1e3 * compiling:,.0f} |")
    for data in (2, 1024):
        seconds = min(run_smalti(["shard", path, f"--mesh=data={data},model=4"]).seconds for _ in range(runs))
        print(f"| `smalti shard` | {4 * data:,} | {1e3 * seconds:,.0f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=["memory", "speed"])
    parser.add_argument("--runs", type=int, default=9)
    parser.add_argument("--smalti", type=Path, default=SMALTI, help="the build whose estimates to compare")
    options = parser.parse_args()
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_num_cpu_devices", DEVICES)
    with mlir.make_ir_context(), ir.Location.unknown():
        if options.table == "memory":
            memory(options.smalti)
        else:
            speed(options.runs)


if __name__ == "__main__":
    main()
